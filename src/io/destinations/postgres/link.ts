// One connection for writing. It waits for as long as the server is at work on a statement, and no longer.

import type { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import { Failure } from '../../../core/values/failure.ts';
import { connect, Problem, type Session } from '../../logs/postgres/connect/index.ts';

const SILENCE_MILLISECONDS = 2500;
const NO_FREE_CONNECTION = '53300';

/** Rows are compared by their text, which must therefore have all of a Float's digits. No policy may hide rows. */
const SETTINGS = `SET client_encoding = UTF8; SET extra_float_digits = 3; SET row_security = off; SET jit = off;
  SET statement_timeout = 0; SET synchronous_commit = local; SELECT pg_backend_pid() AS pid`;

const IS_AT_WORK = `SELECT FROM pg_stat_activity
  WHERE pid = $1 AND state IN ('active', 'disabled') AND wait_event_type IS DISTINCT FROM 'Client'`;

export type Answer = pg.QueryResult<Record<string, string>>;

/** The connection has ended, or was given up because the server is silent. */
export class Lost extends Error {
  constructor(readonly isSilent: boolean) {
    super(isSilent ? 'the server does not answer' : 'the connection was lost');
  }
}

/** Its calls throw a `Lost`, or the driver's `DatabaseError`. It keeps the process alive only during a call. */
export class Link {
  private pid = '0';

  private constructor(
    private readonly session: Session,
    private readonly url: string,
  ) {}

  /** It may also throw a `Problem`. */
  static async open(url: string): Promise<Link> {
    const link = new Link(await connect(url), url);
    try {
      link.pid = (await link.last(SETTINGS)).rows[0].pid;
      return link;
    } catch (error) {
      link.close();
      throw error;
    }
  }

  /** Sends the statements in one round trip, and gives an answer for each. */
  async run(...statements: string[]): Promise<Answer[]> {
    if (statements.length === 0) return [];
    return [await this.watched(this.session.client.query(statements.join(';\n')))].flat();
  }

  async last(...statements: string[]): Promise<Answer> {
    return (await this.run(...statements)).at(-1) as Answer;
  }

  async copy(into: string, text: AsyncIterable<string>, options = ''): Promise<void> {
    const statement = `COPY ${into} FROM STDIN ${options}`;
    await this.watched(pipeline(text, this.session.client.query(copyStreams.from(statement))));
  }

  /** The server undoes any open transaction. */
  close(): void {
    hangUp(this.session);
  }

  private async watched<T>(answer: Promise<T>): Promise<T> {
    const { socket } = this.session;
    let isOver = false;
    let isSilent = false;
    let timer: NodeJS.Timeout | undefined;
    let onClose = () => {};
    const watch = () => {
      const before = traffic(socket);
      timer = setTimeout(async () => {
        const isAlive = traffic(socket) !== before || (await this.isAtWork()) || traffic(socket) !== before;
        if (isOver) return;
        isSilent = !isAlive;
        if (isSilent) socket.destroy();
        else watch();
      }, SILENCE_MILLISECONDS);
    };
    socket.ref();
    watch();
    try {
      return await new Promise<T>((done, fail) => {
        onClose = () => fail(new Lost(isSilent));
        socket.once('close', onClose);
        answer.then(done, fail);
      });
    } catch (error) {
      const isRefusal = error instanceof pg.DatabaseError && !/^(08|57P|25P03)/.test(error.code ?? '');
      throw isRefusal || error instanceof Failure ? error : new Lost(isSilent);
    } finally {
      isOver = true;
      clearTimeout(timer);
      socket.off('close', onClose).unref();
    }
  }

  /** Asks on a second connection. */
  private async isAtWork(): Promise<boolean> {
    const late = delay(SILENCE_MILLISECONDS, false, { ref: false });
    const asked = connect(this.url).then(async (session) => {
      const answer = session.client.query(IS_AT_WORK, [this.pid]).then(({ rowCount }) => rowCount === 1);
      return Promise.race([answer, late]).finally(() => hangUp(session));
    });
    return Promise.race([asked, late]).catch((error) => error instanceof Problem && error.state === NO_FREE_CONNECTION);
  }
}

function traffic({ bytesRead, bytesWritten }: Socket): number {
  return bytesRead + bytesWritten;
}

/** Says goodbye, and waits for no answer. */
function hangUp({ client, socket }: Session): void {
  client.end().catch(() => {});
  socket.unref();
  setTimeout(() => socket.destroy(), SILENCE_MILLISECONDS).unref();
}
