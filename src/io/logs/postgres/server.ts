// What a server is, and how far its log goes.
import { type Connection, ignoreRefusal } from './connection.ts';
import { readLsn, type SlotPosition } from './position.ts';

export interface Server {
  readonly version: number;
  readonly level: string;
  readonly isStandby: boolean;
  /** As SQL writes it. */
  readonly user: string;
  readonly mayCreate: boolean;
}

export async function serverOf(connection: Connection): Promise<Server> {
  const [server] = await connection.records<Server>(`SELECT current_setting('wal_level') AS level,
    current_setting('server_version_num')::int / 10000 AS version, pg_is_in_recovery() AS "isStandby",
    quote_ident(current_user) AS user, has_database_privilege(current_database(), 'CREATE') AS "mayCreate"`);
  return server;
}

/** The end of the log, as far as a stream can give it. */
export async function endOfLog(connection: Connection): Promise<bigint> {
  const query =
    'SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END';
  return readLsn(await connection.value(query));
}

/** Every commit that has returned lies before this. With `synchronous_commit = off`, it may not be flushed yet. */
export async function endOfCommits(connection: Connection): Promise<bigint> {
  const query =
    'SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END';
  return readLsn(await connection.value(query));
}

/** The log may be flushed up to the middle of a record. A commit, even of nothing, makes a primary flush the rest. */
export async function flushLog(connection: Connection): Promise<void> {
  await connection.rows('SELECT txid_current() WHERE NOT pg_is_in_recovery()');
}

/** Whether the position was stored from another cluster. It is false if the user may not call the function that tells. */
export async function isAnotherCluster(connection: Connection, { history }: SlotPosition): Promise<boolean> {
  const found = await connection.value('SELECT system_identifier FROM pg_control_system()').catch(ignoreRefusal);
  // SQL gives the number a sign, and a replication connection does not.
  return !!found && !!history && !history.startsWith(`${BigInt.asUintN(64, BigInt(found))} `);
}

/** Takes a replication connection. Positions in two logs can be compared only if their histories are the same. */
export async function identify(connection: Connection): Promise<{ history: string; end: bigint }> {
  const [[cluster, timeline, lsn, database]] = await connection.rows('IDENTIFY_SYSTEM');
  return { history: `${cluster} ${timeline} ${database}`, end: readLsn(lsn as string) };
}
