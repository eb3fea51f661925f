// The parsers of what people type into the explorer, and of what programs ask the service.
import { afterAll, expect, test, vi } from 'vitest';
import {
  BOOL,
  bag,
  DATE,
  decimal,
  FLOAT,
  INT,
  nullable,
  record,
  STRING,
  TIMESTAMP,
} from '../../src/core/typed/type.ts';
import { Refused } from '../../src/tools/explorer/refused.ts';
import { levelNamed } from '../../src/tools/explorer/requests.ts';
import { readingOf } from '../../src/tools/explorer/rows/conditions.ts';
import { levelId } from '../../src/tools/explorer/trace/protocol.ts';
import { formatFor } from '../../src/tools/service/formats.ts';
import { ViewQuery } from '../../src/tools/service/query.ts';
import { fuzz } from './fuzzing.ts';
import { fuzzParser, joined } from './parsers.ts';

const FILTER_PIECES = [...'<>=!≤.,\'"‘’-e1 ', '..', ' and ', '&&', 'null', 'between ', '= ', 'e999'];

for (const [name, type, cell, samples] of [
  ['whole numbers', INT, 7, ['> 5 and <= 1,000', '5..10', 'not null']],
  ['decimals', decimal(2), 150, ['between 1.5 and 2e3', '!= 1.234']],
  ['floats', FLOAT, 0.5, ['>= -.5 < 1e3']],
  ['times', TIMESTAMP, 0, ['2024-01..2024-03', '< 2024/1/31 9:30:00.5 +01']],
  ['texts', STRING, 'a', ["= 'it''s' and != b", '> a < “b”', 'a..b']],
]) {
  fuzzParser(`filters of ${name}`, 200, {
    samples,
    pieces: FILTER_PIECES,
    refusal: Refused,
    parse(bytes) {
      const { test } = readingOf({ column: 0, text: bytes.toString() }, type);
      expect([typeof test(cell), typeof test(null)]).toEqual(['boolean', 'boolean']);
    },
  });
}

fuzz(
  'a quoted filter finds just its text',
  200,
  (random) => joined(random, FILTER_PIECES, 5),
  (text) => {
    const { test } = readingOf({ column: 0, text: `= '${text.replaceAll("'", "''")}'` }, STRING);
    expect([test(text), test(`${text}!`)]).toEqual([true, false]);
  },
);

test('a filter as long as a request takes linear time', () => {
  expect(() => readingOf({ column: 0, text: '=‘'.repeat(250_000) }, INT)).toThrow(Refused);
  expect(() => readingOf({ column: 0, text: `2024-01-31${' '.repeat(1_000_000)}a\nb` }, DATE)).toThrow(Refused);
});

const location = { hash: '' };
vi.stubGlobal('location', location).stubGlobal('addEventListener', () => {});
afterAll(() => vi.unstubAllGlobals());
const { currentPlace, fragmentOf } = await import('../../src/tools/explorer/page/place.ts');

fuzzParser("the explorer's address", 200, {
  samples: ['#node=view:v&tab=chart&where.a+b=%3E5&desc=a&page=2&x=a&query=t%3B&1.where.n=1&2.summaries=on'],
  pieces: [...'&=.+#1', '%26', '%ff', '&sort=', '&where.', '&3.page='],
  parse(bytes) {
    location.hash = bytes.toString();
    location.hash = fragmentOf(currentPlace());
    expect(fragmentOf(currentPlace())).toBe(location.hash);
  },
});

const FIELDS = {
  n: INT,
  p: decimal(2),
  w: FLOAT,
  b: BOOL,
  d: DATE,
  t: TIMESTAMP,
  'a b': nullable(STRING),
  l: bag(INT),
};
const VIEW = bag(record(Object.keys(FIELDS), Object.values(FIELDS)));

fuzzParser("the service's queries", 500, {
  samples: ['n=-1&p=1.50&w=1e3&b=true&_limit=5', 'd=2024-01-31&t=2024-01-31T09:30:00%2B01&a+b&after=x'],
  pieces: [...'&=+_.-e0<>l', '%26', '%ff', '%00', 'null', 'limit', 'e999'],
  refusal: Refused,
  parse(bytes) {
    const read = (query: string) => new ViewQuery(query, VIEW, ['limit', 'after']);
    const query = read(bytes.toString('latin1'));
    const next = read(query.with('after', 'next'));
    expect([next.filters, next.parameters]).toEqual([query.filters, { ...query.parameters, after: 'next' }]);
  },
});

fuzzParser('`Accept` headers', 100, {
  samples: ['text/*;q=0.5, application/json; q=0, */*;q=0.1'],
  pieces: [...',;*/', 'q=', 'text/csv'],
  refusal: Refused,
  parse: (bytes) => formatFor(undefined, bytes.toString('latin1')),
});

fuzzParser("a trace's level", 200, {
  samples: [levelId({ subject: { node: 'view:v', token: '1', filters: [{ column: 0, text: 'a' }] }, path: ['0'] })],
  pieces: [...'[]{},":', 'null', '1', '%22'],
  refusal: Refused,
  parse: (bytes) => levelNamed(bytes.toString()),
});
