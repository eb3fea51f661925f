import type { TableSchema } from '../../core/typed/schema.ts';
import type { Type } from '../../core/typed/type.ts';
import type { Scalar } from './scalar.ts';

/**
 * The bag algebra. A block joins, filters and projects, and stores nothing. A node is stored: it is fed by the union
 * of its blocks, and other blocks read it.
 */
export type Node = TableNode | DerivedNode;
export type DerivedNode =
  BagNode | AggregateNode | TopNode | WindowNode | RangeNode | FeedNode | ReachedNode | ExpandNode;

export interface TableNode {
  readonly kind: 'table';
  readonly id: number;
  /** These are indexed by column id, so there are gaps once the table has evolved. */
  readonly columns: readonly Type[];
  readonly table: TableSchema;
  /** The ids of the key's columns, or null if it has none. */
  readonly key: readonly number[] | null;
}

interface Fed {
  readonly id: number;
  readonly columns: Type[];
  readonly blocks: Block[];
}

/** The outputs of its blocks, with their weights. The `indexed` columns keep an index even if no plan probes them. */
export interface BagNode extends Fed {
  readonly kind: 'bag';
  readonly indexed: readonly number[];
}

/** The first `keyCount` outputs are the key. Its columns are the key, then the results of each measure. */
export interface AggregateNode extends Fed {
  readonly kind: 'aggregate';
  readonly keyCount: number;
  readonly measures: Measure[];
}

/** For each value of the first `keyCount` outputs, the first `count` rows in the order of the others. */
export interface TopNode extends Fed {
  readonly kind: 'top';
  readonly keyCount: number;
  readonly descending: readonly boolean[];
  readonly count: number;
  /** It leaves out this many rows, which are among the `count`. */
  readonly skip?: number;
  /** It keeps the rows whose rank is at most `count`, where rows that agree on these columns, which lead its order, share a rank. */
  readonly ties?: { readonly columns: readonly number[]; readonly isDense: boolean };
}

/**
 * One row for each row of its blocks, with the key and then the results of each measure. The first `keyCount` outputs
 * are the key, and the next are the order within it, one for each of `descending`. Only equal rows tie in that order.
 */
export interface WindowNode extends Fed {
  readonly kind: 'window';
  readonly keyCount: number;
  readonly descending: readonly boolean[];
  /** False if no two rows of a key can be equal. */
  readonly hasCopies: boolean;
  readonly measures: WindowMeasure[];
}

/**
 * A bag with a row for each outer row, computed from measures of the inner rows that have its key and lie in its range.
 * The first block gives the outer rows: `true`, the key, one bound or two, and what else `answers` need. The others
 * give the inner rows: `false`, the key, and their parts, of which the first orders them and is never null.
 */
export interface RangeNode extends Fed {
  readonly kind: 'range';
  readonly keyTypes: readonly Type[];
  readonly ends: readonly RangeEnd[];
  /** Their inputs and filters are places among an inner row's parts. */
  readonly measures: readonly Measure[];
  /** Lambdas of all that follows an outer row's key, and then the results: whether it gives a row, and each column. */
  readonly answers: readonly Scalar[];
}

export interface RangeEnd {
  readonly isUpper: boolean;
  /** Which of the outer row's bounds decides it. */
  readonly bound: number;
  /** Whether a greater bound lets more rows pass. */
  readonly rises: boolean;
  /** A lambda of an inner row's first part and the bound, which says whether the row is on the inside of this end. */
  readonly test: Scalar;
}

/** The changes to the outputs of its blocks since the last commit, for subscribers. */
export interface FeedNode extends Fed {
  readonly kind: 'feed';
}

/** The rows that a recursion has found so far, for its steps to read. It has no blocks: `expansion` writes its rows. */
export interface ReachedNode extends Fed {
  readonly kind: 'reached';
  /** Whether no data can make the recursion endless. */
  readonly alwaysEnds: boolean;
  expansion: ExpandNode;
}

/**
 * The distinct rows that its blocks give, once `reached` holds those same rows. A block is a seed, or else a step,
 * whose outputs are a row and then the row of `reached` that it comes from. See `recursion.ts`.
 */
export interface ExpandNode extends Fed {
  readonly kind: 'expand';
  readonly reached: ReachedNode;
}

export type MeasureKind =
  | 'count'
  | 'exists'
  | 'sumExact'
  | 'sumDecimal'
  | 'sumFloat'
  /** The inputs of the row that is first when ordered by them. */
  | 'first'
  /** The two values on either side of a fraction of the way through the inputs. */
  | 'middles'
  /** The last input of every row, ordered by all the inputs. */
  | 'collect';

export type WindowMeasureKind =
  | MeasureKind
  /** The input of the row itself. */
  | 'own'
  /** Numbers the rows that tie in the window's order, from 1. */
  | 'copy'
  /** The input of the frame's first or last row. */
  | 'head'
  | 'last'
  /** Neighbours with the same inputs share a rank. */
  | 'rank'
  | 'denseRank';

/** A row's frame is the rows of its key from `from` to `to` places after it. Null is no bound. */
export interface Extent {
  readonly from: number | null;
  readonly to: number | null;
}

export type WindowMeasure = Measure<WindowMeasureKind> & Extent;

export interface Measure<Kind = MeasureKind> {
  readonly kind: Kind;
  /** Positions among the blocks' outputs, as `filter` is. */
  readonly inputs: readonly number[];
  readonly descending: readonly boolean[];
  /** The output that says whether a row counts. */
  readonly filter: number | null;
  /** For `middles`: a number from 0 to 1 in its shortest digits, such as `0.5`. */
  readonly fraction?: string;
  /** The columns that hold its results. */
  readonly results: readonly number[];
}

