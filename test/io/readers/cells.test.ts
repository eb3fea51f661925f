import { describe, expect, test } from 'vitest';
import { nullable, STRING } from '../../../src/core/typed/type.ts';
import { project } from '../../support/project.ts';
import { load, refusal } from './folder.ts';

describe('marks for nothing', () => {
  const BIRDS = 'id,land,mass,seen\n1,NA,3.5,-\n2,NO,NA,2024-01-31\n3,SE,n/a,2024-02-01\n';

  test('the first load says how many were read as null', async () => {
    const { outcome, write } = project({ 't.csv': BIRDS });
    expect(await outcome("table t from 't.csv'; {count t.land, count t.mass, count t.seen};")).toEqual({
      values: [[3, 1, 2]],
      notes: ["t.csv:3: 'NA' is a mark for nothing; read 3 such cells as null (`nulls: []` turns this off)"],
    });
    write({ 't.csv': `${BIRDS}4,DK,NA,-\n` });
    expect(await outcome('refresh; size t;')).toEqual({ values: [4], notes: [] });
  });

  test('each counts once, in a large file and in a row that has to be read twice', async () => {
    const { outcome } = project({
      't.csv': `n,day\nNA,01/02/2024\n${'NA,2024-01-31\n1,2024-01-31\n'.repeat(10_000)}1,13/02/2024\n`,
    });
    expect((await outcome("table t from 't.csv';")).notes[0]).toContain('read 10001 such cells');
  });

  test.each([
    [[], 'land: String, mass: String, seen: String'],
    [['NA'], 'land: String?, mass: Decimal(1)?, seen: Date?'],
    [{ mass: [] }, 'land: String, mass: String, seen: Date?'],
    [{ land: ['NA'] }, 'land: String?, mass: Decimal(1)?, seen: Date?'],
  ])('nulls: %j adds to them, or turns them off', async (nulls, columns) => {
    expect((await load(BIRDS, { nulls })).columns).toBe(`id: Int, ${columns}`);
  });

  test('a file that has only marks in a column leaves its type to the others', async () => {
    const files = { 'a.csv': 'id,n\n1,NA\n', 'b.csv': 'id,n\n2,5\n' };
    expect((await load(files, { from: '*.csv' })).columns).toBe('id: Int, n: Int?');
  });

  test('a list for each column holds in JSON too, names only columns, and follows a renaming', async () => {
    const { value, error, write } = project({ 't.jsonl': '{"a": "-", "b": "-"}\n{"a": 1, "b": "x"}\n' });
    expect(await value("table t from 't.jsonl' with (nulls: (a: ['-'])); {sum t.a, count t.b};")).toEqual([1, 2]);
    expect(await error("table u from 't.jsonl' with (nulls: (a: ['-'], c: []));")).toContain('no column `c`');
    write({ 't.jsonl': '{"n": "-", "b": "-"}\n{"n": 2, "b": "x"}\n' });
    expect(await value('evolve main { rename <<t,a>> <<t,n>>; } refresh; sum t.n;')).toBe(2);
  });
});

test.each([
  ['12E3', 'it may be a code'],
  ['2019-', 'it may be no negative number'],
])('a refresh does not take %s for an inferred Int', async (cell, reason) => {
  const { value, error, write } = project({ 't.csv': 'id,n\n1,5\n' });
  await value("table t from 't.csv';");
  write({ 't.csv': `id,n\n1,5\n2,${cell}\n` });
  expect(await error('refresh;')).toContain(`t.csv:3: '${cell}' in column 'n' does not fit Int: ${reason}`);
});

describe('the type error after a cell has made a column text', () => {
  const birds = (cell) => `id,name,mass\n1,wren,9\n2,tit,${cell}\n3,crow,500\n`;

  test.each([
    'sum t.mass',
    '[x.id | x <- t; x.mass > 4]',
    '[4 * x.mass | x <- t; x.name = upper x.name]',
    'view v = [(m: x.mass) | x <- t]; sum v.m',
    'let heavy x = x.mass > 100; filter heavy t',
  ])('names that cell in a later run: %s', async (query) => {
    const { value, error } = project({ 'birds.csv': birds('about 11') });
    await value("table t from 'birds.csv';");
    expect(await error(query)).toContain("hint: `mass` was inferred as a String because birds.csv:3 has 'about 11'");
  });

  test.each(['007', '$5', '12E3', '2019-', '5%', '2024-01-31'])('names %s', async (cell) => {
    const { error } = project({ 'birds.csv': birds(cell) });
    expect(await error("table t from 'birds.csv'; sum t.mass;")).toContain(`birds.csv:3 has '${cell}'`);
  });

  test('names a first cell, a cell of a later file, and a cell of a schema', async () => {
    const { error } = project({ 'a.csv': 'id,n\n1,few\n2,5\n', 'd/a.csv': 'id,n\n1,5\n', 'd/b.csv': 'id,n\n1,true\n' });
    expect(await error("table t from 'a.csv'; sum t.n;")).toContain("a.csv:2 has 'few'");
    expect(await error("table t from 'd/*.csv'; sum t.n;")).toContain("d/b.csv:2 has 'true'");
    expect(await error("schema S from 'a.csv'; sum S.a.n;")).toContain("a.csv:2 has 'few'");
  });

  test('says nothing where another column or table is at fault', async () => {
    const { error } = project({ 'birds.csv': birds('about 11') });
    for (const query of ['{sum t.name, t.mass}', 'table u (mass: String); sum u.mass'])
      expect(await error(`table t from 'birds.csv'; ${query};`)).not.toContain('birds.csv');
  });
});

