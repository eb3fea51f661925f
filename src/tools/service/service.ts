import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Access } from '../explorer/access.ts';
import { checkBearer, checkMethod } from '../explorer/guards.ts';
import { Refused } from '../explorer/refused.ts';
import type { Health } from '../watch/health.ts';
import type { LiveWarehouse } from '../watch/live-warehouse.ts';
import type { Metrics } from './metrics.ts';
import { decoded } from './query.ts';
import { ViewStreams } from './streams.ts';
import { ViewPages } from './views.ts';

/** The routes that are for programs: `/health`, `/metrics` and `/views/…`. */
export class Service {
  private readonly pages: ViewPages;
  private readonly streams: ViewStreams;
  private metrics: Metrics | undefined;

  constructor(
    private readonly live: LiveWarehouse,
    private readonly health: Health,
    private readonly access: Access,
  ) {
    this.pages = new ViewPages(live);
    this.streams = new ViewStreams(live);
  }

  readonly routes = async (request: IncomingMessage, response: ServerResponse): Promise<boolean> => {
    // Node gives a character for each byte of text that was sent without percent-encoding.
    const url = (request.url as string).replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
    const [path, query = ''] = url.split(/\?(.*)/s, 2);
    if (path === '/health' || path === '/metrics') {
      checkMethod(request, response, 'GET', 'HEAD');
      await (path === '/health' ? this.answerHealth(response) : this.answerMetrics(response));
    } else if (/^\/views(\/|$)/.test(path)) await this.answerView(request, response, path, query);
    else return false;
    return true;
  };

  private answerHealth(response: ServerResponse): void {
    const problems = this.health.problems();
    const status = problems.length === 0 ? 'ok' : this.health.hasStarted ? 'failing' : 'starting';
    response.writeHead(status === 'ok' ? 200 : 503, { 'Content-Type': 'application/json; charset=utf-8' });
    response.end(`${JSON.stringify({ status, problems })}\n`);
  }

  private async answerMetrics(response: ServerResponse): Promise<void> {
    const { Metrics } = await import('./metrics.ts');
    this.metrics ??= new Metrics(this.live, this.health, this.streams);
    const text = await this.metrics.text();
    response.writeHead(200, { 'Content-Type': this.metrics.contentType }).end(text);
  }

  private answerView(request: IncomingMessage, response: ServerResponse, path: string, query: string): Promise<void> {
    // The key comes first, so that no other answer tells a stranger which views there are.
    checkBearer(request, response, this.access);
    const [, name, changes] = /^\/views\/([^/]+)(\/changes)?$/.exec(path) ?? [];
    if (!name)
      throw new Refused(404, 'there is no such address', { hint: 'ask for /views/NAME or /views/NAME/changes' });
    checkMethod(request, response, ...(changes ? ['GET'] : ['GET', 'HEAD']));
    if (!this.health.hasStarted) {
      response.setHeader('Retry-After', 1);
      throw new Refused(503, 'the script has not yet run');
    }
    const route = changes ? this.streams : this.pages;
    return route.answer({ name: decoded(name), query, headers: request.headers }, response);
  }
}
