import { checkRun, type ScriptFile } from '../../language/checker/script.ts';
import { queriesOf } from '../remote/reads.ts';
import { undoPoint } from './execution.ts';
import type { Mirror } from './mirror.ts';
import type { Watcher } from './observers.ts';
import { answer, isQuery, WITHOUT_SOURCES } from './queries.ts';
import type { RunHost } from './run-host.ts';
import type { RunOptions } from './scripts.ts';

/** Gives readers the last commit, whatever run is under way: from the warehouse itself if it can, or else from its mirror. */
export class Readers<W extends RunHost> {
  constructor(
    private readonly warehouse: W,
    private readonly mirror: Mirror<W>,
  ) {}

  /** Calls `work`, which only reads, with a warehouse that shows the last commit. */
  atLastCommit<T>(work: (warehouse: W) => T): T {
    const { warehouse } = this;
    if (warehouse.locks.hold === 'nothing') return warehouse.reading(() => work(warehouse));
    const reader = this.begin();
    try {
      return work(reader);
    } finally {
      this.end(reader);
    }
  }

  /** The same in two halves. The event loop must not turn between them, or a run could go on under the reader. */
  begin(watcher?: Watcher, readsClock?: boolean): W {
    const { warehouse } = this;
    const { database } = warehouse;
    const { hold } = warehouse.locks;
    if (hold === 'nothing' || hold === 'checking') {
      warehouse.begin(false, watcher, readsClock);
      return warehouse;
    }
    const isLast = database.persistence ? hold === 'lock' && database.persistence.isIntact : true;
    if (isLast && database.isAsCommitted) return warehouse;
    const mirror = this.mirror.open();
    mirror.begin(false);
    return mirror;
  }

  end(reader: W): void {
    const { database, locks, cycle } = reader;
    // A reader that was cut short must leave nothing half done to the run.
    if (database.state.damaged && !database.loader?.isBroken) undoPoint(database, cycle.exports)();
    if (locks.hold === 'lock' || locks.hold === 'one commit') return;
    reader.end();
    if (locks.hold === 'checking') reader.begin(false, undefined, false);
    reader.subscriptions.deliver();
  }

  /** Answers a script from the last commit, out of its turn. It gives false, having done nothing, unless that only queries. */
  async query(script: ScriptFile, options: Pick<RunOptions, 'bindings' | 'print' | 'takeQueries'>): Promise<boolean> {
    for (;;) {
      const catalog = this.atLastCommit((reader) => reader.cycle.committedCatalog);
      const run = await checkRun([script], catalog, WITHOUT_SOURCES, options.bindings).catch(() => null);
      // What it lacks may be declared by a run before it.
      if (run?.catalog !== catalog || run.diagnostics.some(({ severity }) => severity === 'error')) return false;
      const isAnswered = this.atLastCommit(({ cycle, database }) => {
        if (cycle.committedCatalog !== catalog) return null;
        if (!run.statements.every((it) => isQuery(database, it))) return false;
        answer(database, run.statements, options, this.warehouse.database.clock.source());
        options.takeQueries?.(database, run.statements.flatMap(queriesOf), []);
        return true;
      });
      if (isAnswered !== null) return isAnswered;
    }
  }
}
