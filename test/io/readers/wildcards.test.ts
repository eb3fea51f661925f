import path from 'node:path';
import { expect, test } from 'vitest';
import { matchGlob } from '../../../src/io/glob.ts';
import { matcherOf } from '../../../src/io/wildcards.ts';
import { folderWith } from '../../support/folder.ts';

test.each([
  ['*.csv', 'a.csv a.b.csv', '.a.csv .csv d/a.csv a.csv.gz'],
  ['**/a', 'a d/a d/e/a', '.d/a d/.e/a ba'],
  ['d/**', 'd/a d/e/a', 'd d/.a e/a'],
  ['d**/a', 'd/a de/a', 'd/e/a'],
  ['?x', 'ax 😀x', '.x x aax'],
  ['[!a-c]', 'd 😀', 'b /'],
  ['[]a-]', '] a -', 'b'],
  ['[[:digit:]x]', '7 x', 'd :'],
  ['[ab]', 'a [ab]', 'ab'],
  ['{a,{b,c/**}}', 'a b c/d/e', 'c ab'],
  ['a{,.b}', 'a a.b', 'a.'],
  ['{a}{b,*', '{a}{b,c', 'ab'],
  ['\\*(a|b)+', '*(a|b)+', 'a *a'],
  ['{8..11}{1..2}', '81 112', '11 121 081'],
])('%s matches %s, and not %s', (pattern, matched, others) => {
  const paths = `${matched} ${others}`.split(' ');
  expect(paths.filter(matcherOf(pattern)).join(' ')).toBe(matched);
});

test('many stars and choices never make it go back', () => {
  for (const pattern of ['*a'.repeat(99), '{a,aa}'.repeat(100), '{*,a*}'.repeat(33)]) {
    expect(matcherOf(`${pattern}b`)('a'.repeat(150))).toBe(false);
    expect(matcherOf(pattern)('a'.repeat(150))).toBe(true);
  }
  expect(matcherOf(`${'**/a/'.repeat(49)}b`)('a/'.repeat(200))).toBe(false);
});

test.each([
  ['**.csv', ['a.csv']],
  ['d/**.csv', ['d/b.csv']],
  ['d/**/', ['d/b.csv', 'd/e/c.csv']],
])('two stars go into folders only as a whole step: %s', async (pattern, files) => {
  const folder = folderWith({ 'a.csv': '', 'd/b.csv': '', 'd/e/c.csv': '' });
  const { base, members } = await matchGlob(folder, pattern);
  expect(members.map((member) => path.relative(folder, path.join(base, member)))).toEqual(files);
});
