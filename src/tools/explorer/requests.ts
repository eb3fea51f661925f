// Checks that a request's JSON has the form that its call expects.
import { AGGREGATES, TIME_UNITS } from './chart/protocol.ts';
import { MAX_PAGE_ROWS } from './limits.ts';
import type { Calls } from './protocol.ts';
import { Refused } from './refused.ts';
import { DOWNLOAD_FORMATS } from './rows/calls.ts';
import { type LevelName, levelFields } from './trace/protocol.ts';

type Reader<T> = (input: unknown, place: string) => T;

function misfit(place: string, expected: string): never {
  throw new Refused(400, `${place} must be ${expected}`);
}

const text: Reader<string> = (input, place) => (typeof input === 'string' ? input : misfit(place, 'a string'));
const flag: Reader<boolean> = (input, place) => (typeof input === 'boolean' ? input : misfit(place, 'true or false'));
const count: Reader<number> = (input, place) =>
  Number.isSafeInteger(input) && (input as number) >= 0 ? (input as number) : misfit(place, 'a whole number from 0');
const pageSize: Reader<number> = (input, place) =>
  count(input, place) <= MAX_PAGE_ROWS ? (input as number) : misfit(place, `at most ${MAX_PAGE_ROWS}`);

function optional<T>(read: Reader<T>): Reader<T | undefined> {
  return (input, place) => (input === undefined || input === null ? undefined : read(input, place));
}

function oneOf<T extends string>(words: readonly T[]): Reader<T> {
  return (input, place) => words.find((word) => word === input) ?? misfit(place, `one of ${words.join(', ')}`);
}

function listOf<T>(read: Reader<T>): Reader<T[]> {
  return (input, place) =>
    Array.isArray(input) ? input.map((item, i) => read(item, `${place}[${i}]`)) : misfit(place, 'an array');
}

function object<T>(fields: { [Name in keyof T]: Reader<T[Name]> }): Reader<T> {
  return (input, place) => {
    if (typeof input !== 'object' || input === null || Array.isArray(input)) misfit(place, 'an object');
    const given = new Map(Object.entries(input));
    const readers = Object.entries<Reader<unknown>>(fields);
    return Object.fromEntries(readers.map(([name, read]) => [name, read(given.get(name), `${place}.${name}`)])) as T;
  };
}

const paging = { offset: optional(count), limit: optional(pageSize) };
const sort = optional(object({ column: count, descending: optional(flag) }));
const filters = optional(listOf(object({ column: count, text })));
const part = object({ column: text, unit: optional(oneOf(TIME_UNITS)), tokens: listOf(text), isRest: optional(flag) });
const subject = { node: text, token: optional(text), filters, parts: optional(listOf(part)) };

export function levelNamed(id: string): LevelName {
  return object({ subject: object(subject), path: listOf(text) })(levelFields(id), 'the level in this address');
}

export const REQUESTS: { [Name in keyof Calls]: Reader<Calls[Name]['request']> } = {
  graph: object({}),
  rows: object({ node: text, ...paging, sort, search: optional(text), filters }),
  summaries: object({ node: text, filters }),
  cells: object({ node: text, tokens: listOf(text), columns: listOf(count) }),
  download: object({ node: text, sort, filters, format: oneOf(DOWNLOAD_FORMATS) }),
  trace: object({
    ...subject,
    figure: optional(text),
    isSummed: optional(flag),
    limit: optional(pageSize),
    limits: optional(listOf(object({ grid: text, limit: pageSize }))),
  }),
  chart: object({
    node: text,
    filters,
    x: optional(text),
    y: optional(text),
    series: optional(text),
    aggregate: optional(oneOf(AGGREGATES)),
  }),
  origins: object({ node: text, column: count }),
  missing: object({ node: text, filters: listOf(object({ column: count, text })) }),
  details: object({ node: text }),
  query: object({ text }),
};
