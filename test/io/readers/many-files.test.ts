import { linkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Sampler } from '../../../src/io/readers/sampler.ts';
import { project } from '../../support/project.ts';

/** Files of one format in `d/`, by their paths without the extension, each with its rows as a literal of iql. */
async function filesOf(format: string, rowsByPath: Record<string, string>) {
  const made = project();
  for (const [name, rows] of Object.entries(rowsByPath)) {
    made.write({ [`d/${name}.${format}`]: '' });
    if (format === 'xml') {
      const elements = (await made.value(`${rows};`)).map(
        (row) =>
          `<t ${Object.entries(row)
            .map(([key, value]) => `${key}="${value}"`)
            .join(' ')}/>`,
      );
      made.write({ [`d/${name}.xml`]: `<all>${elements.join('')}</all>` });
    } else {
      rmSync(made.at(`d/${name}.${format}`));
      await made.value(`export ${rows} to 'd/${name}.${format}';`);
    }
  }
  const from = (options = '') =>
    `from 'd/**/*.${format}' with (${[format === 'xml' ? "table: 't'" : `format: '${format}'`, options].filter(Boolean)});`;
  return { ...made, from };
}

describe.each(['csv', 'jsonl', 'json', 'parquet', 'xlsx', 'sqlite', 'xml'])('%s', (format) => {
  test('columns come and go by name', async () => {
    const { value, from } = await filesOf(format, {
      1: '[(id: 1, a: 10)]',
      2: '[(b: 2.5, a: 20, id: 2)]',
      3: '[(id: 3, b: 7)]',
    });
    const wanted = [
      [1, 10, null],
      [2, 20, 2.5],
      [3, null, 7],
    ];
    const shown = '[{r.id, r.a, r.b} | r <- t];';
    expect(await value(`table t ${from()} ${shown}`)).toEqual(wanted);
    expect(await value(`reload t; ${shown}`)).toEqual(wanted);
    expect(await value(`table t (id: Int key, a: Int?, b: Float?) ${from()} ${shown}`)).toEqual(wanted);
  });

  test('a column without ? must be in every file', async () => {
    const { error, from } = await filesOf(format, { 1: '[(id: 1, a: 10)]', 2: '[(id: 2)]' });
    expect(await error(`table t (id: Int, a: Int) ${from()}`)).toMatch(/^d\/2\..*'a'/);
  });

  test('a column that may have been renamed is refused, and the hint reads it', async () => {
    const { value, error, from } = await filesOf(format, { 1: '[(id: 1, amount: 10)]', 2: '[(id: 2, total: 2.5)]' });
    const message = await error(`table t ${from()}`);
    expect(message).toMatch(/^d\/2\..*lacks the column 'amount' of earlier files and brings 'total'/);
    const [, columns] = /hint: .*?`(\(.*?\))`/.exec(message);
    expect(await value(`table t ${columns} ${from()} sum [r.amount ?? r.total | r <- t];`)).toBe(12.5);
  });

  test('folders and the option `file` give columns', async () => {
    const { value, from } = await filesOf(format, {
      'year=2023/city=S%C3%A3o%2FP/x': '[(id: 1)]',
      'year=2024/city=__HIVE_DEFAULT_PARTITION__/x': '[(id: 2)]',
    });
    const shown = '[{r.id, r.year + 1, r.city, r.origin} | r <- t];';
    const wanted = [
      [1, 2024, 'São/P', `year=2023/city=S%C3%A3o%2FP/x.${format}`],
      [2, 2025, null, `year=2024/city=__HIVE_DEFAULT_PARTITION__/x.${format}`],
    ];
    expect(await value(`table t ${from("file: 'origin'")} ${shown}`)).toEqual(wanted);
    const declared = '(id: Int, year: Int key, origin: String key, city: String?)';
    expect(await value(`table t ${declared} ${from("file: 'origin'")} ${shown}`)).toEqual(wanted);
  });

  test("a file's own column stands, and the folder's fills in where a file lacks it", async () => {
    const { value, from } = await filesOf(format, { 'n=1/x': '[(id: 1, n: 1.5)]', 'n=2/x': '[(id: 2)]' });
    expect(await value(`table t ${from()} t.n;`)).toEqual([1.5, 2]);
    expect(await value(`table t (n: Decimal(1)) ${from()} t.n;`)).toEqual([1.5, 2]);
  });
});

