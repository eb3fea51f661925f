import { inspect } from 'node:util';
import {
  type Binding,
  type Catalog,
  type CheckHost,
  checkRun,
  EMPTY_CATALOG,
  type OpenBlock,
  type ScriptFile,
} from '../check/script.ts';
import { Rejection } from '../diagnostics/diagnostic.ts';
import { uninterrupted } from '../runtime/limits.ts';
import type { Progress } from '../sources/index.ts';
import { Database } from './database.ts';
import { describeAndRollBack } from './dry-run.ts';
import { Execution, type Observers, undoerOf } from './execution.ts';
import { guardMemory, placed } from './failures.ts';
import { Ledger } from './ledger.ts';
import { includedScript } from './script-files.ts';
import { Subscriptions } from './subscriptions.ts';

export type { Output, Watcher } from './execution.ts';

export interface RunOptions extends Observers {
  readonly bindings?: readonly Binding[];
  readonly dryRun?: boolean;
  /**
   * The files may end inside a block. They are then a part of a run that later calls continue: nothing is committed
   * until one ends outside a block, and a failure undoes only the part that failed.
   */
  readonly mayLeaveBlockOpen?: boolean;
}

/** Runs scripts, each one all or nothing. One run must end before the next begins. */
export class Warehouse extends Ledger {
  readonly database: Database;
  readonly subscriptions: Subscriptions;
  /** A run has begun to change things, and has not yet ended. */
  executing = false;
  private committedCatalog = EMPTY_CATALOG;
  /** A run that has stopped inside a block. */
  private unfinished: { catalog: Catalog; block: OpenBlock; undoBlock: Execution['undoBlock'] } | null = null;

  constructor({ interpret = false }: { interpret?: boolean } = {}) {
    super();
    guardMemory();
    this.database = new Database(interpret);
    this.subscriptions = new Subscriptions(this.database, (error) => {
      process.emitWarning(`a subscriber threw: ${inspect(error)}`, 'IqlWarning');
    });
  }

  /** What the next statement will see. */
  get catalog(): Catalog {
    return this.unfinished?.catalog ?? this.committedCatalog;
  }

  get inBlock(): boolean {
    return this.unfinished !== null;
  }

  /** Throws a `Rejection`. A dry run gives what it would have changed. The caller delivers to subscribers. */
  async run(files: readonly ScriptFile[], options: RunOptions): Promise<string[]> {
    const { database, unfinished } = this;
    const { statements, catalog, block, diagnostics } = await checkRun(
      files,
      this.catalog,
      checkHost(options.progress),
      options.bindings,
      options.mayLeaveBlockOpen ? (unfinished?.block ?? null) : undefined,
    );
    const errors = diagnostics.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Rejection(errors);
    const undoPart = unfinished && undoerOf(database);
    const execution = new Execution(database, options, unfinished?.undoBlock);
    this.executing = true;
    try {
      for (const statement of statements) {
        const waiting = execution.step(statement);
        if (waiting) await waiting;
      }
      if (options.dryRun) return describeAndRollBack(database);
      // A later part can then be undone without touching the work of this one.
      database.state.settle();
      options.watcher?.afterStatements();
      if (!block) {
        this.commit();
        this.committedCatalog = catalog;
      }
      this.unfinished = block && { catalog, block, undoBlock: execution.undoBlock };
      return [];
    } catch (error) {
      options.watcher?.beforeUndo();
      if (undoPart && !execution.undidEarlierBlock) undoPart();
      else this.rollBack();
      throw placed(error, execution.placeOf(error) ?? statements[statements.length - 1].span);
    } finally {
      this.executing = false;
    }
  }

  override rollBack(): void {
    this.unfinished = null;
    uninterrupted(() => super.rollBack());
  }
}

function checkHost(progress?: Progress): CheckHost {
  return {
    include: includedScript,
    describeSource: async (source, declared, inferRest) =>
      (await import('../sources/index.ts')).describeSource(source, declared, inferRest, progress),
  };
}
