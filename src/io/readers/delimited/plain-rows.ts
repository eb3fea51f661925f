// The fast path for large CSV files: a JavaScript loop that is generated for one file's columns.
//
// The general path splits a row into cells, and then has each cell's reader look at its bytes again. The generated loop
// does both at once, with no calls and with each cell's bounds in local variables. For `id,day,shop` it is, in outline:
//
//     while (position < stop) {
//       read digits into digits0 and scale0;          if (byte !== ',') break;
//       look up ten bytes in the cache, into day1;    if (byte !== ',') break;
//       skip to the line end, keeping start2, end2;
//       values[0] = digits0; values[1] = day1; values[2] = decode(start2, end2); held.add(line);
//     }
//
// The loop decides nothing. A cell such as `1 200` or `NA` goes to its general reader. At a row with a blank first cell,
// a doubled quote or the wrong number of cells, it stops with `position` at the row's start, and the `Scanner` takes that
// row. So the loop can only change the speed, and a fuzz test compares the results with and without it.
// `plain-cells.ts` writes the last line of the outline, once for inference and once for loading.
import { validDate } from '../../../core/values/calendar.ts';
import { QUOTED, UNQUOTED } from '../cells/cells.ts';
import type { Input } from '../format.ts';
import type { Layout } from './layout.ts';
import type { Scanner } from './scanner.ts';

/** What a cell is expected to hold: `-12.5`, `2024-01-31`, that with or without a time of day, or anything. */
export type CellForm = 'number' | 'date' | 'moment' | 'any';

/**
 * Code to run for each plain row. For the cell at position 3 it can use `start3` and `end3`; for a `number`, `digits3`
 * and `scale3`, which is -1 unless the cell has that form; for a `date`, `day3`, which is null unless it has; for a `moment`
 * also `time3`, in microseconds, which is -1 if there is none.
 * `break rows` leaves the row to the general path, and `powersOfTen` is an array.
 * No text from a file or a script may enter the code.
 */
export interface RowCode {
  readonly forms: readonly CellForm[];
  /** Runs before the rows, with `context` in scope. */
  readonly setup: string;
  readonly body: string;
}

/** Takes the plain rows at the scanner's position, and gives their number. */
export type PlainRows = (cells: Scanner) => number;

/** So many digits are always a safe integer. */
export const PLAIN_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: PLAIN_DIGITS }, (_, power) => Number(`1e${power}`));
/** V8's time to optimise the loop grows faster than its length, so wider files must be much larger to repay it. */
const LEAST_BYTES_PER_SQUARED_WIDTH = 48 * 1024;
/** Files that are alike share a loop, but each must repay writing its code. */
const LEAST_FILE_BYTES = 16 * 1024;
const MOST_KEPT_LOOPS = 16;
const MOST_CELLS = 32;
/** The loop returns this often. V8 would otherwise optimise it before it has ever ended, and fall back at each end. */
const BYTES_PER_CALL = 2048;
const DATE_SLOT_BITS = 13;

/**
 * A loop that splits rows and reads their numbers and dates in one pass over the bytes; null if none suits the file.
 * A row is plain if it has the right number of cells, the first is not blank, none starts with a space, no quotes
 * hold a quote or a line break, and it can be neither a comment nor the header again.
 */
