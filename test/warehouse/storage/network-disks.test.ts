import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { folderWith } from '../../support/folder.ts';

test.runIf(process.platform === 'linux')('a network disk is read, but written only on a promise', async () => {
  const file = path.join(folderWith(), 'w.iqldb');
  const run = async (script) => {
    const db = await open(file);
    return db.run(script).finally(() => db.close());
  };
  const statfs = vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: 0x6969 });
  onTestFinished(() => {
    statfs.mockRestore();
    vi.unstubAllEnvs();
  });
  await expect(run('table t (n: Int)')).rejects.toThrow(/w\.iqldb .*network disk \(NFS\).*IQL_ONE_MACHINE=1/s);
  expect(fs.existsSync(file)).toBe(false);
  vi.stubEnv('IQL_ONE_MACHINE', '1');
  await run('table t (n: Int); insert into t 1');
  vi.unstubAllEnvs();
  await expect(run('insert into t 2')).rejects.toThrow('network disk');
  expect(await run('t.n')).toEqual([[1]]);
});
