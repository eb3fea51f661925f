// A query answers from the last commit, and reads no source. This finds the tables whose files have moved on since.

import { statSync } from 'node:fs';
import type { Expr } from '../../core/typed/expr.ts';
import { isDatabase, isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { tableIdsUnder } from '../../core/typed/view-facts.ts';
import { Failure } from '../../core/values/failure.ts';
import { memoized } from '../../core/values/memoized.ts';
import { orNull } from '../../io/errors.ts';
import type { DataFile } from '../../io/files.ts';
import type { FilePosition } from '../../io/logs/debezium/position.ts';
import { showNames } from '../../io/messages.ts';
import { isUnchanged } from '../../io/trust.ts';
import { logKey } from './connections.ts';
import type { Sources } from './sources.ts';

/** Files that have new times and their former sizes are hashed, up to this many bytes for a table. */
const MOST_HASHED_BYTES = 2 ** 22;

export type Verdict = 'have changed' | 'may have changed' | 'cannot be read';

/** A table's last reading, taken from the warehouse at one moment. */
export interface LastReading {
  /** Another reading of other contents has another. */
  readonly digest: string | undefined;
  /** Compares it with the files as they are now, without the warehouse. */
  verdict(): Promise<Verdict | null>;
}

const withFiles = memoized((tables: Declarations['tables']) =>
  [...tables.values()].filter(({ source }) => source && !isDatabase(source)),
);

/** Those of the tables under the queries that have files, but for those that have just been `read`. */
export function fileTablesUnder(
  { tables }: Declarations,
  queries: readonly Expr[],
  read: readonly TableSchema[],
): TableSchema[] {
  if (withFiles(tables).length === 0) return [];
  const ids = new Set<number>();
  for (const part of queries.flatMap((query) => [...descendants(query)])) {
    if (part.kind === 'table') ids.add(part.table.id);
    if (part.kind === 'view') for (const id of tableIdsUnder(part.view)) ids.add(id);
  }
  for (const { id } of read) ids.delete(id);
  return withFiles(tables).filter(({ id }) => ids.has(id));
}

/** Warnings for those of the tables that are behind their files. */
export async function staleness(sources: Sources, tables: readonly TableSchema[]): Promise<string[]> {
  const verdicts = new Map<TableSchema, Verdict | null>();
  for (const table of tables) verdicts.set(table, await lastReadingOf(sources, table).verdict());
  return showVerdicts(verdicts);
}

export function showVerdicts(verdicts: ReadonlyMap<TableSchema, Verdict | null>): string[] {
  const names = new Map<Verdict, string[]>();
  for (const [{ name }, verdict] of verdicts) if (verdict) names.set(verdict, [...(names.get(verdict) ?? []), name]);
  return Array.from(names, ([verdict, tables]) => {
    const remedy = verdict === 'cannot be read' ? '' : '. `refresh;` reads them';
    return `the answer is from an earlier reading: the files of ${showNames(tables)} ${verdict}${remedy}`;
  });
}

export function lastReadingOf(sources: Sources, table: TableSchema): LastReading {
  const source = table.source as Source;
  const comparing = (compare: (files: DataFile[]) => Verdict | null | Promise<Verdict | null>) => async () => {
    const { findFiles } = await import('../../io/files.ts');
    return findFiles(source).then(compare).catch(unreadable);
  };
  if (isLive(table)) {
    const position = sources.connections.bookmarkOf(logKey(source), [table])?.position as FilePosition | undefined;
    return {
      digest: JSON.stringify(position),
      verdict: comparing(([file]) => (position ? verdictOnLog(file, position) : null)),
    };
  }
  const reading = sources.files.readings.lastRead(table);
  const { lastRead, behindBytes } = sources.statuses.standingOf([table]);
  // An earlier release has left no record of its readings.
  const hasOtherTime = lastRead !== null && behindBytes !== 0;
  return {
    digest: reading.contents,
    verdict: comparing((files) => verdictOnFiles(source, files, reading, hasOtherTime)),
  };
}

/** A reader need not have the variable that says where the files are. */
function unreadable(error: unknown): Verdict | null {
  if (!(error instanceof Failure)) throw error;
  return error.code === 'missing-variable' ? null : 'cannot be read';
}

async function verdictOnFiles(
  source: Source,
  files: readonly DataFile[],
  { stamps, contents }: ReturnType<Sources['files']['readings']['lastRead']>,
  hasOtherTime: boolean,
): Promise<Verdict | null> {
  // The files were touched while they were read, as a mere reader does to a write-ahead log.
  if (!stamps) return hasOtherTime ? 'may have changed' : null;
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
  return isTouched && hasOtherTime ? 'may have changed' : null;
}

function verdictOnLog({ path, size }: DataFile, { offset, stamp }: FilePosition): Verdict | null {
  if (size !== offset) return 'have changed';
  return statAt(path)?.mtimeMs === stamp.modified ? null : 'may have changed';
}

function statAt(path: string) {
  return orNull(() => statSync(path, { throwIfNoEntry: false }));
}
