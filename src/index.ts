import { describeInput, isRecordLike } from './core/conversions/host-scalars.ts';
import { Failure } from './core/values/failure.ts';
import type { Database, OpenOptions, Schema, TypedDatabase, Value } from './warehouse/library/api.ts';
import { changesOf } from './warehouse/library/changes.ts';
import { publicError } from './warehouse/library/error.ts';
import { Follower } from './warehouse/library/follower.ts';
import { handlesOf } from './warehouse/library/handles.ts';
import { LibrarySession } from './warehouse/library/session.ts';
import { openWarehouse } from './warehouse/open.ts';
import { timeSourceOf } from './warehouse/tables/clock.ts';

export type { LocatedDiagnostic as Diagnostic } from './core/diagnostics/locate.ts';
export type {
  ArrowData,
  Change,
  ChangesOptions,
  Database,
  Following,
  OpenOptions,
  Problem,
  Schema,
  Table,
  TypedDatabase,
  Value,
  View,
} from './warehouse/library/api.ts';
export { IqlError } from './warehouse/library/error.ts';

/** Opens an empty warehouse in memory. */
export function open(options?: OpenOptions): Promise<Database>;
/** Opens the warehouse in a file, which the first write creates. */
export function open(path: string | undefined, options?: OpenOptions): Promise<Database>;
/** The same, with the `Schema` that `iql types` has written. Nothing checks that the warehouse has it. */
export function open<S extends Schema>(options?: OpenOptions): Promise<TypedDatabase<S>>;
export function open<S extends Schema>(path: string | undefined, options?: OpenOptions): Promise<TypedDatabase<S>>;
// `ReturnType<typeof open>` goes by the last signature.
export function open(path: string | undefined, options?: OpenOptions): Promise<Database>;
export async function open(first?: string | OpenOptions, second?: OpenOptions): Promise<object> {
  const [path, options = {}] = typeof first === 'object' ? [undefined, first] : [first, second];
  let session: LibrarySession;
  try {
    checkOpening(path, options, typeof first === 'object' ? second : undefined);
    const now = timeSourceOf(options.now);
    session = new LibrarySession(await openWarehouse(path, { interpret: options.interpret === true, now }));
  } catch (error) {
    throw publicError(error, 'open');
  }
  const follower = new Follower(session);
  const handles = handlesOf(session);
  return {
    run: (script, values = {}) => session.run(script, values) as Promise<Value[]>,
    ...handles,
    view: (name) => ({ ...handles.view(name), changes: (options) => changesOf(session, name, options) }),
    ...follower.calls,
    write: (work) => session.write(work),
    compact: () => session.compact(),
    close: () => follower.close(),
  } satisfies Database;
}

/** A path that is passed over would give a warehouse in memory, and all that is written to it would be lost. */
function checkOpening(path: unknown, options: unknown, further: unknown): void {
  const hint =
    "write `open('shop.iqldb')`, or `open()` for a warehouse in memory. The options are `now` and `interpret`";
  const wrong = (message: string) => new Failure('wrong-call', message, hint);
  const isPath = path === undefined || (typeof path === 'string' && path !== '');
  if (!isPath || !isRecordLike(options) || further !== undefined)
    throw wrong('open takes the path of a warehouse, options, or both in that order');
  if (path === ':memory:') throw wrong("':memory:' would be the name of a file");
  const unknown = Object.keys(options).find((name) => name !== 'now' && name !== 'interpret');
  if (unknown !== undefined) throw wrong(`open has no option ${describeInput(unknown)}`);
}
