// Ties views to stand-ins. A view is planned as it is written, over the remote tables themselves. That plan tells what
// must be kept, and is then rewritten to read the stand-ins.
//
// A view that comes from a file finds stand-ins that another planner may have asked for. They serve if their descriptions
// imply what the plan reads: rows kept for `amount > 100` serve a plan that tests `100 < amount` or `amount > 200`. If
// they do not, the view is unfilled. It is then not maintained and cannot be read, until a run fetches what it lacks.
//
// Each stand-in is maintained from its own stored description, so the planner is free to change.

import { keptViews } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import { isOverRemote } from '../../core/typed/view-facts.ts';
import { Failure } from '../../core/values/failure.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Adaptation, Declared } from '../../engine/adaptation.ts';
import type { Plans } from '../../engine/plans.ts';
import { methodOf, rulesByPlans } from '../../plan/adapt/method.ts';
import { OwnNodes } from '../../plan/adapt/pairing.ts';
import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import { type Block, type DerivedNode, type Node, scalarsOf } from '../../plan/algebra/node.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import type { Plan } from '../../plan/plan.ts';
import { byTableId, covers, depthOf, type TablesByName, testOf } from '../../plan/remote/filters.ts';
import { StandInRewriter } from '../../plan/remote/rewrite.ts';
import { rootOf, type Selection, selectionsOf } from '../../plan/remote/selections.ts';
import { blocksOver, summaryOf } from '../../plan/remote/summary.ts';
import { addSelection, reloadAuxiliary } from './auxiliary.ts';
import { Fetcher, type RemoteSource } from './fetcher.ts';
import { namesRemote, selectionsToTrace } from './reads.ts';
import { keeping, type StandIn, type StandIns, type SummaryTable, type ViewSelection } from './stand-ins.ts';
import { addSummaries, closestSummary, reloadSummary } from './summaries.ts';

export class RemoteViews {
  /** The plan that each view runs; null if it is unfilled, and undefined if it runs as it is written. */
  private readonly running = new WeakMap<ViewSchema, Plan | null | undefined>();

  constructor(
    private readonly standIns: StandIns,
    private readonly plans: Plans,
  ) {}

  isFilled(view: ViewSchema): boolean {
    if (!this.running.has(view)) this.running.set(view, this.matchStored(view));
    return this.running.get(view) !== null;
  }

  planOf(view: ViewSchema): Plan | undefined {
    if (!this.isFilled(view)) throw unfilledFailure(view);
    return this.running.get(view) ?? undefined;
  }

  /** Picks the unfilled ones from the committed views and all below them. Each comes after those that it reads. */
  unfilledAmong(views: Iterable<ViewSchema>): ViewSchema[] {
    const committed = keptViews(this.standIns.tables.committed);
    const found = new Set<ViewSchema>();
    const visit = (view: ViewSchema): void => {
      if (committed.get(view.name) !== view || found.has(view) || this.isFilled(view)) return;
      viewsReadBy(view.definition).forEach(visit);
      found.add(view);
    };
    for (const view of views) visit(view);
    return [...found];
  }

  /** Undoes `fill` for a view that was unfilled. */
  markUnfilled(view: ViewSchema): void {
    this.running.set(view, null);
    this.plans.forget(view);
  }

  /** The scalars from which a committed view's descriptions would be made. None if a view below it is unfilled. */
  scalarsOf(view: ViewSchema): Scalar[] {
    if (!viewsReadBy(view.definition).every((below) => this.isFilled(below))) return [];
    const filters = this.needsOf(view, this.standIns.tables.committed.tables).selections.flatMap((it) => it.filters);
    return [...filters.map(testOf), ...this.ownNodes(view).flatMap(({ blocks }) => blocks)].flatMap(scalarsOf);
  }

  /** The auxiliary views that a view needs, each after those of its partners, and the root table that needs none. */
  private needsOf(view: ViewSchema, tables: TablesByName): { selections: Selection[]; root: TableSchema | null } {
    const root = this.rootOf(view, tables);
    const all = view.traceable ? selectionsToTrace(view, this.plans, tables) : this.readBy(view, tables);
    const selections = all.filter(({ table }) => table.id !== root?.id);
    return { selections: selections.sort((a, b) => depthOf(a.table, tables) - depthOf(b.table, tables)), root };
  }

  /**
   * Gets what the view needs, and gives the selections and summaries that it now relies on. Those of its former
   * definition stay too, since that is maintained until the new one has been derived from it.
   */
  async fill(
    view: ViewSchema,
    source: RemoteSource,
  ): Promise<{ parts: (ViewSelection | SummaryTable)[]; shipped: number }> {
    const { standIns } = this;
    const { hidden, declarations } = standIns.tables;
    const fetcher = new Fetcher(standIns, source);
    const { selections, root } = this.needsOf(view, declarations.tables);
    const wanted = selections.map((it) => ({ ...it, view: view.name }));
    for (const selection of wanted) await addSelection(fetcher, selection);
    const summaries = root ? this.ownNodes(view).filter(readsOnlyTables).map(summaryOf) : [];
    const parts = [...wanted, ...(root ? await addSummaries(fetcher, view.name, root, summaries) : [])];
    const own = keeping(standIns.all, (part) => parts.includes(part));
    const plan = namesRemote(view.definition) ? this.planOver(view, own, hidden.all, declarations.tables) : undefined;
    invariant(plan !== null, `the stand-ins that were made for ${view.name} serve it`);
    this.running.set(view, plan);
    this.plans.ofView(view);
    return { parts, shipped: fetcher.shipped };
  }

