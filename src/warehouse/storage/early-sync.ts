import { closeSync, fdatasync, openSync } from 'node:fs';
import { orNull } from '../../io/errors.ts';

const STEP_BYTES = 16 * 2 ** 20;

/**
 * Has another thread send a large transaction's `-wal` to the disk while it is still being written, so that the commit
 * has little left to wait for. Nothing depends on it. It is for Linux, which tells every descriptor of a failed write, so
 * that SQLite's own sync still hears of one. SQLite holds no lock on the `-wal`, so closing the descriptor releases none.
 */
export class EarlySync {
  private bytes = 0;
  private descriptor: number | null = null;
  private waiting = 0;

  constructor(private readonly walPath: () => string) {}

  noteWritten(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes < STEP_BYTES || process.platform !== 'linux') return;
    this.bytes = 0;
    this.descriptor ??= orNull(() => openSync(this.walPath(), 'r'));
    const { descriptor } = this;
    if (descriptor === null) return;
    this.waiting++;
    fdatasync(descriptor, () => {
      if (--this.waiting > 0) return;
      this.descriptor = null;
      orNull(() => closeSync(descriptor));
    });
  }
}
