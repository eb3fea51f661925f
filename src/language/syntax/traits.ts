// What each kind of statement does, for code that treats many kinds alike.
import type { Statement } from './ast.ts';

export type Trait =
  /** It computes a value from tables and views, and changes neither. */
  | 'query'
  /** It writes rows to the table that it names. */
  | 'write'
  /** It gives a meaning to its `name`. */
  | 'declaration'
  /** It fails the run if the data is not as it should be. */
  | 'check'
  /** It decides which other statements are undone, so it is never skipped. */
  | 'bracket'
  /** It changes or removes stored data. */
  | 'changesData'
  /** Running it a second time would do again what it did, so `iql watch` does not. */
  | 'actsOnce'
  /** The catalog may remember that it has run, by a digest of its words. */
  | 'remembered'
  /** It changes nothing that lasts and reads no file, so the explorer may run it. */
  | 'harmless'
  /** It always ends with a block in braces. */
  | 'block'
  /** The REPL runs it at the end of the line even without `;`. `delete from t` must wait for its `where`. */
  | 'endsWithLine';

const WRITE: readonly Trait[] = ['write', 'changesData', 'actsOnce', 'remembered'];

const TRAITS: Record<Statement['kind'], readonly Trait[]> = {
  print: ['query', 'harmless', 'endsWithLine'],
  explain: ['query', 'harmless'],
  assert: ['query', 'check', 'harmless'],
  export: ['query', 'actsOnce'],
  verify: ['check', 'endsWithLine'],
  let: ['declaration', 'harmless'],
  view: ['declaration'],
  history: ['declaration'],
  table: ['declaration', 'remembered'],
  schema: ['declaration', 'remembered'],
  pathway: ['declaration', 'remembered', 'block'],
  template: ['declaration', 'remembered', 'block'],
  materialize: [],
  publish: [],
  unpublish: ['actsOnce', 'remembered'],
  policy: ['remembered'],
  evolve: ['changesData', 'actsOnce', 'remembered'],
  drop: ['changesData', 'actsOnce', 'remembered'],
  insert: WRITE,
  upsert: WRITE,
  update: WRITE,
  delete: WRITE,
  poll: ['actsOnce'],
  refresh: ['actsOnce'],
  reload: ['actsOnce'],
  begin: ['bracket', 'endsWithLine'],
  commit: ['bracket', 'endsWithLine'],
  rollback: ['bracket', 'endsWithLine'],
  once: ['block'],
  include: [],
  // A statement that did not parse is always reported, and does nothing.
  error: ['bracket', 'harmless'],
};

export function hasTrait({ kind }: Statement, trait: Trait): boolean {
  return TRAITS[kind].includes(trait);
}

export function isWrite(statement: Statement): statement is Extract<Statement, { rows: unknown } | { where: unknown }> {
  return hasTrait(statement, 'write');
}
