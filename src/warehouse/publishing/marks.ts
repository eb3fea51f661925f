import { toJson } from '../../core/conversions/json.ts';
import { interpretFunction } from '../../core/interpreter/interpret.ts';
import { struct } from '../../core/typed/build.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { partsReadBy, withTime } from '../../core/typed/time.ts';
import { newVariable } from '../../core/typed/traverse.ts';
import { TIMESTAMP } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import type { Exact } from '../../core/values/value.ts';
import { fileOf, ownershipOf } from '../../io/logs/postgres/ownership.ts';
import type { Persistence } from '../database/persistence.ts';
import type { Host } from './host.ts';

/**
 * Names what the view holds now. Equal marks mean equal rows, in whatever process: a stored commit's id never recurs, and
 * the time is no part of a commit, so what the view sees of it is added. In memory, the caller names the `state`.
 */
export function markOf({ database: { persistence, clock } }: Host, view: ViewSchema, state: string): string {
  if (!persistence) return `memory ${state}`;
  return `${writerOf(persistence)} commit ${persistence.commitId}${timeSeenBy(view)(clock.shown)}`;
}

/** Whether two marks name one commit, which a warehouse keeps when it is moved or its host gets another name. */
export function isSameCommit(a: string | null, b: string | null): boolean {
  const commit = partsOf(a)?.commit;
  return commit !== undefined && commit === partsOf(b)?.commit;
}

/**
 * The host and path of the stored warehouse that wrote the mark, if that is another than this one. A warehouse that was
 * moved, or that was restored or built anew in the same place, is no other.
 */
export function rivalIn({ database: { persistence } }: Host, mark: string | null): string | undefined {
  const former = partsOf(mark);
  return former && (!persistence || ownershipOf(persistence.owner, former) === 'copy') ? former.owner : undefined;
}

const writerOf = memoized(({ owner }: Persistence) => `${owner} (file ${fileOf(owner)})`);

function partsOf(mark: string | null): { owner: string; file: string; commit: string } | undefined {
  const parts = /^(.*?) \(file ([^()]*)\) commit (\d+(?: at .*)?)$/s.exec(mark ?? '');
  return parts ? { owner: parts[1], file: parts[2], commit: parts[3] } : undefined;
}

const timeSeenBy = memoized((view: ViewSchema): ((time: Exact) => string) => {
  const time = newVariable('now', TIMESTAMP);
  const parts = partsReadBy([view]).map((part) => withTime(part, time));
  if (parts.length === 0) return () => '';
  const seen = struct(parts);
  const partsAt = interpretFunction(time, seen);
  return (now) => ` at ${toJson(partsAt(now), seen.type)}`;
});
