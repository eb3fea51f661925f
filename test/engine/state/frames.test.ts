import { expect, test } from 'vitest';
import { toExact } from '../../../src/core/values/exact.ts';
import { sumFloat } from '../../../src/core/values/float-sum.ts';
import { BigDecimal, compare, type Value } from '../../../src/core/values/value.ts';
import { Batch } from '../../../src/engine/state/batch.ts';
import { Cursor } from '../../../src/engine/state/cursor.ts';
import { Forest } from '../../../src/engine/state/forest.ts';
import { Frames } from '../../../src/engine/state/frames.ts';
import { Reach } from '../../../src/engine/state/reach.ts';
import { State } from '../../../src/engine/state/state.ts';
import { Unit } from '../../../src/engine/state/unit.ts';
import { forEachSeed } from '../../property/seeds.ts';

const ORDERS = [
  ['exact', (n) => n],
  ['exact', (n) => (n % 97 === 0 ? null : n % 5 === 0 ? BigInt(n - 500) * 2n ** 60n + 2n ** 55n : n * 2 ** 33)],
  ['number', (n) => (n - 300) / 7],
  ['coded', (n) => (n % 97 === 0 ? null : `key ${n}`)],
] as const;

/** An entry is an order, a whole number, a Float, a Decimal and a flag. */
const measure = (kind, inputs, descending = [], filter = null) => ({ kind, inputs, descending, filter });
const SUMMARISED = [
  measure('count', []),
  measure('exists', [], [], 4),
  measure('sumExact', [1], [], 4),
  measure('sumFloat', [2]),
  measure('sumDecimal', [3]),
  measure('first', [1, 0], [true, false], 4),
];
const HELD = [{ ...measure('middles', [2], [false]), fraction: '0.5' }, measure('collect', [0], [false], 4)];

function measured(frame: Value[][]): Value[] {
  const flagged = frame.filter((entry) => entry[4]);
  const best = flagged.toSorted((a, b) => compare(b[1], a[1]) || compare(a[0], b[0]))[0];
  const floats = frame.map((entry) => entry[2]).sort(compare);
  return [
    frame.length,
    flagged.length > 0,
    toExact(flagged.reduce((sum, entry) => sum + BigInt(entry[1] ?? 0), 0n)),
    sumFloat(floats),
    new BigDecimal(
      frame.reduce((sum, entry) => sum + entry[3].digits, 0n),
      0,
    ),
    best?.[1] ?? null,
    best?.[0] ?? null,
    floats[(frame.length - 1) >> 1] ?? null,
    floats[frame.length >> 1] ?? null,
    flagged.map((entry) => entry[0]).sort(compare),
  ];
}

