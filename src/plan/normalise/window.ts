// A window node has a row for each element of a list, and gains a column for each thing that is asked about the
// element or its neighbours. All that is asked of one list in one order goes to one node. For
//
//   [{n, p.at} | {n, {p, _}} <- indexed (withPrevious (sortBy (.at) events))]
//
// the node is ordered by `at` and `id`, and has two measures that are read: the count of the rows up to each row, and the
// `at` of the row before it. What is asked about those results in turn needs a second node, which is fed by the first.

import type { Type } from '../../core/typed/type.ts';
import type { Branch, NormalForm, OrderKey } from '../algebra/form.ts';
import {
  type Atom,
  type Extent,
  hasUnitWeights,
  type Join,
  type Node,
  nextId,
  type Variable,
  type WindowNode,
} from '../algebra/node.ts';
import { blocksOf, commonType, Outputs, transposed } from '../algebra/outputs.ts';
import { substitution } from '../algebra/rewriter.ts';
import { boundTo, columnOf, type Scalar, variableIn } from '../algebra/scalar.ts';
import { determines } from '../optimise/labels.ts';
import { addMeasure, atomIdsOf, type WindowRequest } from './aggregates.ts';
import { orderOf } from './grouping.ts';
import type { Planner } from './planner.ts';
import { keysRead, readNested, type Site } from './site.ts';
import { varyingParts } from './storing.ts';
import { unnest } from './unnest.ts';

export const ITSELF: Extent = { from: 0, to: 0 };
export const UPTO: Extent = { from: null, to: 0 };

/** A scalar for each of a node's blocks. */
export type Input = Scalar[];

/** A variable that ranges over a draft window, which can still gain measures. */
export class WindowRow {
  private constructor(
    readonly planner: Planner,
    readonly node: WindowNode,
    readonly variable: Variable,
  ) {}

  static of(planner: Planner, variable: Variable | undefined): WindowRow | null {
    const node = variable?.relation;
    return variable && node?.kind === 'window' && planner.windows.has(node)
      ? new WindowRow(planner, node, variable)
      : null;
  }

  measure(request: WindowRequest, inputs: readonly Input[] = [], filter: Input | null = null): Scalar[] {
    return addMeasure(this.node, request, inputs, filter).map((result) => columnOf(this.variable, result));
  }

  own(input: Input): Scalar {
    return this.measure({ kind: 'own', ...ITSELF }, [input])[0];
  }

  /** The row's place among those of its key, from 1. Reading it makes a late row change all those after it. */
  position(): Scalar {
    return this.measure({ kind: 'count', ...UPTO })[0];
  }

  keys(): Scalar[] {
    return Array.from({ length: this.node.keyCount }, (_, i) => columnOf(this.variable, i));
  }

  orderInputs(): Input[] {
    const { blocks, keyCount, descending } = this.node;
    return descending.map((_, i) => blocks.map(({ outputs }) => outputs[keyCount + i]));
  }

  /** The window's order, in which copies tie. */
  order(): OrderKey[] {
    return orderOf(
      this.orderInputs().map((input) => this.own(input)),
      this.node.descending,
    );
  }

  strictOrder(): OrderKey[] {
    const copies = this.node.hasCopies ? this.measure({ kind: 'copy', ...ITSELF }) : [];
    return [...this.order(), ...orderOf(copies, [false])];
  }

  /**
   * The scalars as inputs of the node. Null if one needs more than the element: another measure, or another variable.
   * `outerKeys` are values that are known to equal the row's key.
   */
  inputs(scalars: readonly Scalar[], outerKeys: readonly Scalar[] = []): Input[] | null {
    const { node, variable, planner } = this;
    const places = new Map([outerKeys, this.keys()].flatMap((keys) => keys.map((key, i) => [key, i] as const)));
    for (const { kind, inputs, results } of node.measures)
      if (kind === 'own') places.set(columnOf(variable, results[0]), inputs[0]);
    const parts = new Set(scalars);
    for (const part of parts) {
      if (places.has(part)) continue;
      if (variableIn(part)?.parameter === false) return null;
      for (const arg of part.args) parts.add(arg);
    }
    const isBound = (used: Variable) => !used.parameter;
    if (!scalars.every(({ variables }) => variables.every(isBound)) || planner.dependsOn(scalars, node)) return null;
    const rows = node.blocks.map(({ outputs }) =>
      substitution(new Map([...places].map(([scalar, place]) => [scalar, outputs[place]]))).scalars(scalars),
    );
    return transposed(rows);
  }
}

/** A join with a binding for each element of a list: the rows of a window that have these keys. */
export interface WindowScan {
  readonly row: WindowRow;
  readonly join: Join;
  readonly keys: readonly Scalar[];
}

