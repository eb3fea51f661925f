import { createRequire } from 'node:module';
import path from 'node:path';
import { bundleRuntime } from '../../../scripts/runtime.mjs';
import { declaredBy } from '../../../src/targets/module/declarations.ts';
import { toJavaScript } from '../../../src/targets/module/javascript.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { folderWith, projectRoot } from '../../support/folder.ts';

const lazySources = {
  name: 'lazy-sources',
  setup: (bundler) => bundler.onResolve({ filter: /^\.\/lazy\// }, ({ path }) => ({ path, external: true })),
};

/** It is made from the source, so that these tests need no build. */
let runtime: Promise<object> | undefined;

/** Compiles a script in this process, and loads the module as Node does. */
export async function compiled(script: string) {
  const declared = await declaredBy(inlineScript('script.iql', script));
  runtime ??= bundleRuntime(lazySources);
  const { code, types } = await toJavaScript(declared, await runtime, path.join(projectRoot, 'src/core/values'));
  const folder = folderWith({ 'module.mjs': code, 'module.d.mts': types });
  const { create, IqlError } = createRequire(import.meta.url)(path.join(folder, 'module.mjs'));
  return { create, IqlError, code, types, folder };
}

/** What a call gave, or all that its error says. */
export function outcomeOf(call) {
  try {
    return { value: call() };
  } catch (error) {
    return { name: error.name, message: error.message, diagnostics: error.diagnostics };
  }
}
