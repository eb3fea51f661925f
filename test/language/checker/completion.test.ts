import { expect, test } from 'vitest';
import { completionsAt } from '../../../src/language/checker/completion.ts';
import { SHOP, shop } from './harness.ts';

const at = (marked) => completionsAt(marked.replace('‸', ''), marked.indexOf('‸'), shop);
const labels = async (marked) => (await at(marked)).map(({ label }) => label);
const ORDER = ['id', 'customer', 'total', 'placed', 'weight'];

test.each([
  'orders.‸',
  '[o.‸| o <- orders]',
  '[o.‸ | o <- orders',
  '[o.‸ | o <- orders; o.id = ]',
  '[o.‸ | o <- orders; 1 2 ) where',
  '[(o.id, o.‸ | o <- orders]',
  '[o | o <- orders; o.‸',
  '[ | o <- orders; o.‸]',
  '[o. | o <- orders; if (o.‸',
  '[o | o <- orders; let x = 1; 1 + let y = o.‸',
  'view v = [o | o <- orders; o.‸\nview w = 1;',
  'view v = sum [o.‸ | o <- orders;\nview w = 1;',
  '[sum o.‸ | o <- orders; group by o.customer]',
  'map (lambda o. o.‸) orders',
  'orders |> filter (lambda o. o.‸',
  'sortBy (.‸) orders',
  'let f r = r.‸;\nmap f orders;',
  'update orders o set ‸',
  'delete from orders o where o.‸',
  '<<orders,‸',
  '[k | {k, v} <- <<orders, ‸>>]',
  "'😀' ++ 1 +;\r\norders.‸",
])('the fields of an order fit in %j', async (text) => {
  expect(await labels(text)).toEqual(ORDER);
});

test.each([
  ['orders.to‸', ['total']],
  ['orders.p‸zzz', ['placed']],
  ['<<‸', ['blank', 'customers', 'orders']],
  ['view a = 1; view ab = orders; <<a‸', ['ab']],
  ['insert into c‸', ['customers']],
  ['table t (a: Int references o‸', ['orders']],
  ['table t (a: D‸', ['Decimal', 'Date']],
  ['table t (a: Int k‸', ['key']],
  ["table t (a: Int) from 'a.csv' with (se‸: 1)", ['separator']],
  [
    'system.‸',
    [
      'tables',
      'views',
      'tests',
      'adaptations',
      'auxiliary',
      'sources',
      'publications',
      'queues',
      'rejects',
      'columns',
      'constructs',
      'descriptions',
      'steps',
    ],
  ],
  ['ups‸', ['upsert']],
  ['1 + ups‸', []],
  ['[1 | o <- orders; order‸', ['orders', 'order by']],
  ['orders -- ord‸', ['orders']],
  ['[zz‸ | zza <- [1]; let zzb = 2]', ['zza', 'zzb']],
  ['[1 | zza <- [1]; zz‸; zzb <- [2]]', ['zza']],
  ['zz‸; let zza = 1;', []],
  ['(`Order Date`: 1).`Order D‸', ['`Order Date`']],
  ['let `where` = 1; wh‸', ['`where`']],
  ["'orders.‸'", []],
  ['// orders.‸', []],
  ['1.‸', []],
  ['view ‸ = 1', []],
])('%j gives %j', async (text, expected) => {
  expect(await labels(text)).toEqual(expected);
});

test('a completion has its kind, and its type or parameters', async () => {
  expect(await at('orders.w‸')).toEqual([{ label: 'weight', kind: 'field', detail: 'Float?' }]);
  expect(await at('sortB‸')).toMatchObject([{ label: 'sortBy', kind: 'function', detail: 'sortBy f xs' }]);
  expect(await at('let sortBy = 1; sortB‸')).toEqual([{ label: 'sortBy', kind: 'variable', detail: 'Int' }]);
});

test('the hole never shows, wherever a script is cut', async () => {
  const text = `${SHOP.slice(0, 70)}\nview v = [(r, n: count o) | o <- <<orders>>; let r = if o > 1 then 'a' else 'b'; group by r];`;
  for (let end = 0; end <= text.length; end++) {
    expect((await labels(`${text.slice(0, end)}‸`)).join()).not.toContain('hole');
  }
});
