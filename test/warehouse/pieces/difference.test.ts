import { appendFileSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Profile } from '../../../src/io/readers/cells/profile.ts';
import { Recorder } from '../../../src/io/readers/pieces/recorder.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { WarehouseFile } from '../../../src/warehouse/storage/file.ts';
import { PiecesFile } from '../../../src/warehouse/storage/pieces-file.ts';
import { folderWith } from '../../support/folder.ts';
import { sql, tamper } from '../storage/support.ts';
import { countBytes, cutInto, outcomeOf } from './support.ts';

const ROWS = 6000;
const LINES = {
  csv: (id, name = `Name ${id}`) => `${id},${name},${id % 50}\n`,
  jsonl: (id, name = `Name ${id}`) => `${JSON.stringify({ id, name, amount: id % 50 })}\n`,
};
const textOf = (format, from, to) =>
  (format === 'csv' ? 'id,name,amount\n' : '') +
  Array.from({ length: to - from }, (_, i) => LINES[format](from + i)).join('');

/** Each run opens the warehouse anew, unless it is in memory. */
async function project(files, declaration: string, isStored = true) {
  const folder = folderWith(files);
  const file = path.join(folder, 'w.iqldb');
  const inMemory = await openWarehouse(undefined);
  const model = declaration.replace("from '", `from '${folder}/`);
  async function run(script: string) {
    const warehouse = isStored ? await openWarehouse(file) : inMemory;
    const { refusal, printed } = await outcomeOf(warehouse, script).finally(() => isStored && warehouse.close());
    return refusal ?? printed;
  }
  await run(model);
  return { at: (name) => path.join(folder, name), file, model, run };
}

/** The names of the files that passes have parsed since the last call. */
function noteParsedFiles(): () => string[] {
  const spy = vi.spyOn(Recorder.prototype, 'teach');
  onTestFinished(() => spy.mockRestore());
  return () => [...new Set(spy.mock.calls.splice(0).map(([file]) => path.basename(file.path)))];
}

describe.each([
  ['csv', 'id: Int key, ...'],
  ['csv', 'id: Int, ...'],
  ['jsonl', 'id: Int key, ...'],
])('a large %s file with (%s)', (format, columns) => {
  test('appends and corrections, also together, parse a small part of it', async () => {
    cutInto(512);
    const name = `t.${format}`;
    const text = textOf(format, 0, ROWS);
    const { at, model, run } = await project({ [name]: text }, `table t (${columns}) from '${name}';`);
    const bytes = countBytes();
    const correct = (id, to) => writeFileSync(at(name), readFileSync(at(name), 'utf8').replace(LINES[format](id), to));
    const edits = [
      [() => appendFileSync(at(name), LINES[format](ROWS, 'x')), ROWS + 1, 1],
      [() => correct(3000, LINES[format](3000, 'x')), ROWS + 1, 2],
      [
        () => [correct(1000, ''), correct(4000, LINES[format](4000, 'x')), appendFileSync(at(name), LINES[format](-1))],
        ROWS + 1,
        3,
      ],
    ];
    for (const [edit, size, marked] of edits) {
      edit();
      bytes.parsed = 0;
      expect(await run(`${model} size t; size [r | r <- t; r.name = 'x'];`)).toEqual([size, marked]);
      // That is for both passes together.
      expect(bytes.parsed).toBeGreaterThan(0);
      expect(bytes.parsed).toBeLessThan(text.length / 7);
    }
    bytes.parsed = 0;
    await run('reload;');
    expect(bytes.parsed).toBe(readFileSync(at(name)).length);
  });
});

test('in memory, every refresh after the first is by difference', async () => {
  cutInto(512);
  const text = textOf('csv', 0, ROWS);
  const { at, run } = await project({ 't.csv': text }, "table t (id: Int key, ...) from 't.csv';", false);
  await run('refresh;');
  const bytes = countBytes();
  appendFileSync(at('t.csv'), LINES.csv(ROWS));
  expect(await run('refresh; size t;')).toEqual([ROWS + 1]);
  expect(bytes.skipped).toBeGreaterThan(0.9 * text.length);
});

