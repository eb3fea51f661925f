// What the `///` comments say of the declared names. No plan depends on it, so a change here touches no data.

import { Map as PersistentMap } from 'immutable';
import { resultRowType } from '../../../core/typed/type.ts';
import type { Catalog } from './catalog.ts';
import { deferredMap } from './deferred-maps.ts';
import { followTable } from './evolutions.ts';
import { qualified, splitName } from './schema-graph.ts';
import { isAddition, type Schemas } from './schemas.ts';

/** The texts by column or field. That of the whole is under null. */
export type Texts = PersistentMap<string | null, string>;

/** By the present name of a table, view or `let`. */
export type Descriptions = PersistentMap<string, Texts>;

export type DescriptionRow = [name: string, column: string | null, text: string];

export interface Description {
  readonly text: string | undefined;
  /** Only the columns or fields that have a description, in their order. */
  readonly columns: ReadonlyMap<string, string>;
}

/** What was written above a table, view, test, history or `let`, and above its columns or fields. */
export function descriptionOf(catalog: Catalog, name: string): Description {
  const texts = catalog.descriptions.get(name);
  const columns = texts && columnsOf(catalog, name);
  if (!columns) return { text: undefined, columns: new Map() };
  const described = columns.filter((column) => texts.has(column));
  return { text: texts.get(null), columns: new Map(described.map((column) => [column, texts.get(column, '')])) };
}

/** Undefined if the name is no longer declared. */
function columnsOf({ declarations, names }: Catalog, name: string): readonly string[] | undefined {
  const table = declarations.tables.get(name);
  if (table) return table.columns.map((column) => column.name);
  const type = declarations.views.get(name)?.definition.type;
  const row = type && resultRowType(type);
  if (row?.kind === 'struct' && row.names) return row.names;
  return names.has(name) ? [] : undefined;
}

export function descriptionRows(catalog: Catalog): DescriptionRow[] {
  return [...catalog.descriptions.keys()].sort().flatMap((name) => {
    const { text, columns } = descriptionOf(catalog, name);
    const rows = Array.from(columns, ([column, about]): DescriptionRow => [name, column, about]);
    return text === undefined ? rows : [[name, null, text], ...rows];
  });
}

/** Unlike `descriptionRows`, this needs no view's type, and so checks none. */
export function savedDescriptions(descriptions: Descriptions): DescriptionRow[] {
  const rows: DescriptionRow[] = [];
  for (const [name, texts] of descriptions) for (const [column, text] of texts) rows.push([name, column, text]);
  return rows.sort(([name, column], [other, its]) =>
    (name === other ? (column ?? '') < (its ?? '') : name < other) ? -1 : 1,
  );
}

export function descriptionsFrom(rows: readonly DescriptionRow[]): Descriptions {
  const all = new Map<string, Map<string | null, string>>();
  for (const [name, column, text] of rows) all.set(name, (all.get(name) ?? new Map()).set(column, text));
  return deferredMap(new Map(Array.from(all, ([name, texts]) => [name, deferredMap(texts)])));
}

/** Takes the name and texts of a table at `epoch` through the later steps. Null if they have removed the table. */
export function throughSteps(schemas: Schemas, table: string, texts: Texts, epoch: number): [string, Texts] | null {
  const [schema, own] = splitName(schemas, table);
  const { name, reverse } = followTable(schemas, schema, own, epoch);
  let present = texts;
  for (const { verb, attribute, newName } of reverse) {
    if (attribute === null) continue;
    if (verb === 'rename') present = present.mapKeys((column) => (column === newName ? attribute : column));
    else if (isAddition(verb)) present = present.delete(attribute);
  }
  return name === null ? null : [qualified(schema, name), present];
}

/** The descriptions after the evolutions that have happened since `start`. */
export function evolvedDescriptions(start: Catalog, { schemas, descriptions }: Catalog): Descriptions {
  return PersistentMap(
    descriptions.toArray().flatMap(([name, texts]) => {
      const entry = throughSteps(schemas, name, texts, start.schemas.epoch);
      return entry ? [entry] : [];
    }),
  );
}
