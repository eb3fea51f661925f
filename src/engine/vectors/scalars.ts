// Computes scalars for a whole chunk. Columns, lookups and exact arithmetic have kernels. Anything else is a generated
// loop, which sees each value only once if it reads a single column.
import { applyPrimitive, type PrimitiveName } from '../../core/typed/primitives.ts';
import { tick, tickMany } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { Node } from '../../plan/algebra/node.ts';
import { isCall, relationOf, type Scalar } from '../../plan/algebra/scalar.ts';
import { cellKind } from '../codegen/cells.ts';
import type { Program } from '../codegen/program.ts';
import { compileForChunks } from '../codegen/row-functions.ts';
import type { CellKind, Column } from '../state/column.ts';
import type { HashIndex } from '../state/hash-index.ts';
import type { Relation } from '../state/relation.ts';
import type { Unit } from '../state/unit.ts';
import type { Chunk } from './chunk.ts';
import { add, multiply, numberKeys } from './kernels.ts';
import { findRows } from './probes.ts';
import { columnOver, type Scratch, type Vector } from './scratch.ts';

/** The part of the network that a load needs. */
export interface Inputs {
  storageOf(node: Node): unknown;
  start<T>(program: Program, unit: Unit): T;
}

type OfBindings = (
  rows: readonly Vector[],
  from: number,
  to: number,
  cells: Vector,
  cellOf: (value: Value, place: number) => number,
) => void;

/** The dates of ten years have places of their own among so many. */
const RECENT_VALUES = 4096;
/** V8 optimises a function that is called often sooner than a loop that is running. */
const BINDINGS_PER_CALL = 64;
export const FALSE_CELL = 1;
export const TRUE_CELL = 2;

export function hasKernel(scalar: Scalar): boolean {
  const { op } = scalar;
  return op === 'column' || op === 'constant' || op === 'lookup' || op === 'variable' || isArithmetic(scalar);
}

function isArithmetic(scalar: Scalar): boolean {
  return isCall(scalar, 'addExact', 'subtractExact', 'multiplyExact');
}

export class Scalars {
  private readonly functions = new Map<Scalar, { compute: OfBindings; only: Scalar | undefined }>();

  constructor(
    readonly inputs: Inputs,
    /** It lasts as long as the load. */
    readonly unit: Unit,
  ) {}

  relation(node: Node | null): Relation {
    return this.inputs.storageOf(node as Node) as Relation;
  }

  column({ args, index }: Scalar & { op: 'column' }): Column {
    return this.relation(relationOf(args[0])).byId[index];
  }

  /** The cells that the scalar would have in a column of that kind. */
  cells(chunk: Chunk, scalar: Scalar, kind = cellKind(scalar.type)): Vector {
    if (kind !== cellKind(scalar.type)) return this.byFunction(chunk, scalar, kind);
    if (scalar.op === 'variable') return chunk.get(scalar.variable) as Vector;
    const isCheap = scalar.op === 'column' || scalar.op === 'constant';
    return (isCheap ? chunk.vectors.get(scalar) : chunk.get(scalar)) ?? chunk.set(scalar, this.compute(chunk, scalar));
  }

  doubles(chunk: Chunk, scalar: Scalar): Float64Array {
    if (scalar.op === 'constant' && typeof scalar.value === 'number')
      return chunk.scratch.doubles(chunk.size).fill(scalar.value);
    return chunk.scratch.widened(this.cells(chunk, scalar));
  }

  /** The first row of the index for each binding's key. */
  find(chunk: Chunk, index: HashIndex, key: readonly Scalar[]): Int32Array {
    const keys = key.map((part, i) => this.cells(chunk, part, index.columns[i].kind));
    return findRows(chunk, index, keys);
  }

