import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Node } from '../../plan/algebra/node.ts';
import type { Emit, Follower } from '../evaluator.ts';
import type { FeedFollower } from '../keeper.ts';
import type { Feed } from '../state/feed.ts';

/** Follows one definition of a view. */
export type Stage = FeedFollower<Node>;

/** If it `isLasting`, it gains a stage when its view is redefined. The earlier ones stay for as long as their views do. */
export class StagedFollower implements Follower {
  stages: Stage[] = [];

  constructor(
    readonly isLasting: boolean,
    readonly close: () => void,
  ) {}

  get last(): Stage {
    return this.stages[this.stages.length - 1];
  }

  get view(): ViewSchema {
    return this.last.view;
  }

  get feed(): Feed {
    return this.last.feed;
  }

  changes(emit: Emit): void {
    this.last.changes(emit);
  }
}
