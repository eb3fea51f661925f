// A regular expression, as the program that re2js compiles it to.
import type { RE2JS } from 're2js';
import { Failure } from './failure.ts';
import loadRe2 from './lazy/re2.ts';
import { memoizedByText } from './memoized.ts';

/** The most characters in a pattern, and the most instructions once its repeats are written out. */
const MAX_PATTERN_SIZE = 20_000;

/** The operations of re2js's instructions. Those from `RUNE` on take one character. */
export const ALT = 1;
export const ALT_MATCH = 2;
export const CAPTURE = 3;
export const EMPTY_WIDTH = 4;
export const FAIL = 5;
export const MATCH = 6;
export const RUNE = 8;
export const RUNE1 = 9;
export const RUNE_ANY = 10;
export const RUNE_ANY_NOT_NL = 11;

export interface Instruction {
  readonly op: number;
  readonly out: number;
  /** The second choice of an `ALT`, the slot of a `CAPTURE`, or the conditions of an `EMPTY_WIDTH`. */
  readonly arg: number;
  /** One code point, or the first and last of each range. */
  readonly runes: ArrayLike<number>;
  matchRune(rune: number): boolean;
}

export interface Regex {
  readonly compiled: RE2JS;
  readonly instructions: readonly Instruction[];
  readonly start: number;
  readonly groups: number;
  /** What every match begins with. */
  readonly prefix: string;
  /** Numbers the instructions that can be reached in several ways. It has -1 for the others. */
  readonly joins: Int32Array;
  readonly joinCount: number;
}

/** The instructions that may come next, the preferred one first. */
export function successors({ op, out, arg }: Instruction): number[] {
  if (op === MATCH || op === FAIL) return [];
  return op === ALT || op === ALT_MATCH ? [out, arg] : [out];
}

function tooLarge(): Failure {
  const limit = MAX_PATTERN_SIZE.toLocaleString('en-US');
  return new Failure('limit', `it has more than ${limit} parts, once its repeats are written out`);
}

function compile(pattern: string): RE2JS {
  if (pattern.length > MAX_PATTERN_SIZE) throw tooLarge();
  const { RE2JS, RE2JSSyntaxException } = loadRe2();
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (!(error instanceof RE2JSSyntaxException)) throw error;
    const part = error.input && error.input.length <= 40 ? ` in \`${error.input}\`` : '';
    throw new Failure('invalid-pattern', error.error + part);
  }
}

/** Throws a `Failure` that says what is wrong with a bad pattern. */
export const regexOf = /* @__PURE__ */ memoizedByText(1024, (pattern): Regex => {
  const compiled = compile(pattern);
  const { prog, prefix } = compiled.re2();
  const instructions: Instruction[] = prog.inst;
  if (instructions.length > MAX_PATTERN_SIZE) throw tooLarge();
  const ways = new Int32Array(instructions.length);
  for (const next of [prog.start, ...instructions.flatMap(successors)]) ways[next]++;
  let joinCount = 0;
  const joins = ways.map((count) => (count > 1 ? joinCount++ : -1));
  return { compiled, instructions, start: prog.start, groups: compiled.groupCount(), prefix, joins, joinCount };
});

/** Whether some match passes only instructions that are `allowed`. */
export function canMatchBy({ instructions, start }: Regex, allowed: (instruction: Instruction) => boolean): boolean {
  const reached = new Set([start]);
  for (const at of reached) {
    if (instructions[at].op === MATCH) return true;
    if (allowed(instructions[at])) for (const next of successors(instructions[at])) reached.add(next);
  }
  return false;
}

/** Whether the pattern has a first group that may take no part in a match. */
export function mayLackGroup(regex: Regex): boolean {
  return regex.groups > 0 && canMatchBy(regex, ({ op, arg }) => op !== CAPTURE || arg !== 2);
}
