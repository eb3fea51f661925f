// What a stored cell means. A workbook stores dates, times and codes as numbers, and only the cell's style tells them apart.

import { FIRST_DAY, LAST_DAY } from '../../../core/values/calendar.ts';
import { dateToString, zeroPadded } from '../../../core/values/time-text.ts';
import { showText } from '../../messages.ts';
import { clockText } from '../cells/moment.ts';
import { type Cell, numberCell, padded, shownDigits } from '../grid/grid.ts';
import { DAY_MS, FIRST_TRUE_SERIAL, UNIX_EPOCH_SERIAL } from './notation.ts';
import type { Style } from './styles.ts';
import type { Workbook } from './workbook.ts';
import { isTrue, unescaped } from './xml.ts';

const DAYS_FROM_1900_TO_1904 = 1462;
const WHOLE = /^-?(?:0|[1-9]\d*)$/;
const NUMBER = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*$/i;

/** A cell as the sheet has it. */
export interface Stored {
  readonly type: string;
  readonly style: Style;
  isFormula: boolean;
  content: string | undefined;
}

const COMPUTE = 'open the workbook in a spreadsheet, and save it';

/** `place` names the cell, if a message needs that. */
export function cellOf(stored: Stored, workbook: Workbook, place: () => string): Cell | undefined {
  const cell = storedCell(stored, workbook, place);
  if (!stored.isFormula || !workbook.hasStaleResults || !cell || cell.kind === 'fault') return cell;
  if (stored.content !== '0') return { ...cell, mayBeStale: true };
  // A program that computes nothing stores 0 in place of each result.
  const problem = `cell ${place()} is a formula with the result 0, and the workbook says that it has not been computed`;
  const hint = `${COMPUTE}; if the stored results are right, add \`formulas: 'keep'\``;
  return { kind: 'fault', text: cell.text, problem, hint };
}

function storedCell(stored: Stored, workbook: Workbook, place: () => string): Cell | undefined {
  const { type, style, isFormula, content } = stored;
  const fault = (text: string, problem: string, hint?: string): Cell => {
    return { kind: 'fault', text, problem: `cell ${place()} ${problem}`, hint };
  };
  if (isFormula && (content === undefined || (content === '' && type !== 'str'))) {
    return fault('=', 'is a formula without a stored result', COMPUTE);
  }
  if (type === 'str' || type === 'inlineStr') return textCell(unescaped(content ?? ''), style);
  if (!content) return undefined;
  if (type === 'e') return fault(content, `has the error ${showText(content)}`);
  if (type === 'b') return { kind: 'value', text: String(isTrue(content)), exact: isTrue(content) ? '1' : '0' };
  if (type === 'd') return { kind: 'value', text: style.shows === 'date' ? withoutMidnight(content) : content };
  if (type === 's') {
    const text = workbook.strings[Number(content)];
    return text === undefined ? fault(content, 'refers to a text that the workbook lacks') : textCell(text, style);
  }
  const number = Number(content);
  if (!NUMBER.test(content) || !Number.isFinite(number)) return fault(content, `is not a number: ${showText(content)}`);
  if (style.shows === 'number') return quantity(number, content, stored);
  const text = style.shows === 'time' ? duration(Math.round(number * DAY_MS)) : moment(number, style, workbook);
  if (text === null) return fault(content, `is formatted as a date, but ${content} stands for no day`);
  return { kind: 'value', text };
}

/** An empty text looks like an empty cell, and is one unless it was typed on purpose. */
function textCell(text: string, { isQuoted }: Style): Cell | undefined {
  return text || isQuoted ? { kind: 'text', text } : undefined;
}

function quantity(number: number, content: string, { style, isFormula }: Stored): Cell {
  if (WHOLE.test(content)) {
    if (content.length < style.width && number >= 0) return { kind: 'text', text: content.padStart(style.width, '0') };
    return { kind: 'value', text: padded(content, style.scale) };
  }
  if (Number.isSafeInteger(number)) return { kind: 'value', text: padded(String(number), style.scale) };
  const cell = numberCell(number, style.scale);
  if (cell.kind !== 'float') return cell;
  // Digits past the fifteenth are noise of binary arithmetic, which a spreadsheet never shows.
  const shown = shownDigits(number);
  return isFormula && Number.isFinite(shown) ? numberCell(shown, style.scale) : { ...cell, exact: String(shown) };
}

/** A serial number is a double, which is exact only to the millisecond. Null if it names no day. */
function moment(serial: number, { shows }: Style, { startsIn1904 }: Workbook): string | null {
  const total = Math.round(serial * DAY_MS);
  const days = Math.floor(total / DAY_MS);
  const ms = total - days * DAY_MS;
  if (!startsIn1904 && (days === 0 || days === FIRST_TRUE_SERIAL - 1)) return null;
  const shift = startsIn1904 ? DAYS_FROM_1900_TO_1904 : Number(days > 0 && days < FIRST_TRUE_SERIAL);
  const day = days + shift - UNIX_EPOCH_SERIAL;
  if (!(day >= FIRST_DAY && day <= LAST_DAY)) return null;
  return shows === 'date' && ms === 0 ? dateToString(day) : `${dateToString(day)}T${duration(ms)}`;
}

function duration(ms: number): string {
  if (ms < 0) return `-${duration(-ms)}`;
  return clockText(Math.floor(ms / 1000)) + (ms % 1000 === 0 ? '' : `.${zeroPadded(ms % 1000, 3)}`);
}

function withoutMidnight(iso: string): string {
  return iso.replace(/T00:00:00(?:\.0+)?Z?$/, '');
}
