import { expect, test } from 'vitest';
import { PASSWORD } from '../support/cluster.mjs';
import { projectWith } from '../support/command.ts';
import { withPostgres } from '../support/postgres.ts';
import { watching } from './watching.ts';

withPostgres('watching PostgreSQL', (cluster) => {
  test('by its log and by snapshots, through a restart of the server', { timeout: 30_000 }, async () => {
    await cluster.sql('create table t (n int primary key); insert into t values (1)');
    const files = { 'main.iql': "table t from env 'URL' with (table: 'public.t'); view v = t.n;" };
    const watches = await Promise.all(
      [['--db', 'w.iqldb'], []].map((args) => watching(projectWith(files), args, { URL: cluster.url() })),
    );
    await cluster.sql('insert into t values (2)');
    await watches[0].holds('v', [1, 2]);
    await cluster.stop();
    for (const watch of watches) await watch.says('error:');
    await cluster.start();
    await cluster.sql('delete from t where n = 1; insert into t values (3)');
    for (const watch of watches) {
      await watch.holds('v', [2, 3]);
      expect(await watch.stop()).toBe(0);
      expect(watch.seen.stderr).toContain("Following env 'URL' again.");
      expect(watch.seen.stderr).not.toContain(PASSWORD);
    }
  });
});
