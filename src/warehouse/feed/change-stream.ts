import { Failure } from '../../core/values/failure.ts';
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

interface Call {
  readonly answer: (result: unknown) => void;
  later: Call | null;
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
  /** The streams that have something for a waiting call. They are served together, once the commit has ended. */
  private static due: ChangeStream<unknown>[] = [];
  private reader: ChangeReader | null = null;
  private isStopped = false;
  /** A read of the warehouse has yet to answer. */
  private isReading = false;
  /** The first call of `next` that has no answer yet, and through it the later ones. */
  private call: Call | null = null;
  private failure: unknown = null;
  private forgetSignal = () => {};

  constructor(
    open: () => ChangeReader,
    private readonly options: StreamOptions<T>,
  ) {
    const { signal } = options;
    this.read(() => {
      this.reader = open();
      this.reader.onReady = () => this.onReady();
    });
    if (signal?.aborted) this.stop();
    else if (signal) this.forgetSignal = onAbort(signal, () => this.stop());
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<T, undefined>> {
    return new Promise((resolve) => {
      const call = { answer: resolve, later: null } as Call;
      let last = this.call;
      while (last?.later) last = last.later;
      if (last) last.later = call;
      else this.call = call;
      this.serve();
    });
  }

  async return(): Promise<IteratorResult<T, undefined>> {
    this.stop();
    return DONE;
  }

  private static serveDue(): void {
    const { due } = ChangeStream;
    ChangeStream.due = [];
    for (const stream of due) stream.serve();
  }

  private onReady(): void {
    if (this.reader?.hasEnded && !this.reader.isReady) this.forgetSignal();
    if (this.call && ChangeStream.due.push(this) === 1) void Promise.resolve().then(ChangeStream.serveDue);
  }

  /** Answers as many calls as it can. */
  private serve(): void {
    while (this.call && !this.isReading) {
      const { reader, failure } = this;
      try {
        if (failure) {
          this.answer(Promise.reject(this.options.explain?.(failure) ?? failure));
          this.stop();
        } else if (!reader) this.answer(DONE);
        else if (reader.needsRead) this.read(() => this.give(reader.take()));
        else if (reader.isReady) this.give(reader.take());
        else if (reader.hasEnded) this.stop();
        else return;
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private give(commit: ViewCommit | null): void {
    if (commit && saysAnything(commit)) this.answer({ done: false, value: this.options.convert(commit) });
  }

  private answer(result: unknown): void {
    const { answer, later } = this.call as Call;
    this.call = later;
    answer(result);
  }

  private read(work: () => void): void {
    const resume = () => {
      this.isReading = false;
      this.serve();
    };
    let reading: unknown;
    this.isReading = true;
    try {
      reading = this.options.read(() => {
        if (!this.isStopped) work();
      });
    } finally {
      this.isReading = reading instanceof Promise;
    }
    if (reading instanceof Promise) void reading.catch((error) => this.fail(error)).then(resume);
  }

  /** A read that waited may find that the warehouse has been closed, which is an ordinary end. */
  private fail(error: unknown): void {
    if (this.isStopped || (error instanceof Failure && error.code === 'closed')) this.stop();
    else this.failure = error;
  }

  private stop(): void {
    const { reader } = this;
    [this.isStopped, this.reader, this.failure] = [true, null, null];
    this.forgetSignal();
    while (this.call) this.answer(DONE);
    reader?.close();
  }
}

function saysAnything({ whole, changes, former }: ViewCommit): boolean {
  return whole || changes.length > 0 || (former !== null && former.changes.length > 0);
}
