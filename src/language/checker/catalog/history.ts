// The history: what a warehouse remembers of the statements that it has run, so that a script can run again. A
// statement is known by its key, which is a digest of its tokens. Comments and layout therefore do not count.
import type { OrderedMap } from 'immutable';
import { tokenize } from '../../../../grammar/lexer.ts';
import { mix } from '../../../core/values/hash.ts';

/**
 * An entry of the history. `schema` and `name` give its subject as it was called at `epoch`, and `followTable` finds
 * what has become of that since. It is stored as it is, so its fields must not change.
 */
export interface HistoryEntry {
  readonly kind:
    | /** A declaration. Pathways and unions count as schemas. */ 'table'
    | 'schema'
    | 'template'
    | 'policy'
    | /** A write that has run before one of its script's steps, or a watch's writes to a table. */ 'write'
    | /** A statement of a `once` block. */ 'once'
    | /** A `drop` in a script file. */ 'drop'
    | 'evolve'
    | /** One step of an `evolve`. */ 'step'
    | /** A table of a database that the user has dropped, so that no poll brings it back. */ 'dropped'
    | /** A table of a database that has followed its source to another name or schema. */ 'moved'
    | /** A table or column of a database that cannot be followed. */ 'left out';
  readonly schema: string;
  /** A table, view or the like in that schema. Null if the subject is the schema itself, or has gone. */
  readonly name: string | null;
  readonly epoch: number;
  /** For an `evolve`, the number of its steps. Each of them has its own entry, under `stepKey`. */
  readonly steps?: number;
  /**
   * For a step, its table's names before and after it. For an `evolve … from`, the tables whose source it changed. For
   * a dropped or left-out table or column, its name at the source. For a moved table, the name that it has left there.
   */
  readonly names?: readonly string[];
  /** For an entry of the kind `left out`, the reason. */
  readonly reason?: string;
  /** For a watch's writes to a table, the digest of all its script's writes. */
  readonly digest?: string;
  /** For a statement of a `once` block in a project's own files, that project. */
  readonly project?: ProjectMark;
}

/** A project that keeps either of these is the same one, so renaming or moving it does not repeat its `once` blocks. */
export type ProjectMark = readonly [name: string, folderDigest: string];

/** The entries by statement key. A key also counts repeats, so two equal statements in one run have two keys. */
export type History = OrderedMap<string, HistoryEntry>;

/** Each project that has run a statement of a `once` block has its own entry. One from outside projects counts for all. */
export function onceKey(history: History, { key, owner }: { key: string; owner?: ProjectMark }): string {
  for (let turn = 1; ; turn++) {
    const candidate = turn === 1 ? `once ${key}` : `once ${key} ${turn}`;
    const project = history.get(candidate)?.project;
    if (!owner || !project || project[0] === owner[0] || project[1] === owner[1]) return candidate;
  }
}

/** The key of a statement whose meaning depends on more than its words, such as on the value of an option. */
export function keyWith(statement: string, details: readonly string[]): string {
  return details.length > 0 ? `${statement} ${digestOf(details)}` : statement;
}

/** Whether `key` is the statement's key, with or without the details that `keyWith` adds. */
export function isKeyOf(key: string, statement: string): boolean {
  return key === statement || key.startsWith(`${statement} `);
}

export function stepKey(statement: string, position: number): string {
  return `${statement}/${position}`;
}

/** The tokens of a text, which are the same whatever its layout and comments. */
export function wordsOf(text: string): string[] {
  return tokenize(text).tokens.map(({ image }) => image);
}

/** The tokens of a text without their backticks. Every name that the text uses is among them. */
export function namesIn(text: string): string[] {
  return wordsOf(text).map((word) => word.replaceAll('`', ''));
}

/** A hash of 96 bits. Stored warehouses hold these digests, so the function must never change. */
export function digestOf(words: readonly string[]): string {
  let [a, b, c] = [0x6a09e667, 0x3c6ef372, 0x510e527f];
  const add = (bits: number) => {
    a = mix(a, bits) ^ c;
    b = mix(b, a + bits);
    c = mix(c, b);
  };
  for (const word of words) {
    add(word.length);
    for (let i = 0; i < word.length; i++) add(word.charCodeAt(i));
  }
  add(words.length);
  return [a, b, c].map((part) => (part >>> 0).toString(16).padStart(8, '0')).join('');
}
