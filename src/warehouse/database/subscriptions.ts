import type { ViewSchema } from '../../core/typed/schema.ts';
import { readsTime } from '../../core/typed/time.ts';
import { isCollection, NEVER, resultRowType, showName, showType, type Type } from '../../core/typed/type.ts';
import { unchanged, type Value } from '../../core/values/value.ts';
import { eachOfView } from '../../engine/evaluator.ts';
import { Feed } from '../../engine/state/feed.ts';
import { isUnstored } from '../../plan/plan.ts';
import { type ChangeReader, READER_LIMITS } from '../feed/change-reader.ts';
import { CommitFeed, type ReaderOptions } from '../feed/commit-feed.ts';
import { type CommitId, newLocalId } from '../feed/commit-ids.ts';
import { converterOf } from '../feed/converter.ts';
import { DirectRows } from '../feed/direct-rows.ts';
import { filterOf } from '../feed/filter.ts';
import type { Weighted } from '../feed/value-map.ts';
import type { Delta, Rows } from '../feed/view-commit.ts';
import { changesOf, type Following, type Move, type Topic, Topics } from '../transactions/topics.ts';
import type { Database } from './database.ts';
import { viewOrMirror } from './mirrors.ts';

/** No name that a script declares starts so. The name of a loose topic is this, and that of a view or table. */
const LOOSE = '\0';

/**
 * Topics whose views may be redefined or dropped. Each takes its view's changes once, as core values, for its
 * subscribers and for the feed that its readers share.
 */
export class Subscriptions extends Topics<Database> {
  /** The followers of topics that have ended, until `closeEnded`. */
  private readonly ended: Following[] = [];
  /** Each feed holds its topic by a subscription that does nothing. */
  private readonly feeds = new Map<Topic, CommitFeed>();
  /** What the feeds get if the commit succeeds. */
  private readonly staged: [CommitFeed, Delta][] = [];
  /** The id of the present state in this process alone, or 0 until one is needed. */
  private localId: CommitId = 0;

  /** Those of the warehouse's mirror, if it has one. */
  mirrored: Subscriptions | null = null;
  /** For a mirror, those of the warehouse that it shows. */
  original: Subscriptions | null = null;

  /** Calls `work` with a database that has no uncommitted changes. A reader may start again in the midst of a run. */
  committed = <T>(work: (database: Database) => T): T => work(this.database);

  get areAny(): boolean {
    return this.topics.size > 0;
  }

  /**
   * Starts a reader of a declared view's commits. It comes inside a read of the warehouse, with nothing uncommitted.
   * A warehouse and its mirror may each have a feed, and the reader joins the one that it can go on from.
   */
  reader(name: string, options: ReaderOptions = {}): ChangeReader {
    const feeds = [this.original, this, this.mirrored].map((it) => it?.feedOf(name));
    const feed = feeds.find((it) => it?.remembers(options.after)) ?? feeds[0] ?? feeds[1];
    if (feed) return feed.open(options);
    // A filter that is refused must leave no feed behind.
    filterOf(options.where ?? {}, rowTypeOf(this.database.declarations.views.get(name)));
    return this.openFeed(name).open(options);
  }

  /** The id of a view's present state, as its readers know it. It comes where `reader` does. */
  commitOf(view: ViewSchema): CommitId {
    return this.feedOf(view.name)?.present() ?? this.idOf(view, 0, false);
  }

  /**
   * Starts a reader of a view or table, whose user can compare for itself. So nothing is read or kept in memory for it.
   * Where the difference would take all rows, as after a redefinition or another process's checkpoint, it `needsRead`.
   */
  looseReader(name: string): ChangeReader {
    return (this.feedOf(LOOSE + name) ?? this.openFeed(LOOSE + name)).openAtPresent();
  }

  /** Ends all readers. */
  closeFeeds(): void {
    for (const feed of [...this.feeds.values()]) feed.close();
  }

  override deliver(): void {
    super.deliver();
    this.mirrored?.deliver();
  }

  override collect(confirm?: () => void): void {
    if (this.ended.length > 0) this.closeEnded();
    if (this.staged.length > 0) this.staged.length = 0;
    super.collect(confirm, this.database.declaresAnything ? this.prepareMoves() : undefined);
    this.publish();
  }

  /** Views that are about to be thrown away cannot be followed. `across` starts the followers again. */
  override recover(): void {
    if (!this.database.loader?.isBroken) super.recover();
  }

  /** Calls `replacement`, which replaces every table and view, and tells of the difference if the old views can be read. */
  across(replacement: () => void, mayDiffer: boolean, areReadable: boolean): void {
    const compares = mayDiffer && areReadable;
    const topics = [...this.topics.values()];
    const before = topics.map((topic) => {
      const leaving = compares && !isLoose(topic) ? this.contentsOf(topic.following, -1) : null;
      this.switchTo(topic, null);
      return leaving;
    });
    replacement();
    this.outOfStep = false;
    this.staged.length = 0;
    for (const [i, topic] of topics.entries()) {
      this.switchTo(topic, this.follow(topic.name));
      const leaving = before[i];
      if (leaving) this.announce(topic, difference(leaving, this.contentsOf(topic.following, 1)));
    }
    this.publish();
    for (const [topic, feed] of mayDiffer ? this.feeds : [])
      if (!areReadable || isLoose(topic)) feed.restart(rowTypeOf(topic.following?.follower.view));
  }

