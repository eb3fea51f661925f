// A swap by renaming may take several transactions, and a poll may come between them:
//
//     ALTER TABLE orders RENAME TO orders_old;    -- a poll follows this, so views of `orders` read `orders_old`
//     ALTER TABLE orders_new RENAME TO orders;
//
// Those views must not go on with the table that was put aside. So when the source gives a former name to another table
// or column, the renaming is taken back, and the outcome is that of one poll after both statements. That cannot be done
// if something has come to use the later name. The views and pathways that use the former one then fail until edited.

import { historiesAmong } from '../../../core/typed/histories.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { showType } from '../../../core/typed/type.ts';
import type { Catalog, ViewDefinition } from '../../checker/catalog/catalog.ts';
import { allLets, inDependencyOrder, letsUsedBy, statementText } from '../../checker/catalog/definitions.ts';
import { followTable, stepsOn } from '../../checker/catalog/evolutions.ts';
import { type History, type HistoryEntry, namesIn } from '../../checker/catalog/history.ts';
import { childrenOf, type Pathway, splitName } from '../../checker/catalog/schema-graph.ts';
import { FOLLOWED, type Step } from '../../checker/catalog/schemas.ts';
import { textOf } from '../../syntax/source-text.ts';

/** A name that a table or column had from the epoch `from`, until a poll followed its renaming at the epoch `until`. */
export interface FormerName {
  readonly name: string;
  readonly from: number;
  readonly until: number;
  /** The step that undoes that renaming. */
  readonly reverse: Step;
}

/** The former names of a table, or with `column` of one of its columns, the latest first. A written step ends the list. */
export function formerNames({ schemas }: Catalog, table: TableSchema, column: string | null): FormerName[] {
  const [schema, own] = splitName(schemas, table.name);
  const isOwn = ({ attribute }: Step, name: string) => attribute === (column === null ? null : name);
  const found: FormerName[] = [];
  let name = column ?? own;
  for (const step of stepsOn(schemas, schema, own)) {
    if (!isOwn(step, name)) continue;
    if (found.length > 0) found.push({ ...(found.pop() as FormerName), from: step.epoch });
    if (step.newName === undefined || step.span.file.name !== FOLLOWED) break;
    name = step.newName;
    found.push({ name, from: 0, until: step.epoch, reverse: step });
  }
  return found;
}

/** Whether the renamings since `former` can be taken back: something uses that name, and nothing uses the others. */
export function mayReturn(catalog: Catalog, table: TableSchema, former: FormerName, names: readonly string[]): boolean {
  const { views, schemas, declarations, publications, history } = catalog;
  const steps = [...schemas.definitions.values()].flatMap((it) => (it.kind === 'pathway' ? it.steps : []));
  const texts = [
    ...allLets(catalog).map(statementText),
    ...steps.flatMap(({ span, unchecked }) => (unchecked || span.file.name === FOLLOWED ? [] : textOf(span))),
  ];
  const tables = [
    ...publications.map(({ name }) => name),
    ...historiesAmong(declarations.tables).map((it) => it.history.written),
    ...[...history.values()].flatMap(({ kind, name }) => (kind === 'table' && name) || []),
  ];
  const used = new Set([
    ...[...views.values()].flatMap((view) => wordsOfView(catalog, view)),
    ...texts.flatMap(namesIn),
    ...tables.map((name) => splitName(schemas, name)[1]),
  ]);
  const isUsed = used.has(former.name) || pathwaysUsing(catalog, table, former).length > 0;
  return isUsed && names.every((name) => name === former.name || !used.has(name));
}

/** The pathways that have been repaired to keep this name. They pass it on even if no step of theirs has it. */
export function pathwaysUsing({ schemas }: Catalog, table: TableSchema, former: FormerName): Pathway[] {
  const { name, from, reverse } = former;
  const gives = (it: Step) =>
    it.epoch === reverse.epoch &&
    it.table === reverse.table &&
    it.attribute === reverse.attribute &&
    it.newName === name;
  const takesAway = (it: Step) =>
    it.epoch === from && it.unchecked && it.verb === 'rename' && (it.attribute ?? it.table) === name;
  // The pathway through which a union read its member stays behind when the union is edited.
  const isAbandoned = (it: Pathway) =>
    childrenOf(schemas, it.name).length === 0 &&
    it.name.startsWith(`${it.from}_in_`) &&
    it.pathway.startsWith(`${it.from}_to_`);
  return childrenOf(schemas, splitName(schemas, table.name)[0]).filter(
    (it): it is Pathway =>
      it.kind === 'pathway' && it.steps.some(gives) && !it.steps.some(takesAway) && !isAbandoned(it),
  );
}

/** The views that know the table, or one of its columns, by this name. It goes by words, so it may give too many. */
export function viewsUsing(catalog: Catalog, table: TableSchema, { name, from, until }: FormerName): ViewDefinition[] {
  const { schemas, views } = catalog;
  const tableNames = [splitName(schemas, table.name)[1], ...formerNames(catalog, table, null).map((it) => it.name)];
  return [...views.values()].filter((view) => {
    const words = view.epoch >= from && view.epoch < until ? wordsOfView(catalog, view) : [];
    return words.includes(name) && tableNames.some((it) => words.includes(it));
  });
}

/** A view that passes on whole rows has their columns' names only in its type. */
function wordsOfView({ declarations }: Catalog, view: ViewDefinition): string[] {
  const type = declarations.views.get(view.name)?.definition.type;
  const lets = inDependencyOrder(letsUsedBy(view), letsUsedBy);
  return [...[view, ...lets].map(statementText), type ? showType(type) : ''].flatMap(namesIn);
}

/** For each name that the table has had, the place at the source that it first followed under that name and has left. */
export function formerPlaces({ schemas, history }: Catalog, table: TableSchema): History {
  const [schema, own] = splitName(schemas, table.name);
  const isOwn = (it: HistoryEntry) =>
    it.schema === schema && followTable(schemas, schema, it.name, it.epoch).name === own;
  return history.filter((it) => it.kind === 'moved' && isOwn(it));
}

/** The history, once a table of this catalog has gone on to follow another place. */
export function withMove(catalog: Catalog, history: History, table: TableSchema, place: string): History {
  const { schemas } = catalog;
  const [schema, name] = splitName(schemas, table.name);
  const left = table.source?.options.table as string;
  const known = formerPlaces(catalog, table);
  const rest = history.deleteAll(known.filter(({ names }) => names?.[0] === place).keys());
  if (known.some((it) => it.name === name)) return rest;
  const entry = { kind: 'moved', schema, name, epoch: schemas.epoch, names: [left] } as const;
  return rest.set(`moved ${table.name} ${schemas.epoch}`, entry);
}
