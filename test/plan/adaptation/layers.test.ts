import path from 'node:path';
import { expect, test } from 'vitest';
import { costs } from '../../../src/engine/adapt/cost.ts';
import { type Database, open } from '../../../src/index.ts';
import type { Random } from '../../property/generator/random.ts';
import { forEachSeed, hasUsualSeeds, timeFor } from '../../property/seeds.ts';
import { folderWith } from '../../support/folder.ts';
import { Layer, smallNumber } from './generator/layers.ts';
import { chooseSize } from './sizes.ts';

const PROGRAMS = 25;
const TABLES = ['t', 'u'];
const VIEWS = ['a', 'b', 'c', 'd'];
/** The interpreter would take long over the views above a larger one. */
const MOST_ROWS = 60;

const verifiedSizes: number[] = [];

type Weights = Map<string, number>;

function add(weights: Weights, row: unknown, weight: number): void {
  const text = JSON.stringify(row);
  weights.set(text, (weights.get(text) ?? 0) + weight);
  if (weights.get(text) === 0) weights.delete(text);
}

function weightsOf(db: Database, name: string): Weights {
  const weights: Weights = new Map();
  for (const row of db.view(name).value() as unknown[]) add(weights, row, 1);
  return weights;
}

function insert(random: Random, table: string, count: number): string {
  return `insert into ${table} [${random.several(count, count, () => `{${smallNumber(random)}, ${smallNumber(random)}}`)}];`;
}

function someWrite(random: Random): string {
  const table = random.pick(TABLES);
  const removal = `delete from ${table} r where r.n = ${smallNumber(random)} and r.m > 2;`;
  return random.pick(['', '', '', '', insert(random, table, 2), removal]);
}

async function checkEdits(random: Random, db: Database, run: (script: string) => Promise<unknown>): Promise<void> {
  let layers = VIEWS.map((name, i) => Layer.drawn(random, name, [...TABLES, ...VIEWS.slice(0, i)]));
  const tables = TABLES.map((name, i) => `table ${name} (n: Int, m: Int); ${insert(random, name, i === 0 ? 8 : 14)}`);
  await run([...tables, ...layers.map(({ statement }) => statement)].join('\n'));
  const heard = new Map(VIEWS.filter(() => random.chance(0.6)).map((name) => [name, weightsOf(db, name)]));
  for (const [name, weights] of heard) db.view(name).subscribe((row, weight) => add(weights, row, weight));
  for (let step = 0; step < 8; step++) {
    const edited = [...layers];
    const statements = random.several(1, 2, () => {
      const i = random.between(0, layers.length - 1);
      edited[i] = edited[i].edited(random);
      return someWrite(random) + edited[i].statement;
    });
    const script = statements.join('\n') + someWrite(random);
    const fate = random.between(1, 10);
    if (fate === 1) await expect(run(`${script} assert false;`)).rejects.toThrow('assertion');
    else if (fate === 2) await run(`${someWrite(random)} begin; ${script} rollback;`);
    else {
      await run(script);
      layers = edited;
    }
    for (const [name, weights] of heard) expect(weights, `the subscriber of ${name}`).toEqual(weightsOf(db, name));
    const sizes = VIEWS.map((name) => (db.view(name).value() as unknown[]).length);
    if (Math.max(...sizes) > MOST_ROWS) return;
    await db.run('verify;');
    verifiedSizes.push(...sizes);
  }
}

test('small edits of layered views over few values keep them and their subscribers right', timeFor(PROGRAMS), () =>
  forEachSeed(PROGRAMS, async (random, seed) => {
    chooseSize(seed);
    costs.handsOverFrom = random.pick([0, 0, 1000]);
    const db = await open(random.chance(0.1) ? path.join(folderWith({}), 'layers.iqldb') : undefined);
    const scripts: string[] = [];
    try {
      await checkEdits(random, db, (script) => {
        scripts.push(script);
        return db.run(script);
      });
    } catch (cause) {
      throw new Error(`${cause.message}\n\n${scripts.join('\n// End of a run\n')}\n`, { cause });
    } finally {
      await db.close();
    }
  }),
);

test.runIf(hasUsualSeeds)('most of those views had rows', () => {
  expect(verifiedSizes.filter((size) => size > 0).length).toBeGreaterThan(0.6 * 8 * PROGRAMS * VIEWS.length);
});