  /** Comes within a transaction of the stored warehouse. */
  closeEnded(): void {
    for (const { follower } of this.ended.splice(0)) follower.close();
  }

  /** Closing a follower may read pages, and between transactions another process may have replaced those. */
  protected override end(topic: Topic): void {
    if (this.database.loader && topic.following) {
      this.ended.push(topic.following);
      topic.following = null;
    } else super.end(topic);
  }

  /** Brings back into memory what `follow` did. */
  readAll(): void {
    for (const topic of this.topics.values()) if (topic.following && !isLoose(topic)) this.bringIn(topic.following);
  }

  /**
   * Another process may replace a stored view's pages, and `across` must then still read what the view was. So all that
   * reading it touches is brought into memory now, and stays.
   */
  protected override follow(name: string): Following | null {
    if (isLoose({ name })) {
      const view = this.viewOf(name);
      return view ? { follower: this.database.follow(view), convert: unchanged } : null;
    }
    const plain = super.follow(name);
    const following = plain && { ...plain, convert: converterOf(rowTypeOf(plain.follower.view)) };
    const { loader } = this.database;
    if (!following || !loader) return following;
    const { follower } = following;
    const [close, unpin] = [follower.close.bind(follower), loader.pin()];
    follower.close = () => {
      close();
      unpin();
    };
    try {
      this.bringIn(following);
    } catch (error) {
      follower.close();
      throw error;
    }
    return following;
  }

  protected override post(topic: Topic): void {
    const feed = topic.following?.follower.feed;
    const isShared = this.feeds.size > 0 && this.feeds.has(topic);
    const rows = isShared ? null : (feed?.bypass as DirectRows | null | undefined)?.drain();
    if (rows) this.send(topic, rows);
    else this.postValues(topic, feed, isShared);
  }

  /** Readers need core values. Without them, a feed that has had a change is bypassed from then on, if it can be. */
  private postValues(topic: Topic, feed: Feed | undefined, isShared: boolean): void {
    const view = topic.following?.follower.view;
    const isBypassed = feed?.shown && !feed.bypass && !feed.isEmpty;
    if (isShared) this.announce(topic, { type: rowTypeOf(view), changes: changesOf(topic), former: null });
    else super.post(topic);
    if (feed && isShared) feed.bypass = null;
    else if (isBypassed) feed.bypass = DirectRows.of(feed, rowTypeOf(view));
  }

  private announce(topic: Topic, delta: Delta): void {
    const { former } = delta;
    if (!former && delta.changes.length === 0) return;
    const feed = this.feeds.get(topic);
    if (feed) this.staged.push([feed, delta]);
    if (feed && topic.subscriptions.length === 1) return;
    this.send(topic, former ? netted(converted(former).concat(converted(delta))) : converted(delta));
  }

  /** Feeds hear of a commit at once, so that a reader that starts before the subscribers are told does not get it twice. */
  private publish(): void {
    this.localId = 0;
    if (this.staged.length > 0) this.publishStaged();
  }

  private publishStaged(): void {
    for (const [feed, delta] of this.staged.splice(0)) feed.publish(delta);
  }

  private feedOf(name: string): CommitFeed | undefined {
    const topic = this.topics.get(name);
    return topic && this.feeds.get(topic);
  }

  private openFeed(name: string): CommitFeed {
    const unsubscribe = this.add(name, () => {});
    const topic = this.topics.get(name) as Topic;
    const feed = new CommitFeed(rowTypeOf(topic.following?.follower.view), {
      idAfter: (last, hasChanged) => this.idOf(topic.following?.follower.view, last, hasChanged),
      overflowed: (readers) => {
        if (!isLoose(topic)) this.database.original.notices.tell(overflowNotice(name, readers));
      },
      contents: (inOrder) => this.committed((database) => rowsOf(database, name, inOrder)),
      release: () => {
        this.feeds.delete(topic);
        unsubscribe();
      },
    });
    this.feeds.set(topic, feed);
    return feed;
  }

  /** Each process has its own time, so a stored commit does not say what a view that reads the time holds. */
  private idOf(view: ViewSchema | undefined, last: CommitId, hasChanged: boolean): CommitId {
    const { original } = this;
    // A mirror in memory has the original's last commit whenever it starts a feed or takes a change in, so it uses that id.
    if (original && !original.database.persistence && !(view && readsTime(view)))
      return hasChanged || last === 0 ? original.idOf(view, last, hasChanged) : last;
    const stored = this.database.persistence?.commitId ?? 0;
    const least = hasChanged ? last + 1 : Math.max(last, 1);
    if (stored >= least && !(view && readsTime(view))) return stored;
    if (this.localId < least) this.localId = newLocalId(Math.max(last, stored));
    return this.localId;
  }

