import { existsSync } from 'node:fs';
import path from 'node:path';

export const chromiumPath = (process.env.PATH ?? '')
  .split(path.delimiter)
  .map((folder) => path.join(folder, 'chromium'))
  .find((file) => existsSync(file));
