// The top of a table in a CSV file or a sheet: which rows are its header, and what they call the columns.

import type { SourceOptions } from '../../../core/typed/schema.ts';
import type { Input, SourceColumn } from '../format.ts';
import { columnNames, visibleName } from '../headers.ts';
import { isValue, type SampledHeading, type SampleRow } from './sample.ts';
import { findHeader, listsFields } from './titles.ts';

export function headerRowCount({ header = true }: SourceOptions): number {
  return Number(header);
}

export function commentsOf({ comment = [] }: SourceOptions): string[] {
  return [comment].flat().filter(Boolean);
}

/** Where the table starts among the first rows of a file. */
export function tableStart(rows: readonly SampleRow[], input: Input, columns: readonly SourceColumn[]): number {
  const count = headerRowCount(input.options);
  if (count === 0 || input.options.skip !== undefined) return 0;
  const found = findHeader(rows, input.assembly.requiredNames(columns));
  // A tall header's upper rows can look like titles. It then starts higher, so that it covers no data.
  const namesYears = (i: number) => i < found + count && rows[i].isYears && !rows[i + 1]?.isYears;
  const data = rows.find((row, i) => i > found && row.kinds.some(isValue) && !namesYears(i));
  if (count === 1 || !data) return found;
  const fitting = rows.findLastIndex(({ place }, i) => i <= found && place.index + count <= data.place.index);
  return Math.max(0, fitting);
}

interface Naming {
  /** Names for the cells that the header leaves blank. */
  readonly borrowed?: readonly (string | undefined)[];
  /** Gives the text that a cell of the header stands for. */
  readonly spelling?: (written: string) => string;
}

/** `rows` start with the table. */
export function headingOf(
  file: string,
  rows: readonly SampleRow[],
  options: SourceOptions,
  columns: readonly SourceColumn[],
  { borrowed = [], spelling = (text) => text }: Naming = {},
): SampledHeading {
  const [first] = rows;
  const count = headerRowCount(options);
  const headerRows = rows.filter(({ place }) => place.index < first.place.index + count);
  const width = count === 0 ? first.texts.length : Math.max(borrowed.length, ...headerRows.map(({ extent }) => extent));
  const written = Array.from({ length: width }, (_, i) =>
    count === 0 ? '' : visibleName(spelling(first.texts[i] ?? '')),
  ).slice(Number(count > 0 && listsFields(rows)));
  const names = columnNames(written.map((name, i) => name || visibleName(borrowed[i] ?? '')));
  return {
    hasHeader: count > 0,
    header: { file, line: first.line, names },
    unnamed: new Set(count > 0 ? [...written.keys()].filter((i) => !written[i]) : []),
    headerRows,
    firstRows: rows.slice(headerRows.length),
    columns,
  };
}

/**
 * The cell by which a row that repeats the header is quickly told from others; -1 if no row can be said to repeat it.
 * That is so for a header of numbers, and for a lone column of text, in which any word may be a value.
 */
export function tellingCell({ headerRows: [header], firstRows }: SampledHeading): number {
  if (!header || (header.filled === 1 && !firstRows.some(({ kinds }) => kinds.some(isValue)))) return -1;
  return header.kinds.lastIndexOf('word');
}

/** Whether these are the texts of that row of the header. */
export function repeats(texts: readonly string[], header: SampleRow | undefined): boolean {
  // The byte order mark of a later file keeps the quotes of its first cell from counting.
  const nameAt = (i: number) => visibleName((texts[i] ?? '').replace(/^\ufeff"(.*)"$/, '$1'));
  const isSame = (_: string, i: number) => nameAt(i) === visibleName(header?.texts[i] ?? '');
  return !!header && texts.every(isSame) && header.texts.every(isSame);
}
