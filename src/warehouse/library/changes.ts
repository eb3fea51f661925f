import { describeInput, fieldsOf, isRecordLike } from '../../core/conversions/host-scalars.ts';
import { Failure } from '../../core/values/failure.ts';
import { ChangeStream } from '../feed/change-stream.ts';
import { hostCommit } from '../feed/view-commit.ts';
import type { Change, ChangesOptions } from './api.ts';
import { callError, reporting } from './error.ts';
import { declared } from './handles.ts';
import type { LibrarySession } from './session.ts';

const OPTIONS = ['where', 'after', 'signal'];

export function changesOf<Row>(
  session: LibrarySession,
  name: string,
  options: unknown = {},
): AsyncIterableIterator<Change<Row>> {
  const call = `view(${JSON.stringify(name)}).changes`;
  return reporting(call, () => {
    const { where, after, signal } = checked(options);
    if (session.warehouse.inTransaction) throw new Failure('wrong-call', '`changes` cannot start inside a transaction');
    const open = () => {
      const { database, subscriptions } = session.warehouse;
      const view = declared('view', database.declarations.views, name);
      database.checkView(view);
      session.noteRead(view);
      return subscriptions.reader(name, { where, after });
    };
    return new ChangeStream(open, {
      read: (work) => session.betweenCommits(work),
      convert: (commit) => hostCommit(commit) as Change<Row>,
      explain: (error) => callError(error, call),
      signal,
    });
  });
}

function checked(options: unknown): ChangesOptions<Record<string, unknown>> {
  const wrong = (what: string, input: unknown, hint?: string) =>
    new Failure('wrong-call', `${what}, not ${describeInput(input)}`, hint);
  const hint = `the options are ${OPTIONS.join(', ')}`;
  if (!isRecordLike(options)) throw wrong('the options of `changes` must be a plain object', options, hint);
  const unknown = Object.keys(options).find((option) => !OPTIONS.includes(option));
  if (unknown !== undefined)
    throw new Failure('wrong-call', `\`changes\` has no option ${describeInput(unknown)}`, hint);
  const { where, after, signal } = options;
  if (where !== undefined && !isRecordLike(where))
    throw wrong('`where` must be a plain object', where, "give fields and their values: `{ region: 'North' }`");
  if (after !== undefined && after !== null && !Number.isSafeInteger(after))
    throw wrong('`after` must be a whole number', after, 'pass the `commit` of the last change that was read');
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw wrong('`signal` must be an AbortSignal', signal);
  return {
    where: where && Object.fromEntries(fieldsOf(where)),
    after: (after ?? undefined) as number | undefined,
    signal,
  };
}
