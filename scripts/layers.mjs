// The order of the source's folders, stated once. Running this file reports each import that goes against it.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { globSync } from 'tinyglobby';

const root = fileURLToPath(new URL('..', import.meta.url));

/** A file imports only from its own line and the lines above it. It belongs to the longest path that leads to it. */
export const LAYERS = [
  ['src/core/values'],
  ['src/core/diagnostics'],
  ['src/core/typed'],
  ['src/core/conversions'],
  ['src/core/interpreter'],
  ['src/core/lineage'],

  ['grammar', 'src/language/syntax', 'stdlib'],
  ['src/language/formatter'],
  ['src/language/checker/catalog', 'src/language/checker/limits.ts'],
  ['src/language/checker/context', 'src/language/checker/view-memory.ts', 'src/language/pathways/shapes'],
  // A step's query is an expression, and naming a table in an expression needs the shape that the steps give.
  ['src/language/checker/expressions', 'src/language/pathways'],
  ['src/language/checker/saved', 'src/language/checker/folders'],
  ['src/language/checker/run'],
  ['src/language/checker/statements', 'src/language/checker/dump'],
  ['src/language/pathways/evolution'],
  ['src/language/pathways/migrations'],
  ['src/language/checker'],

  ['src/plan'],

  ['src/engine/state'],
  ['src/engine/codegen', 'src/engine/support.ts'],
  ['src/engine'],

  ['src/io'],
  ['src/io/readers', 'src/io/logs'],
  ['src/io/writers'],
  ['src/io/arrow'],
  ['src/io/destinations'],

  [
    'src/warehouse/tables',
    'src/warehouse/failures.ts',
    'src/warehouse/notices.ts',
    'src/warehouse/script-files.ts',
    'src/warehouse/script-folders.ts',
  ],
  ['src/warehouse/transactions'],
  ['src/warehouse/feed'],
  ['src/warehouse/remote'],
  ['src/warehouse/sources'],
  ['src/warehouse/database'],
  ['src/warehouse/runs', 'src/warehouse/publishing'],
  ['src/warehouse/warehouse.ts'],
  ['src/warehouse/storage', 'src/warehouse/open.ts'],
  ['src/warehouse/following'],
  ['src/warehouse/library', 'src/index.ts'],

  ['src/targets/sql'],
  ['src/targets/spark', 'src/targets/module'],

  ['src/tools/output'],
  ['src/tools/watch'],
  ['src/tools/repl', 'src/tools/lsp', 'src/tools/explorer'],
  ['src/tools/service'],
  ['src/tools/command'],
];

/** Its line in `LAYERS`, or -1. */
function layerOf(file) {
  const holders = LAYERS.flat().filter((place) => file === place || file.startsWith(`${place}/`));
  const [nearest] = holders.sort((a, b) => b.length - a.length);
  return LAYERS.findIndex((places) => places.includes(nearest));
}

/** The project's files that a source text imports, with `import` or `import()`. */
export function importsOf(file, text = readFileSync(path.join(root, file), 'utf8')) {
  const requests = Array.from(text.matchAll(/(?:from |import ?\(?)'(\.[^'?]*)/g), ([, request]) => request);
  return requests.map((request) => path.posix.join(path.posix.dirname(file), request));
}

export function faultsIn(file, text) {
  if (layerOf(file) < 0) return [`${file} is in no layer`];
  const later = importsOf(file, text).filter((imported) => layerOf(imported) > layerOf(file));
  return later.map((imported) => `${file} imports ${imported}, which is in a later layer`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const faults = globSync(['{src,grammar}/**/*.ts', '!**/*.d.ts'], { cwd: root }).flatMap((file) => faultsIn(file));
  for (const fault of faults) console.error(fault);
  process.exitCode = faults.length > 0 ? 1 : 0;
}
