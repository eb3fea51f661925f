import type { Type } from '../../core/type.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import type { Dialect } from '../dialect.ts';

/** SQL for a single value; or, for a tuple or record that is one scalar, a test of whether it is there and its fields. */
export type Term = string | { readonly present: string; readonly fields: readonly Term[] };

/** Writes scalars as SQL that means the same. All that it gives can stand as an operand. It throws `untranslatable`. */
export declare class Expressions {
  /** `resolve` is asked for each `column`, `variable` and `position`. */
  constructor(dialect: Dialect, resolve: (leaf: Scalar) => Term);
  /** A single value. A Bool that cannot be null in iql is not null here. */
  value(scalar: Scalar): string;
  /** For `where`, `on` and `when`, where null counts as false. It can stand beside `and`. */
  condition(scalar: Scalar): string;
  /** As `value`, with exactly the SQL type of `type`, which is the scalar's but perhaps for `?` or `Never`. */
  stored(scalar: Scalar, type: Type): string;
  /** A null of any type, nested ones too. */
  nothing(type: Type): string;
  /** A `from` item with a row for each constant, numbered from 0 in a column `place`, and the term for its element. */
  table(items: readonly Scalar[], element: Type, alias: string): { sql: string; term: Term };
  /** The item whose place, from 0, `index` gives. */
  choice(index: string, items: readonly Scalar[], element: Type): Term;
}
