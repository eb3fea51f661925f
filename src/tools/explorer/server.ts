import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { Failure } from '../../core/values/failure.ts';
import { type Access, ALL_ADDRESSES } from './access.ts';
import { DOWNLOADS } from './downloads.ts';
import type { Explorer } from './explorer.ts';
import { checkAddressing, checkKey, checkMethod, checkSite, jsonBody, SAFETY_HEADERS } from './guards.ts';
import type { Calls } from './protocol.ts';
import { asRefused, Refused } from './refused.ts';
import { REQUESTS } from './requests.ts';

const API = '/api/';
const CONTENT_TYPES = new Map([
  ['.html', 'text/html'],
  ['.js', 'text/javascript'],
  ['.css', 'text/css'],
  ['.svg', 'image/svg+xml'],
]);

/** Answers a request and says so, or leaves it to the explorer. */
export type Routes = (request: IncomingMessage, response: ServerResponse) => Promise<boolean>;

/** Serves the page's `files`, by name, and its calls, after the `routes` of the service. */
export class ExplorerServer {
  private readonly http = createServer((request, response) => {
    for (const [name, value] of Object.entries(SAFETY_HEADERS)) response.setHeader(name, value);
    this.route(request, response).catch((error) => {
      const { status, message, more } = asRefused(error);
      request.resume();
      if (response.headersSent) response.destroy();
      else send(response, status, 'application/json', JSON.stringify({ error: message, ...more }));
    });
  });

  constructor(
    private readonly explorer: Explorer,
    private readonly files: ReadonlyMap<string, Buffer>,
    private readonly access: Access,
    private readonly routes: Routes,
  ) {}

  /** Gives the page's address. Port 0 is any that is free. */
  async listen(port: number): Promise<string> {
    try {
      await once(this.http.listen(port, this.access.address), 'listening');
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === 'EADDRNOTAVAIL')
        throw new Failure('cannot-listen', `${this.access.address} is not an address of this machine`, ALL_ADDRESSES);
      const problem = code === 'EADDRINUSE' ? `port ${port} is in use` : `cannot listen on port ${port}: ${message}`;
      throw new Failure('cannot-listen', problem, 'choose another, or leave out --port to get a free one');
    }
    return this.access.pageAt((this.http.address() as AddressInfo).port);
  }

  close(): void {
    this.http.close();
    this.http.closeAllConnections();
  }

  private async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkAddressing(request, this.access);
    if (await this.routes(request, response)) return;
    const [path, query] = (request.url as string).split('?');
    const allow = (...methods: string[]) => checkMethod(request, response, ...methods);
    if (path.startsWith(DOWNLOADS)) {
      // Its address is a secret of its own, which only a call with the key is given.
      checkSite(request);
      allow('GET');
      return this.explorer.downloads.send(path, response);
    }
    if (!path.startsWith(API)) {
      const name = path.slice(1) || 'index.html';
      const file = this.files.get(name);
      if (!file) throw new Refused(404, 'there is no such page');
      allow('GET', 'HEAD');
      return send(response, 200, CONTENT_TYPES.get(extname(name)) ?? 'text/plain', file);
    }
    checkSite(request);
    checkKey(query, this.access);
    const name = path.slice(API.length);
    if (name === 'events') {
      allow('GET');
      return this.explorer.events.open(response);
    }
    if (!isCall(name)) throw new Refused(404, 'there is no such call');
    allow('POST');
    const abandoned = new AbortController();
    response.on('close', () => abandoned.abort());
    const body = await jsonBody(request);
    const answer = await (name === 'download'
      ? this.explorer.download(REQUESTS[name](body, 'request'), abandoned.signal)
      : this.explorer.answer(name, REQUESTS[name](body, 'request'), abandoned.signal));
    send(response, 200, 'application/json', JSON.stringify(answer));
  }
}

function isCall(name: string): name is keyof Calls {
  return Object.hasOwn(REQUESTS, name);
}

function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  response.writeHead(status, { 'Content-Type': `${type}; charset=utf-8` }).end(body);
}
