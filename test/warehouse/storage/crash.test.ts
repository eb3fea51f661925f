import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SWEEP_LIMITS } from '../../../src/warehouse/storage/garbage.ts';
import { hasUsualSeeds } from '../../property/seeds.ts';
import { filesWith, limit, runOn, SHOP, site, sql } from './support.ts';
import { CONTENTS, contentsAfter, MODEL } from './workload.mjs';

const WRITER = fileURLToPath(new URL('doomed-writer.mjs', import.meta.url));
const RUNNER = fileURLToPath(new URL('doomed-run.mjs', import.meta.url));
const seed = Number(process.env.IQL_SEED ?? 1);
const numRuns = Number(process.env.IQL_KILLS ?? 4);

/** What the writer said before it died. `delay` counts from its first commit. */
async function killedWriter(args: string[], delay?: number): Promise<string> {
  const child = spawn(process.execPath, [WRITER, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  let said = '';
  child.stdout.on('data', (text) => {
    said += text;
  });
  if (delay !== undefined) child.stdout.once('data', () => setTimeout(() => child.kill('SIGKILL'), delay));
  expect(await once(child, 'close')).toEqual([null, 'SIGKILL']);
  return said;
}

/** Kills one writer after another on the same file. Gives, for each, whether the run under way turned out committed. */
async function survive(limit: number, kill: (file: string, point: number) => Promise<string>): Promise<boolean[]> {
  const { file } = site();
  await runOn(file, MODEL);
  const outcomes: boolean[] = [];
  let stored = 0;
  for (const point of fc.sample(fc.noBias(fc.nat(limit)), { seed, numRuns })) {
    const acknowledged = stored + ((await kill(file, point)).match(/^acknowledged/gm)?.length ?? 0);
    const contents = await runOn(file, `${CONTENTS} verify;`);
    stored = (contents[0] as number[]).length;
    expect([acknowledged, acknowledged + 1], `at point ${point}`).toContain(stored);
    expect(contents, `at point ${point}`).toEqual(contentsAfter(stored));
    outcomes.push(stored > acknowledged);
  }
  // Under another seed, every writer may die before its first commit.
  if (hasUsualSeeds) expect(stored).toBeGreaterThan(0);
  expect(sql(file, 'pragma integrity_check')).toBe('ok');
  return outcomes;
}

test.each([
  ['append', 20],
  ['checkpoint', 150],
])('killed between the statements of one %s after another, a writer leaves whole runs only', async (phase, limit) => {
  const outcomes = await survive(limit, async (file, steps) => {
    const said = await killedWriter([file, phase, String(steps)]);
    expect(said).toContain(`killed in ${phase}`);
    return said;
  });
  expect(outcomes).toContain(false);
});

test('killed at any moment, inside SQLite too, a writer leaves whole runs only', async () => {
  await survive(120, (file, delay) => killedWriter([file], delay));
});

/** Kills the run in a copy of `original`: at some points before its commit, and at each of the first after it. */
async function killedAtEachStage(
  original: string,
  script: string,
  check: (place, isCommitted: boolean) => Promise<void>,
) {
  const attempt = (...steps: string[]) => {
    const place = site();
    copyFileSync(original, place.file);
    return { place, ...spawnSync(process.execPath, [RUNNER, place.file, script, ...steps], { encoding: 'utf8' }) };
  };
  const { commit, steps } = JSON.parse(attempt().stdout);
  const early = fc.sample(fc.noBias(fc.nat(commit)), { seed, numRuns: numRuns / 4 });
  for (const point of [...early, commit, commit + 1, Math.min(commit + 4, steps - 1)]) {
    const { place, signal } = attempt(String(point));
    expect(signal).toBe('SIGKILL');
    await check(place, point > commit);
    expect(sql(place.file, 'pragma integrity_check')).toBe('ok');
  }
}

test.each([
  ['compact', 'orders.who; count notes', [['ann', 'bob'], 1], [['ann', 'bob'], 1]],
  ['drop notes;', 'system.tables.name', [['notes', 'orders']], [['orders']]],
])(
  'killed in `%s`, the file is whole, and the next writer erases what is left',
  async (script, query, before, after) => {
    const { file } = site();
    await runOn(file, `${SHOP} table notes (text: String); insert into notes ['kept', 'secret'];`);
    limit(SWEEP_LIMITS, { perRest: 0 });
    await runOn(file, "delete from notes n where n.text = 'secret';");
    limit(SWEEP_LIMITS, { perRest: 2 ** 30 });
    await killedAtEachStage(file, script, async ({ folder, file }, isCommitted) => {
      expect(await runOn(file, `${query}; verify;`)).toEqual(isCommitted ? after : before);
      expect(await runOn(file, "insert into orders {3, 'cy', 1}; count spend; verify;")).toEqual([3]);
      expect(filesWith(folder, 'secret')).toEqual([]);
    });
  },
);

test.each(['insert into marks {2, 4};', 'compact'])(
  'killed in the migration by `%s`, the file has one format',
  async (script) => {
    const original = fileURLToPath(new URL('fixtures/format-1.iqldb', import.meta.url));
    await killedAtEachStage(original, script, async ({ file }, isCommitted) => {
      expect(sql(file, 'pragma user_version')).toBe(isCommitted ? 4 : 1);
      const marks = isCommitted && script !== 'compact' ? [1, 4, 5, 5, 7] : [1, 5, 5, 7];
      expect(await runOn(file, 'marks.mark; kinds.id; verify;')).toEqual([marks, [1, 2, 4]]);
    });
  },
);
