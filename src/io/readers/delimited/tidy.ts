// A short cut for a glob of many small files. Finding a layout and testing for stray rows look at a hundred rows closely,
// which in a small file is all of them, and costs ten times as much as reading them.
//
// A file is tidy if it has the first line of the file before it, and rows so regular that neither search could come to
// anything else: every row is as wide as the header, starts with a value and has another, no column mixes text with
// numbers or dates, and no word or gap suggests a total. It then takes that file's layout and is not tested. Any other file
// goes the long way, so this can only change the speed, and a fuzz test compares the results with and without it.
import { isUtf8 } from 'node:buffer';
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { ignoreFailure, orNull } from '../../errors.ts';
import { type DataFile, smallFileBytes } from '../../files.ts';
import { cellText, ESCAPED, isBlank } from '../cells/cells.ts';
import { familyOfValue } from '../cells/profile.ts';
import type { Input } from '../format.ts';
import { FIRST_ROWS, isValue, type Kind, kindOf } from '../layout/sample.ts';
import { mayHaveTotalLabel } from '../layout/total-labels.ts';
import { MOST_UNLABELLED } from '../layout/totals.ts';
import type { Layout } from './layout.ts';
import { Scanner } from './scanner.ts';

const LF = 0x0a;
const SEPARATORS = /[,;\t|]/g;
/** The options that bear on where the rows are, or how they split. */
const SHAPING: readonly (keyof SourceOptions)[] = [
  'quote',
  'escape',
  'header',
  'skip',
  'footer',
  'comment',
  'short',
  'encoding',
];
/** How a remark or a rule starts. */
const ODD_STARTS = new Set(Buffer.from('#/-=_'));

/** The files whose rows have been found regular, each with its separator. A second pass need not look again. */
const regular = new WeakMap<Buffer, string>();

/** Gives the layout of each tidy file, and null for any other. */
export type TidyLayouts = (file: DataFile) => Layout | null;

/** For the files after one with this layout. Null unless its header is a first line of words that only one separator splits. */
export function layoutsLike(model: Layout, { options, sample }: Input): TidyLayouts | null {
  const { header, headerRows, separator, width, dialect } = model;
  if (sample || SHAPING.some((option) => options[option] !== undefined)) return null;
  if (header.line !== 1 || headerRows[0].place.lastLine !== 1 || dialect.padding || width < 2) return null;
  const { kinds, texts } = headerRows[0];
  if (kinds.length !== width || kinds.some((kind) => kind !== 'word') || texts[0].startsWith('#')) return null;
  const bytes = textOf(model.file);
  const firstLine = bytes?.subarray(0, bytes.indexOf(LF) + 1);
  const marks = new Set(firstLine?.toString().match(SEPARATORS));
  if (!firstLine || /\r./s.test(firstLine.toString().slice(0, -1)) || marks.size !== 1 || !marks.has(separator))
    return null;

  return (file) => {
    const text = file.format === model.file.format && (file.format === 'csv' || separator === '\t') && textOf(file);
    if (!text || !firstLine.equals(text.subarray(0, firstLine.length))) return null;
    if (regular.get(text) !== separator && !areRegular(text.subarray(firstLine.length), model)) return null;
    regular.set(text, separator);
    return { ...model, file, header: { ...header, file: file.name }, isTidy: true };
  };
}

/** Null unless the file is small, and all there. */
function textOf(file: DataFile): Buffer | null {
  // The long way reports a file that cannot be read.
  const bytes = file.gzip ? null : orNull(() => smallFileBytes(file));
  const isWhole = !file.extent || (file.extent.size === bytes?.length && bytes.at(-1) === LF);
  return bytes && isWhole && isUtf8(bytes) ? bytes : null;
}

function areRegular(rows: Buffer, { dialect, width, separator }: Layout): boolean {
  const text = rows.toString();
  // Another separator fits every row only if it trails them all, the first too.
  const trailing = firstRowEnd(text).match(SEPARATORS);
  if (trailing?.some((mark) => mark !== separator) || mayHaveTotalLabel(text)) return false;
  const cells = new Scanner('', dialect);
  const columns: Kind[] = [];
  // For each column, whether the first row leaves it blank, and the first later row that does.
  const [topGaps, firstGaps]: [boolean[], number[]] = [[], []];
  let count = 0;
  try {
    cells.push(rows);
    cells.end();
    for (; cells.next(); count++) {
      if (cells.count !== width || !isRegular(cells, columns)) return false;
      for (let cell = 1; cell < width; cell++) {
        if (!isBlank(cells, cell)) continue;
        if (count === 0) topGaps[cell] = true;
        else firstGaps[cell] ??= count;
      }
    }
  } catch (error) {
    return ignoreFailure(error) ?? false;
  }
  // A gap in the first or last rows may be the missing label of a total, unless a sampled row between them has it too.
  const isUsual = (cell: number) => firstGaps[cell] < Math.min(count - MOST_UNLABELLED, FIRST_ROWS - 1);
  const isRare = (cell: number) => !isUsual(cell) && columns[cell] !== undefined;
  return !topGaps.some((_, cell) => isRare(cell)) && !firstGaps.some((_, cell) => isRare(cell));
}

/** The separators, spaces and quotes in which the first line ends. */
function firstRowEnd(text: string): string {
  const end = text.search(/[\r\n]|$/);
  let start = end;
  while (start > 0 && /[,;|\s"]/.test(text[start - 1])) start--;
  return text.slice(start, end);
}

/** `columns` has the kind of each column so far, with `word` for any text. */
function isRegular(cells: Scanner, columns: Kind[]): boolean {
  let [filled, numbers, isLabelled] = [0, 0, false];
  for (let cell = 0; cell < cells.count; cell++) {
    const kind = roughKind(cells, cell);
    if (cell === 0 && (kind === 'blank' || (kind === 'word' && ODD_STARTS.has(cells.bytes[cells.starts[0]]))))
      return false;
    if (kind === 'blank') continue;
    columns[cell] ??= kind;
    if (columns[cell] !== kind) return false;
    filled++;
    // A row of nothing but numbers and gaps may be one of totals.
    if (kind === 'number') numbers++;
    else isLabelled ||= kind !== 'word' || kindOf(cellText(cells, cell)) !== 'mark';
  }
  return filled > 1 && (isLabelled || numbers === cells.count) && cells.lineAtPosition === cells.line + 1;
}

/** As `kindOf`, but any text is a `word`. Most cells need not be decoded for that. */
function roughKind(cells: Scanner, cell: number): Kind {
  if (isBlank(cells, cell)) return 'blank';
  const { bytes } = cells;
  const [start, end] = [cells.starts[cell], cells.ends[cell]];
  const isGraphic = (byte: number) => byte > 0x20 && byte < 0x7f;
  if (cells.quoting[cell] === ESCAPED || !isGraphic(bytes[start]) || !isGraphic(bytes[end - 1])) {
    const kind = kindOf(cellText(cells, cell));
    return isValue(kind) || kind === 'blank' ? kind : 'word';
  }
  const family = familyOfValue(bytes, start, end);
  return family === 'text' || family === 'none' ? 'word' : family;
}
