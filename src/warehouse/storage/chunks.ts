// Formats 1 to 3 hold a table as chunks of columns, which are read whole. The first write stores them as pages.
//
// Their table `chunks` has a blob for each table id, column id and run of 65,536 row numbers from 1, with the values
// and the cells. Column -1 is 1 for rows in use. Format 2 added the parts `positions` and `hidden`, and format 3
// changed `hidden`.

import type { TableSchema } from '../../core/typed/schema.ts';
import type { Value } from '../../core/values/value.ts';
import type { Numbers } from '../../engine/state/numbers.ts';
import type { Table } from '../../engine/state/table.ts';
import { unpack } from './blob.ts';
import { loadCells } from './cells.ts';
import { damaged } from './errors.ts';
import type { WarehouseFile } from './file.ts';

const LIVE_COLUMN = -1;
const CHUNK_ROWS = 1 << 16;

/** Fills an empty table, which is known to have `size` rows with numbers below `end`. */
export function loadChunks(file: WarehouseFile, schema: TableSchema, table: Table, end: number, size: number): void {
  const columns = table.ids.map((id, i): [number, Numbers] => [id, table.columns[i]]);
  const sql = 'select chunk, data from chunks where table_id = ? and column_id = ?';
  table.extendTo(end);
  for (const [id, numbers] of [[LIVE_COLUMN, table.weights] as const, ...columns]) {
    let cellCount = 0;
    for (const [chunk, data] of file.stream<[number, Buffer]>(sql, schema.id, id)) {
      const { value, arrays } = unpack(`chunk ${schema.id} ${id} ${chunk}`, data, table.columns[0]?.dictionary);
      loadCells(numbers, chunk * CHUNK_ROWS + 1, { cells: arrays[0], values: value as Value[] });
      cellCount += arrays[0].length;
    }
    if (cellCount !== end - 1) throw damaged(`rows of ${schema.name} are missing`);
  }
  table.recount();
  if (table.size !== size) throw damaged(`rows of ${schema.name} are missing`);
  table.reindex();
}
