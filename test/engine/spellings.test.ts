// Everyday views in many spellings and types: each is right, and is called incremental only if its changes are cheap.

import { describe, expect, test } from 'vitest';
import { turns } from '../../src/core/values/limits.ts';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { open } from '../../src/index.ts';
import { EAGER_TUNING, forEachSeed } from '../property/seeds.ts';

const TABLES = `
  table events (id: Int key, who: String?, day: Date?, amount: Decimal(2)?, n: Int?, f: Float);
  table prices (who: String key, day: Date key, price: Int);
  table people (who: String key, region: String?, rate: Decimal(2)?);
  table today (id: Int key, day: Date?);`;
const JOINED = 'e <- events; p <- people; p.who = e.who';
const PRICED = 'p <- prices; p.who = e.who';
const EARLIER = 'q <- events; q.who = e.who';
const REGION = 'head [p.region | p <- people; p.who = e.who]';
const HERS = 'e <- events; e.who = p.who';

/** By the change that must be cheap. */
const CHEAP = {
  append: [
    `[{e.id, sum [q.amount | ${EARLIER}; q.day < e.day or q.day = e.day and q.id <= e.id]} | e <- events]`,
    `[{e.id, size [q | ${EARLIER}; q.day < e.day or e.day = q.day and (q.f < e.f or q.f = e.f and q.id < e.id)]} | e <- events]`,
  ],
  late: [
    `[{e.id, head [q.n | ${EARLIER}; q.day < e.day or q.day = e.day and q.id < e.id; order by q.day desc, q.id desc]} | e <- events]`,
    `[{e.id, min [{q.day, q.id} | ${EARLIER}; q.day >= e.day; q.day > e.day or q.id > e.id]} | e <- events]`,
    `[{e.id, sum (take 3 [q.amount | ${EARLIER}; q.day < e.day; order by q.day desc])} | e <- events]`,
    `[{e.id, take 2 [q.id | ${EARLIER}; q.day >= e.day; order by q.day, q.n desc]} | e <- events]`,
  ],
  price: [
    `[{e.id, p.price} | e <- events; p <- take 2 [p | ${PRICED}; p.day <= e.day; e.n > 1; order by p.day desc]]`,
    `[{e.id, avg (takeLast 2 (sortBy (.day) [p | ${PRICED}; p.day < e.day])).price} | e <- events]`,
  ],
  tick: [
    `[p.who | t <- today; p <- people; empty [e | ${HERS}; between 0 29 (daysBetween e.day t.day)]]`,
    `[{p.who, sum [e.amount | ${HERS}; e.day <= t.day], avg [e.f | ${HERS}; e.day > t.day]} | p <- people; t <- today]`,
    '[e.id | t <- today; e <- events; empty [q | q <- events; q.id = e.id + 1; q.day <= t.day]]',
    '[{day, who, sum e.amount, max e.n} | t <- today; e <- events; e.day <= t.day; group by t.day, e.who]',
    '[{day, who, count e} | e <- events; e.day <= max today.day; group by e.who, day = max today.day]',
    '[{day, count e} | e <- events; e.day <= max today.day; group by day = max today.day]',
  ],
  person: [
    `[{region, max v, min v, count e} | ${JOINED}; let v = 1 - e.amount * e.n * p.rate; group by p.region]`,
    `[{region, maxBy (.v) w} | ${JOINED}; let w = (v: e.n * p.rate, e.day); group by p.region]`,
    `head [{e.id * p.rate, e.n} | ${JOINED}; order by e.id * p.rate desc, e.n]`,
    `[{region, take 3 (reverse (sort e.amount))} | ${JOINED}; group by p.region]`,
    `take 3 [{e.id, e.amount * p.rate} | ${JOINED}; order by e.amount desc, e.id]`,
    `take 2 (skip 1 [{e.n, p.region} | ${JOINED}; order by p.rate, e.n desc])`,
    `[{region, k, r.n} | ${JOINED}; group by p.region; {k, r} <- ranked (.n) (sortBy (.n) e); k <= 2]`,
    `[{region, k, r.id} | ${JOINED}; group by p.region; {k, r} <- denseRanked (.amount) (sortBy (.amount) e); k <= 2]`,
    `[{region, sum e.amount, max e.n} | e <- events; group by region = ${REGION}]`,
    `[{region, take 2 (sort e.n)} | e <- events; group by region = ${REGION}]`,
    `take 3 [{e.id, ${REGION}} | e <- events; order by e.amount desc]`,
  ],
  leave: [
    '[{region, count e, max e.n} | e <- events; p <- orNull [p | p <- people; p.who = e.who]; group by p.region]',
    'take 3 [e.id | e <- events; not (member people.who e.who); order by e.amount desc]',
  ],
};

