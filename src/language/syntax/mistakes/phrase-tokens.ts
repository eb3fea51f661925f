import type { IToken } from 'chevrotain';
import { tokenize } from '../../../../grammar/lexer.ts';
import * as t from '../../../../grammar/tokens.ts';
import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { endOf, textOf } from '../source-text.ts';

/** The positions of the first and the last of some tokens. It is empty if `last` is less than `first`. */
export type Range = readonly [first: number, last: number];

/** No operand that people type is longer; the bound keeps all the looks together linear. */
const LONGEST_LOOK = 2000;

/** What ends an operand of a comparison. */
const LOOSE = new Set(
  '; , | : <- = != <> < <= > >= |> and or not if then else when case end where in by set let lambda asc desc'.split(
    ' ',
  ),
);

/** The tokens of a statement that has a mistake, for reading it as SQL. */
export class PhraseTokens {
  private readonly tokens: readonly IToken[];

  constructor(private readonly statement: Span) {
    this.tokens = tokenize(textOf(statement)).tokens;
  }

  get count(): number {
    return this.tokens.length;
  }

  /** The token in lower case. It is empty outside the statement, and for the name of a field. */
  word(position: number): string {
    const isField = this.is(position - 1, t.Dot) && this.touch(position - 1);
    return isField ? '' : (this.tokens[position]?.image.toLowerCase() ?? '');
  }

  spells(position: number, words: string): boolean {
    return words.split(' ').every((word, i) => this.word(position + i) === word);
  }

  is(position: number, type: IToken['tokenType']): boolean {
    return position in this.tokens && t.is(this.tokens[position], type);
  }

  span([first, last]: Range): Span {
    const { file, start } = this.statement;
    return { file, start: start + this.tokens[first].startOffset, end: start + endOf(this.tokens[last]) };
  }

  text(range: Range): string {
    return textOf(this.span(range));
  }

  /** The text, in parentheses unless it is one atom and its fields. */
  argument(range: Range): string {
    const [first, last] = range;
    let end = this.is(first, t.Opener) ? this.next(first + 1, () => false) : first;
    while (end < last && this.is(end + 1, t.Dot)) end += 2;
    return end === last ? this.text(range) : `(${this.text(range)})`;
  }

  /** Whether the range has no operator beside it, so that its replacement needs no parentheses. */
  standsAlone([first, last]: Range): boolean {
    const [before, after] = [this.word(first - 1), this.word(last + 1)];
    return (first === 0 || /^[([{,;:]$/.test(before)) && (last === this.count - 1 || /^[)\]},;|]$/.test(after));
  }

  /** The first position from `start` on, in steps of `step`, that `stops` or leaves the brackets around `start`. */
  next(start: number, stops: (position: number) => boolean, step: 1 | -1 = 1): number {
    const [enters, leaves] = step > 0 ? [t.Opener, t.Closer] : [t.Closer, t.Opener];
    let [position, depth] = [start, 0];
    for (; position in this.tokens && Math.abs(position - start) < LONGEST_LOOK; position += step) {
      if (depth === 0 && stops(position)) break;
      if (this.is(position, enters)) depth++;
      else if (this.is(position, leaves) && depth-- === 0) break;
    }
    return position;
  }

  /** The operand that ends just before `position`. A tight one stops at arithmetic too. */
  operandBefore(position: number, isTight = false): Range {
    const opens = (it: number) => it === 0 && this.is(0, t.StatementWord);
    let stop = this.next(position - 1, (it) => opens(it) || this.ends(it, isTight), -1);
    if (this.word(stop) === 'lambda') stop = this.next(stop, (it) => this.is(it, t.Dot));
    return [stop + 1, position - 1];
  }

  operandFrom(position: number, isTight = false): Range {
    const start = this.word(position) === '-' ? position + 1 : position;
    return [position, this.next(start, (it) => this.ends(it, isTight)) - 1];
  }

  private ends(position: number, isTight: boolean): boolean {
    return (
      LOOSE.has(this.word(position)) || (isTight && (this.is(position, t.Operator) || this.word(position) === '-'))
    );
  }

  private touch(position: number): boolean {
    return endOf(this.tokens[position]) === this.tokens[position + 1]?.startOffset;
  }
}
