import { isUtf8 } from 'node:buffer';
import { parse } from 'lossless-json';
import { escapeControls } from '../../diagnostics/display.ts';
import { failureAt, showText } from '../messages.ts';
import { type Datum, Fields, WrittenNumber } from '../nested/datum.ts';
import { ENCODING_HINT } from '../text-stream.ts';

/**
 * An object lists keys such as `"2024"` before all others, unless they are marked. The mark is half a character, which
 * no key may hold.
 */
const KEY_OF_DIGITS = /([{,]\s*")(?=\d+"\s*:)/g;
const MARK = '\ud800';

const SURROGATE_ESCAPE = /\\ud[89a-f]/i;
const ESCAPE = /\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\./gi;

/** The object in these bytes, which start on `line`. */
export function parseRow(bytes: Buffer, file: string, line: number): Fields {
  const text = bytes.toString();
  const failure = (offset: number, code: string, message: string, hint?: string) =>
    failureAt(file, line + text.slice(0, offset).split(/\r\n?|\n/).length - 1, code, message, hint);

  if (!isUtf8(bytes))
    throw failure(text.indexOf('\ufffd'), 'bad-encoding', 'the text is not valid UTF-8', ENCODING_HINT);
  for (const { 1: half, index } of SURROGATE_ESCAPE.test(text) ? text.matchAll(ESCAPE) : []) {
    if (half) throw failure(index, 'bad-json', `${half} is only half of a character`);
  }
  try {
    const parsed = parseExactly(text);
    const marked = text.replace(KEY_OF_DIGITS, `$1${MARK}`);
    return toDatum(marked === text ? parsed : parseExactly(marked)) as Fields;
  } catch (error) {
    if (error instanceof RepeatedKey) {
      throw failure(error.offset, 'repeated-key', `the key ${showText(error.key)} has two values in one object`);
    }
    if (!(error instanceof SyntaxError)) throw error;
    const [, problem = error.message, offset = 0] = /^(.*) at position (\d+)$/s.exec(error.message) ?? [];
    const reason = escapeControls(problem[0].toLowerCase() + problem.slice(1, 200));
    const [near] = text.slice(Number(offset)).split(/[\r\n]/, 1);
    throw failure(Number(offset), 'bad-json', `this is not valid JSON at ${showText(near)}: ${reason}`);
  }
}

class RepeatedKey {
  constructor(
    readonly key: string,
    readonly offset: number,
  ) {}
}

function parseExactly(text: string): unknown {
  return parse(text, null, {
    parseNumber: (number) => new WrittenNumber(number),
    onDuplicateKey: ({ key, position }) => {
      throw new RepeatedKey(key, position);
    },
  });
}

function toDatum(parsed: unknown): Datum {
  if (typeof parsed !== 'object' || parsed === null || parsed instanceof WrittenNumber) return parsed as Datum;
  if (Array.isArray(parsed)) return parsed.map(toDatum);
  return new Fields(Object.keys(parsed).map(unmarked), Object.values(parsed).map(toDatum));
}

function unmarked(key: string): string {
  return key[0] === MARK && key[1] <= '9' ? key.slice(1) : key;
}
