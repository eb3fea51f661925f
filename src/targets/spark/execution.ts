import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { constraintsKept, keptViews } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { Constraint, Source, TableSchema } from '../../core/typed/schema.ts';
import type { Declarations, Statement } from '../../core/typed/statement.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { InternalError, unreachable } from '../../core/values/invariant.ts';
import type { Exact } from '../../core/values/value.ts';
import { placed } from '../../warehouse/failures.ts';
import type { Observers } from '../../warehouse/runs/observers.ts';
import { showDifference } from '../../warehouse/sources/log-reader.ts';
import { fileTablesUnder, showVerdicts, type Verdict } from '../../warehouse/sources/staleness.ts';
import { type Column, namesOf, netted } from '../sql/relation.ts';
import { parenthesised, select, unionAll } from '../sql/text.ts';
import { Assertions } from './assertions.ts';
import { Batches } from './batches.ts';
import type { CommitAttempt } from './commits.ts';
import { brokenReference, checkKey } from './constraints.ts';
import type { Files } from './files/files.ts';
import { comparing, MAX_BATCHES } from './limits.ts';
import { explanationOf, Queries } from './queries.ts';
import { Translator } from './translator.ts';
import { Views } from './views.ts';
import { changesBy, mayRepeatKey, rowsOf } from './writes.ts';

/** Carries out the statements of one run, which have been rehearsed. It commits nothing. */
export class Execution {
  readonly batches: Batches;
  readonly translator: Translator;
  readonly views: Views;
  readonly queries: Queries;
  fingerprints: Map<number, string>;
  private readonly tablesRead: TableSchema[] = [];
  private readonly lastWrites = new Map<number, Span>();
  private undoBlock = () => {};

  constructor(
    attempt: CommitAttempt,
    private readonly files: Files,
    private readonly observers: Pick<Observers, 'print' | 'report'>,
    now: Exact,
  ) {
    this.batches = new Batches(attempt);
    this.translator = new Translator(this.batches, now);
    this.views = new Views(this.batches, this.translator);
    this.queries = new Queries(attempt.connection, this.batches, this.translator, this.views);
    this.fingerprints = new Map(attempt.base?.fingerprints);
  }

  async perform(statement: Statement): Promise<void> {
    const { queries, translator } = this;
    const { declarations, span } = statement;
    const assertions = new Assertions(queries, declarations);
    switch (statement.kind) {
      case 'print': {
        const value = await queries.value(statement.value, declarations);
        return this.observers.print({ kind: 'value', value, type: statement.value.type });
      }
      case 'explain':
        return this.observers.print({ kind: 'text', text: explanationOf(statement.value, declarations).text() });
      case 'describe':
        return this.observers.print({ kind: 'text', text: statement.text });
      case 'report':
        for (const line of statement.lines) this.observers.report?.(line);
        return;
      case 'declare':
        for (const view of statement.views) this.views.places.set(view, span);
        return statement.table?.source ? this.read(statement.table, 'declare', span) : undefined;
      case 'poll':
      case 'refresh':
      case 'reload':
        for (const table of statement.tables) await this.read(table, statement.kind, span);
        return;
      case 'insert':
      case 'upsert':
      case 'update':
      case 'delete': {
        const changes = changesBy(statement, translator, await queries.storedFor(rowsOf(statement), declarations));
        await this.write(statement.table, changes, mayRepeatKey(statement), span);
        return;
      }
      case 'begin': {
        const [undoWrites, fingerprints] = [this.batches.savepoint(), new Map(this.fingerprints)];
        this.undoBlock = () => {
          undoWrites();
          this.fingerprints = fingerprints;
        };
        return;
      }
      case 'rollback':
        return this.undoBlock();
      case 'assert':
        return assertions.assert(statement.condition, statement.evidence);
      case 'verify':
        await assertions.verify();
        return assertions.checkRestorable(statement.checks);
      case 'restorable':
        return assertions.checkRestorable(statement.checks);
      case 'unchanged':
      case 'drop':
      case 'commit':
        return;
      case 'export':
      case 'publish':
      case 'policy':
      case 'reshape':
        throw new InternalError(`the rehearsal refuses \`${statement.kind}\``);
      default:
        unreachable(statement);
    }
  }

