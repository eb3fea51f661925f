import type { Derivation } from '../../core/lineage/derivation.ts';
import { whyMissing } from '../../core/lineage/missing/answer.ts';
import type { Answer } from '../../core/lineage/missing/reasons.ts';
import { derivation } from '../../core/lineage/trace.ts';
import { assumptionsOf, constraintsKept, guardsUnder, isConstraint, keptViews } from '../../core/typed/constraints.ts';
import { type Expr, type ReadSystem, readView } from '../../core/typed/expr.ts';
import { historiesAmong } from '../../core/typed/histories.ts';
import { CLOCK, type Constraint, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations, Question } from '../../core/typed/statement.ts';
import { type Counter, counterOf, isCounter, offendersOf } from '../../core/typed/tests.ts';
import { readsTime } from '../../core/typed/time.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { isCollection } from '../../core/typed/type.ts';
import type { EntryOrder, Sorter } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import { isBetterReloaded } from '../../engine/batches.ts';
import { compileStoreWhenDue } from '../../engine/codegen/row-store.ts';
import { Engine } from '../../engine/engine.ts';
import type { Base, Emit, Evaluator, Follower } from '../../engine/evaluator.ts';
import { Explanation } from '../../engine/explain/explain.ts';
import { Network, type NodeStore } from '../../engine/network.ts';
import { Plans } from '../../engine/plans.ts';
import { Reference } from '../../engine/reference.ts';
import { ByteDictionary } from '../../engine/state/byte-dictionary.ts';
import { fillIndex } from '../../engine/state/index-fill.ts';
import type { Relation } from '../../engine/state/relation.ts';
import { addIntake } from '../../engine/state/text-intake.ts';
import { settlingBy } from '../../engine/tracing.ts';
import { removeAll } from '../../engine/vectors/removal.ts';
import type { Branch } from '../../plan/algebra/form.ts';
import type { Offer } from '../../plan/optimise/unstored.ts';
import type { Plan } from '../../plan/plan.ts';
import { Notices } from '../notices.ts';
import { remoteUnder, selectionsToTrace, withKeptRows } from '../remote/reads.ts';
import { StandIns } from '../remote/stand-ins.ts';
import { RemoteViews, unfilledFailure } from '../remote/views.ts';
import { Sources } from '../sources/sources.ts';
import { Alteration } from '../tables/alteration.ts';
import { TEXT_ROOM } from '../tables/memory.ts';
import { HiddenTables, type MetadataRecord } from '../tables/metadata.ts';
import { References } from '../tables/references.ts';
import { type Made, type Savepoint, Store } from '../tables/store.ts';
import type { StoredTable } from '../tables/stored-table.ts';
import { firstOffenders, HIDDEN, type Offenders, Tests } from '../tables/tests.ts';
import { Histories } from './histories.ts';
import { ViewHistory } from './history.ts';
import type { Loader, Persistence } from './persistence.ts';
import { SYSTEM_TABLES } from './system-tables.ts';
import { UnstoredViews } from './unstored-views.ts';
import { timeAsSeenBy, ViewBuilder } from './view-builder.ts';

/** Gives the values of queries. */
export type Queries = Pick<Evaluator, 'value' | 'each'>;

/** A store that can plan, and so take new views and answer queries. It puts the other parts together. */
export class Database extends Store implements Base, Queries {
  readonly notices = new Notices();
  readonly hidden: HiddenTables = new HiddenTables(this);
  readonly tests: Tests = new Tests(this);
  readonly plans = new Plans(this);
  readonly network = new Network(this.state, this);
  readonly history = new ViewHistory(this);
  readonly builder = new ViewBuilder(this);
  readonly histories = new Histories(this);
  readonly standIns = new StandIns(this, this.network);
  readonly remote = new RemoteViews(this.standIns, this.plans);
  readonly keeper: Evaluator;
  readonly persistence: Persistence | null;
  readonly loader: Loader | null;
  readonly nodeStore: NodeStore | null;
  readonly sources: Sources;
  /** Unlike `value` and `each`, these do not check what a query assumes. What they give must not reach a user. */
  readonly unchecked: Queries = {
    value: (expr) => this.reading(expr, () => this.keeper.value(expr)),
    each: (expr, emit) => this.reading(expr, () => this.keeper.each(expr, emit)),
  };
  /** The database that this one mirrors, or else itself. Only that knows how the sources stand. */
  original: Database = this;
  /** Gives the rows of `system.publications`, which only the warehouse knows. */
  publications: () => Value = () => [];
  /** It is in memory, and the committed declarations have no constraint, test, history or use of the time. */
  isPlain = false;
  /** The run may return to a moment at which it had changed something already. */
  hasUndoPoint = false;
  readonly unstored = new UnstoredViews(this.metadata, this.plans, this.network);
  private viewsOverTime: readonly ViewSchema[] = [];
  /** Every commit asks for the constraints, mostly of the same declarations as the one before. */
  private asked = { declarations: this.declarations, all: constraintsKept(this.declarations) };

