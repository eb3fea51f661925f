import { hashValue, mix, numberBits } from '../core/values/hash.ts';
import type { Value } from '../core/values/value.ts';
import type { Node, Variable } from '../plan/algebra/node.ts';
import type { Scalar } from '../plan/algebra/scalar.ts';
import type { Tie } from '../plan/maintain/estimates.ts';
import { compileSampler, compileValue } from './codegen/row-functions.ts';
import type { Network } from './network.ts';
import { tuning } from './state/build-threshold.ts';
import { NULL_CELL } from './state/column.ts';
import { Relation } from './state/relation.ts';
import { Unit } from './state/unit.ts';

const SAMPLED_ROWS = 300;
/** A sample of this many times the root of a relation's size has eight pairs that agree if each key has two rows. */
const ROWS_PER_ROOT = 4;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** The i-th of a series of fractions that spreads evenly over 0 to 1, and falls in with no period of the data. */
export function spread(i: number): number {
  return (i * GOLDEN_RATIO) % 1;
}

export class Samples {
  /** A block's joins are ordered once for each relation that it reads, so the same sample is asked for repeatedly. */
  private readonly latest = new WeakMap<Variable, { key: string; bits: number[] }>();

  private readonly fanOuts = new WeakMap<
    Relation,
    { version: number; rows: Int32Array; byIndex: Map<string, number> }
  >();

  constructor(private readonly network: Network) {}

  of(variable: Variable, conditions: readonly Scalar[]): number[] {
    const { network } = this;
    const relation = network.storageOf(variable.relation as Node);
    if (!(relation instanceof Relation)) return [];
    const key = `${relation.version} ${conditions.map(({ id }) => id)}`;
    const latest = this.latest.get(variable);
    if (latest?.key === key) return latest.bits;
    const program = compileSampler(variable, conditions);
    if (!program.inputs.every((input) => network.storageOf(input) instanceof Relation)) return [];
    const unit = new Unit(network.state);
    try {
      const bits = someRowsOf(relation).map(network.start<(row: number) => number>(program, unit));
      this.latest.set(variable, { key, bits });
      return bits;
    } finally {
      unit.release();
    }
  }

  /**
   * How many rows have the same key as a row that is drawn at random. Unlike the rows for each distinct key, this
   * shows a few keys that hold most of the rows. It follows from the share of pairs in a sample that agree.
   */
  fanOut(variable: Variable, index: string, ties: readonly Tie[]): number | undefined {
    const relation = this.network.storageOf(variable.relation as Node);
    if (!(relation instanceof Relation) || relation.size <= tuning.free) return undefined;
    let known = this.fanOuts.get(relation);
    if (known?.version !== relation.version)
      known = { version: relation.version, rows: randomRowsOf(relation), byIndex: new Map() };
    this.fanOuts.set(relation, known);
    const name = `${index} ${ties.map(({ equality }) => equality.strict)}`;
    if (!known.byIndex.has(name)) known.byIndex.set(name, this.sampleFanOut(relation, known.rows, variable, ties));
    return known.byIndex.get(name);
  }

  private sampleFanOut(relation: Relation, rows: Int32Array, variable: Variable, ties: readonly Tie[]): number {
    const hashes = new Int32Array(rows.length);
    const nulls = new Set<number>();
    for (const { part, equality } of ties) {
      const { cells, nullCell } = this.cellsOf(relation, variable, part, rows);
      if (cells instanceof Int32Array && ties.length === 1) hashes.set(cells);
      else for (let i = 0; i < cells.length; i++) hashes[i] = mix(hashes[i], numberBits(cells[i]));
      if (equality.strict && part.type.nullable)
        for (let i = 0; i < cells.length; i++) if (cells[i] === nullCell) nulls.add(i);
    }
    const agreeing = pairsAmong((nulls.size > 0 ? hashes.filter((_, i) => !nulls.has(i)) : hashes).sort());
    const pairs = Math.max((rows.length * (rows.length - 1)) / 2, 1);
    return 1 + ((relation.size - 1) * agreeing) / pairs;
  }

  /** For each row, the part's cell or a hash of its value. A stored column needs no generated code, and its texts are not read. */
  private cellsOf(relation: Relation, variable: Variable, part: Scalar, rows: Int32Array) {
    if (part.op === 'column' && !part.hasLookup) {
      const column = relation.byId[part.index];
      const cells = column.narrow ? new Int32Array(rows.length) : new Float64Array(rows.length);
      const { flat } = column;
      for (let i = 0; i < rows.length; i++) cells[i] = flat[rows[i]] ?? column.at(rows[i]);
      return { cells, nullCell: column.kind === 'coded' ? 0 : NULL_CELL };
    }
    const unit = new Unit(this.network.state);
    const compute = this.network.start<(row: number) => Value>(compileValue(variable, part), unit);
    const cells = Float64Array.from(rows, (row) => {
      const value = compute(row);
      return value === null ? NULL_CELL : hashValue(value);
    });
    unit.release();
    return { cells, nullCell: NULL_CELL };
  }
}

/** How many pairs of the sorted numbers are equal. */
function pairsAmong(sorted: Int32Array): number {
  let pairs = 0;
  for (let i = 1, earlier = 0; i < sorted.length; i++) {
    earlier = sorted[i] === sorted[i - 1] ? earlier + 1 : 0;
    pairs += earlier;
  }
  return pairs;
}

function someRowsOf(relation: Relation): number[] {
  const { end, weights } = relation;
  if (end <= SAMPLED_ROWS) return [...relation.rows()];
  const rows = Array.from({ length: SAMPLED_ROWS }, (_, i) => 1 + Math.floor(spread(i) * (end - 1)));
  return rows.filter((row) => weights.at(row) !== 0);
}

/** Rows with one key often lie together, and an even spread would never draw two of them. So each is drawn by chance. */
function randomRowsOf({ end, size, weights }: Relation): Int32Array {
  const scale = 1 / Math.log1p(-Math.min(ROWS_PER_ROOT / Math.sqrt(size), 1));
  const isDense = size === end - 1;
  const rows: number[] = [];
  // The gaps come from the generator of Park and Miller.
  for (let row = 0, state = 1 + (mix(0, end) >>> 2); ; ) {
    state = (state * 48_271) % 0x7fffffff;
    row += 1 + Math.floor(scale * Math.log(state / 0x7fffffff));
    if (row >= end) return new Int32Array(rows);
    if (isDense || weights.at(row) !== 0) rows.push(row);
  }
}
