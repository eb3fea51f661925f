import type { ViewSchema } from '../core/typed/schema.ts';

/** A view to build, with the running views whose state it may start from. */
export interface Declared {
  readonly view: ViewSchema;
  readonly former: ViewSchema | null;
  /** Whether the former view may give up its state. Reading it, or undoing the run, then computes it anew. */
  readonly replaces?: boolean;
  /** Whether its feeds may go with it. They come back empty, so only an undo of the whole run may need them. */
  readonly replacesFeeds?: boolean;
  /** For a new view, these are views that read the same tables and views as it does. */
  readonly relatives: readonly ViewSchema[];
}

/** How a view got its contents from another, or from its former definition. */
export interface Adaptation {
  /** `unchanged`, `recompute`, or the names of adaptation rules joined by `+`. */
  readonly method: string;
  /** The view that it started from. */
  readonly origin: string;
  /** For each table or view of which any rows were used, how many. */
  readonly read: readonly (readonly [name: string, rows: number])[];
  /** How many rows had to be fetched from remote sources. */
  readonly shipped?: number;
  /** Lines for `explain`. */
  readonly steps: readonly string[];
}
