// The texts that people type to search and filter, as tests of a cell.

import { showCell } from '../../../core/conversions/show.ts';
import { isMoment, isNumber } from '../../../core/typed/build.ts';
import type { Type } from '../../../core/typed/type.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import type { Filter } from '../protocol.ts';
import { Refused } from '../refused.ts';
import { type Comparison, isNull, type Operand, type Operator, parseFilter } from './filter-syntax.ts';
import { folded, isText, type Meaning, meaningOf, type Unreadable } from './operands.ts';

type Test = (cell: Value) => boolean;

/** A filter as it has been read. */
export interface Reading {
  readonly test: Test;
  /** Says how it was read, where something else may have been meant. */
  readonly note?: string;
  /** A note that is due only if the filter keeps a cell that passes this test. */
  readonly surprise?: { readonly test: Test; readonly note: string };
  /** The text that it looks for. If nothing is found, something like it may be there. */
  readonly sought?: string;
  /** The value that it is meant to leave out. If every row passes, that was probably mistyped. */
  readonly unwanted?: string;
}

/** What each operator accepts of the order of a cell against its operand. */
const ACCEPTS: Record<Operator, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '!=': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

const MOST_DATES_REMEMBERED = 100_000;
/** What may be a piece of a number or a time as the grid shows it. */
const PIECE_OF_NUMBER = /^-?\d*(?:\.\d*)?(?:e[-+]?\d*)?$/i;
const PIECE_OF_TIME = /^[-:.\d t]+$/i;

/** A test for cells that contain `part`. Null if no value of the type can, so that the column need not be read. */
export function containing(part: string, type: Type): Test | null {
  if (isNumber(type) && !PIECE_OF_NUMBER.test(part)) return null;
  if (isMoment(type) && !PIECE_OF_TIME.test(part)) return null;
  const lower = folded(isMoment(type) ? part.replace(' ', 'T') : part);
  const test: Test = (cell) => cell !== null && folded(showCell(cell, type)).includes(lower);
  return type.kind === 'date' ? remembering(test) : test;
}

/** Caches a test's answers. A column has few distinct dates, and turning one into text is slow. */
function remembering(test: Test): Test {
  const known = new Map<Value, boolean>();
  return (cell) => {
    const passes = known.get(cell) ?? test(cell);
    if (known.size < MOST_DATES_REMEMBERED) known.set(cell, passes);
    return passes;
  };
}

export function readingOf({ column, text }: Filter, type: Type): Reading {
  const syntax = parseFilter(text, isText(type));
  return 'bare' in syntax ? bareReading(syntax.bare, type, column) : allOf(syntax.comparisons, type, column);
}

function refusal({ text }: Operand, { expected, hint }: Unreadable, column: number): Refused {
  return new Refused(400, `'${text}' is not ${expected}`, { hint, column });
}

/** A value without an operator keeps the cells that are that value or, except for a period, that contain its text. */
function bareReading(operand: Operand, type: Type, column: number): Reading {
  const { text } = operand;
  const meaning = meaningOf(operand, type);
  const contains = containing(text, type);
  if ('expected' in meaning) {
    const startsWord = ['true', 'false'].some((word) => word.startsWith(text.toLowerCase()));
    if (!contains || (type.kind === 'bool' && !startsWord)) throw refusal(operand, meaning, column);
    return { test: contains, note: type.kind === 'bool' ? undefined : 'read as a part of the text that is shown' };
  }
  const equals: Test = (cell) => cell !== null && meaning.order(cell) === 0;
  if (!contains || text === '' || isMoment(type) || type.kind === 'bool') return { test: equals, note: meaning.note };
  if (isText(type)) return { test: contains, sought: text };
  return {
    test: (cell) => equals(cell) || contains(cell),
    note: meaning.note,
    surprise: {
      test: (cell) => !equals(cell),
      note: `numbers that contain ${text} pass too; write = ${text} for it alone`,
    },
  };
}

function allOf(comparisons: readonly Comparison[], type: Type, column: number): Reading {
  if (comparisons.length === 0) return { test: () => true, note: 'without a value, this keeps every row' };
  const meanings = comparisons.map(({ operator, operand }) => {
    if (isNull(operand)) {
      if (!isBound(operator)) return null;
      throw new Refused(400, 'nothing is less or greater than null', { hint: 'write null or not null', column });
    }
    const meaning = meaningOf(operand, type);
    if ('expected' in meaning) throw refusal(operand, meaning, column);
    return meaning;
  });
  const tests = comparisons.map(({ operator }, i) => testOf(operator, meanings[i]));
  const [first] = comparisons;
  const test: Test = tests.length === 1 ? tests[0] : (cell) => tests.every((each) => each(cell));
  return {
    test,
    note: noteOn(comparisons, meanings, type),
    sought: isText(type) && first.operator === '=' ? first.operand.text : undefined,
    unwanted: first.operator === '!=' && !isNull(first.operand) ? first.operand.text : undefined,
  };
}

const isBound = (operator: Operator) => operator !== '=' && operator !== '!=';

/** A null differs from every value, and is neither less nor greater. */
function testOf(operator: Operator, meaning: Meaning | null): Test {
  const accepts = ACCEPTS[operator];
  if (!meaning) return (cell) => accepts(cell === null ? 0 : 1);
  return (cell) => (cell === null ? operator === '!=' : accepts(meaning.order(cell)));
}

function noteOn(comparisons: readonly Comparison[], meanings: (Meaning | null)[], type: Type): string | undefined {
  if (isText(type) && comparisons.some(({ operator }) => isBound(operator))) {
    const read = comparisons.map(({ operator, operand }) => `${operator} '${operand.text}'`).join(' and ');
    return `read as ${read}, in the order of text; put it all in quotes to look for these very signs`;
  }
  const [low, high] = ['>', '<'].map((sign) => comparisons.findIndex(({ operator }) => operator.startsWith(sign)));
  const [from, to] = [meanings[low], meanings[high]];
  // A period may start before the lower bound and still end after it.
  if (from && to && compare(from.start, to.start) > 0 && !(isMoment(type) && to.order(from.start) === 0))
    return `the lower bound, ${comparisons[low].operand.text}, is above the upper, ${comparisons[high].operand.text}`;
  return meanings.find((meaning) => meaning?.note)?.note;
}
