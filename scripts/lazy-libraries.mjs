// Evaluation cannot wait for `import()`. So each file of src/core/values/lazy/ exports a function that gives a library,
// and is bundled apart from the code that calls it.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { root } from './bundle.mjs';

const FOLDER = 'src/core/values/lazy';
const filter = /^(?:\.|(?:\.\.\/)+core\/values)\/lazy\/\w+\.ts$/;
const nameOf = (file) => `lazy-${path.basename(file, '.ts')}`;

export const LAZY_LIBRARIES = readdirSync(path.join(root, FOLDER)).map((file) => ({
  entry: `${FOLDER}/${file}`,
  name: nameOf(file),
}));

/** For the command and the library, which load such a bundle when its function is called. */
export const requiredLazily = {
  name: 'required-lazily',
  setup(bundler) {
    bundler.onResolve({ filter }, ({ path: file }) => ({ path: nameOf(file), namespace: 'required' }));
    bundler.onResolve({ filter: /./, namespace: 'required' }, ({ path: file }) => ({ path: file, external: true }));
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path: name }) => ({
      contents: `export default () => require('./${name}.cjs').default();`,
    }));
  },
};

/** For the runtime, whose imports `iql compile` follows only for a module that needs them. */
export const importedLazily = {
  name: 'imported-lazily',
  setup(bundler) {
    bundler.onResolve({ filter }, ({ path: file }) => ({ path: `./library/${nameOf(file)}.js`, external: true }));
  },
};
