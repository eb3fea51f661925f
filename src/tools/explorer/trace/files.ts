import type { TableSchema } from '../../../core/typed/schema.ts';
import { hashValue } from '../../../core/values/hash.ts';
import { tick } from '../../../core/values/limits.ts';
import { same, type Value } from '../../../core/values/value.ts';
import { rowsIn } from '../../../io/runs.ts';
import type { Database } from '../../../warehouse/database/database.ts';
import { rowsByFile } from '../../../warehouse/storage/snapshot.ts';
import type { DerivationLevel } from './protocol.ts';

const FILES_NAMED = 20;

/** Which of the files of a glob or folder hold these rows of a table, if the latest reading has recorded that. */
export function filesHolding(database: Database, table: TableSchema, rows: readonly Value[]): DerivationLevel['files'] {
  const files = rowsByFile(database, table);
  if (!files) return undefined;
  const stored = database.table(table);
  const { primary } = stored;
  let holds: (row: number) => boolean;
  if (primary) {
    const numbers = new Set(rows.map((row) => primary.findValues(row as readonly Value[], table.key)));
    holds = (row) => numbers.has(row);
  } else {
    const byHash = new Map<number, Value[]>();
    for (const row of rows) {
      const alike = byHash.get(hashValue(row)) ?? [];
      if (!alike.some((it) => same(it, row))) byHash.set(hashValue(row), [...alike, row]);
    }
    holds = (row) => {
      const values = stored.values(row);
      return byHash.get(hashValue(values))?.some((it) => same(it, values)) ?? false;
    };
  }
  const holding = files.filter(({ pieces }) =>
    pieces.some((runs) => {
      for (const row of rowsIn(runs)) {
        tick();
        if (holds(row)) return true;
      }
      return false;
    }),
  );
  return { names: holding.slice(0, FILES_NAMED).map(({ name }) => name), count: holding.length };
}
