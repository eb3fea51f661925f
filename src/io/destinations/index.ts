import type { Source } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import { showTarget } from '../location.ts';
import type { Destination } from './destination.ts';

/** `target` is a PostgreSQL URL or a SQLite file, and has no options. Nothing is connected to yet. */
export async function openDestination(target: Source): Promise<Destination> {
  throw new Failure('unpublishable', `cannot publish to ${showTarget(target)}: iql has no writer for it`);
}
