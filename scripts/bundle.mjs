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

/** Bundles a module with all that it imports but Node itself. Paths are relative to the project's root. */
export function bundle(entry, options) {
  return build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: 'node',
    target: 'node20',
    plugins: [rawText],
    logLevel: 'warning',
    ...options,
  });
}

/** Bundled CommonJS packages call `require` for Node's modules, which an ES module does not have. */
export const asModule = {
  format: 'esm',
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
};
