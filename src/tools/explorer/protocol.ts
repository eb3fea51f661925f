import type { LocatedDiagnostic } from '../../core/diagnostics/locate.ts';
import type { Chart, ChartRequest } from './chart/protocol.ts';
import type { GridCalls } from './rows/calls.ts';
import type { Status } from './status-protocol.ts';
import type { TraceRequest, TraceResponse } from './trace/protocol.ts';

/**
 * What the page and the server say to each other. Each call is `POST /api/NAME` with its request as JSON
 * (`Content-Type: application/json`). The answer is its response as JSON, or a `Refusal` with a status of 400 or more.
 * `GET /api/events` is a stream of server-sent events, each a `Change` as JSON in a plain `message`.
 * Every text is to be shown as text.
 */
export interface Calls extends GridCalls {
  graph: { request: Record<string, never>; response: Graph };
  rows: { request: RowsRequest; response: Page };
  trace: { request: TraceRequest; response: TraceResponse };
  chart: { request: ChartRequest; response: Chart };
  origins: { request: OriginsRequest; response: Origins };
  missing: { request: { readonly node: NodeId; readonly filters: readonly Filter[] }; response: Missing };
  details: { request: { readonly node: NodeId }; response: Details };
  query: { request: { readonly text: string }; response: Answer };
}

/** The calls that are answered within one read of the warehouse. */
export type ReadCall = Exclude<keyof Calls, 'download'>;

/** What `explain missing` prints for the filters' values. `leftOut` are the columns whose filters name no one value. */
export interface Missing {
  readonly text: string;
  readonly leftOut: readonly string[];
}

/** 400: a bad request or filter. 404: the node is gone. 410: the row or result is gone. 422: stopped, or past a limit. */
export interface Refusal {
  readonly error: string;
  readonly hint?: string;
  /** The column whose filter is at fault. */
  readonly column?: number;
}

/** The first event of a stream names no nodes: if its version is not the one that a page has, all may have changed. */
export interface Change {
  /** Differs after each commit, and between servers. */
  readonly version: string;
  /** Declarations have changed: ask for the graph, and for all that is shown, again. */
  readonly declarations: boolean;
  /** The tables, views and schema tables whose rows may have changed. */
  readonly nodes: readonly NodeId[];
  /** The first event has it, and so does one for each change of it, which need not come with a commit. */
  readonly status?: Status;
}

/** Opaque, and the same for as long as the thing keeps its kind and name. */
export type NodeId = string;

export interface Graph {
  readonly version: string;
  /** The name of the warehouse's file, or else of the script. */
  readonly title: string;
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly Edge[];
}

export interface GraphNode {
  readonly id: NodeId;
  /** A `source` is a file, a pattern of files or a database. A `schemaTable` is a table of the schema that a pathway or union gives. */
  readonly kind: 'source' | 'table' | 'history' | 'view' | 'test' | 'pathway' | 'union' | 'schemaTable' | 'publication';
  /** As a query would name it (`orders`, `LS1.MAC01`). A source has its path as written. */
  readonly name: string;
  /** Whether `rows` answers for it: tables, views and schema tables, unless they are remote. */
  readonly hasRows: boolean;
  /** A remote table, or a schema table that is computed from one. It has no rows here. */
  readonly isRemote?: true;
  /** How many, where that is known without computing them. */
  readonly rows?: number;
  /** For a schema table, its pathway or union. */
  readonly parent?: NodeId;
  /** A pathway, union or schema table whose rows are stored. */
  readonly isMaterialised?: true;
  /** For a source that reports its changes. */
  readonly log?: 'postgres' | 'debezium';
  /** For a test: how many rows offend, or 1 for a Bool that is not true. Its rows are those that offend. */
  readonly failures?: number;
  readonly description?: Description;
}

/** The `///` comments of a table or view, and of its columns. Left out if it has none. */
export interface Description {
  readonly text?: string;
  readonly columns: readonly (readonly [name: string, text: string])[];
}

/** Data flows from `from` to `to`: source → table → pathway or union → schema table → view → view → publication. There is no cycle. */
export interface Edge {
  readonly from: NodeId;
  readonly to: NodeId;
}

/** Elements that are no records have one column, `value`; tuples have `1`, `2`, … */
export interface Column {
  readonly name: string;
  /** As the language writes it: `Decimal(2)?`. */
  readonly type: string;
  /** Numbers are aligned to the right. */
  readonly kind: 'number' | 'text' | 'bool' | 'time' | 'nested';
  readonly isKey: boolean;
  readonly description?: string;
}

/** The exact value as text, a string without quotes; `null` for null; or the start of a value that is too long. */
export type Cell = string | null | { readonly cut: string };

export interface Row {
  readonly cells: readonly Cell[];
  /**
   * Opaque. It names the row by its value, so it is equal for equal rows and holds across sorts and commits.
   * If the row has a key, the token still finds it after its other columns have changed.
   */
  readonly token: string;
}

export interface Filter {
  /** A position in `columns`. */
  readonly column: number;
  /** As docs/explorer.md has it. A quoted value, `= 'x'`, is matched letter for letter. */
  readonly text: string;
}

export interface RowsRequest {
  /** A node that has rows, or the `node` of a query's `Result`. */
  readonly node: NodeId;
  /** Default 0. Past the end, a page has no rows. */
  readonly offset?: number;
  /** Default 100, at most 1000. */
  readonly limit?: number;
  /** Without it, a list is in its order and anything else as it is stored. Null is the least value. */
  readonly sort?: { readonly column: number; readonly descending?: boolean };
  /** A part of the text of any cell, in any case. */
  readonly search?: string;
  readonly filters?: readonly Filter[];
}

export interface Page {
  readonly version: string;
  readonly columns: readonly Column[];
  /** False for a single value, which is shown as one row. */
  readonly isCollection: boolean;
  readonly offset: number;
  readonly rows: readonly Row[];
  /** The rows that pass the search and the filters. */
  readonly total: number;
  readonly unfiltered: number;
  /** Why the filters keep no row, or how one was read where something else may have been meant. */
  readonly hints: readonly string[];
}

export interface OriginsRequest {
  readonly node: NodeId;
  readonly column: number;
}

export interface Origins {
  /** The columns of tables from which the value is computed. A table's column is its own origin. */
  readonly columns: readonly { readonly node: NodeId; readonly table: string; readonly column: string }[];
  /** What to light up: the node itself, those tables, their sources, and all that lies between. */
  readonly nodes: readonly NodeId[];
}

export interface Details {
  /** The declaration, as a script would have it. */
  readonly definition: string;
  readonly description?: Description;
  /** What `explain` prints. Null for sources and tables. */
  readonly plan: string | null;
  /** Null for what is not stored. */
  readonly size: { readonly rows: number; readonly bytes: number } | null;
  /** Only views have it: false if some change recomputes over a whole table. */
  readonly isIncremental: boolean | null;
  /** A view's latest redefinition. */
  readonly adaptation: {
    readonly method: string;
    readonly read: readonly { readonly table: string; readonly rows: number }[];
  } | null;
}

/** A query that fails or is refused still has status 200: what it printed until then, and its diagnostics. */
export interface Answer {
  readonly results: readonly Result[];
  readonly diagnostics: readonly LocatedDiagnostic[];
  readonly milliseconds: number;
}

/** A value has its first page here, and `node` serves `rows`, `trace` and `origins` until newer results push it out (410). */
export type Result =
  | { readonly kind: 'value'; readonly node: NodeId; readonly type: string; readonly page: Page }
  | { readonly kind: 'text'; readonly text: string };
