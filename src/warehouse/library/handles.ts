import { toHost } from '../../core/conversions/to-host.ts';
import { closestName } from '../../core/diagnostics/suggest.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { showName, type Type } from '../../core/typed/type.ts';
import { atIndex, Failure } from '../../core/values/failure.ts';
import type { Value } from '../../core/values/value.ts';
import type { StoredTable } from '../tables/stored-table.ts';
import type { Transactions } from '../transactions/transactions.ts';
import type { Database, Table, View } from './api.ts';
import { asCallers, callError, reporting } from './error.ts';
import type { Inserter } from './inserter.ts';
import type { RowReader } from './row-reader.ts';

type CommonView<Row, Whole> = Pick<View<Row, Whole>, 'value' | 'toArrow' | 'subscribe'>;

export interface Handles extends Pick<Database, 'table' | 'transaction'> {
  view<Row, Whole>(name: string): CommonView<Row, Whole>;
}

/** What handles need of the library, or of a compiled module. */
export interface Session {
  readonly warehouse: Transactions;
  /** The warehouse to write to. Getting it fails if nothing may be written now. */
  readonly writer: Transactions;
  reading<T>(work: () => T): T;
  readerOf(schema: TableSchema): RowReader;
  /** A compiled module has none of these. */
  readonly arrow?: ArrowCalls;
  inserterOf?(reader: RowReader): Inserter;
  noteRead?(view: ViewSchema): void;
}

export interface ArrowCalls {
  write(verb: string, table: StoredTable, input: unknown): void;
  encode(type: Type, value: Value): Uint8Array;
}

function arrowOf({ arrow }: Session): ArrowCalls {
  if (arrow) return arrow;
  throw new Failure('unsupported', 'a compiled module has no Arrow', 'use the library');
}

/** Bytes, or a table or record batch of apache-arrow or flechette. */
function isArrow(input: unknown): boolean {
  if (ArrayBuffer.isView(input) || input instanceof ArrayBuffer) return true;
  return typeof (input as { getChildAt?: unknown } | null)?.getChildAt === 'function';
}

/** The calls that the library and compiled modules have in common. */
export function handlesOf(session: Session): Handles {
  // A program may ask for a table anew for each row that it writes.
  const tables = new Map<string, Table<unknown>>();
  return {
    table: <R>(name: string) =>
      reporting('table', () => {
        // Another process may have declared it since the last call, and reading catches up with that.
        if (!session.warehouse.database.committed.tables.has(name))
          session.reading(() => declared('table', session.warehouse.database.declarations.tables, name));
        if (!tables.has(name)) tables.set(name, tableHandle(session, name));
        return tables.get(name) as Table<R>;
      }),
    view: (name) => reporting('view', () => viewHandle(session, name)),
    // It does without `reporting`, whose closure would be made for every transaction.
    transaction(work) {
      try {
        return session.writer.atomically(synchronously, work);
      } catch (error) {
        throw callError(error, 'transaction');
      }
    },
  };
}

export function synchronously<T>(work: () => T): T {
  // Only async functions and generators have a tag.
  if (typeof work !== 'function' || Symbol.toStringTag in work) throw notSynchronous();
  let result: T;
  try {
    result = work();
  } catch (error) {
    throw asCallers(error);
  }
  if (typeof (result as { then?: unknown } | undefined)?.then === 'function') throw notSynchronous();
  return result;
}

function notSynchronous(): Failure {
  return new Failure(
    'wrong-call',
    'a transaction takes a synchronous function',
    'await what you need first, then write',
  );
}

export function declared<T>(kind: 'table' | 'view', all: ReadonlyMap<string, T>, name: string): T {
  if (typeof name !== 'string') throw new Failure('wrong-call', `the name of a ${kind} must be a string`);
  const found = all.get(name);
  if (found) return found;
  const closest = closestName(name, all.keys());
  throw new Failure(
    'unknown-name',
    `there is no ${kind} named ${showName(name)}`,
    closest && `did you mean ${showName(closest)}?`,
  );
}