  constructor(
    readonly interprets: boolean,
    persist?: (database: Database) => Persistence,
  ) {
    super();
    this.state.fillIndex = fillIndex;
    this.state.removeAll = removeAll;
    this.keeper = interprets ? new Reference(this) : new Engine(this.plans, this.network);
    this.persistence = persist?.(this) ?? null;
    this.loader = this.persistence?.loader ?? null;
    this.nodeStore = this.persistence?.nodes ?? null;
    this.sources = new Sources(this, this.standIns, this.network, this.persistence, this.notices);
    this.state.beforeBatch = (table, rows) => this.suspendViews(table, rows);
  }

  protected override newDictionary(): ByteDictionary {
    return new ByteDictionary(TEXT_ROOM);
  }

  protected override newTable(schema: TableSchema): StoredTable {
    const table = super.newTable(schema);
    for (const [i, { type }] of schema.columns.entries()) if (type.kind === 'string') addIntake(table.rows, i);
    compileStoreWhenDue(table.rows);
    return table;
  }

  /** Whether all that can be read is as the last commit left it, even if a run is under way. */
  get isAsCommitted(): boolean {
    return (
      this.declarations === this.committed &&
      this.made.length === 0 &&
      !this.metadata.isChanged &&
      this.state.reload === null &&
      this.written.every(({ rows }) => rows.mark === 0)
    );
  }

  value(expr: Expr): Value {
    this.checkQuery(expr);
    return this.unchecked.value(expr);
  }

  each(expr: Expr, emit: Emit): void {
    this.checkQuery(expr);
    this.unchecked.each(expr, emit);
  }

  sortInto<T extends Sorter>(expr: Expr, sorterFor: (order: EntryOrder) => T): T | readonly Value[] {
    this.checkQuery(expr);
    return this.reading(expr, () => this.keeper.sortInto(expr, sorterFor));
  }

  override valueOfView(view: ViewSchema): Value {
    return this.unchecked.value(readView(view));
  }

  override follow(view: ViewSchema, isLasting = false): Follower {
    this.loader?.loadView(view);
    return super.follow(view, isLasting);
  }

  /** The number of rows in the view; 1 if it is a single value. */
  sizeOf(view: ViewSchema): number {
    if (!isCollection(view.definition.type)) return 1;
    let size = 0;
    this.unchecked.each(readView(view), (_, weight) => {
      size += weight;
    });
    return size;
  }

  failuresOf(test: ViewSchema): number {
    return Number(this.value(readView(counterOf(test))));
  }

  offendersOf(test: ViewSchema): Offenders | null {
    const query = offendersOf(test);
    // The rows behind a Bool are not kept, and those of remote tables cannot be had here.
    if (!query || (!isCollection(test.definition.type) && remoteUnder(query).length > 0)) return null;
    return firstOffenders(query.type.element, (sorterFor) => this.sortInto(query, sorterFor));
  }

  counterOf(test: ViewSchema): Counter | null {
    return this.canAsk(counterOf(test)) ? counterOf(test) : null;
  }

  tablesUnder(counter: Counter): number[] {
    const ids = Array.from(tablesUnder(counter.definition).values(), ({ id, remote }) => (remote ? HIDDEN : id));
    return readsTime(counter) ? [...ids, CLOCK.id] : ids;
  }

  explain(expr: Expr): Explanation {
    if (expr.kind === 'view') this.loader?.loadView(expr.view);
    return this.reading(expr, () => {
      this.state.settle();
      const latest = expr.kind === 'view' ? this.history.adaptations.get(expr.view.name) : undefined;
      return new Explanation(expr, this.plans, this.network, latest, (view) => this.sizeOf(view));
    });
  }

  /** The derivation tree of some elements of a collection, or of all of a value. */
  derive(query: Expr, elements?: readonly Value[]): Derivation {
    this.checkQuery(query);
    return derivation(query, elements, settlingBy(this.unchecked, this.network));
  }

