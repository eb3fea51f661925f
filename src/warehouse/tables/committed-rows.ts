// A table's rows as of the last commit, read from its journal while a run is changing it.
import type { TableSchema } from '../../core/typed/schema.ts';
import { INSERTED, REMOVED, type Table } from '../../engine/state/table.ts';
import { RowSet } from './row-set.ts';
import type { Row } from './stored-table.ts';

/** `schema` is the committed one. The columns that the run has removed are still there. */
export function* committedRows(table: Table, schema: TableSchema): Iterable<Row> {
  const written = new RowSet(table.end);
  for (const [, place] of formerPlaces(table, written)) if (place !== 0) yield valuesAt(table, schema, place);
  for (const row of table.rows()) if (!written.has(row)) yield valuesAt(table, schema, row);
}

/** What takes the committed rows to the present ones. */
export function uncommittedChanges(table: Table, schema: TableSchema): { removed: Row[]; added: Row[] } {
  const [removed, added]: Row[][] = [[], []];
  for (const [row, place] of formerPlaces(table, new RowSet(table.end))) {
    if (place !== 0) removed.push(valuesAt(table, schema, place));
    if (table.weights.at(row) !== 0) added.push(valuesAt(table, schema, row));
  }
  return { removed, added };
}

/** Gives each row that the run has written, with the row that has its committed cells, or 0 if it is new. */
function* formerPlaces({ journal, mark }: Table, written: RowSet): Iterable<[row: number, place: number]> {
  for (let at = 0; at < mark; at += 2) {
    const [row, other] = [journal[at], journal[at + 1]];
    if (written.add(row)) yield [row, other === INSERTED ? 0 : other === REMOVED ? row : other];
  }
}

function valuesAt({ byId }: Table, { columns }: TableSchema, row: number): Row {
  return columns.map(({ id }) => byId[id].get(row));
}
