import type { Expr } from '../core/expr.ts';
import { isCollection, type Type } from '../core/type.ts';
import { type FeedNode, newVariable, nextId } from './algebra/node.ts';
import { commonType, transposed } from './algebra/outputs.ts';
import { columnOf, forgetScalars } from './algebra/scalar.ts';
import {
  asCollection,
  type Branch,
  type CollectionShape,
  collection,
  fromLeaves,
  type Shape,
} from './algebra/shape.ts';
import { finish } from './maintain/prune.ts';
import { Frame } from './normalise/frame.ts';
import { normalise } from './normalise/normalise.ts';
import { Planner, type Surroundings } from './normalise/planner.ts';
import { Site } from './normalise/site.ts';
import { materialise } from './normalise/storing.ts';
import type { Rule } from './rules.ts';

/** A value as a shape over tables and final nodes. */
export interface Plan {
  readonly shape: Shape;
  readonly type: Type;
  readonly rules: readonly Rule[];
}

function plan(surroundings: Surroundings, once: boolean, type: Type, draft: (site: Site) => Shape): Plan {
  forgetScalars();
  const planner = new Planner(surroundings, once);
  const shape = finish(planner, draft(new Site(planner, { atoms: [], conditions: [] })));
  return { shape, type, rules: [...planner.fired] };
}

/** For a query that runs once. */
export function planQuery(expr: Expr, surroundings: Surroundings): Plan {
  return plan(surroundings, true, expr.type, (site) => normalise(expr, new Frame(site)));
}

/** For a view: the shape only reads what its nodes store. */
export function planView(expr: Expr, surroundings: Surroundings): Plan {
  return plan(surroundings, false, expr.type, (site) => materialise(site, normalise(expr, new Frame(site)), expr.type));
}

/**
 * For following a view's changes: a collection with one branch, which reads a feed. Its elements are those of the view,
 * or, if that is not a collection, its one value.
 */
export function planFeed({ shape, type }: Plan, surroundings: Surroundings): Branch {
  const element = isCollection(type) ? type.element : type;
  const whole = { atoms: [], conditions: [], head: shape, order: [], strictOrder: true };
  const planned = plan(surroundings, false, type, (site) => {
    const branches = isCollection(type) ? asCollection(shape, type).branches : [whole];
    const outputs = site.headLeaves(branches, element);
    const node = site.planner.draft<FeedNode>({
      kind: 'feed',
      id: nextId(),
      columns: transposed(outputs).map(commonType),
      blocks: branches.map(({ atoms, conditions }, i) => ({ atoms, conditions, outputs: outputs[i] })),
    });
    const variable = newVariable('change', node);
    const columns = node.columns.map((_, i) => columnOf(variable, i));
    const head = branches.length > 0 ? fromLeaves(columns, element) : whole.head;
    return collection([{ ...whole, atoms: [{ kind: 'scan', variable }], head }]);
  });
  return (planned.shape as CollectionShape).branches[0];
}
