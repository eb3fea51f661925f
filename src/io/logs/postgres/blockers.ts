// Names the transactions that a connection is waiting for, so that somebody can end them.
import { ignoreFailure } from '../../errors.ts';
import { showText } from '../../messages.ts';
import { Connection } from './connection.ts';

/** The server gives 0 for a prepared transaction, which has no process. Its locks are not told apart from another's. */
const BLOCKERS = `SELECT pid, (SELECT gid FROM pg_prepared_xacts WHERE pid = 0 ORDER BY prepared LIMIT 1)
  FROM unnest(pg_blocking_pids($1)) pid LIMIT 1`;

/** Null if the server does not say. It asks on a connection of its own, since `waiting` is busy. */
export async function blockerOf(waiting: Connection): Promise<string | null> {
  const { processID } = waiting.client as { processID?: number };
  try {
    const [found] = await Connection.using(waiting.source, (connection) => connection.rows(BLOCKERS, [processID]));
    if (!found) return null;
    const [pid, gid] = found;
    return gid === null ? `that of the process ${pid}` : `the prepared transaction ${showText(gid)}`;
  } catch (error) {
    return ignoreFailure(error);
  }
}
