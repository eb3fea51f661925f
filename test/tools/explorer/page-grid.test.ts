import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { iql } from '../../support/command.ts';
import { folderWith } from '../../support/folder.ts';
import { cellsOf, eventually, explorerOn, useChromium } from './page-driver.ts';

const LONG = 'long '.repeat(600);
const SALES = Array.from(
  { length: 250 },
  (_, n) => `${n + 1},${['North', 'South', ''][n % 3]},2024-01-${30 + (n % 2)}T10:00:00`,
);

const open = useChromium();
const shop = explorerOn({
  'sales.csv': ['id,region,at', ...SALES].join('\n'),
  'main.iql': `
    table sales (id: Int key, region: String?, at: Timestamp) from 'sales.csv';
    table stock (id: Int key, qty: Int?);
    insert into stock [{1, 5}, {2, 5}, {3, null}];
    table \`odd "notes"/é\` (id: Int key, \`=text\`: String?, amount: Decimal(2));
    insert into \`odd "notes"/é\` [
      {1, '=1+1', -1.50}, {2, '-1-1', 99999999999999999999.01}, {3, '\tx', 0.00}, {4, null, 2.00}, {5, '${LONG}', 3.00}];`,
});

const range = (page, within = '#rows') => eventually(() => page.textContent(`${within} .range`));
const firstId = (page, within) => eventually(async () => (await cellsOf(page, within))[0]?.[0]);

async function run(page, query) {
  await page.getByRole('tab', { name: 'Query' }).click();
  await page.fill('#text', query);
  await page.keyboard.press('Control+Enter');
}

async function download(page, format) {
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: `Download ${format}` }).click(),
  ]);
  const saved = path.join(folderWith({}), file.suggestedFilename());
  await file.saveAs(saved);
  expect(file.url()).not.toContain(new URL(shop.address).searchParams.get('key'));
  return saved;
}

test('the address keeps filters, order and page, and a run of typing is one step back', async () => {
  const page = await open(shop, 'sales');
  const region = page.getByLabel('Filter region');
  await region.fill('= north');
  await range(page).toBe('84 rows, filtered from 250');
  await region.fill('not null');
  await range(page).toBe('1–100 of 167 rows, filtered from 250');
  await page.getByRole('button', { name: 'Sort by id' }).click({ clickCount: 2 });
  await firstId(page).toBe('250');
  await page.getByRole('button', { name: 'Next page' }).click();
  await firstId(page).toBe('100');

  await page.reload();
  await firstId(page).toBe('100');
  expect(await region.inputValue()).toBe('not null');
  expect(new URL(page.url()).search).toBe(new URL(shop.address).search);
  await page.goBack();
  await firstId(page).toBe('250');
  for (let step = 0; step < 3; step++) await page.goBack();
  await range(page).toBe('1–100 of 250 rows');
  expect(await region.inputValue()).toBe('');

  await page.goto(`${page.url()}&where.gone=1&where.at=2024-01-31+10&page=9`);
  await range(page).toBe('101–125 of 125 rows, filtered from 250');
  expect(page.url()).toContain('page=2');
  expect(await page.textContent('.filter-hints')).toContain('There is no column gone');
  await region.fill("= 'north'");
  await eventually(() => page.textContent('.filter-hints')).toBe("region: no value passes, but there is 'North'");
});

test('the address keeps a query and the filters of its results, which can be downloaded', async () => {
  const page = await open(shop, 'stock');
  await run(page, '[(s.id) | s <- sales]');
  await page.locator('#results').getByLabel('Filter').fill('5..7');
  await range(page, '#results').toBe('3 rows, filtered from 250');
  await run(page, '[s | s <- stock]');
  await range(page, '#results').toBe('3 rows');
  await page.goBack();
  await range(page, '#results').toBe('3 rows, filtered from 250');
  await page.reload();
  await range(page, '#results').toBe('3 rows, filtered from 250');
  expect(await page.inputValue('#text')).toBe('[(s.id) | s <- sales]');
  expect(readFileSync(await download(page, 'CSV'), 'utf8')).toMatch(/^\w+\n5\n6\n7\n$/);
});

