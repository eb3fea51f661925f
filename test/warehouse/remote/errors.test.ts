import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { deleted, from, inserted, REGIONS, SALES, SHOPS, shop, TABLES, together, truncated, updated } from './shop.ts';

const VIEW =
  "view v = [x.amount | x <- sales; s <- shops; r <- regions; x.shop = s.id; s.region = r.id; r.name = 'north'];";
const AMOUNTS = [10, 20, 30, 40];
const SALE = { id: 13, shop: 1, amount: 5, note: '' };
const insertsOnly = { sales: TABLES.sales.replace(from(), from("'insert'")) };

test.each([
  ['an update that was ruled out', [updated('regions', REGIONS[1], { name: 'north' })], {}],
  ['a delete that was ruled out', [deleted('sales', SALES[0])], insertsOnly],
  ['a truncation where deletes were ruled out', [truncated('sales')], insertsOnly],
  [
    'deleting and inserting one key',
    together(1, deleted('shops', SHOPS[0]), inserted('shops', { ...SHOPS[0], region: 2 })),
    {},
  ],
  [
    'truncating and inserting one key',
    together(1, truncated('regions'), ...REGIONS.map((row) => inserted('regions', { ...row, name: 'north' }))),
    {},
  ],
  ['an update without the old row', [{ ...updated('sales', SALES[0], { amount: 1 }), before: null }], {}],
  ['a delete with the key alone', [deleted('sales', { id: 1 })], {}],
  ['a delete of a row that never was', [deleted('sales', { ...SALE, id: 14, amount: 7 })], {}],
])('%s fails every poll, and changes nothing', async (_, events, tables) => {
  const { append, refusal, alone } = await shop(VIEW, tables);
  append(inserted('sales', SALE), ...events);
  const message = await refusal('poll;');
  expect(message).toMatch(/shop\.jsonl:2[34]/);
  expect(message).toMatchSnapshot();
  expect(await refusal('poll;')).toBe(message);
  expect(await alone('v;')).toEqual([AMOUNTS]);
});

test('declaring the table again without the promise is the way out of a broken one', async () => {
  const { append, refusal, run, poll, alone } = await shop(VIEW);
  append(updated('regions', REGIONS[1], { name: 'north' }));
  expect(await refusal('poll;')).toContain('declare the table again');
  await run(TABLES.regions.replace("'delete'", "'delete', 'update'"));
  await poll(updated('regions', REGIONS[0], { name: 'east' }));
  expect(await alone('v;')).toEqual([[50, 60, 70, 80]]);
});

test.each([
  ['reference', inserted('sales', { ...SALE, shop: 9 })],
  ['reference, once its partner has gone', deleted('shops', SHOPS[5])],
  ['key', inserted('shops', { ...SHOPS[0], town: 'again' })],
])('verify finds a broken %s', async (_, event) => {
  const { append, refusal, run } = await shop(VIEW);
  await run('verify;');
  append(event);
  expect(await refusal('verify;')).toMatchSnapshot();
});

test('reload is the way out of a log that was rewritten', async () => {
  const { rewrite, refusal, run, poll, alone } = await shop(VIEW);
  rewrite((events) => events.filter(({ after }) => after.amount !== 20));
  expect(await refusal('poll;')).toMatchSnapshot();
  await run('reload sales;');
  await poll(inserted('sales', SALE));
  expect(await alone('v;')).toEqual([[5, 10, 30, 40]]);
});

test.each(['count sales;', 'view w = sales.note;', 'trace v;', 'verify;'])(
  '`%s` needs the source, and the view does not',
  async (script) => {
    const { log, refusal, run } = await shop(VIEW);
    rmSync(log);
    expect(await refusal(script)).toMatchSnapshot();
    expect(await run('v;')).toEqual([AMOUNTS]);
  },
);

test('a remote table takes no writes', async () => {
  const { refusal } = await shop('');
  expect(await refusal('delete from sales;')).toMatchSnapshot();
});

test('the interpreter asks the source for a blocking test, when that is declared and at a poll', async () => {
  const { log, append } = await shop('');
  const warehouse = new Warehouse({ interpret: true });
  onTestFinished(() => warehouse.close());
  const run = (text) => warehouse.run([inlineScript('-e', text)], { print() {} });
  await run(`remote table sales (id: Int key, amount: Int) ${from('', log)};`);
  const below = (most) => `blocking test small = [s | s <- sales; s.amount > ${most}];`;
  await expect(run(below(100))).rejects.toThrow('`small` fails: found 2 rows');
  await run(below(200));
  append(inserted('sales', { ...SALE, amount: 500 }));
  await expect(run('poll;')).rejects.toThrow('`small` fails: found 1 row');
});
