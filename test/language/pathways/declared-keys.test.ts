// An `add table` whose query comes to repeat its key.
import { expect, test } from 'vitest';
import { guardsOf } from '../../../src/core/typed/constraints.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { inBothModes, refusal } from '../../support/library.ts';

const TABLES = 'table o (id: Int key, c: Int); table loose (id: Int, c: Int); insert into o {1, 7};';
const adding = (query) => `${TABLES} pathway P: main -> T { add table a (k: Int key, v: Int) = ${query}; }`;
const REPEATED = 'gives several rows with one key';

inBothModes((opened) => {
  test.each([
    '[{r.c, r.id} | r <- o]',
    '[{r.c, 0} | r <- o]',
    '[{r.id, r.c} | r <- o; s <- o]',
    'distinct [{r.c, r.id} | r <- o]',
    '[{r.id, r.c} | r <- o] ++ [{2, 0}]',
  ])('`%s` is refused once it repeats a key', async (query) => {
    const db = await opened(adding(query));
    await db.run('T.a; insert into o {2, 7};');
    expect(await refusal(() => db.run('count T.a'))).toContain(REPEATED);
    expect(await db.run('count T.o')).toEqual([2]);
  });

  test.each(['view n = sum T.a.v;', 'materialize T;'])('a commit is refused under `%s`', async (holder) => {
    const db = await opened(adding('[{r.c, r.id} | r <- o]') + holder);
    expect(await refusal(() => db.run('insert into o {2, 7}'))).toMatch(/one key.* in the view .*\n +7\n/);
    expect(await db.run('insert into o {2, 8}; verify; sum T.a.v')).toEqual([3]);
  });

  test('the members of a union may share keys, also through a `delete` and its reverse', async () => {
    const db = await opened(`${TABLES} pathway P: main -> T {} schema U = union main, T;
      pathway Q: U -> V { add table b (id: Int, c: Int) = o; delete table o = b; } pathway B: V -> W { apply reverse Q; }`);
    expect(await db.run('count U.o; count W.o')).toEqual([2, 2]);
  });
});

test.each([
  ['o', 0],
  ['[{r.id, s.c} | r <- o; s <- o; s.id = r.c]', 0],
  ['[{c, count r} | r <- loose; group by r.c]', 0],
  ['distinct [{r.c, 0} | r <- loose]', 0],
  ['loose', 1],
  ['[{r.id, r.c} | r <- o; s <- loose; s.id = r.id]', 1],
])('a view over `%s` needs %i guards', async (query, count) => {
  const warehouse = new Warehouse();
  await warehouse.run(
    [inlineScript('-e', `${adding(query.replace(/^\w+$/, '[{r.id, r.c} | r <- $&]'))} view v = T.a;`)],
    { print() {} },
  );
  expect(guardsOf(warehouse.catalog.declarations.views.get('v'))).toHaveLength(count);
});
