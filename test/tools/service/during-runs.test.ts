import { expect, onTestFinished, test } from 'vitest';
import { accessFor } from '../../../src/tools/explorer/access.ts';
import { Explorer } from '../../../src/tools/explorer/explorer.ts';
import { ExplorerServer } from '../../../src/tools/explorer/server.ts';
import { Service } from '../../../src/tools/service/service.ts';
import { Health } from '../../../src/tools/watch/health.ts';
import { LiveWarehouse } from '../../../src/tools/watch/live-warehouse.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { folderWith } from '../../support/folder.ts';
import { eventually } from '../watch/watching.ts';

const KEY = 'a-key-for-these-tests';

test.each(['in memory', 'stored'])('%s, every route gives the last commit while a run waits', async (where) => {
  const warehouse = await openWarehouse(where === 'stored' ? `${folderWith()}/w.iqldb` : undefined, { notify() {} });
  const live = new LiveWarehouse(warehouse, 10);
  const health = new Health(warehouse);
  const access = await accessFor({ key: KEY });
  const server = new ExplorerServer(
    new Explorer(live, ''),
    new Map(),
    access,
    new Service(live, health, access).routes,
  );
  onTestFinished(() => {
    server.close();
    return live.close();
  });
  const address = await server.listen(0);
  const get = (path) => fetch(address + path, { headers: { Authorization: `Bearer ${KEY}` } });
  const json = async (path) => (await get(path)).json();
  const run = (text, print = () => {}) => live.write((it) => it.run([inlineScript('test', text)], { print }));
  async function stream(path) {
    const chunks = [];
    const write = (bytes) => void chunks.push(bytes);
    (await get(path)).body.pipeTo(new WritableStream({ write })).catch(() => {});
    const events = () =>
      Array.from(String(Buffer.concat(chunks)).matchAll(/^data: (.*)\n/gm), ([, data]) => JSON.parse(data));
    return (wanted) => eventually(() => expect(events()).toMatchObject(wanted));
  }

  expect([(await get('health')).status, (await get('views/v')).status]).toEqual([503, 503]);
  await run('table t (n: Int); insert into t [1]; view v = t.n; view w = [r | r <- t]; test none = [r | r <- t]');
  health.hasStarted = true;
  const early = await stream('views/v/changes');
  await early([{ added: [1] }]);
  const before = await json('views/v');

  let running = Promise.resolve([]);
  const goOn = await new Promise((waits) => {
    running = run('insert into t [2]; count t', () => new Promise(waits));
  });
  onTestFinished(() => goOn());
  expect(await json('views/v')).toEqual(before);
  expect((await json('views/w?n=2')).rows).toEqual([]);
  expect((await get('health')).status).toBe(200);
  expect(await (await get('metrics')).text()).toContain('iql_test_failures{test="none"} 1\n');
  const resumed = await stream(`views/v/changes?after=${before.commit}`);
  const fresh = await stream('views/w/changes');
  await fresh([{ whole: true, added: [{ n: 1 }] }]);

  goOn();
  await running;
  await resumed([{ whole: false, added: [2], commit: (await json('views/v')).commit }]);
  await fresh([{ whole: true }, { whole: false, added: [{ n: 2 }] }]);
});
