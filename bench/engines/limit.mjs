// V2 and V3 specialised by hand on typed arrays: about the best that JavaScript does. It checks keys and overflow and keeps the
// whole table with its indexes, but validates no types, cannot undo, and rescans a group when its maximum leaves.

const grown = (array, length) => {
  const larger = new array.constructor(length);
  larger.set(array);
  return larger;
};

/** From an int32 to a non-negative int32, by linear probing. Absent is -1. */
class IntMap {
  size = 0;
  slots = new Int32Array(32);
  mask = 15;
  home(key) {
    return Math.imul(key, 0x9e3779b1) >>> Math.clz32(this.mask);
  }
  find(key) {
    const { slots, mask } = this;
    let i = this.home(key);
    while (slots[2 * i + 1] !== 0 && slots[2 * i] !== key) i = (i + 1) & mask;
    return i;
  }
  get(key) {
    return this.slots[2 * this.find(key) + 1] - 1;
  }
  put(key, value) {
    if (this.size * 2 > this.mask) this.reserve(this.size + 1);
    const i = this.find(key);
    const old = this.slots[2 * i + 1] - 1;
    if (old < 0) this.size++;
    this.slots[2 * i] = key;
    this.slots[2 * i + 1] = value + 1;
    return old;
  }
  reserve(count) {
    const old = this.slots;
    while (this.mask < count * 2) this.mask = this.mask * 2 + 1;
    this.slots = new Int32Array(2 * (this.mask + 1));
    this.size = 0;
    for (let i = 0; i < old.length; i += 2) if (old[i + 1]) this.put(old[i], old[i + 1] - 1);
  }
  remove(key) {
    const { slots, mask } = this;
    let hole = this.find(key);
    const old = slots[2 * hole + 1] - 1;
    for (let j = (hole + 1) & mask; slots[2 * j + 1] !== 0; j = (j + 1) & mask) {
      if (((j - this.home(slots[2 * j])) & mask) < ((j - hole) & mask)) continue;
      slots[2 * hole] = slots[2 * j];
      slots[2 * hole + 1] = slots[2 * j + 1];
      hole = j;
    }
    slots[2 * hole + 1] = 0;
    this.size--;
    return old;
  }
}

/** From a key to its rows, as a doubly linked list: links[2r] is the next row, links[2r + 1] the one before. */
class Index {
  heads = new IntMap();
  links = new Int32Array(0);
  add(key, row) {
    const next = this.heads.put(key, row);
    this.links[2 * row] = next;
    this.links[2 * row + 1] = -1;
    if (next >= 0) this.links[2 * next + 1] = row;
  }
  remove(key, row) {
    const next = this.links[2 * row];
    const previous = this.links[2 * row + 1];
    if (next >= 0) this.links[2 * next + 1] = previous;
    if (previous >= 0) this.links[2 * previous] = next;
    else if (next >= 0) this.heads.put(key, next);
    else this.heads.remove(key);
  }
}

const [KEY, VALUE, COUNT, OLD_VALUE, OLD_COUNT, STATE, WIDTH] = [0, 1, 2, 3, 4, 5, 6];
const [CLEAN, TOUCHED, RESCAN] = [0, 1, 2];

export function start(view, digest) {
  const joins = view === 'V2';
  const [byId, regions, categories, groupOf] = [new IntMap(), new IntMap(), new IntMap(), new IntMap()];
  const [byCustomer, byProduct] = [new Index(), new Index()];
  const [free, touched, texts] = [[], [], []];
  let [id, customer, product, qty, day] = Array.from({ length: 5 }, () => new Int32Array(0));
  let price = new Float64Array(0);
  let groups = new Float64Array(16 * WIDTH);
  let rows = 0;

  const code = (text) => (texts.includes(text) ? texts.indexOf(text) : texts.push(text) - 1);

  function reserve(n) {
    [id, customer, product, qty, day, price] = [id, customer, product, qty, day, price].map((column) =>
      grown(column, n),
    );
    for (const index of joins ? [byCustomer, byProduct] : [byCustomer]) index.links = grown(index.links, 2 * n);
  }

  function touch(key) {
    let g = groupOf.get(key);
    if (g < 0) {
      g = groupOf.size * WIDTH;
      groupOf.put(key, g);
      if (g === groups.length) groups = grown(groups, 2 * g);
      groups[g + KEY] = key;
    }
    if (groups[g + STATE] === CLEAN) {
      groups[g + STATE] = TOUCHED;
      groups[g + OLD_VALUE] = groups[g + VALUE];
      groups[g + OLD_COUNT] = groups[g + COUNT];
      touched.push(g);
    }
    return g;
  }

  function propagate(r, weight) {
    const g = touch(joins ? (regions.get(customer[r]) << 16) | categories.get(product[r]) : customer[r]);
    if (joins) {
      groups[g + VALUE] += weight * qty[r] * price[r];
      if (Math.abs(groups[g + VALUE]) > Number.MAX_SAFE_INTEGER) throw new RangeError('overflow');
    } else if (weight < 0) {
      if (price[r] === groups[g + VALUE]) groups[g + STATE] = RESCAN;
    } else if (groups[g + COUNT] === 0 || price[r] > groups[g + VALUE]) groups[g + VALUE] = price[r];
    groups[g + COUNT] += weight;
  }

  function insert(o) {
    const r = free.length ? free.pop() : rows++;
    if (r >= id.length) reserve(2 * r + 16);
    if (byId.put(o.id, r) >= 0) throw new Error('duplicate key');
    id[r] = o.id;
    customer[r] = o.customer;
    product[r] = o.product;
    qty[r] = o.qty;
    price[r] = o.price;
    day[r] = o.day;
    byCustomer.add(o.customer, r);
    if (joins) byProduct.add(o.product, r);
    propagate(r, 1);
  }

  function remove(o) {
    const r = byId.remove(o.id);
    propagate(r, -1);
    byCustomer.remove(customer[r], r);
    if (joins) byProduct.remove(product[r], r);
    free.push(r);
  }

  function emit(weight, key, value, count) {
    if (count === 0) return;
    if (joins) digest.add(weight, texts[key >> 16], texts[key & 0xffff], value, count);
    else digest.add(weight, key, value);
  }

  function commit() {
    while (touched.length) {
      const g = touched.pop();
      const key = groups[g + KEY];
      if (groups[g + STATE] === RESCAN) {
        let top = 0;
        for (let r = byCustomer.heads.get(key); r >= 0; r = byCustomer.links[2 * r]) top = Math.max(top, price[r]);
        groups[g + VALUE] = top;
      }
      groups[g + STATE] = CLEAN;
      if (!joins && groups[g + VALUE] === groups[g + OLD_VALUE] && groups[g + COUNT] && groups[g + OLD_COUNT]) continue;
      emit(-1, key, groups[g + OLD_VALUE], groups[g + OLD_COUNT]);
      emit(1, key, groups[g + VALUE], groups[g + COUNT]);
    }
  }

  return {
    load(data) {
      for (const c of data.customers) regions.put(c.id, code(c.region));
      for (const p of data.products) categories.put(p.id, code(p.category));
      reserve(Math.ceil(data.orders.length * 1.05));
      byId.reserve(data.orders.length);
      for (const o of data.orders) insert(o);
      commit();
    },
    apply(changes) {
      for (const { before, after } of changes) {
        if (before) remove(before);
        if (after) insert(after);
      }
      commit();
    },
  };
}
