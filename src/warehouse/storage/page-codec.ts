// One page of an array as bytes.
//
// Most pages hold codes, row numbers or times that lie close together, so each number is written as its difference from
// an earlier one, in as few bytes as that takes. Indexes hold pairs and trees hold entries of several parts, so the earlier
// number is in the same **lane**, a whole period before. With a period of 2,
//
//     1000, 7, 1001, 0, 1003, 6      becomes      1000, 7, +1, zero, +2, -1
//
// A token that comes again and again, as +1 does in a column of new codes, is written once with a count.
//
// A page has 1,024 numbers: a byte for its kind, a double, a byte for its period, and a body. Numbers that the body
// lacks are 0.
//
//   kind 0    All are the double.
//   kind 1    The body has them as doubles.
//   kind 2    The body has a LEB128 token for each: 0 for zero, 1 for null, or 3 plus the zigzag code of its difference
//             from an earlier number. That is the last one in its lane that was neither zero nor null, or at first the
//             double. The token 2 and a count stand for so many more of the last token.

import { NULL_CELL } from '../../engine/state/column.ts';
import { type NumberArray, PAGE_LENGTH } from '../../engine/state/numbers.ts';

export const CODEC = {
  PAGE_LENGTH,
  NULL_CELL,
  CONSTANT: 0,
  DOUBLES: 1,
  DIFFERENCES: 2,
  // The tokens for 0, for null, and for further copies of the last token. Any other is a difference.
  ZERO: 0,
  NULL: 1,
  AGAIN: 2,
  FIRST_DIFFERENCE: 3,
  // The first four bytes are left for the checksum. Then come the kind of page, one double, and the period.
  KIND_AT: 4,
  BASE_AT: 5,
  PERIOD_AT: 13,
  BODY_AT: 14,
  LONGEST_PERIOD: 255,
};
const { CONSTANT, DIFFERENCES, ZERO, NULL, AGAIN, FIRST_DIFFERENCE, KIND_AT, BASE_AT, PERIOD_AT, BODY_AT } = CODEC;

const lanes = new Float64Array(CODEC.LONGEST_PERIOD);

/** `page` may be short, and is then followed by zeros. It may repeat with one of `periods`. The result is valid until the next call. */
export const encodePage = newEncoder(CODEC);

/** `page` must hold zeros, and be wide enough. If it is short, the rest is left out. */
export function decodePage(bytes: Buffer, page: NumberArray): void {
  const base = bytes.readDoubleLE(BASE_AT);
  if (bytes[KIND_AT] === CONSTANT) page.fill(base);
  else if (bytes[KIND_AT] === DIFFERENCES) readDifferences(bytes, base, page);
  else for (let i = 0, at = BODY_AT; at < bytes.length; i++, at += 8) page[i] = bytes.readDoubleLE(at);
}

