import type { NodeId } from './protocol.ts';

/** How the things that the figures depend on stand. Each event that has one replaces the last. */
export interface Status {
  /** The script has not yet run for the first time. */
  readonly isStarting: boolean;
  readonly problems: readonly Problem[];
  /** One for each source and publication. */
  readonly standings: readonly Standing[];
}

export interface Problem {
  readonly kind: 'script' | 'warehouse' | 'source' | 'publication';
  /** The sources or publications that fail for these causes, by their names in the graph. */
  readonly failing: readonly { readonly node: NodeId; readonly name: string }[];
  /** Each has its place, if it has one, and its hint. None has a password. */
  readonly causes: readonly string[];
  /** The nodes whose rows may be old for as long as this lasts. */
  readonly old: readonly NodeId[];
}

/** As in `system.sources` and `system.publications`. */
export interface Standing {
  readonly node: NodeId;
  readonly state: 'following' | 'idle' | 'current' | 'behind' | 'failing';
  readonly position: string | null;
  /** By `Date.now()`: when a source was last read, or a publication last written. */
  readonly at: number | null;
  readonly behindBytes: number | null;
  readonly error: string | null;
}

/** A stream has an event named `beat` this often, so that a page can tell a quiet server from a lost one. */
export const BEAT_MILLISECONDS = 3000;
