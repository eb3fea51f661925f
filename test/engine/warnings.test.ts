import { expect, test } from 'vitest';
import { viewWarnings } from '../../src/engine/explain/warnings.ts';
import { Observations } from '../../src/language/checker/context/observations.ts';
import { checkRun, EMPTY_CATALOG } from '../../src/language/checker/script.ts';
import { joinWarnings } from '../../src/language/checker/unjoined.ts';
import { rendered, SHOP, scriptFile } from '../language/checker/harness.ts';

async function warningsOf(text) {
  const observations = new Observations();
  const run = await checkRun([scriptFile(SHOP + text)], EMPTY_CATALOG, { observations });
  return [...joinWarnings(observations), ...[...viewWarnings(run, observations)].flat()];
}

test.each([
  '[1 | o <- orders; c <- customers]',
  "[1 | o <- orders; c <- customers; o.total > 1 and c.region = 'EU']",
  '[1 | a <- orders; b <- orders; c <- customers; a.id = b.id]',
  '[1 | {k, t} <- <<orders,total>>; c <- <<customers>>]',
  'view big = [o | o <- orders; o.total > 9]; [1 | b <- big; c <- customers; group by c.id]',
  'let f xs = [1 | x <- xs; c <- customers]; f orders; f orders',
  'view v = fold (.id) (*) 1 orders; view w = v + 1',
  'view v = fold (.total) (-) 0 orders',
  'view v = expand (lambda n. [n * 2 + count orders | n < 1000]) customers.id',
  'view v = [o.total / sum orders.total | o <- orders]',
  'view v = [fold (.total) (-) 0 o | o <- orders; group by o.customer]',
  'view v = indexed (take (size customers) orders)',
  'view v = [size [p | p <- w.before; p.total > w.row.total] | w <- windows (sort orders)]',
  'view v = [o.id | {n, o} <- ranked (.customer) (sortBy (.total) orders); n <= 3]',
  'view v = [o.id | o <- orders; size [p | p <- orders; p.total > o.total] < 3]',
  'view v = [median o.total | o <- orders; c <- customers; c.id = o.customer; group by c.region]',
  'view v = max [o.total / c.id | o <- orders; c <- customers; c.id = o.customer]',
  'view v = [count (distinct o.placed) | o <- orders; c <- customers; c.id = o.customer; group by c.region]',
  'view v = [minBy (lambda p. abs (p.total - o.total)) [p | p <- orders; p.customer = o.customer] | o <- orders]',
  'view v = take 3 [{o.total, c.name} | o <- orders; c <- customers; c.id = o.customer; c.id < o.total]',
  'view v = closure ([{o.id, o.customer} | o <- orders] ++ [{o.customer, o.id} | o <- orders])',
])('%s has one warning', async (text) => {
  const diagnostics = await warningsOf(text);
  expect(diagnostics).toHaveLength(1);
  expect(rendered({ diagnostics })).toMatchSnapshot();
});

test.each([
  '[1 | o <- orders; c <- customers; o.customer = c.id]',
  '[1 | o <- orders; c <- customers; let k = o.customer; k < c.id]',
  '[1 | o <- orders; c <- orNull [c | c <- customers; c.id = o.customer]]',
  '[[1 | a <- orders; b <- orders; a.customer = c.id; b.customer = c.id] | c <- customers]',
  '[1 | o <- orders; c <- customers; c.id = 7]',
  '[1 | o <- orders; n <- [1, 2]; c <- take 1 customers; r <- distinct customers.region]',
  '[1 | o <- orders; c <- customers; o.misspelt = c.id]',
  'let f p = [1 | o <- orders; c <- customers; p o c]',
  'view v = [(customer, sum: sum o.total, top: take 3 (sort o.total)) | o <- orders; group by o.customer]',
  'view v = [{n, x.id} | o <- orders; group by o.customer; {n, x} <- indexed (sortBy (.total) o); n <= 3]',
  'view v = [{n, o.id} | {n, o} <- indexed (sortBy (.total) orders); n > 3]',
  'view v = indexed (sortBy (.total) orders); view w = [o.id | {n, o} <- v; n <= 3]',
  'view v = [fold (.total) (-) 0 (take 3 o) | o <- orders; group by o.customer]',
  'view v = [fold (.total) (-) 0 (takeLast 3 w.upto) | w <- windows (sort orders)]',
  'view v = [median o.total | o <- orders; group by o.customer]',
  'view v = distinct [{c.region, o.placed} | o <- orders; c <- customers; c.id = o.customer]',
  'view v = take 3 [{id, name, sum o.total} | o <- orders; c <- customers; c.id = o.customer; group by c.id, c.name]',
  'view v = [sum o.total | o <- orders; group by r = head [c.region | c <- customers; c.id = o.customer]]',
  'fold (.total) (-) 0 orders',
  'view v = closure <<orders,customer>>',
])('%s has none', async (text) => {
  expect(await warningsOf(text)).toEqual([]);
});
