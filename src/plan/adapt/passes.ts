import { type Atom, type Block, type Join, scalarsOf, type Variable, variablesOf } from '../algebra/node.ts';
import { conjuncts, type Scalar, subterms } from '../algebra/scalar.ts';
import type { Statistics } from '../maintain/estimates.ts';
import { orderForChange, orderForLoad } from '../maintain/join-order.ts';
import { type JoinStep, rangeOf } from '../maintain/join-steps.ts';

/** What a pass can be for, in the order in which passes run, and in the words of `explain`. */
export const PURPOSES = {
  load: 'compute it from the rows that take part',
  carry: 'carry over the former rows with their counts',
  extend: 'compute the new fields',
  measure: 'compute the new aggregates',
  enter: 'add the rows that enter',
  recount: 'recount the rows whose number of partners changes',
  leave: 'take out the rows that leave',
};

/** One run over a join, whose results are added to a node or taken from it. */
export interface Pass {
  readonly purpose: keyof typeof PURPOSES;
  readonly block: Block;
  /** It begins with each row of the former node, which brings along its count and its measures. */
  readonly fromStored?: true;
  /** A pass with the same results, which finds them by scanning one input in place of the former rows. */
  readonly overInput?: Pass;
  /** Conditions that few rows are expected to pass, so that the pass should begin with their relation. */
  readonly selective?: readonly Scalar[];
  /** Each result counts as often as it has partners in `added`, less as often as it has in `dropped`. */
  readonly recount?: { readonly added: Join; readonly dropped: Join };
}

/** A pass as nested loops. If it recounts, the `partners` are counted between `steps` and `later`. */
export interface OrderedPass extends Pass {
  readonly steps: readonly JoinStep[];
  readonly partners?: { readonly added: readonly JoinStep[]; readonly dropped: readonly JoinStep[] };
  readonly later: readonly JoinStep[];
}

/** `stored` stands for the former node's row. If that node is a top, the loop over its entries is not a step. */
export function orderPass(pass: Pass, stored: Variable | null, statistics: Statistics): OrderedPass {
  const steps = stepsOf(pass, pass.fromStored ? stored : null, statistics);
  if (!pass.recount) return { ...pass, steps, later: [] };
  const { added, dropped } = pass.recount;
  const own = new Set([...variablesOf(added), ...variablesOf(dropped)]);
  const links = [added, dropped]
    .flatMap(scalarsOf)
    .flatMap(({ variables }) => variables.filter((used) => !own.has(used)));
  const loops = steps.flatMap((step, i) => (step.kind === 'filter' ? [] : [{ variable: step.atom.variable, i }]));
  const end = loops[loops.findLastIndex(({ variable }) => links.includes(variable)) + 1]?.i ?? steps.length;
  const partnersIn = (join: Join) => orderForLoad(join, links, statistics);
  const partners = { added: partnersIn(added), dropped: partnersIn(dropped) };
  return { ...pass, steps: steps.slice(0, end), partners, later: steps.slice(end) };
}

/** If the selective conditions are all on one relation, that is scanned, and only the rows that pass are joined. */
function stepsOf({ block, selective = [] }: Pass, stored: Variable | null, statistics: Statistics): JoinStep[] {
  if (stored && !stored.relation) return orderForChange(block, [stored], statistics);
  const tested = new Set(selective.flatMap(({ variables }) => variables));
  const [first, ...others]: Atom[] = stored
    ? [{ kind: 'scan', variable: stored }]
    : block.atoms.filter(({ variable }) => tested.has(variable));
  if (first?.kind !== 'scan' || others.length > 0) return orderForLoad(block, [], statistics);
  const atoms = block.atoms.filter((atom) => atom !== first);
  const steps = orderForChange({ ...block, atoms }, [first.variable], statistics);
  const decisive = conjuncts(selective);
  const isEarly = (step: JoinStep) =>
    step.kind === 'filter' &&
    decisive.includes(step.condition) &&
    ![...subterms([step.condition])].some(({ op }) => op === 'lookup' || op === 'loop');
  const range = rangeOf(
    decisive.filter((condition) => block.conditions.includes(condition)),
    block.conditions,
  );
  return [{ kind: 'each', atom: first, range }, ...steps.filter(isEarly), ...steps.filter((step) => !isEarly(step))];
}
