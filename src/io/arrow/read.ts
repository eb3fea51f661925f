import { type StructType, showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { tick } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { Getter } from './buffers.ts';
import { type ArrowColumn, columnsOf } from './chunks.ts';
import { damaged } from './format.ts';
import { matchNames, type Target, valuesOf } from './values.ts';

/** So many values of each column are converted at a time, which bounds the memory that is needed beside the input. */
const ROWS_AT_ONCE = 4096;

export interface ArrowRows {
  readonly count: number;
  /** The array that `take` is given is valid until its next call. */
  forEach(take: (row: readonly Value[]) => void): void;
}

/** Reads Arrow data as rows of a record type, matching columns by name. Those in `ignored` are passed over. */
export function fromArrow(input: unknown, type: StructType, ignored: readonly string[] = []): ArrowRows {
  const all = columnsOf(input);
  if (all.length === 0) return { count: 0, forEach() {} };
  const [count, ...others] = all.map(({ chunks }) => chunks.reduce((sum, { length }) => sum + length, 0));
  if (others.some((other) => other !== count)) throw damaged('its columns differ in length');
  const columns = all.filter(({ field }) => !ignored.includes(field.name));
  const fields = columns.map(({ field }) => field);
  const positions = matchNames(fields, type, '');
  return {
    count,
    forEach(take) {
      const cursors = positions.map((at, i) => {
        const place = showName(type.names?.[i] ?? '');
        return at < 0 ? () => null : cursor(columns[at], { field: fields[at], type: type.fields[i], place });
      });
      const cells = cursors.map((): Value[] => []);
      const row: Value[] = cursors.map(() => null);
      let index = 0;
      try {
        for (let start = 0; start < count; start += ROWS_AT_ONCE) {
          const end = Math.min(count, start + ROWS_AT_ONCE);
          for (const [i, next] of cursors.entries()) {
            for (index = start; index < end; index++) cells[i][index - start] = next();
          }
          for (index = start; index < end; index++) {
            tick();
            for (let i = 0; i < row.length; i++) row[i] = cells[i][index - start];
            take(row);
          }
        }
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        throw new Failure(error.code, `at index ${index}: ${error.message}`, error.hint);
      }
    },
  };
}

/** Gives a column's values one after another. Two columns need not be cut into chunks at the same rows. */
function cursor({ chunks }: ArrowColumn, target: Target): () => Value {
  let [chunk, index, length] = [0, 0, 0];
  let get: Getter<Value>;
  return () => {
    while (index === length) {
      [index, length] = [0, chunks[chunk].length];
      if (length > 0) get = valuesOf(chunks[chunk], target);
      chunk++;
    }
    return get(index++);
  };
}
