import fc from 'fast-check';

const joined = (piece, maxLength: number) => fc.array(piece, { maxLength }).map((pieces) => pieces.join(''));

const ATOMS = 'a a b b c é 😀 k . \\d \\w \\s \\S [ab] [^a] [a-c1] [[:upper:]] \\. \\x41 \\n \\\\'.split(' ');
const REPEATS = ['', '', '', '', '*', '+', '+', '?', '*?', '+?', '??', '{2}', '{1,2}', '{0,2}?'];

const { choice } = fc.letrec((tie) => ({
  choice: fc.array(joined(tie('piece'), 3), { minLength: 1, maxLength: 2 }).map((branches) => branches.join('|')),
  piece: fc.oneof(
    { maxDepth: 2 },
    { weight: 6, arbitrary: fc.tuple(fc.constantFrom(...ATOMS), fc.constantFrom(...REPEATS)).map((it) => it.join('')) },
    fc.constantFrom('^', '$', '\\b'),
    {
      weight: 2,
      arbitrary: fc
        .tuple(fc.constantFrom('(', '(', '(?:'), tie('choice'), fc.constant(')'), fc.constantFrom(...REPEATS))
        .map((it) => it.join('')),
    },
  ),
}));

export const patterns = fc.tuple(fc.constantFrom('', '', '', '(?i)', '(?s)', '(?m)'), choice).map((it) => it.join(''));
export const subjects = joined(fc.constantFrom(...'aaabbcAÉé😀1 .\n\\\u212a'), 8);

const KEYS = ['"a"', '"a"', '"b"', '"\\u0061"', '"a.b"', '"q\\"\\\\"', '"😀"', '"\\ud83d\\ude00"'];
const STRINGS = [...KEYS, '""', '"n1"', '"s"', '"null"', '" ,]nan"', '"\\n\\/\\u001f\\u00e9"', '"\\\\u001f"'];
const blank = fc.constantFrom('', '', ' ', '\n\t');
const spaced = (part) => fc.tuple(blank, part, blank).map((it) => it.join(''));

/** JSON texts, of which some are spoiled. */
export function documents(numbers: string[], faults: string[]) {
  const { value } = fc.letrec((tie) => ({
    value: spaced(
      fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...numbers, ...STRINGS, 'true', 'false', 'null'),
        fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items}]`),
        fc
          .array(fc.tuple(spaced(fc.constantFrom(...KEYS)), tie('value')), { maxLength: 4 })
          .map((members) => `{${members.map((it) => it.join(':'))}}`),
      ),
    ),
  }));
  const spoiled = fc.tuple(value, fc.nat(), fc.constantFrom(...faults)).map(([text, place, fault]) => {
    const characters = [...(text as string)];
    characters.splice(place % characters.length, 1, fault);
    return characters.join('');
  });
  return fc.oneof(value, value, spoiled);
}

export const PATHS = [
  '',
  'a',
  'b',
  '[0]',
  '[1]',
  '[-1]',
  'a.a',
  'a[0]',
  '[0].a',
  '[-2][0]',
  '"a.b"',
  '"q\\"\\\\"',
  '😀',
];
