import type { Source } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import { isDatabase, showTarget } from '../location.ts';
import type { Destination } from './destination.ts';

/** `target` is a PostgreSQL URL or a SQLite file, and has no options. Nothing is connected to yet. */
export async function openDestination(target: Source): Promise<Destination> {
  if (isDatabase(target)) return new (await import('./postgres/index.ts')).PostgresDestination(target);
  throw new Failure('unpublishable', `cannot publish to ${showTarget(target)}: iql has no writer for it`);
}
