// Decides when the text typed so far is a complete entry that can be run.

import type { IToken } from 'chevrotain';
import { tokenize } from '../../../grammar/lexer.ts';
import * as t from '../../../grammar/tokens.ts';
import { endsWithBlock } from '../../language/syntax/boundaries.ts';
import { parseScript } from '../../language/syntax/parse.ts';
import { isUnclosed } from '../../language/syntax/scan.ts';
import { endOf } from '../../language/syntax/source-text.ts';
import { hasTrait } from '../../language/syntax/traits.ts';

const COMMAND = /^\s*:(\S*)\s*/;

/** `argumentStart` is an offset in the entry. */
export function commandIn(entry: string): { name: string; argument: string; argumentStart: number } | null {
  const match = COMMAND.exec(entry);
  return match && { name: match[1], argument: entry.slice(match[0].length).trimEnd(), argumentStart: match[0].length };
}

/** An entry with a mistake is complete too, once the statement that holds the mistake has plainly ended. */
export function isComplete(text: string): boolean {
  const { tokens } = tokenize(text);
  const last = tokens.at(-1);
  if (!last) return true;
  if (tokens.some(awaitsClosing)) return false;
  const open = openBrackets(tokens, []);
  if (t.is(last, t.Semicolon)) return !open.some((bracket) => t.is(bracket, t.Bar)) && !isInBlock(tokens, open);
  if (open.length > 0) return false;
  // Its `to` may come on the next line.
  if (tokens.length === 2 && t.is(tokens[0], t.Publish) && t.is(last, t.Name)) return false;
  const { script, diagnostics } = parseScript({ name: '', text });
  const statement = script.statements.at(-1);
  if (diagnostics.some(({ span }) => span.start >= endOf(last))) return false;
  if (statement?.kind !== 'error') return !statement || endsWithBlock(statement) || hasTrait(statement, 'endsWithLine');
  const first = tokens.find(({ startOffset }) => startOffset >= statement.span.start) ?? last;
  if (t.is(first, t.BlockWord)) return t.is(last, t.RightBrace);
  return ![t.StatementWord, t.Let, t.Verb, t.Publish].some((word) => t.is(first, word));
}

/** Inside a block, `;` ends only a step or a table. */
function isInBlock(tokens: readonly IToken[], [outermost]: readonly IToken[]): boolean {
  if (outermost?.tokenType !== t.LeftBrace) return false;
  const before = tokens.slice(0, tokens.indexOf(outermost));
  const start = before.findLastIndex((token) => t.is(token, t.Semicolon)) + 1;
  const opensStatement = (position: number) => position === start || t.is(before[position - 1], t.RightBrace);
  return before.some((token, position) => position >= start && t.is(token, t.BlockWord) && opensStatement(position));
}

function awaitsClosing(token: IToken): boolean {
  return isUnclosed(token) && token.image[0] !== '"';
}

/** Brings `open` up to date with the tokens. A `|` takes the place of its `[`: after it, `;` ends only a qualifier. */
function openBrackets(tokens: readonly IToken[], open: IToken[]): IToken[] {
  for (const token of tokens) {
    if (t.is(token, t.Opener)) open.push(token);
    else if (t.is(token, t.Closer)) open.pop();
    else if (t.is(token, t.Bar) && open.at(-1)?.tokenType === t.LeftBracket) open[open.length - 1] = token;
  }
  return open;
}

/** Gathers lines into entries. It parses only where an entry could end, so that a long one is not parsed for each line. */
export class EntryCollector {
  private text = '';
  private open: IToken[] = [];
  /** The `{` that was last found to open a block. */
  private block: IToken | undefined;
  /** The text from a quote or comment that is still open. */
  private unclosed = '';

  get isEmpty(): boolean {
    return this.text === '';
  }

  /** Gives the entry, if this line ends one. */
  add(line: string): string | null {
    if (this.isEmpty && commandIn(line)) return line;
    this.text += `${line}\n`;
    return this.mayEnd(`${line}\n`) && isComplete(this.text) ? this.take() : null;
  }

  /** Gives what there is, complete or not. */
  take(): string {
    const { text } = this;
    this.text = '';
    this.open = [];
    this.unclosed = '';
    return text.trimEnd();
  }

  private mayEnd(line: string): boolean {
    const { unclosed } = this;
    const text = unclosed + line;
    this.unclosed = text;
    if (unclosed && !/['`]|\*\//.test(line)) return false;
    const { tokens } = tokenize(text);
    const at = tokens.findIndex(awaitsClosing);
    this.unclosed = at < 0 ? '' : text.slice(tokens[at].startOffset);
    openBrackets(at < 0 ? tokens : tokens.slice(0, at), this.open);
    if (at >= 0) return false;
    if (this.open.length === 0) return true;
    if (tokens.at(-1)?.tokenType !== t.Semicolon || this.open[0] === this.block) return false;
    const all = tokenize(this.text).tokens;
    if (isInBlock(all, openBrackets(all, []))) this.block = this.open[0];
    return true;
  }
}
