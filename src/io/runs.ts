// The numbers of the rows that a piece of a file has given to a table.
import type { Value } from '../core/values/value.ts';
import type { TextPool } from '../engine/state/utf8-text.ts';

/** Pairs of a first row and a count. */
export type Runs = Int32Array;

/** Changes a table by the rows of some pieces. Each stored row must be kept or released, once. */
export interface PieceMerge {
  /** Gives the row's number. A `Utf8Text` may stand for a string among the values. */
  add(values: readonly Value[]): number;
  /** Hears of the texts of the rows that are about to be added. It bears only on speed. */
  expect?(texts: TextPool): void;
  /** These rows stay as they are. False, changing nothing, if a row that was added has taken the key of one. */
  keep(rows: Runs): boolean;
  /** These rows go, unless they are added again. */
  release(rows: Runs): void;
}

export function addToRuns(runs: number[], row: number): void {
  const last = runs.length - 1;
  if (last > 0 && runs[last - 1] + runs[last] === row) runs[last]++;
  else runs.push(row, 1);
}

export function* rowsIn(runs: Runs): Generator<number> {
  for (let i = 0; i < runs.length; i += 2) for (let row = runs[i]; row < runs[i] + runs[i + 1]; row++) yield row;
}
