// A `delete` whose query stops giving back what it removed.
import path from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { folderWith } from '../../support/folder.ts';
import { inBothModes, refusal } from '../../support/library.ts';

const TABLES = `schema S { table p (id: Int key, grams: Int, kilos: Int); table heavy (id: Int key); }
  insert into S.p {1, 2000, 2}; insert into S.heavy {1};`;
const COLUMN = 'delete <<p,grams>> lambda r. r.kilos * 1000;';
const TABLE = 'delete table heavy = [{r.id} | r <- p; r.kilos > 1];';
const reversed = (steps) => `${TABLES} pathway P: S -> T { ${steps} } pathway B: T -> Again { apply reverse P; }`;
const [FITS, MISFITS] = ['insert into S.p {2, 1000, 1};', 'insert into S.p {3, 3500, 3};'];
const WRONG = 'no longer gives it back';

inBothModes((opened) => {
  test.each([
    [COLUMN, 'sum Again.p.grams'],
    [COLUMN, 'Again.p'],
    [COLUMN, '<<Again.p,grams>>'],
    [COLUMN, 'schema U = union Again, T; sum U.p.grams'],
    [COLUMN, 'pathway Q: Again -> V { add <<p,n>> lambda r. r.grams; contract <<p,grams>>; } V.p'],
    [COLUMN, 'materialize T; sum Again.p.grams'],
    ['delete <<p,grams>> [{r.id, r.kilos * 1000} | r <- p; s <- p; s.id = 1];', 'sum Again.p.grams'],
    [TABLE, 'count Again.heavy'],
    ['contract <<heavy,id>>; delete <<heavy>> [r.id | r <- p; r.kilos > 1];', '<<Again.heavy>>'],
  ])('after `%s`, `%s` is refused', async (steps, query) => {
    const db = await opened(reversed(steps) + FITS);
    await db.run(`begin; ${query}; rollback;`);
    await db.run(MISFITS);
    expect(await refusal(() => db.run(query))).toContain(WRONG);
  });

  test('what does not read the restored construct goes on', async () => {
    const db = await opened(`${reversed(COLUMN + TABLE)} view kilos = sum Again.p.kilos; materialize T;`);
    expect(await db.run(`${MISFITS} kilos; count T.p; [r.id | r <- Again.p]`)).toEqual([5, 2, [1, 3]]);
  });

  test.each([
    ['a reversed pathway', `${reversed(COLUMN)} view total = sum Again.p.grams;`],
    ['an older view', `${TABLES} pathway P: S -> T {} view total = sum T.p.grams; evolve T { ${COLUMN} }`],
    [
      'a repaired pathway',
      `${TABLES} pathway P: S -> T {} pathway Q: T -> V {} view total = sum V.p.grams; evolve T { ${COLUMN} }`,
    ],
  ])('a commit is refused that would make %s wrong', async (_, script) => {
    const db = await opened(script + FITS);
    expect(await refusal(() => db.run(MISFITS))).toContain("{'lost', {3, 3500}}");
    expect(await db.run('total; verify')).toEqual([3000]);
  });

  test('`contract` accepts the loss', async () => {
    const db = await opened(`${reversed(COLUMN)} view total = sum Again.p.grams;`);
    await db.run(`pathway P: S -> T { ${COLUMN.replace('delete', 'contract')} } ${MISFITS}`);
    expect(await db.run('total; verify')).toEqual([5000]);
  });
});

test('a stored warehouse keeps the guard', async () => {
  const file = path.join(folderWith(), 'w.iqldb');
  const first = await open(file);
  await first.run(`${reversed(COLUMN)} view total = sum Again.p.grams;`);
  await first.close();
  const db = await open(file);
  expect(await refusal(() => db.run(MISFITS))).toMatchSnapshot();
  expect(await db.run(`${FITS} total`)).toEqual([3000]);
  await db.close();
});
