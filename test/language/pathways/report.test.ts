import { expect, test } from 'vitest';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { iql } from '../../support/command.ts';
import { PEOPLE } from './examples.ts';

const SETUP = `${PEOPLE}
pathway P: S -> T { extend <<p,age>> : Int; }
pathway Q: T -> V { add table cities (city: String key, n: Int) = gc count [{c, k} | {k, c} <- <<p,city>>]; }
materialize V;
view names = S.p.name;
view places = T.p.city;
`;

test.each([
  ['a rename', 'evolve S { rename <<p,city>> town; }'],
  ['an extend that merges', 'evolve S { extend <<p,age>> : Int; }'],
  ['an extend that is stopped', 'evolve S { extend table cities (id: Int key); }'],
  ['a contract in a base schema', 'evolve S { contract <<p,city>>; }'],
  ['a reference that goes', 'table a (id: Int key); table b (a: Int references a); contract table a;'],
  ['a contract in a derived schema', 'evolve T { contract <<p,city>>; }'],
])('%s is reported on standard error', (_, evolution) => {
  const { status, stdout, stderr } = iql(['run', 'script.iql'], { files: { 'script.iql': SETUP + evolution } });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  expect(stderr).toMatchSnapshot();
});

test('a declared key that the rows repeat is reported, under the name that its table ends with', async () => {
  const script = `table o (id: Int key, c: Int); insert into o [{1, 7}, {2, 7}];
    pathway P: main -> T { add table a (c: Int key) = o.c; rename <<a>> b; add table d (c: Int key) = distinct o.c; }`;
  const lines = [];
  await new Warehouse().run([inlineScript('-e', script)], { print() {}, report: (line) => lines.push(line) });
  expect(lines).toEqual([expect.stringMatching(/^the table `T.b` has several rows with one key/)]);
});
