import type { IncomingMessage, ServerResponse } from 'node:http';
import { toPlain } from '../../core/conversions/plain.ts';
import { closestName } from '../../core/diagnostics/suggest.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { resultRowType, showName, showType } from '../../core/typed/type.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import { Refused } from '../explorer/refused.ts';
import type { LiveWarehouse } from '../watch/live-warehouse.ts';
import { formatFor } from './formats.ts';
import { DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS } from './limits.ts';
import { Cursors, pageOf } from './paging.ts';
import { type Filter, ViewQuery } from './query.ts';
import { send } from './sending.ts';

export interface ViewRequest {
  readonly name: string;
  readonly query: string;
  readonly headers: IncomingMessage['headers'];
}

export function viewNamed({ database }: Warehouse, name: string): ViewSchema {
  const { views, tables } = database.declarations;
  const view = views.get(name);
  if (view) return view;
  const closest = closestName(name, views.keys());
  const hint = tables.has(name)
    ? 'that is a table: declare a view of it'
    : closest && `did you mean ${showName(closest)}?`;
  throw new Refused(404, `there is no view named ${showName(name)}`, { hint });
}

/** Answers `/views/NAME`. */
export class ViewPages {
  private readonly cursors = new Cursors();

  constructor(private readonly live: LiveWarehouse) {}

  async answer(request: ViewRequest, response: ServerResponse): Promise<void> {
    const { format, answer } = await this.live.read((warehouse) => this.read(warehouse, request));
    const body = await format.write(answer);
    response.writeHead(200, {
      'Content-Type': format.mediaType + format.parameters,
      Vary: 'Accept',
      'Iql-Commit': answer.commit,
      ...(answer.next && { Link: `<${answer.next}>; rel="next"` }),
    });
    if (body instanceof Uint8Array) response.write(body);
    else await send(response, body);
    response.end();
  }

  private read(warehouse: Warehouse, { name, query: text, headers }: ViewRequest) {
    const view = viewNamed(warehouse, name);
    const { type } = view.definition;
    const query = new ViewQuery(text, type, ['format', 'limit', 'after']);
    const { filters, parameters } = query;
    const format = formatFor(parameters.format, headers.accept);
    const scope = scopeOf(warehouse, view, filters);
    const after = parameters.after === undefined ? null : this.cursors.read(parameters.after, scope);
    const { rows, next } = pageOf(warehouse.database, view, filters, after, limitFrom(parameters.limit));
    // The mirror of a warehouse in memory would give the same commit an id of its own.
    const { subscriptions } = this.live.warehouse.database.persistence ? warehouse : this.live.warehouse;
    const answer = {
      commit: subscriptions.commitOf(view),
      element: resultRowType(type),
      rows,
      next: next && `/views/${encodeURIComponent(name)}?${query.with('after', this.cursors.write(next, scope))}`,
    };
    return { format, answer };
  }
}

function limitFrom(text = String(DEFAULT_PAGE_ROWS)): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_PAGE_ROWS) return Number(text);
  throw new Refused(400, `\`limit\` must be a number from 1 to ${MAX_PAGE_ROWS.toLocaleString('en-US')}`);
}

/** A bag's order follows from its type, and a list's from its definition. */
function scopeOf({ catalog }: Warehouse, { name, definition: { type } }: ViewSchema, filters: readonly Filter[]) {
  const span = type.kind === 'list' ? catalog.views.get(name)?.statement : undefined;
  const wanted = filters.map(({ column, value }) => [column, toPlain(value)]);
  return JSON.stringify([name, showType(type), span?.file.text.slice(span.start, span.end), wanted]);
}
