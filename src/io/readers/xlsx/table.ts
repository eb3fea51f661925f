// The table on a sheet, found as in the CSV file that a spreadsheet would save of it.
import type { SourceOptions } from '../../../core/typed/schema.ts';
import type { DataFile } from '../../files.ts';
import { failureAt, showText } from '../../messages.ts';
import { RowFailure, setAside } from '../../rejects.ts';
import type { Input, SourceColumn } from '../format.ts';
import type { Row } from '../grid/grid.ts';
import { commentsOf, headerRowCount, headingOf, repeats, tableStart, tellingCell } from '../layout/heading.ts';
import { LAST_ROWS, type SampledTable, SampleRow } from '../layout/sample.ts';
import { refuseStrayRows } from '../layout/stray-rows.ts';
import { columnLetters } from './notation.ts';

const MOST_SUSPECTS = 20;

/** What is needed of a workbook to read one of its sheets. */
export interface SheetSource {
  /** The rows that are not empty. */
  rows(): AsyncIterable<Row[]>;
  mergedTexts(line: number, width: number): Promise<(string | undefined)[]>;
}

/** Without the rows that `skip`, `comment` and `footer` leave out. */
export async function* chosenRows(batches: AsyncIterable<Row[]>, options: SourceOptions): AsyncIterable<Row[]> {
  const { skip = 0, footer = 0 } = options;
  const comments = commentsOf(options);
  let held: Row[] = [];
  for await (const rows of batches) {
    const last = rows[rows.length - 1].line - footer;
    const all = held.concat(rows);
    held = all.filter(({ line }) => line > last);
    yield all.filter(
      (row) => row.line > skip && row.line <= last && !comments.some((start) => openingOf(row).startsWith(start)),
    );
  }
}

/** `first` are the sheet's first chosen rows. */
export async function sampledTable(
  file: DataFile,
  input: Input,
  columns: readonly SourceColumn[],
  first: readonly Row[],
  source: SheetSource,
): Promise<SampledTable> {
  const { options } = input;
  const { skip } = options;
  const hasHeader = headerRowCount(options) > 0;
  if (first.length === 0 && (hasHeader || columns.length === 0)) {
    throw failureAt(file.name, 1, 'empty-file', skip ? `the sheet is empty below row ${skip}` : 'the sheet is empty');
  }
  const width = Math.max(hasHeader ? 0 : columns.length, ...first.map(({ cells }) => extentOf(cells)));
  const margin = Math.max(0, Math.min(width - 1, ...first.map(({ cells }) => cells.findIndex(Boolean))));
  const start = width > 0 ? tableStart(sampleRows(first, width, margin), input, columns) : 0;
  const rows = sampleRows(first.length > 0 ? first : [{ line: (skip ?? 0) + 1, cells: [] }], width).slice(start);
  const [top] = rows;
  const mayBeMerged = hasHeader && top.filled < width - margin;
  const borrowed = mayBeMerged ? await source.mergedTexts(top.line, width) : [];
  return {
    ...headingOf(file.name, rows, options, columns, { borrowed }),
    async *rowsFrom(line, also) {
      let above: Row | undefined;
      for await (const batch of chosenRows(
        source.rows(),
        also === 'lines' ? {} : { ...options, ...(also && { footer: 0 }) },
      )) {
        const from = batch.findIndex((row) => row.line >= line);
        if (from >= 0) yield sampleRows(batch.slice(from), width, 0, batch[from - 1] ?? above);
        above = batch.at(-1) ?? above;
      }
    },
  };
}

/** The rows below the header. In a table of one column, each empty row above a value is a row without cells. */
export async function* bodyOf(sheet: SampledTable, input: Input, batches: AsyncIterable<Row[]>): AsyncIterable<Row[]> {
  const { header, headerRows, firstRows } = sheet;
  const { options, reject, tally } = input;
  const width = header.names.length;
  const probe = tellingCell(sheet);
  const sampled = firstRows.at(-1)?.line ?? 0;
  const suspects: Row[] = [];
  let latest: Row[] = [];
  let next = header.line + headerRowCount(options);
  let repeated = 0;
  for await (const rows of chosenRows(batches, { ...options, comment: undefined })) {
    const kept: Row[] = [];
    for (const row of rows) {
      const { line, cells } = row;
      if (line < next) continue;
      if (width === 1) while (next < line) kept.push({ line: next++, cells: [] });
      next = line + 1;
      if (options.comment && commentsOf(options).some((start) => openingOf(row).startsWith(start))) continue;
      const mayRepeat = repeated > 0 || (probe >= 0 && cells[probe]?.text === headerRows[0].texts[probe]);
      repeated = mayRepeat && repeats(textsOf(row, width), headerRows[repeated]) ? repeated + 1 : 0;
      if (repeated === 1) tally?.add('header', { file: header.file, line, text: openingOf(row) });
      if (repeated > 0) continue;
      if (cells.length > width && extentOf(cells) > width) setAside(beyondHeader(sheet, row), reject);
      else kept.push(row);
      const isWords = line > sampled && suspects.length < MOST_SUSPECTS && cells.every((cell) => cell?.kind === 'text');
      if (isWords) suspects.push(row);
    }
    latest = latest.concat(kept.filter(({ cells }) => cells.length > 0)).slice(-LAST_ROWS);
    yield kept;
  }
  const shown = firstRows[0]?.texts.length ?? width;
  const others = [...suspects.flatMap((row) => sampleRows([row], shown)), ...sampleRows(latest, shown)];
  await refuseStrayRows(sheet, input, others);
}

function beyondHeader({ hasHeader, header, firstRows }: SampledTable, { line, cells }: Row): Error {
  const position = extentOf(cells) - 1;
  const text = cells[position]?.text ?? '';
  const problem = hasHeader ? 'has no header above it' : 'is beyond the columns of the first rows';
  const reason = `${showText(text)} in cell ${columnLetters(position)}${line} ${problem}`;
  const isSampled = hasHeader && position < firstRows[0].texts.length;
  const byOrder = `; the option \`skip: ${firstRows[0].line - 1}, header: false\` reads all the columns by their order`;
  const hint = `name the column or clear the cell${isSampled ? byOrder : ''}`;
  return new RowFailure('ragged-row', { column: null, text, reason }, hint, `${header.file}:${line}`);
}

/** How many cells there are up to the last that is not blank. */
function extentOf(cells: Row['cells']): number {
  return 1 + cells.findLastIndex((cell) => cell?.text.trim());
}

function openingOf({ cells }: Row): string {
  return cells.find((cell) => cell?.text.trim())?.text ?? '';
}

function textsOf({ cells }: Row, width: number): string[] {
  return Array.from({ length: Math.max(width, extentOf(cells)) }, (_, i) => cells[i]?.text ?? '');
}

/** Without the first `margin` cells of each. `above` is the row before them, if that is known. */
function sampleRows(rows: readonly Row[], width: number, margin = 0, above?: Row): SampleRow[] {
  return rows.map((row, i) => {
    const { line } = row;
    const afterEmptyRow = line > ((rows[i - 1] ?? above)?.line ?? line) + 1;
    const place = { line, lastLine: line, index: line, afterEmptyRow, opening: openingOf(row) };
    return new SampleRow(textsOf(row, width).slice(margin), place);
  });
}
