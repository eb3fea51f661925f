import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { derivationText } from '../../core/lineage/derivation.ts';
import { answerText } from '../../core/lineage/missing/text.ts';
import { isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import type { Statement } from '../../core/typed/statement.ts';
import { unreachable } from '../../core/values/invariant.ts';
import { undoing } from '../../core/values/limits.ts';
import type { Sequence } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import type { Database } from '../database/database.ts';
import { fetchFailure, fillOver, hasRemote, unfilledFor } from '../database/unfilled.ts';
import { placed } from '../failures.ts';
import { remoteReadOf, withRemoteRows } from '../remote/reads.ts';
import { logKey } from '../sources/connections.ts';
import type { ReadMode } from '../sources/log-reader.ts';
import { UNREAD } from '../sources/readings.ts';
import type { ReadOptions } from '../sources/sources.ts';
import { assert, checkRestorable, lossesAmong, verify } from './assertions.ts';
import type { Exports } from './exports.ts';
import type { Observers } from './observers.ts';
import { pendingCollection, spooled } from './results.ts';
import { Writes } from './writes.ts';

/** Gives a function that returns to this moment of the run, even from a change that was cut short. */
export function undoPoint(database: Database, exports: Exports): () => void {
  const [savepoint, exported] = [database.savepoint(), exports.count];
  database.hasUndoPoint ||= savepoint.made + savepoint.marks.length > 0;
  return () =>
    undoing(() => {
      exports.discard(exported);
      database.restore(savepoint);
    });
}

/** Carries out the statements of one run. It commits nothing, and undoes only for `rollback`. */
export class Execution {
  /** The block that was open when it began has been rolled back, and cannot be had again. */
  undidEarlierBlock = false;
  /** The tables whose sources it has looked at. */
  readonly tablesRead: TableSchema[] = [];
  private beganBlock = false;
  /** The live tables that were declared by the latest statements. They are read once a statement may need rows. */
  private readonly unread = new Map<TableSchema, Span>();
  readonly writes: Writes;

  constructor(
    private readonly database: Database,
    private readonly exports: Exports,
    private readonly observers: Observers,
    /** Undoes the latest block. */
    public undoBlock: (() => void) | undefined,
  ) {
    this.writes = new Writes(database);
  }

  /** Gives a promise only if it has to wait, for a source or for output. */
  run(statement: Statement): void | Promise<void> {
    const { database } = this;
    // A log that can no longer be followed would fail the reading, and `reload` is the way out of that.
    if (statement.kind === 'reload') this.leaveUnread(statement.tables);
    if (this.unread.size > 0 && !leavesUnread(statement)) return this.finish().then(() => this.run(statement));
    const fail = (error: unknown): never => {
      throw placed(error, statement.span);
    };
    try {
      const unfilled = unfilledFor(database, statement);
      const cannotFetch = (error: unknown) => fail(fetchFailure(unfilled, error));
      if (unfilled.length > 0) return database.builder.fill(unfilled).then(() => this.run(statement), cannotFetch);
      const perform = () => this.perform(statement);
      const plans = database.interprets ? null : database.plans;
      const read = hasRemote(statement.declarations.tables) && remoteReadOf(statement, plans);
      if (!read) return perform()?.catch(fail);
      return database.sources
        .fetching((source) => withRemoteRows(database.standIns, source, read, perform))
        .catch(fail);
    } catch (error) {
      return fail(error);
    }
  }

  /** Reads the live tables that have just been declared. Those of one source are read together, as of one moment. */
  async finish(): Promise<void> {
    const unread = [...this.unread].filter(([table]) => this.database.declarations.tables.get(table.name) === table);
    this.unread.clear();
    const keyOf = ([{ source }]: [TableSchema, Span]) => logKey(source as Source);
    for (const key of new Set(unread.map(keyOf))) {
      const own = unread.filter((entry) => keyOf(entry) === key);
      const [[, span]] = own;
      const tables = own.map(([table]) => table);
      await this.read(tables, 'poll', span).catch((error) => Promise.reject(placed(error, span)));
    }
  }

  private leaveUnread(reloaded: readonly TableSchema[]): void {
    const keys = reloaded.filter(isLive).map(({ source }) => logKey(source));
    for (const table of this.unread.keys())
      if (keys.includes(logKey(table.source as Source))) this.unread.delete(table);
  }

  private perform(statement: Statement): void | Promise<void> {
    const { database, observers, writes } = this;
    const { unchecked, history, sources } = database;
    observers.watcher?.beforeStatement(statement);
    if (statement.kind === 'rollback') {
      observers.watcher?.beforeUndo();
      this.undidEarlierBlock ||= !this.beganBlock;
      this.undoBlock?.();
    }
    const before = database.declarations;
    database.declarations = statement.declarations;
    if (before.tables !== statement.declarations.tables) {
      const filled =
        statement.kind === 'reshape' ? statement.tables.flatMap(({ table, rows }) => (rows ? table : [])) : [];
      sources.followDeclarations(before, filled, (table) => copyMadeBy(statement, table));
    }
    switch (statement.kind) {
      case 'print': {
        const pending = observers.printPending && pendingCollection(database, statement.value);
        if (pending) return observers.printPending?.(pending);
        return observers.print({ kind: 'value', value: database.value(statement.value), type: statement.value.type });
      }
      case 'explain': {
        const { value, traced, missing } = statement;
        if (missing) return observers.print({ kind: 'text', text: answerText(database.whyMissing(value, missing)) });
        const text = traced ? derivationText(database.derive(traced)) : database.explain(value).text();
        return observers.print({ kind: 'text', text });
      }
      case 'declare': {
        const { table, former, inFiles, views, redefined, span } = statement;
        const addViews = () => database.builder.declareViews(views, before, redefined);
        if (table) database.addTable(table);
        if (!table?.source) return addViews();
        if (former) writes.alter([{ former, table }], span);
        const isNew = !!(former ?? inFiles) || before.tables.get(table.name)?.id !== table.id;
        // A first reading has no difference to report.
        const quietly = { progress: observers.progress, former, inFiles };
        if (!isLive(table)) return this.read([table], isNew ? 'reload' : 'poll', span, quietly).then(addViews);
        this.unread.set(table, span);
        return views.length > 0 ? this.finish().then(addViews) : undefined;
      }
      case 'unchanged':
        for (const name of statement.names) {
          history.noteUnchanged(name);
          if (database.declarations.views.get(name)?.test) database.tests.restated.add(name);
        }
        return;
      case 'drop':
        for (const name of statement.names) history.noteDropped(name);
        database.histories.forgetDropped();
        return database.standIns.retain(({ view }) => !statement.names.includes(view));
      case 'export': {
        const { target, value: query } = statement;
        const stage = (value: Value | Sequence) => this.exports.stage(target, value, query.type, observers.report);
        const pending = pendingCollection(database, query);
        if (!pending) return stage(database.value(query));
        const { elements, close } = spooled(pending);
        return stage(elements).finally(close);
      }
      case 'poll':
      case 'refresh':
      case 'reload':
        return this.read(statement.tables, statement.kind, statement.span);
      case 'policy':
        return sources.applier.needsCounting(statement.table)
          ? this.read([statement.table], 'poll', statement.span)
          : undefined;
      case 'insert':
        return writes.insert(statement.table, statement.rows, statement.span);
      case 'upsert':
        return writes.upsert(statement.table, statement.rows, statement.span);
      case 'reshape': {
        for (const { table, rows } of statement.tables) {
          database.addTable(table);
          if (rows && !table.remote) writes.insert(table, rows, statement.span);
        }
        const carried = statement.read.filter(({ former, table }) => sources.files.carryOver(former, table));
        writes.alter(statement.altered, statement.span);
        // A column that is contracted and extended again leaves the same declaration, but not the file's rows.
        for (const { table } of statement.altered)
          if (table.source && !carried.some((it) => it.table.id === table.id))
            sources.files.readings.changes.set(table.id, UNREAD);
        const unread = statement.tables.flatMap(({ table, rows }) => (rows ? [] : [table]));
        const addViews = () => database.builder.declareViews(statement.views, before);
        if (statement.altered.length > 0) database.standIns.followContraction();
        if (unread.length === 0) return addViews();
        return this.read(unread, 'poll', statement.span).then(addViews);
      }
      case 'report':
        if (!observers.report || statement.isOutcome) return;
        for (const line of [...statement.lines, ...lossesAmong(unchecked, statement.possibleLosses)])
          observers.report(line);
        return;
      case 'describe':
        return observers.print({ kind: 'text', text: statement.text });
      case 'update':
        return writes.update(statement.table, statement.changes, statement.span);
      case 'delete':
        return writes.delete(statement.table, statement.rows, statement.span);
      case 'begin':
        this.beganBlock = true;
        this.undoBlock = undoPoint(database, this.exports);
        return;
      case 'assert':
        return assert(database, statement.condition, statement.evidence);
      case 'verify':
        verify(database);
        return checkRestorable(unchecked, statement.checks);
      case 'restorable':
        return checkRestorable(unchecked, statement.checks);
      case 'publish':
      case 'commit':
      case 'rollback':
        return;
      default:
        unreachable(statement);
    }
  }

  private async read(
    tables: readonly TableSchema[],
    mode: ReadMode,
    span: Span,
    options: ReadOptions = this.observers,
  ): Promise<void> {
    for (const schema of tables) this.writes.note(schema, span);
    this.tablesRead.push(...tables);
    await this.database.sources.read(tables, mode, options);
    await fillOver(this.database, tables);
  }
}

/** Whether the tables just declared can wait to be read. The next statement may declare one of them again, or remove it. */
function leavesUnread(statement: Statement): boolean {
  if (statement.kind === 'report') return statement.possibleLosses.length === 0;
  return statement.kind === 'declare' && (statement.table ? isLive(statement.table) : statement.views.length === 0);
}

/** The table that an evolution fills from the rows of `former`, to take its place. */
function copyMadeBy(statement: Statement, former: TableSchema): TableSchema | undefined {
  if (statement.kind !== 'reshape') return undefined;
  const name = statement.read.find((it) => it.former.id === former.id)?.table.name ?? former.name;
  return statement.tables.find(({ table, rows }) => rows && table.name === name)?.table;
}
