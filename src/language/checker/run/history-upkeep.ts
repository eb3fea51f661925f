// Keeps each history in step with its subject, whichever statement has changed that.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { constant, each, field, struct } from '../../../core/typed/build.ts';
import {
  type HistoryTable,
  historiesAmong,
  isHistory,
  readTable,
  recast,
  recordsOf,
  type Subject,
  subjectOf,
} from '../../../core/typed/histories.ts';
import { sameType } from '../../../core/typed/join.ts';
import { rowType, type TableSchema, type ViewSchema } from '../../../core/typed/schema.ts';
import type { Declarations } from '../../../core/typed/statement.ts';
import { tablesUnder } from '../../../core/typed/traverse.ts';
import { NULL } from '../../../core/typed/type.ts';
import { followTable } from '../catalog/evolutions.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { listedNames, quoted } from '../context/wording.ts';
import { columnsFor, fieldsOf, TIME_COLUMNS, withTimeColumns } from './history-columns.ts';
import type { Run } from './run.ts';
import { sameTable } from './unchanged.ts';
import { propagateDeclaration, recheckAbove } from './view-upkeep.ts';

export class HistoryUpkeep {
  /** For a history that this run has changed, the one that has its rows. Fields that come and go in a run leave no column. */
  private readonly stored = new WeakMap<TableSchema, HistoryTable>();
  /** The subject that each history was last found to fit. */
  private readonly fitted = new WeakMap<TableSchema, Subject>();
  private readonly refused = new Set<string>();
  private readonly told = new Set<string>();
  private seen: Declarations;

  constructor(private readonly run: Run) {
    this.seen = run.catalog.declarations;
    for (const table of historiesAmong(this.seen.tables)) this.fitted.set(table, subjectOf(this.seen, table) ?? table);
  }

  /** A history that changes may change a view above it, and so the subject of another. */
  afterStatement(span: Span): void {
    const { run } = this;
    while (this.seen !== run.catalog.declarations) {
      this.seen = run.catalog.declarations;
      for (const { name } of historiesAmong(this.seen.tables)) if (!this.refused.has(name)) this.follow(name, span);
    }
  }

  private follow(name: string, span: Span): void {
    const { run } = this;
    const start = run.catalog;
    const { declarations, schemas } = start;
    const table = declarations.tables.get(name) as HistoryTable;
    if (this.fitted.get(table) === (subjectOf(declarations, table) ?? table)) return;
    const stored = this.stored.get(table) ?? table;
    const [schema, own] = splitName(schemas, stored.history.of);
    const { name: now, reverse } = followTable(schemas, schema, own, stored.history.epoch);
    const of = now === null ? stored.history.of : qualified(schema, now);
    if (start.views.get(of)?.failure) return;
    const subject = declarations.views.get(of) ?? declarations.tables.get(of);
    // A project is about to declare it as something else.
    if (!subject && run.droppedByProject.has(of)) return;
    if (subject && !(this.isAcyclic(name, subject, span) && mayRecord(run, name, subject, span))) {
      this.refused.add(name);
      return;
    }

    const history = { ...stored.history, of, epoch: reverse.length > 0 ? schemas.epoch : stored.history.epoch };
    const change = (renames: boolean) => {
      const { columns, lines } = columnsFor(stored, fieldsOf(subject), now === null ? [] : reverse, renames);
      const next = {
        ...stored,
        columns: withTimeColumns(columns),
        history: { ...history, fields: columns.map((it) => it.field) },
      };
      return { ...this.put(table, stored, next, span), places: columns.map((it) => it.place), lines };
    };
    const broken = () => run.catalog.views.some(({ failure }, view) => !!failure && !start.views.get(view)?.failure);
    let changed = change(true);
    // A step must not break the views over the history, so those keep the column's name in use.
    if (reverse.length > 0 && broken()) {
      run.change(start);
      changed = change(false);
    }
    const { next, views, places, lines } = changed;
    this.fitted.set(next, subject ?? next);
    if (!subject) lines.push(`${quoted(of)} has gone, so the rows of its history ${quoted(name)} end`);
    if (next !== table) {
      if (next !== stored) this.stored.set(next, stored);
      if (next.id === stored.id) run.emit({ kind: 'declare', table: next, views }, span);
      else
        run.emit(
          {
            kind: 'reshape',
            tables: [{ table: next, rows: copyOf(stored, next, places) }],
            altered: [],
            read: [],
            views,
          },
          span,
        );
    }
    for (const line of lines) if (!this.told.has(line)) run.tell(line);
    for (const line of lines) this.told.add(line);
  }