export function compilePlainRows(
  layout: Layout,
  { files }: Input,
  code: () => RowCode,
  context: object,
): PlainRows | null {
  const { file, separator, dialect, width, header } = layout;
  if (dialect.padding || (dialect.quote || '"') !== '"') return null;
  if (!/^[,;|\t]$/.test(separator) || width !== header.names.length || width > MOST_CELLS) return null;
  const last = files[files.length - 1];
  const bytesInAll = Math.max(file.size, last.bytesBefore + last.size);
  if (file.size < LEAST_FILE_BYTES || bytesInAll < LEAST_BYTES_PER_SQUARED_WIDTH * width ** 2) return null;
  const { forms, setup, body } = code();
  const mark = separator.charCodeAt(0);
  const stops = [mark, ...(dialect.comments ?? []).map((start) => Buffer.from(start)[0])];
  const source = `return (cells, words, stop) => {
    const { bytes, limit, starts, ends, quoting } = cells;
    ${setup}
    const firstLine = cells.lineAtPosition;
    let line = firstLine, position = cells.position;
    rows: while (position < stop) {
      let at = position, byte = bytes[at];
      if (byte <= 32 || (byte === 35 && bytes[at + 1] === 32) || ${stops.map((stop) => `byte === ${stop}`).join(' || ')}) break;
      ${forms.map((form, cell) => scanCell(form, cell, layout)).join('\n')}
      ${body}
      position = at + (byte === 13 && bytes[at + 1] === 10 ? 2 : 1);
      line++;
    }
    cells.position = position;
    cells.lineAtPosition = line;
    if (line > firstLine) cells.line = line - 1;
  }`;
  const takeUpTo = compiled(source)(context, dates, learnDate, POWERS_OF_TEN);
  return (cells) => {
    const { bytes, limit, lineAtPosition } = cells;
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let stop = cells.position; cells.position >= stop && cells.position < limit; ) {
      stop = Math.min(limit, cells.position + BYTES_PER_CALL);
      takeUpTo(cells, words, stop);
    }
    return cells.lineAtPosition - lineAtPosition;
  };
}

type LoopMaker = (...scope: unknown[]) => (cells: Scanner, words: DataView, stop: number) => void;

const loopMakers = new Map<string, LoopMaker>();

/** The loops that one function makes share V8's optimised code. */
function compiled(source: string): LoopMaker {
  if (!loopMakers.has(source)) {
    if (loopMakers.size === MOST_KEPT_LOOPS) loopMakers.clear();
    loopMakers.set(source, new Function('context', 'dates', 'learnDate', 'powersOfTen', source) as LoopMaker);
  }
  return loopMakers.get(source) as LoopMaker;
}

/** Code that makes `cells` show one cell, for a reader that takes any. */
export function exposeCell(cell: number): string {
  return `cells.line = line; starts[0] = start0;
    starts[${cell}] = start${cell}; ends[${cell}] = end${cell}; quoting[${cell}] = quoted${cell} ? ${QUOTED} : ${UNQUOTED};`;
}

/** Before and after, `byte` is the one at `at`. Quotes are looked for only in a file whose first rows have some. */
function scanCell(form: CellForm, cell: number, { separator, width, probe, hasQuotes }: Layout): string {
  const mark = separator.charCodeAt(0);
  const read = { number: readNumber, date: readDate, moment: readMoment, any: () => '' }[form];
  const spoil = form === 'any' ? '' : form === 'number' ? `scale${cell} = -1;` : `day${cell} = null;`;
  const goesOn = `(byte !== ${mark} && (byte > 13 || (byte !== 10 && byte !== 13)))`;
  const mayBeHeader =
    probe?.cell === cell && `at - start${cell} === ${probe.length} && bytes[start${cell}] === ${probe.byte}`;
  const leaveHeader = mayBeHeader ? `if (${mayBeHeader}) break;` : '';
  const closeQuoted = `if (quoted${cell}) {
      if (byte !== 34) {
        ${spoil}
        for (; byte !== 34; byte = bytes[++at]) if (byte === 10 || byte === 13) break rows;
        ${leaveHeader}
      }
      byte = bytes[++at];
      if ${goesOn} break;
    } else`;
  return `const quoted${cell} = ${hasQuotes ? 'byte === 34' : 'false'};
    ${hasQuotes ? `if (quoted${cell}) byte = bytes[++at];` : ''}
    const start${cell} = at;
    ${read(cell)}
    ${hasQuotes ? closeQuoted : ''} if ${goesOn} {
      if (at === start${cell} && (byte === 34 || byte === 32)) break;
      ${spoil}
      ${form === 'any' ? skipWords(mark) : ''}
      do byte = bytes[++at]; while ${goesOn};
      ${leaveHeader}
    }
    const end${cell} = ${hasQuotes ? `quoted${cell} ? at - 1 : at` : 'at'};
    ${cell === width - 1 ? `if (byte === ${mark}) break;` : `if (byte !== ${mark}) break; byte = bytes[++at];`}`;
}

/**
 * Moves `at` over the four bytes after it for as long as none is the mark, or below 14 as line breaks are. Subtracting from
 * all four at once sets the top bit of a byte that was less, and `~word` leaves out those that had it set before.
 */
