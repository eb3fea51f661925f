import type { Columns } from './expressions-check.ts';

const texts = (...items: string[]) => `[${items.map((it) => `'${it.replaceAll("'", "''")}'`)}]`;
const each = (functions: string, operands: string) => functions.split(' ').map((name) => `${name} ${operands}`);
const COMPARISONS = each('(=) (!=) (<) (<=) (>) same lesser greater (??)', 'a b');

const INTS = '[0, 1, -1, 2, 7, -7, 3000000000, -2147483648]';
const LARGE =
  '[0, -1, 3, 10, 9007199254740993, -9007199254740995, 9223372036854775807, 4611686018427388417, 123456789012345677]';
const FLOATS = '[0e0, 1e0, -1e0, 1e-1, -2.5e0, 3e0, 1e200, -1e-200, 5e-324, 1e-162, 3e-162, 1e308, maxNum, minNum]';
const WORDS = texts(
  '',
  'a',
  'B',
  'ab',
  'aba',
  'é',
  '😀',
  '\uffee',
  'a😀b',
  '%',
  'a_b',
  '_',
  '\\',
  'a\\%',
  'a\nb',
  'a ',
);
const DATES =
  "map (lambda s. date s) ['0001-01-01', '0099-03-31', '1582-10-10', '1969-12-31', '2024-01-31', '2024-02-29', '2023-12-31', '9999-12-31']";
const MOMENTS =
  "map (lambda s. timestamp s) ['0001-01-01T00:00:00.5', '1969-12-31T23:59:59.999999', '2024-03-31T02:30:00', '2024-01-31T13:04:05.12', '9999-12-31T23:59:59.000001']";
const COUNTS =
  '[0, 1, -1, 13, -25, 86401, 3652058, -3652058, 119987, 315537897599, -315537897599, 9223372036854775807]';
export const AWKWARD_TEXT = "it's \\ \\' \"$" + '{x}" $$ $1 :name ; -- /* \n\r\t\u2028 `';

