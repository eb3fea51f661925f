import type { Calls, Refusal } from '../protocol.ts';

export class Refused extends Error {
  readonly column: number | undefined;

  constructor({ error, hint, column }: Refusal) {
    super(hint ? `${error}\n${hint}` : error);
    this.column = column;
  }
}

/** The secret key is in the query string of the page's address, and every call must carry it. */
const addressOf = (name: string) => `/api/${name}${location.search}`;

export async function call<Name extends keyof Calls>(
  name: Name,
  request: Calls[Name]['request'],
  signal?: AbortSignal,
): Promise<Calls[Name]['response']> {
  const headers = { 'Content-Type': 'application/json' };
  const response = await fetch(addressOf(name), {
    method: 'POST',
    headers,
    body: JSON.stringify(request),
    signal,
  }).catch(() => {
    throw new Error('The server does not answer. Is iql serve still running?');
  });
  if (!response.ok) throw new Refused(await response.json());
  return response.json();
}

interface Question<T> {
  ask(signal: AbortSignal): Promise<T>;
  show(answer: T, isRefresh: boolean): void;
  fail(error: Error): void;
}

/** Keeps one part of the page at the answer to its latest question. */
export class Latest {
  private repeat: (() => void) | undefined;
  private pending: AbortController | undefined;
  private isStale = false;

  /** The answer to any earlier question is never shown. */
  load<T>(question: Question<T>, isRefresh = false): void {
    this.cancel();
    const pending = new AbortController();
    this.pending = pending;
    this.repeat = () => this.load(question, true);
    const settle = (action: () => void) => {
      if (pending.signal.aborted) return;
      this.pending = undefined;
      action();
      if (this.isStale) this.refresh();
    };
    question.ask(pending.signal).then(
      (answer) => settle(() => question.show(answer, isRefresh)),
      (error) => settle(() => question.fail(error)),
    );
  }

  /** Asks again, after the answer on its way: commits that come faster than answers must not starve them. */
  refresh(): void {
    if (this.pending) this.isStale = true;
    else this.repeat?.();
  }

  cancel(): void {
    this.pending?.abort();
    this.pending = undefined;
    this.repeat = undefined;
    this.isStale = false;
  }
}
