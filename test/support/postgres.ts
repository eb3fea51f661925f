import { afterAll, beforeAll, describe } from 'vitest';
import { postgresPrograms, startCluster } from './cluster.mjs';

/** Declares tests that share one new cluster. The object that they are given is filled before the first one runs. */
export function withPostgres(name: string, tests: (cluster) => void, settings = {}) {
  const lack = `${name} needs Debian's postgresql package`;
  if (!postgresPrograms && process.env.CI) throw new Error(lack);
  if (!postgresPrograms) process.stderr.write(`SKIPPED: ${lack}\n`);
  describe.skipIf(!postgresPrograms)(name, () => {
    const cluster = {};
    beforeAll(async () => {
      Object.assign(cluster, await startCluster(settings));
    });
    afterAll(() => cluster.remove?.());
    tests(cluster);
  });
}