describe('columns of a glob', () => {
  const GLOB = "from 'd/*.csv';";

  test('a type holds the values of all files that have the column', async () => {
    const { value } = project({
      'd/1.csv': 'Order ID\n1\n',
      'd/2.csv': 'order_id,zip\n2,7\n',
      'd/3.csv': 'Order ID,zip\n3,007\n',
    });
    expect(await value(`table t ${GLOB} t;`)).toEqual([
      { 'Order ID': 1, zip: null },
      { 'Order ID': 2, zip: '7' },
      { 'Order ID': 3, zip: '007' },
    ]);
  });

  test('a refresh refuses a file that may have renamed an inferred column', async () => {
    const { value, error, write } = project({ 'd/1.csv': 'id,amount\n1,5\n2,\n' });
    await value(`table t ${GLOB}`);
    write({ 'd/2.csv': 'id\n3\n' });
    expect(await value('refresh; count t;')).toBe(3);
    for (const name of ['d/0.csv', 'd/3.csv']) {
      write({ [name]: 'id,total\n4,1\n' });
      expect(await error('refresh;')).toContain('may be the same under a new name');
    }
  });

  test('a declared column that no file has is null, unless it seems misspelt or renamed', async () => {
    const { outcome, value, error, write } = project({ 'd/1.csv': 'id,amount\n1,5\n' });
    expect(await outcome(`table t (id: Int, discount: Int?) ${GLOB} t;`)).toEqual({
      values: [[{ id: 1, discount: null }]],
      notes: ["no file has the column 'discount', so it is null"],
    });
    expect(await error(`table t (id: Int, amuont: Int?) ${GLOB}`)).toContain("did you mean 'amount'?");
    await value(`table t (id: Int, amount: Int?) ${GLOB}`);
    write({ 'd/1.csv': 'id,total\n1,5\n' });
    expect(await error('refresh;')).toContain("'amount' had values and now occurs nowhere");
  });

  test('a single file must have every declared column, and a file of a glob at least one', async () => {
    const { error } = project({ 'd/1.csv': 'id,a\n1,5\n', 'd/2.csv': 'x,y\n1,2\n' });
    expect(await error("table t (id: Int, b: Int?) from 'd/1.csv';")).toContain("there is no column 'b'");
    expect(await error(`table t (id: Int?, a: Int?) ${GLOB}`)).toContain("d/2.csv:1: there is no column 'id'");
  });

  test('the editor sees the columns of the latest files and of the folders', async () => {
    const texts = ['a\n1\n', 'a\n1\n', 'a,b\n1,2\n', 'b\n2\n', 'b\n2\n'];
    const { folder } = project(Object.fromEntries(texts.map((text, i) => [`d/n=${i}/x.csv`, text])));
    const { columns } = await new Sampler().describe({ path: 'd/*/*.csv', folder, options: { file: 'f' } }, [], true);
    expect(columns.map(({ name }) => name)).toEqual(['a', 'b', 'n', 'f']);
  });

  test('optional fields of JSON are no renaming', async () => {
    const { value } = project({
      'd/1.jsonl': '{"id":1,"a":1}\n{"id":2}\n',
      'd/2.jsonl': '',
      'd/3.jsonl': '{"id":3,"b":1}\n',
    });
    expect(await value("table t from 'd/*.jsonl'; count t;")).toBe(3);
  });
});

