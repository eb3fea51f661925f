import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { asModule, bundle, root } from './bundle.mjs';

await Promise.all([
  bundle('src/cli/main.ts', { outfile: 'dist/iql.cjs', format: 'cjs' }),
  bundle('src/index.ts', { outfile: 'dist/index.js', ...asModule }),
]);

rmSync(path.join(root, 'dist/types'), { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json'], {
  cwd: root,
  stdio: 'inherit',
});
