import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { INT, list } from '../../src/core/typed/type.ts';
import { Engine } from '../../src/engine/engine.ts';
import { outputOf } from '../../src/engine/state/parts.ts';
import { open } from '../../src/index.ts';
import { checkRun, EMPTY_CATALOG } from '../../src/language/checker/script.ts';
import { WITHOUT_SOURCES } from '../../src/warehouse/runs/queries.ts';
import { inlineScript } from '../../src/warehouse/script-files.ts';

const EDITS = 8;
const view = (n: number) => `view v = [(g, n: count r, most: max r.id) | r <- t; r.id != ${n}; group by r.g];`;

async function collectGarbage() {
  await nextTurn();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}

/** Gives a function that counts the definitions of `v`, and their stored rows, that a collection of garbage leaves. */
function watchDefinitions() {
  const { addView } = Engine.prototype;
  const [views, relations] = [[], []];
  Engine.prototype.addView = function (view) {
    addView.call(this, view);
    if (view.name !== 'v') return;
    views.push(new WeakRef(view));
    relations.push(new WeakRef(outputOf(this.instancesOf(view)[0])));
  };
  onTestFinished(() => void Reflect.deleteProperty(Engine.prototype, 'addView'));
  return async () => {
    await collectGarbage();
    expect(views.length).toBeGreaterThan(EDITS);
    return Math.max(...[views, relations].map((all) => all.filter((it) => it.deref()).length));
  };
}

test.each([
  ['in memory', 'committed'],
  ['in memory', 'undone'],
  ['stored', 'committed'],
  ['stored', 'undone'],
])('%s, a long-lived process lets go of a view whose redefinition is %s', async (place, outcome) => {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const countLeft = watchDefinitions();
  const db = await open(place === 'stored' ? path.join(folder, 'w.iqldb') : undefined);
  await db.run(`table t (id: Int key, g: Int); insert into t [{i, i mod 5} | i <- range 1 40]; ${view(0)}
    view w = [r | r <- v; r.n > 1]; history h of v;`);
  db.view('w').subscribe(() => {});
  for (let n = 1; n <= EDITS; n++) {
    if (outcome === 'committed') await db.run(view(n));
    else await expect(db.run(`${view(n)} assert size t = 0;`)).rejects.toThrow('assert');
  }
  expect(await countLeft()).toBeLessThanOrEqual(3);
  await db.close();
});

test('a `let` or a view keeps only the values of its run that it uses', async () => {
  const given = [];
  let catalog = EMPTY_CATALOG;
  const run = async (text: string) => {
    const [used, unused] = [[given.length], [given.length]];
    given.push([used, unused].map((it) => new WeakRef(it)));
    const bindings = Object.entries({ used, unused }).map(([name, value]) => ({ name, type: list(INT), value }));
    const checked = await checkRun([inlineScript('<script>', text)], catalog, WITHOUT_SOURCES, bindings);
    expect(checked.diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
    catalog = checked.catalog;
  };
  await run('view v = sum used; unused');
  for (let i = 0; i < 3; i++) await run('let f x = x + sum used; let a = f 1; unused');
  await run('a + f v');
  await collectGarbage();
  const kept = given.slice(0, 4).map((refs) => refs.map((it) => it.deref() !== undefined));
  expect(kept.map(([used]) => used)).toEqual([true, false, false, true]);
  expect(kept.map(([, unused]) => unused)).not.toContain(true);
  await run('a + f v');
});
