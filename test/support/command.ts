import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { bin } from '../../package.json';
import { type Files, folderWith, projectRoot } from './folder.ts';

export const builtCommand = path.join(projectRoot, bin.iql);

interface Setting {
  files?: Files;
  input?: string;
  env?: Record<string, string>;
}

/** A folder in which the built package is installed, as a dependency and as the command `iql`. */
export function projectWith(files?: Files): string {
  const folder = folderWith(files);
  mkdirSync(path.join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(projectRoot, path.join(folder, 'node_modules/iql'));
  symlinkSync(builtCommand, path.join(folder, 'node_modules/.bin/iql'));
  return folder;
}

export function execute(folder: string, [program, ...args]: string[], { input, env }: Setting = {}) {
  const PATH = [path.join(folder, 'node_modules/.bin'), process.env.PATH].join(path.delimiter);
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    cwd: folder,
    input,
    env: { ...process.env, PATH, TERM: 'xterm', NO_COLOR: undefined, FORCE_COLOR: undefined, ...env },
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  if (error) throw error;
  return { status, stdout, stderr };
}

/** Runs the built command with pipes for its streams. */
export function iql(args: string[], setting: Setting = {}) {
  return execute(projectWith(setting.files), ['iql', ...args], setting);
}

export function shell(commandLine: string, setting: Setting = {}) {
  return execute(projectWith(setting.files), ['sh', '-c', commandLine], setting);
}

/** Runs a command line on a pseudo-terminal, and gives all that was sent to the screen. */
export function onTerminal(commandLine: string, { columns = 80, ...setting }: Setting & { columns?: number } = {}) {
  const host = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
  const command = ['python3', '-c', host, 'sh', '-c', `stty cols ${columns} rows 24; ${commandLine}`];
  const { status, stdout } = execute(projectWith(setting.files), command, setting);
  return { status, screen: stdout.replaceAll('\r\n', '\n') };
}
