// Tells title rows from the header. A row that is too short may also be a header above ragged rows, so a row is passed
// over only on evidence; without any, the first row is the header and the rows below it fail.
import { looseName } from '../../../core/diagnostics/suggest.ts';
import { isValue, type SampleRow } from './sample.ts';

const PHRASE = /\S\s+\S/;
const BEFORE_FIELDS = /^#\s?(?:fields|columns):?$/i;

/** The index of the header among a file's first rows. `wanted` are names that it is known to have. */
export function findHeader(rows: readonly SampleRow[], wanted: readonly string[]): number {
  const list = rows.findIndex((row) => !row.label.startsWith('#') || BEFORE_FIELDS.test(row.label));
  if (list >= 0 && listsFields(rows.slice(list))) return list;
  const byWidths = headerByWidths(rows);
  const keys = wanted.map(looseName);
  if (hasNames(rows[byWidths], keys)) return byWidths;
  const byNames = rows.findIndex((row) => hasNames(row, keys));
  if (byNames < 0) return byWidths;
  const narrowerAbove = rows.slice(0, byNames).every((row) => row.filled < rows[byNames].filled);
  return narrowerAbove || followsProse(rows, byNames) ? byNames : byWidths;
}

/** Whether the first cell of the first row only announces the names, as `#fields` does in the logs of Zeek and of web servers. */
export function listsFields([header, ...below]: readonly SampleRow[]): boolean {
  // Where spaces separate the cells, the sign that makes a remark of the header is a cell too.
  const isSign = header.texts[0] === '#' && header.place.opening.startsWith('# ');
  if (header.filled < 2 || !(isSign || BEFORE_FIELDS.test(header.texts[0]))) return false;
  return below.every(({ label, texts }) => label.startsWith('#') || texts.length < header.texts.length);
}

function hasNames(row: SampleRow, keys: readonly string[]): boolean {
  const present = new Set(row.texts.map(looseName));
  return keys.every((key) => present.has(key));
}

function headerByWidths(rows: readonly SampleRow[]): number {
  const width = usualWidth(rows);
  if (width === 1) return headerOfOneColumn(rows);
  const table = rows.filter((row) => row.texts.length === width);
  const filled = Math.max(...table.map((row) => row.filled));
  const extent = Math.max(...table.map((row) => row.extent));
  const firstFull = rows.findIndex((row) => row.filled >= filled && !isRemark(row, width));
  // A header may leave a column unnamed, but not the last one.
  const firstLong = rows.findIndex((row) => row.extent >= extent && !isRemark(row, width));
  return [firstFull, firstLong].find((index) => index === 0 || followsTitles(rows, index)) ?? 0;
}

function headerOfOneColumn(rows: readonly SampleRow[]): number {
  const index = rows.findIndex((row) => isValue(row.kinds[0])) - 1;
  const isHeader = index > 0 && rows[index].kinds[0] !== 'mark' && isTyped(rows.slice(index + 1), 0);
  return isHeader && followsProse(rows, index) ? index : 0;
}

/** Whether each row above is a `#` remark, or a phrase with an empty row between it and this one. */
function followsProse(rows: readonly SampleRow[], index: number): boolean {
  const { afterEmptyRow } = rows[index].place;
  return rows
    .slice(0, index)
    .every(({ texts: [text], filled }) => text.startsWith('#') || (afterEmptyRow && filled === 1 && PHRASE.test(text)));
}

function usualWidth(rows: readonly SampleRow[]): number {
  const widths = rows.map((row) => row.texts.length);
  const counts = new Map<number, number>();
  for (const width of widths) counts.set(width, (counts.get(width) ?? 0) + 1);
  const usual = widths.reduce((most, width) => (Number(counts.get(width)) >= Number(counts.get(most)) ? width : most));
  // Lines of titles may outnumber the rows of a short table.
  const last = widths[widths.length - 1];
  return usual === 1 && widths.at(-2) === last ? last : usual;
}

function isRemark(row: SampleRow, width: number): boolean {
  return row.texts[0].startsWith('#') && row.texts.length !== width;
}

function followsTitles(rows: readonly SampleRow[], index: number): boolean {
  const header = rows[index];
  const above = rows.slice(0, index);
  const hasYears = header.kinds.some(isValue);
  if (header.extent < 2 || (hasYears && !header.isYears)) return false;
  if (!hasYears && namesTypedColumn(rows, index) && !above.some((row) => belongsToTable(row, header))) return true;
  const lastGap = rows.findLastIndex((row, i) => i <= index && row.place.afterEmptyRow);
  return above.every((row, i) => isRemark(row, header.texts.length) || isTitle(row, header, i < lastGap));
}

/** Whether the row has text above a column of numbers or dates. */
export function namesTypedColumn(rows: readonly SampleRow[], index: number): boolean {
  const below = rows.slice(index + 1);
  return rows[index].kinds.some((kind, i) => kind !== 'blank' && kind !== 'mark' && isTyped(below, i));
}

/** As long as the supposed header, and either data or a header that leaves one column unnamed. */
function belongsToTable(row: SampleRow, header: SampleRow): boolean {
  return row.extent >= header.extent && (row.kinds.some(isValue) || row.filled >= header.filled - 1);
}

function isTyped(rows: readonly SampleRow[], cell: number): boolean {
  const kinds = rows.map((row) => row.kinds[cell] ?? 'blank');
  return kinds.some(isValue) && kinds.every((kind) => isValue(kind) || kind === 'blank' || kind === 'mark');
}

function isTitle(row: SampleRow, header: SampleRow, setApart: boolean): boolean {
  if (row.extent >= header.extent) return false;
  if (setApart) return true;
  if (row.filled > 1) return false;
  const paddedBySpreadsheet = row.texts.length === header.texts.length;
  // Below `Full name`, `Smith, John` is a value that lacks its quotes.
  const phraseAboveNames = PHRASE.test(row.texts[0]) && !header.texts.some((text) => text.startsWith(' '));
  return paddedBySpreadsheet || phraseAboveNames;
}
