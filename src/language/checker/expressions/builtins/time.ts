import {
  call,
  constant,
  each,
  int,
  isMoment,
  orEmpty,
  unlessNull,
  widenPresent,
} from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import type { PrimitiveName } from '../../../../core/typed/primitives.ts';
import { NOW } from '../../../../core/typed/time.ts';
import { DATE, INT, list, nullable, STRING, TIMESTAMP, type Type } from '../../../../core/typed/type.ts';
import { DATE_UNITS, TIME_UNITS } from '../../../../core/values/time.ts';
import { CODES, hasTimePart, MAX_PATTERN_LENGTH, unknownDirective } from '../../../../core/values/time-pattern.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';
import { listed, mismatchHint, snippet, stringLiteral } from '../../context/wording.ts';
import { showLimit } from '../../limits.ts';

/** Checks for a Date or a Timestamp. A bottom type counts as a Date. */
function moment(it: Operation, arg: Argument, wanted = 'a Date or Timestamp'): Expr {
  const value = it.matching(arg, wanted, isMoment, (found) => mismatchHint(found, DATE));
  return value.type.kind === 'timestamp' ? value : widenPresent(value, DATE);
}

function dateOf(it: Operation, arg: Argument, wanted?: string): Expr {
  const value = moment(it, arg, wanted);
  return value.type.kind === 'timestamp' ? call('timestampToDate', DATE, value) : value;
}

export function timestampOf(it: Operation, arg: Argument, wanted?: string): Expr {
  return widenPresent(moment(it, arg, wanted), TIMESTAMP);
}

export function refuseMoment(it: Operation, arg: Argument, text: string, { kind }: Type): never {
  const example = kind === 'date' ? "'2024-01-31'" : "'2024-01-31T09:30:00'";
  const hint = /^\d{4}-\d\d-\d\d$/.test(text)
    ? 'the calendar has no such day'
    : `write it like ${example}, or read another form with \`parseDate\``;
  return it.refuse('invalid-date', `cannot read ${stringLiteral(text)} as a ${kind}`, [arg], { hint });
}

function conversion(type: Type, fromText: PrimitiveName, fromMoment: typeof dateOf): Implementation {
  return (it, arg) => {
    const { value, syntax } = arg;
    if (value.kind === 'function' || value.type.kind !== 'string')
      return fromMoment(it, arg, 'a String, Date or Timestamp');
    const read = call(fromText, nullable(type), value);
    if (read.kind === 'constant' && read.value !== null) return constant(type, read.value);
    return syntax?.kind === 'string' ? refuseMoment(it, arg, syntax.text, type) : read;
  };
}

function pattern(it: Operation, arg: Argument): string {
  const text = it.literal(arg, STRING, 'a pattern') as string;
  if (text.length > MAX_PATTERN_LENGTH)
    return it.refuse('limit', `takes a pattern of at most ${showLimit(MAX_PATTERN_LENGTH)} characters`, [arg]);
  const unknown = unknownDirective(text);
  if (unknown === null) return text;
  const hint = `a pattern may have ${listed([...Object.keys(CODES), '%%'].map(snippet))}`;
  return it.refuse('invalid-pattern', `does not know ${snippet(unknown)}`, [arg], { hint });
}

function parseDate(it: Operation, patternArg: Argument, text: Argument): Expr {
  const format = pattern(it, patternArg);
  const args = [constant(STRING, format), it.string(text)];
  return hasTimePart(format)
    ? call('parseTimestamp', nullable(TIMESTAMP), ...args)
    : call('parseDate', nullable(DATE), ...args);
}

function startOf(it: Operation, unitArg: Argument, arg: Argument): Expr {
  const unit = it.literal(unitArg, STRING, 'a unit') as string;
  if (DATE_UNITS.includes(unit)) return call('startOfDate', DATE, constant(STRING, unit), dateOf(it, arg));
  if (TIME_UNITS.includes(unit))
    return call('startOfTimestamp', TIMESTAMP, constant(STRING, unit), timestampOf(it, arg));
  return refuseUnit(it, unitArg, unit, [...DATE_UNITS, ...TIME_UNITS]);
}

