// Scans JSON text without building its values, and without recursion. A function that gives an end gives -1 for invalid text.
import { tick } from './limits.ts';

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_ARRAY = 0x5b;
export const OPEN_OBJECT = 0x7b;
/** Each closing bracket's code is this much above its opening one's. */
export const TO_CLOSING = 2;
const COLON = 0x3a;
const BACKSLASH = 0x5c;

/** Half of a surrogate pair is no character, so its escape is valid only beside the other half. */
const ESCAPE =
  /\\(?:["\\/bfnrt]|u(?![dD][89a-fA-F])[\da-fA-F]{4}|u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2})/y;
const WORD = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

function endOf(token: RegExp, text: string, start: number): number {
  token.lastIndex = start;
  return token.test(text) ? token.lastIndex : -1;
}

export function afterBlanks(text: string, start: number): number {
  let at = start;
  for (; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit !== 0x20 && unit !== 0x0a && unit !== 0x0d && unit !== 0x09) break;
  }
  return at;
}

export function endOfString(text: string, start: number): number {
  for (let at = start + 1; at >= 0 && at < text.length; ) {
    const unit = text.charCodeAt(at);
    if (unit === QUOTE) return at + 1;
    if (unit < 0x20) break;
    at = unit === BACKSLASH ? endOf(ESCAPE, text, at) : at + 1;
  }
  return -1;
}

/** Passes a key, its colon, and the blanks around that. */
export function afterKey(text: string, start: number): number {
  const end = text.charCodeAt(start) === QUOTE ? endOfString(text, start) : -1;
  if (end < 0) return -1;
  const colon = afterBlanks(text, end);
  return text.charCodeAt(colon) === COLON ? afterBlanks(text, colon + 1) : -1;
}

const shallowBrackets = /* @__PURE__ */ new Uint8Array(256);

export function endOfValue(text: string, start: number): number {
  let open = shallowBrackets;
  let depth = 0;
  for (let at = start; at >= 0; ) {
    tick();
    const first = text.charCodeAt(at);
    let isComplete = true;
    if (first === OPEN_ARRAY || first === OPEN_OBJECT) {
      at = afterBlanks(text, at + 1);
      isComplete = text.charCodeAt(at) === first + TO_CLOSING;
      if (isComplete) at++;
      else {
        if (depth === open.length) {
          const deeper = new Uint8Array(2 * depth);
          deeper.set(open);
          open = deeper;
        }
        open[depth++] = first;
      }
    } else {
      at = first === QUOTE ? endOfString(text, at) : endOf(WORD, text, at);
    }
    while (isComplete) {
      if (at < 0 || depth === 0) return at;
      at = afterBlanks(text, at);
      const unit = text.charCodeAt(at++);
      isComplete = unit === open[depth - 1] + TO_CLOSING;
      if (isComplete) depth--;
      else if (unit === COMMA) at = afterBlanks(text, at);
      else return -1;
    }
    if (open[depth - 1] === OPEN_OBJECT) at = afterKey(text, at);
  }
  return -1;
}

export function isJson(text: string): boolean {
  const end = endOfValue(text, afterBlanks(text, 0));
  return end >= 0 && afterBlanks(text, end) === text.length;
}
