import { closeSync, openSync, readFileSync, readSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isInUse } from '../io/sqlite/locks.ts';
import type { ScriptFile } from '../language/checker/script.ts';
import { MAX_SCRIPT_LENGTH } from '../language/syntax/limits.ts';
import {
  type FoundScript,
  findScripts,
  isFolder,
  projectFolderAbove,
  projectIn,
  unreadable,
} from './script-folders.ts';

const BYTES_PER_READ = 65_536;

/** Reads a file, or all the scripts of a folder. `-` is standard input. */
export function readScript(path: string): ScriptFile {
  if (!isFolder(path)) {
    const file = readFile({ path, folder: resolve(dirname(path)) });
    return file.identity === null ? file : { ...file, findProject: () => projectNameAbove(path) };
  }
  const project = projectIn(path)?.name;
  const members = findScripts(path).map(readFile);
  return { name: path, text: '', folder: resolve(path), identity: realpathSync(path), members, project };
}

function readFile({ path, folder, real }: FoundScript): ScriptFile {
  try {
    if (path === '-') return inlineScript('<stdin>', readText(0));
    const stats = statSync(path);
    if (isInUse(path, stats.size)) throw new Error('it belongs to a SQLite database');
    // It tells whether two paths name one script. A pipe has no lasting name.
    const identity = stats.isFile() ? (real ?? realpathSync.native(path)) : null;
    // Node reads a whole file in one call, but does not refuse what is not UTF-8, nor take off a byte order mark.
    const whole = stats.isFile() && stats.size > 0 && stats.size < BYTES_PER_READ ? readFileSync(path, 'utf8') : null;
    if (whole !== null && !/^\ufeff|\ufffd/.test(whole)) return { name: path, text: whole, folder, identity };
    const descriptor = openSync(path, 'r');
    try {
      return {
        name: path,
        text: readText(descriptor),
        folder,
        identity,
      };
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw unreadable(path, error);
  }
}

export function includedScript(path: string, folder: string): ScriptFile {
  const place = isAbsolute(path) ? path : join(nearestName(folder), path);
  return readScript(place === '-' ? './-' : place);
}

/** Paths in such a script are relative to the working directory. */
export function inlineScript(name: string, text: string): ScriptFile {
  return { name, text, folder: resolve(), identity: null };
}

/** It reads in pieces, since a pipe or a device does not say how long it is, and may never end. */
function readText(descriptor: number): string {
  const piece = Buffer.allocUnsafe(BYTES_PER_READ);
  const pieces: Buffer[] = [];
  let length = 0;
  for (let read = readSync(descriptor, piece); read > 0; read = readSync(descriptor, piece)) {
    length += read;
    if (length > MAX_SCRIPT_LENGTH) throw new Error(`a script may have at most ${MAX_SCRIPT_LENGTH / 2 ** 20} MB`);
    pieces.push(Buffer.from(piece.subarray(0, read)));
  }
  return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(pieces));
}

function projectNameAbove(path: string): string | null {
  const folder = projectFolderAbove(path);
  return folder && (nearestName(folder) || '.');
}

function nearestName(folder: string): string {
  const way = relative('.', folder);
  return way.startsWith('..') ? resolve(folder) : way;
}
