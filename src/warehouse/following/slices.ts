import { performance } from 'node:perf_hooks';

/** A poll ends with the source transaction that brings it to a number of changes within these bounds. */
const FEWEST_CHANGES = 200;
const MOST_CHANGES = 20_000;
/** How long a poll should keep the event loop busy. */
const SLICE_MILLISECONDS = 15;

/** Cuts a log's backlog into polls, each sized by what the one before it cost. */
export class Slices {
  private limit: number;

  /** If nothing else needs the event loop, the largest slices are best, since they spare commits. */
  constructor(private readonly isAlone = false) {
    this.limit = isAlone ? MOST_CHANGES : FEWEST_CHANGES;
  }

  /** Gives whether the log has more. */
  async take(poll: (limit: number) => Promise<{ isBehind: boolean }>): Promise<boolean> {
    const before = performance.eventLoopUtilization();
    const { isBehind } = await poll(this.limit);
    if (this.isAlone) return isBehind;
    // The next backlog may be of dearer changes, so it starts small again.
    const factor = isBehind ? SLICE_MILLISECONDS / performance.eventLoopUtilization(before).active : 0;
    this.limit = clamp(Math.round(this.limit * clamp(factor, 0.5, 1.5)), FEWEST_CHANGES, MOST_CHANGES);
    return isBehind;
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