  /** Does the rest of what can fail a run: it brings the views up to date, and checks their guards and the references. */
  async finish(declarations: Declarations, committed: Declarations): Promise<void> {
    await this.views.settle(declarations);
    const isAtStake = (guard: Constraint) =>
      keptViews(committed).get(guard.name) !== guard ||
      [...tablesUnder(guard.definition).keys()].some((id) => this.lastWrites.has(id));
    await this.queries.enforce(constraintsKept(declarations).filter(isAtStake), declarations);
    const broken = await brokenReference(this.queries, declarations, committed);
    if (!broken) return;
    const place = broken.suspects.map(({ id }) => this.lastWrites.get(id)).find(Boolean);
    throw place ? placed(broken.failure, place) : broken.failure;
  }

  /** Warnings for the tables under the queries that the run has not read, if their files' names, sizes or times have changed. */
  async staleness(declarations: Declarations, queries: readonly Expr[]): Promise<string[]> {
    const verdicts = new Map<TableSchema, Verdict>();
    for (const table of fileTablesUnder(declarations, queries, this.tablesRead)) {
      const fingerprint = await this.files.fingerprint(table.source as Source);
      if (fingerprint !== this.fingerprints.get(table.id))
        verdicts.set(table, fingerprint === null ? 'cannot be read' : 'may have changed');
    }
    return showVerdicts(verdicts);
  }

  /** Gives how many rows came or went. */
  private async write(table: TableSchema, changes: string, checksKey: boolean, span: Span): Promise<number> {
    this.lastWrites.set(table.id, span);
    const relation = this.translator.table(table);
    if (this.batches.of(relation, 'changes').length >= MAX_BATCHES) await this.batches.netChanges(relation);
    const batch = await this.batches.run(this.batches.record(relation, changes));
    if (batch && checksKey) await checkKey(this.queries, table, batch);
    return batch ? batch.added + batch.removed : 0;
  }

  /** Names, sizes and times do not prove that files are unchanged, so they are trusted only where comparing would be costly. */
  private async read(table: TableSchema, manner: 'declare' | 'poll' | 'refresh' | 'reload', span: Span): Promise<void> {
    const { batches } = this;
    const relation = this.translator.table(table);
    const { query, fingerprint, bytes } = await this.files.read(
      table as TableSchema & { source: Source },
      manner !== 'declare',
    );
    const seemsUnchanged = manner !== 'reload' && this.fingerprints.get(table.id) === fingerprint;
    this.fingerprints.set(table.id, fingerprint);
    this.tablesRead.push(table);
    if (seemsUnchanged && manner !== 'refresh' && bytes > comparing.mostBytes) return;
    const former = select({
      items: [...namesOf(relation.columns), '-weight'],
      from: [batches.union(relation, batches.of(relation, 'after'))],
    });
    const rows = await query();
    const both = parenthesised(unionAll([rows, former]));
    if (seemsUnchanged && (await this.cancelOut(relation.columns, both))) return;
    const changes = batches.isEmpty(relation) ? rows : netted(relation.columns, both);
    const differing = await this.write(table, changes, true, span);
    if (manner === 'reload') this.observers.report?.(showDifference([table], differing));
  }

  /** Whether the signed rows add up to none, by their hashes, which takes no shuffle. Spark's hash passes over a null. */
  private async cancelOut(columns: readonly Column[], rows: string): Promise<boolean> {
    const hash = `xxhash64(${namesOf(columns).map((name) => `${name}, isnull(${name})`)})`;
    const [[sum]] = await this.queries.connection.rows(
      select({ items: [`sum(cast(${hash} as decimal(20)) * weight)`], from: [rows] }),
    );
    return Number(sum) === 0;
  }
}
