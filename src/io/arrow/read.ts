import { type StructType, showName } from '../../core/typed/type.ts';
import { atIndex } from '../../core/values/failure.ts';
import { tick } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { Column } from '../../engine/state/column.ts';
import type { Getter } from './buffers.ts';
import { type Copy, copierOf, ROWS_AT_ONCE } from './cells.ts';
import { type ArrowColumn, type ArrowField, type Chunk, columnsOf } from './chunks.ts';
import { damaged } from './format.ts';
import { matchNames, type Target, valuesOf } from './values.ts';

/** Reads Arrow data as rows of a record type, matching columns by name. Those in `ignored` are passed over. */
export class ArrowReader {
  private readonly places: readonly string[];
  /** The names that the last input had, and the position among them of each field, or -1. A stream's batches all have the same. */
  private names: readonly string[] = [];
  private positions: readonly number[] = [];

  constructor(
    private readonly type: StructType,
    private readonly ignored: readonly string[],
  ) {
    this.places = type.fields.map((_, i) => showName(type.names?.[i] ?? ''));
  }

  read(input: unknown): ArrowRows {
    const columns = columnsOf(input);
    if (columns.length === 0) return new ArrowRows(0, []);
    const count = lengthOf(columns[0]);
    let isAsBefore = columns.length === this.names.length;
    for (let i = 0; i < columns.length; i++) {
      if (lengthOf(columns[i]) !== count) throw damaged('its columns differ in length');
      isAsBefore &&= columns[i].field.name === this.names[i];
    }
    if (!isAsBefore) this.match(columns.map(({ field }) => field));
    const cursors: (Cursor | null)[] = [];
    for (let i = 0; i < this.positions.length; i++) {
      const column = this.positions[i] < 0 ? null : columns[this.positions[i]];
      const [type, place] = [this.type.fields[i], this.places[i]];
      cursors.push(column && new Cursor(column.chunks, { field: column.field, type, place }));
    }
    return new ArrowRows(count, cursors);
  }

  private match(all: readonly ArrowField[]): void {
    const fields = all.filter(({ name }) => !this.ignored.includes(name));
    this.positions = matchNames(fields, this.type, '').map((at) => all.indexOf(fields[at]));
    this.names = all.map(({ name }) => name);
  }
}

function lengthOf({ chunks }: ArrowColumn): number {
  let length = 0;
  for (let i = 0; i < chunks.length; i++) length += chunks[i].length;
  return length;
}

export class ArrowRows {
  /** A field that the data lacks has no cursor. */
  constructor(
    readonly count: number,
    private readonly cursors: readonly (Cursor | null)[],
  ) {}

  /** The array that `take` is given is valid until its next call. */
  forEach(take: (row: readonly Value[]) => void): void {
    const { count, cursors } = this;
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
  }

  /** Instead of that: writes the next rows, at most `ROWS_AT_ONCE`, to rows of a table that hold nothing. */
  fill(columns: readonly Column[], rows: Int32Array): void {
    for (let i = 0; i < columns.length; i++) {
      const cursor = this.cursors[i];
      if (cursor) cursor.fill(columns[i], rows);
      else for (const row of rows) columns[i].set(row, null);
    }
  }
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
      this.at = 0;
      this.length = chunk.length;
      this.getter = null;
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
