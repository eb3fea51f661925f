import { type Expr, type ReadSystem, readView } from '../core/expr.ts';
import type { TableSchema, ViewSchema } from '../core/schema.ts';
import type { Declarations } from '../core/statement.ts';
import { isCollection } from '../core/type.ts';
import type { Adaptation, Declared } from '../engine/adaptation.ts';
import { Engine } from '../engine/engine.ts';
import type { Base, Evaluator } from '../engine/evaluator.ts';
import { Explanation } from '../engine/explain/explain.ts';
import { Network } from '../engine/network.ts';
import { Plans } from '../engine/plans.ts';
import { Reference } from '../engine/reference.ts';
import { settlingBy } from '../engine/tracing.ts';
import type { Level } from '../lineage/level.ts';
import { derivation } from '../lineage/trace.ts';
import { sortBag } from '../runtime/collections.ts';
import type { Value } from '../runtime/value.ts';
import type { Progress } from '../sources/index.ts';
import { refresh } from './refresh.ts';
import { neededAmong, Relatives } from './relatives.ts';
import { Store, type Savepoint as StoreSavepoint } from './store.ts';
import { type Derivations, ViewHistory } from './view-history.ts';

export interface Savepoint extends StoreSavepoint {
  /** Absent for the last commit. */
  readonly history?: ViewHistory;
}

/** A store that can plan, and so take new views and answer queries. */
export class Database extends Store implements Base {
  evaluator: Evaluator;
  readonly plans = new Plans(this);
  readonly network = new Network(this.state, this);
  history = new ViewHistory();
  /** How the views that were built here got their contents, those that were only checked again included. */
  readonly adaptations = new WeakMap<ViewSchema, Adaptation>();
  private committedHistory = this.history;
  /** Made when a run first declares a view. */
  private relatives: Relatives | null = null;

  constructor(interpret: boolean) {
    super();
    this.evaluator = interpret ? new Reference(this) : new Engine(this.plans, this.network);
  }

  system(name: ReadSystem['name']): Value {
    const { tables, views } = this.declarations;
    if (name === 'tables') {
      return sortBag(
        Array.from(tables.values(), (schema) => [schema.name, this.table(schema).size, this.table(schema).bytes()]),
      );
    }
    if (name === 'adaptations') {
      const redefined = [...this.history.derivations].filter(([view, it]) => it.isRedefinition && views.has(view));
      return sortBag(redefined.map(([view, { method, read }]) => [view, method, sortBag([...read]), 0]));
    }
    return sortBag(
      Array.from(views.values(), (view) => {
        const rows = this.sizeOf(view);
        const { bytes, incremental } = this.explain(readView(view));
        return [view.name, rows, bytes, incremental];
      }),
    );
  }

  /** Builds the views of a statement whose declarations have just replaced those `before` it. */
  declareViews(views: readonly ViewSchema[], before: Declarations, redefined: readonly string[] = []): void {
    if (views.length === 0) return;
    this.relatives ??= new Relatives(this.committed.views.values());
    const { relatives } = this;
    const declared = neededAmong(views, this.declarations.views).map((view): Declared => {
      const former = this.history.latest(view.name, this.committed.views);
      return { view, former, relatives: former ? [] : relatives.of(view, before.views) };
    });
    const adaptations = this.evaluator.declareViews(declared);
    const redefinitions = new Set(redefined);
    for (const [i, { view, former }] of declared.entries()) {
      const adaptation = adaptations[i];
      this.noteMade(view);
      relatives.add(view);
      if (adaptation) this.adaptations.set(view, adaptation);
      this.history = this.history.withBuilt(view);
      if (former && !redefinitions.has(view.name)) continue;
      this.history = this.history.withDerivation(view.name, adaptation && { ...adaptation, isRedefinition: !!former });
    }
  }

  /** Takes them as committed. No run may be under way. */
  adoptDerivations(derivations: Derivations): void {
    this.history = this.committedHistory = new ViewHistory(derivations);
    this.relatives = null;
  }

  override savepoint(): Savepoint {
    return { ...super.savepoint(), history: this.history };
  }

  override returnTo(savepoint: Savepoint): boolean {
    this.history = savepoint.history ?? this.committedHistory;
    if (!savepoint.history) this.relatives = null;
    if (this.declaresAnything) this.network.keptIndexes.release();
    return super.returnTo(savepoint);
  }

  override commit(): void {
    if (this.declaresAnything) {
      this.history = this.history.settled(this.declarations.views);
      // They may be computed from columns that are about to go.
      this.network.keptIndexes.release();
    }
    super.commit();
    if (this.history !== this.committedHistory) this.adoptDerivations(this.history.derivations);
  }

  /** Reads a table's source again, and passes on the difference. */
  refresh(schema: TableSchema, progress?: Progress): Promise<void> {
    return refresh(this.forWriting(schema), schema, progress);
  }

  /** The derivation tree of some elements of a collection, or of all of a value. */
  derive(query: Expr, elements?: readonly Value[]): Level {
    return derivation(query, elements, settlingBy(this.evaluator, this.network));
  }

  /** One, for a view that is no collection. */
  sizeOf(view: ViewSchema): number {
    if (!isCollection(view.definition.type)) return 1;
    let size = 0;
    this.evaluator.each(readView(view), (_, weight) => {
      size += weight;
    });
    return size;
  }

  explain(expr: Expr): Explanation {
    this.state.settle();
    const latest = expr.kind === 'view' ? this.history.derivations.get(expr.view.name) : undefined;
    return new Explanation(expr, this.plans, this.network, latest);
  }
}
