import { expect, test } from 'vitest';
import { restoreCatalog, saveCatalog } from '../../../src/language/checker/saved.ts';
import { WINDOW_HINTS } from '../../../src/language/syntax/mistakes/sql-phrases.ts';
import { accepted, checkText, rendered, shop } from '../checker/harness.ts';

test.each([
  '[lead o.total | o <- orders]',
  '[lag(o.total) over (partition by o.customer order by o.placed) | o <- orders]',
  '[(o.id, n: rank() over (order by o.placed)) | o <- orders]',
  "view v = [case when o.total > 1 then 'a' else 'b' end | o <- orders];",
  "[case o.id when null then 'a' end | o <- orders]",
  "filter (lambda c. lower c.name like 'a%') customers",
  "assert 'a' not like 'b'",
  "[c | c <- customers; c.name similar to 'a%']",
  "now at time zone 'Europe/Paris'",
  "[c.name -> 'a' | c <- customers]",
  '[cast(o.total as int) | o <- orders]',
  '[o.total::int | o <- orders]',
  '[extract(epoch from o.placed) | o <- orders]',
  'sum(orders.id) filter (where true)',
  "[if o.total > 1 then 'a' | o <- orders]",
  '[(customer, s: sum (o.total * 2)) | o <- orders; group by o.customer]',
  '[(region, s: sum (o.total * c.id)) | o <- orders; c <- customers; group by c.region]',
  '[(customer, s: sum (o.total - avg o.total)) | o <- orders; group by o.customer]',
  'sum (orders.total * 2)',
  "[(month, m: month (max o.placed)) | o <- orders; group by month = startOf 'month' o.placed]",
  "[(month, m: map month o.placed) | o <- orders; group by month = startOf 'month' o.placed]",
  "let date = 1; date '2020-01-01'",
  "[regexp_extract(c.name, 'a') | c <- customers]",
  "[regexp_replace(c.name, 'a', 'b') | c <- customers]",
  "[json_extract(c.name, '$.a') | c <- customers]",
  "[matches(c.name, 'a') | c <- customers]",
  "[jsonText(c.name, 'a') | c <- customers]",
  "from_utc_timestamp(now, 'Europe/Oslo')",
  '[months_between(o.placed, o.placed) | o <- orders]',
  "[datediff('week', o.placed, o.placed) | o <- orders]",
  '[date_trunc(o.placed, month) | o <- orders]',
])('%s', async (text) => {
  const run = await checkText(text, { catalog: shop });
  expect(run.diagnostics).toHaveLength(1);
  expect(rendered(run)).toMatchSnapshot();
  const [{ fix }] = run.diagnostics;
  if (fix) await accepted(text.slice(0, fix.span.start) + fix.text + text.slice(fix.span.end), { catalog: shop });
});

test.each([
  "like 'a%' 1",
  "not like 'a%' 1",
  "filter like 'a%' customers.name",
  'between 1 2 missing and true',
  'let over x = x; (1) over (2)',
  '[(case: 1, at: c.like) | c <- customers]',
])('%s is not taken for SQL', async (text) => {
  const codes = (await checkText(text, { catalog: shop })).diagnostics.map(({ code }) => code);
  expect(codes.length).toBeGreaterThan(0);
  expect(codes).not.toContain('foreign-phrase');
});

test('every prefix of a phrase gets errors, and no exception', async () => {
  const text =
    "case x when a not between 1 and b ->> 'k' then percentile_cont ( 1 ) within group ( order by extract ( year from d ) ) over ( ) else cast ( y ) at time zone z like p end";
  const words = text.split(' ');
  for (let i = 1; i <= words.length; i++)
    for (const part of [words.slice(0, i), words.slice(-i)])
      expect((await checkText(part.join(' '))).diagnostics).not.toEqual([]);
});

test.each([...WINDOW_HINTS])('the code in the hint for %s checks', (_, hint) =>
  accepted(`table xs (a: Int, time: Date); ${hint.split('`')[1]}`),
);

test('an error about a stored view cites no line', async () => {
  const { catalog } = await accepted('view a = (x: 1);\n\nview b = a.x;');
  const stored = restoreCatalog(
    saveCatalog(catalog, (it) => it),
    (it) => it,
  );
  expect(rendered(await checkText('view a = (y: 1);', { catalog: stored }))).toMatchSnapshot();
  expect(rendered(await checkText('view a = (y: 1);', { catalog }))).toContain('stored definition, from a.iql:');
});
