import type { Output, Warehouse } from '../warehouse.ts';

/** What following works on, and whom it tells. */
export interface FollowHost {
  /** `work` has the warehouse to itself, and may run scripts and polls. */
  write<T>(work: (warehouse: Warehouse) => Promise<T>): Promise<T>;
  /** `work` sees the last commit of any process, and takes no write lock. */
  read<T>(work: (warehouse: Warehouse) => T): Promise<T>;
  print(output: Output): Promise<void>;
  report(line: string, warning?: string): void;
  /** Reports an error after which following goes on. */
  complain(error: unknown): void;
  /** Called after each run of the script but the first, with the error if it has failed. */
  ranAgain?(failure: ScriptFailure | null): void;
  /** Called when this or another process may have committed. Nothing more is read until it returns. */
  afterCommits(): Promise<void>;
}

export interface ScriptFailure {
  readonly error: unknown;
  /** False if its text is the one that last ran, so that only the list of a schema's files has changed. */
  readonly isEdited: boolean;
}
