import { appendFileSync, closeSync, openSync, utimesSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FileHistory } from '../../../src/warehouse/following/history.ts';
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

test('a rewrite that breaks off within a row is refused, and the former rows stay', async () => {
  const folder = projectWith({
    'main.iql': "table a (n: Int) from 'a.csv'; table b (n: Int) from 'b.csv'; view v = sum a.n; view w = sum b.n;",
    'a.csv': 'n\n10\n20\n30\n',
    'b.csv': `n\n${'10\n'.repeat(2000)}`,
  });
  const watch = await watching(folder);
  watch.write({ 'a.csv': 'n\n10\n2', 'b.csv': 'n\n5' });
  for (const name of 'ab')
    await watch.says(`${name}.csv was written anew, is shorter than before and ends within a row`);
  for (const name of 'ab') appendFileSync(join(folder, `${name}.csv`), '1\n30\n');
  await watch.holds('v', [61]);
  await watch.holds('w', [81]);
  expect([...arrivals(watch, 'v'), ...arrivals(watch, 'w')]).toEqual([60, 61, 20_000, 81]);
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

/** It never goes back, since searches for writers are shared by their times. */
let now = 0;

/** A file that is emptied and then held open with these flags, under a clock that only `after` moves. */
function rewritten(flags) {
  const path = join(projectWith({ 't.csv': 'n\n1\n2\n3\n' }), 't.csv');
  now = Math.max(now, Math.ceil(performance.now()));
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const notes = [];
  const history = new FileHistory({ path, name: 't.csv', format: 'csv' }, (line) => notes.push(line)).observe();
  closeSync(openSync(path, 'w'));
  const writer = openSync(path, flags);
  function after(seconds, text = '') {
    now += 1000 * seconds;
    if (text) writeSync(writer, text);
    return history.observe().isReadable;
  }
  after(1, 'n\n');
  return { history, notes, after, close: () => closeSync(writer) };
}

test.runIf(process.platform === 'linux')('a slow rewrite is read only once its writer has closed the file', () => {
  const { history, notes, after, close } = rewritten('w');
  expect([after(4), after(4, '1\n'), after(20), after(1, '2\n'), after(4)]).not.toContain(true);
  close();
  expect(after(1)).toBe(true);
  history.accept(history.stamp);
  expect(notes).toEqual([expect.stringContaining('t.csv is being written anew')]);
});

test.runIf(process.platform === 'linux').each([
  ['a', 6],
  ['w', 65],
])('a log that is emptied and held open with %s is followed after %i s, with a note', (flags, seconds) => {
  const { history, notes, after, close } = rewritten(flags);
  onTestFinished(close);
  expect(Array.from({ length: 70 }, () => after(1, '1\n')).indexOf(true) + 1).toBe(seconds);
  history.accept(history.stamp);
  expect(notes.at(-1)).toContain('t.csv was written anew and is not finished');
});
