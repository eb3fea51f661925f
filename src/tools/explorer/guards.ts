// Keeps out other users of the machine, and other sites: a page of theirs can make a browser send requests to loopback.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isIP } from 'node:net';
import type { Access } from './access.ts';
import { MAX_REQUEST_BYTES } from './limits.ts';
import { Refused } from './refused.ts';

export const SAFETY_HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'X-Content-Type-Options': 'nosniff',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
  'Cache-Control': 'no-store',
};

/**
 * Another `Host` means that somebody else's name has been made to resolve to this machine. That cannot be done with an
 * address, nor does such a page have the key. So beyond loopback, where ports are mapped and names are many, both pass.
 */
export function checkAddressing(request: IncomingMessage, access: Access): void {
  const { headers, socket } = request;
  const own = access.ownNames.map((name) => new URL(`http://${name}:${socket.localPort}`).host);
  const host = headers.host?.toLowerCase() ?? '';
  const name = withoutPort(host);
  const isAddress = isIP(name.replace(/^\[(.*)\]$/, '$1')) !== 0;
  const passesOutside = () => isAddress || access.ownNames.includes(name) || hasBearerKey(request, access);
  if (!(own.includes(host) || access.allowedNames.includes(name) || (access.isExposed && passesOutside()))) {
    const known = access.isExposed ? 'its addresses and the names that it was given' : own.join(' and ');
    throw new Refused(403, `this server answers only to ${known}`, { hint: 'add a name with --allow-host' });
  }
  if (headers.origin === undefined) return;
  const origin = /^https?:\/\/(.+)$/.exec(headers.origin)?.[1] ?? '';
  const isOwn = [host, ...own].some((it) => headers.origin === `http://${it}`);
  if (!isOwn && !access.allowedNames.includes(withoutPort(origin)))
    throw new Refused(403, 'requests from other origins are refused');
}

function withoutPort(host: string): string {
  return host.replace(/:\d+$/, '');
}

/** A link from elsewhere may lead to the page, but only the page may use the API. */
export function checkSite({ headers }: IncomingMessage): void {
  if (!['same-origin', 'none'].includes(String(headers['sec-fetch-site'] ?? 'none')))
    throw new Refused(403, 'requests from other sites are refused');
}

/** The key is in the address and not in a cookie, which a browser would send to every port of this machine. */
export function checkKey(query: string | undefined, access: Access): void {
  // No key has a space, so one here is a plus sign that was typed as it is.
  if (!access.isKey((new URLSearchParams(query).get('key') ?? '').replaceAll(' ', '+')))
    throw new Refused(403, 'the key in this address is missing or out of date', {
      hint: access.isKeyGiven
        ? 'end the address with ?key= and the value of IQL_KEY'
        : 'open the whole address that iql serve printed',
    });
}

export function checkBearer(request: IncomingMessage, response: ServerResponse, access: Access): void {
  if (hasBearerKey(request, access)) return;
  const isMissing = bearerToken(request) === undefined;
  response.setHeader('WWW-Authenticate', `Bearer realm="iql"${isMissing ? '' : ', error="invalid_token"'}`);
  throw new Refused(401, isMissing ? 'this needs the key' : 'the key is wrong', {
    hint: 'send the header `Authorization: Bearer KEY`',
  });
}

function hasBearerKey(request: IncomingMessage, access: Access): boolean {
  return access.isKey(bearerToken(request) ?? '');
}

function bearerToken({ headers }: IncomingMessage): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
}

export function checkMethod(request: IncomingMessage, response: ServerResponse, ...methods: string[]): void {
  if (methods.includes(request.method as string)) return;
  response.setHeader('Allow', methods.join(', '));
  throw new Refused(405, `${request.url?.split('?')[0]} takes ${methods.join(' or ')}`);
}

export async function jsonBody(request: IncomingMessage): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? ''))
    throw new Refused(415, 'the Content-Type must be application/json');
  const chunks: Buffer[] = [];
  let length = 0;
  // Destroying the request would leave its sender without the answer.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > MAX_REQUEST_BYTES)
      throw new Refused(413, `a request may have at most ${MAX_REQUEST_BYTES.toLocaleString('en-US')} bytes`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new Refused(400, 'the request is not JSON');
  }
}
