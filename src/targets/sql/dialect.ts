import type { Type } from '../../core/typed/type.ts';
import type { Templates } from './dialects/templates.ts';
import type { Column } from './relation.ts';

export type Target = 'duckdb' | 'postgres' | 'spark';

export interface Typed {
  readonly sql: string;
  readonly type: Type;
}

export interface SortKey extends Typed {
  readonly descending: boolean;
}

/** `seeds` and `step` give queries with these columns. A step reads a `from` item of values, and keeps their `key`. */
export interface Recursion {
  readonly columns: readonly Column[];
  readonly key: readonly Column[];
  readonly seeds: string;
  step(values: string): string;
  /** The steps make no new values, so there is an end to them. */
  readonly alwaysEnds: boolean;
  /** What a message calls the view or query that it is in. */
  readonly title: string;
}

/** Window functions that no two engines spell alike. `frame` is what stands in `over (…)`. */
interface Windows {
  /** The value in the row with the least `rank`, a positive whole number. Rows where that is null do not count. */
  leastBy(value: Typed, rank: string, frame: string): string;
  /** The values of these ranks from 0, skipping nulls. `column` computes a window function, and gives its name. */
  ranked(value: string, ranks: readonly string[], frame: string, column: (sql: string) => string): string[];
  /** Window functions for the lower and the upper middle value, where the engine has some that are faster than `ranked`. */
  readonly median?: (value: string, frame: string) => string[];
}

/** What differs between engines in the statements around expressions. */
export interface Dialect {
  readonly target: Target;
  /** The engine's name in messages, such as `DuckDB`. */
  readonly title: string;
  readonly templates: Templates;
  /** `body` with each name standing for its value, which is computed once. */
  bound(values: readonly (readonly [name: string, sql: string])[], body: (references: string[]) => string): string;
  /** A null of any type, nested ones too. */
  nothing(type: Type): string;
  /** A quoted name. It throws `untranslatable` for one that the engine would cut, change or refuse. */
  name(name: string, kind: 'table' | 'column'): string;
  /** A form of the name that is equal for two names which the engine takes for one. */
  folded(name: string): string;
  text(text: string): string;
  /** The SQL type of a single value, without `not null`. It throws `untranslatable` for a nested type. */
  type(type: Type): string;
  /** True if both are the same, two nulls included, in a form that a hash join can use. Else false or null. */
  same(a: Typed, b: Typed): string;
  /** An item of `order by`: null is least, and text goes by code point. */
  ordered(key: SortKey): string;
  /** For a select list: gives its row `count` times, and none for 0. */
  copies(count: string): string;
  /** A `from` item, which may use those before it, with the whole numbers from `first` to `last` in a column `value`. */
  series(first: string, last: string, alias: string): string;
  /** A tuple, or with `names` a record, as one value. */
  record(fields: readonly Typed[], names: readonly string[] | null): string;
  /** An aggregate: the values as one, in the order of `keys`. It is empty, not null, for no rows. */
  gathered(value: Typed, keys: readonly SortKey[]): string;
  /** Like `gathered` for tuples, on an engine whose own do not compare field by field. It may be null for no rows. */
  comparable?(fields: readonly Typed[], keys: readonly SortKey[]): string;
  readonly windows: Windows;
  /** A query for the distinct values that can be reached, each with the `weight` 1. It fails at a limit. */
  fixpoint(recursion: Recursion): string;
  /** An expression that stands for a number, and fails with the message. */
  failure(message: string): string;
  /** The statements that `failure` needs to have run once. */
  readonly beforeFailure?: readonly string[];
  /** A statement that fails with the message if the query has a row. */
  refusal(query: string, message: string): string;
}