/** A handle follows its name: it finds the table again whenever the declarations have changed. */
function tableHandle<R>(session: Session, name: string): Table<R> {
  let declarations: Declarations | undefined;
  let reader: RowReader;
  let inserter: Inserter | undefined;
  const writing = (): StoredTable => {
    const { database } = session.warehouse;
    if (declarations !== database.declarations) {
      const schema = declared('table', database.declarations.tables, name);
      if (schema.history) throw new Failure('read-only', `${showName(name)} is a history, and cannot be written`);
      if (schema.source) {
        throw new Failure(
          'read-only',
          `${showName(name)} is changed only by its source`,
          'change the file, then run `refresh`',
        );
      }
      reader = session.readerOf(schema);
      inserter = session.inserterOf?.(reader);
      declarations = database.declarations;
    }
    return database.forWriting(reader.schema);
  };
  const method =
    (verb: string, writeOne: (input: unknown) => void, writeAll: (inputs: readonly unknown[]) => void) =>
    (input: unknown, more?: unknown) => {
      try {
        // As the callback of `forEach`, it is also given a position, or a set's element again.
        if (typeof more === 'object' && more !== input) throw new Failure('wrong-call', 'several rows go in one array');
        if (Array.isArray(input)) session.writer.atomically(writeAll, input);
        else if (isArrow(input)) session.writer.atomically(writeArrow(verb), input);
        else session.writer.writingRow(writeOne, input);
      } catch (error) {
        throw callError(error, `table(${JSON.stringify(name)}).${verb}`);
      }
    };
  const writeArrow = (verb: string) => (input: unknown) =>
    arrowOf(session).write(verb, verb === 'upsert' ? keyed() : writing(), input);
  const keyed = (): StoredTable => {
    const table = writing();
    if (table.rows.primary) return table;
    throw new Failure('no-key', `${showName(name)} has no key, which upsert needs`, 'use insert');
  };
  const insert = (table: StoredTable, input: unknown) =>
    inserter ? inserter.one(table, input) : table.insert(reader.row(input));
  return {
    insert: method(
      'insert',
      (input) => insert(writing(), input),
      (inputs) => {
        const table = writing();
        table.beforeBatch(inputs.length);
        if (inserter?.all(table, inputs)) return;
        table.rows.reserve(inputs.length);
        forEach(inputs, (input) => insert(table, input));
      },
    ),
    upsert: method(
      'upsert',
      (input) => keyed().rows.upsert(reader.row(input)),
      (inputs) => {
        const table = keyed();
        table.beforeBatch(inputs.length);
        const upsert = table.upserter();
        forEach(inputs, (input) => upsert(reader.row(input)));
      },
    ),
    delete: method(
      'delete',
      (input) => writing().removeByKey(reader.key(input)),
      (inputs) => {
        const table = writing();
        forEach(inputs, (input) => table.removeByKey(reader.key(input)));
      },
    ),
  };
}

function forEach(inputs: readonly unknown[], write: (input: unknown) => void): void {
  let i = 0;
  try {
    for (; i < inputs.length; i++) write(inputs[i]);
  } catch (error) {
    throw atIndex(i, error);
  }
}

function viewHandle<R, V>(session: Session, name: string): CommonView<R, V> {
  const find = () => declared('view', session.warehouse.database.declarations.views, name);
  const method = <T>(verb: string, work: (warehouse: Transactions) => T): T =>
    reporting(`view(${JSON.stringify(name)}).${verb}`, () => session.reading(() => work(session.warehouse)));
  if (!session.warehouse.database.committed.views.has(name)) session.reading(find);
  const whole = <T>(verb: string, convert: (type: Type, value: Value) => T): T =>
    method(verb, ({ database }) => {
      const view = find();
      database.checkView(view);
      session.noteRead?.(view);
      return convert(view.definition.type, database.valueOfView(view));
    });
  return {
    value: () => whole('value', (type, value) => toHost(type)(value) as V),
    toArrow: () => whole('toArrow', (type, value) => arrowOf(session).encode(type, value)),
    subscribe: (subscriber) =>
      method('subscribe', ({ database, subscriptions }) => {
        if (typeof subscriber !== 'function') throw new Failure('wrong-call', 'a subscriber must be a function');
        if (session.warehouse.inTransaction)
          throw new Failure('wrong-call', 'a subscription cannot start inside a transaction');
        database.checkView(find());
        return subscriptions.add(find().name, subscriber as (row: unknown, weight: number) => void);
      }),
  };
}
