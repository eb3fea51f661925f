import type { IToken } from 'chevrotain';
import * as t from '../../../grammar/tokens.ts';
import { isLibraryName } from '../../language/checker/context/library.ts';
import { startsStep } from '../../language/syntax/boundaries.ts';
import { scan } from '../../language/syntax/scan.ts';
import { endOf } from '../../language/syntax/source-text.ts';
import type { Styled } from './editor/layout.ts';
import { commandIn } from './entry.ts';

/** From the terminal's own palette, which suits its background. */
const COLOURS = { keyword: '35', text: '32', literal: '33', library: '36', comment: '2', command: '1' };

/** A longer entry is left plain, so that typing in it stays quick. */
const LONGEST_HIGHLIGHTED = 100_000;

/** Names that are keywords only in a statement that one of these words opens. */
const KEYWORDS_OF_STATEMENT = new Map([
  [t.Table, [t.From, t.Env, t.With, t.Key, t.References]],
  [t.Insert, [t.Into]],
  [t.Upsert, [t.Into]],
  [t.Update, [t.SetWord]],
  [t.Delete, [t.From]],
  [t.Export, [t.With]],
  [t.Publish, [t.Env, t.With]],
  [t.Schema, [t.From, t.Env, t.With, t.Union]],
  [t.Evolve, [t.From, t.Env, t.With]],
  [t.Apply, [t.Reverse]],
]);

/** Words that stand before the one that says what a statement declares. */
const QUALIFIED = new Map([
  [t.Remote, [t.Table, t.Schema]],
  [t.Traceable, [t.View]],
  [t.Blocking, [t.Test]],
]);

/** The coloured stretches of an entry, in order. */
export function highlight(entry: string): Styled[] {
  const command = commandIn(entry);
  if (!command) return highlightCode(entry);
  const { name, argumentStart } = command;
  const code = name === 'type' || name === 'time' ? ' '.repeat(argumentStart) + entry.slice(argumentStart) : '';
  return [{ start: 0, end: argumentStart, style: COLOURS.command }, ...highlightCode(code)];
}

function highlightCode(text: string): Styled[] {
  if (text.length > LONGEST_HIGHLIGHTED) return [];
  const { tokens, comments } = scan({ name: '', text });
  const stretches: Styled[] = [];
  const add = (token: IToken, style?: string) => {
    if (style) stretches.push({ start: token.startOffset, end: endOf(token), style });
  };
  // The depth is counted from the innermost block, whose steps and tables are like statements.
  let depth = 0;
  let opening = tokens[0];
  for (const [i, token] of tokens.entries()) {
    const next = tokens[i + 1];
    const isOfHistory = [i, i - 2].some(
      (at) => tokens[at] === opening && t.is(opening, t.History) && tokens[at + 2]?.tokenType === t.Of,
    );
    add(token, isOfHistory ? COLOURS.keyword : colourOf(token, tokens[i - 1], next, opening));
    const opensBlock = t.is(token, t.LeftBrace) && t.is(opening, t.BlockWord);
    const isQualifier = token === opening && !!next && QUALIFIED.get(token.tokenType)?.includes(next.tokenType);
    if (depth === 0 && (isQualifier || opensBlock || t.is(token, t.RightBrace) || t.is(token, t.Semicolon)))
      opening = next;
    else if (t.is(token, t.Opener)) depth++;
    else if (t.is(token, t.Closer) && depth > 0) depth--;
  }
  for (const comment of comments) add(comment, COLOURS.comment);
  return stretches.sort((a, b) => a.start - b.start);
}

function colourOf(token: IToken, previous: IToken | undefined, next: IToken | undefined, opening: IToken) {
  if (t.is(token, t.Text) || t.is(token, t.UnclosedQuote)) return COLOURS.text;
  if (t.is(token, t.UnclosedComment)) return COLOURS.comment;
  const isField = previous?.tokenType === t.Dot || next?.tokenType === t.Colon;
  if (isField) return undefined;
  if (t.is(token, t.Literal)) return COLOURS.literal;
  if (!t.is(token, t.Word)) return undefined;
  const isKeyword =
    !t.is(token, t.Name) ||
    (token === opening && (t.is(token, t.StatementWord) || (next && startsStep(token, next)))) ||
    (token === opening && (t.is(token, t.Publish) || t.is(token, t.Unpublish)) && next && t.is(next, t.Name)) ||
    (t.is(opening, t.Verb) && (t.is(token, t.Key) || (t.is(token, t.Table) && previous === opening))) ||
    next?.tokenType === t.By ||
    KEYWORDS_OF_STATEMENT.get(opening.tokenType)?.includes(token.tokenType);
  if (isKeyword) return COLOURS.keyword;
  return isLibraryName(token.image) ? COLOURS.library : undefined;
}
