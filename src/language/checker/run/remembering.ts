// Reads and writes the catalog's history for the current statement, and for the steps further on in its run.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { isDatabase } from '../../../core/typed/schema.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { textOf } from '../../syntax/source-text.ts';
import { followTable, withoutStepsOn } from '../catalog/evolutions.ts';
import {
  digestOf,
  type HistoryEntry,
  isKeyOf,
  keyWith,
  namesIn,
  onceKey,
  stepKey,
  wordsOf,
} from '../catalog/history.ts';
import { pathwayNamed, qualified, splitName } from '../catalog/schema-graph.ts';
import { MAIN, PRESENT } from '../catalog/schemas.ts';
import type { ScriptStatement } from '../context/host.ts';
import { quoted } from '../context/wording.ts';
import type { Run } from './run.ts';

export function remember(run: Run, key: string, entry: HistoryEntry): void {
  run.change({ history: run.catalog.history.set(key, entry) });
}

export function forget(run: Run, isForgotten: (entry: HistoryEntry, key: string) => boolean): void {
  const { history } = run.catalog;
  const keys = [...history.filter(isForgotten).keys()];
  if (keys.length > 0) run.change({ history: history.deleteAll(keys) });
}

/** Whether the entry is about the table that is now called `present`, or about the schema itself if that is null. */
export function isAbout(run: Run, entry: HistoryEntry, schema: string, present: string | null): boolean {
  const { name, epoch } = entry;
  if (entry.schema !== schema || (name === null) !== (present === null)) return false;
  return followTable(run.catalog.schemas, schema, name, epoch).name === present;
}

/**
 * The entry for the declaration with this key. A warehouse of an earlier release has one only under `outline`. That is
 * moved to the key if an evolution has happened since. Otherwise it is dropped: redeclaring can undo nothing.
 */
export function recall(run: Run, key: string, outline: string): HistoryEntry | undefined {
  const { history, schemas } = run.catalog;
  const outlined = history.get(outline);
  if (outlined) run.change({ history: history.delete(outline) });
  if (outlined && outlined.epoch < schemas.epoch) remember(run, key, outlined);
  return run.catalog.history.get(key);
}

/**
 * The entry, from before this run, for the current declaration of `name` or a later one in the script, whatever its
 * details. When a script declares a name twice, only the second is remembered, and the first takes its epoch.
 */
export function recallAnyCopy(run: Run, name: string, kind: HistoryEntry['kind']): HistoryEntry | undefined {
  const script = [run.current, ...run.declarationsAhead(name)];
  return run.atStart.history.find((it, key) => it.kind === kind && script.some((item) => isKeyOf(key, item.key)));
}

/**
 * Records a declaration. If it `isChange`, it replaces the entries for earlier declarations of its subject. If not,
 * those stay, since a script may declare a table twice: once before a step, and once after.
 */
export function noteDeclaration(run: Run, key: string, declaration: HistoryEntry, isChange: boolean): void {
  const { kind, schema, name } = declaration;
  if (isChange) forget(run, (other, own) => own !== key && other.kind === kind && isAbout(run, other, schema, name));
  // A table that is declared anew says itself which place it follows.
  if (kind === 'table') forget(run, (other) => other.kind === 'moved' && isAbout(run, other, schema, name));
  if (isChange || !run.catalog.history.has(key)) remember(run, key, declaration);
}

/** Forgets the statements about a name that is being dropped, or about a whole schema if `name` is null. */
export function forgetDropped(run: Run, schema: string, name: string | null): void {
  const { schemas } = run.catalog;
  // A table that a step has removed can never be dropped. So it is forgotten when the last table of its schema is
  // dropped, which lets its script start from the beginning.
  const isLast = name !== null && isLastTable(run, schema, name);
  // A `drop` in a `once` block will not happen again, so what its script did before it must not either.
  const before = run.current.once === null ? [] : run.script.slice(0, run.position);
  const kept = new Set(before.flatMap((item) => [item.key, onceKey(run.catalog.history, item)]));
  const stays = ({ kind }: HistoryEntry, key: string) =>
    kind === 'drop' || (kind !== 'table' && kind !== 'schema' && kept.has(key.replace(/\/\d+$/, '')));
  const isConcerned = (it: HistoryEntry) =>
    it.schema === schema && (name === null || isAbout(run, it, schema, name) || (isLast && isAboutRemoved(run, it)));
  forget(run, (it, key) => isConcerned(it) && !stays(it, key));
  if (name === null) return;

  const definition = schemas.definitions.get(schema);
  if (definition?.kind === 'base' && isDatabase(definition.source)) {
    const dropped = { kind: 'dropped', schema, name: null, epoch: schemas.epoch, names: [name] } as const;
    remember(run, `dropped ${qualified(schema, name)}`, dropped);
  }
  run.change({ schemas: withoutStepsOn(schemas, schema, name) });
}