test.each(['csv', 'jsonl'])(
  'a new %s file in a glob is read alone, and a removed one takes its rows',
  async (format) => {
    const files = Object.fromEntries([0, 1, 2].map((i) => [`${i}.${format}`, textOf(format, 10 * i, 10 * i + 10)]));
    const { at, model, run } = await project(files, `table t (id: Int key, ...) from '*.${format}';`);
    const parsed = noteParsedFiles();
    writeFileSync(at(`3.${format}`), textOf(format, 30, 35));
    expect([await run(`${model} size t;`), parsed()]).toEqual([[35], [`3.${format}`]]);
    rmSync(at(`0.${format}`));
    expect([await run(`${model} min t.id;`), parsed()]).toEqual([[10], []]);
    writeFileSync(at(`4.${format}`), textOf(format, 15, 16));
    expect(await run(model)).toMatch(new RegExp(`repeated-key: .*4.${format}:\\d`));
  },
);

test('a stamp is trusted only once the clock has ticked since, and a reload trusts none', async () => {
  const { at, file, model, run } = await project({ 't.csv': 'id\n1\n' }, "table t from 't.csv';");
  const stamp = () => {
    const opened = new WarehouseFile(file);
    opened.begin(false);
    const [[, known]] = new PiecesFile(opened).read(sql(file, 'select max(id) from tables'), 'stamps');
    opened.close();
    return known;
  };
  writeFileSync(at('t.csv'), 'id\n2\n');
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  expect(await run(`${model} t.id;`)).toEqual([[2]]);
  expect(stamp()).toBe('');
  vi.useRealTimers();
  await delay(60);
  await run(model);
  expect(stamp()).not.toBe('');
  writeFileSync(at('t.csv'), 'id\n3\n');
  utimesSync(at('t.csv'), 1e9, 1e9);
  expect(await run(`${model} t.id; reload; t.id;`)).toEqual([[3], [3]]);
});

test('the pieces hold no value, go with their table, and may be deleted', async () => {
  cutInto(512);
  const { at, file, model, run } = await project({ 't.csv': textOf('csv', 0, 500) }, "table t from 't.csv';");
  const holding = (text) => sql(file, `select count(*) from pieces where instr(data, cast('${text}' as blob))`);
  expect([holding('amount'), holding('Name ')]).toEqual([2, 0]);
  tamper(file, 'delete from pieces');
  appendFileSync(at('t.csv'), LINES.csv(500));
  expect(await run(`${model} size t;`)).toEqual([501]);
  await run('drop t;');
  expect(sql(file, 'select count(*) from pieces')).toBe(0);
});

test('files that leave the order of day and month to others follow those', async () => {
  const day = (text) => `shop,day\nNorth,${text}\n`;
  const { at, run } = await project(
    { 'a.csv': day('02/01/2024'), 'b.csv': day('13/01/2024') },
    "table t from '*.csv';",
  );
  const parsed = noteParsedFiles();
  writeFileSync(at('c.csv'), day('03/01/2024'));
  expect([await run('refresh; t.day;'), parsed()]).toEqual([[['2024-01-02', '2024-01-03', '2024-01-13']], ['c.csv']]);
  writeFileSync(at('b.csv'), day('01/13/2024'));
  expect(await run('refresh; t.day;')).toEqual([['2024-01-13', '2024-02-01', '2024-03-01']]);
  rmSync(at('b.csv'));
  expect(await run('refresh;')).toMatch(/^ambiguous-dates: .*a.csv:2/);
});

test('a field that is renamed is refused, though only rows that go had values in it', async () => {
  const files = { 'a.jsonl': '{"id": 1}\n', 'b.jsonl': '{"id": 2, "note": "x"}\n' };
  const { at, run } = await project(files, "table t (id: Int key, note: String?) from '*.jsonl';");
  writeFileSync(at('b.jsonl'), '{"id": 2, "remark": "x"}\n');
  expect(await run('refresh;')).toMatch(/^renamed-field: .*b.jsonl:1/);
});

test('pieces follow rows that get other numbers', async () => {
  const { file } = await project({ 't.csv': textOf('csv', 0, 4) }, "table t from 't.csv';");
  const id = sql(file, 'select max(id) from tables');
  const opened = new WarehouseFile(file);
  onTestFinished(() => opened.close());
  opened.begin(true);
  const pieces = new PiecesFile(opened);
  const runs = () => [...pieces.read(id, 'rows').ledger.files[0].pieces[0].rows];
  expect(runs()).toEqual([1, 4]);
  pieces.renumber(id, (row) => (row < 3 ? row + 10 : row));
  expect(runs()).toEqual([11, 2, 3, 2]);
});

