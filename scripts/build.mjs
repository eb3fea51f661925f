import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { bundle, root } from './bundle.mjs';

const node = (...args) => execFileSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });

/** esbuild escapes all but regular expressions, and one character beyond ASCII makes the whole file slow to decode. */
const asAscii = (code) =>
  code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

async function buildCommand() {
  // V8 tells a stale cache only by the length of its source.
  rmSync('dist/command.cache', { force: true });
  const { outputFiles } = await bundle('src/cli/main.ts', {
    write: false,
    format: 'cjs',
    minifyWhitespace: true,
    // The launcher gives the command `require`, but no `import()`.
    supported: { 'dynamic-import': false },
    // Bundled ES modules pass this to `createRequire`, which takes a path as well.
    define: { 'import.meta.url': '__filename' },
  });
  mkdirSync('dist', { recursive: true });
  writeFileSync('dist/command.cjs', asAscii(outputFiles[0].text));
  copyFileSync('scripts/launcher.cjs', 'dist/iql.cjs');
  node('scripts/save-bytecode.cjs', 'run', '-e', '1');
}

async function buildLibrary() {
  await bundle('src/index.ts', {
    outfile: 'dist/index.js',
    format: 'esm',
    // Bundled CommonJS packages call `require` for Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  });
  rmSync('dist/types', { recursive: true, force: true });
  node('node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json');
}

process.chdir(root);
await buildCommand();
await buildLibrary();
