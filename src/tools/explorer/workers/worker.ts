// What a worker process runs: an explorer of its own, on the warehouse that its job names.
import { openWarehouse } from '../../../warehouse/open.ts';
import { OpenSnapshot } from '../../../warehouse/storage/snapshot.ts';
import { Warehouse } from '../../../warehouse/warehouse.ts';
import { LiveWarehouse } from '../../watch/live-warehouse.ts';
import { Explorer } from '../explorer.ts';
import { asRefused } from '../refused.ts';
import { Channel } from './channel.ts';
import type { Job, Outcome, Report } from './messages.ts';

/** It has nothing to do once the server has gone, and so ends. */
export function work(): void {
  const runner = new JobRunner((milliseconds) => void channel.send({ kind: 'time', milliseconds }));
  const channel: Channel<Report, Job> = new Channel(process as Required<NodeJS.Process>, async (job) =>
    channel.send(await runner.run(job)),
  );
}

class JobRunner {
  private job!: Job;
  private warehouse: Warehouse | null = null;
  private live!: LiveWarehouse;
  private explorer!: Explorer;
  /** When the job would have begun, had it loaded nothing. Loading a snapshot is no part of a call's time. */
  private start = 0;
  private isLoading = false;

  constructor(private readonly tellTimeLeft: (milliseconds: number | null) => void) {}

  async run(job: Job): Promise<Outcome> {
    this.job = job;
    const outcome = await this.answer(job).catch((error): Outcome => {
      const { status, message, more } = asRefused(error);
      return { kind: 'refused', status, refusal: { error: message, ...more } };
    });
    this.tellTimeLeft(null);
    const opened = this.warehouse?.database.persistence;
    return opened instanceof OpenSnapshot && opened.lacking.size > 0
      ? { kind: 'lacking', tables: [...opened.lacking] }
      : outcome;
  }

  private async answer(job: Job): Promise<Outcome> {
    if (job.warehouse) await this.open(job.warehouse);
    // A reader alone would read the clock only once a second, and might keep the `now` of the job before.
    await this.live.write(async (warehouse) => warehouse.readers.end(warehouse.readers.begin(undefined, true)));
    this.start = performance.now();
    this.tellTimeLeft(1000 * job.seconds);
    return { kind: 'answered', ...(await this.explorer.answerForServer(job, job.version)) };
  }

  private async open(source: NonNullable<Job['warehouse']>): Promise<void> {
    this.warehouse?.close();
    this.warehouse = null;
    const options = { now: () => this.job.now, notify() {} };
    const warehouse =
      'path' in source
        ? await openWarehouse(source.path, options)
        : new Warehouse({ ...options, persist: (its) => new OpenSnapshot(its, source.snapshot, this.loading) });
    warehouse.database.sources.statuses.describe = () => this.job.sources;
    warehouse.database.publications = () => this.job.publications;
    this.warehouse = warehouse;
    this.live = new LiveWarehouse(warehouse, this.job.seconds, this.elapsed);
    this.explorer = new Explorer(this.live, '');
  }

  private readonly elapsed = () => performance.now() - this.start;

  private readonly loading = (load: () => void): void => {
    if (this.isLoading) {
      load();
      return;
    }
    const elapsed = this.elapsed();
    this.isLoading = true;
    this.tellTimeLeft(null);
    try {
      load();
    } finally {
      this.isLoading = false;
      this.start = performance.now() - elapsed;
      this.tellTimeLeft(1000 * this.job.seconds - elapsed);
    }
  };
}