const COSTLY = {
  late: [
    `[e.id | e <- events; size [q | ${EARLIER}; q.amount > e.amount] < 3]`,
    '[e.id | {total, e} <- running (.n) (sortBy (.day) events); total < 1000]',
    '[e.id | {n, e} <- indexed (sortBy (.amount) events); (n - 1) div 20 = 1]',
  ],
  price: [
    `[{e.id, p.price} | e <- events; ${PRICED}; p.day <= e.day; empty [q | q <- prices; q.who = e.who; q.day > p.day; q.day <= e.day]]`,
    '[{k, who, sum e.n} | e <- events; p <- prices; e.day <= p.day; group by k = p.price mod 3, e.who]',
    `[{e.id, (minBy (lambda p. abs (daysBetween p.day e.day)) [p | ${PRICED}]).price} | e <- events]`,
    `[{e.id, take 2 [p.price | ${PRICED}; order by abs (p.price - e.id)]} | e <- events]`,
  ],
  tick: ['[e.id | t <- distinct today.day; e <- events; empty [q | q <- events; q.id = e.id + 1; q.day <= t]]'],
  person: [
    `[{region, median e.amount} | ${JOINED}; group by p.region]`,
    `max [e.f / p.rate | ${JOINED}]`,
    `take 3 [e.id | ${JOINED}; order by e.amount * p.rate]`,
    `[{region, count (distinct e.amount)} | ${JOINED}; group by p.region]`,
    `[{region, count (distinct e.amount)} | e <- events; group by region = ${REGION}]`,
    `[{region, median e.amount} | e <- events; group by region = ${REGION}]`,
    `[{who, region, median e.amount} | ${JOINED}; group by p.who, p.region]`,
    `[{region, sum e.n} | ${JOINED}; e.amount > p.rate; group by p.region]`,
    `sum [e.f * p.rate | ${JOINED}]`,
    `take 3 [{day, sum e.n} | ${JOINED}; p.region = 'r0'; group by e.day; order by sum e.n desc]`,
    `take 3 [{e.id, p.region} | ${JOINED}; p.who = 'p0'; order by e.amount]`,
    `take 3 [{e.id, p.region, q.n} | q <- events; ${JOINED}; q.id = e.n; order by e.amount]`,
  ],
};

const casesOf = (views) => Object.entries(views).flatMap(([change, list]) => list.map((view) => [view, change]));
const dayOf = (n) => new Date(Date.UTC(2020, 0, 1 + n)).toISOString().slice(0, 10);

test.each(casesOf(CHEAP))('%s equals the interpreter under random changes', (view) =>
  forEachSeed(1, async (random) => {
    Object.assign(tuning, EAGER_TUNING);
    const db = await open();
    await db.run(`${TABLES} view v = ${view};`);
    const upTo = (most) => random.between(0, most);
    const orNull = (value) => (random.chance(0.15) ? null : value);
    const [who, day, number] = [() => 'abc'[upTo(2)], () => dayOf(upTo(5) * 10), () => orNull(upTo(4) - 2)];
    const rows = {
      events: () => ({
        id: upTo(20),
        who: orNull(who()),
        day: orNull(day()),
        amount: number(),
        n: number(),
        f: upTo(2),
      }),
      prices: () => ({ who: who(), day: day(), price: upTo(3) }),
      people: () => ({ who: who(), region: orNull('ns'[upTo(1)]), rate: number() }),
      today: () => ({ id: upTo(1), day: orNull(day()) }),
    };
    const tables = ['events', ...Object.keys(rows).filter((table) => view.includes(table))];
    for (let step = 0; step < 30; step++) {
      const undoes = random.chance(0.15);
      const changes = () => {
        for (let i = random.between(1, step % 5 === 0 ? 20 : 3); i > 0; i--) {
          const table = random.pick(tables);
          db.table(table)[random.chance(0.2) ? 'delete' : 'upsert'](rows[table]());
        }
        if (undoes) throw new Error(`undone after ${JSON.stringify(db.view('v').value())}`);
      };
      if (undoes) expect(() => db.transaction(changes)).toThrow('undone');
      else db.transaction(changes);
      await db.run('verify');
    }
  }),
);

