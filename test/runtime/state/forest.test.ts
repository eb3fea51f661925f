import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Forest } from '../../../src/runtime/state/forest.ts';
import { Relation } from '../../../src/runtime/state/relation.ts';
import { State } from '../../../src/runtime/state/state.ts';
import { Top } from '../../../src/runtime/state/top.ts';

const groups = () => new Relation(new State(), [], null);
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
  const forest = new Forest(groups(), [true, false]);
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

test.each([1, 3, 70])('the top %i follows every change, with ties and weights', (count) => {
  const kept = new Map();
  const top = new Top(groups(), [true, false], count, false, (_, entry, weight) => {
    kept.set(entry.join(), (kept.get(entry.join()) ?? 0) + weight);
  });
  for (const { entry, weight, held } of changes(count, 300, 40)) {
    top.entry.splice(0, 2, ...entry);
    top.adjust(1, weight);
    const listed = [...kept].flatMap(([key, copies]) => Array(copies).fill(key));
    expect(listed.sort()).toEqual(expanded(held).slice(0, count).map(String).sort());
  }
});

test.each([1, 5, 70])('a top %i that only grows may forget the rest', (count) => {
  const kept = new Map();
  const top = new Top(groups(), [true, false], count, true, (_, entry, weight) => {
    kept.set(entry.join(), (kept.get(entry.join()) ?? 0) + weight);
  });
  const added = [...changes(count, 600, 200)].filter(({ weight }) => weight > 0);
  for (const { entry, weight } of added) {
    top.entry.splice(0, 2, ...entry);
    top.adjust(1, weight);
  }
  const listed = [...kept].flatMap(([key, copies]) => Array(copies).fill(key));
  expect(listed.sort()).toEqual(expanded(added).slice(0, count).map(String).sort());
});
