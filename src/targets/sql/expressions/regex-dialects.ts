// PostgreSQL and Spark have regular expressions of their own. A pattern is written for them with each set of characters
// and each anchor spelled out, and its matches are used only where all engines are bound to find the same ones.
import {
  FAIL,
  type Instruction,
  MATCH,
  type Regex,
  RUNE,
  regexOf,
  successors,
} from '../../../core/values/regex-program.ts';

type Range = readonly [first: number, last: number];

const LAST_RUNE = 0x10ffff;
/** PostgreSQL counts no further in a repeat. */
const MAX_REPEAT = 255;
/** Comparing the choices of a larger program would take long. */
const MAX_COMPARED_INSTRUCTIONS = 1000;

/** A piece of a valid pattern: quoted text, an escape, a class, the start of a group, a repeat, or one character. */
const TOKEN =
  /\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]|\(\?P?<\w+>|\(\?[a-zA-Z-]*[:)]|(?:[*+?]|\{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\})\??|./gsu;

export const tokensOf = (pattern: string): string[] => pattern.match(TOKEN) ?? [];
const isRepeat = (token = '') => /^([*+?]|\{\d)/.test(token);
const isCapture = (token: string) => /^\(($|\?P?<)/.test(token);

function rangesOf({ runes }: Instruction): Range[] {
  return Array.from({ length: runes.length / 2 }, (_, i) => [runes[2 * i], runes[2 * i + 1]]);
}

function complement(ranges: readonly Range[]): Range[] {
  const gaps = [...ranges, [LAST_RUNE + 1]].map(([first], i): Range => [i ? ranges[i - 1][1] + 1 : 0, first - 1]);
  return gaps.filter(([first, last]) => first <= last);
}

function firstRune(pattern: string): Instruction | undefined {
  return regexOf(pattern).instructions.find(({ op }) => op >= RUNE);
}

/** The characters that an instruction takes. One that ignores case has just one of them, but its negation lists the rest. */
function charactersOf(instruction: Instruction | undefined): Range[] {
  if (!instruction) return [];
  const { runes, arg } = instruction;
  if (runes.length !== 1) return rangesOf(instruction);
  if (arg === 0) return [[runes[0], runes[0]]];
  return complement(rangesOf(firstRune(`(?i)[^\\x{${runes[0].toString(16)}}]`) as Instruction));
}

export interface Spelling {
  character(hex: string): string;
  readonly textEnd: string;
}

function setOf(ranges: readonly Range[], spelling: Spelling): string {
  const one = (rune: number) => {
    const character = String.fromCodePoint(rune);
    return /\w/.test(character) ? character : spelling.character(rune.toString(16));
  };
  const listed = (own: readonly Range[]) => own.map(([a, b]) => (a === b ? one(a) : `${one(a)}-${one(b)}`)).join('');
  if (ranges.length === 1 && ranges[0][0] === ranges[0][1]) return listed(ranges);
  const others = complement(ranges);
  const isNegated = ranges.length === 0 || (others.length > 0 && others.length < ranges.length);
  return isNegated ? `[^${listed(others)}]` : `[${listed(ranges)}]`;
}

/** A pattern with the same matches and groups in another engine's syntax, or null if it has none here. */
export function respelled(pattern: string, spelling: Spelling): string | null {
  const tokens = tokensOf(pattern);
  const flags = /^\(\?[is]+\)$/.test(tokens[0]) ? tokens.shift() : '';
  const word = '[0-9A-Z_a-z]';
  const anchors = new Map([
    ['^', '^'],
    ['\\A', '^'],
    ['$', spelling.textEnd],
    ['\\z', spelling.textEnd],
    ['\\b', `(?:(?<=${word})(?!${word})|(?<!${word})(?=${word}))`],
  ]);
  const pieces = tokens.map((token, i) => {
    if (isCapture(token)) return '(';
    if (token === '(?:' || token === ')' || token === '|') return token;
    if (/^(\(|\\[BQ])/.test(token)) return null;
    if (isRepeat(token)) return token.match(/\d+/g)?.some((count) => Number(count) > MAX_REPEAT) ? null : token;
    if (anchors.has(token)) return isRepeat(tokens[i + 1]) ? null : anchors.get(token);
    return setOf(charactersOf(firstRune(flags + token)), spelling);
  });
  return pieces.includes(null) ? null : pieces.join('');
}

/** Engines differ in what a group holds when it is repeated, and in whether a lazy repeat bears on the whole pattern. */
function hasPlainRepeats(pattern: string): boolean {
  const tokens = tokensOf(pattern);
  const capturesBefore: number[] = [];
  let captures = 0;
  return tokens.every((token, i) => {
    if (token.startsWith('(') && !token.endsWith(')')) capturesBefore.push(captures);
    if (isCapture(token)) captures++;
    if (token === ')') return capturesBefore.pop() === captures || tokens[i + 1] === '?' || !isRepeat(tokens[i + 1]);
    return !isRepeat(token) || token.length === 1 || !token.endsWith('?');
  });
}

/** Whether the next character leaves one way to go on from an instruction, and ending the match is the last choice. */
function hasOneWay({ instructions }: Regex, from: number): boolean {
  const seen = new Set<number>();
  const taken: Range[] = [];
  let mayEnd = false;
  for (const pending = [from]; pending.length > 0; ) {
    const at = pending.pop() as number;
    const instruction = instructions[at];
    if (instruction.op === FAIL) continue;
    if (seen.has(at) || mayEnd) return false;
    seen.add(at);
    mayEnd = instruction.op === MATCH;
    if (instruction.op >= RUNE) taken.push(...charactersOf(instruction));
    else pending.push(...successors(instruction).reverse());
  }
  return taken.sort(([a], [b]) => a - b).every(([first], i) => i === 0 || taken[i - 1][1] < first);
}

/** Whether RE2's preferred match is also the longest, which PostgreSQL takes, and can be cut into groups in only one way. */
export function isUnambiguous(pattern: string): boolean {
  const regex = regexOf(pattern);
  if (regex.instructions.length > MAX_COMPARED_INSTRUCTIONS || !hasPlainRepeats(pattern)) return false;
  const afterRunes = regex.instructions.flatMap(({ op, out }) => (op >= RUNE ? [out] : []));
  return [...new Set([regex.start, ...afterRunes])].every((from) => hasOneWay(regex, from));
}
