// A call that may take long is first tried in place, where most end. Past a short time it is stopped, and a worker
// starts it again on the last commit: it opens a stored warehouse's file, or is sent a snapshot of one in memory.
// A result's rows return to the server, which checks the query again to page and trace them.
import { Failure } from '../../../core/values/failure.ts';
import { setInterruptCheck } from '../../../core/values/limits.ts';
import { saveCatalog } from '../../../language/checker/saved.ts';
import type { Catalog } from '../../../language/checker/script.ts';
import { snapshotOf } from '../../../warehouse/storage/snapshot.ts';
import type { Warehouse } from '../../../warehouse/warehouse.ts';
import type { LiveWarehouse } from '../../watch/live-warehouse.ts';
import { MAX_MILLISECONDS_IN_PLACE } from '../limits.ts';
import type { ReadCall } from '../protocol.ts';
import { Refused } from '../refused.ts';
import type { Answered, Call, CarriedResult, Job } from './messages.ts';
import type { Worker, WorkerPool } from './pool.ts';

/** After so many snapshots that lacked a table, as for `system.tables`, the next has them all. */
const PARTIAL_SNAPSHOTS = 4;
const OVERDUE = Symbol('overdue');

type Response = Answered['response'];

/** What the explorer does for a call. Each method is called during a read. */
export interface Caller {
  version(): string;
  inPlace(warehouse: Warehouse): Response | Promise<Response>;
  /** The results that a worker would need. */
  carried(warehouse: Warehouse): readonly CarriedResult[];
  adopt(results: readonly CarriedResult[], warehouse: Warehouse): Promise<void>;
}

export class SlowCalls {
  constructor(
    private readonly live: LiveWarehouse,
    private readonly pool: WorkerPool,
    /** The file of a stored warehouse. */
    private readonly path: string | undefined,
    private readonly millisecondsInPlace = MAX_MILLISECONDS_IN_PLACE,
  ) {}

  async answer(name: ReadCall, request: Call['request'], caller: Caller, signal?: AbortSignal): Promise<Response> {
    const response = await this.live.read((warehouse) => this.briefly(() => caller.inPlace(warehouse)));
    if (response !== OVERDUE) return response;
    return this.pool.lend(signal, (worker) => this.inWorker(worker, { name, request }, caller));
  }

  private async briefly<T>(work: () => T | Promise<T>): Promise<T | typeof OVERDUE> {
    const deadline = performance.now() + this.millisecondsInPlace;
    let isOverdue = false;
    const former = setInterruptCheck(() => {
      former();
      isOverdue ||= performance.now() >= deadline;
      if (isOverdue) throw new Failure('interrupted', 'this goes on in a worker');
    });
    try {
      const result = await work();
      // A query gives its failure as a diagnostic.
      return isOverdue ? OVERDUE : result;
    } catch (error) {
      if (isOverdue) return OVERDUE;
      throw error;
    } finally {
      setInterruptCheck(former);
    }
  }

  /** Only running a call tells which tables it reads. So a worker starts with none, and asks for those that it lacks. */
  private async inWorker(worker: Worker, call: Omit<Call, 'results'>, caller: Caller): Promise<Response> {
    const tables = new Set<number>();
    for (let attempt = 0; ; attempt++) {
      const wants = (table: number) => attempt >= PARTIAL_SNAPSHOTS || tables.has(table);
      const { job, catalog } = await this.live.read((warehouse) => ({
        job: this.jobFor(worker, { ...call, results: caller.carried(warehouse) }, caller.version(), warehouse, wants),
        catalog: warehouse.catalog,
      }));
      const outcome = await worker.ask(job);
      worker.version = outcome.kind === 'answered' ? job.version : null;
      if (outcome.kind === 'refused') {
        const { error, ...more } = outcome.refusal;
        throw new Refused(outcome.status, error, more);
      }
      if (outcome.kind === 'lacking') {
        for (const table of outcome.tables) tables.add(table);
        continue;
      }
      // A result's rows fit only the declarations that its query was checked with, so after others the call starts again.
      const isDone = await this.live.read(async (warehouse) => {
        if (job.results.length + outcome.results.length > 0 && !areSame(catalog, warehouse.catalog)) return false;
        await caller.adopt(outcome.results, warehouse);
        return true;
      });
      if (isDone) return outcome.response;
    }
  }

  private jobFor(
    worker: Worker,
    call: Call,
    version: string,
    warehouse: Warehouse,
    wants: (id: number) => boolean,
  ): Job {
    const { path, live } = this;
    const { database, catalog } = warehouse;
    const toOpen = () => (path === undefined ? { snapshot: snapshotOf(database, catalog, wants) } : { path });
    return {
      ...call,
      version,
      warehouse: worker.version === version ? null : toOpen(),
      seconds: live.seconds,
      now: database.clock.now,
      sources: database.system('sources'),
      publications: database.system('publications'),
    };
  }
}

function areSame(a: Catalog, b: Catalog): boolean {
  const saved = (catalog: Catalog) => saveCatalog(catalog, (source) => source);
  return a === b || saved(a) === saved(b);
}
