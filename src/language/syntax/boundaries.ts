import { EOF, type IToken } from 'chevrotain';
import * as t from '../../../grammar/tokens.ts';
import type { Statement } from './ast.ts';
import { type Cursor, distanceTo, distanceToCloser } from './cursor.ts';
import { hasTrait } from './traits.ts';

// Guesses where statements and qualifiers end in a script with mistakes. Only this file lets indentation matter.

const DEEPEST_INDENT = 200;
const LONGEST_COMPREHENSION = 2000;

/** The blanks before a token that is the first of its line. */
export function indentOf(text: string, { startOffset }: IToken): number | undefined {
  for (let indent = 0; indent < DEEPEST_INDENT; indent++) {
    const before = text[startOffset - indent - 1] ?? '\n';
    if (before === '\n' || before === '\r') return indent;
    if (before !== ' ' && before !== '\t') return undefined;
  }
  return undefined;
}

/** Whether a token starts its line, no further right than the statement being read. */
export function isOutdented(cursor: Cursor, distance = 1): boolean {
  const indent = indentOf(cursor.file.text, cursor.peek(distance));
  return indent !== undefined && indent <= (indentOf(cursor.file.text, cursor.statementStart) ?? 0);
}

/** No statement goes on with a field or a binary operator after its first word, so there that word is a name. */
export function isPlainlyName(cursor: Cursor): boolean {
  if (cursor.at(t.Once)) return !cursor.at(t.LeftBrace, 2);
  if (cursor.at(t.Test) || cursor.at(t.Blocking)) return !opensTest(cursor);
  return cursor.at(t.Dot, 2) || (cursor.at(t.Operator, 2) && !cursor.at(t.Word, 2) && !cursor.at(t.Minus, 2));
}

/** `test` and `blocking` are names, unless a name and `=` follow `test`. */
function opensTest(cursor: Cursor, distance = 1): boolean {
  const word = cursor.at(t.Blocking, distance) ? distance + 1 : distance;
  return cursor.at(t.Test, word) && cursor.at(t.Name, word + 1) && cursor.at(t.Equals, word + 2);
}

export function startsStep(word: IToken, next: IToken): boolean {
  if (t.is(word, t.Apply)) return t.is(next, t.Name);
  return t.is(word, t.Verb) && (t.is(next, t.SchemeOpen) || t.is(next, t.Table));
}

export function opensStep(cursor: Cursor, distance = 1): boolean {
  return startsStep(cursor.peek(distance), cursor.peek(distance + 1));
}

/** `history` is a name anywhere else, so it takes three words to tell. */
export function opensHistory(cursor: Cursor, distance = 1): boolean {
  return cursor.at(t.History, distance) && cursor.at(t.Word, distance + 1) && cursor.at(t.Of, distance + 2);
}

/** `publish` and `unpublish` are names unless a name follows, and then `to` or the statement's end. */
export function opensPublication(cursor: Cursor, distance = 1): boolean {
  const isPublish = cursor.at(t.Publish, distance);
  if (!(isPublish || cursor.at(t.Unpublish, distance)) || !cursor.at(t.Name, distance + 1)) return false;
  const after = distance + (cursor.at(t.Dot, distance + 2) ? 4 : 2);
  if (isPublish) return cursor.at(t.To, after);
  return [t.Semicolon, t.RightBrace, EOF].some((end) => cursor.at(end, after));
}

const OPENINGS = [
  [t.View, t.Name, t.Equals],
  [t.Table, t.Name, t.LeftParen, t.Word, t.Colon],
  [t.Table, t.Name, t.From, t.Text],
  [t.Table, t.Name, t.From, t.Env, t.Text],
  [t.Remote, t.Table, t.Name],
  [t.Remote, t.Schema, t.Name],
  [t.Traceable, t.View, t.Name, t.Equals],
  [t.Policy, t.Name, t.LeftParen, t.Word, t.Colon],
  [t.Insert, t.Into, t.Name],
  [t.Upsert, t.Into, t.Name],
  [t.Update, t.Name, t.Name, t.SetWord],
  [t.Update, t.Name, t.Dot, t.Word, t.Name, t.SetWord],
  [t.Delete, t.From, t.Name],
  [t.Schema, t.Name, t.From, t.Text],
  [t.Schema, t.Name, t.From, t.Env, t.Text],
  [t.Schema, t.Name, t.Equals, t.Union],
  [t.Schema, t.Name, t.LeftBrace, t.Table],
  [t.Pathway, t.Name, t.Colon],
  [t.Evolve, t.Name, t.LeftBrace, t.Verb],
  [t.Verb, t.SchemeOpen],
  [t.Verb, t.Table, t.Name],
];

/** Whether words follow that nobody writes but to open a statement. */
export function plainlyOpensStatement(cursor: Cursor, distance = 1): boolean {
  // Inside a statement, `test x = 1` may well compare what a function gives.
  if (opensTest(cursor, distance)) return isOutdented(cursor, distance);
  if (opensHistory(cursor, distance)) return true;
  if (opensPublication(cursor, distance)) return isOutdented(cursor, distance);
  return (
    (cursor.at(t.StatementWord, distance) || cursor.at(t.Verb, distance)) &&
    OPENINGS.some((opening) => opening.every((type, index) => cursor.at(type, distance + index)))
  );
}

