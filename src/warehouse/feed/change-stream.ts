import type { ChangeReader } from './change-reader.ts';
import type { ViewCommit } from './view-commit.ts';

export interface StreamOptions<T> {
  /** Calls `work` inside a read of the warehouse with nothing uncommitted: at once if it can, or else when it can. */
  read<R>(work: () => R): R | Promise<R>;
  convert(commit: ViewCommit): T;
  /** Gives what is thrown in place of a failure. */
  explain?(error: unknown): unknown;
  readonly signal?: AbortSignal;
}

const DONE = { done: true, value: undefined } as const;

/** Readers that share a signal share one listener, since a signal searches its listeners whenever one comes or goes. */
const stoppers = new WeakMap<AbortSignal, Set<() => void>>();

function onAbort(signal: AbortSignal, stop: () => void): () => void {
  const all = stoppers.get(signal) ?? new Set();
  if (!stoppers.has(signal)) {
    stoppers.set(signal, all);
    signal.addEventListener('abort', stopAll);
  }
  all.add(stop);
  return () => {
    if (!all.delete(stop) || all.size > 0) return;
    stoppers.delete(signal);
    signal.removeEventListener('abort', stopAll);
  };
}

function stopAll(this: AbortSignal): void {
  for (const stop of [...(stoppers.get(this) ?? [])]) stop();
}

/**
 * A reader's commits as an async iterator. It is no generator, because `return` must end one that waits for a commit.
 * `open` is called through `read`, and if that is at once, the constructor throws what it throws.
 */
export class ChangeStream<T> implements AsyncIterableIterator<T> {
  private reader: ChangeReader | null = null;
  private isStopped = false;
  private wake = () => {};
  private forgetSignal = () => {};
  /** What must end before the next call of `next` may start. */
  private turn: Promise<unknown> | null = null;
  private failure: unknown = null;

  constructor(
    open: () => ChangeReader,
    private readonly options: StreamOptions<T>,
  ) {
    const { signal } = options;
    const opening = options.read(() => {
      if (this.isStopped) return;
      this.reader = open();
      this.reader.onReady = () => {
        if (this.reader?.hasEnded && !this.reader.isReady) this.forgetSignal();
        this.wake();
      };
    });
    if (opening instanceof Promise) this.hold(opening.catch((error) => (this.failure = error)));
    if (signal?.aborted) this.stop();
    else if (signal) this.forgetSignal = onAbort(signal, () => this.stop());
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<T, undefined>> {
    const result = this.turn ? this.turn.then(() => this.advance()) : this.advance();
    this.hold(result);
    return result;
  }

  async return(): Promise<IteratorResult<T, undefined>> {
    this.stop();
    return DONE;
  }

  private hold(work: Promise<unknown>): void {
    const release = () => {
      if (this.turn === turn) this.turn = null;
    };
    const turn: Promise<void> = work.then(release, release);
    this.turn = turn;
  }

  private async advance(): Promise<IteratorResult<T, undefined>> {
    const { reader, options } = this;
    try {
      if (this.failure && !this.isStopped) throw this.failure;
      while (reader && !this.isStopped) {
        const commit = reader.needsRead ? await options.read(() => reader.take()) : reader.take();
        if (this.isStopped) break;
        if (commit && saysAnything(commit)) return { done: false, value: options.convert(commit) };
        if (reader.isReady) continue;
        if (reader.hasEnded) break;
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
      }
    } catch (error) {
      // A read that waited may find that the warehouse has been closed, which is an ordinary end.
      const wasClosed = this.isStopped || (error as { code?: unknown } | null)?.code === 'closed';
      this.stop();
      if (!wasClosed) throw options.explain?.(error) ?? error;
    }
    this.stop();
    return DONE;
  }

  private stop(): void {
    this.isStopped = true;
    this.forgetSignal();
    this.reader?.close();
    this.reader = null;
    this.wake();
  }
}

function saysAnything({ whole, changes, former }: ViewCommit): boolean {
  return whole || changes.length > 0 || (former !== null && former.changes.length > 0);
}
