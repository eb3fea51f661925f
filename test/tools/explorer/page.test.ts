import { describe, expect, test } from 'vitest';
import { cellsOf, eventually, explorerOn, useChromium } from './page-driver.ts';

const SHOP = `
  table customers (id: Int key, name: String, region: String?) from 'customers.csv';
  table orders (id: Int key, customer: Int, qty: Int);
  table notes (text: String);
  insert into orders [${Array.from({ length: 250 }, (_, n) => `{${n + 1}, ${(n % 3) + 1}, ${n % 10}}`)}];
  view large = [(o.id, c.name, o.qty) | o <- orders; c <- customers; o.customer = c.id; o.id > 246];
  view totals = [(name, total: sum l.qty) | l <- large; group by l.name];`;

const open = useChromium();

describe('on a shop', () => {
  const shop = explorerOn({ 'main.iql': SHOP, 'customers.csv': 'id,name,region\n1,Ada,north\n2,Bo,\n3,Cy,south\n' });
  const lit = (page) =>
    page
      .locator('.node.lit .label')
      .allTextContents()
      .then((names) => names.sort());

  test('the graph flows from left to right, pans and zooms, and Back returns to the last selection', async () => {
    const page = await open(shop);
    const node = (name) => page.locator('#picture').getByRole('option', { name });
    const lefts = [];
    for (const name of ['source customers.csv', 'table customers', 'view large', 'view totals']) {
      lefts.push((await node(name).boundingBox()).x);
    }
    expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
    expect(await page.locator('.edge').count()).toBe(4);

    const before = await node('view totals').boundingBox();
    await page.mouse.move(before.x + 20, before.y + 20);
    await page.mouse.down();
    await page.mouse.move(before.x - 30, before.y + 20, { steps: 2 });
    await page.mouse.up();
    expect((await node('view totals').boundingBox()).x).toBeCloseTo(before.x - 50);
    expect(await page.textContent('#title')).toBe('large');
    await page.getByRole('button', { name: 'Zoom in' }).click();
    expect((await node('view totals').boundingBox()).width).toBeGreaterThan(before.width);

    await node('table notes').click();
    await eventually(() => page.textContent('#rows')).toContain('No rows.');
    await page.goBack();
    await eventually(() => page.textContent('#title')).toBe('large');
  });

  test('a grid pages, sorts and filters', async () => {
    const page = await open(shop, 'orders');
    const range = () => eventually(() => page.textContent('.range'));
    await range().toBe('1–100 of 250 rows');
    await page.getByRole('button', { name: 'Last page' }).click();
    await range().toBe('201–250 of 250 rows');
    await page.getByRole('button', { name: 'Sort by id' }).click({ clickCount: 2 });
    await eventually(async () => (await cellsOf(page))[0]).toEqual(['250', '1', '9']);
    expect(await page.getAttribute('th', 'aria-sort')).toBe('descending');
    await page.getByLabel('Filter qty').fill('> 8');
    await page.getByLabel('Filter id').fill('< 25');
    await range().toBe('2 rows, filtered from 250');
    expect(await cellsOf(page)).toEqual([
      ['20', '2', '9'],
      ['10', '1', '9'],
    ]);
    await page.getByLabel('Filter id').fill('< many');
    await eventually(() => page.getByLabel('Filter id').getAttribute('aria-invalid')).toBe('true');
    expect(await page.textContent('#rows [role=alert]')).toContain('many');
  });

  test('a late answer does not replace a newer one', async () => {
    const page = await open(shop, 'orders');
    const held = new Promise((resolve) => page.route('**/api/rows?*', resolve, { times: 1 }));
    await page.getByRole('button', { name: 'Next page' }).click();
    const late = await held;
    await page.getByLabel('Filter id').fill('= 7');
    await eventually(() => cellsOf(page)).toEqual([['7', '1', '6']]);
    await late.continue();
    await (await late.request().response())?.finished();
    expect(await cellsOf(page)).toEqual([['7', '1', '6']]);
  });

  test('a row opens its derivation, and a column its origin', async () => {
    const page = await open(shop, 'totals');
    await page.getByRole('gridcell', { name: 'Ada' }).click();
    const level = (name) => cellsOf(page, `[aria-label^="${name},"] > .sample`).then((rows) => rows.sort());
    await eventually(() => level('orders')).toEqual([
      ['247', '1', '6'],
      ['250', '1', '9'],
    ]);
    expect(await level('large')).toEqual([
      ['Ada', '247', '6'],
      ['Ada', '250', '9'],
    ]);
    expect(await level('customers')).toEqual([['Ada', '1', 'north']]);

    await page.getByRole('button', { name: 'Origin of name' }).click();
    await eventually(() => page.locator('.origins li').allTextContents()).toEqual(['customers.name']);
    expect(await lit(page)).toEqual(['customers', 'customers.csv', 'large', 'totals']);
    await page.getByRole('button', { name: 'Close' }).click();
    expect(await lit(page)).toEqual([]);
  });

  test('a query shows its diagnostics at their place, and then its rows', async () => {
    const page = await open(shop, 'orders');
    await page.keyboard.press('q');
    await page.keyboard.insertText("[c.name | c <- customers\n; '😀' = c.nmae]");
    await page.keyboard.press('Control+Enter');
    await eventually(() => page.locator('mark').allTextContents()).toEqual(['nmae']);
    expect(await page.textContent('.diagnostic')).toMatch(/^2:11: error: /);

    await page.fill('#text', '[o | o <- orders; o.customer = 2]');
    expect(await page.locator('mark').count()).toBe(0);
    await page.keyboard.press('Control+Enter');
    await eventually(() => page.textContent('#results .range')).toBe('83 rows');
  });

  test('the keyboard alone reaches a derivation and comes back', async () => {
    const page = await open(shop);
    const focused = () =>
      eventually(() => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent));
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press('/', ...'tota', 'Enter', 'Enter');
    await eventually(() => page.locator('tr:focus').count()).toBe(1);
    await press('End', 'Home', 'ArrowDown', 'Enter');
    const [, second] = await cellsOf(page);
    await eventually(async () => (await cellsOf(page, '.tree'))[0]).toEqual(second);
    await press('Tab', 'Tab', 'Tab', 'ArrowDown');
    await focused().toMatch(/^large, view/);
    await press('ArrowLeft');
    expect(await page.getByRole('treeitem').count()).toBe(2);
    await press('Escape');
    await focused().toContain(second[0]);
    expect(await page.locator('tr:focus').evaluate((row) => getComputedStyle(row).outlineStyle)).toBe('solid');

    await press('/', 'Tab', 'Tab', 'ArrowLeft');
    expect(await page.textContent('#title')).toBe('large');
  });

  test.for(['light', 'dark'])(
    'in the %s scheme all text has good contrast, and null is set apart',
    async (colorScheme) => {
      const page = await open(shop, 'customers');
      await page.emulateMedia({ colorScheme });
      await page.getByRole('gridcell', { name: 'null' }).click();
      await page.getByRole('tree').waitFor();
      const { paper, worst } = await page.evaluate(() => {
        const luminance = (color) => {
          const [r, g, b] = color.match(/\d+/g).map((channel) => ((channel / 255 + 0.055) / 1.055) ** 2.4);
          return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const ground = (element) => {
          const color = getComputedStyle(element).backgroundColor;
          return color.startsWith('rgba') ? ground(element.parentElement) : luminance(color);
        };
        const contrasts = [...document.querySelectorAll('body :not(svg *, #marks, :empty)')].map((element) => {
          const ratio = luminance(getComputedStyle(element).color) / ground(element);
          return Math.max(ratio, 1 / ratio);
        });
        return { paper: ground(document.body), worst: Math.min(...contrasts) };
      });
      expect(paper < 0.5).toBe(colorScheme === 'dark');
      expect(worst).toBeGreaterThan(4.5);
      const style = (selector, name) =>
        page
          .locator(selector)
          .first()
          .evaluate((cell, name) => getComputedStyle(cell)[name], name);
      expect(await style('.grid tbody td', 'textAlign')).toBe('right');
      expect(await style('.grid .null', 'fontStyle')).toBe('italic');
    },
  );
});

