import { basename } from 'node:path';
import { toJson } from '../../core/conversions/json.ts';
import { interpretFunction } from '../../core/interpreter/interpret.ts';
import { struct } from '../../core/typed/build.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { partsReadBy, withTime } from '../../core/typed/time.ts';
import { newVariable } from '../../core/typed/traverse.ts';
import { TIMESTAMP } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import type { Exact } from '../../core/values/value.ts';
import type { Host } from './host.ts';

/**
 * Names what the view holds now. Equal marks mean equal rows, in whatever process: a stored commit's id never recurs, and
 * the time is no part of a commit, so what the view sees of it is added. In memory, the caller names the `state`.
 */
export function markOf({ database: { persistence, clock } }: Host, view: ViewSchema, state: string): string {
  if (!persistence) return `memory ${state}`;
  return `${basename(persistence.owner)} commit ${persistence.commitId}${timeSeenBy(view)(clock.shown)}`;
}

/** The file of the stored warehouse that a mark names. */
export function warehouseOf(mark: string | null): string | undefined {
  return /^(.*?) commit \d+(?: at |$)/s.exec(mark ?? '')?.[1];
}

const timeSeenBy = memoized((view: ViewSchema): ((time: Exact) => string) => {
  const time = newVariable('now', TIMESTAMP);
  const parts = partsReadBy([view]).map((part) => withTime(part, time));
  if (parts.length === 0) return () => '';
  const seen = struct(parts);
  const partsAt = interpretFunction(time, seen);
  return (now) => ` at ${toJson(partsAt(now), seen.type)}`;
});
