import type { ServerResponse } from 'node:http';
import { MAX_STREAMS } from './limits.ts';
import type { Change } from './protocol.ts';
import { Refused } from './refused.ts';
import { BEAT_MILLISECONDS, type Status } from './status-protocol.ts';

/** The status is looked at again after this long, or after `LOOK_REST` times the last look's time if that is longer. */
const LOOK_MILLISECONDS = 200;
const LOOK_REST = 20;
/** A stream with this much unsent is not being read. */
const MOST_BYTES_UNSENT = 8_000_000;

/** The streams that tell browsers of commits and of the status. With none open, it does no work. */
export class Events {
  private readonly streams = new Set<ServerResponse>();
  private timer: NodeJS.Timeout | undefined;
  private toldStatus = '';
  private beatAt = 0;

  constructor(
    private readonly version: () => string,
    private readonly status: () => Status,
  ) {}

  open(response: ServerResponse): void {
    if (this.streams.size >= MAX_STREAMS) throw new Refused(503, `at most ${MAX_STREAMS} browsers may follow at once`);
    const status = this.look();
    response.writeHead(200, { 'Content-Type': 'text/event-stream' }).write(message({ ...this.noChange(), status }));
    this.streams.add(response);
    response.on('close', () => this.streams.delete(response));
  }

  tell(change: Change): void {
    if (this.streams.size > 0) this.send(message(change));
  }

  /** Tells the open streams if the status has changed, and sets the time of the next look. */
  private look(): Status {
    const began = performance.now();
    const status = this.status();
    const text = JSON.stringify(status);
    if (text !== this.toldStatus) this.tell({ ...this.noChange(), status });
    this.toldStatus = text;
    if (began >= this.beatAt) {
      this.send('event: beat\ndata\n\n');
      this.beatAt = began + BEAT_MILLISECONDS;
    }
    const rest = Math.max(LOOK_MILLISECONDS, LOOK_REST * (performance.now() - began));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.lookAgain(), Math.min(rest, BEAT_MILLISECONDS)).unref();
    return status;
  }

  /** If the status cannot be had, no page may go on trusting the last one. Each meets the error when it comes back. */
  private lookAgain(): void {
    try {
      if (this.streams.size > 0) this.look();
    } catch {
      for (const stream of this.streams) stream.destroy();
    }
  }

  private noChange(): Change {
    return { version: this.version(), declarations: false, nodes: [] };
  }

  /** A browser that has stopped reading is cut off. When it connects again, it asks for everything anew. */
  private send(text: string): void {
    for (const stream of this.streams) {
      if (stream.writableLength > MOST_BYTES_UNSENT) stream.destroy();
      else stream.write(text);
    }
  }
}

const message = (change: Change) => `data: ${JSON.stringify(change)}\n\n`;
