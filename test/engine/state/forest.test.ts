import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compare } from '../../../src/core/values/value.ts';
import { Extreme } from '../../../src/engine/state/extreme.ts';
import { Forest } from '../../../src/engine/state/forest.ts';
import { Relation } from '../../../src/engine/state/relation.ts';
import { State } from '../../../src/engine/state/state.ts';
import { Top } from '../../../src/engine/state/top.ts';
import { Unit } from '../../../src/engine/state/unit.ts';

const unit = () => new Unit(new State());
const PAIR = ['exact', 'exact'] as const;
const byRank = (a, b) => b[0] - a[0] || a[1] - b[1];

/** Grows a bag of pairs, deep enough for three levels, then empties it. */
function* changes(seed, steps, spread) {
  const random = fc.sample(fc.nat(), { seed, numRuns: 4 * steps, unbiased: true });
  const below = (n) => random.pop() % n;
  const held = [];
  for (let step = 0; step < steps || held.length > 0; step++) {
    if (step >= steps || (held.length > 0 && below(4) === 0)) {
      const [{ entry, weight }] = held.splice(step >= steps ? (step * 31) % held.length : below(held.length), 1);
      yield { entry, weight: -weight, held };
    } else {
      held.push({ entry: [below(spread), below(3)], weight: 1 + below(3) });
      yield { ...held.at(-1), held };
    }
  }
}

const expanded = (held) => held.flatMap(({ entry, weight }) => Array(weight).fill(entry)).sort(byRank);

test('a forest ranks entries as sorting does, while it grows deep and empties again', () => {
  const forest = new Forest(unit(), PAIR, [true, false]);
  let step = 0;
  for (const { entry, weight, held } of changes(1, 8000, 100_000)) {
    forest.entry.splice(0, 2, ...entry);
    const rank = forest.add(1, weight);
    if (step++ % 250 !== 0) continue;
    const sorted = expanded(held);
    expect(rank).toBe(sorted.filter((other) => byRank(other, entry) < 0).length);
    const found = sorted.map((_, at) => {
      const target = [];
      forest.entryAt(1, at, target, 0);
      return target;
    });
    expect(found.join()).toBe(sorted.join());
  }
  expect(forest.sizeOf(1)).toBe(0);
});

test('an extreme is read with the changes that wait', () => {
  const owner = unit();
  const groups = new Relation(owner.state, ['exact'], null);
  const most = new Extreme(owner, ['exact'], [true], groups, groups.columns[0]);
  const after = (value, weight) => {
    most.entry[0] = value;
    most.offer(1, weight);
    const results = [];
    most.read(1, results, 0);
    return results[0];
  };
  expect([after(5, 1), after(7, 1), after(7, -1), after(5, -1)]).toEqual([5, 7, 5, null]);
});

/** As in a plan, what the top emits is held by columns. */
function topOf(count, onlyGrows, emit) {
  const owner = unit();
  const output = new Relation(owner.state, PAIR, null);
  return new Top(owner, output, PAIR, [true, false], { count, skip: 0 }, onlyGrows, (_, cells, weight) => {
    for (const [i, column] of output.columns.entries()) column.setCell(1, cells[i]);
    emit(output.values(1), weight);
  });
}

test.each([1, 3, 70])('the top %i follows every change, with ties and weights', (count) => {
  const kept = new Map();
  const top = topOf(count, false, (entry, weight) => {
    kept.set(entry.join(), (kept.get(entry.join()) ?? 0) + weight);
  });
  for (const { entry, weight, held } of changes(count, 300, 40)) {
    top.entry.splice(0, 2, ...entry);
    top.adjust(1, weight);
    const listed = [...kept].flatMap(([key, copies]) => Array(copies).fill(key));
    expect(listed.sort()).toEqual(expanded(held).slice(0, count).map(String).sort());
  }
});

