import { inspect } from 'node:util';
import { Rejection } from '../core/diagnostics/diagnostic.ts';
import { Failure } from '../core/values/failure.ts';
import { masked } from '../language/syntax/passwords.ts';

/** A source or a publication has begun to fail, fails for another cause, or works again. */
export interface Problem {
  readonly kind: 'source' | 'publication';
  /** As in `system.sources` or `system.publications`. */
  readonly name: string;
  readonly state: 'failing' | 'recovered';
  /** The cause, with the way out if one is known. Null once it has recovered. */
  readonly error: string | null;
  /** All of this in a sentence. */
  readonly message: string;
}

export interface Events {
  readonly notice: string;
  readonly problem: Problem;
}

type Listener = (event: never) => unknown;

/** Takes what a warehouse has to say beside its results to whoever listens. */
export class Notices {
  /** While this holds, a listener could meet half a change. Its calls are then put off until the work waits or ends. */
  isBusy = () => false;
  /** The arrays are replaced and never changed, so that a listener may come or go during a call. */
  private readonly listeners: Record<keyof Events, readonly Listener[]> = { notice: [], problem: [] };
  private readonly untold: [keyof Events, unknown][] = [];

  /** Gives a function that does what `off` does. */
  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => unknown): () => void {
    if (!this.listeners[name].includes(listener)) this.listeners[name] = [...this.listeners[name], listener];
    return () => this.off(name, listener);
  }

  off(name: keyof Events, listener: Listener): void {
    this.listeners[name] = this.listeners[name].filter((other) => other !== listener);
  }

  hasListener(name: keyof Events): boolean {
    return this.listeners[name].length > 0;
  }

  /** If nobody listens, the line is dropped. With a `warning`, it then becomes a warning of the process with that code. */
  readonly tell = (line: string, warning?: string): void => {
    if (this.hasListener('notice')) this.emit('notice', masked(line));
    else if (warning) process.emitWarning(masked(line), { type: 'IqlWarning', code: warning });
  };

  /** To be called only for a change: with the `errorText` of a new cause, or with null on recovery. */
  problem(kind: Problem['kind'], name: string, error: string | null): void {
    const message = `the ${kind} ${name} ${error === null ? 'works again' : `fails: ${error}`}`;
    this.emit('problem', { kind, name, state: error === null ? 'recovered' : 'failing', error, message });
  }

  private emit<Name extends keyof Events>(name: Name, event: Events[Name]): void {
    this.untold.push([name, event]);
    if (this.isBusy()) queueMicrotask(() => this.deliver());
    else this.deliver();
  }

  private deliver(): void {
    for (const [name, event] of this.untold.splice(0)) {
      for (const listener of this.listeners[name]) {
        try {
          const result = listener(event as never);
          if (result instanceof Promise) result.catch(listenerThrew);
        } catch (error) {
          listenerThrew(error);
        }
      }
    }
  }
}

function listenerThrew(error: unknown): void {
  process.emitWarning(`a listener threw: ${inspect(error)}`, 'IqlWarning');
}

/** An error and its hint as one line, with no password. */
export function errorText(error: unknown): string {
  const cause = error instanceof Rejection ? error.diagnostics[0] : error instanceof Failure ? error : null;
  if (!cause) return masked(`internal error: ${error}`);
  return masked(cause.hint ? `${cause.message}; ${cause.hint}` : cause.message);
}