describe('while another process writes', () => {
  const stock = explorerOn({
    'main.iql': `
      table stock (id: Int key, qty: Int);
      insert into stock [${Array.from({ length: 90 }, (_, n) => `{${n}, 5}`)}];
      view held = [s | s <- stock; s.qty > 0];`,
  });

  test('the page follows, keeps focus, scroll and typed text, and says when the server has gone', async () => {
    const page = await open(stock, 'held');
    const filtered = page.waitForRequest((request) => request.postData()?.includes('> 1'));
    await page.getByLabel('Filter qty').fill('> 1');
    await filtered;
    await eventually(() => page.getAttribute('.grid', 'aria-busy')).toBe('false');
    const scroller = page.locator('.scroller');
    await scroller.evaluate((element) => element.scrollTo(0, 300));
    // The mark fades, so it is noted as it appears.
    await scroller.evaluate((element) => {
      const note = () => {
        window.marked ||= [...element.querySelectorAll('.changed')].map((row) => row.textContent).join();
      };
      new MutationObserver(note).observe(element, { childList: true, subtree: true });
    });
    stock.run('update stock s set qty = 77 where s.id = 60;');
    await eventually(() => page.evaluate(() => window.marked)).toBe('6077');
    expect(await page.inputValue('input:focus')).toBe('> 1');
    expect(await scroller.evaluate((element) => element.scrollTop)).toBe(300);

    stock.run('view held = [(s.qty, s.id) | s <- stock; s.qty > 5];');
    await eventually(() => cellsOf(page)).toEqual([['77', '60']]);
    expect(await page.getByLabel('Filter qty').inputValue()).toBe('> 1');
    await page.getByRole('tab', { name: 'Details' }).click();
    await eventually(() => page.textContent('#details')).toMatch(/Size1 row.*narrow.*Definition.*s\.qty > 5.*Plan./s);

    await stock.stop();
    await eventually(() => page.textContent('#connection')).toContain('Disconnected');
  });
});

