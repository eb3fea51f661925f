// Once another process has made a checkpoint, the former pages are gone. Subscribers must still be told the difference.
import { expect, test } from 'vitest';
import { CACHE_LIMITS } from '../../../src/warehouse/storage/page-cache.ts';
import { writeFiles } from '../../support/folder.ts';
import { handleOn, limit, runOn, site } from './support.ts';

const ROWS = 12_000;
const VIEWS = [
  '[(r.id, r.name) | r <- t; r.n >= 3000]',
  "[(r.id, loud: upper r.name) | r <- t; r.kind = 'common'; r.name > 'name 2']",
  '[(r.id, k.label) | r <- t; k <- kinds; k.kind = r.kind; r.n < 50]',
  '[(part, names: [x.name | x <- r]) | r <- t; r.n < 4000; group by part = r.n mod 2000]',
  '[(k.label, ids: [r.id | r <- t; r.kind = k.kind; r.n < 9]) | k <- kinds]',
  '{max t.name, count t}',
];

const line = (id: number, n = id) => `${id},${n},name ${id}-${n},${n % 10 ? 'common' : 'rare'}\n`;

const edited = (query: string) =>
  query.replace(/(r\.n [<>]=? )(\d+)/, (_, test, bound) => test + (Number(bound) + 7)).replace('name 2', 'name 19');

test.each([
  [2 ** 30, false],
  [0, false],
  [2 ** 30, true],
])('over tables of many pages, with %i bytes for whole arrays, and edited here: %s', async (whole, isEdited) => {
  const lines = Array.from({ length: ROWS }, (_, id) => line(id));
  const { folder, file } = site();
  const save = () => writeFiles(folder, { 't.csv': ['id,n,name,kind\n', ...lines].join('') });
  save();
  await runOn(
    file,
    `table t (id: Int key, n: Int, name: String, kind: String) from '${folder}/t.csv';
    table kinds (kind: String key, label: String); insert into kinds [{'common', 'c'}, {'rare', 'r'}];
    ${VIEWS.map((query, i) => `view v${i} = ${query};`).join(' ')}`,
  );
  limit(CACHE_LIMITS, { whole, pages: whole });
  for (const i of VIEWS.keys()) {
    const db = await handleOn(file);
    const view = db.view(`v${i}`);
    const contents = () => (i === VIEWS.length - 1 ? [view.value()] : view.value()).map((row) => JSON.stringify(row));
    const held = new Map<string, number>();
    const add = (row: string, weight: number) => held.set(row, (held.get(row) ?? 0) + weight);
    view.subscribe((row, weight) => add(JSON.stringify(row), weight));
    for (const row of contents()) add(row, 1);

    lines[1500 + i] = line(1500 + i, 5001);
    lines[9000 + i] = line(9000 + i, 1);
    lines.push(line(ROWS + i));
    save();
    await db.run('refresh;');
    if (isEdited) await db.run(`view v${i} = ${edited(VIEWS[i])};`);
    lines[7000 + i] = line(7000 + i, 2);
    lines[i + 1] = line(i + 1, 99_999);
    save();
    await runOn(file, 'refresh;');

    const now = contents();
    expect([...held].flatMap(([row, weight]) => Array(weight).fill(row)).sort(), VIEWS[i]).toEqual(now.sort());
    await db.close();
  }
});
