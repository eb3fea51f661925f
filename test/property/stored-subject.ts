import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { type Database, open } from '../../src/index.ts';
import { CACHE_LIMITS } from '../../src/warehouse/storage/page-cache.ts';
import { sql } from '../warehouse/storage/support.ts';
import type { Random } from './generator/random.ts';
import type { Program, Step } from './generator/statement.ts';
import { drawRules } from './seeds.ts';
import { Subject, TestClock } from './subject.ts';

export const ERASURES: readonly string[] = ['sweep', 'compact', 'sweep elsewhere', 'compact elsewhere'];
const REOPENINGS = ['reopen', 'reopen', 'reopen', 'checkpoint', 'drop cache', 'take turns', 'kill'];
const INTERRUPTIONS = [...REOPENINGS, ...REOPENINGS, ...ERASURES] as Step['interruption'][];

/** Handles take these in turn: room for three pages and no whole array, for a few small arrays too, and for everything. */
const CACHES = [{ pages: 3 * 4096, whole: 0 }, { pages: 3 * 4096, whole: 20_000 }, { ...CACHE_LIMITS }];

/** The same programs, with the warehouse opened anew after this share of their steps. */
export function interrupted(generate: (random: Random) => Program, share = 0.75) {
  return (random: Random): Program =>
    generate(random).map((step) => ({
      ...step,
      interruption: random.chance(share) ? random.pick(INTERRUPTIONS) : undefined,
      isUnread: random.chance(share / 1.5),
    }));
}

export const newFile = () => path.join(mkdtempSync(path.join(tmpdir(), 'iql-test-')), 'w.iqldb');

/** A stored warehouse, which is interrupted where its program says. */
export class StoredSubject extends Subject {
  /** A second handle, which has to catch up when its turn comes. */
  private resting?: Database;
  private checkpoints = 0;
  private interruptions = 0;
  private reopenings = 0;

  protected constructor(
    db: Database,
    protected readonly file: string,
    clock?: TestClock,
  ) {
    super(db, clock);
    drawRules();
  }

  static async create(): Promise<StoredSubject> {
    const file = newFile();
    const clock = new TestClock();
    return new StoredSubject(await open(file, { now: clock.now }), file, clock);
  }

  override async interrupt({ interruption }: Step): Promise<boolean> {
    if (!interruption) return false;
    if (ERASURES.includes(interruption)) {
      const db = interruption.endsWith('elsewhere') ? await open(this.file, { now: this.clock.now }) : this.db;
      if (interruption.startsWith('compact')) await db.compact();
      else for (const script of ['let swept = 0;', 'drop swept;']) await db.run(script);
      if (db !== this.db) await db.close();
      return false;
    }
    this.changeRules();
    Object.assign(CACHE_LIMITS, CACHES[this.reopenings++ % CACHES.length]);
    if (interruption === 'take turns') {
      [this.db, this.resting] = [this.resting ?? (await open(this.file, { now: this.clock.now })), this.db];
      return true;
    }
    if (interruption === 'checkpoint') await this.db.run(`let checkpoints = ${this.checkpoints++};`);
    await (interruption === 'kill' ? this.kill() : this.db.close());
    if (interruption === 'drop cache') sql(this.file, 'delete from cache');
    this.db = await open(this.file, { now: this.clock.now });
    return true;
  }

  /** Leaves the files as they are now, without whatever closing does to them. */
  private async kill(): Promise<void> {
    const left = [this.file, `${this.file}-wal`].filter(existsSync).map((file) => [file, readFileSync(file)] as const);
    await this.db.close();
    await this.resting?.close();
    this.resting = undefined;
    for (const [file, bytes] of left) writeFileSync(file, bytes);
  }

  /** What was cached under some rules must be right, or be ignored, under others. */
  protected changeRules(): void {
    drawRules(++this.interruptions);
  }

  override async close(): Promise<void> {
    await this.db.close();
    await this.resting?.close();
    Object.assign(CACHE_LIMITS, CACHES.at(-1));
    rmSync(path.dirname(this.file), { recursive: true });
  }
}
