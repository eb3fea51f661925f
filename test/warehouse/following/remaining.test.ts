import { expect, test } from 'vitest';
import { toJson } from '../../../src/core/conversions/json.ts';
import { remaining } from '../../../src/warehouse/following/remaining.ts';
import { includedScript, inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';

/** Runs each version of a script as a watch does, and gives the value of `query` afterwards. */
async function after(versions, query) {
  const warehouse = new Warehouse();
  let past = new Map();
  for (const text of versions) {
    let next = past;
    const select = (all) => {
      const chosen = remaining(all, past);
      next = chosen.committed;
      return chosen.script;
    };
    const file = { ...inlineScript('main', text), identity: 'main' };
    await warehouse.run([file], { print() {}, scripts: { include: includedScript, select } });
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
