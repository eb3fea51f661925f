import { appendFileSync, closeSync, openSync, utimesSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { execute, projectWith } from '../../support/command.ts';
import { eventually, watching } from './watching.ts';

const changes = (watch, name) =>
  watch
    .lines()
    .map((line) => JSON.parse(line))
    .filter(({ view }) => view === name);
const arrivals = (watch, name) => changes(watch, name).flatMap(({ weight, row }) => (weight > 0 ? [row] : []));

/** Appends `piece(0)`, `piece(1)` and so on, until the function that it gives is called. That gives their number. */
function keepAppending(file, piece) {
  let count = 0;
  const timer = setInterval(() => appendFileSync(file, piece(count++)), 30);
  onTestFinished(() => clearInterval(timer));
  return () => {
    clearInterval(timer);
    return count;
  };
}

test('files that always end within a row are taken in as they grow, from the first run on', async () => {
  const folder = projectWith({
    'main.iql': `table a (note: String, n: Int) from 'a.csv'; table b (n: Int) from 'b/*.jsonl';
      view as = sum a.n; view bs = sum b.n;`,
    'a.csv': 'note,n\n"x\ny",5',
    'b/1.jsonl': '{"n": 5',
  });
  const stopA = keepAppending(join(folder, 'a.csv'), (i) => (i % 2 === 0 ? '000\n"x\n' : 'y",5'));
  const stopB = keepAppending(join(folder, 'b/1.jsonl'), () => '000}\n{"n": 5');
  const watch = await watching(folder, ['--db', 'w.iqldb']);
  for (const view of ['as', 'bs']) await eventually(() => expect(arrivals(watch, view).length).toBeGreaterThan(3));
  const [a, b] = [stopA(), stopB()];
  appendFileSync(join(folder, 'a.csv'), a % 2 === 0 ? '000\n' : 'y",5000\n');
  appendFileSync(join(folder, 'b/1.jsonl'), '000}\n');
  await watch.holds('as', [5000 * (1 + Math.ceil(a / 2))]);
  await watch.holds('bs', [5000 * (1 + b)]);
  expect([...arrivals(watch, 'as'), ...arrivals(watch, 'bs')].filter((total) => total % 5000 !== 0)).toEqual([]);
  expect(watch.seen.stderr).not.toContain('error');
});

test('a new file gives its whole rows at once, and a last one without a line break once it is finished', async () => {
  const folder = projectWith({
    'main.iql': "table t (n: Int) from 'g/*.csv'; schema s from 'f'; view v = t.n; count t;",
    'g/1.csv': 'n\n1',
    'f/a.csv': 'n\n1\n',
  });
  const watch = await watching(folder, ['--db', 'w.iqldb']);
  await eventually(() => expect(watch.lines()[0]).toBe('1'));
  watch.write({ 'g/2.csv': '' });
  await delay(400);
  appendFileSync(join(folder, 'g/2.csv'), 'n\n2\n5');
  await watch.holds('v', [1, 2]);
  appendFileSync(join(folder, 'g/2.csv'), '000\n7');
  await watch.holds('v', [1, 2, 5000, 7]);
  watch.write({ 'g/2.csv': 'n\n30\n5000\n7' });
  await watch.holds('v', [1, 30, 5000, 7]);
  expect(changes(watch, 'v').map(({ row }) => row)).toEqual([1, 2, 5000, 7, 2, 30]);

  watch.write({ 'f/b.csv': 'n\n2\n5' });
  await delay(600);
  appendFileSync(join(folder, 'f/b.csv'), '000\n');
  await watch.says('Ran main.iql again');
  const stored = () => execute(folder, ['iql', 'run', '--db', 'w.iqldb', '-e', 'sum s.b.n']).stdout.trim();
  await eventually(() => expect(stored()).toBe('5002'));
  expect(watch.seen.stderr).not.toContain('error');
});

test('a file that has shrunk waits for its writer, but not for ever', async () => {
  const folder = projectWith({
    'main.iql':
      "table a (n: Int) from 'a.csv'; table log (n: Int) from 'log.csv'; view v = sum a.n; view w = max log.n;",
    'a.csv': 'n\n1\n2\n3\n',
    'log.csv': `n\n${'9\n'.repeat(5000)}`,
  });
  const watch = await watching(folder);
  watch.write({ 'a.csv': 'n\n1\n', 'log.csv': 'n\n' });
  keepAppending(join(folder, 'log.csv'), () => '1\n');
  await delay(800);
  appendFileSync(join(folder, 'a.csv'), '2\n4\n');
  await watch.holds('v', [7]);
  expect(arrivals(watch, 'v')).toEqual([6, 7]);
  await watch.holds('w', [1]);
});

test('a bad row in a file that keeps growing is reported, once', async () => {
  const folder = projectWith({ 'main.iql': "table a (n: Int) from 'a.csv'; view v = sum a.n;", 'a.csv': 'n\n1\n' });
  const watch = await watching(folder);
  keepAppending(join(folder, 'a.csv'), (i) => (i === 0 ? 'one\n' : '1\n'));
  await watch.says('a.csv:3');
  await delay(1000);
  expect(watch.times('error:')).toBe(1);
  expect(arrivals(watch, 'v')).toEqual([1]);
});

test.runIf(process.platform === 'linux')('a last row waits for as long as its writer has the file open', async () => {
  const folder = projectWith({ 'main.iql': "table t (n: Int) from 't.csv'; view v = t.n;", 't.csv': 'n\n1\n5' });
  const file = join(folder, 't.csv');
  const writer = openSync(file, 'a');
  // By its time, the file has rested for long already.
  utimesSync(file, 1, 1);
  const watch = await watching(folder);
  await watch.holds('v', [1]);
  writeSync(writer, '000');
  closeSync(writer);
  await watch.holds('v', [1, 5000]);
  expect(arrivals(watch, 'v')).toEqual([1, 5000]);
});
