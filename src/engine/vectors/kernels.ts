// The loops of a large load. The build also compiles them to WebAssembly, which is fast from its first call, and which runs
// whenever all the arrays lie in the slab. So they may use only what `scripts/compile-kernels.mjs` knows, and must stay
// within their arrays. Most have no branch that depends on the data.

const SAFE = Number.MAX_SAFE_INTEGER;
const NULL = Number.NEGATIVE_INFINITY;

/** `cells` begin at the place `first`. */
export function gatherInts(cells: Int32Array, first: number, places: Int32Array, out: Int32Array): void {
  for (let i = 0; i < out.length; i++) out[i] = cells[places[i] - first];
}

export function gatherDoubles(cells: Float64Array, first: number, places: Int32Array, out: Float64Array): void {
  for (let i = 0; i < out.length; i++) out[i] = cells[places[i] - first];
}

/** Writes the least of the places and the greatest to `span`. There must be some. */
export function findSpan(places: Int32Array, span: Int32Array): void {
  let least = places[0];
  let most = least;
  for (let i = 1; i < places.length; i++) {
    const place = places[i];
    if (place < least) least = place;
    if (place > most) most = place;
  }
  span[0] = least;
  span[1] = most;
}

/**
 * Lists the places, counted from `first`, of the cells that are at most `width` above `least`, or with a `flip` of 1 those
 * of the others. It gives how many there are.
 */
export function selectInts(
  cells: Int32Array,
  first: number,
  least: number,
  width: number,
  flip: number,
  out: Int32Array,
) {
  let count = 0;
  let i = 0;
  // Taking four at a time halves the cost where few pass, and costs no more where many do.
  for (; i + 4 < cells.length; i += 4) {
    const a = +((cells[i] - least) >>> 0 <= width >>> 0) ^ flip;
    const b = +((cells[i + 1] - least) >>> 0 <= width >>> 0) ^ flip;
    const c = +((cells[i + 2] - least) >>> 0 <= width >>> 0) ^ flip;
    const d = +((cells[i + 3] - least) >>> 0 <= width >>> 0) ^ flip;
    if (a | b | c | d) {
      out[count] = first + i;
      out[count + a] = first + i + 1;
      out[count + a + b] = first + i + 2;
      out[count + a + b + c] = first + i + 3;
      count += a + b + c + d;
    }
  }
  for (; i < cells.length; i++) {
    out[count] = first + i;
    count += +((cells[i] - least) >>> 0 <= width >>> 0) ^ flip;
  }
  return count;
}

/** `bounds` are the lowest cell that passes, the highest, and a limit. It gives -1 if any cell is above the limit. */
export function selectDoubles(cells: Float64Array, first: number, bounds: Float64Array, flip: number, out: Int32Array) {
  const low = bounds[0];
  const high = bounds[1];
  const limit = bounds[2];
  let count = 0;
  for (let i = 0; i < cells.length; i++) {
    const cell = cells[i];
    if (cell > limit) return -1;
    out[count] = first + i;
    count += (+(cell >= low) & +(cell <= high)) ^ flip;
  }
  return count;
}

/** Selects where `a` is not null and is less than `b`, or with an `orEqual` of 1 not greater. */
export function selectLess(a: Float64Array, b: Float64Array, orEqual: number, flip: number, out: Int32Array): number {
  let count = 0;
  for (let i = 0; i < a.length; i++) {
    const x = a[i];
    const y = b[i];
    out[count] = i;
    count += ((+(x < y) | (+(x === y) & orEqual)) & +(x > NULL)) ^ flip;
  }
  return count;
}

export function selectSame(a: Float64Array, b: Float64Array, flip: number, out: Int32Array): number {
  let count = 0;
  for (let i = 0; i < a.length; i++) {
    out[count] = i;
    count += +(a[i] === b[i]) ^ flip;
  }
  return count;
}

/** Gives 1 if any cell is above the safe integers. */
export function holdsBig(cells: Float64Array): number {
  for (let i = 0; i < cells.length; i++) if (cells[i] > SAFE) return 1;
  return 0;
}

/** Gives 1 if every cell fits in 32 bits. */
export function areInts(cells: Float64Array): number {
  for (let i = 0; i < cells.length; i++) if ((cells[i] | 0) !== cells[i]) return 0;
  return 1;
}

/** Adds `b` times `sign`. It gives 0 only if all the operands and results are safe integers. */
export function add(a: Float64Array, b: Float64Array, sign: number, out: Float64Array): number {
  let unusual = 0;
  for (let i = 0; i < out.length; i++) {
    const x = a[i];
    const y = b[i];
    out[i] = x + sign * y;
    unusual |= +(Math.abs(x) + Math.abs(y) > SAFE);
  }
  return unusual;
}

