import { type Column, rowType, type TableSchema } from '../../core/typed/schema.ts';
import { atIndex } from '../../core/values/failure.ts';
import { memoized } from '../../core/values/memoized.ts';
import { ArrowReader } from '../../io/arrow/read.ts';
import { toArrow } from '../../io/arrow/write.ts';
import { insertBlocks } from '../tables/bulk.ts';
import type { ArrowCalls } from './handles.ts';

function readerOf({ columns }: TableSchema, needed: readonly Column[]): ArrowReader {
  const ignored = columns.filter((column) => !needed.includes(column)).map(({ name }) => name);
  return new ArrowReader(rowType({ columns: needed }), ignored);
}

const rowReader = memoized((schema: TableSchema) => readerOf(schema, schema.columns));
const keyReader = memoized((schema: TableSchema) =>
  readerOf(
    schema,
    schema.key.map((i) => schema.columns[i]),
  ),
);

export const arrowCalls: ArrowCalls = {
  encode: toArrow,
  write(verb, table, input) {
    const { schema } = table;
    const rows = (verb === 'delete' && schema.key.length > 0 ? keyReader : rowReader)(schema).read(input);
    if (verb === 'delete') return rows.forEach((row) => void table.removeByKey(row));
    const { count } = rows;
    table.beforeBatch(count);
    if (verb === 'upsert') rows.forEach(table.upserter());
    else insertBlocks(table, { count, fill: (block) => rows.fill(table.rows.columns, block.rows), blame: atIndex });
  },
};
