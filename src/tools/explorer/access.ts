import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { BlockList, isIPv6 } from 'node:net';
import { Failure } from '../../core/values/failure.ts';

const LOOPBACK = '127.0.0.1';
const SHORTEST_KEY = 16;
const FEWEST_DIFFERENT_CHARACTERS = 6;
const MAKE_A_KEY = 'make one with `openssl rand -hex 32`';
export const ALL_ADDRESSES = '--host 0.0.0.0 listens on every IPv4 address of this machine';

export interface AccessOptions {
  readonly host?: string;
  readonly allowHost?: readonly string[];
  readonly key?: string;
}

/** Where a server listens, which names it answers to, and its key. */
export interface Access {
  readonly address: string;
  /** Other machines may be able to connect. */
  readonly isExposed: boolean;
  /** The names of the address, as a URL has them. */
  readonly ownNames: readonly string[];
  /** Names that lead here in another way, as through a proxy, and so on any port. */
  readonly allowedNames: readonly string[];
  readonly isKeyGiven: boolean;
  isKey(text: string): boolean;
  /** It has the key only if that was made here, since nobody could know it otherwise. */
  pageAt(port: number): string;
}

export async function accessFor({ host = LOOPBACK, allowHost = [], key: given }: AccessOptions): Promise<Access> {
  const name = hostName(host, '--host');
  const allowedNames = allowHost.map((it) => hostName(it, '--allow-host'));
  // The server listens on the very address that is judged here, whatever the name resolves to later.
  const { address } = await lookup(name.replace(/^\[(.*)\]$/, '$1')).catch(() => {
    throw new Failure('cannot-listen', `cannot find the address of ${name}`, ALL_ADDRESSES);
  });
  const isExposed = !isLoopback(address);
  if (isExposed && given === undefined)
    throw new Failure('no-key', `listening on ${name}, beyond loopback, needs a key in IQL_KEY`, MAKE_A_KEY);
  if (given !== undefined) checkKey(given, isExposed || allowedNames.length > 0);
  const key = given ?? randomBytes(16).toString('hex');
  const shown = ['0.0.0.0', '[::]'].includes(name) ? LOOPBACK : name;
  return {
    address,
    isExposed,
    ownNames: [...new Set([LOOPBACK, 'localhost', shown, hostName(address, '--host')])],
    allowedNames,
    isKeyGiven: given !== undefined,
    // Digests have one length, so the time that this takes does not even tell the key's.
    isKey: (text) => timingSafeEqual(digest(text), digest(key)),
    pageAt: (port) => `http://${shown}:${port}/${given === undefined ? `?key=${key}` : ''}`,
  };
}

function checkKey(key: string, isForOtherMachines: boolean): void {
  if (!/^[!-~]+$/.test(key))
    throw new Failure('weak-key', 'IQL_KEY must consist of ASCII letters, digits and punctuation', MAKE_A_KEY);
  if (isForOtherMachines && (key.length < SHORTEST_KEY || new Set(key).size < FEWEST_DIFFERENT_CHARACTERS)) {
    const needed = `at least ${SHORTEST_KEY} characters, of which ${FEWEST_DIFFERENT_CHARACTERS} differ`;
    throw new Failure('weak-key', `IQL_KEY is too easy to guess: it needs ${needed}`, MAKE_A_KEY);
  }
}

function hostName(text: string, option: string): string {
  const name = isIPv6(text) ? `[${text}]` : text;
  if (/^([\p{L}\p{N}._-]+|\[[\da-f:.]+\])$/iu.test(name) && URL.canParse(`http://${name}`))
    return new URL(`http://${name}`).hostname;
  throw new Failure('cannot-listen', `${option} takes one name or address, without a scheme or a port`);
}

function isLoopback(address: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return loopback.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
