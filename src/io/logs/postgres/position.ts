// What a warehouse stores about a database between polls. Stored warehouses hold these fields, so none may be renamed.
import type { Position } from '../log.ts';

/** How a table stood in the catalog when it was last compared. Earlier versions stored none of the optional fields. */
export type Mark = {
  readonly table: number;
  readonly oid: number;
  /** The oids of the leaves whose changes come from the log. Absent if that is just the table itself. */
  readonly leaves?: readonly number[];
  /** A digest of their files, and of how they are published. If it changes, the log may have missed something. */
  readonly storage: string;
  /** A digest of their files alone, which only serves to name the cause. */
  readonly files?: string;
  /** The other leaves, each with a fingerprint of the rows that were read from it. */
  readonly compared?: readonly (readonly [oid: number, fingerprint: string])[];
  /** For each declared column: its id, its attribute number, and its type there with whatever else decides its text. */
  readonly columns: readonly (readonly [id: number, number: number, type: string])[];
  /** The names of all its attributes, declared or not, in the order of their numbers. Null for one that was dropped. */
  readonly names: readonly (string | null)[];
  /** It has children by inheritance, and the user has been told so. */
  readonly hasHeirs?: true;
  /** Only of a remote table: the oid of the index that enforces its key, if any does. */
  readonly remote?: { readonly enforcer: number | null };
};

/** Tells one transaction from any other, also on a server that has been put back and has written its log again. */
export type Commit = { readonly lsn: string; readonly time: string };

export type SlotPosition = {
  /** Every transaction whose commit record starts before this has been read, and no other. */
  readonly lsn: string;
  /** The last transaction that the slot gave, or null if it has given none. Earlier versions did not store it. */
  readonly last?: Commit | null;
  /** The cluster, timeline and database whose log this is. */
  readonly history?: string;
  readonly slot: string;
  /** The host and path of the warehouse that got here, and the inode and time of birth of its file. */
  readonly owner: string;
  readonly file?: string;
  readonly marks: readonly Mark[];
};

export function loggedLeaves({ oid, leaves }: Mark): readonly number[] {
  return leaves ?? [oid];
}

/** The leaves that come from the log, and those that are compared. */
export function knownLeaves(mark: Mark): number[] {
  return [...loggedLeaves(mark), ...(mark.compared ?? []).map(([oid]) => oid)];
}

/** Null for the position of a run in memory. */
export function slotPosition(position: Position | null): SlotPosition | null {
  return position && 'slot' in position ? (position as SlotPosition) : null;
}

export function readLsn(text: string): bigint {
  const [high, low] = text.split('/').map((half) => BigInt(`0x${half}`));
  return (high << 32n) | low;
}

export function showLsn(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffff_ffffn).toString(16)}`.toUpperCase();
}
