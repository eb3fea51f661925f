// How a warehouse is kept in a Spark database:
//
//   tables iql_N_ID_K        A batch: Parquet rows with weights, +n for added and -n for removed. It never changes. A
//                            table, or a part of a view, is the sum of its batches.
//   one more such table      The manifest of a commit: the declarations, and which batches make up what.
//   views iql_commit_N       The manifest of commit N. The highest is in force.
//   a view iql_public_N      It holds nothing, and says that the views by name are those of commit N.
//   a view iql_shown         The number of a commit, by which several views by name change over at one moment.
//
// Each commit removes what killed runs left, and the batches that neither it nor the commit before uses.

/** A Parquet table of signed rows, which never changes. Its columns are `c1`, …, and `weight`. */
export interface Batch {
  readonly table: string;
  /** The sums of its positive weights, and of its negative ones. */
  readonly added: number;
  readonly removed: number;
  readonly bytes: number;
}

/** A Spark view by which others read a table or view. */
export interface PublicView {
  readonly name: string;
  readonly query: string;
  /** That of its value. An earlier release kept none. */
  readonly type?: string;
}

/** The version of the manifest and of the tables' batches. The views' batches are a cache, which no version covers. */
export const FORMAT = 1;

/** All that one commit holds. */
export interface Manifest {
  readonly format: number;
  readonly table: string;
  /** The declarations, as `saveCatalog` writes them. */
  readonly catalog: string;
  /** The batches of each relation, by its name. A relation's rows are the sum of its batches. */
  readonly relations: readonly (readonly [string, readonly Batch[]])[];
  /** By table id: what its files were like when they were last read. */
  readonly fingerprints: readonly (readonly [number, string])[];
  readonly publicViews: readonly PublicView[];
  /** The names of public views of earlier commits, which may still be there. */
  readonly retired: readonly string[];
}

export function sizeOf(batches: readonly Batch[]): number {
  return batches.reduce((sum, { added, removed }) => sum + added - removed, 0);
}
