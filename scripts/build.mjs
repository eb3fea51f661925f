// Writes `dist/`:
//
//   iql.cjs                     The command: a launcher that starts `command/main.cjs`.
//   command/*.cjs               `src/tools/command/main.ts` and all that it imports. `main.cjs` also runs alone.
//   command/*.cache             V8's bytecode for what `iql run -e 1` calls, and as `*.stored.cache` for what the runs
//                               of a small stored project call (`warm-up.mjs`). A command with `--db` or a project takes
//                               the latter. Another version of Node ignores it, and starts more slowly.
//   index.js, library/, types/  The library.
//   page/                       The explorer's page.
//   runtime.json                `src/targets/module/runtime.ts`, from which `iql compile` takes what a module needs.
//   THIRD-PARTY-NOTICES.txt     The licence of each package that has code here. The build fails if one has none.
//
// To start quickly, both bundles give Chevrotain `native-lodash.mjs` in place of `lodash-es`. The tests that import
// `src/` use the real one, and test/tools/command/built-parser.test.ts compares the two.

import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build, transform } from 'esbuild';
import { bundle, keptWhole, root } from './bundle.mjs';
import { importedLazily, LAZY_LIBRARIES, requiredLazily } from './lazy-libraries.mjs';
import { noticesFor, packagesIn } from './notices.mjs';
import { bundleRuntime } from './runtime.mjs';
import { warmUp } from './warm-up.mjs';

const node = (...args) => execFileSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });

/** The folders of all the packages that have code in `dist/`. */
const bundled = [];

function filesOf({ outputFiles, metafile }) {
  bundled.push(...packagesIn(metafile));
  return outputFiles;
}

/** esbuild escapes all but regular expressions, and one character beyond ASCII makes the whole file slow to decode. */
const asAscii = (code) =>
  code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Each `import()` leads to a file of its own, and each module is in exactly one file. */
async function bundleInParts(entry, core, options) {
  const split = {
    write: false,
    metafile: true,
    format: 'esm',
    splitting: true,
    plugins: [keptWhole(core), requiredLazily],
  };
  return filesOf(await bundle(entry, { ...split, ...options }));
}

/** Fails if a part assigns to one of its exports: esbuild refuses that once they are declared as constants. */
async function checkExportsConstant({ path: file, text }) {
  const exported = new Set(text.match(/^export \{[^}]*\}/m)?.[0].match(/[\w$]+/g));
  const constant = text.replace(/^var (?=([\w$]+))/gm, (keyword, name) => (exported.has(name) ? 'const ' : keyword));
  await transform(constant, { sourcefile: file, logOverride: { 'assign-to-constant': 'error' } });
}

/**
 * esbuild turns each top-level `const` and class into a `var`, which V8 must load and test at every use. So those of iql's
 * own that nothing assigns to become constants again. esbuild's warnings name the others.
 */
async function withConstants({ path: file, text }) {
  const modules = text.split(/^(?=\/\/ \S+$)/m);
  const allBut = (assigned) => {
    const keywordFor = (keyword, name) => (assigned.includes(name) ? keyword : 'const ');
    const declare = (code) => code.replace(/^var (?=([\w$]+) = )/gm, keywordFor);
    return modules.map((code) => (code.startsWith('// src/') ? declare(code) : code)).join('');
  };
  const check = (code, level) =>
    transform(code, { sourcefile: file, logLimit: 0, logOverride: { 'assign-to-constant': level } });
  const { warnings } = await check(allBut([]), 'warning');
  const constant = allBut(warnings.map((warning) => warning.text.match(/"([\w$]+)"/)?.[1]));
  await check(constant, 'error');
  return { path: file, text: constant };
}

/**
 * esbuild would put two getters before each export, which take milliseconds to make and slow every call from another part.
 * A plain object is as good, since no export changes and parts never import one another in a cycle.
 */
