import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { run } from '../support/run.ts';

test('nodes that share their rows, but come from different former nodes, leave the views above right', async () => {
  const script = readFileSync(new URL('scripts/twins.iql', import.meta.url), 'utf8');
  expect(await run(`${script} v7 = v6 ++ v6; verify;`)).toBe('true');
});
