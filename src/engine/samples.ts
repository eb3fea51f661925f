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

  private readonly fanOuts = new WeakMap<Relation, { version: number; byIndex: Map<string, number> }>();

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
    if (known?.version !== relation.version) known = { version: relation.version, byIndex: new Map() };
    this.fanOuts.set(relation, known);
    const name = `${index} ${ties.map(({ equality }) => equality.strict)}`;
    if (!known.byIndex.has(name)) known.byIndex.set(name, this.sampleFanOut(relation, variable, ties));
    return known.byIndex.get(name);
  }

  private sampleFanOut(relation: Relation, variable: Variable, ties: readonly Tie[]): number {
    const rows = randomRowsOf(relation, ROWS_PER_ROOT * Math.sqrt(relation.size));
    const hashes = new Int32Array(rows.length);
    const isNull = new Uint8Array(rows.length);
    for (const { part, equality } of ties) {
      const bits = this.bitsOf(relation, variable, part, rows);
      for (let i = 0; i < rows.length; i++) {
        const own = bits[i];
        if (own !== null) hashes[i] = mix(hashes[i], own);
        else if (equality.strict) isNull[i] = 1;
      }
    }
    const sorted = (isNull.includes(1) ? hashes.filter((_, i) => isNull[i] === 0) : hashes).sort();
    let agreeing = 0;
    for (let i = 1, earlier = 0; i < sorted.length; i++) {
      earlier = sorted[i] === sorted[i - 1] ? earlier + 1 : 0;
      agreeing += earlier;
    }
    const pairs = Math.max((rows.length * (rows.length - 1)) / 2, 1);
    return 1 + ((relation.size - 1) * agreeing) / pairs;
  }

  /** For each row, a hash of the part or null. A stored column needs no generated code, and its texts are not read. */
  private bitsOf(relation: Relation, variable: Variable, part: Scalar, rows: readonly number[]): (number | null)[] {
    if (part.op === 'column' && !part.hasLookup) {
      const column = relation.byId[part.index];
      const nullCell = column.kind === 'coded' ? 0 : NULL_CELL;
      return rows.map((row) => {
        const cell = column.at(row);
        return cell === nullCell ? null : numberBits(cell);
      });
    }
    const unit = new Unit(this.network.state);
    const values = rows.map(this.network.start<(row: number) => Value>(compileValue(variable, part), unit));
    unit.release();
    return values.map((value) => (value === null ? null : hashValue(value)));
  }
}

function someRowsOf(relation: Relation): number[] {
  const { end, weights } = relation;
  if (end <= SAMPLED_ROWS) return [...relation.rows()];
  const rows = Array.from({ length: SAMPLED_ROWS }, (_, i) => 1 + Math.floor(spread(i) * (end - 1)));
  return rows.filter((row) => weights.at(row) !== 0);
}

/** Rows with one key often lie together, and an even spread would never draw two of them. */
function randomRowsOf({ end, size, weights }: Relation, wanted: number): number[] {
  const drawn = new Int32Array(Math.ceil((wanted * end) / size));
  const scale = (end - 1) / 2 ** 32;
  for (let i = 0; i < drawn.length; i++) drawn[i] = 1 + (mix(mix(end, i), 0) >>> 0) * scale;
  drawn.sort();
  const rows: number[] = [];
  for (let i = 0; i < drawn.length; i++)
    if (drawn[i] !== drawn[i + 1] && weights.at(drawn[i]) !== 0) rows.push(drawn[i]);
  return rows;
}
