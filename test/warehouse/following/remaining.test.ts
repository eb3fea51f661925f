import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { toJson } from '../../../src/core/conversions/json.ts';
import { remaining } from '../../../src/warehouse/following/remaining.ts';
import { includedScript, inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { folderWith } from '../../support/folder.ts';

const RESTART = null;

/** Runs each version of a script as a watch does, and gives the value of `query` afterwards. */
async function after(versions, query, notes = []) {
  const warehouse = new Warehouse();
  let past = new Map();
  for (const text of versions) {
    if (text === RESTART) {
      past = new Map();
      continue;
    }
    let next = past;
    const select = (all) => {
      const chosen = remaining(all, past);
      next = chosen.committed;
      notes.push(...chosen.notes);
      return chosen.script;
    };
    const file = { ...inlineScript('main', text), identity: 'main' };
    await warehouse.run([file], {
      print() {},
      report: (line) => notes.push(line),
      scripts: { include: includedScript, select, watch: past.size === 0 ? 'starts' : 'edit' },
    });
    past = next;
  }
  const values = [];
  await warehouse.run([inlineScript('query', query)], {
    print: ({ value, type }) => void values.push(toJson(value, type)),
  });
  return JSON.parse(values[0]);
}

const T = 'table t (n: Int);';
const ONE = 'insert into t [{1}];';
const K = 'table t (id: Int key, n: Int);';
const upsert = (n) => `${K} upsert into t [{1, ${n}}];`;
const before = (least) => `let least = ${least}; ${K} insert into t [{1, 1}, {2, 2}];
  view v = [x.n | x <- t; x.n >= least];`;
const RENAMED = `${before(1)} rename <<t,n>> m; view w = t.m;`;
const extended = (least) => `${before(least)} extend <<t,m>> : Int;`;

test.each([
  ['layout is no edit', [T + ONE, `${T} insert  into t // why\n [ {1} ]`], 't.n', [1]],
  ['a second copy runs', [T + ONE, T + ONE + ONE], 't.n', [1, 1]],
  ['a write that is put back is not repeated', [T + ONE, T, T + ONE], 't.n', [1]],
  ['an upsert that is edited back runs', [upsert(1), upsert(2), upsert(1)], 't.n', [1]],
  [
    'a dropped table is filled again, once',
    [T + ONE, `${T} drop t; ${T + ONE}`, `${T} drop t; ${T + ONE} 1;`],
    't.n',
    [1],
  ],
  ['a rolled back write has not run', [`${T} begin; ${ONE} rollback;`, `${T} begin; ${ONE} commit;`], 't.n', [1]],
  ['an assertion about an earlier state is left', [1, 2].map((n) => `${T} assert empty t; ${ONE} ${n};`), 't.n', [1]],
  ['what stands before a step is left', [RENAMED, `${RENAMED} view u = sum w;`], 'u', 3],
  ['a view before a step follows an edited let', [extended(1), extended(2)], 'v', [2]],
  ['a view that was dropped stays so', ['view a = 1; drop a;', 'view a = 2; drop a;'], 'count system.views', 0],
])('%s', async (_, versions, query, wanted) => {
  expect(await after(versions, query)).toEqual(wanted);
});

const COUNTED = `${K} insert into t [{1, 1}]; update t r set n = r.n + 1;`;
const refilled = (n) => `${T} delete from t; insert into t [{${n}}];`;
const named = (n, write) => `let a = ${n}; let b = a; ${K} ${write} into t [{1, b}];`;
const twice = (script) => [script, RESTART, script];

test.each([
  ['an insert is not repeated', twice(T + ONE), [1]],
  ['nor is an update', twice(COUNTED), [2]],
  ['nor is a write before a step', twice(`table u (n: Int); insert into u 1; rename <<u>> t;`), [1]],
  ['nor what an edit has added', [T + ONE, T + ONE + ONE, RESTART, `${T + ONE + ONE} view v = 1;`], [1, 1]],
  ['an assertion about an earlier state is left', twice(`${T} assert empty t; ${ONE}`), [1]],
  ['a dropped table is filled again', twice(`${T} drop t; ${T + ONE}`), [1]],
  ['a rolled back write runs', twice(`${T + ONE} begin; ${ONE} assert count t = 2; rollback;`), [1]],
  ['edited writes run together', [refilled(1), RESTART, refilled(2)], [2]],
  ['a write that is edited back runs', [upsert(1), upsert(2), RESTART, upsert(1)], [1]],
  ['a write follows its `let`s', [named(1, 'upsert'), RESTART, named(2, 'upsert')], [2]],
])('when a watch starts again, %s', async (_, versions, wanted) => {
  expect(await after(versions, 't.n')).toEqual(wanted);
});

test('a watch that starts again says what became of the writes', async () => {
  const notes = [];
  await after([...twice(refilled(1)), RESTART, refilled(2)], 't.n', notes);
  expect(notes).toEqual([expect.stringContaining('skipped 2 writes'), expect.stringContaining('so 2 writes ran')]);
});

test('an upsert follows an edited `let`, and a write that cannot says so', async () => {
  const edited = (write, rest = '') => [1, 2].map((n) => named(n, write) + rest);
  const notes = [];
  expect(await after(edited('upsert'), 't.n', notes)).toEqual([2]);
  expect(notes).toEqual([]);
  expect(await after(edited('insert'), 't.n', notes)).toEqual([1]);
  expect(await after(edited('upsert', 'update t r set n = 7;'), 't.n', notes)).toEqual([7]);
  expect(notes).toEqual(
    ['insert', 'upsert'].map((kind) => expect.stringContaining(`main:1: this \`${kind}\` ran before \`b\` changed`)),
  );
});

test.each([
  ['follows an edited view', '', 'n\n2\n'],
  ['keeps the rows that a later write has taken, also at a restart', 'delete from t;', 'n\n1\n'],
])('an export %s', async (_, rest, wanted) => {
  const file = path.join(folderWith(), 'out.csv');
  const script = (k) => `${T + ONE} view u = [(n: r.n * ${k}) | r <- t]; view v = u; export v to '${file}'; ${rest}`;
  for (const more of [[], [RESTART, script(2)]]) {
    await after([script(1), script(2), ...more], '1');
    expect(readFileSync(file, 'utf8')).toBe(wanted);
  }
});
