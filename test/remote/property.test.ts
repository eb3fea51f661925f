import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { costs } from '../../src/plan/adapt/cost.ts';
import { render } from '../property/generator/code.ts';
import { Random } from '../property/generator/random.ts';
import { type Scenario, scenario } from './generator/scenario.ts';
import { allows, type Table } from './generator/tables.ts';
import type { View } from './generator/views.ts';
import { report } from './shrink.ts';
import { type Observer, play } from './twins.ts';

const firstSeed = Number(process.env.IQL_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.IQL_RUNS ?? 24) }, (_, i) => firstSeed + i);

/** A failure is shrunk by `report`, which has to play each candidate. */
class Scenarios extends fc.Arbitrary<Scenario> {
  generate = (source: fc.Random) => new fc.Value(scenario(new Random(source)), undefined);
  canShrinkWithoutContext = (_value: unknown): _value is Scenario => false;
  shrink = () => fc.Stream.nil<fc.Value<Scenario>>();
}

const rulesSeen = new Set<string>();

/** Whether nothing but a join to a table that is never updated can rule out a row of `table`. */
function isNarrowedByPartnerAlone({ query }: View, table: Table): boolean {
  const own = query.generators.filter(({ source }) => source.name === table.name);
  const conditions = [query, ...query.branches].flatMap((it) => it.conditions.map(({ code }) => render(code)));
  const hasPartner = table.references.some(
    ({ parent }) => !allows(parent, 'update') && query.generators.some(({ source }) => source.name === parent.name),
  );
  return hasPartner && own.length === 1 && !conditions.some((it) => it.includes(`${own[0].variable}.`));
}

const noteRules =
  (tables: readonly Table[]): Observer =>
  async (subject, twin, { views }) => {
    if (rulesSeen.size === 5 || views.length === 0) return;
    const remote = tables.filter(({ storage }) => storage === 'remote');
    const [auxiliary] = await subject.run('system.auxiliary');
    const sizes = await twin.run(remote.map(({ name }) => `size ${name};`).join(''));
    for (const [i, table] of remote.entries()) {
      const kept = auxiliary.filter((it) => it.table === table.name);
      if (kept.some((it) => it.views.length > 1)) rulesSeen.add('glued');
      for (const view of views) {
        const own = kept.find((it) => it.views.includes(view.name));
        const { generators } = view.query;
        const isSmaller = own?.rows > 0 && own.rows < sizes[i];
        if (own?.columns.length < table.columns.length) rulesSeen.add('columns');
        if (isSmaller && table.references.length === 0) rulesSeen.add('conditions');
        if (isSmaller && isNarrowedByPartnerAlone(view, table)) rulesSeen.add('partners');
        const isJoined = generators.length > 1 && generators[0].source === table;
        if (!own && isJoined && auxiliary.some((it) => it.views.includes(view.name))) rulesSeen.add('none');
      }
    }
  };

const usualCosts = { ...costs };
afterAll(() => Object.assign(costs, usualCosts));

test.each(seeds)('remote views equal mirrored ones, with IQL_SEED=%i IQL_RUNS=1', async (seed) => {
  // For a third of the scenarios every table counts as large, so that the cost of a redefinition has a say.
  costs.largeFrom = seed % 3 === 0 ? 0 : usualCosts.largeFrom;
  const [drawn] = fc.sample(new Scenarios(), { seed, numRuns: 1 });
  const error = await play(drawn, noteRules(drawn.tables)).catch((it) => it);
  if (error) throw new Error(await report(drawn, error));
});

test.skipIf(seeds.length < 20)('every rule for auxiliary views was used in those scenarios', () => {
  expect([...rulesSeen].sort()).toEqual(['columns', 'conditions', 'glued', 'none', 'partners']);
});