  whyMissing(collection: Expr, question: Question): Answer {
    for (const query of [collection, ...question.fields.map(({ value }) => value)]) this.checkQuery(query);
    return whyMissing(collection, question, settlingBy(this.unchecked, this.network));
  }

  /** Calls `work`, which traces `query`, with the rows that traceable views keep. It never goes to a source. */
  tracing<T>(query: Expr, work: () => T): T {
    return withKeptRows(this.standIns, selectionsToTrace(query, this.plans, this.declarations.tables), work);
  }

  system(name: ReadSystem['name']): Value {
    return name === 'now' ? this.clock.now : SYSTEM_TABLES[name](this);
  }

  relocated(view: ViewSchema): Plan | undefined {
    return this.remote.planOf(view);
  }

  skipsStoring(view: ViewSchema, offer: Offer, branch: Branch): boolean {
    if (view.mirrors) return true;
    return !view.violation && !view.feeds && this.unstored.skipsStoring(view, offer, branch);
  }

  checkView(view: ViewSchema): void {
    this.enforce(guardsUnder(view));
  }

  /** Fails unless these guards hold now. */
  enforce(guards: readonly Constraint[]): void {
    const unfilled = guards.find((guard) => !this.interprets && !this.remote.isFilled(guard));
    if (unfilled) throw unfilledFailure(unfilled);
    this.constraints.enforce(guards);
  }

  /** Whether the view can be read without a source. The interpreter keeps no rows of remote tables. */
  canAsk(view: ViewSchema): boolean {
    return this.interprets ? remoteUnder(view.definition).length === 0 : this.remote.isFilled(view);
  }

  /** Whether a replaced view could be loaded anew, as a suspended one can. A stored one lends its pages instead. */
  canSpare(former: ViewSchema): boolean {
    if (this.loader || this.made.some((thing) => thing instanceof Alteration)) return false;
    return keptViews(this.declarations).get(former.name) !== former && remoteUnder(former.definition).length === 0;
  }

  /** Lets go of all that is in memory, and takes these as committed, with empty tables and no view kept. */
  reopen(declarations: Declarations, metadata: MetadataRecord): void {
    this.standIns.forgetCode();
    this.metadata.adopt(metadata);
    this.replaceAll(declarations);
    // A distant time has a dictionary code, whose value may no longer be readable.
    this.clock.restart(0);
    this.serveTime();
    this.sources.files.readings.changes.clear();
  }

  /** Takes note of views that have just been loaded, or brought up to another process's commit. */
  noteLoaded(views: readonly ViewSchema[]): void {
    this.constraints.inherit(views.filter(isConstraint).filter((it) => this.canAsk(it)));
  }

  /** Takes note of views that have just been loaded, before the clock moves on from the time that they were stored with. */
  watchTests(views: Iterable<ViewSchema>): void {
    for (const view of views) if (isCounter(view) && this.canAsk(view)) this.tests.watch(view);
  }

  /** While every view that reads the time is asleep in the file, the clock may stay behind. */
  override passTime(): void {
    if (this.viewsOverTime.every((view) => this.loader?.isAsleep(view))) return;
    this.loader?.loadForTick();
    super.passTime();
  }

  /** Gives the table that was declared as `former` the columns of `schema`, in place. */
  alterTable(former: TableSchema, schema: TableSchema): void {
    this.state.resume();
    this.made.push(new Alteration(this.forWriting(former), schema));
  }

  override returnTo(savepoint: Savepoint): boolean {
    this.sources.files.readings.distrustChanges();
    if (this.loader?.isBroken) return false;
    if (this.declaresAnything) this.network.keptIndexes.release();
    if (this.declaresAnything || this.standIns.all !== this.standIns.committed) this.standIns.forgetCode();
    return super.returnTo(savepoint);
  }

  override rollBack(): void {
    this.hasUndoPoint = false;
    if (!this.loader?.isBroken) super.rollBack();
    this.sources.files.readings.changes.clear();
  }

  override commit(): void {
    this.hasUndoPoint = false;
    const { readings } = this.sources.files;
    // A stored warehouse has written the changes by now.
    if (readings.changes.size > 0 || this.declaresAnything) readings.commit(this.declarations.tables.values());
    super.commit();
  }

  /** All that `prepare` has to do where it `isPlain`, and only rows have changed. */
  prepareRows(): void {
    this.references.checkChanges(this.written);
    this.state.settle();
  }

