import path from 'node:path';
import { expect, test } from 'vitest';
import { readScript } from '../../src/warehouse/script-files.ts';
import { folderWith } from '../support/folder.ts';

test('input that never ends is refused', () => {
  expect(() => readScript('/dev/zero')).toThrow('cannot read /dev/zero: a script may have at most 64 MB');
});

test('characters survive the borders between reads', () => {
  const text = '€'.repeat(100_000);
  expect(readScript(path.join(folderWith({ 'a.iql': text }), 'a.iql')).text).toBe(text);
});
