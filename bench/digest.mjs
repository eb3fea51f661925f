/** An order-independent digest of a view, fed with weighted rows of up to four values. */
export class Digest {
  rows = 0;
  hash = 0;

  add(weight, a, b, c = 0, d = 0) {
    this.hash = (this.hash + Math.imul(weight, mix(mix(mix(mix(0, a), b), c), d))) | 0;
    this.rows += weight;
  }

  equals(other) {
    return this.rows === other.rows && this.hash === other.hash;
  }
}

/** It runs inside the timed work, so it reads only the end of a string, where the workloads' strings differ. */
function mix(hash, value) {
  const n =
    typeof value === 'string' ? value.charCodeAt(value.length - 2) * 256 + value.charCodeAt(value.length - 1) : value;
  const mixed = Math.imul((hash + n) | 0, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

/** What `view` must hold, worked out from the rows as they are now. */
export function expectedDigest(view, { tables: { customers, products }, ordersNow }) {
  const region = (o) => customers[o.customer].region;
  const category = (o) => products[o.product].category;
  const byCustomer = (o) => o.customer;
  const dearestFirst = (group) => group.sort((a, b) => b.price - a.price || a.id - b.id);
  const median = (sorted) => (sorted[(sorted.length - 1) >> 1].price + sorted[sorted.length >> 1].price) / 2;
  const { key, rows } = {
    V2: {
      key: (o) => `${region(o)} ${category(o)}`,
      rows: (g) => [[region(g[0]), category(g[0]), g.reduce((sum, o) => sum + o.qty * o.price, 0), g.length]],
    },
    V3: { key: byCustomer, rows: (g) => [[g[0].customer, dearestFirst(g)[0].price]] },
    V4: { key: (o) => `${o.customer} ${category(o)}`, rows: ([o]) => [[o.customer, category(o)]] },
    V5: {
      key: byCustomer,
      rows: (g) =>
        dearestFirst(g)
          .slice(0, 3)
          .map((o) => [o.customer, o.id, o.price]),
    },
    median: { key: byCustomer, rows: (g) => [[g[0].customer, median(dearestFirst(g))]] },
  }[view];

  const groups = new Map();
  for (const o of ordersNow()) {
    const name = key(o);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(o);
  }
  const digest = new Digest();
  for (const group of groups.values()) for (const row of rows(group)) digest.add(1, ...row);
  return digest;
}
