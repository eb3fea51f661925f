// A table from files that is declared again with other columns keeps its storage, and the ids of the columns that stay
// as they are. Plans name columns by their ids, so a view that reads no other column keeps its state.

import { sameType } from '../../../core/typed/join.ts';
import { isLive, type TableSchema } from '../../../core/typed/schema.ts';
import type { Run } from '../run/run.ts';

/**
 * `fresh` on the storage of `old`, with a new id for each column that is new or has another type. Undefined if it has
 * other files, or if the columns of its key or references do not stay.
 */
export function alteredFrom(run: Run, old: TableSchema, fresh: TableSchema): TableSchema | undefined {
  const hasSameFiles = !!old.source && old.source.path === fresh.source?.path && !isLive(old) && !isLive(fresh);
  // The changes that wait under a policy have the former columns.
  const hasPolicy = [run.atStart, run.catalog].some(({ policies }) => policies.has(old.name));
  if (!run.host.altersTables || !hasSameFiles || hasPolicy) return undefined;

  const before = new Map(old.columns.map((column) => [column.name, column]));
  let lastId = lastIdOf(run, old);
  const columns = fresh.columns.map((column) => {
    const was = before.get(column.name);
    return { ...column, id: was && sameType(was.type, column.type) ? was.id : ++lastId };
  });
  const table = { ...fresh, id: old.id, columns };
  const keepsAny = columns.some(({ name, id }) => before.get(name)?.id === id);
  return keepsAny && linksOf(table) === linksOf(old) ? table : undefined;
}

/** The greatest id that is in use. That of a column which goes is never given again. */
export function lastIdOf({ catalog }: Run, { columns }: TableSchema): number {
  return columns.reduce((last, { id }) => Math.max(last, id), catalog.lastTableId);
}

function linksOf({ columns, key, references }: TableSchema): string {
  const ids = (positions: readonly number[]) => positions.map((i) => columns[i].id);
  return JSON.stringify([ids(key), references.map((it) => [it.table, ids(it.columns)])]);
}
