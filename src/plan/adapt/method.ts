// Names the method by which a whole view was adapted, from the rules that match its nodes.
import { resultRowType, showType, type Type } from '../../core/typed/type.ts';
import { readByForm } from '../algebra/dependencies.ts';
import { type Branch, holdsCollection, isScalar, type NormalForm, partsOf, struct } from '../algebra/form.ts';
import { type DerivedNode, type Node, nextId, type Variable } from '../algebra/node.ts';
import type { Rule } from '../rule.ts';
import { columnMapOf, compareNodes, type NodeChange } from './node-change.ts';
import { type OwnNodes, pairNodes } from './pairing.ts';
import { ADAPTATION_RULES, augment, project, rulesFor } from './rules.ts';
import { type MatchColumns, Vocabulary } from './vocabulary.ts';

/** What has become of a view's nodes. */
export interface ViewChange {
  readonly before: OwnNodes;
  readonly after: OwnNodes;
  /** How each new node differs from its former one, unless it has none or is the same. */
  readonly changes: ReadonlyMap<DerivedNode, NodeChange>;
  /** New nodes that are the same as a former one. */
  readonly kept: ReadonlySet<DerivedNode>;
  /** Former nodes that nothing has taken over. */
  readonly unused: ReadonlySet<DerivedNode>;
  readonly matchColumns: MatchColumns;
}

/** The rules that lead from the one view to the other: none if they are the same, and null if no rules do. */
export function rulesBetween(change: ViewChange): Rule[] | null {
  const { before, after, changes, kept, unused, matchColumns } = change;
  const isResultFromOutside = (own: OwnNodes, node: DerivedNode) => own.results.has(node) && own.scansOutside(node);
  const fresh = after.nodes.filter((node) => !changes.has(node) && !kept.has(node));
  const below = [...changes.values()].flatMap(rulesFor);
  const top = resultChange(change);
  const readsAnew = !top && fresh.some((node) => isResultFromOutside(after, node));
  if (readsAnew && [...unused].some((node) => isResultFromOutside(before, node))) return null;
  if (fresh.length + below.length === 0 && (!top || rulesFor(top).length === 0)) {
    const sameType = showType(before.plan.type) === showType(after.plan.type);
    if (sameType && sameForm(before.plan.form, after.plan.form, matchColumns)) return [];
  }
  if (!top && changes.size + kept.size === 0 && !readsTheSame(change)) return null;

  // Lower nodes may change their columns for reasons of their own, so only the result tells of the view's fields.
  const isAboutFields = (rule: Rule) => rule === project || rule === augment;
  const rules = new Set(top ? [...rulesFor(top), ...below.filter((rule) => !isAboutFields(rule))] : below);
  if (readsAnew) rules.add(augment);
  const [was, is] = [before, after].map(({ plan }) => fieldNames(plan.type));
  const keepsNames = `${is.filter((name) => was.includes(name))}` === `${was}`;
  if (!keepsNames) rules.add(project);
  else if (is.length > was.length && rules.has(augment)) rules.delete(project);
  else if (is.length > was.length) rules.add(project);
  else if ([...changes.values()].some(({ gained, lost }) => gained.length + lost.length > 0)) {
    // A bag has a column for whatever its blocks differ in, so a block more or less moves columns but no field.
    for (const rule of [project, augment]) rules.delete(rule);
  }
  if (rules.size === 0) for (const rule of below.length > 0 ? below : [project]) rules.add(rule);
  return ADAPTATION_RULES.filter((rule) => rules.has(rule));
}

/** As `rulesBetween`, from the plans alone. It serves where the nodes that run are others, or there are none. */
export function rulesByPlans(before: OwnNodes, after: OwnNodes, matchInputs: MatchColumns): Rule[] | null {
  const changes = new Map<DerivedNode, NodeChange>();
  const unused = new Set(before.nodes);
  const matchColumns: MatchColumns = (former, input) => {
    const change = changes.get(input as DerivedNode);
    return change?.former === former ? columnMapOf(change) : matchInputs(former, input);
  };
  const isResult = (node: Node) => before.results.has(node) || after.results.has(node);
  for (const layer of after.layers()) {
    for (const [node, change] of pairNodes(layer, unused, isResult, matchColumns)) changes.set(node, change);
  }
  return rulesBetween({ before, after, changes, kept: new Set(), unused, matchColumns });
}

