import type { ViewSchema } from '../core/schema.ts';
import { isCollection } from '../core/type.ts';
import type { Follower } from '../engine/evaluator.ts';
import { toHost } from '../values/to-host.ts';
import type { Store } from './store.ts';

export type Subscriber = (row: unknown, weight: number) => void;

/** A view as it is defined now, and how its changes are had. */
export interface Following {
  readonly view: ViewSchema;
  readonly follower: Follower;
  readonly convert: ReturnType<typeof toHost>;
}

/** The subscribers to one name. They stay through redefinitions, and see a dropped view as empty. */
export interface Topic {
  readonly name: string;
  /** Replaced, never changed, so that a delivery keeps those of its own commit. */
  subscriptions: readonly Subscription[];
  following: Following | null;
}

interface Subscription {
  readonly subscriber: Subscriber;
  active: boolean;
}

/** Rows and weights in turn, for those who had subscribed when they were committed. */
interface Delivery {
  readonly subscriptions: readonly Subscription[];
  readonly changes: unknown[];
}

/** Takes a topic from one definition of its view to another. */
export interface Move {
  readonly following: Following | null;
  /** What subscribers are told, given the last changes under the old definition. */
  after(changes: unknown[]): unknown[];
}

/** Tells subscribers of the committed changes to views. */
export class Topics<S extends Store = Store> {
  protected topics: Topic[] = [];
  protected readonly deliveries: Delivery[] = [];
  private delivering = false;
  protected outOfStep = false;

  constructor(
    protected readonly database: S,
    private readonly reportError: (error: unknown) => void,
  ) {}

  /** Nothing may be uncommitted. */
  add(name: string, subscriber: Subscriber): () => void {
    const topic = this.topics.find((existing) => existing.name === name) ?? {
      name,
      subscriptions: [],
      following: this.follow(name),
    };
    if (topic.subscriptions.length === 0) this.topics.push(topic);
    const subscription = { subscriber, active: true };
    topic.subscriptions = [...topic.subscriptions, subscription];
    return () => {
      if (!subscription.active) return;
      subscription.active = false;
      topic.subscriptions = topic.subscriptions.filter((other) => other !== subscription);
      if (topic.subscriptions.length > 0) return;
      topic.following?.follower.close();
      this.topics = this.topics.filter((other) => other !== topic);
    };
  }

  /** Takes the changes of a run that is about to commit, while the views that it replaces still exist. If `confirm` throws, nobody is told. */
  collect(confirm?: () => void, moves?: ReadonlyMap<Topic, Move>): void {
    const { topics } = this;
    const earlier = this.deliveries.length;
    try {
      for (let i = 0; i < topics.length; i++) {
        const topic = topics[i];
        let changes: unknown[] = [];
        const { following } = topic;
        following?.follower.changes((element, weight) => changes.push(following.convert(element), weight));
        const move = moves?.get(topic);
        if (move) {
          changes = move.after(changes);
          following?.follower.close();
          topic.following = move.following;
        }
        if (changes.length > 0) this.deliveries.push({ subscriptions: topic.subscriptions, changes });
      }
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
    for (const topic of this.topics) {
      topic.following?.follower.close();
      topic.following = this.follow(topic.name);
    }
  }

  /** A subscriber may write. What that changes is delivered after the changes before it. */
  deliver(): void {
    if (this.delivering) return;
    this.delivering = true;
    for (let delivery = this.deliveries.shift(); delivery; delivery = this.deliveries.shift()) {
      const { subscriptions, changes } = delivery;
      for (const subscription of subscriptions) {
        for (let at = 0; at < changes.length && subscription.active; at += 2) {
          try {
            subscription.subscriber(changes[at], changes[at + 1] as number);
          } catch (error) {
            this.reportError(error);
          }
        }
      }
    }
    this.delivering = false;
  }

  protected follow(name: string): Following | null {
    const view = this.database.declarations.views.get(name);
    if (!view) return null;
    const { type } = view.definition;
    return {
      view,
      follower: this.database.evaluator.follow(view),
      convert: toHost(isCollection(type) ? type.element : type),
    };
  }
}
