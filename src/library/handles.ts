import { rowType, type TableSchema } from '../core/schema.ts';
import type { Declarations } from '../core/statement.ts';
import { showName } from '../core/type.ts';
import { closestName } from '../diagnostics/suggest.ts';
import { readView } from '../engine/evaluator.ts';
import { Failure } from '../runtime/failure.ts';
import { fromHost, toHost } from '../values/host.ts';
import type { Row, StoredTable } from '../warehouse/stored-table.ts';
import type { Table, View } from './api.ts';
import { publicError, reporting } from './error.ts';
import type { Session } from './session.ts';

function declared<T>(kind: 'table' | 'view', all: ReadonlyMap<string, T>, name: string): T {
  const found = all.get(name);
  if (found) return found;
  const closest = closestName(String(name), all.keys());
  throw new Failure(
    'unknown-name',
    `there is no ${kind} named ${showName(String(name))}`,
    closest && `did you mean ${showName(closest)}?`,
  );
}

/** Turns a table's plain objects into rows and keys. */
class RowReader {
  readonly row: (input: unknown) => Row;
  readonly key: (input: unknown) => Row;

  constructor(readonly schema: TableSchema) {
    const { columns, key, name, source } = schema;
    if (source)
      throw new Failure(
        'read-only',
        `${showName(name)} is changed only by its source`,
        'change the file, then run `refresh`',
      );
    this.row = fromHost(rowType(schema)) as (input: unknown) => Row;
    const fields = key.map((i) => ({ name: columns[i].name, convert: fromHost(columns[i].type) }));
    const readKey = (input: unknown): Row => {
      try {
        return fields.map((field) => field.convert((input as Record<string, unknown>)[field.name]));
      } catch {
        // The slow way to the same values, which names the field that is wrong.
        const own =
          typeof input === 'object' &&
          input &&
          Object.entries(input).filter(([label]) => fields.some((field) => field.name === label));
        return fromHost(rowType({ columns: key.map((i) => columns[i]) }))(own ? Object.fromEntries(own) : input) as Row;
      }
    };
    this.key = key.length > 0 ? readKey : this.row;
  }
}

/** A handle follows its name: it finds the table again whenever the declarations have changed. */
export function tableHandle<R>(session: Session, name: string): Table<R> {
  let declarations: Declarations | undefined;
  let reader: RowReader;
  const writing = (): StoredTable => {
    const { database } = session.warehouse;
    if (declarations !== database.declarations) {
      reader = new RowReader(declared('table', database.declarations.tables, name));
      declarations = database.declarations;
    }
    return database.forWriting(reader.schema);
  };
  const method = (verb: string, write: (input: unknown) => void) => (input: unknown) => {
    try {
      session.atomically(write, input);
    } catch (error) {
      throw publicError(error, `table(${JSON.stringify(name)}).${verb}`);
    }
  };
  const forEach = (inputs: readonly unknown[], write: (input: unknown) => void): void => {
    let i = 0;
    try {
      for (; i < inputs.length; i++) write(inputs[i]);
    } catch (error) {
      throw error instanceof Failure ? new Failure(error.code, `at index ${i}: ${error.message}`, error.hint) : error;
    }
  };
  declared('table', session.warehouse.database.declarations.tables, name);
  return {
    insert: method('insert', (input) => {
      const table = writing();
      if (!Array.isArray(input)) return table.insert(reader.row(input));
      table.rows.reserve(input.length);
      forEach(input, (each) => table.insert(reader.row(each)));
    }),
    upsert: method('upsert', (input) => {
      const table = writing();
      if (!table.rows.primary)
        throw new Failure('no-key', `${showName(name)} has no key, which upsert needs`, 'use insert');
      if (!Array.isArray(input)) return void table.rows.upsert(reader.row(input));
      const upsert = table.upserter();
      forEach(input, (each) => upsert(reader.row(each)));
    }),
    delete: method('delete', (input) => {
      const table = writing();
      if (!Array.isArray(input)) return table.removeByKey(reader.key(input));
      forEach(input, (each) => table.removeByKey(reader.key(each)));
    }),
  };
}

export function viewHandle<R, V>(session: Session, name: string): View<R, V> {
  const find = () => declared('view', session.warehouse.database.declarations.views, name);
  const method = <T>(verb: string, work: () => T): T => reporting(`view(${JSON.stringify(name)}).${verb}`, work);
  find();
  return {
    value: () =>
      method('value', () => {
        const { evaluator } = session.settled.database;
        const expr = readView(find());
        return toHost(expr.type)(evaluator.value(expr)) as V;
      }),
    subscribe: (subscriber) =>
      method('subscribe', () => {
        if (typeof subscriber !== 'function') throw new Failure('wrong-call', 'a subscriber must be a function');
        if (session.inTransaction) throw new Failure('wrong-call', 'a subscription cannot start inside a transaction');
        return session.settled.subscriptions.add(find().name, subscriber as (row: unknown, weight: number) => void);
      }),
  };
}