/** Whether a new statement seems to start, where a `[` was left open and so `;` alone does not tell. */
export function seemsToOpenStatement(cursor: Cursor, distance: number): boolean {
  if (cursor.at(EOF, distance) || plainlyOpensStatement(cursor, distance)) return true;
  return isOutdented(cursor, distance) && !cursor.at(t.Arrow, distance + 1) && !cursor.at(t.By, distance + 1);
}

/** How many tokens are left of a statement that cannot be read on, without its `;`. */
export function restOfStatement(cursor: Cursor): number {
  let lists = 0;
  let otherBrackets = 0;
  let inBrokenList = false;
  const pass = (bracket: IToken) => {
    const isList = t.is(bracket, t.LeftBracket) || t.is(bracket, t.RightBracket);
    const step = t.is(bracket, t.Opener) ? 1 : -1;
    if (cursor.unmatched.has(bracket)) inBrokenList = isList ? step > 0 : inBrokenList;
    else if (isList) lists += step;
    else otherBrackets += step;
  };
  const endsAt = (distance: number) => {
    if (lists > 0) return plainlyOpensStatement(cursor, distance + 1);
    return (otherBrackets <= 0 && !inBrokenList) || seemsToOpenStatement(cursor, distance + 1);
  };
  for (const bracket of cursor.openBrackets) if (t.is(bracket, t.Opener)) pass(bracket);
  for (let distance = 1; ; distance++) {
    const token = cursor.peek(distance);
    if (t.is(token, EOF) || (t.is(token, t.Semicolon) && endsAt(distance))) return distance - 1;
    if (t.is(token, t.UnclosedQuote) && /;\s*$/.test(token.image) && endsAt(distance)) return distance;
    if (t.is(token, t.Opener) || t.is(token, t.Closer)) pass(token);
  }
}

/**
 * Where a `[` is missing, a statement seems to end at the `;` between two qualifiers. This is how many tokens follow such
 * an end and still belong to it, as shown by a spare `]`.
 */
export function restAfterFalseEnd(cursor: Cursor): number {
  if (!cursor.at(t.Semicolon)) return 0;
  let passedSpare = false;
  for (let distance = 1; distance < LONGEST_COMPREHENSION; distance++) {
    const token = cursor.peek(distance);
    const isSemicolon = t.is(token, t.Semicolon);
    if (passedSpare && (isSemicolon || t.is(token, EOF))) return distance - 1;
    if (t.is(token, EOF) || (isSemicolon && seemsToOpenStatement(cursor, distance + 1))) break;
    passedSpare ||= t.is(token, t.RightBracket) && cursor.unmatched.has(token);
  }
  return 0;
}

/** How many tokens are left of a statement that may end with a block, after a mistake in its head. */
export function restOfBlockStatement(cursor: Cursor): number {
  let opening = 1;
  while (![EOF, t.Semicolon, t.LeftBrace].some((type) => cursor.at(type, opening))) opening++;
  if (!cursor.at(t.LeftBrace, opening)) return opening - 1;
  if (cursor.unmatched.has(cursor.peek(opening))) return restOfStatement(cursor);
  return distanceToCloser(cursor, opening + 1);
}

/** Whether the statement ends with a block in braces, and so needs no `;`. */
export function endsWithBlock(statement: Statement): boolean {
  if (statement.kind === 'schema') return statement.body.kind === 'tables';
  if (statement.kind === 'evolve') return statement.name !== null;
  return hasTrait(statement, 'block');
}

/** Whether a block has no more items. One that is never closed ends where the layout says so. */
export function endsBlock(cursor: Cursor, isUnclosed: boolean): boolean {
  if (cursor.at(t.RightBrace) || cursor.at(EOF)) return true;
  const opensItem = cursor.at(t.Table, cursor.at(t.Remote) ? 2 : 1) || opensStep(cursor);
  return isUnclosed && !opensItem && (isOutdented(cursor) || plainlyOpensStatement(cursor));
}

/** What follows the `}` of a tuple, and never that of a block. */
const AFTER_TUPLE = [t.Bar, t.Comma, t.Closer, t.Dot, t.Arrow];

/** How many tokens are left of a block's item that cannot be read on. `closer` is the brace that seems to end the block. */
export function restOfBlockItem(cursor: Cursor, closer: IToken | undefined): number {
  for (let distance = 1; ; distance++) {
    const token = cursor.peek(distance);
    const next = distance + 1;
    if (t.is(token, EOF)) return distance - 1;
    if (token === cursor.statementStart) continue;
    const mayClose = t.is(token, t.RightBrace) && (token === closer || cursor.unmatched.has(token));
    if (mayClose && !AFTER_TUPLE.some((type) => cursor.at(type, next))) return distance - 1;
    const ends = t.is(token, t.Semicolon) || (t.is(token, t.UnclosedQuote) && /;\s*$/.test(token.image));
    if (ends && (opensStep(cursor, next) || seemsToOpenStatement(cursor, next))) {
      return t.is(token, t.Semicolon) ? distance - 1 : distance;
    }
  }
}

/** How many tokens are left of a qualifier that cannot be read on. `depth` brackets were open where it began. */
export function restOfQualifier(cursor: Cursor, depth: number): number {
  let distance = 1;
  for (const bracket of cursor.openBrackets.slice(depth)) {
    if (t.is(bracket, t.Opener)) distance = distanceToCloser(cursor, distance) + 1;
  }
  return distanceTo(cursor, (token) => t.is(token, t.Semicolon), distance) - 1;
}
