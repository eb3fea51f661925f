import { type NormalForm, partsOf } from './form.ts';
import { type Block, type DerivedNode, type Join, type Node, scalarsOf, type Variable } from './node.ts';
import { isEquality, type Scalar, within } from './scalar.ts';

function relationsIn(joins: readonly Join[], scalars: readonly Scalar[]): Node[] {
  const found = new Set(joins.flatMap(scannedBy));
  const holders = new Set(scalars.filter(({ hasLookup }) => hasLookup));
  for (const scalar of holders) {
    if (scalar.op === 'lookup') found.add(scalar.relation);
    for (const arg of scalar.args) if (arg.hasLookup) holders.add(arg);
  }
  return [...found];
}

export function scannedBy({ atoms }: Join): Node[] {
  return atoms.flatMap(({ variable }) => variable.relation ?? []);
}

export function readByBlocks(blocks: readonly Block[]): Node[] {
  return relationsIn(blocks, blocks.flatMap(scalarsOf));
}

export function readByForm(form: NormalForm): Node[] {
  const { branches, scalars } = partsOf(form);
  return relationsIn(branches, scalars);
}

/** The derived nodes under `roots`, each after those that it reads. It leaves out those for which `stop` holds. */
export function derivedUnder(
  roots: readonly Node[],
  stop: (node: DerivedNode) => boolean = () => false,
): DerivedNode[] {
  const order = new Set<DerivedNode>();
  const visit = (node: Node): void => {
    if (node.kind === 'table' || order.has(node) || stop(node)) return;
    readByBlocks(node.blocks).forEach(visit);
    order.add(node);
  };
  roots.forEach(visit);
  return [...order];
}

/** The nodes themselves, and all the nodes and tables that they read at any depth. */
export function nodesUnder(roots: readonly Node[]): Node[] {
  const derived = derivedUnder(roots);
  return [...new Set([...derived, ...derived.flatMap(({ blocks }) => readByBlocks(blocks)), ...roots])];
}

/** The join of two joins. */
export function product(a: Join, b: Join): Join {
  return { atoms: [...a.atoms, ...b.atoms], conditions: [...a.conditions, ...b.conditions] };
}

/** The atoms that bind `variables`, those that their sources use, and the conditions that use no others. */
export function partOf(join: Join, variables: Iterable<Variable>): Join {
  const needed = new Set(variables);
  for (const variable of needed) {
    const atom = join.atoms.find((candidate) => candidate.variable === variable);
    if (atom && atom.kind !== 'scan') for (const used of atom.source.variables) needed.add(used);
  }
  return {
    atoms: join.atoms.filter((atom) => needed.has(atom.variable)),
    conditions: join.conditions.filter((condition) => within(condition, needed)),
  };
}

/** The atoms' variables, in sets that equalities and sources tie together. Several sets make a cross product. */
export function components({ atoms, conditions }: Join): Set<Variable>[] {
  const setOf = new Map(atoms.map(({ variable }) => [variable, new Set([variable])]));
  const tie = (variables: readonly Variable[]): void => {
    const merged = new Set(variables.flatMap((variable) => [...(setOf.get(variable) ?? [])]));
    for (const variable of merged) setOf.set(variable, merged);
  };
  for (const atom of atoms) if (atom.kind !== 'scan') tie([atom.variable, ...atom.source.variables]);
  for (const condition of conditions) if (isEquality(condition)) tie(condition.variables);
  return [...new Set(setOf.values())];
}
