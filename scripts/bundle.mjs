import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';
import { compileKernels, KERNELS } from './compile-kernels.mjs';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Packages with native code. They are installed beside iql, and every other package is bundled into it. */
const { dependencies, optionalDependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));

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

const kernels = {
  name: 'kernels',
  setup(bundler) {
    bundler.onLoad({ filter: KERNELS }, async ({ path: file }) => ({
      contents: compileKernels(await readFile(file, 'utf8')),
      loader: 'ts',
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

/** Spark's driver calls `new Buffer`, of which Node warns once the code is no longer under node_modules. */
const modernBuffers = {
  name: 'modern-buffers',
  setup(bundler) {
    const maker =
      "((given, encoding) => typeof given === 'number' ? Buffer.alloc(given) : Buffer.from(given, encoding))(";
    bundler.onLoad({ filter: /node_modules.(thrift|node-int64)\b.*\.js$/ }, async ({ path: file }) => ({
      contents: (await readFile(file, 'utf8')).replaceAll('new Buffer(', maker),
    }));
  },
};

/**
 * esbuild makes a file for each set of entries that share modules, which would cut `core` into many small files.
 * Once every lazily imported source imports all of `core`, it stays in one piece.
 */
export const keptWhole = (core) => ({
  name: 'kept-whole',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path: request, resolveDir, kind }) =>
      kind === 'dynamic-import'
        ? { path: path.relative(root, path.resolve(resolveDir, request)), namespace: 'part' }
        : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'part' }, ({ path: file }) => ({
      contents: `import './${core}'; export * from ${JSON.stringify(`./${file}`)};`,
      resolveDir: root,
    }));
  },
});

/** Bundles a module with all that it imports but Node and the `dependencies`. Paths are relative to the project's root. */
export function bundle(entry, { plugins = [], define, ...options }) {
  return build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: 'node',
    target: 'node20',
    external: Object.keys({ ...dependencies, ...optionalDependencies }),
    plugins: [rawText, kernels, lazyChildProcess, modernBuffers, ...plugins],
    alias: { 'lodash-es': './scripts/native-lodash.mjs' },
    define: { ENGINE_DIGEST: JSON.stringify(engineDigest()), ...define },
    logLevel: 'warning',
    ...options,
  });
}

/**
 * The files behind the digest under which a warehouse caches its views' state. Any function that a view calls shapes that
 * state, and so may any library, so the list takes whole trees and leaves nothing out.
 */
export function digestedFiles() {
  return globSync(['{src,grammar,stdlib}/**', 'package-lock.json'], { cwd: root }).sort();
}

export function engineDigest(read = (file) => readFileSync(path.join(root, file))) {
  const hash = createHash('sha256');
  for (const file of digestedFiles()) hash.update(read(file));
  return hash.digest('hex');
}
