// Folders of scripts on disk, and the `iql.json` that makes one a project.

import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { closestName } from '../core/diagnostics/suggest.ts';
import { Failure } from '../core/values/failure.ts';
import { orNull } from '../io/errors.ts';

export const PROJECT_FILE = 'iql.json';

const SETTINGS = ['name', 'db'];
const LONGEST_PROJECT_FILE = 2 ** 20;
const EXAMPLE = 'write it as in {"name": "shop", "db": "shop.iqldb"}, where `db` may be left out';

const CAUSES = new Map([
  ['ENOENT', 'there is no such file'],
  ['ENOTDIR', 'there is no such file'],
  ['EACCES', 'permission is denied'],
  ['ERR_ENCODING_INVALID_ENCODED_DATA', 'it is not UTF-8 text'],
]);

export interface Project {
  readonly name: string;
  /** The path of its warehouse, from the working directory. */
  readonly db?: string;
}

export function unreadable(path: string, error: unknown): Failure {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return new Failure('unreadable-script', `cannot read ${path}: ${CAUSES.get(code) ?? message}`);
}

export function isFolder(path: string): boolean {
  return path !== '-' && !!statsOf(path)?.isDirectory();
}

/** Whether a file or folder of this name is no part of the folder that holds it. */
export function isPassedOver(name: string): boolean {
  return name.startsWith('.') || name === 'node_modules';
}

/**
 * The paths of the scripts below a folder, in order. Links are followed, but each folder is entered once. What cannot be
 * read is a `Failure`, since a project would drop whatever it was thought not to declare.
 */
export function scriptsIn(root: string): string[] {
  return findScripts(root).map(({ path }) => path);
}

export interface FoundScript {
  readonly path: string;
  /** The absolute path of its folder. */
  readonly folder: string;
  /** Its path without links. It is not known for a script that is itself a link. */
  readonly real?: string;
}

/** As `scriptsIn`, with what the search has learnt, which spares asking again for each file. */
export function findScripts(root: string): FoundScript[] {
  const scripts: FoundScript[] = [];
  const entered = new Set<string>();
  const linked = [root];
  const enter = (folder: string, real: string) => {
    if (entered.has(real)) return;
    entered.add(real);
    const [absolute, above, realAbove] = [resolve(folder), join(folder, '_').slice(0, -1), join(real, sep)];
    for (const entry of entriesOf(folder)) {
      const { name } = entry;
      if (isPassedOver(name)) continue;
      const path = above + name;
      if (entry.isDirectory()) enter(path, realAbove + name);
      else if (entry.isSymbolicLink() && isFolder(path)) linked.push(path);
      else if (name.endsWith('.iql'))
        scripts.push({ path, folder: absolute, real: entry.isFile() ? realAbove + name : undefined });
    }
  };
  const top = realpathSync.native(root);
  for (const folder of linked) {
    const real = realpathSync.native(folder);
    // A link to a folder above would bring in all the neighbours.
    if (!top.startsWith(join(real, sep))) enter(folder, real);
  }
  const special = scripts.find(({ path, real }) => !real && statsOf(path)?.isFile() === false);
  if (special) throw unreadable(special.path, new Error('it is not a regular file'));
  if (scripts.length > 0) return scripts.sort((a, b) => (a.path < b.path ? -1 : 1));
  const hint = 'a script is a file whose name ends in .iql; `iql init` writes a project to start from';
  throw new Failure('no-script', `there is no script in the folder ${root}`, hint);
}

/** What the folder's `iql.json` says. Null if it has none. */
export function projectIn(folder: string): Project | null {
  const path = join(folder, PROJECT_FILE);
  const stats = statsOf(path);
  if (!stats) return null;
  const refusal = (problem: string, hint = EXAMPLE) => new Failure('invalid-project', `${path} ${problem}`, hint);
  if (!stats.isFile() || stats.size > LONGEST_PROJECT_FILE) throw refusal('must be a file of at most 1 MB');
  let settings: unknown;
  try {
    settings = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    throw error instanceof SyntaxError ? refusal(`is not JSON: ${error.message}`) : unreadable(path, error);
  }
  if (!settings || typeof settings !== 'object' || Array.isArray(settings)) throw refusal('must hold an object');
  for (const [key, value] of Object.entries(settings)) {
    if (!SETTINGS.includes(key)) {
      const meant = closestName(key, SETTINGS);
      throw refusal(`has the unknown setting ${JSON.stringify(key)}`, meant ? `did you mean "${meant}"?` : EXAMPLE);
    }
    if (typeof value !== 'string' || value.trim() === '' || value.includes('\0'))
      throw refusal(`must give "${key}" as a text that is not empty`);
  }
  const { name, db } = settings as Partial<Project>;
  if (name === undefined) throw refusal('must give the project\'s "name"');
  return { name, db: db === undefined || isAbsolute(db) ? db : join(folder, db) };
}

/** The nearest folder above a file that has an `iql.json`. */
export function projectFolderAbove(file: string): string | null {
  for (let folder = dirname(resolve(file)); ; folder = dirname(folder)) {
    if (statsOf(join(folder, PROJECT_FILE))) return folder;
    if (folder === dirname(folder)) return null;
  }
}

/** The warehouse that the projects among a command's scripts name, if any does. */
export function warehouseOf(...paths: (string | undefined)[]): string | undefined {
  const named = paths.flatMap((path) => (path !== undefined && isFolder(path) && projectIn(path)?.db) || []);
  const other = named.find((db) => resolve(db) !== resolve(named[0]));
  if (other === undefined) return named[0];
  const message = `the projects name different warehouses, ${named[0]} and ${other}`;
  throw new Failure('invalid-project', message, 'run them one by one, or choose a warehouse with --db');
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    throw unreadable(folder, error);
  }
}

function statsOf(path: string): Stats | null {
  return orNull(() => statSync(path));
}
