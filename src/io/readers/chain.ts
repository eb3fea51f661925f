// The digest of a large file. Each chunk's GMAC is linked to the state before it by SHA-256, which is several times as quick
// as SHA-256 of the bytes. The key is random and stays in the warehouse, so the chance that an edit leaves a digest as it was
// is about 2^-110, even for one that is made to that end by somebody who cannot read the warehouse.
import { randomBytes } from 'node:crypto';
import { readAt } from '../files.ts';

/** Another size gives other digests. */
export const CHUNK_BYTES = 512 * 1024;

/** The state of a chain after a whole number of chunks. */
export type Link = readonly [key: string, offset: number, state: string];

export interface Hashed {
  readonly size: number;
  readonly digest: string;
  /** The digest of the first `prefixSize` bytes, which comes at no further cost. */
  readonly prefix?: string;
  /** It lies at least a chunk before the end, so an edit that moves the end of the file shows in the bytes after it. */
  readonly link?: Link;
}

let ownKey: string | undefined;

/** Digests can be compared only if they have one key. Without a `key`, it is the same throughout the process. */
export function firstLink(key?: string): Link {
  ownKey ??= randomBytes(16).toString('hex');
  return [key ?? ownKey, 0, ''];
}

/** Reads from `start` to the end of the file. `buffer` has room for just one chunk. */
export async function chainFrom(start: Link, descriptor: number, buffer: Buffer, prefixSize: number): Promise<Hashed> {
  const [key] = start;
  let [link, last] = [start, start];
  let prefix: string | undefined;
  for (;;) {
    const [, offset, state] = last;
    const bytes = await readAt(descriptor, buffer, offset);
    const size = offset + bytes.length;
    if (offset <= prefixSize && prefixSize <= size && prefixSize < offset + CHUNK_BYTES)
      prefix = nextState(key, state, bytes.subarray(0, prefixSize - offset));
    const digest = nextState(key, state, bytes);
    if (bytes.length < CHUNK_BYTES) return { size, digest, prefix, link };
    [link, last] = [last, [key, size, digest]];
  }
}

/** Whether the file's first bytes lead to `link`, which another thread finds out. It is false if that fails. */
export function leadsTo(path: string, link: Link): Promise<boolean> {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  const options = { eval: true, execArgv: [], resourceLimits: { codeRangeSizeMb: 8 } };
  return new Promise<boolean>((resolve) => {
    new Worker(`(${followInThread})(${nextState})`, { ...options, workerData: [path, link, CHUNK_BYTES] })
      .on('message', resolve)
      .on('error', () => resolve(false))
      .on('exit', () => resolve(false));
  }).catch(() => false);
}

// The thread runs the text of the two functions below, so they must name nothing else in this module.

function nextState(key: string, state: string, bytes: Buffer): string {
  const { createCipheriv, hash } = process.getBuiltinModule('node:crypto');
  const cipher = createCipheriv('aes-128-gcm', Buffer.from(key, 'hex'), Buffer.alloc(12)).setAAD(bytes);
  cipher.final();
  return hash('sha256', state + cipher.getAuthTag().toString('hex'));
}

function followInThread(next: typeof nextState): void {
  const { openSync, readSync } = process.getBuiltinModule('node:fs');
  const { parentPort, workerData } = process.getBuiltinModule('node:worker_threads');
  const [path, [key, end, expected], chunkBytes] = workerData as [string, Link, number];
  const buffer = Buffer.allocUnsafe(chunkBytes);
  // Node closes a thread's files when it ends.
  const descriptor = openSync(path, 'r');
  let state = '';
  for (let offset = 0; offset < end; offset += chunkBytes)
    state = next(key, state, buffer.subarray(0, readSync(descriptor, buffer, 0, chunkBytes, offset)));
  parentPort?.postMessage(state === expected);
}