  override checkRows(): void {
    this.state.resume();
    if (this.loader && this.clock.isUsed) this.wakeTestsOverTime(this.loader);
    if (this.declaresAnything) {
      this.standIns.retain(({ view }) => keptViews(this.declarations).has(view));
      this.standIns.dropUnusedColumns();
      this.unstored.record(this.declarations.views.values());
    }
    this.histories.record();
    super.checkRows();
  }

  protected override commitDeclarations(): void {
    // The indexes that queries have left may be on columns that are about to go.
    if (this.declaresAnything) this.network.keptIndexes.release();
    super.commitDeclarations();
    if (this.keeper instanceof Engine) this.keeper.reinstate(() => true);
    this.serveTime();
    this.history.reset();
    const isChecked = [...keptViews(this.committed).values()].some((view) => isConstraint(view) || isCounter(view));
    this.isPlain = !this.persistence && !this.clock.isUsed && !isChecked;
  }

  /** A view that gave its state to a new one is needed again once that is undone. */
  protected override remove(things: readonly Made[]): void {
    super.remove(things);
    if (this.keeper instanceof Engine) this.keeper.reinstate((view) => this.history.latest(view.name) === view);
  }

  protected override removeView(view: ViewSchema): void {
    this.loader?.forget(view);
    super.removeView(view);
  }

  protected viewsKept(declarations: Declarations): Iterable<ViewSchema> {
    return keptViews(declarations).values();
  }

  protected constraintsAtStake(): readonly Constraint[] {
    const { declarations } = this;
    if (this.asked.declarations !== declarations) this.asked = { declarations, all: constraintsKept(declarations) };
    const { all } = this.asked;
    if (all.length === 0) return all;
    const isAtStake = (it: Constraint) => !this.loader?.isAsleep(it) && this.canAsk(it);
    return this.written.length > 0 || this.declaresAnything ? all.filter(isAtStake) : [];
  }

  protected constraintsOverTime(): readonly Constraint[] {
    return this.viewsOverTime.filter(isConstraint).filter((it) => this.canAsk(it));
  }

  /** Whether the run has done more than write rows and make tables and views. */
  private get hasAltered(): boolean {
    return this.made.some((thing) => 'undo' in thing);
  }

  /** Lets go of everything, whatever state it is in, and starts from these declarations with empty tables and no view kept. */
  private replaceAll(declarations: Declarations): void {
    this.remove([...this.made.splice(0), ...this.viewsKept(this.committed), ...this.tables.values()]);
    this.state.damaged = false;
    this.written = [];
    this.declarations = this.committed = declarations;
    for (const schema of this.tablesInForce()) this.tables.set(schema.id, this.newTable(schema));
    this.references = References.in(this);
  }

  /** A plan can be started again only on the columns that it was made for, and stand-ins change theirs within a run. */
  private suspendViews(table: Relation, rows: number): void {
    const { keeper, network } = this;
    if (!(keeper instanceof Engine) || this.hasAltered) return;
    keeper.suspend(
      (view, nodes) => remoteUnder(view.definition).length === 0 && isBetterReloaded(network, nodes, table, rows),
    );
  }

  /** To all but a reader, time that has passed is a change like any other, which the tests over it must follow. */
  private wakeTestsOverTime(loader: Loader): void {
    const { restated } = this.tests;
    if (this.written.length === 0 && !this.declaresAnything && restated.size === 0) return;
    for (const counter of this.viewsOverTime.filter(isCounter)) {
      const { name, test } = counter.counts;
      const isDue = this.clock.isBehind || (test === 'blocking' && restated.has(name));
      if (isDue && loader.isAsleep(counter)) loader.loadView(counter);
    }
  }

  /** Tells the clock what the committed views read of the time. */
  private serveTime(): void {
    this.viewsOverTime = [...keptViews(this.committed).values()].filter(readsTime);
    // A history needs the time of each commit, even if no view does.
    const hasHistories = historiesAmong(this.committed.tables).length > 0;
    this.clock.serve(timeAsSeenBy(this.viewsOverTime) ?? (hasHistories ? () => null : null));
  }

  /** Fails unless all that the query assumes holds now. */
  private checkQuery(query: Expr): void {
    const { guards, own } = assumptionsOf(query);
    this.enforce(guards);
    for (const it of own) this.constraints.judge(it, this.unchecked.value(it.definition) as readonly Value[]);
  }

  private reading<T>(expr: Expr, work: () => T): T {
    return this.loader ? this.loader.reading(expr, work) : work();
  }
}
