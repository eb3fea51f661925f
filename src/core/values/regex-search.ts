// Finds the matches of a regular expression one after another. RE2 starts afresh for each, so that `a*b|a` takes quadratic
// time on a run of `a`s. This search backtracks, and keeps from one match to the next where it has failed. It therefore
// tries each instruction about once at each offset, however many matches there are.
import { Failure } from './failure.ts';
import { reserveMemory, tick } from './limits.ts';
import {
  ALT,
  ALT_MATCH,
  CAPTURE,
  EMPTY_WIDTH,
  FAIL,
  MATCH,
  type Regex,
  RUNE,
  RUNE_ANY,
  RUNE_ANY_NOT_NL,
  RUNE1,
} from './regex-program.ts';
import { widthAt } from './text.ts';

const MAX_SEARCH_BYTES = 1_073_741_824;
const NEWLINE = 10;
const STEPS_PER_TICK = 256;

/** Searches never overlap, so those of short texts share their arrays. */
const SHARED_LENGTH = 4096;
const sharedTried = /* @__PURE__ */ new Int32Array(SHARED_LENGTH);
const sharedStack = /* @__PURE__ */ new Int32Array(SHARED_LENGTH);

function allocate(length: number): Int32Array<ArrayBuffer> {
  if (4 * length > MAX_SEARCH_BYTES) {
    const message = 'the search for a pattern would need more than 1 GiB';
    throw new Failure('limit', message, 'use a simpler pattern, or `split` the text first');
  }
  reserveMemory(4 * length);
  return new Int32Array(length);
}

function isWord(unit: number): boolean {
  return (unit >= 48 && unit <= 57) || (unit >= 65 && unit <= 90) || (unit >= 97 && unit <= 122) || unit === 95;
}

/** RE2's bits for the start and end of a line, the start and end of the text, a word's boundary, and none. */
function conditionsAt(text: string, offset: number): number {
  const [before, after] = [text.charCodeAt(offset - 1), text.charCodeAt(offset)];
  const starts = offset === 0 ? 1 | 4 : before === NEWLINE ? 1 : 0;
  const ends = offset === text.length ? 2 | 8 : after === NEWLINE ? 2 : 0;
  return starts | ends | (isWord(before) === isWord(after) ? 32 : 16);
}

export class Search {
  /** Where the latest match starts and ends, and then each of its groups. They are -1 for a group that took no part. */
  private readonly slots: number[] = [];
  /** A bit for each offset and each join of the program. */
  private readonly tried: Int32Array;
  /** Pairs: an instruction and an offset to go on from, or a slot's complement and the value to give back to it. */
  private stack = sharedStack;
  private from = 0;
  private steps = 0;

  constructor(
    private readonly regex: Regex,
    private readonly text: string,
  ) {
    const length = Math.ceil(((text.length + 1) * regex.joinCount) / 32);
    this.tried = length <= SHARED_LENGTH ? sharedTried.fill(0, 0, length) : allocate(length);
  }

  get start(): number {
    return this.slots[0];
  }

  get end(): number {
    return this.slots[1];
  }

  /** Group 0 is the whole match. */
  group(index: number): string | null {
    const start = this.slots[2 * index];
    return start < 0 ? null : this.text.slice(start, this.slots[2 * index + 1]);
  }

  /** Moves to the next match, if there is one. After an empty match it passes over one character. */
  next(): boolean {
    const { regex, text, slots, tried } = this;
    for (let slot = 0; slot < 2 * regex.groups + 2; slot++) slots[slot] = -1;
    for (let start = this.from; start <= text.length; start += widthAt(text, start)) {
      if (regex.prefix !== '') start = text.indexOf(regex.prefix, start);
      if (start < 0) break;
      const end = this.matchFrom(start);
      if (end < 0) continue;
      slots[0] = start;
      slots[1] = end;
      this.from = end > start ? end : end + widthAt(text, end);
      // What was tried beyond the match has failed, but what was tried at its end may have led to it.
      for (let bit = end * regex.joinCount; bit < (end + 1) * regex.joinCount; bit++) {
        tried[(bit / 32) | 0] &= ~(1 << bit);
      }
      return true;
    }
    return false;
  }

  /** Where the preferred match that begins at `start` ends, or -1. */
  private matchFrom(start: number): number {
    const { text, slots, tried } = this;
    const { instructions, joins, joinCount } = this.regex;
    let at = this.regex.start;
    let offset = start;
    let height = 0;
    for (;;) {
      if (++this.steps === STEPS_PER_TICK) {
        this.steps = 0;
        tick();
      }
      const instruction = instructions[at];
      let { op } = instruction;
      if (joins[at] >= 0) {
        const bit = offset * joinCount + joins[at];
        const word = (bit / 32) | 0;
        if (tried[word] & (1 << bit)) op = FAIL;
        tried[word] |= 1 << bit;
      }
      let goesOn = op !== FAIL;
      if (op >= RUNE) {
        const rune = offset < text.length ? (text.codePointAt(offset) as number) : -1;
        if (rune < 0) goesOn = false;
        else if (op === RUNE1) goesOn = rune === instruction.runes[0];
        else if (op === RUNE_ANY_NOT_NL) goesOn = rune !== NEWLINE;
        else goesOn = op === RUNE_ANY || instruction.matchRune(rune);
        offset += rune > 0xffff ? 2 : 1;
      } else if (op === ALT || op === ALT_MATCH) {
        height = this.push(height, instruction.arg, offset);
      } else if (op === CAPTURE) {
        height = this.push(height, ~instruction.arg, slots[instruction.arg]);
        slots[instruction.arg] = offset;
      } else if (op === EMPTY_WIDTH) {
        goesOn = (instruction.arg & ~conditionsAt(text, offset)) === 0;
      } else if (op === MATCH) {
        return offset;
      }
      at = instruction.out;
      while (!goesOn) {
        if (height === 0) return -1;
        offset = this.stack[--height];
        at = this.stack[--height];
        goesOn = at >= 0;
        if (!goesOn) slots[~at] = offset;
      }
    }
  }

  private push(height: number, first: number, second: number): number {
    if (height === this.stack.length) {
      const larger = allocate(2 * height);
      larger.set(this.stack);
      this.stack = larger;
    }
    this.stack[height] = first;
    this.stack[height + 1] = second;
    return height + 2;
  }
}
