import { expect, test } from 'vitest';
import { eventually, explorerOn, useChromium } from './page-driver.ts';

const open = useChromium();
const shop = explorerOn({
  'main.iql': `table customers (id: Int key, region: String);
    table orders (id: Int key, customer: Int, status: String, total: Decimal(2), at: Timestamp);
    insert into customers [{1, 'North'}, {3, 'West'}];
    insert into orders [{10, 1, 'paid', 5, timestamp '2024-01-30 09:00:00'}, {14, 3, '<b>returned', 7.5, timestamp '2024-01-31 10:00:00'}];
    view paid = [o | o <- orders; o.status = 'paid'];
    view revenue = [(region, total: sum o.total) | o <- paid; c <- customers; o.customer = c.id; group by c.region];`,
});

const answer = (page) => eventually(() => page.textContent('#rows .missing [role="status"]'));

async function ask(page, column, filter) {
  const answered = page.waitForResponse((response) => response.request().postData()?.includes(JSON.stringify(filter)));
  await page.getByLabel(`Filter ${column}`).fill(filter);
  await answered;
  await eventually(() => page.locator('.grid[aria-busy="false"]').count()).toBe(1);
  await page.getByRole('button', { name: 'Why is it missing?' }).press('Enter');
}

test('filters become the values of the row that is asked for', async () => {
  const page = await open(shop, 'paid');
  await ask(page, 'total', '> 6');
  await answer(page).toContain('no filter names one value');
  await ask(page, 'at', '2024-01-31');
  await answer(page).toMatch(/1 row of orders was turned away.*The filter on total names no single value/s);
  await ask(page, 'total', '= 7.5');
  await answer(page).toMatch(/^paid has no row with .*total = 7\.50.*'<b>returned'/s);
});

test('an empty filter result says why, and follows commits', async () => {
  const page = await open(shop, 'revenue');
  const offer = page.getByRole('button', { name: 'Why is it missing?' });
  expect(await offer.isVisible()).toBe(false);
  await ask(page, 'region', 'Mars');
  await answer(page).toContain("customers has no row with region = 'Mars'");
  await ask(page, 'region', 'west');
  await answer(page).toContain("1 row of orders was turned away by `o.status = 'paid'` in paid");
  shop.run("insert into orders [{19, 3, 'pending', 2, timestamp '2024-02-01 10:00:00'}]");
  await answer(page).toContain('2 rows of orders were turned away');
  shop.run("update orders o set status = 'paid' where o.id = 19");
  await eventually(() => offer.isVisible()).toBe(false);
});
