/** Lets the parties that share a warehouse use it one at a time, in the order in which they asked. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve();
  /** How many have asked for a turn that has not ended. */
  pending = 0;

  take<T>(work: () => T | Promise<T>): Promise<T> {
    this.pending++;
    const result = this.last.then(work).finally(() => this.pending--);
    this.last = result.catch(() => {});
    return result;
  }

  /**
   * For work that may only read. If its turn has not come by the next round of the event loop, somebody is waiting for
   * a source or a lock, and `ahead` is tried. That gives null, having done nothing, if the work needs its turn after all.
   */
  takeOrGoAhead<T>(work: () => T | Promise<T>, ahead: () => Promise<{ value: T } | null>): Promise<T> {
    if (this.pending === 0) return this.take(work);
    return new Promise((resolve, reject) => {
      let hasGoneAhead = Promise.resolve(false);
      const attempt = async () => {
        try {
          const result = await ahead();
          if (!result) return false;
          resolve(result.value);
        } catch (error) {
          reject(error);
        }
        return true;
      };
      const timer = setImmediate(() => {
        hasGoneAhead = attempt();
      });
      void this.take(async () => {
        clearImmediate(timer);
        if (!(await hasGoneAhead)) resolve(await work());
      }).catch(reject);
    });
  }
}