test('a forest, its cursors, frames and intervals agree with a sorted array, as it grows and empties', () =>
  forEachSeed(8, async (random, seed) => {
    const unit = new Unit(new State());
    const [kind, orderOf] = ORDERS[seed % 4];
    const sign = seed % 8 < 4 ? 1 : -1;
    const kinds = [kind, 'exact', 'number', 'coded', 'coded'] as const;
    const descending = [sign < 0, false, true, false, false];
    const order = (a, b) => descending.reduce((found, flag, i) => found || compare(a[i], b[i]) * (flag ? -1 : 1), 0);
    const forest = new Forest(unit, kinds, descending);
    const batch = new Batch(unit, kinds, descending);
    const cursor = new Cursor(forest);
    const frames = [new Frames(unit, forest, SUMMARISED), new Frames(unit, forest, [...SUMMARISED, ...HELD])];
    const reach = new Reach(unit, forest, 1);
    const held: Value[][][] = [[], [], []];
    const spread = random.pick([30, 5000]);
    let serial = spread;
    const draw = (n = random.between(0, spread)): Value[] => [
      orderOf(n),
      random.chance(0.02) ? null : random.between(0, 999) * (seed % 3 === 0 ? 2 ** 42 : 1),
      random.pick([0.1, 1e20, -1e20, 3]),
      new BigDecimal(BigInt(random.between(0, 2)), 0),
      random.pick([true, true, false, null]),
    ];
    const rankOf = (group, entry) => {
      let rank = 0;
      for (let high = held[group].length; rank < high; ) {
        const middle = (rank + high) >> 1;
        if (order(held[group][middle], entry) < 0) rank = middle + 1;
        else high = middle;
      }
      return rank;
    };
    const change = (group, entry, weight, isBatched) => {
      const rank = rankOf(group, entry);
      held[group].splice(rank, Math.max(-weight, 0), ...Array(Math.max(weight, 0)).fill(entry));
      if (isBatched) {
        const at = batch.open(group, weight);
        for (const [i, column] of batch.columns.entries()) column.set(at, entry[i]);
        return;
      }
      forest.entry.splice(0, 5, ...entry);
      if (forest.add(group, weight) !== rank) throw new Error(`the rank of ${entry} is not ${rank}`);
    };
    const check = (group) => {
      const sorted = held[group];
      const walked = [];
      for (let ok = cursor.seek(group, sorted.length - 1); ok; ok = cursor.previous()) {
        walked.push(...Array(cursor.weight).fill(kinds.map((_, i) => cursor.value(i))));
      }
      expect([forest.sizeOf(group), walked.length]).toEqual([sorted.length, sorted.length]);
      expect(walked.reverse().findIndex((entry, i) => order(entry, sorted[i]) !== 0)).toBe(-1);
      const [probe] = draw();
      forest.entry[0] = probe;
      const [before, upto] = [0, 1].map((most) => sorted.filter(([key]) => sign * compare(key, probe) < most).length);
      expect([forest.rankOf(group, 1, false), forest.rankOf(group, 1, true)]).toEqual([before, upto]);
      expect(forest.rankWhere(group, 0, (key) => sign * compare(key, probe) < 0)).toBe(before);
      let from = random.between(0, sorted.length);
      let to = random.between(from, Math.min(from + random.pick([5, 200, 9000]), sorted.length));
      const least = draw()[1] ?? 0;
      const reached = [];
      reach.forEach(
        group,
        from,
        to,
        (end) => end >= least,
        ({ rank }) => reached.push(rank),
      );
      const reaching = sorted.slice(from, to).filter(([, end]) => end === null || end >= least);
      expect(reached).toEqual([...new Set(reaching.map((entry) => rankOf(group, entry)))]);
      for (let step = 0; step < 4; step++, from += random.between(-2, 4), to += random.between(-2, 4)) {
        const expected = measured(sorted.slice(Math.max(from, 0), Math.max(to, 0)));
        for (const [i, frame] of frames.entries()) {
          const results = [];
          frame.read(group, from, to, results, 0);
          expect(results).toEqual(i === 0 ? expected.slice(0, 7) : expected);
        }
      }
    };
    for (let round = 0; round < 10 || held.some((sorted) => sorted.length > 0); round++) {
      const isBatched = round === 0 ? seed % 2 === 0 : random.chance(0.3);
      const appends = random.chance(0.3);
      for (let step = 0; step < 700; step++) {
        const group = random.weighted([
          [1, 0],
          [8, 1],
          [90, 2],
        ]);
        if (round < 10 && random.chance(0.8))
          change(group, draw(appends ? serial++ : undefined), random.pick([1, 1, 3]), isBatched);
        else if (held[group].length > 0)
          change(group, appends ? held[group][0] : random.pick(held[group]), -1, isBatched);
      }
      batch.applyTo(forest);
      check(round % 4 === 3 ? random.between(0, 1) : 2);
    }
    expect(forest.entries).toBe(0);
    for (const isBatched of [false, true]) change(1, draw(1), 1, isBatched);
    unit.release();
    expect(unit.state.dictionary.size).toBe(0);
  }));
