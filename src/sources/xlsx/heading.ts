import { readMoment } from '../cells/moment.ts';
import { readNumeral } from '../cells/numeral.ts';
import type { SampleRow } from '../delimited/sample.ts';
import { findHeader, opensWithUnits } from '../delimited/titles.ts';
import type { DataFile } from '../files.ts';
import type { Input } from '../format.ts';
import type { Cell, Grid, Row } from '../grid/grid.ts';
import { failureAt } from '../messages.ts';

type Heading = Pick<Grid, 'hasHeader' | 'header' | 'unnamed' | 'unitsLine'>;

/** Finds the header among a sheet's first rows, as in the CSV file that a spreadsheet would save of them. */
export function headingOf(
  file: DataFile,
  { options }: Input,
  rows: readonly Row[],
  wanted: readonly string[],
): Heading {
  const { header: hasHeader = true, skip } = options;
  if (rows.length === 0 && (hasHeader || wanted.length === 0)) {
    throw failureAt(file.name, 1, 'empty-file', skip ? `the sheet is empty below row ${skip}` : 'the sheet is empty');
  }
  const width = Math.max(0, ...rows.map(({ cells }) => extentOf(cells)));
  if (!hasHeader) {
    const names = Array.from({ length: Math.max(width, wanted.length) }, (_, i) => `column${i + 1}`);
    const header = { file: file.name, line: rows[0]?.line ?? (skip ?? 0) + 1, names };
    return { hasHeader, header, unnamed: new Set(), unitsLine: null };
  }
  const margin = Math.min(width, ...rows.map(({ cells }) => cells.findIndex(Boolean)));
  const sample = rows.map((row, i) => sampleRow(row, rows[i - 1], Math.min(margin, width - 1), width));
  const index = skip === undefined && width > 0 ? findHeader(sample, wanted) : 0;
  const { line, cells } = rows[index];
  const written = Array.from({ length: extentOf(cells) }, (_, i) => cells[i]?.text.trim().normalize('NFC') ?? '');
  return {
    hasHeader,
    header: { file: file.name, line, names: written.map((name, i) => name || `column${i + 1}`) },
    unnamed: new Set([...written.keys()].filter((i) => !written[i])),
    unitsLine: opensWithUnits(sample.slice(index + 1)) ? rows[index + 1].line : null,
  };
}

/** How many cells there are up to the last that is not blank. */
export function extentOf(cells: Row['cells']): number {
  return 1 + cells.findLastIndex((cell) => cell?.text.trim());
}

function sampleRow({ line, cells }: Row, above: Row | undefined, margin: number, width: number): SampleRow {
  const shown = Array.from({ length: width - margin }, (_, i) => cells[margin + i]);
  const texts = shown.map((cell) => cell?.text ?? '');
  return {
    line,
    texts,
    typed: shown.map(isTyped),
    filled: texts.filter((text) => text.trim()).length,
    extent: extentOf(shown),
    afterEmptyRow: line > (above?.line ?? 0) + 1,
  };
}

function isTyped(cell: Cell | undefined): boolean {
  if (cell?.kind !== 'text') return cell !== undefined;
  const bytes = Buffer.from(cell.text.trim());
  return (readNumeral(bytes, 0, bytes.length) ?? readMoment(bytes, 0, bytes.length)) !== null;
}
