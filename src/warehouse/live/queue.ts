import type { TableSchema } from '../../core/schema.ts';
import type { Value } from '../../runtime/value.ts';
import type { Change } from '../../sources/logs/log.ts';
import type { Database } from '../database.ts';
import { type Merge, mergeInto } from '../refresh.ts';
import { applyChanges } from './apply.ts';

/** Decides when the changes from sources are applied. One is made for each statement that polls. */
export class Queue {
  constructor(private readonly database: Database) {}

  offer(transaction: readonly Change[]): void {
    applyChanges(this.database, transaction);
  }

  settle(_tables: readonly TableSchema[]): void {}

  flush(_tables: readonly TableSchema[]): void {}

  discard(_tables: readonly TableSchema[]): void {}

  delays(table: TableSchema): boolean {
    return this.database.declarations.policies?.has(table.name) ?? false;
  }

  reading(table: TableSchema): Merge {
    return mergeInto(this.database.forWriting(table));
  }
}

export function waitingIn(database: Database): Value {
  return [...(database.declarations.policies?.keys() ?? [])].sort().map((name) => [name, 0]);
}

export function nextDue(_database: Database): number | null {
  return null;
}

export function forgetDropped(_database: Database): void {}