/** The name of a method, and a line for each of its rules. */
export function methodOf(rules: readonly Rule[] | null): { method: string; steps: string[] } {
  return {
    method: rules ? rules.map(({ name }) => name).join('+') || 'unchanged' : 'recompute',
    steps: (rules ?? []).map(({ name, when, reason }) => `${name}  ${when}: ${reason}`),
  };
}

/** Whether a view that stores nothing of its own still reads the nodes that it did. */
function readsTheSame({ before, after, matchColumns }: ViewChange): boolean {
  const formers = readByForm(before.plan.form);
  const inputs = readByForm(after.plan.form);
  return inputs.length > 0 && inputs.every((input) => formers.some((former) => matchColumns(former, input)));
}

function fieldNames(type: Type): readonly string[] {
  const element = resultRowType(type);
  return element.kind === 'struct' ? (element.names ?? element.fields.map(() => '')).filter(Boolean) : [];
}

function resultChange({ before, after, changes, matchColumns }: ViewChange): NodeChange | null {
  const [former, node] = [before, after].map(resultNode);
  if (!former || !node) return null;
  return changes.get(node)?.former === former
    ? (changes.get(node) as NodeChange)
    : compareNodes(former, node, matchColumns);
}

/** The bag that holds the view's elements, or that would if they were not read straight from another node. */
function resultNode({ plan: { form }, nodes }: OwnNodes): DerivedNode | null {
  if (form.op !== 'collection' || form.branches.length !== 1) return null;
  const [{ atoms, conditions, head, order }] = form.branches;
  const own = nodes.find((node) => node === atoms[0]?.variable.relation);
  if (atoms.length !== 1 || holdsCollection(head)) return null;
  if (own?.kind === 'bag') return own;
  const { scalars } = partsOf(struct([head, ...order.map(({ value }) => value)]));
  const outputs = scalars.filter(({ op }) => op !== 'constant');
  const columns = outputs.map(({ type }) => type);
  return { kind: 'bag', id: nextId(), columns, blocks: [{ atoms, conditions, outputs }], indexed: [] };
}

/** Whether two forms read the same value from matching nodes. */
export function sameForm(former: NormalForm, form: NormalForm, matchColumns: MatchColumns): boolean {
  const vocabulary = new Vocabulary(readByForm(form), matchColumns);
  const names = new Map<Variable, Variable>();
  const translate = vocabulary.former(names);
  const alike = <T>(a: readonly T[], b: readonly T[], same: (a: T, b: T) => boolean) =>
    a.length === b.length && a.every((item, i) => same(item, b[i]));
  const sameBranch = (a: Branch, b: Branch): boolean =>
    alike(a.atoms, b.atoms, (old, atom) => {
      names.set(old.variable, atom.variable);
      if (old.kind !== 'scan') return atom.kind === old.kind && same(old.source, atom.source);
      return (
        atom.kind === 'scan' && matchColumns(old.variable.relation as Node, atom.variable.relation as Node) !== null
      );
    }) &&
    alike(a.conditions, b.conditions, (old) => b.conditions.some((condition) => same(old, condition))) &&
    alike(a.order, b.order, (old, key) => old.descending === key.descending && same(old.value, key.value)) &&
    same(a.head, b.head);
  const known = new Map<NormalForm, NormalForm>();
  const same = (a: NormalForm, b: NormalForm): boolean => {
    if (isScalar(a) || isScalar(b)) return isScalar(a) && isScalar(b) && translate(a) === vocabulary.own(b);
    if (known.get(a) === b) return true;
    known.set(a, b);
    if (a.op === 'struct') return b.op === 'struct' && same(a.present, b.present) && alike(a.fields, b.fields, same);
    return b.op === 'collection' && same(a.present, b.present) && alike(a.branches, b.branches, sameBranch);
  };
  return same(former, form);
}
