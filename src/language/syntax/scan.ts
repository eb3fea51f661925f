import type { IToken } from 'chevrotain';
import { retype, type Tokens, tokenize } from '../../../grammar/lexer.ts';
import * as t from '../../../grammar/tokens.ts';
import type { Diagnostic, SourceFile } from '../../core/diagnostics/diagnostic.ts';
import { MAX_MISTAKES, MAX_SCRIPT_LENGTH } from './limits.ts';
import { foreignComment, notText, tooLong, tooManyTokens, unclosed } from './mistakes/lexical.ts';
import { endOf } from './source-text.ts';

export interface Scan extends Tokens {
  readonly diagnostics: Diagnostic[];
  /** Whether the script binds this name somewhere, in which case it is not a word of another language. */
  readonly binds: (name: string) => boolean;
  /** Whether `binds` has said so of any name yet. */
  readonly reliesOnBinding: () => boolean;
}

/** The tokens and comments of a file, and the mistakes that show without parsing. A refused file has no tokens. */
export function scan(file: SourceFile): Scan {
  if (file.text.length > MAX_SCRIPT_LENGTH) return refused(tooLong(file));
  const { tokens, comments } = tokenizeAroundLostQuote(file.text);
  const last = tokens.at(-1);
  if (last?.tokenType === t.Overflow) return refused(tooManyTokens(file, last));

  let bound: Set<string> | undefined;
  let isRelied = false;
  const binds = (name: string) => {
    bound ??= boundNames(tokens);
    isRelied ||= bound.has(name);
    return bound.has(name);
  };
  const diagnostics: Diagnostic[] = [];
  for (let index = 0; index < tokens.length && diagnostics.length <= MAX_MISTAKES; index++) {
    const token = tokens[index];
    if (token.image === '\0') return refused(notText(file, token));
    if (isUnclosed(token)) diagnostics.push(unclosed(file, token));
    else if (startsNullTest(tokens, index) && !binds(token.image)) retype(token, t.ForeignIs);
  }
  for (const comment of comments) {
    if (comment.tokenType !== t.ForeignComment || diagnostics.length > MAX_MISTAKES) continue;
    if (isShebang(file, comment)) retype(comment, t.Comment);
    else diagnostics.push(foreignComment(file, comment.startOffset));
  }
  return { tokens, comments, diagnostics, binds, reliesOnBinding: () => isRelied };
}

export function isUnclosed(token: IToken): boolean {
  return token.tokenType === t.UnclosedQuote || token.tokenType === t.UnclosedComment;
}

function refused(reason: Diagnostic): Scan {
  return { tokens: [], comments: [], diagnostics: [reason], binds: () => false, reliesOnBinding: () => false };
}

function isShebang(file: SourceFile, comment: IToken): boolean {
  return comment.image.startsWith('#!') && comment.startOffset === (file.text.startsWith('\ufeff') ? 1 : 0);
}

/** Quotes may span lines, so a lost one turns the rest of the file inside out. This turns it back. */
function tokenizeAroundLostQuote(text: string): Tokens {
  const read = tokenize(text);
  const culprit = findLostQuote(text, read.tokens);
  if (!culprit) return read;
  culprit.image = culprit.image.split(/[\r\n]/, 1)[0];
  retype(culprit, t.UnclosedQuote);
  const lineEnd = endOf(culprit);
  const rest = tokenize(' '.repeat(lineEnd) + text.slice(lineEnd));
  const isKept = (token: IToken) => token.startOffset < lineEnd;
  return {
    tokens: read.tokens.filter(isKept).concat(rest.tokens),
    comments: read.comments.filter(isKept).concat(rest.comments),
  };
}

/** After a missing quote every line ends inside a string. The culprit is the quote that starts that run of lines. */
function findLostQuote(text: string, tokens: readonly IToken[]): IToken | undefined {
  const last = tokens.findLastIndex((token) => token.tokenType === t.UnclosedQuote && token.image[0] !== '"');
  let culprit: IToken | undefined;
  for (let index = last - 1; index >= 0; index--) {
    const token = tokens[index];
    if (/[\r\n]/.test(text.slice(endOf(token), tokens[index + 1].startOffset))) break;
    if (token.image[0] === tokens[last].image[0] && /[\r\n]/.test(token.image)) culprit = token;
  }
  return culprit;
}

function startsNullTest(tokens: readonly IToken[], index: number): boolean {
  const { image } = tokens[index];
  if ((image !== 'is' && image !== 'IS') || tokens[index - 1]?.tokenType === t.Dot) return false;
  const following = tokens.slice(index + 1, index + 3).map((token) => token.image.toLowerCase());
  return following[0] === 'null' || following.join(' ') === 'not null';
}

/** The names after `let`, `lambda`, `table` and `view`, and before `<-`. */
function boundNames(tokens: readonly IToken[]): Set<string> {
  const binders = [t.Let, t.Lambda, t.Table, t.View];
  const names = new Set<string>();
  let binding = false;
  for (const [index, token] of tokens.entries()) {
    if (binding || tokens[index + 1]?.tokenType === t.Arrow) names.add(token.image);
    binding = binders.includes(token.tokenType) || (binding && (t.is(token, t.Name) || '{,}'.includes(token.image)));
  }
  return names;
}
