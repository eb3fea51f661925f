import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { INT } from '../../../src/core/typed/type.ts';
import { matchGlob } from '../../../src/io/glob.ts';
import { readSource } from '../../../src/io/readers/index.ts';
import { failureOf, load, refusal, rowsOf, sourceOf } from './folder.ts';

const columns = [{ name: 'n', type: INT }];
const utf16 = (text) => Buffer.from(text, 'utf16le');
const latin1 = (text) => Buffer.from(text, 'latin1');

test('a glob reads its files in order, each with its own layout, and infers from all', async () => {
  const files = {
    'in (2)/b.CSV.GZ': gzipSync('Unit Price;ID\n2,25;2\n'),
    'in (2)/a.csv': 'id,unit_price\n1,1\n',
    'in (2)/c/d.tsv': 'id\tunit_price\n3\t\n',
    'in (2)/.hidden.csv': 'x',
  };
  expect(await load(files, { from: 'in (2)/**/*' })).toEqual({
    columns: 'id: Int, unit_price: Decimal(2)?',
    rows: [
      [1, '1.00'],
      [2, '2.25'],
      [3, null],
    ],
  });
});

test.each([
  ['{1..10}.csv', ['1', '10', '2']],
  ['{11..01}.csv', ['01', '10', '11']],
  ['{2023..2025}.csv', ['2024']],
  ['{a..c}.csv', ['b']],
  ['{1,2}+.csv', ['1+']],
  ['[1]+.csv', ['1+']],
])('the glob %s matches %j', async (from, names) => {
  const files = Object.fromEntries(
    ['0', '01', '1', '1+', '10', '11', '2', '2024', 'b'].map((it) => [`${it}.csv`, 'n\n1\n']),
  );
  const { rows } = await load(files, { from, file: 'name' });
  expect(rows.map(([, name]) => name).sort()).toEqual(names.map((name) => `${name}.csv`).sort());
});

test('a glob past its limits, or with a range of another kind, is refused', async () => {
  for (const from of [`*${'/a'.repeat(40_000)}`, `${'{a,'.repeat(1000)}${'}'.repeat(1000)}`])
    await expect(matchGlob(sourceOf({}).folder, from)).rejects.toThrow(
      'a glob may have 10,000 characters and 100 wildcards',
    );
  for (const from of ['{1..9..2}.csv', '{0..10000}.csv', '{ab..cd}.csv'])
    expect(await refusal({}, { from })).toContain('a range in a glob must be');
});

test('a path is tried as it is before it is a pattern', async () => {
  const source = sourceOf({ 'a[1].csv': 'n\n1\n', 'a1.csv': 'n\n2\n' }, { from: 'a[1].csv' });
  expect(await rowsOf(source, columns)).toEqual([[1]]);
});

test('a pattern may lead out of its folder', async () => {
  const source = sourceOf({ 'data/a.csv': 'n\n1\n', 'scripts/s.iql': '' }, { from: '../data/*.csv' });
  expect(await rowsOf({ ...source, folder: path.join(source.folder, 'scripts') }, columns)).toEqual([[1]]);
});

test('a file under the working directory is named from there', async () => {
  const source = { path: '../nowhere.csv', folder: path.resolve('test/io/readers'), options: {} };
  expect(await failureOf(rowsOf(source, columns))).toMatch(/^there is no file test.io.nowhere\.csv\n/);
});

test('progress counts the stored bytes of all files', async () => {
  const zipped = gzipSync('n\n2\n');
  const reports = [];
  const progress = (file, ...bytes) => reports.push([path.basename(file), ...bytes]);
  await readSource(sourceOf({ 'a.csv': 'n\n1\n', 'b.csv.gz': zipped }, { from: '*' }), columns, () => {}, { progress });
  expect(reports).toEqual([
    ['a.csv', 4, 4 + zipped.length],
    ['b.csv.gz', 4 + zipped.length, 4 + zipped.length],
  ]);
});

test.each([
  ['UTF-8 with a mark', Buffer.from('\ufeffs\né€\n'), {}],
  ['UTF-16LE with a mark', utf16('\ufeffs\r\né€\r\n'), {}],
  ['UTF-16BE with a mark', utf16('\ufeffs\né€').swap16(), {}],
  ['UTF-16 by name', utf16('s\né€\n'), { encoding: 'utf-16le' }],
  ['Windows-1252', latin1('s\n\xe9\x80\n'), { encoding: 'windows-1252' }],
  ['a mark against the option', Buffer.from('\ufeffs\né€\n'), { encoding: 'latin1' }],
  ['another extension', Buffer.from('s\né€\n'), { from: 't.txt', format: 'csv' }],
])('reads %s', async (_, bytes, options) => {
  expect(await load(bytes, options)).toEqual({ columns: 's: String', rows: [['é€']] });
});

test('characters survive the ends of chunks', async () => {
  const text = `\ufeffs\n${'😀€😀\n'.repeat(60_000)}`;
  for (const bytes of [Buffer.from(text), utf16(text)]) {
    expect((await load(bytes)).rows).toEqual(Array(60_000).fill(['😀€😀']));
  }
});

test.each([
  ['a missing file', { 'sales 1.csv': 'n\n' }, { from: 'sales (1).csv' }],
  ['a glob without a match', {}, { from: 'in/*.csv' }],
  ['a folder', { 'in/a.csv': 'n\n' }, { from: 'in' }],
  ['a format that is not supported', { 't.avro': '' }, { from: 't.avro' }],
  ['a name without an extension', { t: 'n\n' }, { from: 't' }],
  ['invalid UTF-8', latin1('s\na\n\xe9\n'), {}],
  ['invalid UTF-16', utf16('\ufeffs\na\n\ud800b\nc\n'), {}],
  ['UTF-16 that is cut short', utf16('\ufeffs\nab').subarray(0, -1), {}],
  ['UTF-16 without a mark', utf16('a,b\n1,2\n'), {}],
  ['an unknown encoding', 'n\n', { encoding: 'ansi' }],
  ['a gzip file that is cut short', gzipSync('n\n1\n2\n').subarray(0, -4), { from: 't.csv.gz' }],
  ['an empty gzip file', '', { from: 't.csv.gz' }],
  ['plain text named as gzip', 'n\n1\n', { from: 't.csv.gz' }],
])('refuses %s', async (_, files, settings) => {
  expect(await refusal(files, settings)).toMatchSnapshot();
});

test('says why the system cannot read a file', async () => {
  const source = sourceOf({});
  symlinkSync('t.csv', path.join(source.folder, 't.csv'));
  expect(await failureOf(rowsOf(source, columns))).toBe('cannot read t.csv: too many symbolic links encountered');
});
