import { toHost } from '../../core/conversions/to-host.ts';
import { resultRowType } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import type { Follower } from '../../engine/evaluator.ts';
import type { Store } from '../tables/store.ts';

export type Subscriber = (row: unknown, weight: number) => unknown;

/** The follower that gives the changes of a topic's view. */
export interface Following {
  readonly follower: Follower;
  /** Gives the form in which subscribers get a row. */
  readonly convert: ReturnType<typeof toHost>;
}

/** The subscribers to one name. They stay through redefinitions, and see a dropped view as empty. */
export interface Topic {
  readonly name: string;
  /** The array is replaced and never changed, so that a delivery keeps the subscribers that its own commit had. */
  subscriptions: readonly Subscription[];
  following: Following | null;
  /** Topics are told of a commit in the order in which they were made. */
  readonly rank: number;
  /** Whether the next commit will ask it for changes. */
  isDue: boolean;
}

interface Subscription {
  readonly subscriber: Subscriber;
  active: boolean;
}

/** The changes of one commit to one view, as rows and weights in turn, with the subscribers of that moment. */
interface Delivery {
  readonly subscriptions: readonly Subscription[];
  readonly changes: unknown[];
}

/** Takes a topic from one definition of its view to another. */
export interface Move {
  readonly following: Following | null;
  /** Tells subscribers, given the last changes under the old definition. */
  after(changes: Value[]): void;
}

/** Tells subscribers of the committed changes to views. */
export class Topics<S extends Store = Store> {
  protected readonly topics = new Map<string, Topic>();
  /** A subscriber is being called. */
  delivering = false;
  /** A commit failed after followers had given up their changes, so those must start again. */
  protected outOfStep = false;
  /** The topics that may have changes. A commit pays nothing for the others. */
  private readonly due: Topic[] = [];
  private isDueInOrder = true;
  private lastRank = 0;
  private readonly deliveries: Delivery[] = [];

  constructor(
    protected readonly database: S,
    private readonly reportError: (error: unknown) => void,
  ) {}

  /** There must be no uncommitted changes. It gives a function that ends the subscription. */
  add(name: string, subscriber: Subscriber): () => void {
    const topic = this.topics.get(name) ?? this.open(name);
    const subscription = { subscriber, active: true };
    topic.subscriptions = [...topic.subscriptions, subscription];
    return () => {
      if (!subscription.active) return;
      subscription.active = false;
      topic.subscriptions = topic.subscriptions.filter((other) => other !== subscription);
      if (topic.subscriptions.length > 0) return;
      this.topics.delete(name);
      this.end(topic);
    };
  }

  /** Takes the changes of a run that is about to commit, while the views that it replaces still exist. If `confirm` throws, nobody is told. */
  collect(confirm?: () => void, moves?: ReadonlyMap<Topic, Move>): void {
    if (this.due.length > 0 || moves) this.collectDue(confirm, moves);
    else confirm?.();
  }

  private collectDue(confirm?: () => void, moves?: ReadonlyMap<Topic, Move>): void {
    const { due } = this;
    const earlier = this.deliveries.length;
    try {
      if (moves) for (const topic of moves.keys()) this.makeDue(topic);
      if (!this.isDueInOrder) due.sort((a, b) => a.rank - b.rank);
      this.isDueInOrder = true;
      for (let i = 0; i < due.length; i++) {
        const topic = due[i];
        const move = moves?.get(topic);
        if (move) {
          move.after(changesOf(topic));
          this.switchTo(topic, move.following);
        } else this.post(topic);
      }
      this.dismissFed();
      confirm?.();
    } catch (error) {
      this.deliveries.length = earlier;
      this.outOfStep = true;
      for (const { following } of moves?.values() ?? []) following?.follower.close();
      throw error;
    }
  }

