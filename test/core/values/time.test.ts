import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FIRST_DAY, fromCalendar, LAST_DAY, toCalendar } from '../../../src/core/values/calendar.ts';
import * as p from '../../../src/core/values/primitives.ts';
import { hasTimePart, unknownDirective } from '../../../src/core/values/time-pattern.ts';
import { readIsoDate, stringToTimestamp } from '../../../src/core/values/time-text.ts';
import { canonical, holds } from './oracles.ts';

const MS_PER_DAY = 86_400_000;
const date = readIsoDate;
const moment = stringToTimestamp;
const shownDate = (x) => (x === null ? null : p.dateToString(x));
const shownMoment = (x) => (x === null ? null : p.timestampToString(x));
const days = fc.oneof(fc.integer({ min: FIRST_DAY, max: LAST_DAY }), fc.integer({ min: -104_260, max: 104_260 }));
const instants = fc
  .tuple(days, fc.integer({ min: 0, max: MS_PER_DAY - 1 }), fc.integer({ min: 0, max: 999 }))
  .map(([day, ms, micros]) => ({
    js: new Date(day * MS_PER_DAY + ms),
    micros,
    value: canonical(BigInt(day * MS_PER_DAY + ms) * 1000n + BigInt(micros)),
  }));

test('the calendar agrees with JavaScript on every day of a 400-year cycle, and at both ends', () => {
  const wrong = [];
  for (const first of [FIRST_DAY, -20_000, LAST_DAY - 146_097]) {
    for (let x = first; x <= first + 146_097; x++) {
      const js = new Date(x * MS_PER_DAY);
      const { year, month, day } = toCalendar(x);
      const right = year === js.getUTCFullYear() && month === js.getUTCMonth() + 1 && day === js.getUTCDate();
      if (!right || fromCalendar(year, month, day) !== x || p.weekday(x) % 7 !== js.getUTCDay()) wrong.push(x);
    }
  }
  expect(wrong).toEqual([]);
  expect([FIRST_DAY, LAST_DAY].map(shownDate)).toEqual(['0001-01-01', '9999-12-31']);
});

test('the parts and the text of a timestamp agree with JavaScript', () => {
  holds(instants, ({ js, micros, value }) => {
    const iso = `${js.toISOString().slice(0, -1)}${String(micros).padStart(3, '0')}`.replace('.000000', '');
    const day = p.timestampToDate(value);
    expect([p.year(day), p.month(day), p.day(day)]).toEqual([
      js.getUTCFullYear(),
      js.getUTCMonth() + 1,
      js.getUTCDate(),
    ]);
    expect([p.hour(value), p.minute(value), p.second(value)]).toEqual([
      js.getUTCHours(),
      js.getUTCMinutes(),
      js.getUTCSeconds(),
    ]);
    expect(p.timestampToString(value)).toBe(iso);
    expect(moment(iso)).toBe(value);
    expect(p.formatDate('%Y-%m-%dT%H:%M:%S', value)).toBe(iso.slice(0, 19));
    expect(p.parseTimestamp('%Y-%m-%dT%H:%M:%S', iso.slice(0, 19))).toBe(moment(iso.slice(0, 19)));
    expect(p.startOfTimestamp('hour', value)).toBe(moment(`${iso.slice(0, 13)}:00`));
    expect(p.startOfTimestamp('minute', value)).toBe(moment(iso.slice(0, 16)));
  });
});

test('the last microsecond of a day belongs to it', () => {
  holds(days, (day) => {
    expect(p.timestampToDate(p.addExact(p.dateToTimestamp(day), MS_PER_DAY * 1000 - 1))).toBe(day);
  });
});

