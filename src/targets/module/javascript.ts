import { resolve } from 'node:path';
import { withGuards } from '../../core/typed/constraints.ts';
import { placed } from '../../warehouse/failures.ts';
import { guardMemory } from '../../warehouse/runs/memory-guard.ts';
import type { Declared } from './declarations.ts';
import { ModuleSource, RUNTIME } from './module-source.ts';
import { typings } from './typings.ts';
import { type Runtime, withoutUnusedMethods } from './unused-methods.ts';

/** The texts of a standalone module and of its declaration file. The runtime's imports start from `folder`. */
export async function toJavaScript({ declarations, places }: Declared, runtime: Runtime, folder: string) {
  guardMemory();
  const source = new ModuleSource();
  for (const table of declarations.tables.values()) source.addTable(table);
  // Views are added in the order of their declaration, so that each is planned after the views that it reads.
  for (const [view, place] of places) {
    try {
      if (declarations.views.get(view.name) === view) for (const kept of withGuards(view)) source.addView(kept);
    } catch (error) {
      throw placed(error, place);
    }
  }
  const [text, types] = [source.text(), typings(declarations)];
  // The types name all that the module's user may call.
  return { code: await link(text, withoutUnusedMethods(runtime, text + types), folder), types };
}

const BANNER = '// Made by `iql compile`. To change it, change the script and compile it again.';

/** Joins a module's source with just those declarations of the runtime that it reaches. */
async function link(source: string, runtime: string, folder: string): Promise<string> {
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    stdin: { contents: source },
    plugins: [
      {
        name: RUNTIME,
        setup: (bundler) => {
          bundler.onResolve({ filter: new RegExp(`^${RUNTIME}$`) }, ({ path }) => ({ path, namespace: RUNTIME }));
          bundler.onLoad({ filter: /./, namespace: RUNTIME }, () => ({ contents: runtime, resolveDir: folder }));
        },
      },
      {
        // The libraries of `core/values/lazy` run code as they load, which would keep them in every module.
        name: 'lazy',
        setup: (bundler) =>
          bundler.onResolve({ filter: /^\.\/(lazy\/|library\/lazy-)/ }, ({ path, resolveDir }) => ({
            path: resolve(resolveDir, path),
            sideEffects: false,
          })),
      },
    ],
    bundle: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    legalComments: 'inline',
    // This keeps esbuild from reading the settings of whatever project the command runs in.
    tsconfigRaw: {},
    banner: { js: BANNER },
    write: false,
    logLevel: 'silent',
  });
  // esbuild escapes `</script`. `<!--` can only be inside a string, and also changes where an inline script ends.
  return outputFiles[0].text.replaceAll('<!--', '\\x3c!--');
}
