import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { type Database, open } from '../../src/index.ts';
import { sql } from '../storage/support.ts';
import { Subject } from './subject.ts';

const INTERRUPTIONS = ['none', 'none', 'reopen', 'reopen', 'reopen', 'compact', 'drop cache', 'take turns'] as const;

/** A stored warehouse that is opened anew at random steps. The same seed interrupts the same steps. */
export class StoredSubject extends Subject {
  private readonly plan: { interruption: (typeof INTERRUPTIONS)[number]; isInspected: boolean }[];
  /** A second handle, which has to catch up when its turn comes. */
  private resting?: Database;
  private step = -1;

  private constructor(
    db: Database,
    private readonly file: string,
    seed: number,
  ) {
    super(db);
    const choices = fc.record({ interruption: fc.constantFrom(...INTERRUPTIONS), isInspected: fc.boolean() });
    this.plan = fc.sample(fc.noBias(choices), { seed, numRuns: 64 });
  }

  static async create(seed: number): Promise<StoredSubject> {
    const file = path.join(mkdtempSync(path.join(tmpdir(), 'iql-test-')), 'w.iqldb');
    return new StoredSubject(await open(file), file, seed);
  }

  override async interrupt(): Promise<boolean> {
    this.step = (this.step + 1) % this.plan.length;
    const { interruption } = this.plan[this.step];
    if (interruption === 'none') return false;
    if (interruption === 'take turns') {
      [this.db, this.resting] = [this.resting ?? (await open(this.file)), this.db];
      return true;
    }
    // Tables this small are compacted only by a commit that declares something.
    if (interruption === 'compact') await this.db.run(`let compacted_at = ${this.step};`);
    await this.db.close();
    if (interruption === 'drop cache') sql(this.file, 'delete from cache');
    this.db = await open(this.file);
    return true;
  }

  /** Reading loads everything, and a step must also work on state that is not loaded yet. */
  override isInspected(isLast: boolean): boolean {
    return isLast || this.plan[this.step].isInspected;
  }

  override async close(): Promise<void> {
    await this.db.close();
    await this.resting?.close();
    rmSync(path.dirname(this.file), { recursive: true });
  }
}
