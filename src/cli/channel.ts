import type { Writable } from 'node:stream';
import { Failure } from '../runtime/failure.ts';

const CHUNK_LENGTH = 1 << 16;

/**
 * Writes text no faster than its reader takes it. Once the reader has gone, the rest is dropped and the run goes on:
 * whether a run commits, and the status that says so, must not depend on how much of its output somebody read.
 */
export class Channel {
  #closed = false;

  constructor(private readonly stream: Writable) {
    // Each write's callback hears of its error; without a listener the stream would throw it as well.
    stream.on('error', () => {});
  }

  async write(pieces: Iterable<string>): Promise<void> {
    let chunk = '';
    for (const piece of pieces) {
      if (this.#closed) return;
      chunk += piece;
      if (chunk.length < CHUNK_LENGTH) continue;
      await this.#send(chunk);
      chunk = '';
    }
    if (chunk && !this.#closed) await this.#send(chunk);
  }

  async #send(chunk: string): Promise<void> {
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((done) => this.stream.write(chunk, done));
    if (!error) return;
    this.#closed = true;
    if (error.code !== 'EPIPE') throw new Failure('output-failed', `cannot write the output: ${error.message}`);
  }
}