/** The measure that keeps the entries which this one reads. The `middles` of one input all read those of the first. */
export function keeperOf<M extends Measure<WindowMeasureKind>>(measure: M, all: readonly M[]): M {
  const isAlike = ({ kind, inputs, filter }: M) =>
    kind === 'middles' && inputs[0] === measure.inputs[0] && filter === measure.filter;
  return (measure.kind === 'middles' && all.find(isAlike)) || measure;
}

export interface Variable {
  readonly id: number;
  readonly name: string;
  /** The relation that it ranges over, if it stands for a stored row. */
  readonly relation: Node | null;
  /** Whether a lambda binds it, and not an atom. */
  readonly parameter: boolean;
}

export type Atom =
  /** Each row of the variable's relation. */
  | { readonly kind: 'scan'; readonly variable: Variable }
  /** Each element of a collection that is one value; null has none. */
  | { readonly kind: 'unnest'; readonly variable: Variable; readonly source: Scalar }
  /** Multiplies the weight by `source`, if that is above zero. */
  | { readonly kind: 'repeat'; readonly variable: Variable; readonly source: Scalar };

/** Every way to bind the atoms for which all the conditions are true. */
export interface Join {
  readonly atoms: readonly Atom[];
  readonly conditions: readonly Scalar[];
}

export interface Block extends Join {
  readonly outputs: readonly Scalar[];
}

let lastId = 0;

export function nextId(): number {
  return ++lastId;
}

export function newVariable(name: string, relation: Node | null = null, parameter = false): Variable {
  return { id: nextId(), name, relation, parameter };
}

const tableNodes = new WeakMap<TableSchema['columns'], TableNode>();

export function tableNode(table: TableSchema): TableNode {
  let node = tableNodes.get(table.columns);
  if (node?.table.id !== table.id) {
    const columns: Type[] = [];
    for (const { id, type } of table.columns) columns[id] = type;
    const key = table.key.length > 0 ? table.key.map((i) => table.columns[i].id) : null;
    node = { kind: 'table', id: nextId(), columns, table, key };
    tableNodes.set(table.columns, node);
  }
  return node;
}

/** The columns whose values no two rows share. Null for a window, and for a table without a key. */
export function keyOf(node: Node): readonly number[] | null {
  if (node.kind === 'window') return null;
  if (node.kind === 'range') return [...node.columns.keys()];
  if (node.kind !== 'table') return Array.from({ length: heldCount(node) }, (_, i) => i);
  return node.key;
}

interface Traits {
  /** Every row has the weight 1, so loops need not multiply by it. */
  readonly hasUnitWeights: boolean;
  /** How many leading columns are the blocks' outputs as they are. Except in a window, they identify a row. */
  readonly heldCount: number;
  /** How many leading columns name a row's group. */
  readonly groupCount: number;
  /** How many leading columns the node needs even if nothing reads them. */
  readonly neededCount: number;
}

function traitsOf(node: Node): Traits {
  const all = node.columns.length;
  switch (node.kind) {
    case 'table':
    case 'reached':
    case 'expand':
      return { hasUnitWeights: true, heldCount: all, groupCount: 0, neededCount: all };
    case 'bag':
      return { hasUnitWeights: false, heldCount: all, groupCount: 0, neededCount: node.indexed.length };
    case 'aggregate':
    case 'window':
      return { hasUnitWeights: true, heldCount: node.keyCount, groupCount: node.keyCount, neededCount: node.keyCount };
    case 'top':
      return { hasUnitWeights: false, heldCount: all, groupCount: node.keyCount, neededCount: all };
    case 'range':
      return { hasUnitWeights: false, heldCount: 0, groupCount: 0, neededCount: all };
    case 'feed':
      return { hasUnitWeights: false, heldCount: all, groupCount: 0, neededCount: all };
  }
}

export const hasUnitWeights = (node: Node): boolean => traitsOf(node).hasUnitWeights;
export const heldCount = (node: Node): number => traitsOf(node).heldCount;
export const groupCount = (node: Node): number => traitsOf(node).groupCount;
export const neededCount = (node: Node): number => traitsOf(node).neededCount;

export function measuresOf(node: Node): readonly Measure[] {
  return node.kind === 'aggregate' ? node.measures : [];
}

/** The measures of an aggregate or of a window. */
export function computedBy(node: Node): readonly (Measure | WindowMeasure)[] {
  return node.kind === 'aggregate' || node.kind === 'window' ? node.measures : [];
}

/** What a measure keeps for each group: a count of rows, a running sum, or every row's inputs in order. */
export const ACCUMULATES: Record<MeasureKind, 'count' | 'sum' | 'entries'> = {
  count: 'count',
  exists: 'count',
  sumExact: 'sum',
  sumDecimal: 'sum',
  sumFloat: 'sum',
  first: 'entries',
  middles: 'entries',
  collect: 'entries',
};

export function scalarsOf(join: Join | Block): Scalar[] {
  const sources: Scalar[] = [];
  for (const atom of join.atoms) if (atom.kind !== 'scan') sources.push(atom.source);
  return sources.concat(join.conditions, 'outputs' in join ? join.outputs : []);
}

export function variablesOf(join: Join): Set<Variable> {
  return new Set(join.atoms.map((atom) => atom.variable));
}

/** The variables of enclosing queries that a block uses. */
export function outerVariablesOf(join: Join | Block): Set<Variable> {
  const own = variablesOf(join);
  const outer = new Set<Variable>();
  for (const { variables } of scalarsOf(join)) for (const it of variables) if (!own.has(it)) outer.add(it);
  return outer;
}