test('a download has all the filtered rows in their order, exactly, and its text stays text', async () => {
  const page = await open(shop, 'sales');
  await page.getByLabel('Filter id').fill('> 20');
  await range(page).toBe('1–100 of 230 rows, filtered from 250');
  await page.getByRole('button', { name: 'Sort by at' }).click({ clickCount: 2 });
  await firstId(page).toBe('250');
  const lines = readFileSync(await download(page, 'CSV'), 'utf8')
    .split('\n')
    .slice(1, -1);
  expect(lines).toHaveLength(230);
  expect(lines.slice(0, 100).map((line) => line.split(',')[0])).toEqual((await cellsOf(page)).map(([id]) => id));

  await page.locator('#names .name').getByText('odd').click();
  await page.getByLabel('Filter amount').fill('!= 3');
  await range(page).toBe('4 rows, filtered from 5');
  const csv = await download(page, 'CSV');
  expect(path.basename(csv)).toBe('odd_notes_é.csv');
  expect(readFileSync(csv, 'utf8')).toBe(
    `id,'=text,amount\n1,'=1+1,-1.50\n2,'-1-1,99999999999999999999.01\n3,"'\tx",0.00\n4,,2.00\n`,
  );
  const columns = '(id: Int, `=text`: String?, amount: Decimal(2))';
  const script = `
    table a ${columns} from '${await download(page, 'xlsx')}';
    table b ${columns} from '${await download(page, 'Parquet')}';
    table c ${columns} from '${csv}';
    let rows = [{1, '=1+1', -1.50}, {2, '-1-1', 99999999999999999999.01}, {3, '\tx', 0.00}, {4, null, 2.00}];
    ${['a', 'b', 'c'].map((name) => `assert [{r.id, r.\`=text\`, r.amount} | r <- ${name}; order by r.id] = rows;`).join('\n')}`;
  expect(iql(['run', '-e', script])).toMatchObject({ status: 0 });
});

test('what a sheet cannot hold is refused, and the address of a download serves once', async () => {
  const page = await open(shop, 'stock');
  const first = page.waitForResponse('**/api/download?*');
  await download(page, 'CSV');
  expect((await fetch(new URL((await (await first).json()).address, shop.address))).status).toBe(410);
  await run(page, `['${LONG.repeat(11)}']`);
  await page.locator('#results').getByRole('button', { name: 'Download xlsx' }).click();
  await eventually(() => page.textContent('#results .outcome')).toMatch(
    /query.xlsx: row 1 has more than 32,767 characters/,
  );
});

test('cells are selected by mouse and keyboard and copied whole, and a plain click still traces', async () => {
  const page = await open(shop, 'odd');
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  const cell = (row, column) => page.locator('#rows tbody tr').nth(row).locator('td').nth(column);
  const copied = async (...keys) => {
    for (const key of [...keys, 'Control+c']) await page.keyboard.press(key);
    await eventually(() => page.textContent('.outcome')).toMatch(/^Copied/);
    return page.evaluate(() => navigator.clipboard.readText());
  };
  await cell(0, 1).dragTo(cell(1, 2));
  expect(await copied()).toBe("'=1+1\t-1.50\n'-1-1\t99999999999999999999.01");
  await cell(0, 0).dragTo(cell(0, 1));
  await cell(3, 1).click({ modifiers: ['Shift'] });
  expect(await copied()).toBe(`1\t'=1+1\n2\t'-1-1\n3\t"'\tx"\n4\t`);
  expect(await page.isVisible('#inspector')).toBe(false);
  expect(await copied('Escape')).toBe('4\t\t2.00');
  expect(await copied('Home', 'Shift+ArrowDown')).toMatch(/^1\t.*-1.50\n2\t.*\.01$/);
  expect(await copied('Escape', 'End', 'ArrowRight', 'Shift+ArrowRight')).toBe(`5\t${LONG}`);
  expect(await copied('Control+a')).toMatch(/^id\t'=text\tamount\n1\t.*long \t3.00$/s);
  await cell(0, 2).click();
  await page.locator('#inspector').waitFor();
  expect(await copied()).toBe('-1.50');
});

test('summaries are asked for only when shown, and follow the filters and the commits', async () => {
  const page = await open(shop, 'sales');
  const asked = [];
  page.on('request', (request) => request.url().includes('/api/summaries') && asked.push(request));
  const facts = (name) => eventually(() => page.getByLabel(`Summary of ${name}`).locator('.fact').allTextContents());
  await page.getByLabel('Filter id').fill('<= 24');
  await range(page).toBe('24 rows, filtered from 250');
  expect(asked).toEqual([]);
  await page.getByRole('button', { name: 'Summaries' }).click();
  await facts('region').toEqual(['nulls 8', 'distinct 2', 'min North', 'max South', 'North 8', 'South 8']);
  expect(await page.getAttribute('.histogram', 'aria-label')).toMatch(/^1 to 2: 2 rows; .*23 to 24: 2 rows$/);
  await page.getByLabel('Filter id').fill('5..30');
  await facts('id').toEqual(['nulls 0', 'distinct 26', 'min 5', 'max 30']);

  await page.locator('#names .name').getByText('stock').click();
  await page.getByRole('button', { name: 'Summaries' }).click();
  await page.reload();
  await facts('qty').toEqual(['nulls 1', 'distinct 1', 'min 5', 'max 5', '5 2']);
  shop.run('update stock s set qty = 9 where s.id = 3;');
  await facts('qty').toEqual(['nulls 0', 'distinct 2', 'min 5', 'max 9', '5 2', '9 1']);
});