  private compute(chunk: Chunk, scalar: Scalar): Vector {
    const { scratch, size } = chunk;
    if (scalar.op === 'column')
      return scratch.read(this.column(scalar), this.cells(chunk, scalar.args[0]) as Int32Array);
    if (scalar.op === 'lookup')
      return this.find(chunk, this.relation(scalar.relation).primary as HashIndex, scalar.args);
    if (scalar.op === 'constant') {
      const holder = scratch.column(cellKind(scalar.type), 1);
      holder.set(0, scalar.value);
      return (holder.narrow ? scratch.ints(size) : scratch.doubles(size)).fill(holder.at(0));
    }
    if (scalar.op !== 'call' || !isArithmetic(scalar)) return this.byFunction(chunk, scalar, cellKind(scalar.type));
    return arithmetic(
      scratch,
      scalar.primitive,
      this.doubles(chunk, scalar.args[0]),
      this.doubles(chunk, scalar.args[1]),
    );
  }

  private byFunction(chunk: Chunk, scalar: Scalar, kind: CellKind): Vector {
    const { scratch, size } = chunk;
    const { compute, only } = this.functionOf(scalar);
    const each = (some: Chunk) =>
      computed(
        some,
        kind,
        compute,
        scalar.variables.map((it) => some.get(it) as Vector),
      );
    const keys = only && this.cells(chunk, only);
    if (!(keys instanceof Int32Array)) return each(chunk);
    const [numbers, firsts] = [scratch.ints(size), scratch.ints(size)];
    const count = numberKeys(keys, scratch.ints(RECENT_VALUES).fill(0), numbers, firsts);
    return count === size ? each(chunk) : scratch.gather(each(chunk.at(firsts.subarray(0, count))), numbers);
  }

  private functionOf(scalar: Scalar) {
    let known = this.functions.get(scalar);
    if (!known) {
      const terms = new Set([scalar]);
      const read: Scalar[] = [];
      for (const term of terms) {
        if (term.op === 'column' || term.op === 'lookup' || term.op === 'variable') read.push(term);
        else for (const arg of term.args) terms.add(arg);
      }
      const compute = this.inputs.start<OfBindings>(compileForChunks(scalar), this.unit);
      known = { compute, only: read.length === 1 && read[0] !== scalar ? read[0] : undefined };
      this.functions.set(scalar, known);
    }
    return known;
  }
}

function computed({ scratch, size }: Chunk, kind: CellKind, compute: OfBindings, rows: readonly Vector[]): Vector {
  const cells = kind === 'coded' ? scratch.ints(size) : scratch.doubles(size);
  let holder: Column | undefined;
  const cellOf = (value: Value, place: number) => {
    holder ??= scratch.column(kind, size);
    if (value === null) return holder.find(null);
    holder.set(place, value);
    return holder.at(place);
  };
  for (let from = 0; from < size; from += BINDINGS_PER_CALL) {
    const to = Math.min(from + BINDINGS_PER_CALL, size);
    tickMany(to - from);
    compute(rows, from, to, cells, cellOf);
  }
  return cells;
}

/** The cells of exact numbers, as the primitive gives them. */
export function arithmetic(scratch: Scratch, primitive: PrimitiveName, a: Float64Array, b: Float64Array): Float64Array {
  const cells = scratch.doubles(a.length);
  const sign = primitive === 'addExact' ? 1 : -1;
  if ((primitive === 'multiplyExact' ? multiply(a, b, cells) : add(a, b, sign, cells)) === 0) return cells;
  const [left, right] = [a, b].map((operand) => columnOver('exact', scratch.dictionary, operand));
  const holder = scratch.column('exact', a.length);
  for (let i = 0; i < cells.length; i++) {
    if (Math.max(Math.abs(a[i]), Math.abs(b[i]), Math.abs(cells[i])) <= Number.MAX_SAFE_INTEGER) continue;
    if (Math.min(a[i], b[i]) === Number.NEGATIVE_INFINITY) cells[i] = Number.NEGATIVE_INFINITY;
    else {
      tick();
      holder.set(i, applyPrimitive(primitive, [left.get(i), right.get(i)]));
      cells[i] = holder.at(i);
    }
  }
  return cells;
}
