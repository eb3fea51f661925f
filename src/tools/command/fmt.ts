import { randomUUID } from 'node:crypto';
import { constants, createReadStream } from 'node:fs';
import { access, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { Rejection, type SourceFile } from '../../core/diagnostics/diagnostic.ts';
import { escapeControls } from '../../core/diagnostics/display.ts';
import { Failure } from '../../core/values/failure.ts';
import { formatScript } from '../../language/formatter/format.ts';
import { MAX_SCRIPT_LENGTH } from '../../language/syntax/limits.ts';
import { parseScript } from '../../language/syntax/parse.ts';
import { isFolder, scriptsIn } from '../../warehouse/script-folders.ts';
import { FAILURE, reportError, SUCCESS, tell } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';

export async function fmt(files: string[], options: { check?: boolean }): Promise<number> {
  let status = SUCCESS;
  for (const path of files) {
    if ((await formatPath(path, options).catch(reportError)) !== SUCCESS) status = FAILURE;
  }
  return status;
}

async function formatPath(path: string, options: { check?: boolean }): Promise<number> {
  return isFolder(path) ? fmt(scriptsIn(path), options) : formatFile(path, options);
}

async function formatFile(path: string, { check }: { check?: boolean }): Promise<number> {
  const name = path === '-' ? '<stdin>' : path;
  const file: SourceFile = { name, text: await read(path).catch(failTo('read', name)) };
  const text = formatScript(file);
  // Columns in messages do not count a byte order mark.
  if (text === null) throw new Rejection(parseScript({ name, text: file.text.replace(/^\ufeff/, '') }).diagnostics);
  const isChanged = text !== file.text;
  if (check && isChanged) {
    tell(`${escapeControls(name)} is not formatted`);
    return FAILURE;
  }
  if (path === '-' && !check) await new StandardOutput().write([text]);
  else if (isChanged) await replace(path, text).catch(failTo('write', name));
  return SUCCESS;
}

/** Unlike `readScript`, it keeps a byte order mark. */
async function read(path: string): Promise<string> {
  const bytes = await buffer(createReadStream(path, { fd: path === '-' ? 0 : undefined, end: MAX_SCRIPT_LENGTH }));
  if (bytes.length > MAX_SCRIPT_LENGTH) throw new Error(`a script may have at most ${MAX_SCRIPT_LENGTH / 2 ** 20} MB`);
  return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
}

/** The text is complete on the disk before it takes the file's place. */
async function replace(path: string, text: string): Promise<void> {
  const old = await stat(path);
  if (!old.isFile()) throw new Error('it is not a regular file');
  const target = await realpath(path);
  // A rename needs only the right to write the folder, so a read-only file has to be refused here.
  await access(target, constants.W_OK);
  const draft = join(dirname(target), `.iql-fmt-${randomUUID()}`);
  const handle = await open(draft, 'wx', 0o600);
  try {
    await handle.writeFile(text);
    // Only root can give a file away, and others can still keep its group if they are in it.
    await handle.chown(process.getuid?.() === 0 ? old.uid : -1, old.gid).catch(() => {});
    await handle.chmod(old.mode);
    await handle.sync();
    await handle.close();
    await rename(draft, target);
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
}

function failTo(verb: 'read' | 'write', name: string) {
  return ({ code, errno = 0, message }: NodeJS.ErrnoException): never => {
    const isNotText = code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
    const cause = isNotText ? 'it is not UTF-8 text' : (getSystemErrorMap().get(errno)?.[1] ?? message);
    throw new Failure(verb === 'read' ? 'unreadable-script' : 'unwritable-script', `cannot ${verb} ${name}: ${cause}`);
  };
}
