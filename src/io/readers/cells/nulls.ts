// The texts that stand for no value: those that the option `nulls` lists, and the usual marks.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { showName } from '../../../core/typed/type.ts';
import { showCode, showLiteral } from '../../messages.ts';
import { type Cells, cellText, ESCAPED, isBlank, spells, trimmedEnd, trimmedStart } from './cells.ts';

/** As R, pandas, databases, spreadsheets and offices of statistics write them. Case does not count. */
export const USUAL_MARKS = new Set([
  ...'na <na> n/a n.a. n.d. k.a. nan -nan nat null (null) <null> [null] nil none undefined \\n'.split(' '),
  ...'#n/a #na #nv #null! #div/0! #num! - -- --- – — . .. ... … : ?'.split(' '),
]);
/** A date of zeros, or the dash of an accountant's format with its currency sign. */
export const SHAPED_MARK =
  /^(?:(?:0000-00-00|0000\/00\/00|00[./]00[./]0000)(?:[ T]00:00(?::00(?:\.0+)?)?)?|[$€£¥₹] *-|- *[$€£¥₹])$/;
export const NOT_FINITE = /^[-+]?(?:nan|inf|infinity|∞)$/i;
const LONGEST_OFFERED = 60;

export function isUsualMark(text: string): boolean {
  const mark = text.trim();
  return USUAL_MARKS.has(mark.toLowerCase()) || SHAPED_MARK.test(mark);
}

export function isNotFinite(text: string): boolean {
  return NOT_FINITE.test(text.trim());
}

export function isInfinite(text: string): boolean {
  return isNotFinite(text) && !/nan/i.test(text);
}

/** What the option lists for a column. Undefined if it says nothing of that column. */
export function listedNulls({ nulls }: SourceOptions, column: string): readonly string[] | undefined {
  if (nulls === undefined || Array.isArray(nulls)) return nulls;
  const lists = Object.entries(nulls);
  return (lists.find(([name]) => name === column) ??
    lists.find(([name]) => looseName(name) === looseName(column)))?.[1];
}

/** Only an empty list turns the usual marks off, so that listing one more text changes no other cell. */
export function takesMarks(options: SourceOptions, column: string): boolean {
  return listedNulls(options, column)?.length !== 0;
}

/** The options, with `nulls` as it holds for one column. */
export function optionsFor(options: SourceOptions, column: string): SourceOptions {
  return options.nulls === undefined ? options : { ...options, nulls: listedNulls(options, column) };
}

/**
 * The option, in backticks, that also makes null of these texts of each column. It leaves the other columns alone, unless
 * the table already has one list for all. Null if a text is too long or odd to be written in a hint.
 */
export function nullsOption({ nulls }: SourceOptions, added: ReadonlyMap<string, readonly string[]>): string | null {
  const texts = [...added.values()].flat().map((text) => text.trim());
  if (texts.some((text) => text.length > LONGEST_OFFERED || /[`\p{Cc}]/u.test(text))) return null;
  const show = (list: readonly string[]) =>
    `[${Array.from(new Set(list.map((text) => text.trim())), showLiteral).join(', ')}]`;
  if (Array.isArray(nulls) && nulls.length > 0) return `\`nulls: ${show([...nulls, ...texts])}\``;
  const lists = new Map<string, readonly string[]>(Object.entries(nulls ?? {}));
  for (const [column, own] of added) {
    const name = [...lists.keys()].find((other) => looseName(other) === looseName(column)) ?? plainName(column);
    lists.set(name, [...(lists.get(name) ?? []), ...own]);
  }
  return showCode(`nulls: (${Array.from(lists, ([name, list]) => `${showName(name)}: ${show(list)}`).join(', ')})`);
}

/** A name that matches the column and needs no backticks, if there is one. */
function plainName(column: string): string {
  const plain = column.replace(/[\s-]+/g, '_');
  return showName(plain) === plain ? plain : column;
}

/** The texts that `nulls` lists for a column. Spaces around them do not count, and neither do quotes. */
export class NullWords {
  private readonly texts: readonly string[];
  private readonly words: readonly Buffer[];

  /** Null if the option lists none. */
  static of(options: SourceOptions, column: string): NullWords | null {
    const listed = listedNulls(options, column);
    return listed?.length ? new NullWords(listed) : null;
  }

  private constructor(texts: readonly string[]) {
    this.texts = texts.map((text) => text.trim());
    this.words = this.texts.map((text) => Buffer.from(text));
  }

  has(cells: Cells, cell: number): boolean {
    if (isBlank(cells, cell)) return this.texts.includes('');
    if (cells.quoting[cell] === ESCAPED) return this.texts.includes(cellText(cells, cell).trim());
    const start = trimmedStart(cells, cell);
    const end = trimmedEnd(cells, cell);
    for (const word of this.words) if (spells(word, cells.bytes, start, end, 0)) return true;
    return false;
  }
}
