import type { Statement } from '../../core/typed/statement.ts';
import type { Type } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import type { Progress } from '../../io/readers/index.ts';
import type { PendingCollection } from './results.ts';

export type Output =
  | { readonly kind: 'value'; readonly value: Value; readonly type: Type }
  | { readonly kind: 'text'; readonly text: string };

export interface Observers {
  print(output: Output): void | Promise<void>;
  /** Takes the place of `print` for the collections that need not be held whole. */
  printPending?(collection: PendingCollection): void | Promise<void>;
  /** Takes each note for the user, such as what an evolution did. One that must not go unheard has the code of a `warning`. */
  report?(line: string, warning?: string): void;
  readonly progress?: Progress;
  readonly watcher?: Watcher;
}

/** Follows a run from inside it. If `beforeStatement` or `afterStatements` throws, the run fails. */
export interface Watcher {
  beforeStatement(statement: Statement): void;
  /** Every statement has run, and nothing is committed yet. */
  afterStatements(): void;
  /** Tables and views may be about to go, and whatever holds them must let go. */
  beforeUndo(): void;
  /** What another process committed has been taken in. */
  afterCatchingUp(): void;
}

export const IDLE: Watcher = { beforeStatement() {}, afterStatements() {}, beforeUndo() {}, afterCatchingUp() {} };