  /** Where a follower has not gone on with its view's new definition, subscribers see the old contents leave, and the new ones enter. */
  private prepareMoves(): Map<Topic, Move> {
    const moves = new Map<Topic, Move>();
    try {
      for (const topic of this.topics.values()) {
        const view = this.viewOf(topic.name);
        if (topic.following?.follower.view === view) {
          if (topic.following && !isLoose(topic)) this.bringInIfMoved(topic.following);
          continue;
        }
        const following = this.follow(topic.name);
        if (isLoose(topic)) {
          moves.set(topic, { following, after() {} });
          this.feeds.get(topic)?.restart(rowTypeOf(following?.follower.view));
          continue;
        }
        const after = (last: Value[]) => {
          const changes = last.concat(leaving.changes);
          this.announce(topic, difference({ type: leaving.type, changes }, entering));
        };
        moves.set(topic, { following, after });
        const [leaving, entering] = [this.contentsOf(topic.following, -1), this.contentsOf(following, 1)];
      }
    } catch (error) {
      for (const { following } of moves.values()) following?.follower.close();
      throw error;
    }
    return moves;
  }

  private viewOf(topic: string): ViewSchema | undefined {
    const { declarations } = this.database;
    if (!isLoose({ name: topic })) return declarations.views.get(topic);
    const view = viewOrMirror(declarations, topic.slice(LOOSE.length));
    return view && this.database.canAsk(view) ? view : undefined;
  }

  private contentsOf(following: Following | null, sign: number): Rows {
    const changes: Value[] = [];
    if (following)
      eachOfView(this.database.unchecked, following.follower.view, (element, weight) =>
        changes.push(element, sign * weight),
      );
    return { type: rowTypeOf(following?.follower.view), changes };
  }

  /** A stored view's rows were decoded under its former definition, or else by the feed. */
  private bringInIfMoved(following: Following): void {
    const { loader, committed, plans } = this.database;
    const { view } = following.follower;
    if (!loader || view === committed.views.get(view.name)) return;
    if (isUnstored(plans.ofView(view))) this.bringIn(following);
    else loader.loadWhole(view);
  }

  /** Reading the view decodes its texts. */
  private bringIn(following: Following): void {
    this.database.loader?.loadWhole(following.follower.view);
    eachOfView(this.database.unchecked, following.follower.view, () => {});
  }
}

function rowsOf(database: Database, name: string, inOrder: boolean): Weighted {
  const view = database.declarations.views.get(name);
  const changes: Value[] = [];
  if (view && inOrder) {
    database.checkView(view);
    const value = database.valueOfView(view);
    for (const row of isCollection(view.definition.type) ? ((value ?? []) as Value[]) : [value]) changes.push(row, 1);
  } else if (view) eachOfView(database.unchecked, view, (element, weight) => changes.push(element, weight));
  return changes;
}

function overflowNotice(view: string, readers: number): string {
  const who = readers === 1 ? `a reader of ${showName(view)} has` : `${readers} readers of ${showName(view)} have`;
  const rows = READER_LIMITS.rows.toLocaleString('en-US');
  return `${who} fallen more than ${rows} rows behind, and will get all rows anew; end any reader that is no longer read`;
}

function isLoose({ name }: Pick<Topic, 'name'>): boolean {
  return name.startsWith(LOOSE);
}

function rowTypeOf(view: ViewSchema | undefined): Type {
  const type = view?.definition.type ?? NEVER;
  return resultRowType(type);
}

function difference(leaving: Rows, entering: Rows): Delta {
  const { type } = entering;
  if (showType(leaving.type) === showType(type))
    return { type, changes: summed(leaving.changes, entering.changes), former: null };
  return { type, changes: summed(entering.changes), former: { type: leaving.type, changes: summed(leaving.changes) } };
}

function summed(...lists: Weighted[]): Weighted {
  const feed = new Feed();
  for (const list of lists) for (let at = 0; at < list.length; at += 2) feed.add(list[at], list[at + 1] as number);
  return feed.drain();
}

function converted({ type, changes }: Rows): unknown[] {
  const convert = converterOf(type);
  const copy: unknown[] = changes.slice();
  for (let at = 0; at < copy.length; at += 2) copy[at] = convert(changes[at]);
  return copy;
}

/** The old and the new rows may have different types, so they are compared as the subscriber sees them. */
function netted(changes: readonly unknown[]): unknown[] {
  const totals = new Map<string, [row: unknown, weight: number]>();
  for (let at = 0; at < changes.length; at += 2) {
    const key = JSON.stringify(changes[at], (_, value) =>
      typeof value === 'bigint' || typeof value === 'string' ? `${typeof value} ${value}` : value,
    );
    totals.set(key, [changes[at], (totals.get(key)?.[1] ?? 0) + (changes[at + 1] as number)]);
  }
  return [...totals.values()].filter(([, weight]) => weight !== 0).flat(1);
}
