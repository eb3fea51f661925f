// The call `chart`. The page imports this file's constants too.
import type { Column, Filter, NodeId } from '../protocol.ts';

export const AGGREGATES = ['sum', 'avg', 'min', 'max', 'count'] as const;
export type Aggregate = (typeof AGGREGATES)[number];

export const TIME_UNITS = ['minute', 'hour', 'day', 'week', 'month', 'quarter', 'year', 'decade', 'century'] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

/** Columns go by name. An empty `series` is none, and `count` counts rows and has an empty `y`. */
export interface Choices {
  readonly x: string;
  readonly y: string;
  readonly series: string;
  readonly aggregate: Aggregate;
}

/** The server makes each choice that is left out. */
export interface ChartRequest extends Partial<Choices> {
  readonly node: NodeId;
  readonly filters?: readonly Filter[];
}

/** The rows whose value in a column, or the start of its `unit`, has one of the `tokens`; with `isRest`, none of them. */
export interface Part {
  readonly column: string;
  readonly unit?: TimeUnit;
  readonly tokens: readonly string[];
  readonly isRest?: boolean;
}

/** A place on the x axis, or a series. */
export interface Band {
  readonly label: string;
  readonly part: Part;
  /** For a time that is not null, milliseconds since 1970. */
  readonly time?: number;
}

export interface Mark {
  /** Positions in `xs` and `series`. Without series, the latter is 0. */
  readonly x: number;
  readonly series: number;
  /** The exact value, and the nearest double, which only places the mark. */
  readonly text: string;
  readonly value: number | null;
  readonly rows: number;
}

export interface Chart {
  readonly columns: readonly Column[];
  readonly choices: Choices;
  readonly shape: 'line' | 'bars';
  readonly xs: readonly Band[];
  readonly series: readonly Band[];
  /** Every row that passes the filters is in exactly one. */
  readonly marks: readonly Mark[];
  readonly rows: number;
  readonly unfiltered: number;
  /** What was binned, put together or skipped, as sentences. */
  readonly notes: readonly string[];
}