export const CASES: Record<string, [Columns, string[]]> = {
  logic: [
    { a: ['Bool', '[true, false]'], b: ['Bool', '[true, false]'] },
    [
      ...COMPARISONS,
      'a and b',
      'a or b',
      'not a',
      'not (a and b)',
      'a = null',
      'a != null',
      'if a then b else not b',
      'toString a',
      '(a = true) = (b < a)',
      'a != true',
      'null',
      'if a then null else 1',
    ],
  ],
  'whole numbers': [
    { a: ['Int', INTS], b: ['Int', INTS] },
    [
      ...COMPARISONS,
      ...each('(+) (-) (*) (/) (div) (mod)', 'a b'),
      'divide 0 a b',
      'divide 3 a b',
      '-a',
      'a - -1',
      'abs a',
      'a div 2',
      'a mod (-2)',
      'a div 0',
      '7 mod b',
      'a / 3',
      'toFloat a',
      'toString a',
      'round 2 a',
      'a * 1.50',
      'a + 0.5',
      '(if a > b then 2000000000 else 1) * 2',
      'a = 1 or a = 7 or b = 2 or a = -1',
      'member [1, 7] a',
      'not (member [1, null] a)',
      'between 0 b a',
      'if a < 0 then 1 else if b < 0 then a else null',
    ],
  ],
  'large numbers': [
    { a: ['Int', LARGE], b: ['Int', LARGE] },
    [
      'a / b',
      'a mod b',
      'a div b',
      'toFloat a',
      'a * 1.000000001 / b',
      'a * 1000000.000000001 / (b * 0.7)',
      '(-9223372036854775807 - 1) mod b',
      'divide 0 a b',
    ],
  ],
  decimals: [
    {
      a: ['Decimal(2)', '[0, 0.05, -0.05, 0.5, -0.5, 2.5, -2.45, 1, 100, 123456789012345.67]'],
      b: ['Decimal(9)', '[0, 0.000000001, -0.5, 3, 1234.123456789]'],
    },
    [
      ...COMPARISONS,
      ...each('(+) (-) (*) (/)', 'a b'),
      ...each('floor ceil toInt toFloat toString abs', 'a'),
      'toString b',
      'toFloat (a * b)',
      'toString (a * b)',
      'round 0 a',
      'round 1 a',
      'round 4 a',
      'divide 2 b a',
      'divide 1 a 10',
      '-a',
      'a * 100',
      'a * 0.01',
      '(1 - a) * 1.0',
      'a = 0.5 or a = 1',
      'toString (if a > b then 1.5 else 2)',
      'toString (a ?? 0)',
      'a < 123456789012345678901234567890.5',
    ],
  ],
  floats: [
    { a: ['Float', FLOATS], b: ['Float', FLOATS] },
    [
      ...COMPARISONS,
      ...each('(+) (-) (*) (/)', 'a b'),
      '-a',
      'abs a',
      'sqrt a',
      'a * 1e300',
      '1e300 / a',
      '5e-324 + a',
      'a / 0',
      '((a * b + a) * b - a) / (a * a + b)',
    ],
  ],
  'floats as digits': [
    {
      a: [
        'Float',
        '[0e0, 1e0, 100e0, 5e-1, -5e-1, 2.5e0, 1.005e0, -2.675e0, 1e-7, 5e-7, 1.2345678901234567e-6, 5e-324, 0.49999999999999994e0, 0.30000000000000004e0, 1e7, 123456789012345.67e0, 1e15, 4503599627370497e0, 2.82879384806159e17, -1.2345678901234568e18]',
      ],
    },
    [
      ...each('floor ceil toInt toString', 'a'),
      'round 0 a',
      'round 2 a',
      'round 6 a',
      'toString (a * 1000)',
      'toString (a * 1e200)',
    ],
  ],
  'numbers from text': [
    {
      a: [
        'String',
        texts(
          '',
          '1',
          '+1',
          '-0',
          '007',
          ' 1',
          '1\n',
          '1.',
          '.5',
          '1.50',
          '1e3',
          '1E+2',
          '1e999',
          '1e-999',
          '-1e-999',
          '1e99999999',
          '0e99999999',
          '1e-99999999',
          '5e-324',
          '1.7976931348623157e308',
          'NaN',
          'inf',
          '0x1',
          '1_0',
          '1d',
          '１',
          '-9223372036854775808',
        ),
      ],
    },
    ['if abs (toFloat a) < 1e19 and toFloat a != null then toInt a else null', 'toFloat a'],
  ],
  'decimals from text': [
    { a: ['String', texts('', '1', '+1.5', '-2.675', '0.004999', '007.10', '1.', '1e3', ' 1', `0.${'9'.repeat(50)}`)] },
    ['round 2 (toDecimal a)', 'round 0 (toDecimal a)'],
  ],
  text: [
    { a: ['String', WORDS], b: ['String', WORDS] },
    [
      ...COMPARISONS,
      ...each('(++) contains startsWith endsWith like indexOf', 'a b'),
      "replace a '\\1$1' b",
      'padLeft 5 a b',
      'head (split a b)',
      'last (split a b)',
      'size (split a b)',
      "head (skip 1 (split 'b' a))",
      "last (split '' a)",
      'length a',
      "a < 'a'",
      "like 'a%' a",
      "lesser 'B' a",
      `a ++ ${texts(AWKWARD_TEXT).slice(1, -1)}`,
    ],
  ],
  'case and blanks': [
    {
      a: [
        'String',
        texts(
          '',
          'Abc',
          'Straße',
          'ǆ ǅ ŉ ﬁ ᾳ ᾼ ΐ և',
          'İı',
          'ΟΔΟΣ ΣΑΣ. Σ ΑΣΣ',
          'éÉ𐐀𐐨',
          ' a b ',
          '\t\n\v\f\r a\u00a0\u2003\u2028\u3000\ufeff',
          '\u0085a\u200b',
          '  ',
        ),
      ],
    },
    ['upper a', 'lower a', 'trim a', "upper a < 'a'", 'lower (upper a) = lower a'],
  ],
  'patterns and hashes': [
    { s: ['String', texts('', 'a?id=42&b', 'ann@x bo@y', "É'1\\ 22\n", '😀')] },
    [
      'md5 s',
      'sha256 s',
      "md5 s < 'a'",
      "matches '(?i)^[a-zé]+(@|'')' s",
      "matches '\\d$' s",
      "extract 'id=(?<id>\\d+)' s",
      "extract '^.' s",
      "last (extractAll '\\d+' s)",
      "replaceMatches '(\\w+)@\\S+' '$10\\1$$'';--' s",
    ],
  ],
  'time zones': [
    {
      t: [
        'Timestamp',
        `(map timestamp ${texts('2025-11-02T01:30:00.5', '2025-11-02T06:00:00', '2025-03-09T02:30:00', '2025-03-09T03:00:00', '2011-12-30T12:00:00', '0001-01-01', '9999-12-31T23:00:00')})`,
      ],
    },
    ['America/New_York', 'pacific/apia', 'Asia/Kolkata', 'UTC'].flatMap((zone) =>
      each('toZone fromZone', `'${zone}' t`),
    ),
  ],
  'places in text': [
    {
      a: ['Int', '[0, 1, 2, -1, 9, 9223372036854775807, -9223372036854775807]'],
      b: ['Int', '[0, 1, 3, -1, 9223372036854775807]'],
      s: ['String', texts('', 'a😀e\u0301d')],
    },
    [
      'substring a b s',
      'substring 2 b s',
      'substring a 2 s',
      'substring 0 3 s',
      'substring 2 (-1) s',
      "padLeft (a mod 10) 'x😀' s",
    ],
  ],
  characters: [
    { a: ['Int', '[-1, 10, 65, 233, 55295, 55296, 57343, 65279, 65534, 128512, 1114111, 1114112, 9999999999]'] },
    ["'x' ++ chr a"],
  ],
  dates: [
    { a: ['Date', DATES], b: ['Date', DATES] },
    [
      ...COMPARISONS,
      'daysBetween a b',
      ...each('year month day weekday toString timestamp', 'a'),
      ...each("'year' 'quarter' 'month' 'week' 'day'", 'a').map((it) => `startOf ${it}`),
      "a < '1582-10-11'",
      "formatDate '%d/%m/%Y' a",
    ],
  ],
  timestamps: [
    { a: ['Timestamp', MOMENTS], b: ['Timestamp', MOMENTS] },
    [
      ...COMPARISONS,
      'secondsBetween a b',
      'daysBetween a b',
      ...each('hour minute second date toString', 'a'),
      "startOf 'hour' a",
      "startOf 'minute' a",
      "a < '2024-01-31T13:04:05.13'",
      ...each("'%Y-%m-%dT%H:%M:%S' '%%Y''x%S%S' '%Y-' '' 'x'", 'a').map((it) => `formatDate ${it}`),
    ],
  ],
  'sums of time': [
    { n: ['Int', COUNTS], d: ['Date', DATES], m: ['Timestamp', MOMENTS] },
    [
      ...each('addDays addMonths', 'n d'),
      ...each('addDays addMonths addSeconds', 'n m'),
      ...['1', '(-1)', '9999999999999'].flatMap((n) => [...each('addDays addMonths', `${n} d`), `addSeconds ${n} m`]),
      'addDays 1 (addMonths 1 (addDays n d))',
    ],
  ],
  'time from text': [
    {
      a: [
        'String',
        texts(
          '',
          '2024-02-29',
          '2023-02-29',
          '1900-02-29',
          '0000-01-01',
          '2024-13-01',
          '2024-04-31',
          '2024-1-5',
          '2024-01-05\n',
          '2024-01-05T10:30',
          '2024-01-05 24:00',
          '2024-01-05t10:30:60',
          '2024-01-05T10:30:01,25Z',
          '2024-01-05T10:30:01.1234560',
          '2024-01-05T10:30:01.1234567',
          '2024-01-05T23:30-0130',
          '2024-01-05T00:30+01',
          '2024-01-05T00:30+24:00',
          '0001-01-01T00:30+01:00',
          '9999-12-31T23:30-01:00',
          '5.1.2024 9:05',
          '5x1x2024 9:05',
          '20240105',
          '2024015',
          '11 11',
          '11 12',
          '(%)',
          '11',
        ),
      ],
    },
    [
      'date a',
      'timestamp a',
      ...['%Y-%m-%d', '%d.%m.%Y %H:%M', '%Y%m%d', '%m %m', '(%%)', '%d1'].map((pattern) => `parseDate '${pattern}' a`),
    ],
  ],
  'long operands in joins': [
    { a: ['Int', '[0, 1, 2, 4]'], s: ['String', "['', '2024-01-05', 'ß']"] },
    [
      'size [x | x <- t; x.a / a > 1.5]',
      'size [x | x <- t; x.a / 2 = a / 4]',
      'size [x | x <- t; date x.s = date s; upper x.s = upper s]',
      'avg [x.a | x <- t; x.s = s]',
      'variance [x.a | x <- t; x.s = s]',
      'median [toFloat x.a | x <- t; x.s = s]',
    ],
  ],
  tuples: [
    { a: ['Int', '[1, 2]'], b: ['String', "['a', 'B']"], c: ['Bool', '[true, false]'] },
    [
      "{a, b} < {1, 'a'}",
      "{b, a} >= {'B', null}",
      '{a, {b, c}} = {1, {null, true}}',
      "(if c then {a, b} else null) <= {2, 'B'}",
      "fst (lesser {a, b} {2, 'B'})",
      "snd (greater (if c then {a, b} else null) {1, 'a'})",
      "member [{1, 'a'}, {2, null}] {a, b}",
      "size [x | {x, y} <- [{1, 'a'}, {2, 'B'}, null]; x = a or y = b]",
      'sum [x | x <- [a, 1, 2]]',
      'max [a, 1]',
      'head [x | x <- [a, 3]; x > 1]',
      'count [a, null, 1]',
      "any (lambda p. like p b) ['a%', 'b']",
      'all (lambda x. x > 1) [a, 2]',
      "join '-' [b, null, 'x']",
      'join b [toString x | x <- [a, 2]; x > 1]',
      'fold id (*) 1 [a, 3]',
      'size [{x, y} | x <- [a, 1]; y <- [1, 2]; x < y]',
    ],
  ],
};

/** The last digit of these depends on the engine's library of mathematics. */
export const TRANSCENDENTAL: [Columns, string[]] = [
  {
    a: ['Float', `${FLOATS} ++ [709e0, 710e0, -744e0, -746e0]`],
    b: ['Float', '[0e0, 1e0, -1e0, 5e-1, 2e0, -3e0, 1e308, 5e-324]'],
  },
  ['exp a', 'ln a', 'pow a b', 'pow 2 a', 'pow a 2'],
];

export const NESTED: [Columns, string[]] = [
  { a: ['Decimal(2)', '[0, 1.5]'], m: ['Timestamp', MOMENTS], s: ['String', "['', 'x']"] },
  ["(`it's`: a, m, inner: {s, date m})", 'if a > 0 then {a, m} else null'],
];
