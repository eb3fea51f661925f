import { expect, test } from 'vitest';
import { builtCommand, execute } from '../support/command.ts';
import { folderWith } from '../support/folder.ts';
import { run } from '../support/run.ts';
import { compiled } from '../targets/module/compiled.ts';

test('a bad pattern, replacement, path or zone is an error before anything runs', async () => {
  const script = `1;
    let broken = '(a';
    matches broken 'a';
    matches '(?=a)' 'a';
    matches '(a{1000}){1000}' 'a';
    matches '(abcdefghijklmnopqrstuvwxyz){1000}' 'a';
    [extract p 'a' | p <- ['a', 'b']];
    extract 'year' (date '2024-01-01');
    replaceMatches '(a)' '$2' 'a';
    jsonText 'a..b' '{}';
    jsonItems 'a[*]' '{}';
    toZone 'Europe/Olso' now;
    toZone 'New York' now;
    fromZone 'BST' now;
    fromZone '+01:00' now;`;
  expect(await run(script)).toMatchSnapshot();
});

test("SQL's `extract` is pointed to the parts of a date", async () => {
  expect(await run('extract(year from now);')).toContain('hint: write `year now`');
});

test.each([
  [
    "let p = '(\\d+)' ++ 'x'; let z = 'Asia/' ++ 'Tokyo'; {extract p '12x', hour (toZone z (date '2024-01-01'))}",
    '["12",9]',
  ],
  ["[hour (toZone z (date '2024-01-01')) | z <- ['europe/oslo', 'Nowhere', '', null]]", '[1,null,null,null]'],
  ["toZone 'Asia/Tokyo' (timestamp '9999-12-31T23:00:00')", 'null'],
  ["{md5 null, matches 'a' null, jsonText null '1', jsonItems '' null, toZone null now}", '[null,null,null,null,null]'],
  [`[replaceMatches '(?P<n>a)' r 'ab' | r <- ['$10', '\${n}$', '$$1\\1', '$2']]`, '["a0b","a$b","$1\\\\1b",null]'],
  ["[jsonText p '{\"a\":[1,2],\"$b\":3}' | p <- ['$.a[#-1]', '$b', 'a.']]", '["2","3",null]'],
  ['table matches (md5: Int); let extract x = x + 1; insert into matches [(md5: 1,)]; map extract matches.md5', '[2]'],
])('%s', async (script, expected) => {
  for (const interpret of [false, true]) expect(await run(`${script};`, { interpret })).toBe(expected);
});

test('a compiled module has a library only if it uses it', async () => {
  const sizes = [];
  for (const [body, expected] of [
    ['upper x.s', 'A1'],
    ['substring 1 4 (md5 x.s)', '8a8b'],
    ["extract '\\d' x.s", '1'],
  ]) {
    const { create, code } = await compiled(`table t (s: String); view v = [${body} | x <- t];`);
    const db = create();
    db.table('t').insert([{ s: 'a1' }]);
    expect(db.view('v').value()).toEqual([expected]);
    sizes.push([code.includes('RE2JS'), code.includes('digest()')]);
  }
  expect(sizes).toEqual([
    [false, false],
    [false, true],
    [true, false],
  ]);
});

test('a stored view is derived again when the rules of the zones change', () => {
  const folder = folderWith({
    'newer.cjs': `Object.defineProperty(process.versions, 'tz', { value: 'newer' });
      const Former = Intl.DateTimeFormat;
      Intl.DateTimeFormat = function (locale, options) { return new Former(locale, { ...options, timeZone: 'Asia/Dubai' }); };`,
  });
  const iql = (script: string, ...flags: string[]) =>
    execute(folder, [
      process.execPath,
      ...flags,
      builtCommand,
      'run',
      '--db',
      'w.iqldb',
      '--format',
      'json',
      '-e',
      script,
    ]).stdout;
  const script = `table t (at: Timestamp); view v = gc count [{hour (toZone 'Asia/Tokyo' x.at), x.at} | x <- t];
    insert into t [(at: addDays n (timestamp '2024-01-01'),) | n <- range 1 20000]; v;`;
  expect(iql(script)).toBe('[[9,20000]]\n');
  expect(iql('v;', '--require', './newer.cjs')).toBe('[[4,20000]]\n');
});
