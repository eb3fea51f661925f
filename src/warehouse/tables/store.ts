import { CLOCK, type Constraint, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import type { Counter } from '../../core/typed/tests.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Value } from '../../core/values/value.ts';
import type { Follower, ViewKeeper } from '../../engine/evaluator.ts';
import { Dictionary } from '../../engine/state/dictionary.ts';
import type { NamedImage } from '../../engine/state/image.ts';
import type { Relation } from '../../engine/state/relation.ts';
import { State } from '../../engine/state/state.ts';
import type { Table } from '../../engine/state/table.ts';
import { Clock } from './clock.ts';
import { Constraints } from './constraints.ts';
import { type HiddenTables, Metadata, type MetadataRecord } from './metadata.ts';
import { References } from './references.ts';
import { StoredTable } from './stored-table.ts';
import type { Offenders, Tests } from './tests.ts';

/** Something that a run has done besides writing rows and making tables and views. */
export interface Undoable {
  undo(): void;
  commit?(): void;
}

export type Made = StoredTable | ViewSchema | Undoable;

/** The part of a store that remote tables and sources use. They know nothing of its views. */
export type Tables = Pick<
  Store,
  'declarations' | 'committed' | 'state' | 'metadata' | 'loader' | 'stored' | 'table' | 'loaded' | 'forWriting'
> & { readonly hidden: HiddenTables };

/** Brings the tables of a stored warehouse into memory when they are first needed. */
export interface TableLoader {
  load(id: number): void;
  /** Also loads the views over the table, which must listen before its rows change. */
  loadForWriting(id: number): void;
  /** Fills an empty index from a saved copy, if one fits the rows as they are, and says whether it did. */
  restoreIndex(relation: Relation, index: NamedImage): boolean;
}

/** A moment since the last commit, to which a run can return. */
export interface Savepoint {
  readonly declarations: Declarations;
  readonly metadata: MetadataRecord;
  /** The length of the journal of each table that had been written by then. */
  readonly marks: readonly number[];
  /** How many tables, views and other things had been made. */
  readonly made: number;
}

/**
 * The tables and views, and the changes to them since the last commit. Compiled modules use it too, so it plans nothing.
 *
 * Rows are undone by playing each table's journal backwards, which takes the views along. What is dropped or redefined
 * lives on, and is maintained, until the commit. So undoing a declaration only has to let go of what it made.
 */
export abstract class Store {
  declarations: Declarations = { tables: new Map(), views: new Map() };
  /** The declarations of the last commit. */
  committed = this.declarations;
  readonly state: State = new State(
    this.newDictionary(),
    (relation, index) => this.loader?.restoreIndex(relation, index) ?? false,
  );
  readonly clock = new Clock(this.state);
  readonly metadata = new Metadata();
  /** Null in a compiled module. */
  abstract readonly hidden: HiddenTables | null;
  /** Null if everything is in memory. */
  abstract readonly loader: TableLoader | null;
  abstract readonly keeper: ViewKeeper;
  /** The tables that have been written since the last commit. */
  written: StoredTable[] = [];
  /** Null in a compiled module without tests, which then has none of their code. */
  abstract readonly tests: Tests | null;
  readonly constraints = new Constraints(this);
  protected references = new References([]);
  protected readonly tables = new Map<number, StoredTable>();
  protected readonly made: Made[] = [];
  /** It spares a run of writes to one table a lookup for each row. */
  private lastWritten: StoredTable | null = null;

  protected newDictionary(): Dictionary {
    return new Dictionary();
  }

  protected newTable(schema: TableSchema): StoredTable {
    return new StoredTable(this.state, schema);
  }

  /** Whether the tables or views, hidden ones included, differ from those of the last commit. */
  get declaresAnything(): boolean {
    return (
      this.declarations !== this.committed || (this.metadata.isChanged && this.hidden?.all !== this.hidden?.committed)
    );
  }

  /** Fails unless all that the view assumes holds now. */
  abstract checkView(view: ViewSchema): void;

  /** The ids of the tables that the counter follows. */
  abstract tablesUnder(counter: Counter): readonly number[];

  /** Null if the test's failures cannot be counted without a source. */
  abstract counterOf(test: ViewSchema): Counter | null;

  /** Null for a Bool that has no rows to show. */
  abstract offendersOf(test: ViewSchema): Offenders | null;

  /** The views that are maintained under these declarations, hidden ones included. */
  protected abstract viewsKept(declarations: Declarations): Iterable<ViewSchema>;

  /** The constraints that the changes since the last commit may have broken. */
  protected abstract constraintsAtStake(): readonly Constraint[];

  /** The constraints that the passing of time may break. */
  protected abstract constraintsOverTime(): readonly Constraint[];

  tablesInForce(): TableSchema[] {
    return [...this.declarations.tables.values(), ...(this.hidden?.all ?? [])];
  }

  /** The table may not be loaded yet. */
  stored({ id }: TableSchema): StoredTable {
    return id === CLOCK.id ? this.clock.table : (this.tables.get(id) as StoredTable);
  }

  loaded(schema: TableSchema): StoredTable {
    this.loader?.load(schema.id);
    return this.stored(schema);
  }

  table(schema: TableSchema): Table {
    return this.loaded(schema).rows;
  }

  /** To be called before every write. */
  forWriting(schema: TableSchema): StoredTable {
    this.loader?.loadForWriting(schema.id);
    let table = this.lastWritten;
    if (table?.schema !== schema) {
      table = this.lastWritten = this.stored(schema);
      table.schema = schema;
    }
    const { written } = this;
    if (table.rows.mark === 0 && (written.length === 0 || !written.includes(table))) {
      written.push(table);
      table.rows.formerEnd = table.rows.end;
    }
    return table;
  }

  addTable(schema: TableSchema): void {
    if (this.tables.has(schema.id)) return;
    const table = this.newTable(schema);
    this.tables.set(schema.id, table);
    this.made.push(table);
  }

  /** It does not check what the view assumes. Call `checkView` before a user sees the value. */
  valueOfView(view: ViewSchema): Value {
    return this.keeper.valueOfView(view);
  }

  follow(view: ViewSchema, isLasting = false): Follower {
    return this.keeper.follow(view, isLasting);
  }

  /** Takes a view that the keeper has begun to keep, or anything else that is undone with the run. */
  noteMade(thing: ViewSchema | Undoable): void {
    this.made.push(thing);
  }

  /**
   * Moves the clock's row, and with it the running views. Once this has returned, nothing undoes it: the time has passed
   * whether or not the run commits. If it throws, it is undone with the run.
   */
  moveClock(): void {
    const { clock, written } = this;
    written.push(clock.table);
    clock.move();
    this.state.settle();
    clock.table.rows.commit();
    written.pop();
    clock.isBehind = false;
    this.tests?.passTime();
  }

  /** Brings the views to the clock's time, between runs. A constraint that time has broken must not block all commits. */
  passTime(): void {
    this.moveClock();
    this.constraints.inherit(this.constraintsOverTime());
  }

  savepoint(): Savepoint {
    return {
      declarations: this.declarations,
      marks: this.written.map(({ rows }) => rows.mark),
      made: this.made.length,
      metadata: this.metadata.current,
    };
  }

  /** False if a change to the views was cut short. Nothing may then be read or written before a `restore`. */
  returnTo({ declarations, marks, made, metadata }: Savepoint): boolean {
    const wasDamaged = this.state.damaged;
    const unmade = this.made.splice(made);
    this.remove(unmade);
    this.written = this.written.filter((table) => !unmade.includes(table));
    this.declarations = declarations;
    this.metadata.current = metadata;
    this.state.damaged = wasDamaged || !this.undone(marks);
    if (this.state.damaged) return false;
    this.written.length = marks.length;
    return true;
  }

  /** Returns to the savepoint whatever has happened since, if need be by repairing the tables and deriving all views anew. */
  restore(savepoint: Savepoint): void {
    if (this.returnTo(savepoint)) return;
    const { marks } = savepoint;
    this.keeper.rebuild(() => {
      for (const [i, { rows }] of this.written.entries()) rows.repair(marks[i] ?? 0);
      this.written.length = marks.length;
      this.state.damaged = false;
    });
  }

  rollBack(): void {
    this.tests?.discard();
    const written = this.written.filter((table) => !this.made.includes(table));
    for (const table of this.written) table.logged = null;
    this.restore({ declarations: this.committed, metadata: this.metadata.committed, marks: [], made: 0 });
    for (const { rows } of written) rows.trim();
  }

  /** Does the part of a commit that can still fail. `commit` or `rollBack` must follow. */
  prepare(): void {
    this.checkRows();
    this.tests?.checkCommit(this.made);
  }

  /** Checks the references and constraints. */
  checkRows(): void {
    if (this.declarations === this.committed) this.references.checkChanges(this.written);
    else References.in(this).checkAfter(this.references);
    this.state.settle();
    this.constraints.checkCommit(this.constraintsAtStake());
  }

  commit(): void {
    this.constraints.commit();
    this.tests?.commit();
    this.commitRows();
    if (this.declaresAnything || this.made.length > 0) this.commitDeclarations();
    this.metadata.committed = this.metadata.current;
  }

  commitRows(): void {
    const { written } = this;
    while (written.length > 0) {
      const table = written.pop() as StoredTable;
      table.rows.commit();
      table.logged = null;
    }
  }

  protected removeView(view: ViewSchema): void {
    this.tests?.forget(view);
    this.keeper.removeView(view);
  }

  protected commitDeclarations(): void {
    invariant(!this.state.damaged, 'no change was cut short in a run that commits');
    const { declarations, committed } = this;
    const before = [...this.tables.values(), ...this.viewsKept(committed)];
    const inForce = new Set([
      ...this.tablesInForce().map((schema) => this.stored(schema)),
      ...this.viewsKept(declarations),
    ]);
    const made = this.made.splice(0);
    const views = made.filter((thing) => 'definition' in thing);
    this.remove([...before, ...views].filter((thing) => !inForce.has(thing)));
    for (const thing of made) if ('undo' in thing) thing.commit?.();
    this.references = References.in(this);
    this.committed = declarations;
  }

  /** False if passing the undo on to the views failed. */
  private undone(marks: readonly number[]): boolean {
    try {
      for (const [i, { rows }] of this.written.entries()) rows.undo(marks[i] ?? 0);
      this.state.settle();
      return true;
    } catch {
      return false;
    }
  }

  protected remove(things: readonly Made[]): void {
    for (const thing of things) if ('definition' in thing) this.removeView(thing);
    for (const thing of things.toReversed()) if ('undo' in thing) thing.undo();
    for (const thing of things) {
      if (!(thing instanceof StoredTable)) continue;
      thing.rows.clear();
      this.tables.delete(thing.schema.id);
      this.lastWritten = null;
    }
  }
}