  /**
   * Says which adaptation rules relate the two definitions. The engine cannot tell for a view over a summary, since it
   * builds the new node from the new summary and not from the former node.
   */
  withMethodAsWritten({ view, former }: Declared, adaptation: Adaptation): Adaptation {
    const { tables } = this.standIns.tables.declarations;
    const hadSummary = this.standIns.all.some((it) => it.kind === 'summary' && it.view === view.name);
    if (!former || !(hadSummary || this.rootOf(former, tables))) return adaptation;
    const [before, after] = [former, view].map((it) => new OwnNodes(this.plans.asWritten(it), this.ownNodes(it)));
    return { ...adaptation, ...methodOf(rulesByPlans(before, after, byTableId)) };
  }

  /** A view that was not filled in this process comes from the file, and so has what the last commit kept for it. */
  private matchStored(view: ViewSchema): Plan | null | undefined {
    if (!isOverRemote(view)) return undefined;
    if (!viewsReadBy(view.definition).every((below) => this.isFilled(below))) return null;
    if (!namesRemote(view.definition)) return undefined;
    const { hidden, committed } = this.standIns.tables;
    const own = keeping(this.standIns.committed, (part) => part.view === view.name);
    return this.planOver(view, own, hidden.committed, committed.tables);
  }

  /** `own` are the view's stand-ins, with no selection but its own. Null unless they hold all that its plan reads. */
  private planOver(
    view: ViewSchema,
    own: StandIn[],
    schemas: readonly TableSchema[],
    tables: TablesByName,
  ): Plan | null {
    const schemaOf = (id: number) => this.standIns.tables.hidden.schema(id, schemas);
    const summaries = own.filter((it) => it.kind === 'summary');
    const summarised = new Map<Node, Block[]>();
    for (const node of summaries.length > 0 ? this.ownNodes(view).filter(readsOnlyTables) : []) {
      const change = closestSummary(summaryOf(node), summaries, schemaOf);
      if (change?.corrections.length === 0) summarised.set(node, blocksOver(change.stored.summary, change));
    }
    const auxiliaries = new Map(own.flatMap((it) => (it.kind === 'auxiliary' ? [[it.remote, it]] : [])));
    const isHeld = ({ table, columns, filters }: Selection) => {
      const held = auxiliaries.get(table.id)?.selections[0];
      return (
        held && columns.every((id) => held.columns.includes(id)) && filters.every((it) => covers(held.filters, it))
      );
    };
    if (!this.readBy(view, tables, summarised).every(isHeld)) return null;
    const auxiliaryOf = (table: TableSchema) => schemaOf(auxiliaries.get(table.id)?.id as number);
    const plan = this.plans.asWritten(view);
    return { ...plan, form: new StandInRewriter(auxiliaryOf, this.ownNodes(view), summarised).form(plan.form) };
  }

  /** What the view's plan reads of remote tables, except in the `skipped` nodes. */
  private readBy(view: ViewSchema, tables: TablesByName, skipped?: ReadonlyMap<Node, unknown>): Selection[] {
    if (!namesRemote(view.definition)) return [];
    const blocks = this.ownNodes(view).flatMap((node) => (skipped?.has(node) ? [] : node.blocks));
    return selectionsOf(blocks, tables, this.plans.asWritten(view).form);
  }

  private rootOf(view: ViewSchema, tables: TablesByName): TableSchema | null {
    return view.traceable || !namesRemote(view.definition) ? null : rootOf(this.ownNodes(view), tables);
  }

  private ownNodes(view: ViewSchema): DerivedNode[] {
    return this.plans.ownNodes(this.plans.asWritten(view), view);
  }
}

function readsOnlyTables({ blocks }: DerivedNode): boolean {
  const inputs = readByBlocks(blocks);
  return inputs.length > 0 && inputs.every(({ kind }) => kind === 'table');
}

export function viewsReadBy(expr: Expr): ViewSchema[] {
  return [...descendants(expr)].flatMap((part) => (part.kind === 'view' ? [part.view] : []));
}

export function unfilledFailure({ name, guards }: ViewSchema): Failure {
  const message = guards
    ? `${showName(guards)} has not yet been checked for repeated rows, which needs the source of a remote table`
    : `${showName(name)} needs rows of remote tables that the version of iql which stored it did not keep`;
  return new Failure(guards ? 'unchecked-view' : 'unfilled-view', message, 'run `poll;` once');
}

/** Reads all stand-ins of the tables again, each after those of its partners. It needs no plan. */
export async function reloadStandIns(standIns: StandIns, tables: readonly TableSchema[], read: RemoteSource['read']) {
  const depth = (table: TableSchema) => depthOf(table, standIns.tables.declarations.tables);
  for (const table of tables.toSorted((a, b) => depth(a) - depth(b))) {
    standIns.discardStale(table);
    const fetcher = new Fetcher(standIns, { read, catchUp: async () => {} });
    for (const auxiliary of standIns.of('auxiliary', table)) await reloadAuxiliary(fetcher, auxiliary);
    for (const summary of standIns.of('summary', table)) await reloadSummary(fetcher, table, summary);
  }
}
