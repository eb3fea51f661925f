import { expect, test } from 'vitest';
import { open } from '../../src/index.ts';
import { randomFrom } from '../property/seeds.ts';

const view = (condition: string) =>
  `view v = [{team, max r.n, min r.n, min [x.share | x <- r; x.id mod 50 = 0]} | r <- t; ${condition}; group by r.team]`;

test('maxima and minima stay right while changes wait, through undos and redefinitions', async () => {
  const random = randomFrom(1);
  const db = await open();
  await db.run(`table t (id: Int key, team: Int, n: Int?, share: Float); ${view('true')}`);
  const shown = new Map();
  db.view('v').subscribe((row, weight) => {
    const key = row.join();
    shown.set(key, (shown.get(key) ?? 0) + weight);
    if (shown.get(key) === 0) shown.delete(key);
  });
  const below = (n: number) => random.between(0, n - 1);
  const least = (values) => values.toSorted((a, b) => Number(a) - Number(b))[0] ?? null;
  const rows = new Map();
  let bound = 0;
  for (let step = 1; step <= 4000; step++) {
    const isVast = step > 3500 && below(50) === 0;
    const n = isVast ? BigInt(below(5) - 2) * 2n ** 60n + 2n ** 59n : below(20) === 0 ? null : below(1000) - 500;
    const row = { id: below(400), team: below(3), n, share: below(100) - 49.5 };
    if (step % 7 === 0) {
      const undone = () => {
        db.table('t').upsert(row);
        throw new Error('undone');
      };
      expect(() => db.transaction(undone)).toThrow('undone');
    } else if (step % 3 === 0) {
      db.table('t').delete(row);
      rows.delete(row.id);
    } else {
      db.table('t').upsert(row);
      rows.set(row.id, row);
    }
    if (step % 250 === 0) {
      bound = below(10);
      await db.run(view(`r.id >= ${bound}`));
    }
    const expected = [0, 1, 2].flatMap((team) => {
      const own = [...rows.values()].filter((it) => it.team === team && it.id >= bound);
      const ns = own.map((it) => it.n).filter((it) => it !== null);
      const most = ns.length > 0 ? -least(ns.map((it) => -it)) : null;
      const share = least(own.filter((it) => it.id % 50 === 0).map((it) => it.share));
      return own.length > 0 ? [[team, most, least(ns), share].join()] : [];
    });
    expect([...shown.keys()].sort()).toEqual(expected);
  }
  await db.run('verify');
});