test.each(
  [1, 5, 70].flatMap((count) => [
    [count, 'numbers'],
    [count, 'bigints'],
  ]),
)('a top %i of %s that only grows may forget the rest', (count, kind) => {
  const kept = new Map();
  const top = topOf(count, true, (entry, weight) => {
    const key = entry.map((part) => BigInt(part) % 2n ** 60n).join();
    kept.set(key, (kept.get(key) ?? 0) + weight);
  });
  const added = [...changes(count, 600, 200)].filter(({ weight }) => weight > 0);
  for (const { entry, weight } of added) {
    top.entry.splice(0, 2, ...entry.map((n) => (kind === 'bigints' ? 2n ** 60n + BigInt(n) : n)));
    top.adjust(1, weight);
  }
  const listed = [...kept].flatMap(([key, copies]) => Array(copies).fill(key));
  expect(listed.sort()).toEqual(expanded(added).slice(0, count).map(String).sort());
  expect(top.entries).toBeLessThanOrEqual(count + 1);
});

const contents = (forest, row) => {
  const found = [];
  const entry = [];
  forest.forEachEntry(row, entry, 0, (weight) => found.push([...entry, weight]));
  return found;
};

test.each([
  ['small whole numbers', 'exact', (n) => n - 20, 1],
  ['numbers of any size', 'number', (n) => [0, 0.5, -(2 ** 31), 2 ** 31, -1e300][n] ?? n, 2 ** 30],
  ['numbers among nulls and bigints', 'exact', (n) => (n === 0 ? null : n === 1 ? 2n ** 70n : n), 1],
])('groups of %s keep their order while they grow, move and empty', (_, kind, valueFor, step) => {
  const random = fc.sample(fc.nat(), { seed: 7, numRuns: 12_000, unbiased: true });
  const below = (n) => random.pop() % n;
  const forest = new Forest(unit(), [kind], [true]);
  const held = Array.from({ length: 20 }, () => new Map());
  const sorted = (row) => [...held[row]].sort(([a], [b]) => compare(b, a));
  const change = (row, value, weight) => {
    const before = sorted(row).filter(([other]) => compare(other, value) > 0);
    forest.entry[0] = value;
    expect(forest.add(row, weight)).toBe(before.reduce((sum, [, copies]) => sum + copies, 0));
    held[row].set(value, (held[row].get(value) ?? 0) + weight);
    if (held[row].get(value) === 0) held[row].delete(value);
  };
  for (let round = 0; round < 2; round++) {
    for (let turn = 0; turn < 1900; turn++) {
      const row = below(20);
      const value = valueFor(below(1 + row * row));
      change(row, value, held[row].has(value) && below(2) === 0 ? -step : step);
    }
    expect(held.map((_, row) => contents(forest, row))).toEqual(held.map((_, row) => sorted(row)));
    for (const [row, group] of held.entries()) for (const [value, copies] of group) change(row, value, -copies);
    expect(forest.entries).toBe(0);
  }
});

test('a copy and its original change apart, whether a group is small or large', () => {
  const [original, copy] = [0, 1].map(() => new Forest(unit(), ['exact'], [false]));
  const add = (forest, row, value) => {
    forest.entry[0] = value;
    forest.add(row, 1);
  };
  for (let n = 0; n < 1000; n++) add(original, n < 3 ? 1 : 2, n);
  copy.copy(original);
  for (const row of [1, 2]) {
    add(original, row, -1);
    add(copy, row, -2);
  }
  const firstTwo = (forest) => [1, 2].flatMap((row) => contents(forest, row).slice(0, 2)).map(([value]) => value);
  expect(firstTwo(original)).toEqual([-1, 0, -1, 3]);
  expect(firstTwo(copy)).toEqual([-2, 0, -2, 3]);
});

test('groups that come and go leave no memory behind', () => {
  const forest = new Forest(unit(), ['exact'], [false]);
  for (let n = 0; n < 20_000; n++) {
    forest.entry[0] = n;
    for (const weight of [1, -1]) forest.add(n % 10, weight);
  }
  expect(forest.bytes()).toBeLessThan(1000);
});