function skipWords(mark: number): string {
  return `for (; at + 4 < limit; at += 4) {
      const word = words.getInt32(at + 1, true), marked = word ^ ${mark * 0x01010101};
      if ((((marked - 0x01010101) & ~marked) | ((word - 0x0e0e0e0e) & ~word)) & 0x80808080) break;
    }`;
}

/** A leading zero, as in `007`, is not plain. */
function readNumber(cell: number): string {
  const digits = `digits${cell}`;
  const scale = `scale${cell}`;
  const takeDigits = `for (; byte >= 48 && byte <= 57; byte = bytes[++at]) ${digits} = ${digits} * 10 + (byte - 48);`;
  return `let ${digits} = 0, ${scale} = 0;
    {
      if (byte === 45) byte = bytes[++at];
      const first = at, leadingZero = byte === 48;
      ${takeDigits}
      if (at === first || (leadingZero && at > first + 1)) ${scale} = -1;
      else if (byte === 46) {
        byte = bytes[++at];
        const fraction = at;
        ${takeDigits}
        ${scale} = at > fraction ? at - fraction : -1;
      }
      if (at - first > ${PLAIN_DIGITS}) ${scale} = -1;
      if (first > start${cell}) ${digits} = 0 - ${digits};
    }`;
}

/** Dates repeat, so the day of each is remembered by its ten bytes, which are loaded as three words. */
function readDate(cell: number): string {
  return `let day${cell} = null;
    if (at + 10 < limit) {
      const year = words.getInt32(at, true), month = words.getInt32(at + 4, true), day = words.getUint16(at + 8, true);
      const slot = (Math.imul(year ^ (month << 3) ^ Math.imul(day, 0x9e3779b1), 0x85ebca6b) >>> ${32 - DATE_SLOT_BITS}) << 2;
      if ((dates[slot] === year && dates[slot + 1] === month && dates[slot + 2] === day && year !== 0) || learnDate(slot, year, month, day)) {
        day${cell} = dates[slot + 3];
        byte = bytes[(at += 10)];
      }
    }`;
}

/** A date, and perhaps `T09:30:00` or ` 09:30:00`, with up to six digits after a point, and with or without `Z`. */
function readMoment(cell: number): string {
  const time = `time${cell}`;
  const pair = (name: string, at: number) =>
    `${name}Ones = bytes[at + ${at + 1}] ^ 48, ${name} = ${name}Ones < 10 ? (bytes[at + ${at}] ^ 48) * 10 + ${name}Ones : 99`;
  return `${readDate(cell)}
    let ${time} = -1;
    if (day${cell} !== null && (byte === 84 || byte === 32) && at + 9 < limit && bytes[at + 3] === 58 && bytes[at + 6] === 58) {
      const ${pair('hour', 1)}, ${pair('minute', 4)}, ${pair('second', 7)};
      if (hour < 24 && minute < 60 && second < 60) {
        ${time} = (hour * 3600 + minute * 60 + second) * 1e6;
        byte = bytes[(at += 9)];
        if (byte === 46 && (bytes[at + 1] ^ 48) < 10) {
          byte = bytes[++at];
          for (let power = 5; power >= 0 && (byte ^ 48) < 10; byte = bytes[++at]) ${time} += (byte ^ 48) * powersOfTen[power--];
        }
        if (byte === 90) byte = bytes[++at];
      }
    }`;
}

/** For each slot, the three words of a date as in `2024`, `-01-` and `31`, and its day. */
const dates = new Int32Array(4 << DATE_SLOT_BITS);

/** False unless the words spell a day that exists. */
function learnDate(slot: number, year: number, month: number, day: number): boolean {
  const pair = (word: number) => {
    const tens = (word & 0xff) ^ 48;
    const ones = ((word >> 8) & 0xff) ^ 48;
    return tens < 10 && ones < 10 ? tens * 10 + ones : 10_000;
  };
  const hasDashes = (month & 0xff0000ff) === 0x2d00002d;
  const date = hasDashes ? validDate(pair(year) * 100 + pair(year >> 16), pair(month >> 8), pair(day)) : null;
  if (date === null) return false;
  dates[slot] = year;
  dates[slot + 1] = month;
  dates[slot + 2] = day;
  dates[slot + 3] = date;
  return true;
}
