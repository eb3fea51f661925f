// Merged ranges. A sheet stores the value of one in its first cell only, but shows it across all of them.

import type { SourceOptions } from '../../../core/typed/schema.ts';
import { reserveMemory } from '../../../core/values/limits.ts';
import { showText } from '../../messages.ts';
import { numeralIn } from '../cells/numeral.ts';
import type { Cell, Row } from '../grid/grid.ts';
import type { Archive } from './archive.ts';
import { columnLetters, positionOf } from './notation.ts';
import { MAX_SHEET_BYTES } from './sheet.ts';

const MERGE = /<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)["']/g;
const LONGEST_MERGE = 100;

/** Columns are positions from 0, and rows are lines from 1. */
export interface Merge {
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
}

/** The ranges come after all the cells of a sheet, so they are searched for in its text, which is far quicker than parsing it. */
export async function readMerges(archive: Archive, part: string): Promise<Merge[]> {
  const merges: Merge[] = [];
  let overlap = '';
  for await (const chunk of archive.text(part, MAX_SHEET_BYTES)) {
    const text = overlap + chunk;
    let end = 0;
    for (const { 0: whole, 1: left, 2: top, 3: right, 4: bottom, index } of text.matchAll(MERGE)) {
      reserveMemory(64);
      merges.push({ left: positionOf(left), top: Number(top), right: positionOf(right), bottom: Number(bottom) });
      end = index + whole.length;
    }
    overlap = text.slice(Math.max(end, text.length - LONGEST_MERGE));
  }
  return merges;
}

/** The text that a range shows in each cell of one line, up to `width`. `rows` must hold the range's first cell. */
export function mergedTexts(merges: readonly Merge[], rows: readonly Row[], line: number, width: number) {
  const texts: (string | undefined)[] = [];
  for (const { left, top, right, bottom } of merges) {
    if (line < top || line > bottom) continue;
    const shown = rows.find((row) => row.line === top)?.cells[left]?.text;
    for (let i = left; shown && i <= right && i < width; i++) texts[i] = shown;
  }
  return texts;
}

/** Gives the value of a range to each further row that it covers, in its first column. Rows must come in order. */
export async function* filledDown(
  batches: AsyncIterable<Row[]>,
  merges: readonly Merge[],
  { merged }: SourceOptions,
): AsyncIterable<Row[]> {
  const waiting = merges.filter(({ top, bottom }) => bottom > top).sort((a, b) => b.top - a.top);
  /** By column, the range that has begun last. */
  const open = new Map<number, { readonly bottom: number; readonly cell: Cell }>();
  const filled = (row: Row): Row => {
    const { line } = row;
    const cells = open.size > 0 ? [...row.cells] : null;
    for (const [left, { bottom, cell }] of open) {
      if (bottom < line) open.delete(left);
      else if (cells) cells[left] ??= cell;
    }
    while (waiting.length > 0 && waiting[waiting.length - 1].top <= line) {
      const merge = waiting.pop() as Merge;
      const cell = merge.top === line && row.cells[merge.left];
      if (!cell) continue;
      if (merged === 'fill' || !isNumber(cell)) open.set(merge.left, { bottom: merge.bottom, cell });
      else if (!merged) open.set(merge.left, { bottom: merge.bottom, cell: ambiguous(cell, merge) });
    }
    return cells && row.cells.length > 0 ? { ...row, cells } : row;
  };
  for await (const rows of batches) yield waiting.length + open.size > 0 ? rows.map(filled) : rows;
}

function isNumber({ kind, text }: Cell): boolean {
  return kind !== 'fault' && !!numeralIn(text);
}

/** A number may be a label such as a year, which each row has, or an amount such as an order's total, which counts once. */
function ambiguous(cell: Cell, { left, top, right, bottom }: Merge): Cell {
  const range = `${columnLetters(left)}${top}:${columnLetters(right)}${bottom}`;
  return {
    kind: 'fault',
    text: cell.text,
    problem: `the number ${showText(cell.text)} is merged over the rows of ${range}`,
    hint: "`merged: 'fill'` gives merged numbers to each of their rows, and `merged: 'once'` only to the first",
  };
}
