// Notices that a table's files have renamed a field, or gained a column, though no step or declaration says so.

import { isDeepStrictEqual } from 'node:util';
import { looseName } from '../../core/diagnostics/suggest.ts';
import type { TableSchema } from '../../core/typed/schema.ts';
import { isCollection, showName, type Type } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { hashValue } from '../../core/values/hash.ts';
import type { Value } from '../../core/values/value.ts';
import type { Table } from '../../engine/state/table.ts';
import { showNames, showText } from '../../io/messages.ts';
import { type Census, MOST_UNDECLARED, pathTo } from '../../io/readers/census.ts';
import type { Input } from '../../io/readers/format.ts';
import { type Runs, rowsIn } from '../../io/runs.ts';
import type { Tables } from '../tables/store.ts';

/**
 * A nullable field may be absent from the files, so one that the source has renamed would quietly become null. It is
 * told from a field that is merely absent by a new field that has appeared beside it.
 *
 * Each stored row that the reading may change must be noted before it does. The others are from bytes that are still
 * there, so they have no value in an absent field. `judge` gives the `undeclaredFields` after the reading. A
 * reading `anew` is a `reload`, which accepts the files as they are, or the first of a table that has been declared.
 */
export function renameCheck(
  tables: Tables,
  table: TableSchema,
  anew: boolean,
  files: { undeclaredFields(table: number): readonly number[] },
) {
  const former = anew ? predecessor(tables, table) : table;
  const filled = new Set<string>();
  const noteFilled = (rows: (held: Table) => Iterable<number>) =>
    former && addFilledFields(filled, tables, former, rows);
  const earlier = former ? files.undeclaredFields(former.id) : [];
  const known = new Set(former && [...earlier, ...former.columns.map(({ name }) => hashValue(showName(name)))]);
  const judge = ({ records }: Census, note: Input['note']) => {
    const hashes: number[] = [];
    for (const [within, { absent, undeclared }] of records) {
      const lost = Array.from(absent.keys(), (name) => pathTo(within, name)).find((path) => filled.has(path));
      for (const [name, place] of undeclared) {
        const hash = hashValue(pathTo(within, name));
        hashes.push(hash);
        if (lost === undefined || known.has(hash)) continue;
        const reload = anew ? '' : `, or accept the nulls with \`reload ${table.name};\``;
        throw new Failure(
          'renamed-field',
          `${place}: the field ${showText(lost)} had values and now occurs nowhere, but there is a new field ${showText(name)}`,
          `if it was renamed, give the table the new name; if they are different fields, declare both${reload}`,
        );
      }
    }
    if (!anew) noteNewColumns(table, records.get('')?.undeclared ?? new Map(), known, note);
    return [...new Set([...hashes, ...earlier])].slice(0, MOST_UNDECLARED);
  };
  return {
    judge,
    noteAllRows: () => noteFilled((held) => held.rows()),
    noteRows: (runs: Runs) => noteFilled(() => rowsIn(runs)),
  };
}

/** Whoever has had the columns inferred expects them all. `fields` has the place of each, and `known` their hashes. */
function noteNewColumns(
  { name, columns }: TableSchema,
  fields: ReadonlyMap<string, string>,
  known: ReadonlySet<number>,
  note: Input['note'],
): void {
  if (!columns.some(({ inferred }) => inferred) || known.size >= MOST_UNDECLARED) return;
  const held = new Set(columns.map((column) => looseName(column.name)));
  const added = [...fields.keys()].filter((it) => !known.has(hashValue(showName(it))) && !held.has(looseName(it)));
  if (added.length === 0) return;
  const what = added.length === 1 ? 'the new column is' : 'the new columns are';
  note?.(`${fields.get(added[0])}: ${what} left out until ${showName(name)} is declared again: ${showNames(added)}`);
}

/** A script that runs again alters or replaces the former table if `...` infers a further column. */
function predecessor({ committed }: Tables, table: TableSchema): TableSchema | undefined {
  const { name, source } = table;
  const former = committed.tables.get(name);
  const isAlike = former?.source?.path === source?.path && isDeepStrictEqual(former?.source?.options, source?.options);
  const storageOf = ({ id, columns }: TableSchema) => [id, ...columns.map((column) => column.id)].join();
  return former && isAlike && storageOf(former) !== storageOf(table) ? former : undefined;
}

/** Adds the paths of the nullable fields, at any depth, that have a value in one of these rows. */
function addFilledFields(
  filled: Set<string>,
  tables: Tables,
  table: TableSchema,
  rows: (held: Table) => Iterable<number>,
): void {
  const held = tables.table(table);
  for (const { id, name, type } of table.columns) {
    for (const { path, holds } of nullableFields(type, showName(name))) {
      for (const row of rows(held)) {
        if (filled.has(path)) break;
        if (holds(held.byId[id].get(row))) filled.add(path);
      }
    }
  }
}

/** The nullable fields in a value of this type, which is at `path`. `holds` tests whether such a value has the field filled. */
function nullableFields(type: Type, path: string): { path: string; holds: (value: Value) => boolean }[] {
  const own = type.nullable && type.kind !== 'never' ? [{ path, holds: (value: Value) => value !== null }] : [];
  const parts = isCollection(type) ? [type.element] : type.kind === 'struct' ? type.fields : [];
  const inner = parts.flatMap((part, i) => {
    const name = type.kind === 'struct' ? type.names?.[i] : undefined;
    return nullableFields(part, name === undefined ? path : pathTo(path, name)).map(({ path, holds }) => ({
      path,
      holds: (value: Value) => Array.isArray(value) && (isCollection(type) ? value.some(holds) : holds(value[i])),
    }));
  });
  return [...own, ...inner];
}
