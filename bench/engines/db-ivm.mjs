// The engine of TanStack DB. It keeps no table, and orders are cut to the needed columns first: both favour it.
import {
  D2,
  groupBy,
  groupByOperators,
  groupedTopKWithFractionalIndex,
  join,
  MultiSet,
  map,
  output,
  reduce,
} from '@tanstack/db-ivm';

export function start(view, digest) {
  const graph = new D2();
  const [orders, customers, products] = [graph.newInput(), graph.newInput(), graph.newInput()];
  const into = (emit) =>
    output((set) => {
      for (const [row, weight] of set.getInner()) emit(row, weight);
    });
  const categories = () => products.pipe(map((p) => [p.id, p.category]));
  if (view === 'V2') {
    orders.pipe(
      map((o) => [o.customer, [o.id, o.product, o.qty * o.price]]),
      join(customers.pipe(map((c) => [c.id, c.region]))),
      map(([, [o, region]]) => [o[1], [o[0], region, o[2]]]),
      join(categories()),
      groupBy(([, [o, category]]) => ({ region: o[1], category }), {
        net: groupByOperators.sum((x) => x[1][0][2]),
        n: groupByOperators.count(),
      }),
      into(([, g], w) => digest.add(w, g.region, g.category, g.net, g.n)),
    );
  } else if (view === 'V3') {
    orders.pipe(
      map((o) => [o.customer, o.price]),
      reduce((prices) => {
        const top = prices.reduce((best, [price, w]) => (w > 0 && price > best ? price : best), 0);
        return top ? [[top, 1]] : [];
      }),
      into(([customer, price], w) => digest.add(w, customer, price)),
    );
  } else if (view === 'V4') {
    // Its own `distinct` loses rows to hash collisions at this size, so this uses `reduce`.
    orders.pipe(
      map((o) => [o.product, o.customer]),
      join(categories()),
      map(([, [customer, category]]) => [`${customer} ${category}`, 1]),
      reduce((ones) => (ones.some(([, w]) => w > 0) ? [[1, 1]] : [])),
      into(([key], w) => digest.add(w, Number.parseInt(key, 10), key)),
    );
  } else {
    orders.pipe(
      map((o) => [o.id, [o.id, o.customer, o.price]]),
      groupedTopKWithFractionalIndex((a, b) => b[2] - a[2] || a[0] - b[0], { limit: 3, groupKeyFn: (_, o) => o[1] }),
      into(([, [o]], w) => digest.add(w, o[1], o[0], o[2])),
    );
  }
  graph.finalize();
  const added = (rows) => new MultiSet(rows.map((row) => [row, 1]));
  return {
    load(data) {
      if (view === 'V2') customers.sendData(added(data.customers));
      if (view === 'V2' || view === 'V4') products.sendData(added(data.products));
      for (let i = 0; i < data.orders.length; i += 100_000) {
        orders.sendData(added(data.orders.slice(i, i + 100_000)));
        graph.run();
      }
    },
    apply(changes) {
      const rows = [];
      for (const { before, after } of changes) {
        if (before) rows.push([before, -1]);
        if (after) rows.push([after, 1]);
      }
      orders.sendData(new MultiSet(rows));
      graph.run();
    },
  };
}
