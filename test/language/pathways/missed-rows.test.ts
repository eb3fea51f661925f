// Rows of a new table that the former tables, which a repaired pathway reads, cannot hold.
import { expect, onTestFinished, test, vi } from 'vitest';
import { inBothModes } from '../../support/library.ts';
import { site } from '../../warehouse/storage/support.ts';

const TABLES = `schema S { table a (id: Int key, n: Int); table b (id: Int key, n: Int); table other (n: Int); }
  insert into S.a {1, 10}; insert into S.b {1, 20};`;
const MODEL = `${TABLES} pathway P: S -> T {}`;
const ADD = `add table ab (kind: String key, id: Int key, n: Int) =
  [{'a', r.id, r.n} | r <- a] ++ [{'b', r.id, r.n} | r <- b];`;
const ADD_BY_PARTS = `add <<ab>> [{'a', k} | k <- <<a>>] ++ [{'b', k} | k <- <<b>>];
  add <<ab,kind>> [{c, k, c} | {c, k} <- <<ab>>]; add <<ab,id>> [{c, k, k} | {c, k} <- <<ab>>];
  add <<ab,n>> [{'a', k, n} | {k, n} <- <<a,n>>] ++ [{'b', k, n} | {k, n} <- <<b,n>>];`;
const remove = (name, kind = name) => `delete table ${name} = [{r.id, r.n} | r <- ab; r.kind = '${kind}'];`;
const MERGE = `evolve S { ${ADD} ${remove('a')} ${remove('b')} }`;
const TOTAL = 'sum T.a.n + sum T.b.n';
const insert = (kind, id) => `insert into S.ab {'${kind}', ${id}, 1};`;
const missing = (count, pathway = 'P', table = 'ab') =>
  `\`${pathway}\` misses rows of \`${table}\` that the former tables cannot hold, now ${count}: edit it to read the new shape`;

inBothModes((opened) => {
  /** Gives a function that gives what a script prints, and then its notices. */
  async function heard(script) {
    const [db, notices] = [await opened(script), []];
    db.on('notice', (line) => notices.push(line));
    return async (text) => [...(await db.run(text)), ...notices.splice(0)];
  }

  test.each([
    ['at once', MERGE],
    ['by parts', `evolve S { ${ADD_BY_PARTS} ${remove('a')} ${remove('b')} }`],
    [
      'in turn',
      `evolve S { ${ADD} } evolve S { rename <<a>> c; rename <<b>> d; } evolve S { ${remove('c', 'a')} ${remove('d', 'b')} }`,
    ],
  ])('a commit under a view says how many are missed, after tables were merged %s', async (_, merge) => {
    const run = await heard(`${MODEL} view total = ${TOTAL}; ${merge}`);
    expect(await run(`${insert('a', 2)} total`)).toEqual([31]);
    expect(await run(insert('c', 1))).toEqual([missing(1)]);
    expect(await run(`${insert('b', 2)} total; verify`)).toEqual([32]);
    expect(await run(`${insert('c', 2)} total`)).toEqual([32, missing(2)]);
    expect(await run("delete from S.ab r where r.kind = 'c'")).toEqual([]);
    expect(await run(insert('c', 1))).toEqual([missing(1)]);
  });

  test('without a view, a query says so if it reads a former table', async () => {
    const run = await heard(MODEL + MERGE);
    expect(await run(`${insert('c', 1)} count T.other`)).toEqual([0]);
    expect(await run(TOTAL)).toEqual([30, missing(1)]);
  });

  test('so does one of a union', async () => {
    const run = await heard(`${TABLES} schema R { table a (id: Int key, n: Int); } schema U = union S, R; ${MERGE}`);
    expect(await run(`${insert('c', 1)} sum U.a.n`)).toEqual([10, missing(1, 'S_to_U')]);
  });

  test('a table that took the place of none is missed by nobody', async () => {
    const run = await heard(`${MODEL} view total = ${TOTAL}; evolve S { ${ADD} }`);
    expect(await run(`${insert('c', 1)} total`)).toEqual([30]);
  });

  test('without a listener, it is a warning of the process', async () => {
    const db = await opened(`${MODEL} view total = ${TOTAL}; ${MERGE}`);
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    await db.write(() => db.table('S.ab').insert({ kind: 'c', id: 1, n: 1 }));
    expect(warn.mock.calls).toEqual([[missing(1), { type: 'IqlWarning', code: 'missed-rows' }]]);
  });
});

test('each run on a stored warehouse says so, until the pathway is edited', () => {
  const { run, attempt } = site();
  run(`${MODEL} view total = ${TOTAL}; ${MERGE}`);
  expect(attempt(insert('c', 1))).toMatchObject({ status: 0, stderr: `${missing(1)}\n` });
  expect(attempt('total')).toMatchObject({ stdout: '30\n', stderr: `${missing(1)}\n` });
  run('drop total; pathway P: S -> T { rename <<ab>> both; } view total = sum T.both.n;');
  expect(attempt('total')).toMatchObject({ stdout: '31\n', stderr: '' });
});
