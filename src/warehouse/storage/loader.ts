// Loads tables and views when they are first needed, which reads their images and none of their pages. A view that is not
// loaded is asleep: its cached state fits its tables at the last checkpoint. So before a table's rows change, by a write or
// by its log, every view over it wakes; and a view that wakes needs all its tables.
//
// Say `takings` joins `sales` with `shops`. A query of `takings` reads its result from the cache, and loads no table. An
// insert into `sales` first loads both tables, restores `takings` from the cache, and replays the tables' logs, which
// `takings` follows as it does any change. Only then is the row inserted.
//
// The clock is treated like a table. The cache fits one stored time, and moving on from that is like replaying a log.

import { constraintsKept, keptViews } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { CLOCK, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import { NOW, readsTime } from '../../core/typed/time.ts';
import { descendants, tablesUnder } from '../../core/typed/traverse.ts';
import { isOverRemote, tableIdsUnder } from '../../core/typed/view-facts.ts';
import { restoring } from '../../core/values/limits.ts';
import { stringToTimestamp, timestampToString } from '../../core/values/time-text.ts';
import type { Exact } from '../../core/values/value.ts';
import type { Built } from '../../engine/circuit.ts';
import type { NodeStore } from '../../engine/network.ts';
import type { SampleRecord } from '../../engine/recorded-samples.ts';
import { warehouseDictionary } from '../../engine/state/byte-dictionary.ts';
import type { Image, NamedImage } from '../../engine/state/image.ts';
import { outputOf } from '../../engine/state/parts.ts';
import type { Relation } from '../../engine/state/relation.ts';
import { readByForm } from '../../plan/algebra/dependencies.ts';
import type { Node } from '../../plan/algebra/node.ts';
import { savedTogether } from '../../plan/algebra/recursion.ts';
import type { Database } from '../database/database.ts';
import type { Loader } from '../database/persistence.ts';
import { Cache } from './cache.ts';
import { aboutFile } from './errors.ts';
import type { LogExtent, WarehouseFile } from './file.ts';
import { Images } from './images.ts';
import { TableFile } from './table-file.ts';

/** Reads every page of the arrays that it is shown. */
const WHOLE: Image = { array: (numbers) => numbers.backing?.load(false), value: (value) => value };

export class FileLoader implements Loader, NodeStore {
  readonly images: Images;
  readonly cache: Cache;
  readonly tables = new Map<number, TableFile>();
  isBroken = false;
  /** A view, an index or the views' facts had to be computed, for want of a cache entry. */
  missedCache = false;
  /** The time that the cache fits. */
  private cachedTime: Exact = 0;
  private readonly asleep = new Set<ViewSchema>();
  /** Tables with no view asleep over them. */
  private readonly writable = new Set<number>();
  /** Results of sleeping views that the running query reads straight from the cache. */
  private readonly readFromCache = new Set<Node>();
  private readonly readBefore = new WeakSet<ViewSchema>();
  private isWaking = false;

  constructor(
    private readonly file: WarehouseFile,
    private readonly database: Database,
  ) {
    this.images = new Images(file, warehouseDictionary(database.state), () => {
      this.isBroken = true;
    });
    this.cache = new Cache(file, this.images);
  }

  /** Starts from the database's committed declarations, with nothing loaded. */
  reset(checkpoint: number): void {
    this.images.reset(checkpoint, this.file.hasPages && checkpoint > 0);
    this.tables.clear();
    this.writable.clear();
    this.isBroken = false;
    for (const view of keptViews(this.database.committed).values()) this.asleep.add(view);
    this.cache.readEntries();
    this.cachedTime = stringToTimestamp(this.file.part('clock', '') as string) ?? 0;
    this.database.clock.restart(this.cachedTime);
    for (const schema of this.database.tablesInForce()) this.attach(schema).readAbout();
  }

  /** For a compaction: comes after `reset`, and starts with empty tables, an empty dictionary and an empty cache. */
  startEmpty(): void {
    this.images.reset(this.images.pages.checkpoint, false);
    this.database.clock.restart(this.cachedTime);
    this.cache.forgetEntries();
    for (const table of this.tables.values()) table.startEmpty();
  }

  /** Takes note of what is in the log, and replays it to the tables that are in memory. */
  catchUp(logs: readonly LogExtent[]): void {
    const { tables, database } = this;
    for (const [id, lastLogged, loggedCommits, loggedRows] of logs)
      Object.assign(tables.get(id) as TableFile, { lastLogged, loggedCommits, loggedRows });
    this.wake([...tables].flatMap(([id, table]) => (table.isLoaded ? [id] : [])));
    database.noteLoaded(constraintsKept(database.committed).filter((it) => !this.isAsleep(it)));
  }

  /** Loads the tables that a checkpoint must write: those with a log, and in a file of an earlier format, all. */
  loadForCheckpoint(): void {
    const due = [...this.tables].filter(([, table]) => !table.isLoaded && (table.isBehind || !this.file.hasPages));
    if (due.length > 0) this.wake(due.map(([id]) => id));
  }

  pin(): () => void {
    const { pins } = this.images.cache;
    const unpin = (): boolean => pins.delete(unpin);
    pins.add(unpin);
    return unpin;
  }

  loadWhole(view: ViewSchema): void {
    const { interprets, plans, network } = this.database;
    for (const node of interprets ? [] : readByForm(plans.ofView(view).form)) {
      const instance = network.instanceOf(node);
      const relation = node.kind === 'table' ? this.tables.get(node.table.id)?.table : instance && outputOf(instance);
      if (!relation) continue;
      for (const numbers of [relation.weights, ...relation.columns]) WHOLE.array(numbers);
      for (const index of [relation.primary, ...relation.indexes]) index?.image(WHOLE);
    }
  }

  /** The tables in force that are in memory, with those that this run has made. */
  loadedTables(): TableFile[] {
    const fileOf = (schema: TableSchema) =>
      this.tables.get(schema.id) ?? Object.assign(this.attach(schema), { isLoaded: true });
    return this.database
      .tablesInForce()
      .map(fileOf)
      .filter((table) => table.isLoaded);
  }

  /** Stores the time that the views in memory have, and says whether it differs from that of the cache. */
  storeTime(): boolean {
    const { shown } = this.database.clock;
    if (this.matchesFile(CLOCK.id)) return false;
    this.file.writePart('clock', timestampToString(shown));
    this.cachedTime = shown;
    return true;
  }

  forget(view: ViewSchema): void {
    this.asleep.delete(view);
  }

  isAsleep(view: ViewSchema): boolean {
    return this.asleep.has(view);
  }

  reading<T>(expr: Expr, work: () => T): T {
    const reads = [...descendants(expr)];
    const views = reads.flatMap((read) => (read.kind === 'view' ? [read.view] : []));
    // A suspended view may share a node with one that is read from the cache, and needs that node maintained.
    if (views.length > 0) this.database.state.resume();
    // Traces and system tables run queries of their own, which may wake a view that this one reads from the cache.
    const nests = reads.some((read) => read.kind === 'trace' || (read.kind === 'system' && read !== NOW));
    this.wake(
      reads
        .flatMap((read) => (read.kind === 'trace' ? read.tables : read.kind === 'table' ? read.table : []))
        .map(({ id }) => id),
      views.filter((view) => nests || !this.canReadFromCache(view)),
    );
    const { plans, interprets } = this.database;
    const readFromCache = views
      .filter((view) => this.asleep.has(view))
      .flatMap((view) => (interprets ? [] : readByForm(plans.ofView(view).form)));
    for (const view of views) this.readBefore.add(view);
    for (const node of readFromCache) this.readFromCache.add(node);
    try {
      return work();
    } catch (error) {
      throw aboutFile(this.file.name, error);
    } finally {
      for (const node of readFromCache) this.readFromCache.delete(node);
    }
  }

  load(id: number): void {
    const table = this.tables.get(id);
    if (table && (!table.isLoaded || table.isBehind)) this.wake([id]);
  }

  loadView(view: ViewSchema): void {
    this.wake(this.tablesUnder(view), [view]);
  }

  loadForWriting(id: number): void {
    if (this.writable.has(id)) return;
    this.wake([id], this.asleepOver(id));
    this.writable.add(id);
  }

  loadForTick(): void {
    this.wake([CLOCK.id], [], false);
  }

  private wake(tableIds: Iterable<number>, wanted: readonly ViewSchema[] = [], movesClock = true): void {
    if (this.isWaking) return;
    const ids = new Set(tableIds);
    const views = new Set<ViewSchema>();
    const add = (view: ViewSchema) => {
      if (this.asleep.has(view) && !this.database.remote.isFilled(view)) this.forget(view);
      if (this.asleep.has(view)) views.add(view);
      for (const id of this.tablesUnder(view)) ids.add(id);
    };
    wanted.forEach(add);
    for (const id of ids) if (this.isBehind(id)) this.asleepOver(id).forEach(add);
    const tables = [...ids]
      .flatMap((id) => this.tables.get(id) ?? [])
      .filter((table) => !table.isLoaded || table.isBehind);
    const ticks = movesClock && ids.has(CLOCK.id) && this.isBehind(CLOCK.id);
    if (tables.length === 0 && views.size === 0 && !ticks) return;
    // Waking settles, and a limit that a suspended view passes must not count as a failure to load.
    this.database.state.resume();
    this.guarded(() => this.loadAll(tables, views, ticks));
  }

  private isBehind(id: number): boolean {
    return (id === CLOCK.id ? this.database.clock : this.tables.get(id))?.isBehind ?? false;
  }

  private matchesFile(id: number): boolean {
    if (id === CLOCK.id) return this.database.clock.shown === this.cachedTime;
    return this.tables.get(id)?.matchesCheckpoint ?? false;
  }

  /** Calls `work`, whose failure would leave memory and file in disagreement. The loader is then marked as broken. */
  guarded(work: () => void): void {
    try {
      restoring(work);
    } catch (error) {
      this.isBroken = true;
      throw aboutFile(this.file.name, error);
    }
  }

  nameOf(node: Node): string {
    return this.cache.ofNode(node).key;
  }

  samplesOf(node: Node): SampleRecord {
    return this.cache.samplesOf(this.cache.ofNode(node));
  }

  allSamples(): SampleRecord[] {
    return this.cache.allSamples();
  }

  standsAlone(node: Node): boolean {
    return this.readFromCache.has(node);
  }

  restore(node: Node, built: Built, once: boolean): boolean {
    const { cache } = this;
    if (node.kind === 'reached') return false;
    const entry = cache.ofNode(node);
    const isThere = savedTogether(node).every((part) => cache.has(cache.ofNode(part)));
    const fits = isThere && entry.tables.every((id) => this.matchesFile(id));
    if (fits) cache.restoreNode(entry, built);
    else if (this.isWaking && !once) this.missedCache = true;
    return fits;
  }

  restoreIndex(relation: Relation, index: NamedImage): boolean {
    return this.cache.restoreIndex(relation, index);
  }

  private attach(schema: TableSchema): TableFile {
    const table = new TableFile(this.file, this.images, this.cache, schema, this.database.stored(schema).rows);
    this.tables.set(schema.id, table);
    return table;
  }

  private loadAll(tables: readonly TableFile[], views: ReadonlySet<ViewSchema>, ticks: boolean): void {
    const { keeper, state } = this.database;
    this.isWaking = true;
    try {
      for (const table of tables) if (!table.isLoaded && !table.load()) this.missedCache = true;
      for (const view of [...this.asleep].filter((sleeper) => views.has(sleeper))) {
        keeper.addView(view);
        this.asleep.delete(view);
      }
      const behind = tables.filter((table) => table.isBehind);
      for (const table of behind) table.replay();
      state.settle();
      this.database.tests.catchUp(behind.map(({ schema }) => schema));
      this.database.watchTests(views);
      if (ticks) this.database.moveClock();
    } finally {
      this.isWaking = false;
    }
    this.database.noteLoaded([...views]);
  }

  /**
   * Whether a query can read the view's cached result and leave it asleep. A view is woken at its second reading, to keep
   * it in memory. Guards are read again all the time, so one is woken only if its tables are loaded anyway.
   */
  private canReadFromCache(view: ViewSchema): boolean {
    const { database, cache } = this;
    if (database.interprets || !this.asleep.has(view)) return false;
    const tables = [...this.tablesUnder(view)].flatMap((id) => this.tables.get(id) ?? []);
    if (this.readBefore.has(view) && (!view.guards || tables.every(({ isLoaded }) => isLoaded))) return false;
    if ([...this.tablesUnder(view)].some((id) => this.isBehind(id))) return false;
    return readByForm(database.plans.ofView(view).form).every(
      (node) => node.kind !== 'table' && cache.has(cache.ofNode(node)),
    );
  }

  private asleepOver(id: number): ViewSchema[] {
    return [...this.asleep].filter((view) => this.tablesUnder(view).has(id));
  }

  private tablesUnder(view: ViewSchema): ReadonlySet<number> {
    if (!isOverRemote(view)) return readsTime(view) ? new Set([...tableIdsUnder(view), CLOCK.id]) : tableIdsUnder(view);
    const tables = [...tablesUnder(view.definition).values()];
    const { committed, all } = this.database.standIns;
    const standInsFor = (id: number) => [...committed, ...all].flatMap((it) => (it.remote === id ? it.id : []));
    const ids = new Set(tables.flatMap(({ id, remote }) => (remote ? standInsFor(id) : id)));
    return readsTime(view) ? ids.add(CLOCK.id) : ids;
  }
}
