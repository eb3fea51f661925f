import { random } from './random.mjs';

/**
 * One customer owns every order. Changes alternate: the order with the highest price, or the median one, is deleted,
 * and another is inserted far enough away never to take that place. Prices are even, so that a median is whole.
 */
export function oneGroup(size, losing) {
  const { below } = random(42);
  const half = Math.floor(size / 2);
  const quarter = Math.floor(size / 4);
  const order = (id, rank) => ({ id, customer: 0, product: 0, qty: 1, price: 2 * rank, day: 0 });

  const ranks = Array.from({ length: 2 * half + 1 }, (_, rank) => rank);
  for (let i = ranks.length - 1; i > 0; i--) {
    const j = below(i + 1);
    [ranks[i], ranks[j]] = [ranks[j], ranks[i]];
  }
  const orders = ranks.map((rank, id) => order(id, rank));
  const byRank = orders.toSorted((a, b) => a.price - b.price);
  const deleted = new Set();

  // An insert below the median moves it down to the next order, and one above moves it up: 0, -1, +1, -2, +2, …
  const medianRank = (round) => half + (round % 2 === 0 ? round / 2 : -(round + 1) / 2);

  function change(n) {
    const round = Math.floor(n / 2);
    if (n % 2 === 0) {
      const before = byRank[losing === 'median' ? medianRank(round) : 2 * half - round];
      deleted.add(before);
      return { before, after: null };
    }
    const isAbove = losing === 'median' && round % 2 === 1;
    orders.push(order(orders.length, isAbove ? 2 * half - below(quarter) : below(quarter)));
    return { before: null, after: orders.at(-1) };
  }

  return {
    tables: { customers: [], products: [], orders },
    change,
    ordersNow: () => orders.filter((o) => !deleted.has(o)),
    // Two trials must leave the outer quarters alone, where the inserts go.
    changesPerTrial: Math.min(40_000, Math.floor(size * 0.4)),
  };
}
