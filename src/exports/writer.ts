import type { SourceOptions } from '../core/schema.ts';
import type { Type } from '../core/type.ts';
import type { Value } from '../runtime/value.ts';

/** What is exported, as a table. */
export interface Exported {
  readonly columns: readonly { readonly name: string; readonly type: Type }[];
  readonly rows: readonly (readonly Value[])[];
}

export interface Destination {
  /** A new file beside the target, which takes its place after the commit. It does not exist yet. */
  readonly draft: string;
  /** The file as it stands in this run, if there is one: a format that holds several tables keeps the others. */
  readonly existing: string | null;
  /** What messages call the target. */
  readonly name: string;
  readonly gzip: boolean;
  readonly options: SourceOptions;
}

/** Writes the whole draft. What the format cannot hold exactly is a `Failure`. */
export type Writer = (exported: Exported, destination: Destination) => Promise<void>;