function refuseUnit(it: Operation, arg: Argument, unit: string, units: readonly string[]): never {
  const hint = `the units are ${listed(units.map(stringLiteral))}`;
  return it.refuse('invalid-unit', `has no unit ${stringLiteral(unit)}`, [arg], { hint });
}

function monthsBetween(from: Expr, to: Expr): Expr {
  const change = (part: 'year' | 'month') => call('subtractExact', INT, call(part, INT, to), call(part, INT, from));
  return call('addExact', INT, call('multiplyExact', INT, change('year'), int(12)), change('month'));
}

/** The length of each of `DATE_UNITS`, in days or in months. */
const UNIT_LENGTHS: Record<string, number> = { day: 1, week: 7, month: 1, quarter: 3, year: 12 };

/** It counts along a `range`, which every target can use as a generator. */
function dateRange(it: Operation, unitArg: Argument, ...ends: Argument[]): Expr {
  const unit = it.literal(unitArg, STRING, 'a unit') as string;
  if (!DATE_UNITS.includes(unit)) refuseUnit(it, unitArg, unit, DATE_UNITS);
  const [first, last] = ends.map((end) => call('startOfDate', DATE, constant(STRING, unit), dateOf(it, end)));
  const isInDays = unit === 'day' || unit === 'week';
  const distance = isInDays ? call('daysBetween', INT, first, last) : monthsBetween(first, last);
  const length = UNIT_LENGTHS[unit];
  const byLength = (primitive: 'div' | 'multiplyExact', n: Expr) =>
    length === 1 ? n : call(primitive, INT, n, int(length));
  const steps = orEmpty(call('range', list(INT), int(0), byLength('div', distance)));
  // Where `first` is null there are no steps, so what stands in for it is never seen.
  const start = first.type.nullable ? call('coalesce', DATE, first, constant(DATE, 0)) : first;
  const dates = each('step', steps, (step) =>
    call(isInDays ? 'addDays' : 'addMonths', DATE, byLength('multiplyExact', step), start),
  );
  return unlessNull(distance, dates);
}

/** The result is null when it leaves the calendar. */
function shift(primitive: 'addDays' | 'addMonths'): Implementation {
  return (it, countArg, arg) => {
    const [count, from] = [it.int(countArg), moment(it, arg)];
    return call(from.type.kind === 'date' ? primitive : `${primitive}ToTimestamp`, nullable(from.type), count, from);
  };
}

function part(primitive: PrimitiveName, of: typeof dateOf): Implementation {
  return (it, ...args) => call(primitive, INT, ...args.map((arg) => of(it, arg)));
}

export const TIME: Record<string, Implementation> = {
  now: () => NOW,
  date: conversion(DATE, 'textToDate', dateOf),
  timestamp: conversion(TIMESTAMP, 'textToTimestamp', timestampOf),
  formatDate: (it, format, arg) =>
    call('formatDate', STRING, constant(STRING, pattern(it, format)), timestampOf(it, arg)),
  parseDate,
  year: part('year', dateOf),
  month: part('month', dateOf),
  day: part('day', dateOf),
  weekday: part('weekday', dateOf),
  hour: part('hour', timestampOf),
  minute: part('minute', timestampOf),
  second: part('second', timestampOf),
  addDays: shift('addDays'),
  addMonths: shift('addMonths'),
  addSeconds: (it, count, arg) => call('addSeconds', nullable(TIMESTAMP), it.int(count), timestampOf(it, arg)),
  daysBetween: part('daysBetween', dateOf),
  secondsBetween: part('secondsBetween', timestampOf),
  monthsBetween: (it, from, to) => monthsBetween(dateOf(it, from), dateOf(it, to)),
  startOf,
  dateRange,
};
