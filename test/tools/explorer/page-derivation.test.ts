import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cellsOf, eventually, explorerOn, useChromium } from './page-driver.ts';

const WIDE = Array.from({ length: 20 }, (_, i) => `column_${i}: t.id`);
const SCRIPT = `
  table sales (id: Int key, region: String, qty: Int, price: Decimal(2));
  insert into sales [${Array.from({ length: 262 }, (_, n) => `{${n + 1}, '${n < 12 ? 'north' : 'south'}', 2, 0.10}`)}];
  table tips (id: Int key, who: String, tip: Int) from 'tips/*.csv';
  view paid = [(s.region, amount: s.qty * s.price) | s <- sales];
  view revenue = [(region, total: sum p.amount, top: max p.amount) | p <- paid; group by p.region];
  view units = [(region, units: sum s.qty) | s <- sales; group by s.region];
  view tipped = [(who, tips: sum t.tip) | t <- tips; group by t.who];
  view wide = [(t.id, ${WIDE}) | t <- tips];`;

const open = useChromium();
const shop = explorerOn({
  'main.iql': SCRIPT,
  'tips/a.csv': 'id,who,tip\n1,Ada,5\n',
  'tips/b.csv': 'id,who,tip\n2,Bo,7\n',
  'tips/c.csv': 'id,who,tip\n3,Ada,1\n',
});

const level = (name) => `.tree [aria-label^="${name},"]`;
const textsOf = (page, name, within) => eventually(() => page.locator(`${level(name)} > ${within}`).allTextContents());
const cell = (page, name) => page.locator('#rows').getByRole('gridcell', { name, exact: true }).first();

test('the columns that feed a figure come first, with a total only where it accounts for the figure', async () => {
  const page = await open(shop, 'revenue');
  await cell(page, '50.00').click();
  await textsOf(page, 'paid', '.sample th').toEqual(['amount', 'region']);
  // The view's 250 rows are all equal.
  await textsOf(page, 'paid', '.sample tfoot').toEqual(['50.00 total of amount in all 250 rows']);
  await textsOf(page, 'paid', '.remarks .quiet').toEqual(['✓ The total of amount equals total.']);
  await textsOf(page, 'sales', '.sample th.feeds').toEqual(['qty', 'price']);
  await textsOf(page, 'sales', '.sample tfoot').toEqual(['50.00 total of qty × price in all 250 rows']);

  await page.getByLabel('Figure', { exact: true }).selectOption('top');
  await textsOf(page, 'paid', '.remarks .quiet').toEqual(['No total: the figure is not a plain sum of amount.']);
  expect(await page.locator('.tree tfoot').count()).toBe(0);
  await page.locator('.pickable').getByText('south').click();
  await textsOf(page, 'sales', '.sample th.feeds').toEqual(['region']);
});

test('a level opens in the grid, where it sorts, filters, downloads and survives a reload', async () => {
  const page = await open(shop, 'units');
  await cell(page, '500').click();
  await page.getByRole('link', { name: 'Open all 250 rows in the grid' }).click();
  await eventually(() => page.textContent('#rows .range')).toBe('1–100 of 250 rows');
  await eventually(() => page.textContent('#title')).toBe('sales behind a row of units');
  await page.reload();
  await page.getByLabel('Filter id').fill('< 15');
  await page.getByRole('button', { name: 'Sort by id' }).click({ clickCount: 2 });
  await eventually(async () => (await cellsOf(page)).map(([id]) => id)).toEqual(['14', '13']);
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download CSV' }).click(),
  ]);
  expect(readFileSync(await file.path(), 'utf8')).toBe('id,region,qty,price\n14,south,2,0.10\n13,south,2,0.10\n');
  await cell(page, '14').click();
  await eventually(() => cellsOf(page, '.tree')).toEqual([['14', 'south', '2', '0.10']]);
});

test('a group is followed by its key, and rows from "more" are renewed though the total stays', async () => {
  const page = await open(shop, 'units');
  await cell(page, '24').click();
  await page.getByRole('button', { name: '6 more…' }).click();
  const quantities = () => eventually(async () => (await cellsOf(page, level('sales'))).map(([qty]) => qty).join(''));
  await quantities().toBe('222222222222');
  shop.run('update sales s set qty = 1 where s.id = 11; update sales s set qty = 3 where s.id = 12');
  await quantities().toBe('222222222213');
  shop.run('update sales s set qty = 9 where s.id = 1');
  await quantities().toBe('922222222213');
  await textsOf(page, 'sales', '.sample .total').toEqual(['31']);
  expect(await page.textContent('.picker b')).toBe('31');
  await eventually(() => page.textContent('#rows tr[aria-selected=true]')).toBe('north31');
});

test('of a glob, the files that hold the rows are named', async () => {
  const page = await open(shop, 'tipped');
  await cell(page, '6').click();
  await textsOf(page, 'tips', '.remarks .quiet').toContain('From tips/*.csv: a.csv, c.csv');
});

test('the keyboard reaches every column of a wide row, and the panel widens by key and by mouse', async () => {
  const page = await open(shop, 'wide');
  await cell(page, '1').click();
  await page.locator(level('wide')).focus();
  const hidden = () =>
    page
      .locator('.sample')
      .first()
      .evaluate((it) => it.scrollWidth - it.clientWidth - it.scrollLeft);
  expect(await hidden()).toBeGreaterThan(500);
  for (let i = 0; i < 12; i++) await page.keyboard.press('ArrowRight');
  expect(await hidden()).toBeLessThan(2);

  const box = () => page.locator('#inspector').boundingBox();
  const { width } = await box();
  await page.getByRole('separator').press('ArrowLeft');
  expect((await box()).width).toBeCloseTo(width + 60, -1);
  const { x, y } = await box();
  await page.mouse.move(x, y + 200);
  await page.mouse.down();
  await page.mouse.move(x - 100, y + 200);
  await page.mouse.up();
  expect((await box()).width).toBeCloseTo(width + 160, -1);
});

test("a query's row is followed as the data changes, and the panel closes at another query and at Back", async () => {
  const page = await open(shop, 'tipped');
  const run = async (text) => {
    await page.fill('#text', text);
    await page.press('#text', 'Control+Enter');
  };
  await page.keyboard.press('q');
  await run('[(region, n: sum s.id) | s <- sales; s.id < 3 or s.id > 262; group by s.region]');
  await page.locator('#results').getByRole('gridcell', { name: '3', exact: true }).click();
  await page.getByRole('tree').waitFor();
  shop.run("insert into sales {300, 'north', 0, 0}");
  await eventually(() => page.textContent('#inspected')).toContain('has changed since the query ran');
  expect(await page.textContent('.picker b')).toBe('303');

  await run('[t.who | t <- tips]');
  await eventually(() => page.isVisible('#inspector')).toBe(false);
  await page.locator('#results').getByRole('gridcell', { name: 'Bo' }).click();
  await page.getByRole('tree').waitFor();
  await page.goBack();
  await eventually(() => page.isVisible('#inspector')).toBe(false);
});
