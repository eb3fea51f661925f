// Whatever happens to a view, and however a reader reads, the changes that it has had add up to its part of the view.
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { random } from '../../../bench/workloads/random.mjs';
import { open } from '../../../src/index.ts';
import { READER_LIMITS } from '../../../src/warehouse/feed/change-reader.ts';
import { FEED_LIMITS } from '../../../src/warehouse/feed/commit-feed.ts';
import { limit, site } from '../storage/support.ts';

const DEFINITIONS = [
  '[(r.g, r.h, r.n) | r <- t]',
  '[(r.g, r.h, r.n) | r <- t; r.n > 0]',
  '[(r.h, r.g) | r <- t]',
  '[(g: r.g * 1.0, r.h, r.n) | r <- t]',
  '[(g, h, n: sum r.n) | r <- t; group by r.g, r.h]',
  '[(r.g, r.h, r.n) | r <- t; r.n <> day now mod 3]',
  '(g: count t mod 3, h: max t.h)',
];
const FILTERS = [undefined, { g: 0 }, { g: 1 }, { h: null }, { h: 'a' }, { h: 'a', g: 2 }];

class Follower {
  rows = [];
  commit = undefined;
  waiting = null;

  constructor(where) {
    this.where = where;
  }

  connect(db) {
    void this.changes?.return();
    this.changes = db.view('v').changes({ where: this.where, after: this.commit });
    [this.waiting, this.db, this.isFirst] = [null, db, true];
  }

  /** Says whether there was a change to take. */
  async step() {
    this.waiting ??= this.changes.next();
    const { value } = (await Promise.race([this.waiting, setImmediate()])) ?? {};
    if (!value) return false;
    if (!value.whole || !this.isFirst) expect(value.commit).toBeGreaterThan(this.commit);
    if (value.whole) this.rows = [];
    else expect(value.added.length + value.removed.length).toBeGreaterThan(0);
    for (const row of value.removed) {
      expect(this.rows).toContain(JSON.stringify(row));
      this.rows.splice(this.rows.indexOf(JSON.stringify(row)), 1);
    }
    this.rows.push(...value.added.map((row) => JSON.stringify(row)));
    [this.commit, this.waiting, this.isFirst] = [value.commit, null, false];
    return true;
  }

  async check() {
    const fits = (row) =>
      Object.entries(this.where ?? {}).every(([name, it]) => (name === 'g' ? Number(row.g) : row[name]) === it);
    const expected = [this.db.view('v').value()].flat().filter(fits);
    while (await this.step());
    expect(this.rows.toSorted()).toEqual(expected.map((row) => JSON.stringify(row)).sort());
  }
}

const CASES = ['memory', 'interpreted', 'stored'].flatMap((kind) => [1, 2, 3].map((seed) => [kind, seed]));

test.each(CASES)('%s, seed %i', async (kind, seed) => {
  const { below } = random(seed);
  const pick = (items) => items[below(items.length)];
  limit(READER_LIMITS, { commits: 3, rows: seed === 1 ? 1000 : 6 });
  limit(FEED_LIMITS, { commits: 8, rows: 30, idleIndexes: 1 });
  let time = 0;
  const options = { now: () => time, interpret: kind === 'interpreted' };
  const file = kind === 'stored' ? site().file : undefined;
  const dbs = [await open(file, options)];
  await dbs[0].run(`table t (id: Int key, g: Int, h: String?, n: Int); view v = ${DEFINITIONS[0]}`);
  if (file) dbs.push(await open(file, options));
  const followers = [...FILTERS, ...FILTERS].map((where) => new Follower(where));
  for (const follower of followers) follower.connect(pick(dbs));
  const row = () => ({ id: below(14), g: below(3), h: pick([null, 'a', 'b']), n: below(3) });
  const undone = (db) => () =>
    db.transaction(() => {
      db.table('t').upsert(row());
      throw new Error('undone');
    });
  const often = [
    (db) => db.table('t').upsert(row()),
    (db) => db.table('t').upsert([below(4), 4 + below(5), 9 + below(5)].map((id) => ({ ...row(), id }))),
    (db) => db.table('t').delete({ id: below(14) }),
    () => pick(followers).step(),
    () => pick(followers).check(),
    (db) => pick(followers).connect(db),
  ];
  const seldom = [
    (db) => db.run(`view v = ${pick(DEFINITIONS)}`),
    (db) => db.run(`delete from t r where r.n = 1; view v = ${pick(DEFINITIONS)}`),
    (db) => db.run('drop v').then(() => db.run(`view v = ${pick(DEFINITIONS)}`)),
    (db) => expect(undone(db)).toThrow('undone'),
    (db) => db.compact(),
    () => (time += 86_400_000),
    () => (time += 86_400_000),
  ];
  for (let i = 0; i < 300; i++) await pick(below(8) === 0 ? seldom : often)(pick(dbs));
  for (const follower of followers) await follower.check();
  for (const db of dbs) await db.close();
});