/** It gives 0 only if all the products are safe integers. */
export function multiply(a: Float64Array, b: Float64Array, out: Float64Array): number {
  let usual = 1;
  for (let i = 0; i < out.length; i++) {
    const product = a[i] * b[i] + 0;
    out[i] = product;
    usual &= +(Math.abs(product) <= SAFE);
  }
  return usual ^ 1;
}

/** Adds each term but nulls to its group's total. It stops where a total would be no safe integer, and gives that place. */
export function addToTotals(totals: Float64Array, groups: Int32Array, terms: Float64Array, from: number): number {
  for (let i = from; i < groups.length; i++) {
    const group = groups[i];
    const total = totals[group] + terms[i];
    if (Math.abs(total) <= SAFE) totals[group] = total;
    else if (total !== NULL) return i;
  }
  return groups.length;
}

/** Gives each small whole number plus `offset`, and for null one less than `offset`. Any other becomes negative. */
export function toPlaces(cells: Float64Array, offset: number, out: Int32Array): void {
  for (let i = 0; i < out.length; i++) {
    const cell = cells[i];
    out[i] = cell === NULL ? offset - 1 : cell >= 0 && (cell | 0) === cell ? (cell | 0) + offset : -1;
  }
}

/** This is `mixCell` of `core/values/hash.ts`. */
export function mixInts(hashes: Int32Array, bits: Int32Array): void {
  for (let i = 0; i < hashes.length; i++) {
    const own = bits[i];
    let hash = hashes[i];
    hash = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1);
    hashes[i] = (Math.imul(hash ^ (hash >>> 15) ^ (own >> 3), 0x9e3779b1) & -8) | (own & 7);
  }
}

/** A key that has no place in `direct` gets the row 0. It gives 1 if there is such a key. */
export function findDirect(direct: Int32Array, keys: Int32Array, out: Int32Array): number {
  let outside = 0;
  for (let i = 0; i < out.length; i++) {
    const key = keys[i];
    const inside = +(key >>> 0 >= direct.length) - 1;
    out[i] = direct[key & inside] & inside;
    outside |= inside + 1;
  }
  return outside;
}

/** Gives the first row in the slots that has each hash, or 0. Its key may yet differ. */
export function findHashed(slots: Int32Array, shift: number, hashes: Int32Array, out: Int32Array): void {
  for (let i = 0; i < out.length; i++) {
    const hash = hashes[i];
    let slot = (hash >>> shift) << 1;
    while (+(slots[slot] !== hash) & +(slots[slot + 1] !== 0)) slot = (slot + 2) & (slots.length - 1);
    out[i] = slots[slot + 1];
  }
}

/** Selects where `a` and `b` differ and the row is not 0, which is rare. */
export function differInts(a: Int32Array, b: Int32Array, rows: Int32Array, out: Int32Array): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++)
    if (+(a[i] !== b[i]) & +(rows[i] !== 0)) {
      out[count] = i;
      count++;
    }
  return count;
}

export function differDoubles(a: Float64Array, b: Float64Array, rows: Int32Array, out: Int32Array): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++)
    if (+(a[i] !== b[i]) & +(rows[i] !== 0)) {
      out[count] = i;
      count++;
    }
  return count;
}

/**
 * Finds or opens the row of each key, from the place `from` up to the first key that `direct` lacks, which it gives.
 * New rows begin at `first`. `opened` has their number, and then for each the place at which its key came first.
 */
export function claimDirect(
  direct: Int32Array,
  keys: Int32Array,
  from: number,
  first: number,
  opened: Int32Array,
  rows: Int32Array,
) {
  let count = opened[0];
  let i = from;
  for (; i < keys.length && keys[i] >>> 0 < direct.length; i++) {
    const key = keys[i];
    const isNew = +(direct[key] === 0);
    const row = direct[key] | (isNew * (first + count));
    direct[key] = row;
    rows[i] = row;
    opened[count + 1] = i;
    count += isNew;
  }
  opened[0] = count;
  return i;
}

/** As `claimDirect`, by hashes alone. It stops when it has opened `most` rows. */
export function claimHashed(
  slots: Int32Array,
  shift: number,
  most: number,
  hashes: Int32Array,
  from: number,
  first: number,
  opened: Int32Array,
  rows: Int32Array,
) {
  let count = opened[0];
  let i = from;
  for (; i < hashes.length && count < most; i++) {
    const hash = hashes[i];
    let slot = (hash >>> shift) << 1;
    while (+(slots[slot] !== hash) & +(slots[slot + 1] !== 0)) slot = (slot + 2) & (slots.length - 1);
    if (slots[slot + 1] === 0) {
      slots[slot] = hash;
      slots[slot + 1] = first + count;
      count++;
      opened[count] = i;
    }
    rows[i] = slots[slot + 1];
  }
  opened[0] = count;
  return i;
}

