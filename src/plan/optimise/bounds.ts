// In `[u.id | t <- today; u <- users; empty [e | e <- events; e.user = u.id; e.day > t.day]]` the subquery is computed for
// each user and day, so every user asks again when the day moves. Computed for each user and row of `today`, its groups
// stay, and a gate finds the events that the day has passed.
import { components } from '../algebra/dependencies.ts';
import { holdKey } from '../algebra/equalities.ts';
import type { NormalForm } from '../algebra/form.ts';
import {
  type AggregateNode,
  type Block,
  keyOf,
  newVariable,
  nextId,
  scalarsOf,
  type Variable,
  variablesOf,
} from '../algebra/node.ts';
import { typesOf } from '../algebra/outputs.ts';
import { readsLoop } from '../algebra/recursion.ts';
import { renaming, substitution } from '../algebra/rewriter.ts';
import { column, columnOf, lookup, relationOf, type Scalar, same, subterms, within } from '../algebra/scalar.ts';
import { addMeasure } from '../normalise/aggregates.ts';
import type { Planner } from '../normalise/planner.ts';
import type { Rule } from '../rule.ts';
import { lookupsIn, subqueryOf } from './ranges.ts';
import { separateKeys } from './subqueries.ts';

export const joinBound: Rule<[NormalForm, Planner], NormalForm> = {
  name: 'join-bound',
  when: 'a subquery takes a bound from a table that is joined with every outer row, and is not shown',
  reason: 'it is computed for each row of that table, not for each value, so its groups stay when the bound moves',
  before: `[{c.id, size [o | o <- orders; o.customer = c.id; o.qty <= t.credit]} | t <- customers; c <- customers]`,
  after: `let pairs = [(t: t.id, o.customer) | t <- customers; o <- orders; o.qty <= t.credit] in
    [{c.id, size [p | p <- pairs; p.t = t.id; p.customer = c.id]} | t <- customers; c <- customers]`,
  rewrite(form, planner) {
    if (planner.domains.size === 0 || planner.once || planner.surroundings.isForSql) return null;
    const { size } = planner.drafts;
    for (const { blocks } of planner.draftsUnder(form))
      for (const [i, block] of blocks.entries()) blocks[i] = withBoundsJoined(block, planner);
    return planner.drafts.size > size ? form : null;
  },
};

/** Nothing says that a table has one row. But if it had many, results that do not show it could not be told apart. */
function withBoundsJoined(block: Block, planner: Planner): Block {
  const shown = new Set(block.outputs);
  for (const term of shown) if (term.op !== 'lookup') for (const arg of term.args) shown.add(arg);
  const bounds = untiedIn(block).filter(
    (variable) => ![...shown].some((term) => term.op === 'variable' && term.variable === variable),
  );
  if (bounds.length === 0 || readsLoop([block])) return block;
  for (const found of lookupsIn(scalarsOf(block))) {
    const bound = found.variables.find((it) => bounds.includes(it) && tableKeyOf(it));
    const key = bound && tableKeyOf(bound);
    const node = relationOf(found) as AggregateNode;
    if (!key || found.variables.length < 2 || !within(found, variablesOf(block))) continue;
    const [subquery, ...others] = subqueryOf(node, found.args, planner) ?? [];
    const reads = [...subterms(scalarsOf(block))]
      .filter((it) => it.op === 'column')
      .filter((it) => it.args[0] === found);
    if (!subquery || others.length > 0 || reads.some(({ index }) => index < node.keyCount)) continue;

    const variable = newVariable(bound.name, bound.relation);
    const { atoms, conditions, outputs } = renaming(new Map([[bound, variable]])).block(subquery);
    const keyed = separateKeys({
      atoms: [{ kind: 'scan', variable }, ...atoms],
      conditions: [...key.map((i) => same(columnOf(variable, i), columnOf(bound, i))), ...conditions],
      outputs,
    });
    // An equality with the bound would give other groups whenever that moves.
    if (!keyed || !untiedIn(keyed.block).includes(variable)) continue;
    const keys = [...keyed.innerOf.values()];
    if (keys.filter(({ variables }) => variables.includes(variable)).length > key.length) continue;
    const blocks = [{ ...keyed.block, outputs: keys }];
    const joined = planner.draft<AggregateNode>({
      kind: 'aggregate',
      id: nextId(),
      columns: typesOf(blocks),
      blocks,
      keyCount: keys.length,
      measures: [],
    });
    const row = lookup(joined, [...keyed.innerOf.keys()]);
    const given = (output: number) => [keyed.block.outputs[output]];
    const answers = node.measures.flatMap(({ kind, descending, fraction, inputs, filter, results }) => {
      const request = { kind, descending, fraction, type: node.columns[results[0]] };
      const columns = addMeasure(joined, request, inputs.map(given), filter === null ? null : given(filter));
      return results.map((result, i): [Scalar, Scalar] => [column(found, result), column(row, columns[i])]);
    });
    return withBoundsJoined(substitution(new Map(answers)).block(block), planner);
  }
  return block;
}

/** Whether the scalar reads a subquery that is computed for each row of a bound's table, which is taken to have one. */
export function looksUpByBound(scalar: Scalar): boolean {
  return lookupsIn([scalar]).some((found) => {
    const { blocks, keyCount } = relationOf(found) as AggregateNode;
    return blocks.some((block) => {
      const keys = block.outputs.slice(0, keyCount);
      const isKeyed = (it: Variable) => tableKeyOf(it) && holdKey(keys, it);
      return block.atoms.length > 1 && untiedIn(block).some(isKeyed);
    });
  });
}

/** The variables that no equality ties to another. */
function untiedIn(block: Block): Variable[] {
  return components(block).flatMap((variables) => (variables.size === 1 ? [...variables] : []));
}

function tableKeyOf({ relation }: Variable): readonly number[] | null {
  return relation?.kind === 'table' ? keyOf(relation) : null;
}
