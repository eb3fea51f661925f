import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { globSync } from 'tinyglobby';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const root = fileURLToPath(new URL('.', import.meta.url));
const include = ['test/**/*.test.ts'];
const mocking = globSync(include, { cwd: root }).filter((file) => readFileSync(root + file).includes('vi.mock('));

/** Starts the long files first, so that no worker is left with one at the end. A fresh checkout has no timings to go by. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isLong = ({ moduleId }: TestSpecification) => /postgres|package|property|watch|explorer/.test(moduleId);
    return (await super.sort(files)).sort((a, b) => Number(isLong(b)) - Number(isLong(a)));
  }
}

// No test measures time, so these only have to catch one that hangs, on however busy a machine.
const timeouts = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // Tests often wait for a server, a child process or the disk, and the extra worker fills those gaps.
    // The projects do not extend these settings, or `--maxWorkers` would not reach them.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          name: 'shared',
          ...timeouts,
          include,
          exclude: mocking,
          isolate: false,
          setupFiles: ['test/support/setup.ts'],
          execArgv: ['--enable-source-maps', '--import', new URL('test/support/load-source.mjs', import.meta.url).href],
          server: { deps: { external: [new RegExp(`^${root.replace(/\W/g, '\\$&')}(src|grammar)/`)] } },
        },
      },
      // `vi.mock` can replace only what vitest imports, and only in a fresh process.
      { test: { name: 'mocking', ...timeouts, include: mocking } },
    ],
  },
});