/** Moves the pairs of a hash and a row to larger slots, which are empty. */
export function moveSlots(former: Int32Array, slots: Int32Array, shift: number): void {
  for (let from = 0; from < former.length; from += 2) {
    if (former[from + 1] !== 0) {
      let slot = (former[from] >>> shift) << 1;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1);
      slots[slot] = former[from];
      slots[slot + 1] = former[from + 1];
    }
  }
}

/**
 * Takes one step along many chains of an index at once. `rows` is a queue of `length` rows, and each that is passed adds
 * its next one, with the same origin. It passes at most `most`, and gives the queue's new length.
 */
export function follow(links: Int32Array, rows: Int32Array, origins: Int32Array, length: number, most: number): number {
  let end = length;
  for (let i = 0; i < end && i < most; i++) {
    const next = links[2 * rows[i]];
    rows[end] = next;
    origins[end] = origins[i];
    end += +(next !== 0);
  }
  return end;
}

/**
 * Numbers the keys so that only equal ones share a number, and gives how many numbers it has used. `firsts` gets a place
 * for each number. `recent` must hold zeros, and its length be a power of two.
 */
export function numberKeys(keys: Int32Array, recent: Int32Array, numbers: Int32Array, firsts: Int32Array): number {
  let count = 1;
  firsts[0] = 0;
  for (let i = 0; i < keys.length; i++) {
    const slot = keys[i] & (recent.length - 1);
    if (keys[firsts[recent[slot]]] !== keys[i]) {
      recent[slot] = count;
      firsts[count] = i;
      count++;
    }
    numbers[i] = recent[slot];
  }
  return count;
}

/** Writes the whole numbers from `first` on. */
export function countFrom(first: number, out: Int32Array): void {
  for (let i = 0; i < out.length; i++) out[i] = first + i;
}

/**
 * Lists the places of the groups that have at most `most`, group by group, and then all other places. It gives how many
 * the former are. `starts` must hold a zero for each group.
 */
export function orderByGroup(groups: Int32Array, most: number, starts: Int32Array, order: Int32Array): number {
  for (let i = 0; i < groups.length; i++) starts[groups[i]]++;
  let few = 0;
  for (let group = 0; group < starts.length; group++) {
    const size = starts[group];
    starts[group] = size > most ? -1 : few;
    if (size <= most) few += size;
  }
  let rest = few;
  for (let place = 0; place < groups.length; place++) {
    const at = starts[groups[place]];
    order[at < 0 ? rest : at] = place;
    if (at < 0) rest++;
    else starts[groups[place]] = at + 1;
  }
  return few;
}

/**
 * Writes a leaf of an `Arena` for each run of `groups`, and gives how many cells of `nodes` they take. `cells` has the entries'
 * parts and then their weights, one whole vector after another. The nodes will lie at `origin`. Each group's root and
 * size go to `heads`, which must hold zeros, and `entries` counts the distinct entries.
 */
export function writeLeaves(
  groups: Int32Array,
  cells: Float64Array,
  signs: Int32Array,
  rooms: Int32Array,
  origin: number,
  nodes: Float64Array,
  heads: Float64Array,
  entries: Int32Array,
): number {
  const width = signs.length;
  const stride = width + 1;
  let node = 0;
  for (let i = 0; i < groups.length; ) {
    const group = groups[i];
    const first = node + 2;
    let end = first;
    for (; i < groups.length && groups[i] === group; i++) {
      // The entry goes to the first slot that is not before it. It is there already if all the parts are the same.
      let slot = first;
      let same = 0;
      while (slot < end && same < width) {
        const held = signs[same] * nodes[slot + same];
        const own = signs[same] * cells[same * groups.length + i];
        if (held < own) slot += stride;
        same = held < own ? 0 : held > own ? stride : same + 1;
      }
      if (same !== width) {
        for (let at = end - 1; at >= slot; at--) nodes[at + stride] = nodes[at];
        for (let part = 0; part < width; part++) nodes[slot + part] = cells[part * groups.length + i];
        nodes[slot + width] = 0;
        end += stride;
        entries[0]++;
      }
      nodes[slot + width] += cells[width * groups.length + i];
      heads[2 * group + 1] += cells[width * groups.length + i];
    }
    let size = 0;
    while (first + rooms[size] * stride < end) size++;
    nodes[node] = end - first;
    nodes[node + 1] = 2 * size;
    heads[2 * group] = origin + node;
    for (node = first + rooms[size] * stride; end < node; end++) nodes[end] = 0;
  }
  return node;
}