function isLastTable({ catalog: { declarations, schemas } }: Run, schema: string, name: string): boolean {
  const own = declarations.tables.filter((table) => splitName(schemas, table.name)[0] === schema);
  return own.size === 1 && own.has(qualified(schema, name));
}

/** Whether it is about a table that a step has removed. */
function isAboutRemoved({ catalog }: Run, { kind, schema, name, epoch }: HistoryEntry): boolean {
  return name === null ? kind === 'step' : followTable(catalog.schemas, schema, name, epoch).name === null;
}

/** The key of a table in a schema's block, which stays the same while the block's other tables are edited. */
export function keyInSchema(schema: string, span: Span): string {
  return digestOf([schema, ...wordsOf(textOf(span))]);
}

/** The key of a pathway or a template, with those of the templates and pathways that it applies as its details. */
export function keyWithApplied({ current: item, catalog: { schemas, history } }: Run): string {
  const words = namesIn(textOf(item.statement.span));
  const names = words.filter((_, i) => words[i - 1] === 'apply' || words[i - 1] === 'reverse');
  const applied = names.flatMap((name) => {
    const target = pathwayNamed(schemas, name)?.name;
    const isApplied = (it: HistoryEntry) =>
      it.kind === 'template' ? it.name === name : it.kind === 'schema' && it.schema === target;
    return history.findLastKey(isApplied) ?? [];
  });
  return keyWith(item.key, applied);
}

/** Whether a step is to happen only once for each warehouse. Any other happens each time that it is given. */
export function happensOnce({ file, once }: ScriptStatement): boolean {
  return once !== null || file.identity !== null;
}

/** Says that a declaration left an evolution standing. A script file that is merely run again needs no note. */
export function tellOfKeeping(run: Run, name: string): void {
  if (run.current.file.identity !== null) return;
  run.tell(
    `${quoted(name)} is declared in the same words as before an evolution, which stands; edit it or drop it first`,
  );
}

/** The present name of the table that the script calls `written`, or null if a step has removed it. */
export function presentName(run: Run, written: string): string | null {
  const { schemas } = run.catalog;
  const epoch = run.knownEpoch(written);
  if (epoch === undefined) return written;
  const [schema, own] = splitName(schemas, written);
  const { name } = followTable(schemas, schema, own, epoch);
  return name === null ? null : qualified(schema, name);
}

/**
 * The entry for each step of an `evolve`, or undefined if that has never run. A step has no entry if its table has been
 * dropped since, and is then to happen again.
 */
export function stepsTaken(
  { catalog: { history } }: Run,
  item: ScriptStatement,
): (HistoryEntry | undefined)[] | undefined {
  const steps = happensOnce(item) ? history.get(item.key)?.steps : undefined;
  return steps === undefined ? undefined : Array.from({ length: steps }, (_, i) => history.get(stepKey(item.key, i)));
}

export function hasHappened(run: Run, evolve: ScriptStatement): boolean {
  return !!stepsTaken(run, evolve)?.every(Boolean);
}

/** The entries for an `evolve` and for its steps. */
export function recordOf(run: Run, evolve: ScriptStatement): HistoryEntry[] {
  const steps = stepsTaken(run, evolve);
  return steps ? [run.catalog.history.get(evolve.key), ...steps].filter((it) => it !== undefined) : [];
}

/** The later steps of the script that happened in an earlier run. The current statement was written before them. */
export function stepsAhead(run: Run): HistoryEntry[] {
  const known = recordedSteps(run.catalog.history);
  const steps: HistoryEntry[] = [];
  for (const item of run.evolvesAhead()) {
    if (!known.has(item))
      known.set(
        item,
        recordOf(run, item).filter(({ names }) => names),
      );
    for (const step of known.get(item) ?? []) steps.push(step);
  }
  return steps;
}

/** Every statement of a script that is run again asks about the same later steps. */
const recordedSteps = memoized((_history: object) => new WeakMap<ScriptStatement, HistoryEntry[]>());

/** The epoch just before the first of `stepsAhead` that passes the test. If none does, it is the present. */
export function epochBefore(run: Run, matters: (step: HistoryEntry) => boolean): number {
  return stepsAhead(run).reduce((least, it) => (matters(it) ? Math.min(least, it.epoch - 1) : least), PRESENT);
}

export function awaitsStep(run: Run, schema: string, table: string | null): boolean {
  return stepsAwaited(run, schema, table).length > 0;
}

/** The `evolve`s that are yet to happen and name this table, or with null, any table of the schema. */
export function stepsAwaited(run: Run, schema: string, table: string | null): ScriptStatement[] {
  const concerns = ({ statement }: ScriptStatement) =>
    statement.kind === 'evolve' &&
    (statement.name?.text ?? MAIN) === schema &&
    (table === null || statement.source !== null || namesIn(textOf(statement.span)).includes(table));
  return run.evolvesAhead().filter((item) => !hasHappened(run, item) && concerns(item));
}
