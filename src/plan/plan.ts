import type { Variable as CoreVariable, Expr } from '../core/typed/expr.ts';
import { isCollection, resultRowType, type Type } from '../core/typed/type.ts';
import { asCollection, type Branch, type NormalForm, singleton, UNIT } from './algebra/form.ts';
import { type Block, type FeedNode, newVariable, nextId, type Variable } from './algebra/node.ts';
import { Rewriter } from './algebra/rewriter.ts';
import { boundTo, columnOf, forgetScalars, relationOf, type Scalar } from './algebra/scalar.ts';
import { Frame, normalise } from './normalise/normalise.ts';
import { Planner, type Surroundings } from './normalise/planner.ts';
import { Site } from './normalise/site.ts';
import { materialise } from './normalise/storing.ts';
import { type SkipsStoring, skipStoring } from './optimise/unstored.ts';
import type { Rule } from './rule.ts';

/** How a value is read from tables and nodes, and the optimisations that went into that. */
export interface Plan {
  readonly form: NormalForm;
  readonly type: Type;
  readonly rules: readonly Rule[];
}

function plan(surroundings: Surroundings, once: boolean, type: Type, draft: (site: Site) => NormalForm): Plan {
  forgetScalars();
  const planner = new Planner(surroundings, once);
  const form = planner.rules.inTurn('plan', draft(new Site(planner, UNIT)), planner);
  const finisher = new Finisher(planner);
  for (const { blocks } of planner.draftsUnder(form))
    for (const [i, block] of blocks.entries()) blocks[i] = finisher.block(block);
  return { form: finisher.form(form), type, rules: [...planner.rules.fired] };
}

/** Gives each block and branch to the rules for finished joins. */
class Finisher extends Rewriter {
  constructor(private readonly planner: Planner) {
    super((scalar) => scalar);
  }

  override block(block: Block): Block {
    return this.planner.rules.inTurn('join', super.block(block), this.planner) as Block;
  }

  override branch(branch: Branch): Branch {
    return this.planner.rules.inTurn('join', super.branch(branch), this.planner) as Branch;
  }
}

/** Plans a query that runs once. */
export function planQuery(expr: Expr, surroundings: Surroundings): Plan {
  return plan(surroundings, true, expr.type, (site) => normalise(expr, new Frame(site)));
}

/** Plans a view. Unless it `isUnstored`, its nodes store the whole value, and its form only reads them. */
export function planView(expr: Expr, surroundings: Surroundings, skipsStoring: SkipsStoring = () => false): Plan {
  return plan(surroundings, false, expr.type, (site) => {
    const form = normalise(expr, new Frame(site));
    return site.planner.rules.first('view', form, site, skipsStoring) ?? materialise(site, form, expr.type);
  });
}

/** Whether the view's form computes its rows from those of a table or a node, at each reading. */
export function isUnstored({ rules }: Plan): boolean {
  return rules.includes(skipStoring);
}

/** Plans the node that collects the changes to a view's elements or, if it is no collection, to its one value. */
export function planFeed({ form, type }: Plan, surroundings: Surroundings): FeedNode {
  const element = resultRowType(type);
  const reading = plan(surroundings, false, type, (site) => {
    const branches = isCollection(type) ? asCollection(form, type).branches : [singleton(form)];
    const blocks = site.elementBlocks(branches, element);
    const node = site.planner.draft<FeedNode>({ kind: 'feed', id: nextId(), columns: [element], blocks });
    return columnOf(newVariable('change', node), 0);
  });
  return relationOf((reading.form as Scalar).args[0]) as FeedNode;
}

/** Plans an expression that reads nothing but `row`, as plain loops over the value of `given`. It stores nothing. */
export function planRowFunction(expr: Expr, row: CoreVariable, given: Variable): Scalar {
  const draft = (site: Site) => normalise(expr, new Frame(site, true).bind(row, boundTo(given, row.type)));
  return plan({} as Surroundings, true, expr.type, draft).form as Scalar;
}