test('a new Parquet file is read alone, and a wider type in it is seen', async () => {
  const { at, model, run } = await project({}, "table t from '*.parquet';");
  const write = async (name, rows) =>
    expect(await run(`export ${rows} to '${at(name)}' with (overwrite: true);`)).toEqual([]);
  await write('a.parquet', '[(id: 1, n: 5)]');
  await run(model);
  await write('b.parquet', '[(id: 2, n: 6)]');
  const parsed = noteParsedFiles();
  expect([await run(`${model} t.n;`), parsed()]).toEqual([[[5, 6]], ['b.parquet']]);
  await write('c.parquet', '[(id: 3, n: 0.5)]');
  expect(await run(`${model} t.n;`)).toEqual([['0.5', '5.0', '6.0']]);
  rmSync(at('c.parquet'));
  expect(await run(`${model} t.n;`)).toEqual([[5, 6]]);
});

test('a schema from a folder infers only from what has changed', async () => {
  const files = { 'in/a.csv': textOf('csv', 0, 5), 'in/b.jsonl': textOf('jsonl', 0, 5) };
  const { at, model, run } = await project(files, "schema S from 'in';");
  const [parsed, inferred] = [noteParsedFiles(), vi.spyOn(Profile.prototype, 'add')];
  onTestFinished(() => inferred.mockRestore());
  appendFileSync(at('in/b.jsonl'), '{"id": 5, "name": "x", "amount": 0.5}\n');
  expect([await run(`${model} sum S.b.amount; size S.a;`), parsed()]).toEqual([['10.5', 5], ['b.jsonl']]);
  expect(inferred).not.toHaveBeenCalled();
});

describe('what a piece that was passed over has', () => {
  const rows = (from, to) => Array.from({ length: to - from }, (_, i) => `${from + i},Name,1\n`).join('');
  const fileWith = (first, second, rest = rows(2000, 3000)) =>
    `id,name,amount\n${rows(0, 1000)}${first}${rows(1000, 2000)}${second}${rest}`;
  const DECLARATION = "table t (id: Int key, ...) from 't.csv';";

  test('keeps a type wide once an earlier reason for it has gone', async () => {
    cutInto(512);
    const { at, model, run } = await project({ 't.csv': fileWith('-1,a,0.5\n', '-2,b,0.5\n') }, DECLARATION);
    writeFileSync(at('t.csv'), fileWith('', '-2,b,0.5\n'));
    expect(await run(`${model} sum t.amount;`)).toEqual(['3000.5']);
    writeFileSync(at('t.csv'), fileWith('', ''));
    expect(await run(`${model} sum t.amount;`)).toEqual([3000]);
  });

  test('can now be ambiguous, once the row that settled it has gone', async () => {
    cutInto(512);
    const dated = (first) =>
      `id,day\n${rows(0, 3000).replaceAll('Name,1', '2024-01-15')}`
        .replace('\n1000,2024-01-15', `\n1000,${first}`)
        .replace('\n2000,2024-01-15', '\n2000,02/01/2024');
    const { at, run } = await project(
      { 't.csv': dated('13/01/2024') },
      "table t (id: Int key, day: Date) from 't.csv';",
    );
    writeFileSync(at('t.csv'), dated('01/13/2024'));
    expect(await run('refresh; max t.day;')).toEqual(['2024-02-01']);
    writeFileSync(at('t.csv'), dated('2024-01-13'));
    expect(await run('refresh;')).toMatch(/^ambiguous-dates: .*t.csv:2002/);
  });

  test.each([
    ['a total that is now last', fileWith('', '-2,Total,2000\n', ''), /t.csv:2002: this row has the sums/],
    ['a key that an earlier row now has', fileWith('1500,a,1\n', '-2,Total,2000\n'), /^repeated-key: .*t.csv:1503/],
    ['a line that is now within quotes', fileWith('-1,"a\n', '-2,Total,2000\n'), /^open-quote: .*t.csv:1002/],
  ])('is refused as %s', async (_, edited, refusal) => {
    cutInto(512);
    const { at, run } = await project({ 't.csv': fileWith('', '-2,Total,2000\n') }, DECLARATION);
    writeFileSync(at('t.csv'), edited);
    expect(await run('refresh;')).toMatch(refusal);
    expect(await run('size t;')).toEqual([3001]);
  });
});