/** Another thread runs the text of this function, so it must name nothing else in this module. */
export function newEncoder(codec: typeof CODEC) {
  const { PAGE_LENGTH, NULL_CELL, CONSTANT, DOUBLES, DIFFERENCES, ZERO, NULL, AGAIN, FIRST_DIFFERENCE } = codec;
  const { KIND_AT, BASE_AT, PERIOD_AT, BODY_AT, LONGEST_PERIOD } = codec;
  /** Twice a smaller difference is still exact. */
  const FARTHEST = 2 ** 51;
  /** A period is judged by numbers that are this far apart. It is a prime, so that they fall in all the lanes. */
  const SAMPLE_STEP = 23;
  /** Stands for a token that is not small. */
  const LARGE = -1;
  // A token is written as a whole word, which may reach past its end.
  const scratch = Buffer.alloc(BODY_AT + 8 * PAGE_LENGTH + 4);
  const words = new DataView(scratch.buffer, scratch.byteOffset);
  const lanes = new Float64Array(LONGEST_PERIOD);
  return encode;

  function encode(page: NumberArray, periods: readonly number[]): Buffer {
    let base = 0;
    let same = 0;
    while (same < page.length && page[same] === page[0]) same++;
    if (same === page.length && (same === PAGE_LENGTH || !page[0])) return finish(CONSTANT, page[0] ?? 0, 0, BODY_AT);
    for (let i = 0; i < page.length && base === 0; i++) if (page[i] !== NULL_CELL) base = page[i];
    const period = bestPeriod(page, periods);
    const end = writeDifferences(page, base, period);
    if (end > 0) return finish(DIFFERENCES, base, period, end);
    for (let i = 0; i < page.length; i++) scratch.writeDoubleLE(page[i], BODY_AT + 8 * i);
    return finish(DOUBLES, 0, 0, BODY_AT + 8 * page.length);
  }

  function finish(kind: number, base: number, period: number, end: number): Buffer {
    scratch[KIND_AT] = kind;
    scratch.writeDoubleLE(base, BASE_AT);
    scratch[PERIOD_AT] = period;
    return scratch.subarray(0, end);
  }

  function bestPeriod(page: NumberArray, periods: readonly number[]): number {
    const first = Math.max(...periods);
    if (first > LONGEST_PERIOD) return 1;
    let best = 1;
    let leastBits = Number.POSITIVE_INFINITY;
    for (const period of periods) {
      let bits = 0;
      for (let i = first; i < page.length; i += SAMPLE_STEP) {
        const distance = Math.abs(page[i] - page[i - period]);
        if (page[i] !== 0) bits += distance < 2 ** 31 ? 32 - Math.clz32(distance) : 40;
      }
      if (bits < leastBits) [best, leastBits] = [period, bits];
    }
    return best;
  }

  /** Gives where the bytes end, or 0 if some number is not whole, or lies too far away. */
  function writeDifferences(page: NumberArray, base: number, period: number): number {
    if (!Number.isSafeInteger(base)) return 0;
    let { length } = page;
    while (length > 0 && page[length - 1] === 0) length--;
    lanes.fill(base, 0, period);
    let at = BODY_AT;
    let last = LARGE;
    let lastDifference = 0;
    let copies = 0;
    for (let i = 0, lane = 0; i < length; i++, lane = lane + 1 === period ? 0 : lane + 1) {
      const number = page[i];
      let token = number === 0 ? ZERO : NULL;
      let difference = 0;
      if (number !== 0 && number !== NULL_CELL) {
        const earlier = lanes[lane];
        // Most differences have at most 27 bits, and need only integer arithmetic.
        const small = ((number - earlier) << 5) >> 5;
        lanes[lane] = number;
        if (earlier + small === number) token = FIRST_DIFFERENCE + ((small << 1) ^ (small >> 31));
        else {
          token = LARGE;
          difference = number - earlier;
          if (!Number.isSafeInteger(number) || Math.abs(difference) >= FARTHEST) return 0;
        }
      }
      if (token === last && difference === lastDifference) {
        copies++;
        continue;
      }
      if (copies > 0) at = writeCopies(at, last, copies);
      copies = 0;
      last = token;
      lastDifference = difference;
      if (token !== LARGE) at = writeSmall(at, token);
      else {
        const large = FIRST_DIFFERENCE + 2 * Math.abs(difference) - Number(difference < 0);
        const high = Math.floor(large / 2 ** 28);
        // Telling the compiler that these are small integers spares boxing them for the call.
        at = high === 0 ? writeSmall(at, large | 0) : writeLarge(at, (large - high * 2 ** 28) | 0, high | 0);
      }
    }
    return copies > 0 ? writeCopies(at, last, copies) : at;
  }

  function writeCopies(at: number, token: number, copies: number): number {
    const isShort = copies === 1 && token !== LARGE && token < 128;
    return isShort ? writeSmall(at, token) : writeSmall(writeSmall(at, AGAIN), copies);
  }

  /** For a number below 2^28. It has no branch, since the lengths of tokens follow no pattern. */
  function writeSmall(at: number, number: number): number {
    const length = ((38 - Math.clz32(number | 1)) * 37) >> 8;
    const low = (number & 0x7f) | ((number << 1) & 0x7f00);
    const high = ((number << 2) & 0x7f0000) | ((number << 3) & 0x7f000000);
    words.setInt32(at, low | high | (0x808080 >> (32 - 8 * length)), true);
    return at + length;
  }

  /** `low` is the number's first 28 bits. */
  function writeLarge(at: number, low: number, high: number): number {
    for (let i = 0; i < 4; i++) scratch[at + i] = (low >> (7 * i)) | 128;
    return writeSmall(at + 4, high);
  }
}

function readDifferences(bytes: Buffer, base: number, page: NumberArray): void {
  const period = bytes[PERIOD_AT];
  lanes.fill(base, 0, period);
  let token = ZERO;
  let difference = 0;
  let isCount = false;
  for (let i = 0, lane = 0, at = BODY_AT; at < bytes.length; ) {
    let byte = bytes[at++];
    const isOdd = byte & 1;
    let read = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes[at++];
      read += (byte & 127) * scale;
    }
    let copies = 1;
    if (isCount) {
      copies = read | 0;
      isCount = false;
    } else if (read === AGAIN) {
      isCount = true;
      continue;
    } else {
      token = read;
      difference = isOdd ? (read - FIRST_DIFFERENCE) / 2 : (FIRST_DIFFERENCE - 1 - read) / 2;
    }
    for (const end = Math.min(i + copies, page.length); i < end; i++, lane = lane + 1 === period ? 0 : lane + 1) {
      if (token >= FIRST_DIFFERENCE) page[i] = lanes[lane] += difference;
      else if (token === NULL) page[i] = NULL_CELL;
    }
  }
}
