// A bundler drops unused functions, but no methods. The state's classes have many that only storage, adaptation and
// `explain` call, and a compiled module has none of those.

import { readFile } from 'node:fs/promises';
import type { Plugin } from 'esbuild';

export const LIBRARY_METHODS = [
  'addColumn',
  'admitIndexed',
  'ageIndexes',
  'bytes',
  'copy',
  'copyRows',
  'image',
  'imageOfDerived',
  'imageOfRows',
  'recountRows',
  'redo',
  'resumeIndex',
  'shrinkIfEmpty',
  'touchAll',
  'withhold',
];

/** In the source and in its build alike, a method of a class is indented by two spaces, and its body by more. */
const DEFINITION = new RegExp(
  `^  (?:override )?(?:${LIBRARY_METHODS.join('|')})\\(.*\\{\\n(?:   .*\\n|\\n)*  \\}\\n`,
  'gm',
);

/** Leaves them out of the runtime, which is its source files or the one built file. It never sees a script's text. */
export const withoutLibraryMethods: Plugin = {
  name: 'without-library-methods',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$|runtime\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace(DEFINITION, ''),
      loader: 'default',
    })),
};
