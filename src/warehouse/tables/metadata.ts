import type { TableSchema } from '../../core/typed/schema.ts';
import type { Type } from '../../core/typed/type.ts';
import type { Store } from './store.ts';
import type { StoredTable } from './stored-table.ts';

export type MetadataRecord = Readonly<Record<string, unknown>>;

/**
 * The small facts that are undone, committed and stored together with the rows, such as how far a log has been read.
 * They are one immutable record, so that a savepoint or a commit costs one assignment.
 */
export class Metadata {
  current: MetadataRecord = {};
  committed = this.current;

  /** Takes a record from the file as committed. No run may be under way. */
  adopt(record: MetadataRecord): void {
    this.current = this.committed = record;
  }

  get isChanged(): boolean {
    return this.current !== this.committed;
  }
}

/** One field of the metadata, which only its owner holds. Its name and its JSON are part of the stored format. */
export class Slot<T> {
  constructor(
    private readonly metadata: Metadata,
    private readonly name: string,
    private readonly initial: T,
  ) {}

  get value(): T {
    return (this.metadata.current[this.name] as T | undefined) ?? this.initial;
  }

  set value(value: T) {
    if (value !== this.value) this.metadata.current = { ...this.metadata.current, [this.name]: value };
  }

  get committed(): T {
    return (this.metadata.committed[this.name] as T | undefined) ?? this.initial;
  }
}

export function columnsOf(types: Record<string, Type>): TableSchema['columns'] {
  return Object.entries(types).map(([name, type], id) => ({ id, name, type }));
}

/**
 * The tables that no script can name. They hold waiting changes, rejected rows, and what is kept of remote tables. Being
 * tables, they are journalled, stored and loaded like any others. Their ids are negative.
 */
export class HiddenTables {
  private readonly schemas: Slot<readonly TableSchema[]>;
  private readonly lastId: Slot<number>;

  constructor(private readonly store: Store & { alterTable(former: TableSchema, schema: TableSchema): void }) {
    this.schemas = new Slot(store.metadata, 'hidden', []);
    this.lastId = new Slot(store.metadata, 'lastHiddenId', 0);
  }

  get all(): readonly TableSchema[] {
    return this.schemas.value;
  }

  get committed(): readonly TableSchema[] {
    return this.schemas.committed;
  }

  schema(id: number, among = this.all): TableSchema {
    return among.find((table) => table.id === id) as TableSchema;
  }

  forReading(id: number): StoredTable {
    return this.store.loaded(this.schema(id));
  }

  forWriting(id: number): StoredTable {
    return this.store.forWriting(this.schema(id));
  }

  /** Gives the new table's id. */
  add(name: string, columns: TableSchema['columns'], key: readonly number[] = []): number {
    const schema = { id: --this.lastId.value, name, columns, key, references: [], source: null };
    this.schemas.value = [...this.all, schema];
    this.store.addTable(schema);
    return schema.id;
  }

  alter(id: number, columns: TableSchema['columns']): void {
    const former = this.schema(id);
    const schema = { ...former, columns };
    this.store.alterTable(former, schema);
    this.schemas.value = this.all.map((it) => (it === former ? schema : it));
  }

  /** Their rows stay until the commit, like those of any dropped table. */
  drop(ids: readonly number[]): void {
    if (ids.length > 0) this.schemas.value = this.all.filter(({ id }) => !ids.includes(id));
  }
}