  /** To be called after a rollback. Followers that have given up changes which were never committed start again. */
  recover(): void {
    if (!this.outOfStep) return;
    this.outOfStep = false;
    for (const topic of this.topics.values()) {
      this.switchTo(topic, null);
      this.switchTo(topic, this.follow(topic.name));
    }
  }

  /** A subscriber may write. What that changes is delivered after the changes before it. */
  deliver(): void {
    if (this.deliveries.length > 0 && !this.delivering) this.deliverAll();
  }

  private deliverAll(): void {
    this.delivering = true;
    const { deliveries } = this;
    while (deliveries.length > 0) {
      // Unlike `shift`, `pop` keeps the array's room for the next commit.
      const { subscriptions, changes } = (deliveries.length === 1 ? deliveries.pop() : deliveries.shift()) as Delivery;
      for (let i = 0; i < subscriptions.length; i++) {
        const subscription = subscriptions[i];
        // A subscriber may change its rows, so only the last gets the originals.
        const isLast = i === subscriptions.length - 1;
        for (let at = 0; at < changes.length && subscription.active; at += 2) {
          try {
            const result = subscription.subscriber(
              isLast ? changes[at] : copyOf(changes[at]),
              changes[at + 1] as number,
            );
            if (result instanceof Promise) result.catch(this.reportError);
          } catch (error) {
            this.reportError(error);
          }
        }
      }
    }
    this.delivering = false;
  }

  /** Takes a topic's changes for its subscribers. */
  protected post(topic: Topic): void {
    const changes: unknown[] = changesOf(topic);
    for (let at = 0; at < changes.length; at += 2) changes[at] = topic.following?.convert(changes[at] as Value);
    if (changes.length > 0) this.send(topic, changes);
  }

  protected send({ subscriptions }: Topic, changes: unknown[]): void {
    this.deliveries.push({ subscriptions, changes });
  }

  /** For a topic whose last subscriber has left. */
  protected end(topic: Topic): void {
    this.switchTo(topic, null);
  }

  /** Closes the follower that the topic had. */
  protected switchTo(topic: Topic, following: Following | null): void {
    topic.following?.follower.close();
    topic.following = following;
    if (following?.follower.feed) following.follower.feed.onChange = () => this.makeDue(topic);
    if (following) this.makeDue(topic);
  }

  protected follow(name: string): Following | null {
    const view = this.database.declarations.views.get(name);
    if (!view) return null;
    return { follower: this.database.follow(view, true), convert: toHost(resultRowType(view.definition.type)) };
  }

  private open(name: string): Topic {
    const topic = { name, subscriptions: [], following: null, rank: ++this.lastRank, isDue: false };
    this.switchTo(topic, this.follow(name));
    this.topics.set(name, topic);
    return topic;
  }

  private makeDue(topic: Topic): void {
    const { due } = this;
    if (topic.isDue) return;
    if (due.length > 0 && due[due.length - 1].rank > topic.rank) this.isDueInOrder = false;
    due.push(topic);
    topic.isDue = true;
  }

  /** Only the topics whose followers cannot say when they have changes stay due. */
  private dismissFed(): void {
    const { due } = this;
    let kept = 0;
    for (let i = 0; i < due.length; i++) {
      const { following } = due[i];
      if (following === null || following.follower.feed) due[i].isDue = false;
      else due[kept++] = due[i];
    }
    while (due.length > kept) due.pop();
  }
}

export function changesOf({ following }: Topic): Value[] {
  const follower = following?.follower;
  if (follower?.feed) return follower.feed.drain();
  return follower ? askedOf(follower) : [];
}

function copyOf(row: unknown): unknown {
  if (typeof row !== 'object' || row === null) return row;
  if (Array.isArray(row)) return row.map(copyOf);
  const copy: Record<string, unknown> = { ...row };
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = copyOf(copy[name]);
  return copy;
}

function askedOf(follower: Follower): Value[] {
  const changes: Value[] = [];
  follower.changes((element, weight) => changes.push(element, weight));
  return changes;
}
