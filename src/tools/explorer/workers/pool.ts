// Workers are processes and not threads: a process can be ended in the midst of anything, and one whose heap overflows
// takes no other with it.
import { type ChildProcess, fork } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { availableParallelism } from 'node:os';
import { outOfMemory } from '../../../warehouse/failures.ts';
import { heapLimit } from '../../../warehouse/tables/memory.ts';
import { outOfTime } from '../../watch/live-warehouse.ts';
import { MAX_WAITING_CALLS, MAX_WORKERS } from '../limits.ts';
import { Refused } from '../refused.ts';
import { Channel } from './channel.ts';
import type { Job, Outcome, Report } from './messages.ts';

const IDLE_MILLISECONDS = 30_000;
/** A worker stops a call itself at the time limit. It is ended if a single step keeps it this much longer. */
const GRACE_MILLISECONDS = 2000;

/** The script that a worker runs, and its arguments. */
export type WorkerCommand = readonly [script: string, ...args: string[]];

export class Worker {
  /** The version of the warehouse that it has open. */
  version: string | null = null;
  hasEnded = false;
  private readonly child: ChildProcess;
  private readonly channel: Channel<Job, Report>;
  private asked: { seconds: number; resolve(outcome: Outcome): void; reject(error: unknown): void } | null = null;
  private timer: NodeJS.Timeout | undefined;

  constructor([script, ...args]: WorkerCommand) {
    this.child = fork(script, args, {
      execArgv: [`--max-old-space-size=${Math.floor(heapLimit() / 2 ** 20)}`],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.channel = new Channel(this.child, (report) => this.hear(report));
    this.child.on('error', ({ message }) => this.end(new Refused(503, `a worker could not be started: ${message}`)));
    this.child.on('exit', (status, signal) => {
      // V8 aborts when its heap is full, and the system kills when its own memory is.
      const isFull = signal === 'SIGABRT' || signal === 'SIGKILL' || status === 134;
      const failure = new Refused(500, `the worker that ran this has ended with ${signal ?? `status ${status}`}`);
      this.end(isFull ? outOfMemory('filter or aggregate it earlier') : failure);
    });
  }

  ask(job: Job): Promise<Outcome> {
    clearTimeout(this.timer);
    return new Promise((resolve, reject) => {
      if (this.hasEnded) return reject(new Refused(503, 'the worker for this has ended', { hint: 'try again' }));
      this.asked = { seconds: job.seconds, resolve, reject };
      void this.channel.send(job);
    });
  }

  /** The job that it is working on fails with `reason`. */
  end(reason?: unknown): void {
    clearTimeout(this.timer);
    this.hasEnded = true;
    this.child.kill('SIGKILL');
    this.asked?.reject(reason);
    this.asked = null;
  }

  private hear(report: Report): void {
    const { asked } = this;
    if (!asked) return;
    clearTimeout(this.timer);
    if (report.kind !== 'time') {
      this.asked = null;
      this.timer = setTimeout(() => this.end(), IDLE_MILLISECONDS);
      asked.resolve(report);
    } else if (report.milliseconds !== null)
      this.timer = setTimeout(() => this.end(outOfTime(asked.seconds)), report.milliseconds + GRACE_MILLISECONDS);
  }
}

/** Starts workers as they are needed, and lends each to one call at a time, in the order of asking. */
export class WorkerPool {
  private readonly closing = new AbortController();
  private readonly idle: Worker[] = [];
  private readonly waiting = new Set<() => void>();
  private lent = 0;

  constructor(
    private readonly command: WorkerCommand,
    private readonly size = Math.min(MAX_WORKERS, Math.max(2, availableParallelism() - 1)),
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  /** If `signal` aborts, the call leaves the queue, or its worker is ended. */
  async lend<T>(signal: AbortSignal | undefined, use: (worker: Worker) => Promise<T>): Promise<T> {
    const stop = new AbortController();
    const causes = signal ? [signal, this.closing.signal] : [this.closing.signal];
    const abort = () => stop.abort(new Refused(503, 'this was stopped'));
    for (const cause of causes) cause.aborted ? abort() : cause.addEventListener('abort', abort);
    try {
      await this.turn(stop.signal);
      return await this.withWorker(stop.signal, use).finally(() => this.passTurn());
    } finally {
      for (const cause of causes) cause.removeEventListener('abort', abort);
    }
  }

  close(): void {
    this.closing.abort();
    for (const worker of this.idle.splice(0)) worker.end();
  }

  private async withWorker<T>(signal: AbortSignal, use: (worker: Worker) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    while (this.idle.at(-1)?.hasEnded) this.idle.pop();
    const worker = this.idle.pop() ?? new Worker(this.command);
    signal.addEventListener('abort', () => worker.end(signal.reason));
    try {
      return await use(worker);
    } finally {
      if (!worker.hasEnded) this.idle.push(worker);
    }
  }

  private async turn(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.lent < this.size) return void this.lent++;
    if (this.waiting.size >= MAX_WAITING_CALLS)
      throw new Refused(503, `${MAX_WAITING_CALLS} slow queries are waiting already`, { hint: 'try again later' });
    await new Promise<void>((resolve, reject) => {
      this.waiting.add(resolve);
      signal.addEventListener('abort', () => this.waiting.delete(resolve) && reject(signal.reason));
    });
  }

  private passTurn(): void {
    const [next] = this.waiting;
    if (this.waiting.delete(next)) next();
    else this.lent--;
  }
}
