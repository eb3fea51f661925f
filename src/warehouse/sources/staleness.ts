// A query answers from the last commit, and reads no source. This finds the tables whose files have moved on since.

import { statSync } from 'node:fs';
import type { Expr } from '../../core/typed/expr.ts';
import { isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { tableIdsUnder } from '../../core/typed/view-facts.ts';
import { Failure } from '../../core/values/failure.ts';
import { orNull } from '../../io/errors.ts';
import type { DataFile } from '../../io/files.ts';
import type { FilePosition } from '../../io/logs/debezium/position.ts';
import { showNames } from '../../io/messages.ts';
import { isUnchanged } from '../../io/trust.ts';
import { logKey } from './connections.ts';
import type { Sources } from './sources.ts';

/** Files that have new times and their former sizes are hashed, up to this many bytes for a table. */
const MOST_HASHED_BYTES = 2 ** 22;

type Verdict = 'have changed' | 'may have changed' | 'cannot be read';

/** Warnings for the tables under the queries, but for those that have just been `read`. It asks no database. */
export async function staleness(
  sources: Sources,
  queries: readonly Expr[],
  read: readonly TableSchema[],
): Promise<string[]> {
  const ids = new Set<number>();
  for (const part of queries.flatMap((query) => [...descendants(query)])) {
    if (part.kind === 'table') ids.add(part.table.id);
    if (part.kind === 'view') for (const id of tableIdsUnder(part.view)) ids.add(id);
  }
  for (const { id } of read) ids.delete(id);
  const names = new Map<Verdict, string[]>();
  for (const table of ids.size > 0 ? sources.tables.declarations.tables.values() : []) {
    if (!ids.has(table.id) || !table.source || table.source.options.format === 'postgres') continue;
    const verdict = await verdictOn(sources, table).catch(unreadable);
    if (verdict) names.set(verdict, [...(names.get(verdict) ?? []), table.name]);
  }
  return Array.from(names, ([verdict, tables]) => {
    const remedy = verdict === 'cannot be read' ? '' : '. `refresh;` reads them';
    return `the answer is from an earlier reading: the files of ${showNames(tables)} ${verdict}${remedy}`;
  });
}

/** A reader need not have the variable that says where the files are. */
function unreadable(error: unknown): Verdict | null {
  if (!(error instanceof Failure)) throw error;
  return error.code === 'missing-variable' ? null : 'cannot be read';
}

async function verdictOn(sources: Sources, table: TableSchema): Promise<Verdict | null> {
  const source = table.source as Source;
  const { findFiles } = await import('../../io/files.ts');
  const files = await findFiles(source);
  if (isLive(table)) {
    const bookmark = sources.connections.bookmarkOf(logKey(source), [table]);
    return bookmark ? verdictOnLog(files[0], bookmark.position as FilePosition) : null;
  }
  const { stamps, contents } = sources.files.readings.lastRead(table);
  const hasOtherTime = () => {
    const { lastRead, behindBytes } = sources.statuses.standingOf([table]);
    // An earlier release has left no record of its readings.
    return lastRead !== null && behindBytes !== 0;
  };
  // The files were touched while they were read, as a mere reader does to a write-ahead log.
  if (!stamps) return hasOtherTime() ? 'may have changed' : null;
  const isOther = ({ member = '', size }: DataFile, i: number) => member !== stamps[i][0] || size !== stamps[i][2];
  if (files.length !== stamps.length || files.some(isOther)) return 'have changed';
  const logBytes = files.map(({ path, format }) => (format === 'sqlite' && statAt(`${path}-wal`)?.size) || 0);
  const doubted = files.reduce((sum, it, i) => sum + logBytes[i] + (isUnchanged(it, stamps[i][1]) ? 0 : it.size), 0);
  if (doubted === 0) return null;
  if (doubted <= MOST_HASHED_BYTES) {
    const { fingerprint } = await import('../../io/readers/fingerprint.ts');
    return (await fingerprint(source, stamps)).digest === contents ? null : 'have changed';
  }
  const isTouched = files.some(({ stamp }, i) => logBytes[i] > 0 || ![stamp, ''].includes(stamps[i][1].split('@')[0]));
  return isTouched && hasOtherTime() ? 'may have changed' : null;
}

function verdictOnLog({ path, size }: DataFile, { offset, stamp }: FilePosition): Verdict | null {
  if (size !== offset) return 'have changed';
  return statAt(path)?.mtimeMs === stamp.modified ? null : 'may have changed';
}

function statAt(path: string) {
  return orNull(() => statSync(path, { throwIfNoEntry: false }));
}