test('the apostrophe before a formula is taken off, unless `formulas` keeps it', async () => {
  const { outcome } = project({ 't.csv': `n,'=x\n1,'=1+1\n2,"''@a, b"\n3,'tis\n4,'-5\n${"5,'+A1\n".repeat(30_000)}` });
  const query = (name) => `distinct [x.\`${name}\` | x <- t; order by x.n];`;
  expect(await outcome(`table t from 't.csv'; ${query('=x')}`)).toEqual({
    values: [['=1+1', "'@a, b", "'tis", '-5', '+A1']],
    notes: [expect.stringMatching(/^t.csv:2: took the apostrophe off 30003 cells .*`formulas: 'keep'`/)],
  });
  expect(await outcome(`table t from 't.csv' with (formulas: 'keep'); ${query("'=x")}`)).toEqual({
    values: [["'=1+1", "''@a, b", "'tis", "'-5", "'+A1"]],
    notes: [],
  });
});

test('a repeated header is left out with a note', async () => {
  const { outcome } = project({ 't.csv': 'id,n\n1,5\nid,n\n2,6\nid,n\n' });
  expect(await outcome("table t from 't.csv'; sum t.n;")).toEqual({
    values: [11],
    notes: ['t.csv:3: this row repeats the header; left out 2 such rows'],
  });
});

test('a row of empty cells is kept where one is quoted, wherever it stands', async () => {
  expect((await load('n,s\n"",\n1,a\n,\n2,b\n"",\n')).rows).toEqual([
    [null, null],
    [1, 'a'],
    [2, 'b'],
    [null, null],
  ]);
});

describe('quotes and spaces', () => {
  test.each([
    [{ escape: '\\' }, String.raw`"a \"b\", c\\"`, 'a "b", c\\'],
    [{ escape: '\\' }, String.raw`"C:\temp ""x"""`, String.raw`C:\temp "x"`],
    [{ escape: '"' }, '"a ""b"""', 'a "b"'],
    [{ quote: '' }, '"a', '"a'],
    [{ quote: "'" }, `'it''s, "so"'`, `it's, "so"`],
  ])('with %j, %s is one cell', async (options, cell, text) => {
    expect((await load(`n,s\n1,${cell}\n`, options)).rows).toEqual([[1, text]]);
  });

  test.each([
    ['t.tsv', 'title\tby\n"Open\tAl\nPlain\tBo\n12"\tCy\n'],
    ['t.csv', 'id,town,n\n1,",5\n2,",6\n'],
  ])('two stray quotes in %s swallow no rows', async (from, text) => {
    expect(await refusal(text, { from })).toMatch(/:2: a quote opens here and closes on line .*\n.*`quote: ''`/);
  });

  test.each([
    ['t.csv', 'id,address,note\n1,"Main St 5, Apt 2\nOslo, Norway",x\n'],
    ['t.tsv', 'id\tnote\n1\t"two\nlines"\n'],
  ])('a value of several lines in %s is no such case', async (from, text) => {
    expect((await load(text, { from })).rows).toHaveLength(1);
  });

  test('one space after each separator of the header belongs to the separator', async () => {
    const columns = { town: nullable(STRING), note: nullable(STRING) };
    const { rows } = await load('id, town, note\n1, Oslo, "a, b"\n2,Bergen,  two\n3, , " x"\n', { columns });
    expect(rows).toEqual([
      ['Oslo', 'a, b'],
      ['Bergen', ' two'],
      [null, ' x'],
    ]);
    expect((await load('id,town, note\n1, Oslo, x\n', { columns })).rows).toEqual([[' Oslo', ' x']]);
    expect((await load('1, Oslo\n2, Bergen\n', { header: false })).rows).toEqual([
      [1, 'Oslo'],
      [2, 'Bergen'],
    ]);
  });

  test('without a header, short rows are filled up to the longest', async () => {
    expect((await load('1,a\n2,b,c\n', { header: false, short: 'null' })).rows).toEqual([
      [1, 'a', null],
      [2, 'b', 'c'],
    ]);
  });
});
