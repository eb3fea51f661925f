import { isCollection, type Type } from '../../core/type.ts';
import type { Value } from '../../runtime/value.ts';
import { toJson } from '../../values/json.ts';
import { showCell } from '../../values/show.ts';
import { gridOf } from './grid.ts';

/** Besides what CSV demands: the empty text, outer spaces, a byte order mark, and whatever could pass for the separator. */
const NEEDS_QUOTES = /^$|^\s|\s$|[",;|\t\r\n]/;

/** A header line, then a line for each row. Only null is an empty cell; a nested value is its JSON. */
export function* csvPieces(value: Value, type: Type): Iterable<string> {
  const { columns, rows, cellsOf } = gridOf(value, type);
  yield `${columns.map(({ name }) => quoted(name)).join(',')}\n`;
  for (const row of rows) {
    const cells = cellsOf(row).map((cell, i) => csvCell(cell, columns[i].type));
    yield `${cells.join(',')}\n`;
  }
}

function csvCell(value: Value, type: Type): string {
  if (value === null) return '';
  return quoted(type.kind === 'struct' || isCollection(type) ? toJson(value, type) : showCell(value, type));
}

function quoted(text: string): string {
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
