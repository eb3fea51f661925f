// The call `trace`. The page imports this file's functions too.
import type { Part } from '../chart/protocol.ts';
import type { Column, Filter, NodeId, Row } from '../protocol.ts';

/** The rows that are traced: the one with the `token`, or else all that pass the `filters` and lie in the `parts`. */
export interface Subject {
  readonly node: NodeId;
  readonly token?: string;
  readonly filters?: readonly Filter[];
  readonly parts?: readonly Part[];
}

export interface TraceRequest extends Subject {
  /** The name of the column to account for. By default it is the likeliest measure, and the empty name picks none. */
  readonly figure?: string;
  /** The figure is the sum or mean of that column over all the traced rows. */
  readonly isSummed?: boolean;
  /** How many rows of each level to give, at most 1000. */
  readonly limit?: number;
  /** Other limits for some levels, which are named by their `grid`. */
  readonly limits?: readonly { readonly grid: NodeId; readonly limit: number }[];
}

export interface TraceResponse {
  readonly version: string;
  /** The traced rows themselves. If they have left since they were shown, the call is refused with 410. */
  readonly root: DerivationLevel;
  readonly figure: string;
  /** The rows are a query's, and it would now give these in place of those that it showed. */
  readonly isNewer: boolean;
}

export interface DerivationLevel {
  readonly kind: 'query' | 'view' | 'table' | 'schemaTable';
  readonly name: string;
  /** The relation or result that the rows are from. */
  readonly node: NodeId;
  /** A node that has just this level's rows. */
  readonly grid: NodeId;
  readonly columns: readonly Column[];
  /** The positions of the columns that the figure is computed from. */
  readonly feeds: readonly number[];
  readonly totals: readonly Total[];
  /** A table's source, as the script has it. */
  readonly source?: string;
  /** For a source of several files, the first of those that hold the rows, and how many hold them. */
  readonly files?: { readonly names: readonly string[]; readonly count: number };
  /** Equal rows count as often as the relation has them. */
  readonly total: number;
  readonly rows: readonly Row[];
  readonly below: readonly DerivationLevel[];
  /** The view stands earlier in the tree too, and what is below it is shown there. */
  readonly isRepeated: boolean;
}

/** The exact sum, over all of a level's rows, of a column or of the product of two. */
export interface Total {
  readonly columns: readonly number[];
  readonly text: string;
  readonly isFigure: boolean;
}

/** A level of a derivation, by the relations that lead down to it. It outlasts commits, so an address can hold it. */
export interface LevelName {
  readonly subject: Subject;
  readonly path: readonly NodeId[];
}

/** In a row's token, what follows this names its key. */
export const KEY_MARK = '~';

const LEVEL = 'level:';

export function levelId({ subject: { node, token, filters, parts }, path }: LevelName): NodeId {
  return LEVEL + JSON.stringify({ subject: { node, token, filters, parts }, path });
}

export const isLevel = (id: NodeId) => id.startsWith(LEVEL);

/** What a level's id holds, unchecked. It is null if the id is no level's, or is spoilt. */
export function levelFields(id: NodeId): unknown {
  try {
    return isLevel(id) ? JSON.parse(id.slice(LEVEL.length)) : null;
  } catch {
    return null;
  }
}
