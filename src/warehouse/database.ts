import { type Expr, type ReadSystem, readView } from '../core/expr.ts';
import type { TableSchema, ViewSchema } from '../core/schema.ts';
import { isCollection } from '../core/type.ts';
import { Engine } from '../engine/engine.ts';
import type { Base, Evaluator } from '../engine/evaluator.ts';
import { Explanation } from '../engine/explain/explain.ts';
import { Network } from '../engine/network.ts';
import { Plans } from '../engine/plans.ts';
import { Reference } from '../engine/reference.ts';
import { sortBag } from '../runtime/collections.ts';
import type { Value } from '../runtime/value.ts';
import type { Progress } from '../sources/index.ts';
import { refresh } from './refresh.ts';
import { Store } from './store.ts';

export type { Savepoint } from './store.ts';

/** A store that can plan, and so take new views and answer queries. */
export class Database extends Store implements Base {
  evaluator: Evaluator;
  readonly plans = new Plans(this);
  readonly network = new Network(this.state, this);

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
    return sortBag(
      Array.from(views.values(), (view) => {
        const rows = this.sizeOf(view);
        const { bytes, incremental } = this.explain(readView(view));
        return [view.name, rows, bytes, incremental];
      }),
    );
  }

  /** Reads a table's source again, and passes on the difference. */
  refresh(schema: TableSchema, progress?: Progress): Promise<void> {
    return refresh(this.forWriting(schema), schema, progress);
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
    return new Explanation(expr, this.plans, this.network);
  }
}
