import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { scratchFile } from '../scratch.mjs';

const COMMAND = fileURLToPath(new URL('../../dist/iql.cjs', import.meta.url));

/** `iql watch --db` on the script. `views` has the rows that its output adds up to, as JSON with their weights. */
export function startWatcher(name, script, env) {
  const [file, db] = [scratchFile(`${name}.iql`), scratchFile(`${name}.iqldb`)];
  writeFileSync(file, script);
  const child = spawn(process.execPath, [COMMAND, 'watch', file, '--db', db, '--format', 'json'], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const messages = child.stderr.toArray().then((chunks) => chunks.join(''));
  const exited = once(child, 'close');
  const views = new Map();
  /** Emits each row that comes, under its view's name. */
  const added = new EventEmitter();
  createInterface(child.stdout).on('line', (line) => {
    const { view, weight, row } = JSON.parse(line);
    const rows = views.get(view) ?? views.set(view, new Map()).get(view);
    const text = JSON.stringify(row);
    const copies = (rows.get(text) ?? 0) + weight;
    if (copies === 0) rows.delete(text);
    else rows.set(text, copies);
    if (weight > 0) added.emit(view, row);
  });
  return {
    views,
    added,
    /** Rejects when the command has ended. */
    failure: async () => {
      await exited;
      throw new Error(`iql watch ended:\n${await messages}`);
    },
    async stop() {
      child.kill();
      await exited;
      if (/error:/.test(await messages)) throw new Error(`iql watch reported:\n${await messages}`);
    },
  };
}
