// A slot's stream, by PostgreSQL's streaming replication protocol.
import type { Failure } from '../../../runtime/failure.ts';
import { type Connection, quotedName } from './connection.ts';
import { showLsn } from './position.ts';

/** Beyond this the socket is paused, and the server waits. */
const BUFFERED_BYTES = 4 << 20;
const STATUS_MILLISECONDS = 5000;
/** The server is asked to answer each status. After so many without a word, the connection counts as lost. */
const MOST_UNANSWERED = 24;
/** Progress that brings no change is worth a commit only now and then. */
const IDLE_MILLISECONDS = 1000;
/** So many requests for a status, each this soon after the last, come only from a server that is shutting down. */
const INSISTENT_MILLISECONDS = 200;
const MOST_INSISTENCE = 10;
const [DATA, KEEPALIVE, STATUS] = Buffer.from('wkr');
const DATA_HEADER_BYTES = 25;
const POSTGRES_EPOCH = Date.UTC(2000, 0, 1);

/** A message of `pgoutput`, or the position up to which the server has sent everything. */
export type Item = Buffer | bigint;

export class Stream {
  failure: Failure | null = null;
  private items: Item[] = [];
  private taken = 0;
  private bytes = 0;
  private received = 0n;
  private confirmed = 0n;
  private unanswered = 0;
  private askedAt = 0;
  private insistence = 0;
  private readonly waiters = new Set<() => void>();
  private readonly timer = setInterval(() => this.beat(), STATUS_MILLISECONDS).unref();

  private constructor(private readonly connection: Connection) {}

  /** It takes over the connection. */
  static async start(connection: Connection, slot: string, publication: string, from: bigint): Promise<Stream> {
    const stream = new Stream(connection);
    const wire = connection.client.connection;
    const options = `proto_version '1', publication_names '${quotedName(publication).replaceAll("'", "''")}'`;
    wire.on('copyData', ({ chunk }) => stream.receive(chunk));
    await new Promise((started) => {
      wire.once('replicationStart', started);
      connection.rows(`START_REPLICATION SLOT ${slot} LOGICAL ${showLsn(from)} (${options})`).then(
        () => started(stream.fail(connection.explained(null))),
        (failure) => started(stream.fail(failure)),
      );
    });
    if (!stream.failure) return stream;
    await stream.close();
    throw stream.failure;
  }

  next(): Item | undefined {
    const item = this.items[this.taken];
    if (item !== undefined && ++this.taken === this.items.length) {
      this.items = [];
      this.taken = 0;
      this.bytes = 0;
      this.connection.client.connection.stream.resume();
    }
    return item;
  }

  /** Ends when an item is there or the stream has failed, and at the latest after so long. */
  async arrival(milliseconds: number): Promise<boolean> {
    const isReady = () => this.taken < this.items.length || this.failure !== null;
    await this.until(isReady, undefined, milliseconds);
    return isReady();
  }

  /** Ends when there is a message or a failure, or after a while if the server has only moved on from `position`, or that is null. */
  async news(position: bigint | null, signal: AbortSignal): Promise<void> {
    const hasMessage = () =>
      this.failure !== null || this.items.length - this.taken > 1 || typeof this.items[this.taken] === 'object';
    if (position !== null) await this.until(() => hasMessage() || this.received > position, signal);
    await this.until(hasMessage, signal, IDLE_MILLISECONDS);
  }

  /** The server may now forget everything before `lsn`. */
  confirm(lsn: bigint): void {
    if (lsn <= this.confirmed) return;
    this.confirmed = lsn;
    this.sendStatus(false);
  }

  sendStatus(wantsAnswer: boolean): void {
    if (this.failure || this.connection.isLost) return;
    const status = Buffer.alloc(34);
    status[0] = STATUS;
    status.writeBigUInt64BE(this.confirmed, 1);
    status.writeBigUInt64BE(this.confirmed, 9);
    status.writeBigUInt64BE(this.confirmed, 17);
    status.writeBigInt64BE(BigInt(Date.now() - POSTGRES_EPOCH) * 1000n, 25);
    status[33] = Number(wantsAnswer);
    (this.connection.client.connection as unknown as { sendCopyFromChunk(chunk: Buffer): void }).sendCopyFromChunk(
      status,
    );
  }

  close(): Promise<void> {
    clearInterval(this.timer);
    this.connection.client.connection.removeAllListeners('copyData');
    return this.connection.close();
  }

  private receive(chunk: Buffer): void {
    this.unanswered = 0;
    if (chunk[0] === DATA) {
      // The client reuses the chunk's memory.
      this.items.push(Buffer.from(chunk.subarray(DATA_HEADER_BYTES)));
      this.bytes += chunk.length;
      if (this.bytes > BUFFERED_BYTES) this.connection.client.connection.stream.pause();
    } else if (chunk[0] === KEEPALIVE) {
      this.received = chunk.readBigUInt64BE(1);
      if (typeof this.items.at(-1) === 'bigint') this.items.pop();
      this.items.push(this.received);
      if (chunk[17]) this.answer();
    }
    for (const waiter of this.waiters) waiter();
  }

  /** A server that is shutting down waits until all is confirmed. Hanging up lets it go. */
  private answer(): void {
    const now = performance.now();
    const isInsistent = now - this.askedAt < INSISTENT_MILLISECONDS;
    this.insistence = isInsistent ? this.insistence + 1 : 0;
    this.askedAt = now;
    if (this.insistence < MOST_INSISTENCE) this.sendStatus(false);
    else this.connection.client.connection.stream.destroy();
  }

  private beat(): void {
    const socket = this.connection.client.connection.stream;
    if (!socket.isPaused() && ++this.unanswered > MOST_UNANSWERED) socket.destroy();
    else this.sendStatus(true);
  }

  private fail(failure: Failure): void {
    this.failure ??= failure;
    for (const waiter of this.waiters) waiter();
  }

  private async until(holds: () => boolean, signal?: AbortSignal, milliseconds?: number): Promise<void> {
    if (holds() || signal?.aborted) return;
    await new Promise<void>((done) => {
      const end = () => {
        this.waiters.delete(check);
        signal?.removeEventListener('abort', end);
        clearTimeout(timer);
        done();
      };
      const check = () => holds() && end();
      const timer = milliseconds === undefined ? undefined : setTimeout(end, milliseconds);
      this.waiters.add(check);
      signal?.addEventListener('abort', end);
    });
  }
}
