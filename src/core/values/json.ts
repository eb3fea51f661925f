// Values inside JSON text. Numbers are never converted, so they keep every digit.
import { jsonPathOf } from './json-path.ts';
import {
  afterBlanks,
  afterKey,
  COMMA,
  endOfString,
  endOfValue,
  isJson,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  TO_CLOSING,
} from './json-syntax.ts';
import { push } from './limits.ts';
import { TextBuilder } from './text-builder.ts';

/** A query often reads several places of one text, which is then checked once. */
let lastValid = 'null';

/** Where the first member of the array or object at `start` begins; -1 if it has none, or if something else is there. */
function firstMember(text: string, start: number, bracket: number): number {
  if (text.charCodeAt(start) !== bracket) return -1;
  const at = afterBlanks(text, start + 1);
  return text.charCodeAt(at) === bracket + TO_CLOSING ? -1 : at;
}

/** Where the member after the value at `start` begins, or -1. */
function nextMember(text: string, start: number): number {
  const at = afterBlanks(text, endOfValue(text, start));
  return text.charCodeAt(at) === COMMA ? afterBlanks(text, at + 1) : -1;
}

function stringAt(text: string, start: number): string {
  const written = text.slice(start + 1, endOfString(text, start) - 1);
  return written.includes('\\') ? JSON.parse(`"${written}"`) : written;
}

/** Of members with one key, the first counts. */
function valueFor(text: string, object: number, key: string): number {
  for (let at = firstMember(text, object, OPEN_OBJECT); at >= 0; ) {
    const value = afterKey(text, at);
    if (stringAt(text, at) === key) return value;
    at = nextMember(text, value);
  }
  return -1;
}

function elementAt(text: string, array: number, place: number): number {
  const first = firstMember(text, array, OPEN_ARRAY);
  let before = place;
  if (place < 0) for (let at = first; at >= 0; at = nextMember(text, at)) before++;
  let at = first;
  for (; at >= 0 && before > 0; before--) at = nextMember(text, at);
  return before < 0 ? -1 : at;
}

/** Where the value at a path begins; -1 if there is none, or if the path or any of the text is invalid. */
function find(path: string, text: string): number {
  const steps = jsonPathOf(path);
  if (typeof steps === 'string' || (text !== lastValid && !isJson(text))) return -1;
  lastValid = text;
  let at = afterBlanks(text, 0);
  for (const step of steps) at = typeof step === 'string' ? valueFor(text, at, step) : elementAt(text, at, step);
  return at;
}

/** Escapes only what must be, in DuckDB's spelling. */
function quoted(text: string): string {
  return JSON.stringify(text).replace(/\\u00..|\\./g, (it) => it.slice(0, 2) + it.slice(2).toUpperCase());
}

/** The JSON of the value at `start`, without blanks and needless escapes. */
function compact(text: string, start: number): string {
  const end = endOfValue(text, start);
  const written = text.slice(start, end);
  if (!/[ \n\r\t\\]/.test(written)) return written;
  const result = new TextBuilder();
  let copied = start;
  for (let at = start; at < end; ) {
    const isString = text.charCodeAt(at) === QUOTE;
    const next = isString ? endOfString(text, at) : afterBlanks(text, at);
    if (isString ? text.slice(at, next).includes('\\') : next > at) {
      result.add(text.slice(copied, at));
      if (isString) result.add(quoted(stringAt(text, at)));
      copied = next;
    }
    at = Math.max(next, at + 1);
  }
  result.add(text.slice(copied, end));
  return result.text();
}

/** String, String → String; null for `null`, for no such place, and for an invalid path or text. */
export function jsonText(path: string, text: string): string | null {
  const at = find(path, text);
  if (at < 0 || text.startsWith('null', at)) return null;
  return text.charCodeAt(at) === QUOTE ? stringAt(text, at) : compact(text, at);
}

/** String, String → a list of String, which is empty unless an array is there. */
export function jsonItems(path: string, text: string): string[] {
  const items: string[] = [];
  for (let at = firstMember(text, find(path, text), OPEN_ARRAY); at >= 0; at = nextMember(text, at)) {
    push(items, compact(text, at));
  }
  return items;
}
