// The tests of a table's layout look at a sample of its rows: the first, the last, and those around a suspect line.
// CSV files and sheets both give them in this form, so that one set of tests serves both.

import { readIsoDate } from '../../../core/values/time-text.ts';
import { isNotFinite, isUsualMark } from '../cells/nulls.ts';
import { familyOfValue } from '../cells/profile.ts';
import type { SourceColumn } from '../format.ts';
import type { Heading } from '../headers.ts';

const PLAIN_NUMBER = /^-?\d{1,15}(?:\.\d{1,15})?$/;

/** What a cell holds. A `code` is text that starts with a digit, and a `word` is any other text. */
export type Kind = 'blank' | 'mark' | 'number' | 'moment' | 'bool' | 'code' | 'word';

export function isValue(kind: Kind | undefined): boolean {
  return kind === 'number' || kind === 'moment' || kind === 'bool';
}

export interface RowPlace {
  readonly line: number;
  /** Later than `line` if a cell holds a line break. */
  readonly lastLine: number;
  /** It rises by one from row to row, empty rows included. */
  readonly index: number;
  readonly afterEmptyRow: boolean;
  /** The start of the row, as the option `comment` sees it. */
  readonly opening: string;
}

/** A row of a CSV file or a sheet that is not empty, as the tests of a table's layout see it. */
export class SampleRow {
  /** How many cells are not blank. */
  readonly filled: number;
  /** How many cells there are up to the last that is not blank. */
  readonly extent: number;
  private knownKinds: readonly Kind[] | undefined;

  constructor(
    readonly texts: readonly string[],
    readonly place: RowPlace,
  ) {
    this.filled = texts.filter((text) => text.trim()).length;
    this.extent = 1 + texts.findLastIndex((text) => text.trim());
  }

  get line(): number {
    return this.place.line;
  }

  get kinds(): readonly Kind[] {
    this.knownKinds ??= this.texts.map(kindOf);
    return this.knownKinds;
  }

  /** The first cell that is not blank. */
  get label(): string {
    return this.texts.find((text) => text.trim())?.trim() ?? '';
  }

  /** Whether it is a line drawn with dashes or the like. Two dashes alone are a mark for nothing. */
  get isRule(): boolean {
    return (
      this.texts.every((text) => /^\s*(?:[-=_]{2,}\s*)?$/.test(text)) && this.texts.some((text) => /\S{3}/.test(text))
    );
  }

  /** Whether it has values, and all are years. */
  get isYears(): boolean {
    const numbers = this.wholeNumbers();
    return numbers.length > 0 && numbers.every(isYear);
  }

  /** Whether its values may name columns: they are years, or other whole numbers in even steps. */
  get isSequence(): boolean {
    const numbers = this.wholeNumbers();
    const [step, ...others] = numbers.slice(1).map((number, i) => number - numbers[i]);
    return this.isYears || (others.length > 0 ? step !== 0 && others.every((other) => other === step) : step === 1);
  }

  /** Empty if it has any other value. */
  private wholeNumbers(): number[] {
    const texts = this.texts.filter((_, cell) => isValue(this.kinds[cell]));
    return texts.every((text) => /^\s*\d+\s*$/.test(text)) ? texts.map(Number) : [];
  }
}

export function isYear(number: number): boolean {
  return number >= 1800 && number <= 2100;
}

export function isBlankAt({ texts }: SampleRow, position: number): boolean {
  return !texts[position]?.trim();
}

export function isEmpty(kind: Kind | undefined): boolean {
  return kind === undefined || kind === 'blank' || kind === 'mark';
}

/** A total may repeat a currency or a period that its neighbour has, or be marked by a sign such as `**`. */
export function saysNothing({ kinds, texts }: SampleRow, position: number, neighbour: SampleRow): boolean {
  const [kind, text] = [kinds[position], texts[position]];
  return kind === 'number' || isEmpty(kind) || text === neighbour.texts[position] || /^\s*\*+\s*$/.test(text);
}

export function kindOf(written: string): Kind {
  const text = written.trim();
  if (!text) return 'blank';
  if (PLAIN_NUMBER.test(text)) return 'number';
  if (readIsoDate(text) !== null) return 'moment';
  const bytes = Buffer.from(text);
  const family = /[\d０-９]|^(?:true|false)$/i.test(text) ? familyOfValue(bytes, 0, bytes.length) : 'text';
  if (family !== 'text' && family !== 'none') return family;
  if (isUsualMark(text) || isNotFinite(text)) return 'mark';
  return /^[-+<>~≤≥]?\s?\d/.test(text) ? 'code' : 'word';
}

/** Gives every row from the first of a sample on. */
export type AllRows = () => AsyncIterable<readonly SampleRow[]>;

export const FIRST_ROWS = 100;
export const LAST_ROWS = 60;

/** A table's heading, with the rows that it was found from. */
export interface SampledHeading extends Heading {
  readonly headerRows: readonly SampleRow[];
  /** The first rows below the header. */
  readonly firstRows: readonly SampleRow[];
  /** The columns that the table is known to have. */
  readonly columns: readonly SourceColumn[];
}

/** A CSV file or a sheet, as the tests of its layout read it. */
export interface SampledTable extends SampledHeading {
  /**
   * A pass over the rows that are not empty, from a line on, whatever their lengths. With `footer` it has the rows
   * that this option leaves out too, and with `lines` every line as it is written.
   */
  rowsFrom(line: number, also?: 'footer' | 'lines'): AsyncIterable<readonly SampleRow[]>;
}
