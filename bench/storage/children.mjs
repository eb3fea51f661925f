import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { median, reportWrong } from '../sample.mjs';

/** Runs a script, named relative to this folder. Gives the JSON that it prints and how long it took, or else `{}`. */
export function child(script, ...args) {
  const command = [fileURLToPath(new URL(script, import.meta.url)), ...args.map(String)];
  // Node reads these certificates as it starts, which would pad both sides of a ratio.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const from = performance.now();
  const { status, signal, stdout } = spawnSync(process.execPath, command, {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const processMs = performance.now() - from;
  if (status === 0) return { ...JSON.parse(stdout), processMs };
  reportWrong(`${command.join(' ')} ended with ${signal ?? `status ${status}`}`);
  return {};
}

/** For each job, the medians of its figures over interleaved rounds. */
export function medians(count, jobs) {
  const rounds = Array.from({ length: count }, (_, round) => jobs.map((job) => job(round)));
  return jobs.map((_, i) =>
    Object.fromEntries(Object.keys(rounds[0][i]).map((name) => [name, median(rounds.map((round) => round[i][name]))])),
  );
}
