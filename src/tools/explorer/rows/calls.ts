// The calls by which a grid's rows are summarised and taken away.
import type { Cell, NodeId, RowsRequest } from '../protocol.ts';

export interface GridCalls {
  summaries: { request: Pick<RowsRequest, 'node' | 'filters'>; response: Summaries };
  cells: { request: CellsRequest; response: WholeCells };
  download: { request: DownloadRequest; response: Download };
}

export interface Summaries {
  /** The rows that pass the filters. */
  readonly total: number;
  readonly columns: readonly ColumnSummary[];
}

export interface ColumnSummary {
  readonly nulls: number;
  /** Null is not counted here, nor in what follows. */
  readonly distinct: number;
  readonly range: readonly [least: Cell, greatest: Cell] | null;
  /** Bins of equal width, each with its least and greatest value, which are null if it is empty. */
  readonly histogram: readonly { readonly from: Cell; readonly to: Cell; readonly count: number }[];
  /** For a column without a histogram. */
  readonly commonest: readonly { readonly value: Cell; readonly count: number }[];
}

export interface CellsRequest {
  readonly node: NodeId;
  readonly tokens: readonly string[];
  readonly columns: readonly number[];
}

/** For each token, the uncut text in each column. If a row has gone, the call is refused with 410. */
export type WholeCells = readonly (readonly (string | null)[])[];

export const DOWNLOAD_FORMATS = ['csv', 'xlsx', 'parquet'] as const;
export type DownloadFormat = (typeof DOWNLOAD_FORMATS)[number];

export interface DownloadRequest extends Pick<RowsRequest, 'node' | 'filters' | 'sort'> {
  readonly format: DownloadFormat;
}

export interface Download {
  /** Where to `GET` the file, once and soon. It has no key, since browsers keep a download's address with the file. */
  readonly address: string;
  readonly rows: number;
}
