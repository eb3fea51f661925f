import type { Transactions } from '../transactions/transactions.ts';

/** Reads that nobody has called for. They wait for the end of a run, and then go ahead of the next. */
export class BackgroundReads {
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly warehouse: Transactions,
    private readonly isAtRest: () => boolean,
  ) {}

  read<T>(work: () => T): Promise<T> {
    const { warehouse } = this;
    return new Promise((resolve, reject) => {
      this.waiting.push(() => {
        try {
          warehouse.begin(false);
          resolve(work());
        } catch (error) {
          if (warehouse.database.state.damaged) warehouse.rollBack();
          reject(error);
        } finally {
          warehouse.end();
          // Subscribers may write, which they cannot until the run's caller has gone on.
          setImmediate(() => this.isAtRest() && warehouse.subscriptions.deliver());
        }
      });
      this.goAhead();
    });
  }

  /** To be called when a run has ended. */
  goAhead(): void {
    if (this.waiting.length > 0 && this.isAtRest()) for (const read of this.waiting.splice(0)) read();
  }
}
