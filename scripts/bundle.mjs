import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Loads `file?raw` as the file's text, as vitest does. */
const rawText = {
  name: 'raw-text',
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, ({ path: request, resolveDir }) => ({
      path: path.relative(root, path.resolve(resolveDir, request.replace(/\?raw$/, ''))),
      namespace: 'raw',
    }));
    bundler.onLoad({ filter: /./, namespace: 'raw' }, async ({ path: file }) => ({
      contents: await readFile(path.join(root, file)),
      loader: 'text',
    }));
  },
};

/** Commander imports child_process, and with it all of Node's networking, for a feature that iql does not use. */
const lazyChildProcess = {
  name: 'lazy-child-process',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ path: request, importer }) =>
      importer.includes(path.join('node_modules', 'commander')) ? { path: request, namespace: 'lazy' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, () => ({
      contents: "exports.spawn = (...args) => require('node:child_process').spawn(...args);",
    }));
  },
};

/** Bundles a module with all that it imports but Node itself. Paths are relative to the project's root. */
export function bundle(entry, options) {
  return build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: 'node',
    target: 'node20',
    plugins: [rawText, lazyChildProcess],
    alias: { 'lodash-es': './scripts/native-lodash.mjs' },
    logLevel: 'warning',
    ...options,
  });
}
