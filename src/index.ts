import type { Database, OpenOptions, Value } from './library/api.ts';
import { publicError } from './library/error.ts';
import { handlesOf } from './library/handles.ts';
import { Session } from './library/session.ts';
import { Failure } from './runtime/failure.ts';

export type { LocatedDiagnostic as Diagnostic } from './diagnostics/locate.ts';
export type { Database, OpenOptions, Table, Value, View } from './library/api.ts';
export { IqlError } from './library/error.ts';

/** Opens an empty warehouse in memory. */
export async function open(options: OpenOptions = {}): Promise<Database> {
  if (typeof options !== 'object' || options === null) {
    throw publicError(
      new Failure('not-supported', 'a warehouse lives in memory, and cannot be opened from a file'),
      'open',
    );
  }
  const session = new Session(options.interpret === true);
  return {
    run: (script, values = {}) => session.run(script, values) as Promise<Value[]>,
    ...handlesOf(session),
    close: () => session.close(),
  };
}
