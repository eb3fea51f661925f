// A feed gets a view's changes once for each commit, as core values. It keeps a backlog, and a partition of rows and
// readers for each set of fields that is filtered on. Every consumer but a subscriber is a `ChangeReader` on it, which
// merges what it has not yet been asked for.

import type { Type } from '../../core/typed/type.ts';
import { same, type Value } from '../../core/values/value.ts';
import { ChangeReader, type ReaderSource, rowsIn } from './change-reader.ts';
import type { CommitId } from './commit-ids.ts';
import { type Filter, filterOf, keyOf, type Where } from './filter.ts';
import { Partition } from './partition.ts';
import type { Weighted } from './value-map.ts';
import type { Delta, ViewCommit } from './view-commit.ts';

export const FEED_LIMITS = {
  /** The backlog, from which a reader goes on, has at most so many commits and rows. */
  commits: 1000,
  rows: 100_000,
  /** A feed or an index outlives its last reader by this long, since that one may come back. */
  lingerMs: 60_000,
  /** At most so many of a view's indexes are kept without a reader. */
  idleIndexes: 4,
};

export interface ReaderOptions {
  readonly where?: Where;
  /** Unless the reader can go on from this commit, its first one is whole. */
  readonly after?: CommitId;
  /** The reader starts at the present, and takes every change soon. So it has no bound, and needs no backlog. */
  readonly keepsUp?: boolean;
}

/** What a feed needs of the view that it follows. */
export interface FeedSource {
  /** The id of the view's present state, which is `last` or later. It is later if the view `hasChanged`. */
  idAfter(last: CommitId, hasChanged: boolean): CommitId;
  /** All rows. If `inOrder`, they are as the view's value has them. */
  contents(inOrder: boolean): Weighted;
  /** Hears that so many readers have fallen too far behind, and must start again. */
  overflowed(readers: number): void;
  release(): void;
}

interface Seat {
  readonly where: Where;
  readonly partition: Partition;
  readonly key: Value;
}

/** The commits of one view, for all its readers. */
export class CommitFeed implements ReaderSource {
  private readonly seats = new Map<ChangeReader, Seat>();
  /** They are named by their positions. */
  private readonly partitions = new Map<string, Partition>();
  /** Each id that a reader may go on from, in order, with the changes since the one before. */
  private backlog: ViewCommit[] = [];
  private backlogRows = 0;
  private keepsBacklog = false;
  private last: CommitId = 0;
  private overflows = 0;
  private timer: NodeJS.Timeout | null = null;

  constructor(
    private type: Type,
    private readonly source: FeedSource,
  ) {}

  open({ where = {}, after, keepsUp = false }: ReaderOptions): ChangeReader {
    const reader = new ChangeReader(this, keepsUp);
    const filter = filterOf(where, this.type);
    this.seat(reader, { ...where }, filter);
    if (keepsUp) return reader;
    this.keepsBacklog = true;
    this.present();
    const start = after === undefined ? -1 : this.backlog.findLastIndex(({ commit }) => commit === after);
    if (start < 0) reader.restart();
    else {
      for (const commit of this.backlog.slice(start + 1)) {
        const changes = matching(commit.changes, filter);
        if (changes.length > 0) reader.push({ ...commit, changes });
      }
    }
    return reader;
  }

  /** Whether a reader can go on from this commit. */
  remembers(id: CommitId | undefined): boolean {
    return id !== undefined && this.backlog.some(({ commit }) => commit === id);
  }

  /** Starts a reader at the present, with no backlog. When it `needsRead`, it is of no more use. */
  openAtPresent(): ChangeReader {
    const reader = new ChangeReader(this, false);
    this.seat(reader, {}, filterOf({}, this.type));
    return reader;
  }

  whole(reader: ChangeReader): ViewCommit {
    const { partition, key } = this.seats.get(reader) as Seat;
    const { source, type } = this;
    const changes =
      partition.positions.length === 0 ? source.contents(true) : partition.rowsAt(key, () => source.contents(false));
    return { commit: this.present(), whole: true, type, changes, former: null };
  }

  remove(reader: ChangeReader): void {
    const seat = this.seats.get(reader);
    if (!seat) return;
    this.seats.delete(reader);
    seat.partition.remove(seat.key, reader);
    if (!seat.partition.isIdle) return;
    this.dropIdle(FEED_LIMITS.idleIndexes);
    if (this.seats.size === 0) clearTimeout(this.timer ?? undefined);
    else if (this.timer) return;
    this.timer = setTimeout(this.sweep, FEED_LIMITS.lingerMs).unref();
  }

