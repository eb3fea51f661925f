import { existsSync, lstatSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { escapeControls } from '../../core/diagnostics/display.ts';
import { Failure } from '../../core/values/failure.ts';
import { orNull } from '../../io/errors.ts';
import { isFolder, PROJECT_FILE, scriptsIn } from '../../warehouse/script-folders.ts';
import { SUCCESS, tell } from '../output/report.ts';
import { STARTER, sourcesScript } from './init-scripts.ts';

/** Writes a project into the folder. It adds files, and changes none. */
export async function init(folder = '.'): Promise<number> {
  if (existsSync(join(folder, PROJECT_FILE)))
    throw new Failure('file-exists', `${folder} is a project already: it has an ${PROJECT_FILE}`);
  if (existsSync(folder) && !isFolder(folder)) throw new Failure('file-exists', `${folder} is not a folder`);
  const name = basename(resolve(folder)).trim() || 'project';
  const scripts = await scriptsFor(folder);
  const files = new Map([[PROJECT_FILE, `${JSON.stringify({ name }, null, 2)}\n`], ...scripts]);
  const taken = [...files.keys()].find((path) => orNull(() => lstatSync(join(folder, path))));
  if (taken)
    throw new Failure('file-exists', `${join(folder, taken)} exists already`, 'move it, or choose another folder');
  // The project's file comes last, so that a folder is no project until it is whole.
  for (const [path, text] of [...files].reverse()) write(join(folder, path), text);
  const listing = [...files.keys()].map((path) => `  ${escapeControls(join(folder, path))}`);
  const query = scripts === STARTER ? 'revenue' : 'system.tables';
  tell(['Wrote:', ...listing, `Try: iql run ${escapeControls(asArgument(folder))} -e ${query}`].join('\n'));
  return SUCCESS;
}

/** A folder that has scripts needs no others. */
async function scriptsFor(folder: string): Promise<[string, string][]> {
  if (!existsSync(folder)) return STARTER;
  if (orNull(() => scriptsIn(folder))) return [];
  const sources = await sourcesScript(resolve(folder), filesBelow(folder, ''), (note) => tell(escapeControls(note)));
  return sources === null ? STARTER : [['sources.iql', sources]];
}

function filesBelow(root: string, below: string): string[] {
  return (orNull(() => readdirSync(join(root, below), { withFileTypes: true })) ?? [])
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .flatMap((entry) => {
      const path = below + entry.name;
      if (entry.isDirectory()) return filesBelow(root, `${path}/`);
      return orNull(() => statSync(join(root, path)))?.isFile() ? path : [];
    })
    .sort();
}

function write(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EACCES' ? 'permission is denied' : message;
    throw new Failure('unwritable-script', `cannot write ${path}: ${cause}`);
  }
}

/** The path as a shell would take it. */
function asArgument(folder: string): string {
  const path = folder.startsWith('-') ? `./${folder}` : folder;
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
