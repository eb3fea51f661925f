import { expect, test } from 'vitest';
import { cellsOf, eventually, explorerOn, useChromium } from './page-driver.ts';

const day = (n) => new Date(Date.UTC(2024, 0, 1 + n)).toISOString().slice(0, 10);
const VISITS = Array.from({ length: 700 }, (_, n) => `${n},${day(n)},p${n % 50},${n % 2 ? 'app' : 'web'},0.1`);
const SCRIPT = `
  table sales (id: Int key, region: String?, amount: Decimal(2)?, customer_id: Int);
  insert into sales [{1, 'north', 0.10, 7}, {2, 'north', 0.20, 8}, {3, '<b>south', 90071992547409.93, 7},
    {4, null, -4, 9}, {5, 'west', null, 9}];
  table visits (id: Int key, day: Date?, path: String, channel: String, seconds: Float) from 'visits.csv';
  view single = count sales;`;

const open = useChromium();
const shop = explorerOn({
  'main.iql': SCRIPT,
  'visits.csv': ['id,day,path,channel,seconds', ...VISITS, '700,,p0,web,5'].join('\n'),
});

const labelsOf = (page) => page.locator('.mark').evaluateAll((marks) => marks.map((it) => it.ariaLabel).sort());
const box = (page, name) => page.locator('.choices').getByLabel(name, { exact: true });
const chart = (page) => page.getByRole('tab', { name: 'Chart' }).click();

test('categories get exact bars, which are live and are traced by a click', async () => {
  const page = await open(shop, 'sales');
  const scripts = () =>
    page.evaluate(() => performance.getEntriesByType('resource').some((it) => /chart-plot/.test(it.name)));
  expect(await scripts()).toBe(false);
  await chart(page);
  await eventually(() => labelsOf(page)).toEqual([
    '(null): sum of amount -4.00 (1 row)',
    '<b>south: sum of amount 90071992547409.93 (1 row)',
    'north: sum of amount 0.30 (2 rows)',
    'west: sum of amount 0.00 (1 row)',
  ]);
  expect(await scripts()).toBe(true);
  expect(await page.textContent('.notes')).toBe('5 rows. amount is null in 1 row, which sum skips.');

  shop.run('update sales s set amount = 1 where s.id = 3');
  await eventually(() => labelsOf(page)).toContain('<b>south: sum of amount 1.00 (1 row)');
  await page.getByRole('button', { name: /^north/ }).click();
  await eventually(() => cellsOf(page, '.tree')).toEqual([
    ['0.10', '1', 'north', '7'],
    ['0.20', '2', 'north', '8'],
  ]);
  shop.run("insert into sales {6, 'north', 2, 7}");
  await eventually(() => page.textContent('.total')).toBe('2.30');
  await eventually(() => page.getAttribute('.mark[aria-current]', 'aria-label')).toBe(
    'north: sum of amount 2.30 (3 rows)',
  );

  await box(page, 'Aggregate').selectOption('max');
  await eventually(() => page.locator('.unplaced .mark').allTextContents()).toEqual([
    'west: max of amount null (1 row)',
  ]);
  await eventually(() => page.isVisible('#inspector')).toBe(false);
});

test('many times are binned into lines, a null time is shown apart, and Enter traces a point', async () => {
  const page = await open(shop, 'visits');
  await chart(page);
  await eventually(() => page.textContent('.notes')).toBe('701 rows. day is binned by week.');
  await eventually(() => page.locator('.legend li').allTextContents()).toEqual(['app', 'web']);
  await eventually(() => page.locator('circle.mark').count()).toBe(200);
  expect(await page.textContent('.unplaced')).toBe('(null), web: sum of seconds 5 (1 row)');
  await page.locator('.mark[tabindex="0"]').focus();
  await page.keyboard.press('ArrowRight');
  expect(await page.textContent('.readout')).toBe('week from 2024-01-01, web: sum of seconds 0.4 (4 rows)');
  await page.keyboard.press('Enter');
  await eventually(async () => (await cellsOf(page, '.tree')).map((row) => row[1])).toEqual(['0', '2', '4', '6']);
});

test('choices are kept in the address, the filters hold, and small categories share a bar', async () => {
  const page = await open(shop, 'visits');
  await page.getByLabel('Filter id').fill('< 100');
  await eventually(() => page.textContent('#rows .range')).toContain('100 rows, filtered');
  await chart(page);
  await box(page, 'X').selectOption('path');
  await box(page, 'Series').selectOption('');
  await box(page, 'Y').selectOption('');
  await page.reload();
  await eventually(() => labelsOf(page)).toContain('(21 others): 42 rows');
  expect(await page.locator('rect.mark').count()).toBe(30);
  expect(await page.textContent('.notes')).toBe(
    '100 rows of 701, filtered by id < 100. 29 values of path are shown apart, and the smaller 21 others as one.',
  );
  await page.getByRole('button', { name: /^\(21 others/ }).click();
  await page.getByRole('treeitem', { name: 'visits, table · 42 rows' }).waitFor();
  await page.goBack();
  await eventually(() => box(page, 'Y').inputValue()).toBe('seconds');

  await page.locator('#names').getByText('single').click();
  await eventually(() => page.textContent('#chart')).toContain('there is nothing to chart');
});

test("a query's result has a chart, which a reload keeps", async () => {
  const page = await open(shop, 'visits');
  await page.keyboard.press('q');
  await page.fill('#text', '[(v.path, v.channel, price: 2 * v.id) | v <- visits; member [0, 1, 50, 51] v.id]');
  await page.press('#text', 'Control+Enter');
  await page.locator('#results').getByRole('tab', { name: 'Chart' }).click();
  await page.reload();
  await eventually(() => labelsOf(page)).toEqual([
    'p0, web: avg of price 50 (2 rows)',
    'p1, app: avg of price 52 (2 rows)',
  ]);
  await page.getByRole('button', { name: /^p1/ }).click();
  await eventually(() => page.locator('.total').allTextContents()).toEqual(['104']);
});
