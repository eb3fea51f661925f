import { expect, test } from 'vitest';
import { checkText } from './harness.ts';

test.each([
  ['id: Int key', ['contract <<o,amount>>;']],
  ['id: Int key, amount: Int, note: String?', ['extend <<o,note>> : String;']],
  ['id: Int key, `net sum`: Int', ['rename <<o,amount>> `net sum`;']],
  ['n: Int key, amount: Int', ['rename <<o,id>> n;']],
  ['id: Int key, note: String', ['contract <<o,amount>>;', 'extend <<o,note>> : String;']],
  ['id: Int key, amount: Float', ['contract <<o,amount>>;', 'extend <<o,amount>> : Float;']],
  ['id: Int, amount: Int key', []],
  ['id: String key, amount: Int', []],
  ['amount: Int, id: Int key', []],
])('the steps to (%s)', async (columns, steps) => {
  const { diagnostics } = await checkText(`table o (id: Int key, amount: Int); table o (${columns})`);
  const [{ hint }] = diagnostics;
  expect(hint.match(/(?<=^ {2}).*/gm) ?? []).toEqual(steps);
  expect(hint).toContain(steps.length > 0 ? 'these steps would make the change' : '`insert` them there');
});