describe('on many rows', () => {
  const EVENTS = 1500;
  const event = (id, day) => ({ id, who: `p${id % 2}`, day: dayOf(day), amount: (id * 7919) % 10007, n: id, f: day });
  const CHANGES = {
    append: (db, i) => db.table('events').insert(event(EVENTS + i, EVENTS + i)),
    late: (db, i) => db.table('events').insert(event(EVENTS + i, 700 + 7 * i)),
    price: (db, i) => db.table('prices').upsert({ who: 'p0', day: dayOf(700 + 7 * i), price: i }),
    tick: (db, i) => db.table('today').upsert({ id: 1, day: dayOf(700 + i) }),
    person: (db, i) => db.table('people').upsert({ who: 'p0', region: `r${i % 2}`, rate: i }),
    leave: (db, i) => db.table('people')[i % 2 ? 'upsert' : 'delete']({ who: 'p0', region: 'r0', rate: 1 }),
  };

  /** The rows that the last of several changes visits, and what the view is called. */
  async function measured(view, change) {
    const db = await open();
    await db.run(`${TABLES} view v = ${view};`);
    const ids = (length) => Array.from({ length }, (_, id) => id);
    db.table('events').insert(ids(EVENTS).map((id) => event(id, id)));
    db.table('prices').insert(ids(EVENTS / 5).map((id) => ({ who: `p${id % 2}`, day: dayOf(5 * id), price: id })));
    db.table('people').insert(ids(500).map((id) => ({ who: `p${id}`, region: 'r0', rate: 1 })));
    for (let i = 1; i < 30; i++) CHANGES[change](db, i);
    const start = turns();
    CHANGES[change](db, 30);
    const visited = turns() - start;
    return { visited, incremental: (await db.run('system.views.incremental'))[0][0] };
  }

  test.each(casesOf(CHEAP))('%s is incremental, and cheap under a %s', async (view, change) => {
    const { visited, incremental } = await measured(view, change);
    expect(visited).toBeLessThan(200);
    expect(incremental).toBe(true);
  });

  test.each(casesOf(COSTLY))('%s is not incremental, since a %s is costly', async (view, change) => {
    const { visited, incremental } = await measured(view, change);
    expect(visited).toBeGreaterThan(300);
    expect(incremental).toBe(false);
  });

  test.each([
    'expand (lambda n. [l.b | l <- links; l.a = n] ++ [l.a | l <- links; l.b = n]) [0]',
    'expand (lambda n. [if l.a = n then l.b else l.a | l <- links; l.a = n or l.b = n]) [0]',
    'let both = distinct (links ++ [(a: l.b, b: l.a) | l <- links]) in expand (lambda n. [l.b | l <- both; l.a = n]) [0]',
  ])('%s is not incremental, since cutting a ring is costly', async (view) => {
    const db = await open();
    await db.run(`table links (a: Int key, b: Int key); view v = ${view};
      insert into links [{i, (i + 1) mod 1000} | i <- range 0 999]; size v;`);
    const start = turns();
    db.table('links').delete({ a: 0, b: 1 });
    expect(turns() - start).toBeGreaterThan(300);
    expect(await db.run('size v; system.views.incremental')).toEqual([1000, [false]]);
  });
});
