import type { Exact, Value } from '../../../core/values/value.ts';
import type { Snapshot } from '../../../warehouse/storage/snapshot.ts';
import type { Calls, NodeId, ReadCall, Refusal } from '../protocol.ts';
import type { CopiedRows } from '../rows/sheet.ts';

/** A query's result on its way to or from a worker. The other side checks the query again to have its expression. */
export interface CarriedResult {
  readonly node: NodeId;
  readonly text: string;
  /** Which of the query's printed values it is. */
  readonly index: number;
  readonly rows: CopiedRows;
}

export interface Call {
  readonly name: ReadCall;
  readonly request: Calls[ReadCall]['request'];
  /** The result that the request is about, if it is about one. */
  readonly results: readonly CarriedResult[];
}

export interface Job extends Call {
  /** The explorer's version when the job was made. */
  readonly version: string;
  /** Null if the worker has this version open already. */
  readonly warehouse: { readonly path: string } | { readonly snapshot: Snapshot } | null;
  readonly seconds: number;
  readonly now: Exact;
  /** The rows of the system tables that only the server can know. */
  readonly sources: Value;
  readonly publications: Value;
}

export interface Answered {
  readonly kind: 'answered';
  readonly response: Calls[ReadCall]['response'];
  /** The results that the call has made. */
  readonly results: readonly CarriedResult[];
}

export type Outcome =
  | Answered
  | { readonly kind: 'refused'; readonly status: number; readonly refusal: Refusal }
  | { readonly kind: 'lacking'; readonly tables: readonly number[] };

/** Before its outcome, a worker says how much of its time is left, or with null that its time stands still. */
export type Report = Outcome | { readonly kind: 'time'; readonly milliseconds: number | null };