describe('columns from paths', () => {
  const ROW = 'id\n1\n';

  test('values are typed as cells are', async () => {
    const { value } = project({
      'd/day=2024-01-31/month=01/at=2024-01-31 09%3A30%3A00/p=5%/x.csv': ROW,
      'd/y.csv': ROW,
    });
    expect(await value("table t from 'd/**/*.csv'; [{year r.day, r.month, r.at, r.p} | r <- t];")).toEqual([
      [null, null, null, null],
      [2024, '01', '2024-01-31T09:30:00', '5%'],
    ]);
    expect(await value("table t (id: Int, month: Int?) from 'd/**/*.csv'; t.month;")).toEqual([null, 1]);
  });

  test('a value that does not fit names its file', async () => {
    const { error } = project({ 'd/y=1/x.csv': ROW, 'd/y=none yet/x.csv': ROW, 'e/day=01.02.2024/x.csv': ROW });
    expect(await error("table t (id: Int, y: Int) from 'd/*/*.csv' with (rejects: true);")).toContain(
      "in the folders of d/y=none yet/x.csv, 'none yet' in column 'y' does not fit Int",
    );
    expect(await error("table t from 'e/*/*.csv';")).toMatch(/^in the folders of e\/day=01.02.2024\/x.csv.*`.*dates/s);
  });

  test('the folders that the pattern names count, but not those of a variable or above the script', async () => {
    const { value, folder } = project({ 'a=1/b=2/c=3/x.csv': ROW });
    expect(await value("table t from 'b=2/*/*.csv'; t;", { from: 'a=1' })).toEqual([{ id: 1, b: 2, c: 3 }]);
    vi.stubEnv('IQL_FILES', `${folder}/a=1/b=2/*/*.csv`);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await value("table t from env 'IQL_FILES'; t;")).toEqual([{ id: 1, c: 3 }]);
  });

  test('without a header, they take no position', async () => {
    const { value } = project({ 'd/y=7/x.csv': '1,2\n' });
    const script = "table t (f: String, y: Int, a: Int, b: Int) from 'd/*/*.csv' with (header: false, file: 'f'); t;";
    expect(await value(script)).toEqual([{ f: 'y=7/x.csv', y: 7, a: 1, b: 2 }]);
  });

  test('renaming a file or a folder changes the rows', async () => {
    const { value, at } = project({ 'd/y=1/x.csv': ROW });
    const script = "table t from 'd/*/*.csv'; table u (id: Int) from 'd/*/*.csv' with (file: 'f'); {t.y, u.f};";
    await value(script);
    renameSync(at('d/y=1'), at('d/y=2'));
    expect(await value(script)).toEqual([[2], ['y=2/x.csv']]);
    renameSync(at('d/y=2/x.csv'), at('d/y=2/z.csv'));
    expect(await value('refresh; u.f;')).toEqual(['y=2/z.csv']);
  });

  test('the column of `file` follows steps, and serves a single file and a schema', async () => {
    const { value } = project({ 'd/x.csv': ROW });
    await value("table t from 'd/x.csv' with (file: 'f'); schema S from 'd' with (file: 'f');");
    expect(await value('rename <<t,f>> g; reload t; {t.g, S.x.f};')).toEqual([['x.csv'], ['x.csv']]);
    expect(await value('contract <<t,g>>; reload t; t;')).toEqual([{ id: 1 }]);
  });

  test('`file` cannot take the name of another column', async () => {
    const { error } = project({ 'x.csv': ROW });
    expect(await error("table t from 'x.csv' with (file: 'id');")).toContain("`file: 'id_file'`");
    expect(await error("table t (id: Int, f: Int) from 'x.csv' with (file: 'f');")).toContain('not String');
  });
});

test("a refresh fails for a file that has gone from a folder's schema", async () => {
  const { value, error, at } = project({ 'd/a.csv': 'v\n1\n', 'd/b.csv': 'v\n1\n' });
  await value("schema S from 'd';");
  rmSync(at('d/b.csv'));
  for (const statement of ['refresh', 'poll', 'refresh S'])
    expect(await error(`${statement}; S.b;`)).toContain('there is no file d/b.csv');
});

describe('links', () => {
  const SCRIPT = "table t from 'd/**/*.csv' with (file: 'f'); t.f;";

  test('a file counts once, under the path that has no link', async () => {
    const { value, at } = project({ 'd/m/b.csv': 'v\n1\n', 'far/c.csv': 'v\n1\n' });
    symlinkSync('m/b.csv', at('d/a.csv'));
    symlinkSync('m', at('d/current'));
    symlinkSync('..', at('d/m/round'));
    symlinkSync('../far', at('d/one'));
    symlinkSync('../far', at('d/two'));
    linkSync(at('d/m/b.csv'), at('d/z.csv'));
    expect(await value(SCRIPT)).toEqual(['m/b.csv', 'one/c.csv']);
  });

  test.each(['b.csv', '2023'])('the link %s to nothing is an error', async (name) => {
    const { error, value, at } = project({ 'd/a.csv': 'v\n1\n' });
    symlinkSync('gone', at('d/notes.txt'));
    expect(await value(SCRIPT)).toEqual(['a.csv']);
    symlinkSync('gone', at(`d/${name}`));
    expect(await error('refresh;')).toContain(`d/${name} is a link to nothing`);
  });

  test('so it is in the folder of a schema, where each name of a file is a table', async () => {
    const { error, value, at } = project({ 'd/a.csv': 'v\n1\n' });
    symlinkSync('a.csv', at('d/latest.csv'));
    expect(await value("schema S from 'd/*.csv'; {S.a.v, S.latest.v};")).toEqual([[1], [1]]);
    symlinkSync('gone', at('d/b.csv'));
    expect(await error("schema S from 'd';")).toContain('d/b.csv is a link to nothing');
  });
});

test('a file that lacks an inferred column gets a note when it is read', async () => {
  const { outcome, write } = project({ 'd/1.csv': 'id,n,m\n1,5,6\n' });
  const script = "table t (m: Int?, ...) from 'd/*.csv' with (file: 'origin'); sum t.n;";
  expect((await outcome(script)).notes).toEqual([]);
  write({ 'd/2.csv': 'id\n2\n', 'd/3.csv': 'id\n3\n' });
  expect(await outcome(script)).toEqual({
    values: [5],
    notes: [expect.stringMatching(/d\/2\.csv has no column 'n', so it is null there$/)],
  });
  expect((await outcome(script)).notes).toEqual([]);
});

test('the file that Excel keeps beside an open workbook is no part of a glob', async () => {
  const { value, write, from } = await filesOf('xlsx', { a: '[(id: 1)]' });
  write({ 'd/~$a.xlsx': '\x05owner' });
  expect(await value(`table t ${from()} t.id;`)).toEqual([1]);
});

test('a file that has not followed a `rename` is traced to the step', async () => {
  const { value, write, error } = project({ 't.csv': 'id,amt\n1,5\n' });
  const script = "table t from 't.csv'; rename <<t,amt>> amount; sum t.amount;";
  expect(await value(script)).toBe(5);
  write({ 't.csv': 'id,amt\n1,5\n2,6\n' });
  expect(await error(script)).toContain("hint: a step has renamed 'amt' to 'amount'");
  expect(await value('rename <<t,amount>> amt; refresh; sum t.amt;')).toBe(11);
});
