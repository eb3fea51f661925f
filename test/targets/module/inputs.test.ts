import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { projectRoot } from '../../support/folder.ts';

/** What makes plans or code. `cells.ts` only says how a type is stored. */
const COMPILER =
  /^(grammar|stdlib|src\/(plan|language|core\/(interpreter|lineage)|engine\/(adapt|explain|codegen(?!\/cells))))\//;

/** Every file that the entry reaches by imports, whether or not a bundler would keep any of it. */
async function inputsOf(entry) {
  const settings = { absWorkingDir: projectRoot, bundle: true, write: false, metafile: true, packages: 'external' };
  const { metafile } = await build({ ...settings, entryPoints: [entry], format: 'esm', platform: 'node' });
  return Object.keys(metafile.inputs);
}

test('the runtime of compiled modules reaches no planner, checker or code generator', async () => {
  const inputs = await inputsOf('src/targets/module/runtime.ts');
  expect(inputs).toContain('src/engine/circuit.ts');
  expect(inputs.filter((file) => COMPILER.test(file))).toEqual([]);
});

test("the library's engine does reach them, so the test above can fail", async () => {
  const inputs = (await inputsOf('src/engine/engine.ts')).filter((file) => COMPILER.test(file));
  expect(inputs).toContain('src/plan/algebra/node.ts');
});
