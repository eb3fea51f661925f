// What one pass over a source's files leaves for the next, so that it parses only what has changed.
//
// A large file of lines is cut into pieces that end between two rows. Any other file is one piece. A reader knows more and
// more as it goes: that a column has had a null, that its dates have the day first. Each piece has a digest of what the
// reader knew before it, and of what it knew after it:
//
//     piece     1      2      3      4        Piece 3 has the first null of a column.
//     before    a      b      b      c
//     after     b      b      c      c
//
// A later pass that comes to the same bytes knowing `b` passes over piece 2, since it would learn nothing there and get the
// same rows. It parses pieces 1 and 3 again, only to learn. If the null has been corrected, it comes to piece 4 knowing `b`,
// and must read that too. So the reader always knows just what a fresh one would, though no value of any row is kept.
//
// Whole files are passed over in a like way. What a file alone has shown is its lesson. The columns' types and the checks
// across files depend only on which lessons there are, and on the order in which they first occur.
//
// A reader's `knowledge` must therefore have all by which earlier rows bear on later ones. On any doubt or refusal the
// source is read whole.

import { hash } from 'node:crypto';
import type { Runs } from '../../runs.ts';

/** The sizes that pieces are cut to. A smaller file is not cut. Tests lower them. */
export const PIECE_BYTES = { least: 32 * 1024, most: 256 * 1024 };

export interface Piece {
  readonly bytes: number;
  readonly lines: number;
  /** Empty if every pass must read it: it may not end between rows, or it gave a note or set a row aside. */
  readonly hash: string;
  /** A quick hash of its first line, by which it is found when an edit has moved it. */
  readonly opening: number;
  readonly before: string;
  readonly after: string;
  readonly rows: Runs;
}

export interface FileEntry {
  /** A digest of all that its rows take from its path. */
  readonly key: string;
  /** Of the bytes that were read. Empty if they are not known for certain. */
  readonly digest: string;
  readonly lesson: string;
  /** It gave a note or set a row aside, so every pass must come to it. */
  readonly hasNotes: boolean;
  /** For each of the ledger's `choices`, the set that this file allows. */
  readonly allows: readonly number[];
  readonly pieces: readonly Piece[];
}

export interface Ledger {
  /** A digest of the different lessons in their order, and of what the paths have shown. */
  readonly summary: string;
  /** Where a file has left a column's decimal mark or order of dates to the others: the set, as bits, that all allow. */
  readonly choices: readonly (readonly [question: string, open: number])[];
  readonly files: readonly FileEntry[];
}

/** A pass that has left something out cannot tell what a fresh one would give. The source must be read whole. */
export class Doubt extends Error {}

/** 132 bits of a SHA-256 in base 64. */
export const HASH_LENGTH = 22;

export function shortHash(data: string | Buffer): string {
  return hash('sha256', data, 'base64').slice(0, HASH_LENGTH);
}

/** The digest of any plain data. */
export function digestOfData(data: unknown): string {
  return shortHash(JSON.stringify(data));
}
