import type { Source } from '../../core/typed/schema.ts';
import type { Reader } from '../../core/typed/statement.ts';
import { isDatabase, locate } from '../location.ts';
import type { Destination } from './destination.ts';

/** `target` is a PostgreSQL URL or a SQLite file, and has no options. `readers` gives the warehouse's sources. Nothing is connected to yet. */
export async function openDestination(
  target: Source,
  readers: () => readonly Reader[] = () => [],
): Promise<Destination> {
  locate(target, 'a PostgreSQL URL, or the path of a SQLite file');
  if (isDatabase(target)) return new (await import('./postgres/index.ts')).PostgresDestination(target, readers);
  return new (await import('./sqlite/index.ts')).SqliteDestination(target, readers);
}