test.each([
  ['2024-01-31', '2024-01-31T00:00:00'],
  ['2024-01-31 23:30', '2024-01-31T23:30:00'],
  ['2024-01-31T23:30:00-02:00', '2024-02-01T01:30:00'],
  ['2024-01-31T00:00:00.5+0530', '2024-01-30T18:30:00.500000'],
  ['2024-01-31 12:00:00+01', '2024-01-31T11:00:00'],
  ['2024-01-31T00:00:00.123456000Z', '2024-01-31T00:00:00.123456'],
  ['2024-01-31T00:00:00.1234569', '2024-01-31T00:00:00.123456'],
  ['0001-01-01T00:00:00+00:01', null],
  ['9999-12-31T23:59:59-00:01', null],
  ['2024-01-31T24:00:00', null],
  ['2024-01-31T10:00:60', null],
  ['2024-01-31T', null],
  ['2023-02-29', null],
  ['1900-02-29', null],
  ['0000-12-31', null],
  ['2024-1-31', null],
  ['2024-01-3x', null],
  ['2024/01/31', null],
  ['', null],
])('%j reads as %j', (text, expected) => {
  expect(shownMoment(moment(text))).toBe(expected);
});

test('adding months stops at the last day, and keeps the time', () => {
  expect([1, 13, -2, -24].map((n) => shownDate(p.addMonths(n, date('2024-01-31'))))).toEqual([
    '2024-02-29',
    '2025-02-28',
    '2023-11-30',
    '2022-01-31',
  ]);
  expect(shownMoment(p.addMonthsToTimestamp(1, moment('1500-01-31T09:30:00.000001')))).toBe(
    '1500-02-28T09:30:00.000001',
  );
  expect(shownMoment(p.addDaysToTimestamp(-1, moment('1970-01-01T09:30')))).toBe('1969-12-31T09:30:00');
  expect(shownMoment(p.addSeconds(-1, 0))).toBe('1969-12-31T23:59:59');
});

test('leaving the years 1 to 9999 gives null', () => {
  for (const n of [1, Number.MAX_SAFE_INTEGER, 10n ** 400n]) {
    for (const add of [p.addDays, p.addMonths]) expect([add(n, LAST_DAY), add(-n, FIRST_DAY)]).toEqual([null, null]);
    for (const add of [p.addSeconds, p.addDaysToTimestamp, p.addMonthsToTimestamp]) {
      expect([add(n, moment('9999-12-31T23:59:59')), add(-n, moment('0001-01-01'))]).toEqual([null, null]);
    }
  }
});

test('differences are the second minus the first, in whole units', () => {
  expect(p.daysBetween(date('2024-01-31'), date('2025-01-31'))).toBe(366);
  expect([1_999_999, -1_999_999, -1].map((to) => p.secondsBetween(0, to))).toEqual([1, -1, 0]);
  expect(p.secondsBetween(moment('0001-01-01'), moment('9999-12-31'))).toBe((LAST_DAY - FIRST_DAY) * 86_400);
});

test('startOf', () => {
  const starts = ['year', 'quarter', 'month', 'week', 'day'].map((unit) =>
    shownDate(p.startOfDate(unit, date('1969-06-01'))),
  );
  expect(starts).toEqual(['1969-01-01', '1969-04-01', '1969-06-01', '1969-05-26', '1969-06-01']);
});

test.each([
  ['%d/%m/%Y', '29/02/2024', '2024-02-29'],
  ['%d/%m/%Y', '1/2/2024', '2024-02-01'],
  ['%d/%m/%Y', '29/02/2023', null],
  ['%d/%m/%Y', '01/02/24', null],
  ['%d/%m/%Y', '01/02/2024 ', null],
  ['%Y%m%d', '20241101', '2024-11-01'],
  ['%Y%m%d', '2024111', null],
  ['%m', '03', '1970-03-01'],
  ['😀%%d %Y', '😀%d 2024', '2024-01-01'],
  ['%Y %Y', '2024 2025', null],
])('the pattern %j reads %j as %j', (pattern, text, expected) => {
  expect(shownDate(p.parseDate(pattern, text))).toBe(expected);
});

test('patterns can be checked beforehand', () => {
  expect(['%Y%%q', '%q', '100%', '%😀'].map(unknownDirective)).toEqual([null, '%q', '%', '%😀']);
  expect(['%Y-%m-%d H', '%%H', '%M'].map(hasTimePart)).toEqual([false, false, true]);
  expect(p.formatDate('%%Y 😀 %Y%%', 0)).toBe('%Y 😀 1970%');
});
