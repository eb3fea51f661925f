// These need a Spark on this machine: IQL_SPARK=hive2://127.0.0.1:10000, as scripts/spark.sh prints it.

import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { symlinkSync, utimesSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../../src/targets/spark/address.ts';
import { type Connection, connect } from '../../../src/targets/spark/hive.ts';
import { comparing, MAX_BATCHES } from '../../../src/targets/spark/limits.ts';
import { runOnCluster, runThrough } from '../../../src/targets/spark/run.ts';
import { inlineScript, readScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { builtCommand } from '../../support/command.ts';
import { folderWith, writeFiles } from '../../support/folder.ts';
import { PROJECTS } from '../sql/projects.ts';

const SPARK = process.env.IQL_SPARK;
const SETUP = 'table t (id: Int key, n: Int); view total = sum t.n; insert into t [{1, 10}, {2, 20}];';

describe.runIf(SPARK)('on Spark', { timeout: 1_800_000 }, () => {
  let database: string;
  let spark: Connection;
  let warnings: string[];
  beforeEach(async () => {
    database = `test_${randomBytes(4).toString('hex')}`;
    spark = await connect(SPARK);
    warnings = [];
  });
  afterEach(async () => {
    await spark.run(`drop database if exists ${database} cascade`);
    await spark.close();
  });

  const scriptOf = (script) => [typeof script === 'string' ? inlineScript('-e', script) : script];
  /** What a run prints, and then what a dry run would change or why it fails. */
  async function outcome(start, options = {}) {
    const seen = [];
    const print = (output) => void seen.push(output.kind === 'value' ? output.value : output.text);
    const report = (line) => warnings.push(line);
    const end = await start({ print, report, ...options }).catch((error) => [
      (error.diagnostics?.[0] ?? error).message,
    ]);
    return [...seen, ...end];
  }
  const run = (script, options?) =>
    outcome((all) => runOnCluster(`${SPARK}/${database}`, scriptOf(script), all), options);
  const names = async () => (await spark.rows(`show tables in ${database}`)).map(([, name]) => name).sort();
  /** Each is one run, on one warehouse. */
  async function expectAsLocally(runs) {
    const local = new Warehouse();
    for (const [script, options] of runs.map((it) => [it].flat()))
      expect(await run(script, options)).toEqual(await outcome((all) => local.run(scriptOf(script), all), options));
  }
  /** `act` comes just before the first statement that matches. */
  const runWith = (script, pattern, act) => {
    let isDue = true;
    const run = async (sql) => {
      if (isDue && pattern.test(sql)) {
        isDue = false;
        await act();
      }
      return spark.run(sql);
    };
    return outcome((all) => runThrough({ ...spark, run }, database, scriptOf(script), all));
  };

  test.each(Object.entries(PROJECTS))(
    '%s is loaded, refreshed and queried as locally',
    async (_, { script, changes }) => {
      const [tables, views] = [script.match(/table .*/g), script.replace(/table .*/g, '')];
      const reads = views.match(/(?<=view )\w+/g).join(';');
      await expectAsLocally([`${tables.join('')} ${changes[0]} ${views} ${reads};`, `${changes[1]} ${reads}; verify;`]);
    },
  );

  test.each(['shop', 'values', 'files'])('%s.iql prints what it does locally', async (name) => {
    await expectAsLocally([readScript(path.join(import.meta.dirname, 'scripts', `${name}.iql`))]);
  });

  test('state outlives a run, and others read it by name', async () => {
    await expectAsLocally([
      SETUP,
      ['update t r set n = 5 where r.id = 1; view least = min t.n; drop total;', { dryRun: true }],
      'update t r set n = 5 where r.id = 1; total;',
    ]);
    expect(await spark.rows(`select value from ${database}.total`)).toEqual([['25']]);
    const before = await names();
    expect(await run('table t (id: Int key, n: Int); view total = sum t.n; total;')).toEqual([25]);
    expect(await names()).toEqual(before);

    await spark.run(`create view ${database}.mine as select 7 as seven`);
    expect(await run('drop total; drop t; table t (name: String); view mine = count t; mine;')).toEqual([0]);
    expect(await names()).not.toContain('total');
    expect(await spark.rows(`select * from ${database}.mine`)).toEqual([['7']]);
    expect(warnings).toEqual([expect.stringContaining('mine that iql did not make')]);
  });

  test('a reader of several views never meets two commits', async () => {
    await run(SETUP);
    const seen = new Set();
    const watching = async (sql) => {
      await spark.run(sql);
      if (!sql.startsWith('alter view')) return;
      seen.add(String(await spark.rows(`select value, (select sum(n) from ${database}.t) from ${database}.total`)));
    };
    await outcome((all) => runThrough({ ...spark, run: watching }, database, scriptOf('insert into t {3, 1};'), all));
    expect([...seen]).toEqual(['30,30', '31,31']);
  });

  test('writes are checked as they are locally', async () => {
    await expectAsLocally([
      'table p (id: Int key, price: Decimal(2)); table c (p: Int? references p); insert into p [{1, 1}]; insert into c [1, null];',
      'insert into p [{1, 2}];',
      'upsert into p [{1, 1}, {1, 2}];',
      'insert into p [{2, 1.005}];',
      'insert into p [{r.p, 1} | r <- c; r.p = null];',
      'insert into c [3];',
      'update p r set id = 2;',
      'assert empty p;',
      'assert count c = 1;',
      'p; c;',
    ]);
  });

  test('a pathway is materialised and kept', async () => {
    await expectAsLocally([
      `schema S { table t (id: Int key, n: Int); }
       pathway P: S -> T { add <<t,twice>> lambda r. r.n * 2; delete <<t,n>> lambda r. r.twice div 2; }
       materialize T; insert into S.t [{1, 4}]; T.t; verify;`,
      'insert into S.t [{2, 5}]; T.t;',
    ]);
  });

  test('what a pathway assumes is checked as it is locally', async () => {
    await expectAsLocally([
      `table t (id: Int key, n: Int); insert into t {1, 1};
       pathway P: main -> D { delete <<t,n>> lambda r. r.id; } pathway B: D -> E { apply reverse P; }
       pathway Q: main -> F { add <<t,m>> [{r.n, r.id} | r <- t]; } view v = sum E.t.n;`,
      'insert into t {2, 1}; count F.t;',
      'insert into t {2, 5};',
      'insert into t {2, 2}; v;',
    ]);
  });

  test('files are read again, and a bad cell fails the run', async () => {
    const folder = folderWith({ 'a.csv': 'id,n\n1,10\n2,20\n' });
    const declared = `table t (id: Int key, n: Int) from '${folder}/*.csv'; view total = sum t.n; total;`;
    expect(await run(declared)).toEqual([30]);
    const before = await names();
    expect(await run(declared)).toEqual([30]);
    expect(await names()).toEqual(before);
    writeFiles(folder, { 'a.csv': 'id,n\n1,10\n', 'b.csv': 'id,n\n3,5\n' });
    expect(await run('refresh; total;')).toEqual([15]);
    for (const [rows, problem] of [
      ['3,1.5', /b\.csv: column n: '1\.5' does not fit Int/],
      ['3,', /b\.csv: column n: a value is missing/],
      ['3,4,5', /b\.csv: Malformed/],
    ]) {
      writeFiles(folder, { 'b.csv': `id,n\n${rows}\n` });
      expect(await run('refresh;')).toEqual([expect.stringMatching(problem)]);
    }
  });

  test('a change that keeps the size and the time is read, and a query warns of any other', async () => {
    const folder = folderWith({});
    const write = (rows, time = 1) => {
      writeFiles(folder, { 'a.csv': `m,n\n${rows}\n` });
      utimesSync(path.join(folder, 'a.csv'), time, time);
    };
    const declared = `table t (m: Int?, n: Int?) from '${folder}/a.csv'; sum t.n;`;
    write('5,');
    expect(await run(declared)).toEqual([0]);
    const before = await names();
    expect([await run('poll; sum t.n;'), await names()]).toEqual([[0], before]);
    write(',5');
    expect(await run('poll; sum t.n;')).toEqual([5]);
    write(',6');
    expect([await run(declared), await run('sum t.n;'), warnings]).toEqual([[6], [6], []]);
    write(',7', 2);
    expect([await run('sum t.n;'), warnings]).toEqual([[6], [expect.stringContaining("'t' may have changed")]]);
  });

  test('large files that seem unchanged are read only by a refresh', async () => {
    const usual = { ...comparing };
    onTestFinished(() => void Object.assign(comparing, usual));
    comparing.mostBytes = 3;
    const folder = folderWith({});
    const write = (n, time) => {
      writeFiles(folder, { 'a.csv': `n\n${n}\n` });
      utimesSync(path.join(folder, 'a.csv'), time, time);
    };
    write(1, 1);
    expect(await run(`table t (n: Int) from '${folder}/a.csv'; sum t.n;`)).toEqual([1]);
    write(2, 1);
    expect(await run('poll; sum t.n; refresh; sum t.n;')).toEqual([1, 2]);
    write(3, 2);
    expect(await run('poll; sum t.n;')).toEqual([3]);
  });

  test('a JSON array keeps its digits, compressed or not', async () => {
    const text = '[\n{"z": 12345678901234567890.123, "s": "x"},\n{"z": 0.00000001, "s": null}\n]';
    const folder = folderWith({ 'a.json': text, 'b.json.gz': gzipSync(text) });
    await expectAsLocally([`table a from '${folder}/a.json'; table b from '${folder}/b.json.gz'; a; b;`]);
  });

  test('Parquet keeps its types', async () => {
    const file = path.join(folderWith(), 'rows.parquet');
    const rows =
      "[(id: 1, d: 1.25, x: 0.1e0, s: 'é', day: date '1500-03-01', at: timestamp '2024-01-31T09:30:00.000001', ok: head [true])]";
    await new Warehouse().run(scriptOf(`export ${rows} to '${file}';`), { print() {} });
    await expectAsLocally([`table t from '${file}'; t;`]);
  });

  test('a line ending never stays in a cell', async () => {
    const folder = folderWith({ 'mixed.csv': 'id,s\n1,a\n2,b\r\n', 'alike.csv': 'id,s\r\n1,a\r\n2,\r\n' });
    for (const columns of ['', '(id: Int, s: String)'])
      expect(await run(`table t ${columns} from '${path.join(folder, 'mixed.csv')}';`)).toEqual([
        expect.stringMatching(/mixed\.csv: a last cell ends in \\r/),
      ]);
    await expectAsLocally([`table t from '${path.join(folder, 'alike.csv')}'; t;`]);
  });

  test('a line break in a cell stays as it is', async () => {
    const folder = folderWith({
      'crlf.csv': 'id,s\r\n1,"a\r\nb"\r\n\r\n2,"c\nd"\r\n3,"e,"\r\n',
      'lf.csv': 'id,s\n4,"a\r\nb"\n',
      'wide.tsv': Buffer.from('\uFEFFid\t上\r\n1\t"a\r\nb"\r\n', 'utf16le'),
      'plain/a.csv': 'id,s\r\n1,a\r\n',
      'plain/b.csv': 'id,s\n2,b\n',
    });
    await expectAsLocally([
      `table a from '${folder}/crlf.csv'; table b from '${folder}/lf.csv'; table c from '${folder}/plain/*.csv';
       table d from '${folder}/wide.tsv' with (encoding: 'utf-16le'); a; b; c; d;`,
    ]);
    expect(await run(`table t from '${folder}/*.csv';`)).toEqual([expect.stringMatching(/a cell has a line break/)]);
  });

  test('no file is left out or taken in for its name', async () => {
    const rows = 'id\n1\n';
    const folder = folderWith({ 'a/_x.csv': rows, 'a/y.csv': rows, 'a/.z.csv': rows, '.old/y.csv': rows });
    writeFiles(folder, { 'b/y.csv': rows, 'b/_SUCCESS': '' });
    const read = (glob) => run(`table t (id: Int) from '${folder}/${glob}' with (format: 'csv'); count t; drop t;`);
    for (const glob of ['a/*.csv', 'a/*', 'a', 'a/_x.csv', 'a/{y,.z}.csv'])
      expect(await read(glob)).toEqual([expect.stringContaining('which Spark would leave out')]);
    expect(await read('*/y.csv')).toEqual([expect.stringContaining('is in a hidden folder')]);
    for (const glob of ['a/[!_]*.csv', 'b/*']) expect(await read(glob)).toEqual([1]);
  });

  test('text that Spark would misread is refused, and what only resembles it is read', async () => {
    const misread = {
      'open.csv': ['id,s\n1,"x"\n2,"a\n3,b\n', /open\.csv: a quote is never closed/],
      'space.csv': ['id,s\n1, "b"\n', /space\.csv: a quoted cell has a space before it/],
      'blank.csv': ['id,s\n1,a\n , \n', /blank\.csv: a row has nothing but spaces/],
      'bare.csv': ['id\r\n1\n2\r\n', /bare\.csv: a line ends in \\n alone/],
      'gap.csv': ['id\n1\n\n2\n', /gap\.csv: it has one column and an empty line/],
    };
    for (const [name, [text, message]] of Object.entries(misread)) {
      const file = path.join(folderWith({ [name]: text }), name);
      expect(await run(`table t (id: Int?, ...) from '${file}';`)).toEqual([expect.stringMatching(message)]);
    }
    const folder = folderWith({ 'a.csv': 'id,s\n1,"two\nlines"\n\n2,""\n3,"a ""b"","\n', 'b.csv': 'id\n1\n2\n' });
    await expectAsLocally([`table a from '${folder}/a.csv'; table b from '${folder}/b.csv'; a; b;`]);
  });

  const manyRows = (last) => `name,n\n${Array.from({ length: 60 }, (_, i) => `r${i},${i + 1}\n`).join('')}${last}`;

  test.each([
    [
      'marks for nothing',
      'a,b,c,d,e\n1,NA,2024-01-31,NA,true\nn/a,x,0000-00-00,-,NULL\n3,NA,2024-02-01,NA,false\n',
      '',
    ],
    ['marks in declared columns', 'a,f,s\n1,inf,NA\n-,1.5,-\n2,2.5,x\n', '(a: Int?, f: Float?, s: String)'],
    ['marks that are turned off', 'a,b\n1,2\nNA,3\n4,5\n', '', 'nulls: []'],
    ['nulls by column', '1,NA\n9,2\n3,9\n', '(a: Int?, b: Int?)', "header: false, nulls: (a: ['9'])"],
    ['exponents', 'a,b,c\n12E3,1e-3,1.5\n7,2,12E3\n', ''],
    ['apostrophes', "s,n\n'=1+1,1\n''@x,2\n'-5,3\n'tis,4\n'-a b,5\n'+47 22,6\n", ''],
    ['apostrophes that are kept', "s,n\n'=1+1,1\n", '', "formulas: 'keep'"],
    ['nanoseconds', 'at\n2024-01-31T09:30:00.123456789\n', ''],
    ['a header of years', 'name,2023,2024\na,1,2\nb,5,9\n', ''],
    ['a last row that only has such a label', manyRows('Total Recall,3\n'), ''],
    ['totals that are said to be data', manyRows('Total,1830\n'), '', 'footer: 0, header: 1'],
  ])('%s are read as they are locally', async (_, text, columns, options = "format: 'csv'") => {
    const script = `table t ${columns} from '${folderWith({ 'a.csv': text })}/a.csv' with (${options}); t;`;
    await expectAsLocally([script]);
    expect(await run('count t > 0;')).toEqual([true]);
  });

  test.each([
    [{ 'a.csv': 'name,n\na,1\nb,5\nTotal,6\n' }, '(name: String, n: Int)', 'the sums of those above it'],
    [{ 'a.csv': manyRows(''), 'b.csv': manyRows('Total,1830\nMean,30\n') }, '', 'b.csv: a last row may have the sums'],
    [
      { 'a.csv': `${manyRows('Subtotal,1830\n')}${'x,1\n'.repeat(30)}Subtotal,30\n` },
      '',
      'row 61 of its data has the sums',
    ],
    [{ 'a.csv': manyRows(',1830\n') }, '', 'a last row has the sums'],
    [{ 'a.csv': manyRows('name,n\n') + manyRows('').slice(7) }, '(name: String)', 'a row repeats the header'],
    [{ 'a.csv': 'name,n\n(text),(kg)\na,1\nb,5\nc,9\n' }, '', 'does not look like data'],
    [{ 'a.csv': '2024-01-01,7.5\n2024-01-02,1.5\n2024-01-03,4.5\n' }, '', 'not like a header'],
    [{ 'a.csv': '# made by hand\nn\n1\n2\n' }, '', 'a title'],
    [{ 'a.csv': 'name, city\na, b\n' }, '', 'a space after every separator'],
    [{ 'a.csv': 'a\n1\n', 'b.csv': 'a,b\n1,2\n' }, '', 'Spark says'],
    [{ 'a.jsonl': '{"id":1,"a":1}\n', 'b.jsonl': '{"id":2,"b":1}\n' }, '', 'under a new name'],
    [{ 'a.jsonl': '{"order_id":1}\n', 'b.jsonl': '{"orderId":2}\n' }, '(order_id: Int?)', 'spelled both'],
    [{ 'a.jsonl': '{"n":1}\n{"n":"NA"}\n' }, '', 'which has marks for nothing'],
    [{ 'a.jsonl': '{"id":1}{"id":2}\n' }, '', 'one object on each line'],
    [{ 'a.json': '[{"id":1}]\n[{"id":2}]\n' }, '', 'each be one array'],
    [{ 'a.json': '{"data":[{"id":1}]}\n' }, '(id: Int?)', "any of the table's columns"],
    [{ 'y=1/a.csv': 'id\n1\n' }, '', "the column 'y', from the folders"],
    [{ 'y=1/a.jsonl': '{"id":1}\n' }, '(id: Int, y: Int?)', "the column 'y', from the folders"],
    [{ 'y=1/a.jsonl': '{"id":1,"y":1}\n', 'y=2/a.jsonl': '{"id":1}\n' }, '', 'takes none from the folders'],
  ])('what Spark would read otherwise is refused: %#', async (files, columns, message) => {
    const [first] = Object.keys(files);
    const glob = `${folderWith(files)}/${first.includes('/') ? '*/' : ''}*${path.extname(first)}`;
    expect(await run(`table t ${columns} from '${glob}'; count t;`)).toEqual([expect.stringContaining(message)]);
  });

  test('marks for nothing in JSON are read as they are locally', async () => {
    const text = '{"n":1,"day":"2024-01-31","s":"NA"}\n{"n":"NA","day":"-","s":"x"}\n';
    await expectAsLocally([`table t (n: Int?, ...) from '${folderWith({ 'a.jsonl': text })}/a.jsonl'; t;`]);
    expect(await run('sum t.n;')).toEqual([1]);
  });

  test('a folder gives its partitions, and links are refused', async () => {
    const folder = folderWith({ 'p/y=1/a.csv': 'id,s\n1,a\n', 'p/y=2/a.csv': 'id,s\n2,b\n', 'd/a.csv': 'id\n1\n' });
    expect(await run(`table t from '${folder}/p' with (format: 'csv'); sum t.y;`)).toEqual([3]);
    expect(await run(`table u (id: Int) from '${folder}/p/*/*.csv'; sum u.id;`)).toEqual([3]);
    symlinkSync('a.csv', `${folder}/d/latest.csv`);
    expect(await run(`table v from '${folder}/d/*.csv';`)).toEqual([expect.stringContaining('a second link')]);
    symlinkSync('gone', `${folder}/d/b.csv`);
    expect(await run(`table v from '${folder}/d/*.csv';`)).toEqual([expect.stringContaining('a link to nothing')]);
  });

  test('verify finds a table that was changed from outside', async () => {
    await run(SETUP);
    const batch = (await names()).find((name) => /^iql_1_\w+_1$/.test(name));
    await spark.run(`insert into ${database}.${batch} values (3, 5, 1)`);
    expect(await run('verify;')).toEqual(['view total differs from its definition\nmissing:\n  35\nextra:\n  30']);
  });

  test('an overflow publishes nothing and leaves nothing', async () => {
    await run(SETUP);
    const before = await names();
    expect(await run('insert into t [{3, 9223372036854775807}];')).toEqual([
      expect.stringMatching(/^view total: overflow/),
    ]);
    expect(await names()).toEqual(before);
  });

  test('a killed client leaves the last commit, and its tables go with the next', async () => {
    await run(SETUP);
    const script = 'insert into t [{3, 1}]; total; insert into t [{4, 1}];';
    const before = await names();
    const client = spawn(process.execPath, [builtCommand, 'run', '-e', script, '--engine', `${SPARK}/${database}`]);
    await once(client.stdout, 'data');
    client.kill('SIGKILL');
    const left = (await names()).filter((name) => !before.includes(name));
    expect(left).not.toEqual([]);
    expect(await run('total; delete from t r where r.id = 1;')).toEqual([30]);
    expect((await names()).filter((name) => left.includes(name))).toEqual([]);
  });

  test('a connection that is cut before the commit publishes nothing, and after it all', async () => {
    await run(SETUP);
    const { host, port } = parseAddress(SPARK);
    const cutAt = async (text) => {
      const relay = createServer((near) => {
        const far = createConnection(port, host).on('error', () => {});
        far.pipe(near.on('error', () => {}));
        near.on('data', (data) => (data.includes(text) ? [near.destroy(), far.destroy()] : far.write(data)));
      }).listen(0, '127.0.0.1');
      await once(relay, 'listening');
      const address = `hive2://127.0.0.1:${relay.address().port}/${database}`;
      return outcome((all) => runOnCluster(address, scriptOf('insert into t [{3, 1}];'), all)).finally(() =>
        relay.close(),
      );
    };
    expect(await cutAt('as manifest')).toEqual([expect.stringMatching(/connection to Spark .* was lost/)]);
    expect(await cutAt('alter view')).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining('the run has taken effect')]);
    expect(await run('total;')).toEqual([31]);
    expect(await spark.rows(`select value from ${database}.total`)).toEqual([['31']]);
  });

  test('of two clients that begin at one commit, only one publishes', async () => {
    await run('table t (id: Int);');
    const lost = await runWith('insert into t [1];', /^create view .*iql_commit/, () => run('insert into t [2];'));
    expect(lost).toEqual([expect.stringContaining('another run has committed')]);
    expect(await run('t;')).toEqual([[[2]]]);
  });

  test('batches are merged, and the replaced ones removed', async () => {
    await run('table t (id: Int);');
    for (let i = 0; i <= MAX_BATCHES; i++) await run(`insert into t [${i}];`);
    expect(await run('sum t.id; delete from t r where r.id = 0;')).toEqual([(MAX_BATCHES * (MAX_BATCHES + 1)) / 2]);
    // Two batches and two manifests.
    expect((await names()).filter((name) => /^iql_\d/.test(name))).toHaveLength(4);
  });
});
