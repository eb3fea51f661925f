import type { Event } from '../../warehouse/remote/generator/transactions.ts';
import type { Code } from './code.ts';

export interface Statement {
  /** Without its `;`. */
  readonly code: Code;
  /** A view's definition is the one part of `code` that is not plain text. */
  readonly declares?: { readonly kind: 'table' | 'view'; readonly name: string };
  readonly drops?: string;
  /** The library call that has the same effect, with the rows in `code` as its argument. */
  readonly call?: { readonly table: string; readonly method: 'insert' | 'upsert' | 'delete' };
  /** Meant to fail, and so to undo its whole step. */
  readonly fails?: boolean;
}

/** These leave the handle open, with its subscribers. Another handle does those that happen elsewhere. */
export type Erasure = 'sweep' | 'compact' | 'sweep elsewhere' | 'compact elsewhere';

/** One run. */
export interface Step {
  /** Through the library, every statement has a `call`. */
  readonly through: 'script' | 'library';
  /** How the `begin` or the `db.transaction` round the statements ends, if there is one. */
  readonly block: 'commit' | 'rollback' | null;
  readonly statements: readonly Statement[];
  /** What the clock shows from this step on. */
  readonly time?: string;
  /** Transactions that reach the logs before it. */
  readonly appended?: readonly (readonly Event[])[];
  /** What happens to a stored warehouse after it. */
  readonly interruption?: 'reopen' | 'checkpoint' | 'drop cache' | 'take turns' | 'kill' | Erasure;
  /** Reading loads everything, and the next step must also work on state that is not loaded yet. */
  readonly isUnread?: boolean;
}

export type Program = readonly Step[];

export const isRead = (step: Step, program: Program) => !step.isUnread || step === program.at(-1);

/** A record of literals, whose cells are its descendants. */
export interface Row extends Code {
  readonly isRow: true;
}

export interface Cell extends Code {
  readonly entry: readonly [column: string, js: unknown];
}