export interface WindowList extends WindowScan {
  readonly head: NormalForm;
}

export function branchOf({ row, join, head }: WindowList): Branch {
  return { ...join, head, order: row.strictOrder(), strictOrder: true };
}

/** Null unless the list has an element for each row of a window, in the window's order. */
export function asWindowList(planner: Planner, [branch, ...others]: readonly Branch[]): WindowList | null {
  const row = others.length === 0 ? WindowRow.of(planner, branch.atoms[0]?.variable) : null;
  const keys = row && keysRead(branch, row.node.keyCount);
  if (!row || !keys || !isSameOrder(branch.order, row.strictOrder())) return null;
  return { row, keys, join: { atoms: branch.atoms, conditions: branch.conditions }, head: branch.head };
}

export function isSameOrder(a: readonly OrderKey[], b: readonly OrderKey[], isReversed = false): boolean {
  const matches = (key: OrderKey, i: number) =>
    key.value === b[i].value && (key.descending !== b[i].descending) === isReversed;
  return a.length === b.length && a.every(matches);
}

/** A window of a list, and `parts`, which has a row for each branch, as inputs of its node. */
export type Place = (
  site: Site,
  branches: readonly Branch[],
  parts: readonly Scalar[][],
) => WindowScan & { readonly inputs: Input[] };

/** Uses the window that the list reads, if there is one and it can take the parts. */
export const placeWindow: Place = (site, branches, parts) => {
  const list = asWindowList(site.planner, branches);
  const inputs = list?.row.inputs(parts[0], list.keys);
  return list && inputs ? { ...list, inputs } : placeWindowOver(site, branches, parts);
};

/** Finds or drafts the window that the branches feed. */
export const placeWindowOver: Place = (site, branches, parts) => {
  const { planner } = site;
  const { order, descending, hasCopies } = decidingOrder(site, branches);
  const unnested = unnest(
    site,
    blocksOf(
      branches,
      order.map((keys, i) => [...keys, ...parts[i]]),
    ),
  );
  const { keyCount, outerKeys } = unnested;
  const blocks = unnested.blocks.map((block) => planner.canonical(block));
  const outputs = transposed(blocks.map((block) => block.outputs));
  const inputs = outputs.splice(keyCount + descending.length);
  const ids = (scalars: readonly Scalar[]) => scalars.map(({ id }) => id);
  const joins = blocks.map((block) => [atomIdsOf(block), ids(block.conditions).sort()]);
  const signature = JSON.stringify([joins, outputs.map(ids), descending, hasCopies]);
  let [node] =
    [...planner.windows].find(([other, it]) => it === signature && !planner.dependsOn(inputs.flat(), other)) ?? [];
  if (!node) {
    const columns = outputs.slice(0, keyCount).map(commonType);
    const fed = blocksOf(blocks, transposed(outputs));
    node = planner.draft<WindowNode>({
      kind: 'window',
      id: nextId(),
      columns,
      blocks: fed,
      keyCount,
      descending,
      hasCopies,
      measures: [],
    });
    planner.windows.set(node, signature);
  }
  const { variable, ...join } = readNested(node, outerKeys);
  return { row: WindowRow.of(planner, variable) as WindowRow, join, keys: outerKeys, inputs };
};

/** The list as the rows of a window. `read` gives the column for one part of an element, by default the row's own. */
export function listInWindow(
  site: Site,
  branches: readonly Branch[],
  element: Type,
  place = placeWindow,
  read = (row: WindowRow, input: Input) => row.own(input),
): WindowList {
  const { parts, rebuild } = varyingParts(site, branches, element);
  const { inputs, ...scan } = place(site, branches, parts);
  return { ...scan, head: rebuild(inputs.map((input) => read(scan.row, input))) };
}

/** A bag's order ends with the whole element. What follows a table's key decides nothing, and need not be stored. */
function decidingOrder(site: Site, branches: readonly Branch[]) {
  const flat = site.flatOrder(branches);
  const [branch] = branches;
  const isAlone = branches.length === 1;
  const outputs = new Outputs();
  for (const [i, key] of transposed(flat.keys).entries())
    if (!isAlone || !determines(branch, flat.keys[0].slice(0, i), key)) outputs.add(key, flat.descending[i]);
  const order = outputs.blocksOf(branches).map((block) => block.outputs);
  const isOneRow = ({ kind, variable }: Atom) =>
    kind === 'scan' && hasUnitWeights(variable.relation as Node) && determines(branch, order[0], [boundTo(variable)]);
  const isStrict = isAlone && (branch.strictOrder || branch.atoms.every(isOneRow));
  return { order, descending: outputs.descending, hasCopies: !isStrict };
}
