import { WRITTEN } from '../algebra/captions.ts';
import { type NormalForm, partsOf } from '../algebra/form.ts';
import {
  type AggregateNode,
  computedBy,
  type DerivedNode,
  type Join,
  type Node,
  neededCount,
  newVariable,
  nextId,
  type ReachedNode,
  scalarsOf,
  type Variable,
} from '../algebra/node.ts';
import { outputsOf } from '../algebra/outputs.ts';
import { closeLoop } from '../algebra/recursion.ts';
import { Rewriter } from '../algebra/rewriter.ts';
import { column, lookup, relationOf, type Scalar } from '../algebra/scalar.ts';
import type { Planner } from '../normalise/planner.ts';
import type { Rule } from '../rule.ts';

export const pruneColumns: Rule<[NormalForm, Planner], NormalForm> = {
  name: 'prune-columns',
  when: 'nothing reads a stored column',
  reason: 'it is left out',
  before: '[fst p | p <- [{sum o.qty, max o.id} | o <- orders; group by o.customer]]',
  after: '[sum o.qty | o <- orders; group by o.customer]',
  rewrite(form, planner) {
    const read = columnsRead(form, planner);
    const isPruned = [...read].some(([node, columns]) => columns.size < node.columns.length);
    return isPruned ? new Pruner(planner, read).form(form) : null;
  },
};

/** For each draft under the form, the columns that something reads. The results of one measure stay together. */
function columnsRead(form: NormalForm, { drafts }: Planner): Map<Node, Set<number>> {
  const read = new Map<Node, Set<number>>();
  const { branches, scalars } = partsOf(form);
  const pending = new Set(scalars);
  const readJoin = ({ atoms, conditions }: Join): void => {
    for (const scalar of scalarsOf({ atoms, conditions })) pending.add(scalar);
    for (const { variable } of atoms) if (variable.relation) readNode(variable.relation);
  };
  const readNode = (node: Node): void => {
    if (node.kind === 'table' || !drafts.has(node) || read.has(node)) return;
    read.set(node, new Set());
    node.blocks.forEach(readJoin);
    if (node.kind === 'expand') for (const output of node.blocks.flatMap(({ outputs }) => outputs)) pending.add(output);
    for (let index = 0; index < neededCount(node); index++) readColumn(node, index);
    for (const output of orderOutputs(node)) for (const block of node.blocks) pending.add(block.outputs[output]);
  };
  const readColumn = (node: Node, index: number): void => {
    readNode(node);
    const columns = read.get(node);
    if (node.kind === 'table' || !columns || columns.has(index)) return;
    const measure = computedBy(node).find(({ results }) => results.includes(index));
    for (const result of measure?.results ?? [index]) columns.add(result);
    for (const output of measure ? outputsOf(measure) : [index])
      for (const block of node.blocks) pending.add(block.outputs[output]);
  };
  branches.forEach(readJoin);
  for (const scalar of pending) {
    for (const arg of scalar.args) pending.add(arg);
    if (scalar.op === 'column') readColumn(relationOf(scalar.args[0]) as Node, scalar.index);
  }
  return read;
}

/** The outputs that a window is ordered by, which it needs although they are no columns. */
function orderOutputs(node: DerivedNode): number[] {
  return node.kind === 'window' ? node.descending.map((_, i) => node.keyCount + i) : [];
}

/** Replaces each draft by one that has only the columns that are read. */
class Pruner extends Rewriter {
  private readonly nodes = new Map<Node, Node>();
  private readonly variables = new Map<Variable, Variable>();

  constructor(
    private readonly planner: Planner,
    private readonly read: ReadonlyMap<Node, Set<number>>,
  ) {
    super(
      (scalar) => this.moved(scalar),
      (variable) => this.variable(variable),
    );
  }

  private kept(node: Node): number[] {
    return [...(this.read.get(node) ?? [])].sort((a, b) => a - b);
  }

  private moved(scalar: Scalar): Scalar | undefined {
    if (scalar.op === 'lookup') return lookup(this.node(scalar.relation) as AggregateNode, this.scalars(scalar.args));
    const relation = scalar.op === 'column' && relationOf(scalar.args[0]);
    if (!relation || !this.read.has(relation)) return undefined;
    return column(this.scalar(scalar.args[0]), this.kept(relation).indexOf(scalar.index));
  }

  private variable(variable: Variable): Variable {
    if (!variable.relation || !this.read.has(variable.relation)) return variable;
    if (!this.variables.has(variable))
      this.variables.set(variable, newVariable(variable.name, this.node(variable.relation)));
    return this.variables.get(variable) as Variable;
  }

  private node(node: Node): Node {
    if (node.kind === 'table' || !this.read.has(node)) return node;
    if (!this.nodes.has(node)) {
      const pruned = this.planner.draft(this.pruned(node));
      if (node.kind === 'aggregate' && this.planner.domains.has(node))
        this.planner.domains.add(pruned as AggregateNode);
      WRITTEN.carry(node, pruned, this.kept(node));
      this.nodes.set(node, pruned);
    }
    return this.nodes.get(node) as Node;
  }

  private pruned(node: DerivedNode): DerivedNode {
    if (node.kind === 'expand')
      return closeLoop(
        this.node(node.reached) as ReachedNode,
        node.blocks.map((block) => this.block(block)),
      );
    const kept = this.kept(node);
    const columns = kept.map((index) => node.columns[index]);
    const blocksWith = (outputs: readonly number[]) =>
      node.blocks.map((block) => this.block({ ...block, outputs: outputs.map((output) => block.outputs[output]) }));
    if (node.kind !== 'aggregate' && node.kind !== 'window')
      return { ...node, blocks: blocksWith(kept), columns, id: nextId() };
    const live = computedBy(node).filter((measure) => kept.includes(measure.results[0]));
    const outputs = [...new Set([...kept.slice(0, node.keyCount), ...orderOutputs(node), ...live.flatMap(outputsOf)])];
    const measures = live.map((measure) => ({
      ...measure,
      inputs: measure.inputs.map((input) => outputs.indexOf(input)),
      filter: measure.filter === null ? null : outputs.indexOf(measure.filter),
      results: measure.results.map((result) => kept.indexOf(result)),
    }));
    return { ...node, blocks: blocksWith(outputs), columns, measures, id: nextId() } as DerivedNode;
  }
}