  /** Puts `wanted` in the place of `table`, on storage that has its types if there is any, and checks the views above. */
  private put(
    table: HistoryTable,
    stored: HistoryTable,
    wanted: HistoryTable,
    span: Span,
  ): { next: HistoryTable; views: ViewSchema[] } {
    const { run } = this;
    const { declarations, lastTableId } = run.catalog;
    const known = [table, stored].find((it) => sameTable(it, { ...wanted, id: it.id }));
    if (known === table) return { next: table, views: [] };
    const fits = ({ type }: HistoryTable['columns'][number], i: number) => sameType(type, stored.columns[i].type);
    const isInPlace = wanted.columns.length === stored.columns.length && wanted.columns.every(fits);
    const next = known ?? (isInPlace ? wanted : { ...wanted, id: lastTableId + 1 });
    run.change({
      declarations: { ...declarations, tables: declarations.tables.set(next.name, next) },
      lastTableId: Math.max(lastTableId, next.id),
    });
    if (next.id === table.id && sameType(rowType(next), rowType(table))) return { next, views: [] };
    const name = { text: next.name, span };
    return { next, views: [...recheckAbove(run, name), ...propagateDeclaration(run, name, 'table')] };
  }

  private isAcyclic(name: string, subject: Subject, span: Span): boolean {
    const { declarations } = this.run.catalog;
    const reached = new Set([subject]);
    for (const above of reached) {
      for (const below of tablesUnder(recordsOf(above)).values()) {
        const table = declarations.tables.get(below.name);
        if (!isHistory(table)) continue;
        if (table.name !== name) {
          reached.add(subjectOf(declarations, table) ?? subject);
          continue;
        }
        const through = above === subject ? '' : `, through the history of ${quoted(above.name)}`;
        const message = `${quoted(subject.name)} would read its own history ${quoted(name)}${through}`;
        this.run.report({ code: 'history-cycle', span, message, hint: 'read the history in another view' });
        return false;
      }
    }
    return true;
  }
}

/** Whether the history can take the rows of the subject. Reports it if not. */
export function mayRecord(run: Run, history: string, subject: Subject, span: Span): boolean {
  const refuse = (reason: string, hint: string) => {
    const message = `the history ${quoted(history)} cannot keep the rows of ${quoted(subject.name)}: ${reason}`;
    run.report({ code: 'no-history', span, message, hint });
    return false;
  };
  if ('remote' in subject && subject.remote)
    return refuse('it is a remote table', 'keep the history of a view over it, or declare it without `remote`');
  const fields = fieldsOf(subject);
  const taken = TIME_COLUMNS.map(({ name }) => name).filter((name) => fields.has(name));
  if (taken.length === 0) return true;
  const hint =
    'columns' in subject ? 'keep the history of a view that uses other names' : 'use other names in the view';
  return refuse(`both would have ${listedNames(taken)}`, hint);
}

/** The stored rows, for `next`, whose columns before `since` come from these places. */
function copyOf(stored: HistoryTable, next: HistoryTable, places: readonly number[]) {
  const { length } = stored.history.fields;
  return each('row', readTable(stored), (row) =>
    struct(
      [...places, length, length + 1].map((place, i) =>
        place < 0 ? constant(NULL, null) : recast(field(row, place), next.columns[i].type),
      ),
    ),
  );
}
