import { expect, test } from 'vitest';
import { checkRun, EMPTY_CATALOG } from '../../src/check/script.ts';
import { ViewMemory } from '../../src/check/view-memory.ts';
import { rendered, scriptFile } from './harness.ts';

const SCRIPT = `table t (a: Int key, b: Int);
let step = 1;
let next x = x + step;
view v = [next r.b | r <- t];
view w = sum v;
view k = [x + 1 | x <- <<t>>];
`;

async function afterEdit(from, to) {
  const memory = new ViewMemory();
  await checkRun([scriptFile(SCRIPT)], EMPTY_CATALOG, { memory });
  const edited = [scriptFile(SCRIPT.replace(from, to))];
  const quick = rendered(await checkRun(edited, EMPTY_CATALOG, { memory }));
  expect(quick).toBe(rendered(await checkRun(edited, EMPTY_CATALOG, {})));
  return { quick, skipped: memory.skipped };
}

test('only the edited view is checked again while its type stays', async () => {
  expect(await afterEdit('next r.b', 'next  r.a')).toEqual({ quick: '', skipped: 2 });
});

test.each([
  ['b: Int', 'b: String'],
  ['b: Int', 'b: Int key'],
  ['step = 1', "step = 'a'"],
  ['next r.b', "'a'"],
  ['view w', 'let sum = 1; view w'],
  ['view v', 'drop next; view v'],
  [/$/, 'drop next;'],
  [/^(.*)$/s, "\n\n$1 view v = ['a']; w;"],
  [/$/, 'view v = w;'],
])('changing %s to %j gives the errors of a whole check', async (from, to) => {
  expect((await afterEdit(from, to)).quick).toContain('error');
});
