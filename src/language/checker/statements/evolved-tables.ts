// Handles a table that is declared again in the same words after steps have changed it. The steps stay in effect.
import { looseName } from '../../../core/diagnostics/suggest.ts';
import { type Column, isDatabase, isLive, type TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { hasTrait, isWrite } from '../../syntax/traits.ts';
import { followTable, formerColumns, stepsOn } from '../catalog/evolutions.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { isRemoval, type Step } from '../catalog/schemas.ts';
import type { NamedType } from '../context/host.ts';
import { quoted } from '../context/wording.ts';
import { awaitsStep, stepsAwaited } from '../run/remembering.ts';
import type { Run, UnreadTable } from '../run/run.ts';
import { sameTable } from '../run/unchanged.ts';
import { afterDeclaration } from '../run/view-upkeep.ts';
import { type FilesAhead, filesAheadOf, givesOtherFiles } from './steps-at-source.ts';
import { putTable } from './tables.ts';

const READINGS = ['poll', 'refresh', 'reload'];

/**
 * The table with the columns that its source now gives for it to infer, as a new warehouse would have them. Those that
 * the steps with these reverses name are left as the steps have them, since the source may not have had those yet.
 */
export function withFound(table: TableSchema, found: readonly NamedType[], reverse: readonly Step[]): TableSchema {
  const { columns: had, key, references } = table;
  const isExact = (name: string) => had.some((column) => column.name === name);
  const counterparts = had.map(
    ({ name }) =>
      found.find((it) => it.name === name) ??
      found.find((it) => !isExact(it.name) && looseName(it.name) === looseName(name)),
  );
  const named = new Set(reverse.map(({ attribute }) => attribute));
  const linked = new Set([...key, ...references.flatMap(({ columns }) => columns)]);
  // A log's events need not have every column, and an XML file may lack an attribute for a while.
  const isWhole = found.length > 0 && !isLive(table) && !table.children;
  const kept = had.flatMap((column, i) => {
    const now = counterparts[i];
    if (!column.inferred) return column;
    if (now) return { ...column, type: now.type, whyText: now.whyText };
    return isWhole && !named.has(column.name) && !linked.has(i) ? [] : column;
  });
  const former = formerColumns(reverse);
  const lastId = Math.max(...had.map(({ id }) => id));
  const gained = found.filter((it) => !counterparts.includes(it) && !former.has(it.name));
  const all = [...kept, ...gained.map((column, i) => ({ ...column, id: lastId + 1 + i }))];
  const ordered = isWhole ? inSourceOrder(all, found, reverse) : all;
  const among = (columns: readonly Column[], positions: readonly number[]) =>
    positions.map((i) => columns.findIndex(({ id }) => id === had[i].id));
  const keepsKey = among(ordered, key).every((place, i, places) => i === 0 || places[i - 1] < place);
  const columns = keepsKey ? ordered : all;
  return {
    ...table,
    columns,
    key: among(columns, key),
    references: references.map((it) => ({ ...it, columns: among(columns, it.columns) })),
  };
}

/** The declared columns, then the inferred ones as the source has them, and then those that steps have added. */
function inSourceOrder(columns: Column[], found: readonly NamedType[], reverse: readonly Step[]): Column[] {
  const added = new Set(reverse.flatMap(({ verb, attribute }) => (isRemoval(verb) ? [attribute] : [])));
  const places = new Map(found.map(({ name }, i) => [looseName(name), i]));
  const inferred = columns.filter((it) => it.inferred);
  if (!inferred.every(({ name }) => places.has(looseName(name)))) return columns;
  const placeOf = ({ name }: Column) => places.get(looseName(name)) as number;
  const first = columns.findIndex((it) => it.inferred || added.has(it.name));
  const rest = columns.slice(first).filter((it) => !it.inferred);
  return first < 0
    ? columns
    : [...columns.slice(0, first), ...inferred.sort((a, b) => placeOf(a) - placeOf(b)), ...rest];
}

/** What the source of an evolved table gives now. If it cannot say, reading the table will tell why. */
export async function columnsAtSource(run: Run, table: TableSchema, ahead?: FilesAhead): Promise<NamedType[]> {
  const { source, columns } = table;
  if (!source || isDatabase(source)) return [];
  const own = isLive(table) && { table: splitName(run.catalog.schemas, table.name)[1] };
  const asked = { ...source, options: { ...own, ...source.options } };
  const declared = columns.filter(({ inferred }) => !inferred).map(({ name, type }) => ({ name, type }));
  return (ahead?.describe(run, asked, declared, true) ?? run.host.describeSource(asked, declared, true)).catch(
    (error) => {
      if (error instanceof Failure) return [];
      throw error;
    },
  );
}

/**
 * A step that is new in the script may describe a change that the source has already had. If there is such a step ahead,
 * this sees to the reading and gives true. The reading waits for the step, unless a statement before that needs rows or
 * the files give a stored name to another column. It always waits if they have lost a column, which may be about to be saved.
 */
export async function readAroundSteps(run: Run, table: TableSchema, infers: boolean): Promise<boolean> {
  const { schemas } = run.catalog;
  const { span } = run.current.statement;
  const [schema, name] = splitName(schemas, table.name);
  if (!table.source || !awaitsStep(run, schema, name)) return false;
  const steps = stepsAwaited(run, schema, name);
  const between = run.script.slice(run.position, run.script.indexOf(steps[steps.length - 1]));
  const needsRows = between.some(
    ({ statement: it }) => hasTrait(it, 'query') || isWrite(it) || READINGS.includes(it.kind),
  );
  if (!isLive(table)) {
    const ahead = steps.some(givesOtherFiles) ? undefined : await filesAheadOf(run, schema, name, table.source);
    if (ahead && !ahead.hasLost && (needsRows || ahead.misnamed.length > 0)) {
      const found = infers ? await columnsAtSource(run, table, ahead) : [];
      putTable(run, withFound(table, found, stepsOn(schemas, schema, name)), { text: table.name, span }, span, ahead);
      return true;
    }
    if (needsRows) {
      if (ahead) run.readAhead.add(table.id);
      run.tell(`${quoted(table.name)} is read after its new step, so the statements before that see its former rows`);
    }
  }
  run.unread.push({ schema, name, epoch: schemas.epoch, mode: 'poll', infers: infers && !isLive(table) });
  return true;
}

/** Reads the tables that have waited for the current step, and wait for no other. */
export async function readAfterSteps(run: Run): Promise<void> {
  const { span } = run.current.statement;
  const due: Record<UnreadTable['mode'], string[]> = { poll: [], refresh: [] };
  for (const unread of run.unread.splice(0)) {
    const { schemas, declarations } = run.catalog;
    const { schema, epoch, mode, infers } = unread;
    const { name } = followTable(schemas, schema, unread.name, epoch);
    if (name === null) continue;
    if (awaitsStep(run, schema, name)) {
      run.unread.push(unread);
      continue;
    }
    const table = declarations.tables.get(qualified(schema, name));
    if (!table?.source || (mode === 'refresh' && isLive(table))) continue;
    const found = infers ? await columnsAtSource(run, table) : [];
    const inferred = withFound(table, found, stepsOn(schemas, schema, name));
    if (sameTable(table, inferred)) due[mode].push(table.name);
    else {
      putTable(run, inferred, { text: table.name, span }, span);
      afterDeclaration(run, { text: table.name, span }, 'table');
    }
  }
  for (const kind of ['poll', 'refresh'] as const) {
    const tables = [...new Set(due[kind])].flatMap((name) => run.catalog.declarations.tables.get(name) ?? []);
    if (tables.length > 0) run.emit({ kind, tables }, span);
  }
}
