import { copyFileSync, existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { forEachSeed, timeFor } from '../../property/seeds.ts';
import { folderWith } from '../../support/folder.ts';

const DEFINITIONS = [
  '[(g, total: sum r.n) | r <- t; group by r.g]',
  '[(g, total: sum r.n, many: size r) | r <- t; group by r.g]',
  '[(r.g, odd: r.n mod 2) | r <- t]',
  '[(r.id, r.n) | r <- t; r.n > 2]',
  '[(r.id, other: s.id) | r <- t; s <- t; r.n = s.n]',
  '[(r.id, s.g) | r <- t; s <- t; r.n = s.id]',
  '[(r.id, s.n) | r <- t; s <- t; r.g = s.g]',
  '[(r.id, r.n) | r <- t; r.n < day (date now)]',
  'take 3 [(r.id, r.n) | r <- t; order by r.n, r.id]',
  'distinct [r.n | r <- t]',
  'size t',
];

const TAMPERINGS = [
  'delete from v where rowid = (select min(rowid) from v)',
  'update t set n = n + 1',
  'alter table v add column extra',
  'drop table v',
  'drop trigger iql_delete_t; delete from t',
  'drop table iql_publications',
  'alter table t rename to mine; create table if not exists other (a)',
];

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

test('a published table ends equal to its view, whatever happens on the way', timeFor(5), () =>
  forEachSeed(5, async (random, seed) => {
    const below = (n: number) => random.between(0, n - 1);
    const folder = folderWith({ 'out/keep': '' });
    const [out, away, file, backup] = ['out', 'away', 'out/m.sqlite', 'backup'].map((it) => path.join(folder, it));
    const stored = seed % 4 === 0 ? undefined : path.join(folder, 'w.iqldb');
    let day = 1;
    const options = () => ({ now: () => Date.UTC(2024, 0, day) * 1000, isForOneRun: below(2) === 0, notify() {} });
    const opened = () => openWarehouse(stored, { ...options(), interpret: seed % 5 === 1 });
    const log = [];
    const run = async (on, text: string) => {
      const values = [];
      log.push(text);
      await on.run([inlineScript('-e', text)], { print: ({ value }) => void values.push(value) });
      return values;
    };
    const write = () =>
      below(3) === 0
        ? `delete from t r where r.id = ${below(8)};`
        : `upsert into t {${below(8)}, ${["'a'", "'b'", 'null'][below(3)]}, ${below(6)}};`;
    const define = () => `view v = ${DEFINITIONS[below(DEFINITIONS.length)]};`;
    const onFile = (work) => {
      const database = new Sqlite(file, { timeout: 0 });
      try {
        return work(database);
      } finally {
        database.close();
      }
    };
    const check = async (on) => {
      if (existsSync(away)) renameSync(away, out);
      const [view, table] = await run(on, 'v; t');
      expect(await on.publisher.flush(), JSON.stringify(on.publisher.statuses())).toBe(true);
      const rowsOf = (name) => onFile((it) => sorted(it.prepare(`select * from ${name}`).raw().all()));
      const wanted = [[view].flat().map((row) => [row].flat()), table].map(sorted);
      expect([rowsOf('v'), rowsOf('t')], log.join('\n')).toEqual(wanted);
    };

    let warehouse = await opened();
    const start = 'table t (id: Int key, g: String?, n: Int);';
    await run(warehouse, `${start} ${define()} publish v to '${file}'; publish t to '${file}';`);
    for (let step = 0; step < 40; step++) {
      const choice = below(16);
      log.push(`// ${choice}`);
      if (choice < 4) await run(warehouse, write() + write());
      else if (choice === 4) await run(warehouse, define() + write());
      else if (choice === 5) await run(warehouse, `${write()} assert false`).catch(() => {});
      else if (choice === 6) day += 1;
      else if (choice === 7 && existsSync(out)) renameSync(out, away);
      else if (choice === 8 && existsSync(file)) {
        const sql = TAMPERINGS[below(TAMPERINGS.length)];
        log.push(`// ${sql}`);
        await check(warehouse);
        onFile((it) => it.exec(`drop table if exists mine; ${sql}`));
      } else if (choice === 9 && existsSync(file)) {
        if (existsSync(backup)) renameSync(backup, file);
        else copyFileSync(file, backup);
      } else if (choice === 10 && stored) {
        // Closing without a flush leaves the destination as a kill would.
        if (below(2)) await warehouse.flushAndClose();
        else warehouse.close();
        warehouse = await opened();
      } else if (choice === 11 && stored) {
        const other = await opened();
        await run(other, below(4) ? write() : define());
        if (below(2)) await Promise.all([other.flushAndClose(), warehouse.publisher.flush()]);
        else other.close();
      } else if (choice === 12) await warehouse.publisher.flush();
      else await check(warehouse);
    }
    await check(warehouse);
    await warehouse.flushAndClose();
  }),
);