  /** All the readers that one commit leaves behind are reported together, once it has ended. */
  noteOverflow(): void {
    if (this.overflows++ > 0) return;
    queueMicrotask(() => {
      this.source.overflowed(this.overflows);
      this.overflows = 0;
    });
  }

  /** Takes in what has just been committed. It calls no code but the readers' `onReady`. */
  publish({ type, changes, former }: Delta): void {
    const commit = this.source.idAfter(this.last, true);
    this.last = commit;
    if (former) {
      this.retype(commit, type, changes, former.changes);
      return;
    }
    const all: ViewCommit = { commit, whole: false, type, changes, former };
    this.remember(all);
    for (const partition of this.partitions.values()) {
      for (const [readers, part] of partition.apply(changes)) {
        const theirs = part === changes ? all : { commit, whole: false, type, changes: part, former };
        for (const reader of readers) reader.push(theirs);
      }
    }
  }

  /** For when changes have been missed. Every reader starts again, with rows of this type. */
  restart(type: Type): void {
    this.last = this.source.idAfter(this.last, true);
    this.reseat(type);
    for (const reader of this.seats.keys()) if (!reader.keepsUp) reader.restart();
  }

  /** Ends every reader. */
  close(): void {
    for (const reader of [...this.seats.keys()]) reader.end();
    clearTimeout(this.timer ?? undefined);
    this.partitions.clear();
    this.backlog = [];
    this.source.release();
  }

  private readonly sweep = (): void => {
    this.timer = null;
    if (this.seats.size === 0) this.close();
    else this.dropIdle(0);
  };

  private dropIdle(kept: number): void {
    const idle = [...this.partitions].filter(([, partition]) => partition.isIdle);
    for (const [name] of idle.slice(0, Math.max(0, idle.length - kept))) this.partitions.delete(name);
  }

  private seat(reader: ChangeReader, where: Where, { positions, key }: Filter): void {
    const name = positions.join();
    const partition = this.partitions.get(name) ?? new Partition(positions);
    this.partitions.set(name, partition);
    partition.add(key, reader);
    this.seats.set(reader, { where, partition, key });
  }

  /** Gives the id of the present state, from which a reader can then go on. */
  present(): CommitId {
    const commit = this.source.idAfter(this.last, false);
    this.last = commit;
    if (this.backlog.at(-1)?.commit !== commit)
      this.remember({ commit, whole: false, type: this.type, changes: [], former: null });
    return commit;
  }

  private remember(commit: ViewCommit): void {
    if (!this.keepsBacklog) return;
    const { backlog } = this;
    backlog.push(commit);
    this.backlogRows += rowsIn(commit);
    while (backlog.length > FEED_LIMITS.commits + 1 || this.backlogRows > FEED_LIMITS.rows) {
      this.backlogRows -= rowsIn(backlog[0]);
      // Nobody goes on from before the first commit, so its id is of use without its rows.
      if (backlog.length > FEED_LIMITS.commits + 1 || backlog[0].changes.length === 0) backlog.shift();
      else backlog[0] = { ...backlog[0], changes: [] };
    }
  }

  private retype(commit: CommitId, type: Type, entering: Weighted, leaving: Weighted): void {
    const formerType = this.type;
    const left = this.partsOf(leaving);
    this.reseat(type);
    const entered = this.partsOf(entering);
    for (const reader of this.seats.keys()) {
      const former = { type: formerType, changes: left.get(reader) ?? [] };
      reader.push({ commit, whole: false, type, changes: entered.get(reader) ?? [], former });
    }
  }

  private partsOf(changes: Weighted): Map<ChangeReader, Weighted> {
    const parts = new Map<ChangeReader, Weighted>();
    for (const partition of this.partitions.values()) {
      partition.forgetRows();
      for (const [readers, part] of partition.apply(changes)) for (const reader of readers) parts.set(reader, part);
    }
    return parts;
  }

  /** Forgets the past, and reads each filter anew. A reader whose filter does not fit the type fails. */
  private reseat(type: Type): void {
    this.type = type;
    this.partitions.clear();
    [this.backlog, this.backlogRows] = [[], 0];
    this.remember({ commit: this.last, whole: false, type, changes: [], former: null });
    for (const [reader, { where, partition, key }] of [...this.seats]) {
      try {
        this.seat(reader, where, filterOf(where, type));
        partition.remove(key, reader);
      } catch (error) {
        reader.end(error);
      }
    }
  }
}

function matching(changes: Weighted, { positions, key }: Filter): Weighted {
  if (positions.length === 0) return changes;
  const part: Value[] = [];
  for (let at = 0; at < changes.length; at += 2)
    if (same(keyOf(changes[at], positions), key)) part.push(changes[at], changes[at + 1]);
  return part;
}
