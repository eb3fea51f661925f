import { rowType } from '../../core/typed/schema.ts';
import { ROWS_AT_ONCE } from '../../io/arrow/cells.ts';
import { fromArrow } from '../../io/arrow/read.ts';
import { toArrow } from '../../io/arrow/write.ts';
import { insertBlocks } from '../tables/bulk.ts';
import type { ArrowCalls } from './handles.ts';

export const arrowCalls: ArrowCalls = {
  encode: toArrow,
  write(verb, table, input) {
    const { columns, key } = table.schema;
    const needed = verb === 'delete' && key.length > 0 ? key.map((i) => columns[i]) : columns;
    const ignored = columns.filter((column) => !needed.includes(column)).map(({ name }) => name);
    const rows = fromArrow(input, rowType({ columns: needed }), ignored);
    if (verb === 'delete') return rows.forEach((row) => void table.removeByKey(row));
    table.beforeBatch(rows.count);
    if (verb === 'upsert') rows.forEach(table.upserter());
    else insertBlocks(table, rows.count, ROWS_AT_ONCE, (block) => rows.fill(table.rows.columns, block.rows));
  },
};
