import { tracingQuery } from '../core/lineage/trace.ts';
import type { Expr, Trace } from '../core/typed/expr.ts';
import type { ViewSchema } from '../core/typed/schema.ts';
import { children, freeVariables } from '../core/typed/traverse.ts';
import { derivedUnder, readByForm } from '../plan/algebra/dependencies.ts';
import { lookupsOf } from '../plan/algebra/lookups.ts';
import type { DerivedNode, FeedNode, Node } from '../plan/algebra/node.ts';
import type { Surroundings } from '../plan/normalise/planner.ts';
import type { SkipsStoring } from '../plan/optimise/unstored.ts';
import { isUnstored, type Plan, planFeed, planQuery, planView } from '../plan/plan.ts';
import type { Base } from './evaluator.ts';
import { unsettled } from './tracing.ts';

/** Plans queries, and remembers the plan of each view. */
export class Plans {
  private readonly ofViews = new WeakMap<ViewSchema, Plan>();
  private readonly written = new WeakMap<ViewSchema, Plan>();
  private readonly owners = new WeakMap<Node, ViewSchema>();
  private readonly lookups = new WeakMap<Node, (readonly number[])[]>();

  constructor(
    private readonly base: Pick<Base, 'system' | 'relocated' | 'skipsStoring'> & Pick<Surroundings, 'isForSql'>,
  ) {}

  /** `settle` may run the queries of a `trace` while it is being planned. */
  ofQuery(expr: Expr, settle = unsettled): Plan {
    return expr.kind === 'view' ? this.ofView(expr.view) : planQuery(expr, this.surroundingsOf(expr, settle, true));
  }

  /** The plan of a query that holds at any time, so that what it selects does not depend on `now`. */
  atAnyTime(expr: Expr): Plan {
    return planQuery(expr, this.surroundingsOf(expr));
  }

  ofView(view: ViewSchema): Plan {
    let plan = this.ofViews.get(view);
    if (!plan) {
      plan = this.base.relocated?.(view) ?? this.asWritten(view);
      for (const node of this.ownNodes(plan, view)) this.owners.set(node, view);
      for (const branch of plan.form.op === 'collection' && !view.violation ? plan.form.branches : []) {
        const node = branch.atoms[0]?.variable.relation;
        if (node && this.owners.get(node) === view) this.lookups.set(node, lookupsOf(branch));
      }
      this.ofViews.set(view, plan);
    }
    return plan;
  }

  /** Call this when hidden tables that the view's plan reads have gone. */
  forget(view: ViewSchema): void {
    this.ofViews.delete(view);
    this.written.delete(view);
  }

  /** The plan that reads the view's remote tables themselves, in place of what is kept of them. */
  asWritten(view: ViewSchema): Plan {
    const skips: SkipsStoring = (offer, branch) => this.base.skipsStoring?.(view, offer, branch) ?? false;
    const plan = this.written.get(view) ?? planView(view.definition, this.surroundingsOf(view.definition), skips);
    this.written.set(view, plan);
    return plan;
  }

  /** The plan that the view has if it is stored, and else the one that it would have. */
  asStored(view: ViewSchema): Plan {
    const plan = this.ofView(view);
    return isUnstored(plan) ? planView(view.definition, this.surroundingsOf(view.definition)) : plan;
  }

  /** If the node holds a view's rows, the sets of its columns by which they are likely to be looked up. */
  lookupsIn(node: Node): readonly (readonly number[])[] {
    return this.lookups.get(node) ?? [];
  }

  feedOf(view: ViewSchema): FeedNode {
    return planFeed(this.ofView(view), this.surroundingsOf(view.definition));
  }

  /** The feed, after the nodes that were planned for it alone. */
  nodesOfFeed(feed: Node): DerivedNode[] {
    return derivedUnder([feed], (node) => this.owners.has(node));
  }

  /** The view whose plan made the node. */
  ownerOf(node: Node): ViewSchema | undefined {
    return this.owners.get(node);
  }

  /** The nodes of a plan that no view below it made, each after those that it reads. */
  ownNodes(plan: Plan, view?: ViewSchema): DerivedNode[] {
    return derivedUnder(readByForm(plan.form), (node) => this.owners.has(node) && this.owners.get(node) !== view);
  }

  /** All that the expression refers to is fetched ahead, since fetching may plan, and plans are made one at a time. */
  private surroundingsOf(expr: Expr, settle = unsettled, isTimeFixed = false): Surroundings {
    const system = new Map<string, ReturnType<Base['system']>>();
    const tracing = new Map<Trace, Expr>();
    const parts = new Set([expr]);
    for (const part of parts) {
      if (part.kind === 'view') this.ofView(part.view);
      else if (part.kind === 'system') system.set(part.name, this.base.system(part.name));
      else if (part.kind === 'trace')
        tracing.set(part, tracingQuery(part, freeVariables(part).length > 0 ? unsettled : settle));
      for (const child of part.kind === 'trace' ? [tracing.get(part) as Expr] : children(part)) parts.add(child);
    }
    return {
      isTimeFixed,
      isForSql: this.base.isForSql,
      formOf: (view) => this.ofView(view).form,
      system: (name) => system.get(name) ?? [],
      tracing: (trace) => tracing.get(trace) as Expr,
    };
  }
}
