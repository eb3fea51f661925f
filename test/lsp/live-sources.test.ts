import { expect, test, vi } from 'vitest';
import { Analysis } from '../../src/lsp/analysis.ts';
import { LiveSources } from '../../src/lsp/live-sources.ts';
import { Script } from '../../src/lsp/scripts.ts';
import { liveHost } from '../check/live-harness.ts';

test('a database is asked when a script is opened or saved, and never while typing', async () => {
  const describeSchema = vi.fn(liveHost().describeSchema);
  const live = new LiveSources({ describeSchema });
  const check = async (text) => {
    const analysis = await live.during(() => Analysis.of(Script.inEditor('untitled:a', text, ''), { live }));
    return analysis.diagnostics.map(({ severity, code }) => `${severity} ${code}`);
  };
  live.renew();
  expect(await check("table orders from 'postgres://db/shop'; orders.total")).toEqual([]);
  expect(await check("table orders (total: Int, ...) from 'postgres://db/shop'; orders.id")).toEqual([]);
  expect(await check("table orders (tot: Int) from 'postgres://db/shop'")).toEqual(['error missing-column']);
  expect(await check("table orders (total: Date) from 'postgres://db/shop'")).toEqual(['error column-type']);
  expect(await check("table orders from 'postgres://d'; orders.total")).toEqual(['warning unasked-database']);
  expect(await check("table orders from 'postgres://me:secret@db'")).toEqual(['error password-in-url']);
  expect(describeSchema).toHaveBeenCalledTimes(1);
  live.renew();
  expect(await check("table orders from 'postgres://d'")).toEqual([]);
  expect(describeSchema).toHaveBeenCalledTimes(2);
});
