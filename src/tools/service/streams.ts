import type { ServerResponse } from 'node:http';
import { toJson } from '../../core/conversions/json.ts';
import { Failure } from '../../core/values/failure.ts';
import type { ChangeReader } from '../../warehouse/feed/change-reader.ts';
import { ChangeStream } from '../../warehouse/feed/change-stream.ts';
import type { Rows, ViewCommit } from '../../warehouse/feed/view-commit.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import { asRefused, Refused } from '../explorer/refused.ts';
import type { LiveWarehouse } from '../watch/live-warehouse.ts';
import { HEARTBEAT_SECONDS, MAX_STREAMS } from './limits.ts';
import { ViewQuery } from './query.ts';
import { send } from './sending.ts';
import { type ViewRequest, viewNamed } from './views.ts';

const RECONNECT_MILLISECONDS = 1000;
const COMMIT = /^\d{1,16}$/;

/**
 * Answers `/views/NAME/changes`. A commit is taken only once the client has room for it. Until then it waits in the
 * feed's reader, which merges and bounds what it holds.
 */
export class ViewStreams {
  count = 0;

  constructor(private readonly live: LiveWarehouse) {}

  async answer(request: ViewRequest, response: ServerResponse): Promise<void> {
    if (this.count >= MAX_STREAMS)
      throw new Refused(503, `at most ${MAX_STREAMS.toLocaleString('en-US')} streams may be open at once`);
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    let reader: ChangeReader | undefined;
    this.count++;
    try {
      reader = await this.live.read((warehouse) => open(warehouse, request));
      await this.stream(reader, response, gone.signal);
    } finally {
      reader?.close();
      this.count--;
    }
  }

  private async stream(reader: ChangeReader, response: ServerResponse, signal: AbortSignal): Promise<void> {
    // The second header keeps nginx from holding events back.
    response.writeHead(200, { 'Content-Type': 'text/event-stream', 'X-Accel-Buffering': 'no' });
    response.write(`retry: ${RECONNECT_MILLISECONDS}\n\n`);
    let isWithinEvent = false;
    const heartbeat = setInterval(() => {
      if (!isWithinEvent && !response.writableNeedDrain) response.write(':\n\n');
    }, 1000 * HEARTBEAT_SECONDS);
    const events = new ChangeStream(() => reader, { read: (work) => this.live.read(work), convert: event, signal });
    try {
      for await (const pieces of events) {
        isWithinEvent = true;
        await send(response, pieces);
        isWithinEvent = false;
      }
    } catch (error) {
      // Cutting the connection makes the client throw half an event away.
      if (isWithinEvent) throw error;
      const { message, more } = asRefused(error);
      response.write(`event: failure\ndata: ${JSON.stringify({ error: message, ...more })}\n\n`);
    } finally {
      clearInterval(heartbeat);
    }
    response.end();
  }
}

function open(warehouse: Warehouse, { name, query, headers }: ViewRequest): ChangeReader {
  const view = viewNamed(warehouse, name);
  const { filters, parameters } = new ViewQuery(query, view.definition.type, ['after']);
  if (parameters.after !== undefined && !COMMIT.test(parameters.after))
    throw new Refused(400, '`after` must be a commit, as the `id` of an event gives it');
  // A client that connects again repeats its address, so the header is the later of the two.
  const last = String(headers['last-event-id'] || parameters.after);
  const where = Object.fromEntries(filters.map(({ name, input }) => [name, input]));
  warehouse.database.checkView(view);
  try {
    return warehouse.subscriptions.reader(name, { where, after: COMMIT.test(last) ? Number(last) : undefined });
  } catch (error) {
    throw error instanceof Failure && error.code === 'wrong-call'
      ? new Refused(400, 'changes can be filtered only where the rows have named fields')
      : error;
  }
}

/** JSON has no line break in it, so no row can end the data or add a field to the event. */
function* event(commit: ViewCommit): Iterable<string> {
  yield `id: ${commit.commit}\ndata: {"commit":${commit.commit},"whole":${commit.whole},"added":[`;
  yield* rowsOf(commit, 1);
  yield '],"removed":[';
  yield* rowsOf(commit.former ?? commit, -1);
  yield ']}\n\n';
}

function* rowsOf({ type, changes }: Rows, sign: number): Iterable<string> {
  let comma = '';
  for (let at = 0; at < changes.length; at += 2) {
    for (let copies = sign * (changes[at + 1] as number); copies > 0; copies--) {
      yield comma + toJson(changes[at], type);
      comma = ',';
    }
  }
}
