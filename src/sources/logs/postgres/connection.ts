// One connection. Whatever goes wrong on it becomes a `Failure` that quotes no part of the URL.
import pg from 'pg';
import type { Source } from '../../../core/schema.ts';
import { Failure } from '../../../runtime/failure.ts';
import { locate, showLocation } from '../../location.ts';

export const APPLICATION = 'iql';
const CONNECT_MILLISECONDS = 10_000;
const CLOSE_MILLISECONDS = 2000;

/** Values are read from their text, so its form must not depend on the server's settings. No policy may hide rows. */
const SETTINGS = `SET datestyle = ISO; SET timezone = UTC; SET intervalstyle = postgres; SET extra_float_digits = 3;
  SET bytea_output = hex; SET client_encoding = UTF8; SET row_security = off; SET standard_conforming_strings = on;
  SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET jit = off;
  SET application_name = ${APPLICATION}`;

const REFUSALS = new Map([
  ['28P01', 'the user or the password is wrong'],
  ['28000', 'the server does not admit this user from here'],
  ['3D000', 'there is no such database'],
  ['42501', 'the user may not connect to it'],
  ['53300', 'the server has no free connection'],
  ['57P03', 'the server is starting or stopping'],
  ['ECONNREFUSED', 'no server is listening there'],
  ['ENOTFOUND', 'there is no such host'],
  ['ERR_INVALID_URL', 'the URL is malformed'],
]);

export const quotedName = pg.escapeIdentifier;
export const quotedText = pg.escapeLiteral;

export type TextRow = (string | null)[];

/** The server refused a statement. `state` is its SQLSTATE. */
export class Refusal extends Failure {
  constructor(
    readonly state: string | undefined,
    code: string,
    message: string,
  ) {
    super(code, message);
  }
}

export class Connection {
  isLost = false;

  private constructor(
    readonly client: pg.Client,
    private readonly source: Source,
  ) {
    client.on('error', () => {
      this.isLost = true;
    });
  }

  static async open(source: Source, mode?: 'replication'): Promise<Connection> {
    const config = {
      connectionString: locate(source),
      connectionTimeoutMillis: CONNECT_MILLISECONDS,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_MILLISECONDS,
      types: { getTypeParser: () => (text: string) => text },
      replication: mode && 'database',
    };
    let connection: Connection | undefined;
    try {
      connection = new Connection(new pg.Client(config), source);
      await connection.client.connect();
      await connection.client.query(SETTINGS);
      return connection;
    } catch (error) {
      connection?.client.connection.stream.destroy();
      const { code, message } = error as { code?: string; message: string };
      const reason = code
        ? (REFUSALS.get(code) ?? `error ${code}`)
        : message.replace(/^SASL.*password.*/, 'the server wants a password');
      throw new Refusal(code, 'connection', `cannot connect to ${showLocation(source)}: ${reason}`);
    }
  }

  static async using<T>(source: Source, work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await Connection.open(source);
    try {
      return await work(connection);
    } finally {
      await connection.close();
    }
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

  /** As SQL writes it. */
  async user(): Promise<string> {
    return (await this.rows('SELECT quote_ident(current_user)'))[0][0] as string;
  }

  explained(error: unknown): Failure {
    const place = showLocation(this.source);
    if (error instanceof pg.DatabaseError && !/^(08|57P)/.test(error.code ?? ''))
      return new Refusal(error.code, 'source-refused', `${place} answers: ${error.message}`);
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