function withPlainExports(text) {
  return text.replace(/^export \{([^}]*)\};/m, (_, names) => {
    const fields = names.replace(/([\w$]+) as ([\w$]+)/g, '$2: $1');
    return `globalThis.PART.exports = { __esModule: true, ${fields} };`;
  });
}

/** Only ES modules can be split, but only scripts can start from saved bytecode. */
async function asScript({ path: file, text }) {
  const { code } = await transform(withPlainExports(text), {
    format: 'cjs',
    minifyWhitespace: true,
    // The launcher gives the command `require`, but no `import()`.
    supported: { 'dynamic-import': false },
    // Bundled ES modules pass this to `createRequire`, which takes a path as well.
    define: { 'import.meta.url': '__filename', 'globalThis.PART': 'module' },
  });
  const script = code.replace(/\bvar (?=import_\w+=require\()/g, 'const ');
  return { path: file, text: asAscii(`'use strict';${script}`) };
}

function replaceFolder(folder, files) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const { path: file, text } of files) writeFileSync(file, text);
}

async function buildLazyScripts(folder) {
  for (const { entry, name } of LAZY_LIBRARIES) {
    const [{ text }] = filesOf(await bundle(entry, { write: false, metafile: true, format: 'cjs', minify: true }));
    writeFileSync(path.join(folder, `${name}.cjs`), asAscii(text));
  }
}

async function buildCommand() {
  const folder = path.join('dist', 'command');
  const parts = await bundleInParts('src/tools/command/main.ts', 'src/tools/command/run.ts', {
    outdir: folder,
    outExtension: { '.js': '.cjs' },
  });
  await Promise.all(parts.map(checkExportsConstant));
  // The old bytecode goes too: V8 tells that it is stale only by the length of its source.
  replaceFolder(folder, await Promise.all(parts.map((part) => withConstants(part).then(asScript))));
  await buildLazyScripts(folder);
  copyFileSync('scripts/launcher.cjs', 'dist/iql.cjs');
  warmUp();
}

async function buildLibrary() {
  const parts = await bundleInParts('src/index.ts', 'src/index.ts', {
    outdir: 'dist',
    chunkNames: 'library/[name]-[hash]',
    // Bundled CommonJS packages call `require` for Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  });
  replaceFolder(path.join('dist', 'library'), await Promise.all(parts.map(withConstants)));
  await buildLazyScripts(path.join('dist', 'library'));
  rmSync('dist/types', { recursive: true, force: true });
  node('node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json');
}

/** `iql compile` takes from these files what each module needs. It keeps a `/*!` comment, so each module has its notices. */
async function buildRuntime() {
  writeFileSync('dist/runtime.json', JSON.stringify(await bundleRuntime(importedLazily)));
  for (const { entry, name } of LAZY_LIBRARIES) {
    const result = await bundle(entry, { write: false, metafile: true, format: 'esm' });
    const notices = noticesFor(packagesIn(result.metafile)).replaceAll('*/', '* /');
    writeFileSync(`dist/library/${name}.js`, `${filesOf(result)[0].text}/*! This includes ${notices}*/\n`);
  }
}

/** The explorer's page, which fetches nothing from elsewhere. Its worker, and what it loads with `import()`, are files apart. */
async function buildPage() {
  const [source, folder] = ['src/tools/explorer/page', path.join('dist', 'page')];
  const options = {
    absWorkingDir: root,
    loader: { '.html': 'copy' },
    outdir: folder,
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    logLevel: 'warning',
  };
  const entryPoints = ['main.ts', 'style.css', 'index.html'].map((name) => `${source}/${name}`);
  const page = await build({ ...options, entryPoints, format: 'esm', splitting: true });
  // The worker is a classic script, which cannot import a part that it shares with the page.
  const worker = await build({ ...options, entryPoints: [`${source}/stream-worker.ts`], format: 'iife' });
  replaceFolder(folder, [...filesOf(page), ...filesOf(worker)]);
}

process.chdir(root);
await buildCommand();
await buildLibrary();
await buildRuntime();
await buildPage();
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', `iql includes code from these packages.\n\n${noticesFor(bundled)}`);
