import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CHUNK_BYTES } from '../../../src/io/readers/chain.ts';
import { fingerprint, LARGE_BYTES } from '../../../src/io/readers/fingerprint.ts';
import { Guesses } from '../../../src/io/readers/guesses.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { storedWarehouse } from '../../../src/warehouse/storage/file-storage.ts';
import { folderWith } from '../../support/folder.ts';

vi.mock('node:os', async (original) => ({ ...(await original<object>()), availableParallelism: () => 2 }));

function everyFileIsLarge() {
  const former = { ...LARGE_BYTES };
  Object.assign(LARGE_BYTES, { chained: 0, guessed: 0 });
  onTestFinished(() => void Object.assign(LARGE_BYTES, former));
}

test.each([-1, 0, 1])('growth is told from any edit, in a file that ends %i bytes from a whole chunk', async (more) => {
  everyFileIsLarge();
  const size = 3 * CHUNK_BYTES + more;
  const source = { path: 't.csv', folder: folderWith(), options: {} };
  const write = (bytes) => writeFileSync(path.join(source.folder, 't.csv'), bytes);
  write(Buffer.alloc(size, 'a'));
  const { stamps } = await fingerprint(source);
  const seen = async () => {
    const guesses = new Guesses();
    guesses.allow(1);
    const [guessed, plain] = [await fingerprint(source, stamps, guesses), await fingerprint(source, stamps)];
    const hasGuessed = !guesses.hasRoom;
    const isRight = await guesses.areRight();
    expect(guessed.digest === plain.digest).toBe(isRight);
    expect(plain.digest).toBe((await fingerprint(source)).digest);
    return { hasGrown: plain.contents[0].grewFrom !== undefined, hasGuessed, isRight };
  };
  const grown = () => Buffer.alloc(size + CHUNK_BYTES, 'a');
  write(grown());
  expect(await seen()).toEqual({ hasGrown: true, hasGuessed: true, isRight: true });
  const link = stamps[0][4]?.[1] as number;
  for (const at of [0, link - 1, link, size - 1]) {
    write(grown().fill('b', at, at + 1));
    expect(await seen()).toEqual({ hasGrown: false, hasGuessed: at < link, isRight: at >= link });
  }
});

test.each(['...', 'amount: Int, note: String'])(
  'a run that has guessed wrongly shows and stores nothing of it: %s',
  async (rest) => {
    everyFileIsLarge();
    const row = (id, amount: unknown = 1) => `${id},${amount},${'x'.repeat(2000)}\n`;
    const rows = Array.from({ length: 1000 }, (_, i) => row(1000 + i));
    const folder = folderWith({ 't.csv': `id,amount,note\n${rows.join('')}` });
    const file = path.join(folder, 't.csv');
    const model = `table t (id: Int key, ${rest}) from '${file}'; view total = sum t.amount;`;
    const guessing = vi.spyOn(Guesses.prototype, 'add');
    onTestFinished(() => guessing.mockRestore());
    const run = async (text) => {
      const printed: unknown[] = [];
      const warehouse = storedWarehouse(path.join(folder, 'w.iqldb'), { isForOneRun: true });
      const print = (output) => void printed.push(output.value);
      await warehouse.run([inlineScript('-e', text)], { print }).finally(() => warehouse.close());
      return printed;
    };
    const change = (added, from = '', to = '') =>
      writeFileSync(file, readFileSync(file, 'utf8').replace(from, to) + added);

    await run(model);
    change(row(1));
    expect(await run(`${model} total;`)).toEqual([1001]);
    change(row(2), '1300,1,', '1300,5,');
    expect(await run(`${model} total;`)).toEqual([1006]);
    change(row(3), '1301,1,', '1301,3,');
    await run(model);
    expect(await run('total')).toEqual([1009]);
    // The key seems to repeat, but its former row has another now.
    change(row(1302), '1302,1,', '9302,1,');
    expect(await run(`${model} total;`)).toEqual([1010]);
    expect(guessing).toHaveBeenCalledTimes(4);

    change(row(1302));
    await expect(run(model)).rejects.toThrow(/1302/);
    expect(await run('total')).toEqual([1010]);
  },
);

test('a large file whose stamp has a plain digest is read by difference again after one change', async () => {
  const source = { path: 't.csv', folder: folderWith({ 't.csv': 'a\n1\n' }), options: {} };
  const { stamps } = await fingerprint(source);
  everyFileIsLarge();
  writeFileSync(path.join(source.folder, 't.csv'), 'a\n1\n2\n');
  const second = await fingerprint(source, stamps);
  expect(second.contents[0].grewFrom).toBeUndefined();
  writeFileSync(path.join(source.folder, 't.csv'), 'a\n1\n2\n3\n');
  expect((await fingerprint(source, second.stamps)).contents[0].grewFrom).toBe(second.contents[0].digest);
});
