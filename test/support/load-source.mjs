// Lets Node itself import the source. Through vitest, each use of an imported name is a call of a getter, which makes
// the property tests take twice as long.
import { readFile } from 'node:fs/promises';
import { register } from 'node:module';
import { fileURLToPath } from 'node:url';
import { transform } from 'esbuild';

// Node loads this file a second time, on the thread that runs the hook.
if (!import.meta.url.endsWith('?hook')) register(`${import.meta.url}?hook`);

const LOADERS = [
  [/\?raw$/, 'text'],
  [/\.ts$/, 'ts'],
  [/package\.json$/, 'json'],
];

export async function load(url, context, next) {
  const [, loader] = LOADERS.find(([ending]) => ending.test(url)) ?? [];
  if (!loader || url.includes('/node_modules/')) return next(url, context);
  const sourcefile = fileURLToPath(url);
  const options = { loader, sourcefile, format: 'esm', target: 'node20', sourcemap: 'inline', sourcesContent: false };
  let source = await readFile(sourcefile, 'utf8');
  if (url.endsWith('/vectors/kernels.ts'))
    source = (await import('../../scripts/compile-kernels.mjs')).compileKernels(source);
  const { code } = await transform(source, options);
  return { format: 'module', source: code, shortCircuit: true };
}
