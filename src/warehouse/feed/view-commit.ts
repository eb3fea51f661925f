import type { Type } from '../../core/typed/type.ts';
import { checkSize, push } from '../../core/values/limits.ts';
import { unchanged, type Value } from '../../core/values/value.ts';
import type { CommitId } from './commit-ids.ts';
import { converterOf } from './converter.ts';
import type { Weighted } from './value-map.ts';

/** `type` is that of one row. A view that is no collection has its value as its one row, and a dropped one has `never`. */
export interface Rows {
  readonly type: Type;
  readonly changes: Weighted;
}

/** What became of a view, or of a reader's part of it. */
export interface Delta extends Rows {
  /** Set if the rows have a new type. It then takes away all the rows of the old one, and `changes` has all the new. */
  readonly former: Rows | null;
}

/** A delta up to a commit. Readers share it, and nobody changes it. */
export interface ViewCommit extends Delta {
  readonly commit: CommitId;
  /** `changes` has all the rows, which replace whatever the reader had. */
  readonly whole: boolean;
}

/** The rows that came, each as often as it did. */
export function addedBy({ changes }: Delta): Value[] {
  return repeated(changes, 1, unchanged);
}

/** The form in which the library gives a commit. */
export function hostCommit(it: ViewCommit): { commit: CommitId; whole: boolean; added: unknown[]; removed: unknown[] } {
  const before = it.former ?? it;
  return {
    commit: it.commit,
    whole: it.whole,
    added: repeated(it.changes, 1, converterOf(it.type)),
    removed: repeated(before.changes, -1, converterOf(before.type)),
  };
}

function repeated<Row>(changes: Weighted, sign: number, convert: (row: Value) => Row): Row[] {
  const rows: Row[] = [];
  for (let at = 0; at < changes.length; at += 2) {
    const copies = sign * (changes[at + 1] as number);
    if (copies > 1) checkSize(rows.length + copies);
    for (let i = 0; i < copies; i++) push(rows as Value[], convert(changes[at]) as Value);
  }
  return rows;
}