describe('on text that looks like markup', () => {
  const [view, column, cell] = [
    '<img src=x onerror=alert(1)>',
    '</th><script>alert(2)</script>',
    '<a href="/x">&amp;</a>',
  ];
  const hostile = explorerOn({
    'main.iql': `
      table __proto__ (\`${column}\`: String);
      insert into __proto__ '${cell}';
      view \`${view}\` = [r | r <- __proto__];`,
  });

  test('cells, column names and view names stay text', async () => {
    const page = await open(hostile, view);
    expect(await cellsOf(page)).toEqual([[cell]]);
    expect(await page.textContent('#title')).toContain(view);
    expect(await page.textContent('#picture')).toContain(view);
    await page.getByRole('gridcell', { name: cell }).click();
    await eventually(() => cellsOf(page, '.tree')).toEqual([[cell], [cell]]);
    await page.getByRole('tab', { name: 'Details' }).click();
    await eventually(() => page.textContent('#details')).toContain(view);
    const markup = page.locator('body :is(img, script, a[href="/x"])');
    expect(await markup.count()).toBe(0);
    await page.getByRole('tab', { name: 'Rows' }).click();
    await page.getByRole('button', { name: `Origin of ${column}` }).click();
    await eventually(() => page.locator('.origins li').allTextContents()).toEqual([`__proto__.${column}`]);
    expect(await markup.count()).toBe(0);
  });
});

describe('on 500 nodes', () => {
  const pairs = Array.from({ length: 250 }, (_, n) => `table t${n} (id: Int); view v${n} = [r | r <- t${n}];`);
  const crowd = explorerOn({ 'main.iql': pairs.join('\n') });

  test('the graph shows what is related to the selection, or everything', async () => {
    const page = await open(crowd);
    const labels = () => page.locator('.node .label').allTextContents();
    await page.fill('#search', 't24');
    expect(await page.locator('#names .name').count()).toBe(11);
    await page.keyboard.press('Enter');
    expect((await labels()).sort()).toEqual(['t24', 'v24']);
    await page.getByText('Show all 500').click();
    expect(await labels()).toHaveLength(500);
  });
});
