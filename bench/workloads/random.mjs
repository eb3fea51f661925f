/** A seeded source of numbers from 0 up to 1, and of whole numbers from 0 up to `n`. */
export function random(seed) {
  let state = seed;
  function next() {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d);
    return ((mixed ^ (mixed >>> 13)) >>> 0) / 2 ** 32;
  }
  return { next, below: (n) => Math.floor(next() * n) };
}
