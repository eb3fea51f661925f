import { type StructType, showName } from '../../core/typed/type.ts';
import { atIndex } from '../../core/values/failure.ts';
import { tick } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { Column } from '../../engine/state/column.ts';
import type { Getter } from './buffers.ts';
import { type Copy, copierOf, ROWS_AT_ONCE } from './cells.ts';
import { type Chunk, columnsOf } from './chunks.ts';
import { damaged } from './format.ts';
import { matchNames, type Target, valuesOf } from './values.ts';

export interface ArrowRows {
  readonly count: number;
  /** The array that `take` is given is valid until its next call. */
  forEach(take: (row: readonly Value[]) => void): void;
  /** Instead of that: writes the next rows, at most `ROWS_AT_ONCE`, to rows of a table that hold nothing. */
  fill(columns: readonly Column[], rows: Int32Array): void;
}

/** Reads Arrow data as rows of a record type, matching columns by name. Those in `ignored` are passed over. */
export function fromArrow(input: unknown, type: StructType, ignored: readonly string[] = []): ArrowRows {
  const all = columnsOf(input);
  if (all.length === 0) return { count: 0, forEach() {}, fill() {} };
  const [count, ...others] = all.map(({ chunks }) => chunks.reduce((sum, { length }) => sum + length, 0));
  if (others.some((other) => other !== count)) throw damaged('its columns differ in length');
  const columns = all.filter(({ field }) => !ignored.includes(field.name));
  const fields = columns.map(({ field }) => field);
  const positions = matchNames(fields, type, '');
  const cursors = positions.map((at, i) => {
    const place = showName(type.names?.[i] ?? '');
    return at < 0 ? null : new Cursor(columns[at].chunks, { field: fields[at], type: type.fields[i], place });
  });
  return {
    count,
    forEach(take) {
      const cells = cursors.map((): Value[] => []);
      const row: Value[] = cursors.map(() => null);
      for (let start = 0; start < count; start += ROWS_AT_ONCE) {
        const length = Math.min(count - start, ROWS_AT_ONCE);
        for (const [i, cursor] of cursors.entries()) cursor?.read(cells[i], length);
        let index = 0;
        try {
          for (; index < length; index++) {
            tick();
            for (let i = 0; i < row.length; i++) row[i] = cells[i][index] ?? null;
            take(row);
          }
        } catch (error) {
          throw atIndex(start + index, error);
        }
      }
    },
    fill(targets, rows) {
      for (const [i, cursor] of cursors.entries()) {
        if (cursor) cursor.fill(targets[i], rows);
        else for (const row of rows) targets[i].set(row, null);
      }
    },
  };
}

/** Goes through a column's values. Two columns need not be cut into chunks at the same rows. */
class Cursor {
  /** The next chunk, and the position in the present one. */
  private next = 0;
  private at = 0;
  /** How many values the earlier chunks had, and how many the present one has. */
  private passed = 0;
  private length = 0;
  private getter: Getter<Value> | null = null;
  private copy: Copy | null = null;

  constructor(
    private readonly chunks: readonly Chunk[],
    private readonly target: Target,
  ) {}

  read(values: Value[], count: number): void {
    for (let i = 0; i < count; i++, this.at++) {
      this.advance();
      values[i] = this.get(this.at);
    }
  }

  fill(column: Column, rows: Int32Array): void {
    for (let done = 0; done < rows.length; ) {
      this.advance();
      const part = rows.subarray(done, done + this.length - this.at);
      if (!this.copy?.(column, part, this.at)) {
        for (let i = 0; i < part.length; i++) column.fill(part[i], this.get(this.at + i));
      }
      done += part.length;
      this.at += part.length;
    }
  }

  private advance(): void {
    while (this.at === this.length) {
      const chunk = this.chunks[this.next++];
      this.passed += this.length;
      [this.at, this.length, this.getter] = [0, chunk.length, null];
      this.copy = chunk.length > 0 ? copierOf(chunk, this.target.type) : null;
    }
  }

  private get(at: number): Value {
    try {
      this.getter ??= valuesOf(this.chunks[this.next - 1], this.target);
      return this.getter(at);
    } catch (error) {
      throw atIndex(this.passed + at, error);
    }
  }
}
