// Inserts many rows, a block at a time. The rows of a block get their numbers and all their cells first, as rows of weight 0 that
// nothing reads. Usually they then enter together: each index takes them in one loop, where its cache misses overlap, and the
// listeners hear of them last.
import { tick } from '../../core/values/limits.ts';
import type { HashIndex } from '../../engine/state/hash-index.ts';
import { extendIndex } from '../../engine/state/index-fill.ts';
import type { NumberArray } from '../../engine/state/numbers.ts';
import type { Table } from '../../engine/state/table.ts';
import { TEXTS_IN_RUN as BLOCK_ROWS } from '../../engine/state/text-intake.ts';
import type { StoredTable } from './stored-table.ts';

/** Where rows come from. */
export interface BlockSource {
  readonly count: number;
  /** Writes the inputs from the block's `start` on to its rows, which hold nothing. */
  fill(block: Block): void;
  /** Gives the error to throw for one that the input at this position has caused. */
  blame(position: number, error: unknown): unknown;
}

/** A failure leaves undoing the rows that have entered to the caller. */
export function insertBlocks(stored: StoredTable, source: BlockSource): void {
  stored.rows.reserve(source.count);
  for (let start = 0; start < source.count; start += BLOCK_ROWS) {
    const block = new Block(stored, source, start);
    try {
      block.open();
      source.fill(block);
      block.admit(block.rows.length);
    } finally {
      block.close();
    }
  }
}

/** For inputs that come a row at a time. Of several faults, that of the first row is reported. */
export function insertEach<T>(
  stored: StoredTable,
  inputs: readonly T[],
  writer: { write(table: Table, row: number, input: T): void },
  blame: BlockSource['blame'],
): void {
  const fill = (block: Block) => {
    const { rows, start } = block;
    let i = 0;
    try {
      for (; i < rows.length; i++) writer.write(stored.rows, rows[i], inputs[start + i]);
    } catch (error) {
      block.admit(i);
      throw blame(start + i, error);
    }
  };
  insertBlocks(stored, { count: inputs.length, fill, blame });
}

class Block {
  readonly rows: Int32Array;
  private opened = 0;
  private entered = 0;

  constructor(
    private readonly stored: StoredTable,
    private readonly source: BlockSource,
    /** The position of its first row in the input. */
    readonly start: number,
  ) {
    this.rows = new Int32Array(Math.min(BLOCK_ROWS, source.count - start));
  }

  open(): void {
    const { rows } = this;
    const table = this.stored.rows;
    for (; this.opened < rows.length; this.opened++) {
      tick();
      rows[this.opened] = table.open();
    }
  }

  /** Lets the first rows enter, which must have their cells. */
  admit(count: number): void {
    const { rows, start, stored, source } = this;
    const table = stored.rows;
    const { mark, size } = table;
    const from = rows[0];
    try {
      if (count > 0 && takesRuns(table) && areConsecutive(rows, count) && indexRun(table, from, from + count))
        table.admitIndexed(from, from + count);
      else {
        for (let i = 0; i < count; i++)
          if (!table.admit(rows[i])) throw source.blame(start + i, stored.repeatedKey(table.values(rows[i])));
      }
    } catch (error) {
      throw table.state.damaged ? source.blame(start + Math.max(table.size - size - 1, 0), error) : error;
    } finally {
      this.entered = (table.mark - mark) / 2;
    }
  }

  /** Frees the rows that have not entered. */
  close(): void {
    const table = this.stored.rows;
    while (this.opened > this.entered) {
      const row = this.rows[--this.opened];
      table.weights.put(row, 0);
      table.free(row);
    }
  }
}

/** Whether all the table's arrays are in memory, and nothing that hears of a row would look at those after it. */
function takesRuns({ state, followers, listeners }: Table): boolean {
  return !state.dictionary.isStored && followers.length === 0 && !listeners.some(({ isSelfJoin }) => isSelfJoin);
}

function areConsecutive(rows: Int32Array, count: number): boolean {
  for (let i = 1; i < count; i++) if (rows[i] !== rows[0] + i) return false;
  return true;
}

/** Gives open rows their weights and puts them into every index. It gives false, changing nothing, if a key is taken. */
function indexRun({ state, weights, primary, indexes }: Table, from: number, to: number): boolean {
  state.damaged = true;
  const all = weights.data.fill(1, from, to);
  if (primary && !takesKeys(primary, all, from, to)) {
    all.fill(0, from, to);
    state.damaged = false;
    return false;
  }
  for (const index of indexes) extendIndex(index, all, from, to);
  return true;
}

function takesKeys(primary: HashIndex, weights: NumberArray, from: number, to: number): boolean {
  const { size, columns } = primary;
  extendIndex(primary, weights, from, to);
  if (primary.size === size + to - from) return true;
  for (let row = from; row < to; row++) if (primary.findRow(columns, row) === row) primary.remove(row);
  return false;
}
