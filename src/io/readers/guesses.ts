// A large file's digest is a chain (`chain.ts`) that can be continued near its former end. So a file that has only grown
// gets its new digest before its former part has been read.

/**
 * A run may go on as if a large file had only grown, while another thread reads the file's former part to see that it has.
 * Until `confirm`, the run must do nothing that it cannot undo, and report no failure.
 */
export class Guesses {
  private checks: Promise<boolean>[] = [];
  /** How many more there may be. Each takes a core. */
  private room = 0;

  /** Whether there are any to confirm, or may yet be. */
  get areOpen(): boolean {
    return this.hasRoom || this.checks.length > 0;
  }

  get hasRoom(): boolean {
    return this.room > 0;
  }

  /** `check` tells whether the guess was right. */
  add(check: Promise<boolean>): void {
    this.room--;
    this.checks.push(check);
  }

  allow(count: number): void {
    this.room = count;
  }

  /** Waits for the checks. No more guesses are made afterwards. */
  async areRight(): Promise<boolean> {
    this.room = 0;
    if ((await Promise.all(this.checks)).includes(false)) return false;
    this.forget();
    return true;
  }

  /** Fails the run after a wrong guess. Whoever allowed them must then start it again. */
  async confirm(): Promise<void> {
    if (!(await this.areRight())) throw new Error('a file has changed in more than its end');
  }

  forget(): void {
    this.checks = [];
  }
}
