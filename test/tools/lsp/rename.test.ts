import { expect, test } from 'vitest';
import { editing } from './editor.ts';

const T = 'table t (a: Int key, b: Int);';

test.each([
  ['let ‸x = 1; x + (lambda x. x) x; let x = 2; x', 'z', 'let z = 1; z + (lambda x. x) z; let x = 2; x'],
  ['let ‸x = 1; x; 2 +;', 'z', 'let z = 1; z; 2 +;'],
  ['let ‸x = 1; x', 'my x', 'let `my x` = 1; `my x`'],
  ['let ‸x = 1; x', 'where', 'let `where` = 1; `where`'],
  ['let ‸x = 1; x', 'view', 'let `view` = 1; `view`'],
  ['let `a ‸b` = 1; `a b`', '`z`', 'let z = 1; z'],
  ['[(x, y: 1).x | ‸x <- [1]]', 'z', '[(x: z, y: 1).x | z <- [1]]'],
  ['[((x), y: 1) | ‸x <- [1]]', 'z', '[(x: (z), y: 1) | z <- [1]]'],
  ['[(x, y: 1).‸x | x <- [1]]', 'z', '[(z: x, y: 1).z | x <- [1]]'],
  ['[x | ‸x <- [1]; group by x]', 'z', '[x | z <- [1]; group by x = z]'],
  ['[sum ‸x | x <- [1]; group by k = 1]', 'z', '[sum z | z <- [1]; group by k = 1]'],
  [`${T} [(‸b,) | r <- t; group by r.b]`, 'z', `${T} [(b: z,) | r <- t; group by z = r.b]`],
  ['view v = 1; view w = v; view ‸v = 2; drop w; drop v', 'z', 'view z = 1; view w = z; view z = 2; drop w; drop z'],
  ['table ‸t (a: Int); (trace t).t.a', 'z', 'table z (a: Int); (trace z).z.a'],
  [`${T} (trace t).t.‸b`, 'z', 'table t (a: Int key, z: Int); (trace t).t.z'],
  ['view v = 1; drop v; view ‸v = 2; v', 'z', 'view v = 1; drop v; view z = 2; z'],
  [
    'table ‸t (a: Int key, b: Int references t); <<t,b>>; delete from t; table u (c: Int references t); insert into t {1, 1}',
    'z',
    'table z (a: Int key, b: Int references z); <<z,b>>; delete from z; table u (c: Int references z); insert into z {1, 1}',
  ],
  [
    `${T} table u (b: Int); u.b; t.‸b; <<t,b>>; map (.b) t; update t r set b = r.b; [(r.b,) | r <- t].b`,
    'z',
    'table t (a: Int key, z: Int); table u (b: Int); u.b; t.z; <<t,z>>; map (.z) t; update t r set z = r.z; [(b: r.z,) | r <- t].b',
  ],
  [
    `${T} let rows = [(a: 1, b: 2), (a: 2, b: 3)]; insert into t rows; let b = 1; upsert into t (a: 1, b); [(...r, b: 0) | r <- t].‸b`,
    'z',
    'table t (a: Int key, z: Int); let rows = [(a: 1, z: 2), (a: 2, z: 3)]; insert into t rows; let b = 1; upsert into t (a: 1, z: b); [(...r, z: 0) | r <- t].z',
  ],
  [
    `${T} let f r = r.‸b; insert into t [(r.a, r.b) | r <- t; f r > 0]`,
    'count',
    'table t (a: Int key, count: Int); let f r = r.count; insert into t [(r.a, r.count) | r <- t; f r > 0]',
  ],
])('renames %j to %s', async (text, newName, expected) => {
  const editor = await editing(text);
  expect(editor.edited(await editor.ask('rename', { newName }))).toEqual({ 'main.iql': expected });
});

test.each([
  ['s‸um [1]', 'z', 'standard library'],
  ['let ‸x = 1', 'sum', 'standard library'],
  ['let ‸x = 1', ' ', 'at least one character'],
  ['let ‸x = 1; view y = 2', 'y', 'already a view'],
  ['[x + y | x <- [1]; ‸y <- [2]]', 'x', 'clash'],
  ['let y = 1; [y | ‸x <- [2]]', 'y', 'clash'],
  [`${T} t.‸b`, 'a', 'given twice'],
  [`${T} t.‸b; [(...r, z: 0) | r <- t]`, 'z', 'clash'],
  [`${T} table u (b: Int); let f r = r.b; map f t; map f u; t.‸b`, 'z', 'has no field'],
  ["table f (‸a: Int) from 'f.csv'", 'b', "table's file"],
  ["table f from 'f.csv'; f.‸a", 'z', "table's file"],
  ['let ‸x = 1;\nx +;', 'z', 'line 2 of main.iql'],
  ['[take(x, [1]) | ‸x <- [1]]', 'z', 'mend it first'],
  [`${T} t.‸b; nowhere.b`, 'z', 'mend it first'],
])('refuses to rename %j to %s', async (text, newName, reason) => {
  const editor = await editing(text, { 'f.csv': 'a,b\n1,2\n' });
  await expect(editor.ask('rename', { newName })).rejects.toThrow(reason);
});

test('a rename reaches an included file, and every open script that includes it', async () => {
  const editor = await editing("include 'part.iql'; x + 1", { 'part.iql': 'let x = 1;\r\nx;' });
  await editor.type("include 'part.iql'; ‸x", 'other.iql');
  expect(editor.edited(await editor.ask('rename', { newName: 'z' }))).toEqual({
    'main.iql': "include 'part.iql'; z + 1",
    'other.iql': "include 'part.iql'; z",
    'part.iql': 'let z = 1;\r\nz;',
  });
});

test('a rename reaches the closed scripts and projects that include its file, and no namesake', async () => {
  const editor = await editing('let ‸x = 1;', {
    'a.iql': "include 'main.iql'; x + y;",
    'jobs/night.iql': "let y = 2; include '../a.iql'; include 'uses.iql';",
    'jobs/uses.iql': 'x * 2;',
    'p/iql.json': '{"name": "p"}',
    'p/first.iql': "include '../main.iql';",
    'p/second.iql': 'view v = x;',
    'other.iql': "include 'own.iql'; x;",
    'own.iql': 'let x = 3;',
  });
  expect(editor.edited(await editor.ask('rename', { newName: 'z' }))).toEqual({
    'main.iql': 'let z = 1;',
    'a.iql': "include 'main.iql'; z + y;",
    'uses.iql': 'z * 2;',
    'second.iql': 'view v = z;',
  });
  await expect(editor.ask('rename', { newName: 'y' })).rejects.toThrow('already a let');
});
