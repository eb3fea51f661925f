// Draws runs on a stored warehouse that two handles share, and compares its histories with a plain model.
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open } from '../../src/index.ts';
import { folderWith } from '../support/folder.ts';

const DAY = 86_400_000;

/** Each definition of `v`, and its rows for given rows of `t` on a given day. */
const DEFINITIONS = [
  ['[(n: r.n) | r <- t]', (rows) => rows.map(({ n }) => ({ n }))],
  ['[(r.id, r.n) | r <- t; r.n > 0]', (rows) => rows.filter(({ n }) => n > 0)],
  ['[(n: r.n) | r <- t; r.id < day now]', (rows, day) => rows.filter(({ id }) => id < day).map(({ n }) => ({ n }))],
  ['(n: sum t.n, size: count t)', (rows) => [{ n: rows.reduce((sum, { n }) => sum + n, 0), size: rows.length }]],
  ['[r.n mod 2 | r <- t]', (rows) => rows.map(({ n }) => ({ value: n % 2 }))],
];

const keyOf = (row) =>
  JSON.stringify(
    Object.entries(row)
      .filter(([, value]) => value !== null)
      .sort(),
  );

class History {
  versions = [];
  latest = 0;

  record(rows, day) {
    const time = Math.max(day, this.latest);
    const wanted = rows.map(keyOf);
    for (const version of this.versions.filter(({ until }) => until === null)) {
      const at = wanted.indexOf(version.key);
      if (at >= 0) wanted.splice(at, 1);
      else version.until = this.latest = time;
    }
    for (const key of wanted) this.versions.push({ key, since: time, until: null });
    if (wanted.length > 0) this.latest = time;
  }
}

const small = fc.nat(3);
const change = fc.oneof(
  fc.record({ kind: fc.constant('put'), id: fc.nat(5), n: small }),
  fc.record({ kind: fc.constant('put'), id: fc.nat(5), n: small }),
  fc.record({ kind: fc.constant('delete'), id: fc.nat(5) }),
  fc.record({ kind: fc.constant('define'), id: fc.nat(DEFINITIONS.length - 1) }),
);
const step = fc.record({
  changes: fc.array(change, { minLength: 1, maxLength: 4 }),
  route: fc.constantFrom('script', 'script', 'library', 'library', 'failure', 'rollback', 'reopen', 'compact'),
  handle: fc.nat(1),
  interpret: fc.nat(3).map((n) => n === 0),
  days: fc.constantFrom(0, 1, 1, 1, -1),
});

const textOf = ({ kind, id, n }) =>
  kind === 'put'
    ? `upsert into t {${id}, ${n}};`
    : kind === 'delete'
      ? `delete from t r where r.id = ${id};`
      : `view v = ${DEFINITIONS[id][0]};`;

async function check(steps) {
  const file = path.join(folderWith(), 'w.iqldb');
  let [day, definition] = [1, 0];
  const opened = (interpret = false) => open(file, { interpret, now: () => (day - 1) * DAY });
  const handles = [await opened(), await opened()];
  const table = new Map();
  const model = { ht: new History(), hv: new History(), hw: new History() };
  const commit = () => {
    const rows = Array.from(table, ([id, n]) => ({ id, n }));
    model.ht.record(rows, day);
    model.hv.record(DEFINITIONS[definition][1](rows, day), day);
    model.hw.record([{ value: model.hv.versions.filter(({ until }) => until !== null).length }], day);
  };
  try {
    await handles[0].run(`table t (id: Int key, n: Int); view v = ${DEFINITIONS[0][0]};
      history ht of t; history hv of v; view w = count hv.until; history hw of w;`);
    commit();
    for (const { route, handle, interpret, days, changes: drawn } of steps) {
      day = Math.max(1, day + days);
      if (route === 'reopen') {
        await handles[handle].close();
        handles[handle] = await opened(interpret);
      } else if (route === 'compact') await handles[handle].compact();
      const db = handles[handle];
      const changes = drawn.filter(({ kind }) => route !== 'library' || kind !== 'define');
      const script = `${changes.map(textOf).join(' ')} delete from t r where false; verify;`;
      if (route === 'failure') {
        await expect(db.run(`${script} assert count t < 0;`)).rejects.toThrow('assertion');
        continue;
      }
      if (route === 'library') {
        const t = db.table('t');
        db.transaction(() => {
          for (const { kind, id, n } of changes) kind === 'put' ? t.upsert({ id, n }) : t.delete({ id });
        });
      } else await db.run(route === 'rollback' ? `begin; ${script} rollback;` : script);
      for (const { kind, id, n } of route === 'rollback' ? [] : changes) {
        if (kind === 'put') table.set(id, n);
        else if (kind === 'delete') table.delete(id);
        else definition = id;
      }
      commit();
    }
    for (const db of handles) await db.close();
    handles[0] = await opened();
    const dayOf = (time) => time && Number(time.slice(8, 10));
    const found = await handles[0].run('ht; hv; hw; verify;');
    for (const [i, [name, { versions }]] of Object.entries(model).entries()) {
      const shown = ({ key, since, until }) => `${key} ${since} ${until}`;
      const stored = found[i].map(({ since, until, ...row }) => ({
        key: keyOf(row),
        since: dayOf(since),
        until: dayOf(until),
      }));
      expect(stored.map(shown).sort(), name).toEqual(versions.map(shown).sort());
    }
  } finally {
    for (const db of handles) await db.close();
  }
}

test('histories have just the rows that each commit left', async () => {
  const [seed, numRuns] = [Number(process.env.IQL_SEED ?? 1), Number(process.env.IQL_RUNS ?? 6)];
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 14 }), check), {
    seed,
    numRuns,
    endOnFailure: true,
  });
}, 120_000);
