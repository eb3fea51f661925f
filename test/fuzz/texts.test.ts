// The parsers behind the functions on text.
import { expect, test } from 'vitest';
import { FIRST_DAY, LAST_DAY } from '../../src/core/values/calendar.ts';
import { addExact } from '../../src/core/values/exact.ts';
import { jsonItems, jsonText } from '../../src/core/values/json.ts';
import { like } from '../../src/core/values/like.ts';
import { LONGEST_MOMENT, readSpelledMoment } from '../../src/core/values/moment.ts';
import { LONGEST_NUMBER, readSpelledNumeral } from '../../src/core/values/numeral.ts';
import { textToDate, textToDecimal, textToFloat, textToInt, textToTimestamp } from '../../src/core/values/reading.ts';
import { extract, extractAll, matches, replaceMatches } from '../../src/core/values/regex.ts';
import { dateToTimestamp, SECOND } from '../../src/core/values/time.ts';
import {
  CODES,
  formatDate,
  MAX_PATTERN_LENGTH,
  parseTimestamp,
  unknownDirective,
} from '../../src/core/values/time-pattern.ts';
import { dateToString, timestampToString } from '../../src/core/values/time-text.ts';
import { open } from '../../src/index.ts';
import { readMoment } from '../../src/io/readers/cells/moment.ts';
import { readNumeral } from '../../src/io/readers/cells/numeral.ts';
import { fuzz } from './fuzzing.ts';
import { fuzzParser, joined } from './parsers.ts';

fuzzParser('numerals', 1000, {
  samples: ['-1234.5', '1,234', '1.234.567,89', '(2.75)', '$ 5', '1.5e-3', '007', '12 %', '9007199254740993', '.5'],
  pieces: [...'0019.,-+e()$%’ １', '000', ',000', '.000', 'e999'],
  parse(bytes) {
    const text = bytes.toString();
    const [whole, decimal, float] = [textToInt(text), textToDecimal(text), textToFloat(text)];
    if (whole !== null) expect(decimal).not.toBe(null);
    if (whole !== null && float !== null) expect(float).toBe(Number(whole));
    if (bytes.length <= LONGEST_NUMBER) expect(readNumeral(bytes, 0, bytes.length)).toEqual(readSpelledNumeral(text));
  },
});

fuzzParser('dates and times', 1000, {
  samples: [
    '2024-02-29T09:30:00.123456Z',
    '31.01.2024 23:59:59',
    '01/02/2024',
    'Mon, 5 Feb 24 9:30 pm +01:00',
    '20240131',
  ],
  pieces: [...'0123569-/.:TZ, ', '0000', '9999', '24', '60', 'May', '+23:59', '-23'],
  parse(bytes) {
    const text = bytes.toString();
    const [day, moment] = [textToDate(text), textToTimestamp(text)];
    if (day !== null) expect(textToDate(dateToString(day))).toBe(day);
    if (moment !== null) expect(textToTimestamp(timestampToString(moment))).toBe(moment);
    if (bytes.length > LONGEST_MOMENT) return;
    expect(structuredClone(readMoment(bytes, 0, bytes.length))).toEqual(readSpelledMoment(text));
  },
});

const PATTERN_PIECES = [...Object.keys(CODES), ...'-:/ .([\\0', '%%', '😀'];

fuzzParser('date patterns', 200, {
  samples: ['%Y-%m-%d %H:%M:%S.%f%z', '%a, %d %b %y %I:%M %p'],
  pieces: PATTERN_PIECES,
  parse(bytes) {
    const pattern = bytes.toString();
    if (pattern.length > MAX_PATTERN_LENGTH || unknownDirective(pattern) !== null) return;
    parseTimestamp(pattern, `${formatDate(pattern, 123_456_789)}!`);
  },
});

test('a date pattern with many fractions takes linear time, and a very long one is refused', async () => {
  expect(parseTimestamp('%f '.repeat(100), `${'1234567 '.repeat(100)}!`)).toBe(null);
  expect(parseTimestamp('%f '.repeat(100), '1234567 '.repeat(100))).toBe(123_456);
  const run = (await open()).run(`parseDate '${'%d'.repeat(40_000)}' '01'`);
  await expect(run).rejects.toThrow('takes a pattern of at most 1,000 characters');
});

fuzz(
  'a pattern that has every part of a moment reads what it has written',
  200,
  (random) => {
    const codes = ['%Y', ...random.pick([['%j'], ['%m', '%d'], ['%d', '%B']]), '%H', '%M', '%S', '%f'];
    const day = dateToTimestamp(random.between(FIRST_DAY, LAST_DAY));
    return {
      pattern: codes.map((code) => joined(random, PATTERN_PIECES, 2) + code).join(''),
      moment: addExact(day, random.between(0, 86_399) * SECOND + random.pick([0, 1, 120_000, 999_999])),
    };
  },
  ({ pattern, moment }) => expect(parseTimestamp(pattern, formatDate(pattern, moment))).toBe(moment),
);

fuzz(
  '`like` matches as the regular expression of its pattern does',
  1000,
  (random) => [joined(random, [...'%%_ab😀'], 5), joined(random, [...'aab😀\n'], 5)],
  ([pattern, text]) => {
    const expression = new RegExp(`^${pattern.replaceAll('%', '.*').replaceAll('_', '.')}$`, 'su');
    expect(like(pattern, text)).toBe(expression.test(text));
  },
);

fuzzParser('regular expressions', 300, {
  samples: ['(?i)(?P<word>[a-z]+)\\s*(\\d{1,3})?', '^a|b*?$|\\bé.', '(?s:.)[^\\pL]\\x{1F600}'],
  pieces: [...'()[]{}|*+?^$.', '(?:', '(?m)', '\\b', '\\B', '\\z', '\\Q', '{0}', '{2,}', '[[:alpha:]]', '\\C', '(?U)'],
  parse(bytes) {
    const [pattern, text] = [bytes.toString(), 'ab 12\né😀 B'];
    expect(extractAll(pattern, text).length > 0).toBe(matches(pattern, text));
    expect(extract(pattern, text)).toBe(extractAll(pattern, text)[0] ?? null);
    expect(replaceMatches(pattern, '$0', text)).toBe(text);
  },
});

const DOCUMENT = '{"a": [1, {"b c": [true, "x"]}], "": {"0": null}}';

fuzzParser('JSON paths', 300, {
  samples: ['$.a[1]."b c"[#-1]', 'a[-2]', '$'],
  pieces: [...'$.[]"#-*0a', '[0]', '.""', '\\"'],
  parse(bytes) {
    for (const item of jsonItems(bytes.toString(), DOCUMENT)) JSON.parse(item);
    jsonText(bytes.toString(), DOCUMENT);
  },
});

fuzz(
  'a quoted key of a JSON path finds any key',
  200,
  (random) => joined(random, [...'$.[]"\\*\n😀a'], 4),
  (key) => expect(jsonText(`$."${key.replace(/["\\]/g, '\\$&')}"`, JSON.stringify({ [key]: 'found' }))).toBe('found'),
);
