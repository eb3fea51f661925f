// One connection for reading. Whatever goes wrong on it becomes a `Failure` that quotes no part of the URL.
//
// iql sets the encoding, time zone and styles in which values travel, so `client_encoding` and `PGTZ` change no value.
// Time limits such as `statement_timeout` are off, and `wal_sender_timeout` is at least a minute.

import pg from 'pg';
import type { Source } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { invariant } from '../../../core/values/invariant.ts';
import { locate, showLocation } from '../../location.ts';
import { connect, Problem, type Session } from './connect/index.ts';

const CLOSE_MILLISECONDS = 2000;

/** Limits that are lifted, since a snapshot may take hours and a stream stands idle. Each has the version that brought it. */
const TIME_LIMITS = [
  ['transaction_timeout', 17],
  ['statement_timeout', 0],
  ['lock_timeout', 0],
  ['idle_in_transaction_session_timeout', 0],
  ['idle_session_timeout', 14],
] as const;

/** Values are read from their text, so its form must not depend on the server's settings. No policy may hide rows. */
const FORMS = `SET datestyle = ISO; SET timezone = UTC; SET intervalstyle = postgres; SET extra_float_digits = 3;
  SET bytea_output = hex; SET client_encoding = UTF8; SET row_security = off; SET standard_conforming_strings = on;
  SET quote_all_identifiers = off; SET jit = off;`;

/** Making a publication must not wait for a synchronous standby that is away, with its locks held. */
const COMMITS = 'SET synchronous_commit = local;';

/**
 * A stream cannot answer while iql computes, so it is given at least the usual minute. It keeps a limit, because a
 * server that is shutting down waits that long for a stream that has stalled.
 */
const SENDER_LIMIT = `SELECT set_config('wal_sender_timeout', '1min', false)
  WHERE current_setting('wal_sender_timeout')::interval BETWEEN '1ms' AND '1min'`;

const ROW_SECURITY_HINT = 'iql reads every row of a table; a superuser can allow that with `ALTER ROLE … BYPASSRLS`';

export const quotedName = pg.escapeIdentifier;
export const quotedText = pg.escapeLiteral;

export type TextRow = (string | null)[];

/** The server refused a statement. `state` is its SQLSTATE. */
export class ServerRefusal extends Failure {
  constructor(
    readonly state: string | undefined,
    code: string,
    message: string,
    hint?: string,
  ) {
    super(code, message, hint);
  }
}

/** For a `catch`: it gives null if the server refused the statement, and throws any other error again. */
export function ignoreRefusal(error: unknown): null {
  if (error instanceof ServerRefusal) return null;
  throw error;
}

export class Connection {
  isLost = false;
  readonly client: pg.Client;

  private constructor(
    { client }: Session,
    readonly source: Source,
  ) {
    this.client = client;
    client.on('error', () => {
      this.isLost = true;
    });
  }

  /** It goes to the same server as the source's other open connections. */
  static async open(source: Source, mode?: 'replication'): Promise<Connection> {
    const session = await connect(locate(source), { replicates: mode === 'replication' }).catch((error) => {
      if (!(error instanceof Problem)) throw error;
      const message = `cannot connect to ${showLocation(source)}: ${error.message}`;
      throw new ServerRefusal(error.state, 'connection', message, error.hint);
    });
    const connection = new Connection(session, source);
    const lifted = TIME_LIMITS.flatMap(([name, since]) => (session.version >= since ? [`SET ${name} = 0;`] : []));
    try {
      await session.client.query([...lifted, FORMS, COMMITS, mode ? SENDER_LIMIT : ''].join(' '));
      return connection;
    } catch (error) {
      session.socket.destroy();
      throw connection.explained(error);
    }
  }

  static async using<T>(source: Source, work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await Connection.open(source);
    return work(connection).finally(() => connection.close());
  }

  /** Opens a connection for `work` to keep. It is closed only if that fails. */
  static async handTo<T>(
    source: Source,
    work: (connection: Connection) => Promise<T>,
    mode?: 'replication',
  ): Promise<T> {
    const connection = await Connection.open(source, mode);
    try {
      return await work(connection);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** The first cell of the first row, which the query must have. */
  async value(text: string, values?: unknown[], name?: string): Promise<string> {
    const value = (await this.rows(text, values, name))[0]?.[0];
    invariant(typeof value === 'string', `the server gives a value for ${text}`);
    return value;
  }

  /** With a `name`, the statement is planned once for the connection. */
  async rows(text: string, values?: unknown[], name?: string): Promise<TextRow[]> {
    try {
      return (await this.client.query<TextRow>({ text, values, name, rowMode: 'array' })).rows;
    } catch (error) {
      throw this.explained(error);
    }
  }

  /** Each row as an object, with the types that JSON gives its columns. */
  async records<T>(query: string, values?: unknown[]): Promise<T[]> {
    const rows = await this.rows(`SELECT to_json(found) FROM (${query}) found`, values);
    return rows.map(([json]) => JSON.parse(json as string));
  }

  /** The user's name, as SQL writes it. */
  user(): Promise<string> {
    return this.value('SELECT quote_ident(current_user)');
  }

  explained(error: unknown): Failure {
    const place = showLocation(this.source);
    if (error instanceof pg.DatabaseError && !/^(08|57P)/.test(error.code ?? '')) {
      const hint = error.routine === 'check_enable_rls' ? ROW_SECURITY_HINT : undefined;
      return new ServerRefusal(error.code, 'source-refused', `${place} answers: ${error.message}`, hint);
    }
    this.isLost = true;
    return new Failure('connection', `the connection to ${place} was lost`);
  }

  /** Waits for the server to hang up, by when it has read all that was sent and let go of its slots. */
  async close(): Promise<void> {
    this.isLost = true;
    const { connection } = this.client;
    const { stream } = connection;
    if (stream.destroyed) return;
    const timer = setTimeout(() => stream.destroy(), CLOSE_MILLISECONDS);
    const closed = new Promise((done) => stream.once('close', done));
    stream.resume();
    connection.end();
    await closed;
    clearTimeout(timer);
  }
}
