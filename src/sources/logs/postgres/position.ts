import type { Position } from '../log.ts';

/** How a table stood in the catalog when it was last compared. */
export type Mark = {
  readonly table: number;
  readonly oid: number;
  /** A digest of its files and of its entry in the publication. If it changes, the log may have missed something. */
  readonly storage: string;
  /** For each declared column: its id, its attribute number, and its type there. */
  readonly columns: readonly (readonly [id: number, number: number, type: string])[];
  /** Of all its attributes, declared or not, in the order of their numbers. Null for one that was dropped. */
  readonly names: readonly (string | null)[];
};

export type SlotPosition = {
  /** Every transaction whose commit record starts before this has been read, and no other. */
  readonly lsn: string;
  readonly slot: string;
  /** The warehouse that made the slot. */
  readonly owner: string;
  readonly marks: readonly Mark[];
};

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
