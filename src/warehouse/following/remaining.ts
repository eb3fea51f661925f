// Which statements of an edited script are to run, given those that this watch has run before. Steps and `once`
// blocks are left to the warehouse, which remembers them for longer.
//
// An `assert` or `verify` runs again, unless it is unchanged and stands before a write that has run. Anything between
// `begin` and `rollback` runs again. An unchanged statement that stands before a `drop` that has run is skipped, since
// it speaks of what has gone, unless it names a `let` that was edited. The writes to a table that the run has dropped
// run again. So does an `export` or `upsert` that uses an edited definition, unless a write that has run stands in the
// way. Of any other write or export that uses one, the user is told.

import { positionAt } from '../../core/diagnostics/locate.ts';
import { wordsOf } from '../../language/checker/catalog/history.ts';
import { rolledBack } from '../../language/checker/run/scripts.ts';
import type { ScriptStatement } from '../../language/checker/script.ts';
import type { Statement } from '../../language/syntax/ast.ts';
import { textOf } from '../../language/syntax/source-text.ts';
import { hasTrait, isWrite } from '../../language/syntax/traits.ts';

interface Known extends Omit<ScriptStatement, 'key'> {
  readonly words: readonly string[];
  /** Identifies the statement whatever its layout and comments. Two equal statements get different keys. */
  readonly key: string;
}

/** The statements that have been committed, by key, each with what it overwrites. */
export type Committed = ReadonlyMap<string, string | null>;

/** Gives the statements to run, what will have been committed once they are, and the notes for the user. */
export function remaining(
  script: readonly ScriptStatement[],
  committed: Committed,
): { script: ScriptStatement[]; committed: Committed; notes: string[] } {
  const undone = rolledBack(script);
  const known = identified(script.filter((item) => !undone.has(item)));
  const { skipped, notes } = skippedAmong(known, committed);
  const overwritten = new Set(
    known.flatMap(({ key, statement }) => (committed.has(key) ? [] : (targetOf(statement) ?? []))),
  );
  const next = new Map(
    [...committed].filter(([key, target]) => key.startsWith('!') && !(target && overwritten.has(target))),
  );
  for (const { key, statement } of known) next.set(key, targetOf(statement));
  return { script: script.filter(({ statement }) => !skipped.has(statement)), committed: next, notes };
}

function skippedAmong(known: readonly Known[], committed: Committed): { skipped: Set<Statement>; notes: string[] } {
  const lastDone = (test: (statement: Statement) => boolean) =>
    known.findLastIndex(({ key, statement }) => test(statement) && committed.has(key));
  // What stands before a `drop` may speak of names that are gone.
  const lastDrop = lastDone(({ kind }) => kind === 'drop');
  const written = lastDone((statement) => hasTrait(statement, 'changesData'));
  /** The names that this run defines anew or drops. */
  const [lets, declared, dropped] = [new Set<string>(), new Set<string>(), new Set<string>()];
  /** The names whose definitions are new or edited, or use such a name. */
  const edited = new Set<string>();
  /** A write is of the data as it was when it ran, so only a `let` can outdate it. */
  const editedIn = ({ statement, words }: Known) =>
    words
      .map((word) => word.replaceAll('`', ''))
      .find((name) => edited.has(name) && (statement.kind === 'export' || lets.has(name)));

  const runsAgain = (item: Known, at: number): boolean => {
    const { statement, words, once, mistakes } = item;
    if (mistakes.length > 0) return true;
    if (statement.kind === 'evolve' || once !== null) return at > lastDrop || words.some((word) => dropped.has(word));
    if (statement.kind === 'drop') return declared.has(statement.name.text);
    if (statement.kind === 'publish')
      return !known
        .slice(at)
        .some(({ statement: it }) => it.kind === 'unpublish' && it.name.text === statement.name.text);
    if (statement.kind === 'export') return at > written && editedIn(item) !== undefined;
    if (isWrite(statement)) {
      const table = statement.table.text;
      if (dropped.has(table)) return true;
      if (statement.kind !== 'upsert' || editedIn(item) === undefined) return false;
      return at > lastDrop && at === lastDone((it) => isWrite(it) && it.table.text === table);
    }
    if (hasTrait(statement, 'actsOnce')) return false;
    if (hasTrait(statement, 'check')) return at > written;
    return at > lastDrop || hasTrait(statement, 'bracket') || words.some((word) => lets.has(word) || dropped.has(word));
  };

  const skipped = new Set<Statement>();
  const notes: string[] = [];
  for (const [at, item] of known.entries()) {
    const { statement, key, once } = item;
    if (committed.has(key) && !runsAgain(item, at)) {
      skipped.add(statement);
      const name = once === null && (isWrite(statement) || statement.kind === 'export') && editedIn(item);
      if (name) notes.push(outdatedNote(statement, name));
    } else if (statement.kind === 'drop') dropped.add(statement.name.text);
    else if ('name' in statement && statement.name && !['evolve', 'publish', 'unpublish'].includes(statement.kind)) {
      declared.add(statement.name.text);
      if (!committed.has(key) || item.words.some((word) => edited.has(word.replaceAll('`', ''))))
        edited.add(statement.name.text);
      if (statement.kind === 'let' || statement.kind === 'template') lets.add(statement.name.text);
    }
  }
  return { skipped, notes };
}

function outdatedNote({ kind, span: { file, start } }: Statement, name: string): string {
  const place = `${file.name}:${positionAt(file, start).line}`;
  return `${place}: this \`${kind}\` ran before \`${name}\` changed, and has not run again; edit it to repeat it`;
}

/** The key of a statement that runs once starts with `!`: it is remembered even after it leaves the script. */
function identified(script: readonly ScriptStatement[]): Known[] {
  const copies = new Map<string, number>();
  return script.map((item) => {
    const words = wordsOf(textOf(item.statement.span));
    const text = JSON.stringify([item.once, words]);
    copies.set(text, (copies.get(text) ?? 0) + 1);
    return { ...item, words, key: `${hasTrait(item.statement, 'actsOnce') ? '!' : ''}${copies.get(text)}${text}` };
  });
}

/** What a statement overwrites. Editing it forgets the old one with that target, so editing back runs that again. */
function targetOf(statement: Statement): string | null {
  if (statement.kind === 'export') return `export ${statement.target.env ? 'env ' : ''}${statement.target.path.text}`;
  return statement.kind === 'upsert' || statement.kind === 'update'
    ? `${statement.kind} ${statement.table.text}`
    : null;
}
