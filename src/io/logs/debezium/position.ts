// The position in a file of events: a checkpoint for going on, and a bookmark for noticing that the file was rewritten.
import type { TableSchema } from '../../../core/typed/schema.ts';
import { failureAt } from '../../messages.ts';
import type { Position } from '../log.ts';
import { type Bookmark, bookmarkAt, compared, type Thoroughness } from './bookmark.ts';
import { showTable } from './changes.ts';
import { type LogFile, START } from './file.ts';
import { NO_PROGRESS } from './replays.ts';
import { type Checkpoint, walk } from './walk.ts';

/** `named` lists the tables whose names `TableNames.check` has found right, so that it need not search the file again. */
export type FilePosition = Position & Bookmark & Checkpoint & { readonly named?: readonly string[] };

/** Fails if the bytes before the position have changed. Gives it with a record of how far they have been compared. */
export function verified(
  file: LogFile,
  position: FilePosition,
  [table]: readonly TableSchema[],
  thoroughness: Thoroughness = 'cheap',
): FilePosition {
  const { damage, sweep } = compared(file, position, thoroughness);
  if (!damage) return { ...position, sweep };
  const hint = `\`reload ${table ? showTable(table) : 't'};\` reads it from the start`;
  throw failureAt(
    file.name,
    position.line,
    'rewritten-log',
    `the file was ${damage} after it had been read to this line`,
    hint,
  );
}

export function startFor(tables: readonly TableSchema[]): Checkpoint {
  return { ...START, sent: NO_PROGRESS, stages: Object.fromEntries(tables.map(({ id }) => [id, {}])) };
}

export function positionAt(file: LogFile, checkpoint: Checkpoint, former: FilePosition | null): FilePosition {
  const named = former?.named?.length ? former.named : undefined;
  const { sent, stages, twins, open } = checkpoint;
  return { ...bookmarkAt(file, checkpoint, former), sent, stages, twins, open, named };
}

/** The position after the last whole transaction, found without parsing most lines. */
export async function endPosition(file: LogFile, former: FilePosition | null): Promise<FilePosition> {
  const from = former ? { offset: former.offset, line: former.line, open: former.open } : START;
  const { checkpoint } = await walk({ file, from });
  return positionAt(file, checkpoint, former);
}

/** Adds to a position from `endPosition` what a full walk up to it has found out. */
export function completePosition(position: FilePosition, { sent, stages, twins }: Checkpoint): void {
  Object.assign(position, { sent: position.sent ?? sent, stages: { ...position.stages, ...stages } });
  if (twins) Object.assign(position, { twins: { ...position.twins, ...twins } });
}

/** The position with its progress, which is found in the file if it was stored without. */
export async function withProgress(file: LogFile, position: FilePosition): Promise<FilePosition> {
  if (position.sent) return position;
  const from = startFor([]);
  const { checkpoint } = await walk({ file, from, until: position.offset });
  return { ...position, sent: checkpoint.sent };
}
