import type { DerivedNode } from '../../../plan/algebra/node.ts';
import type { Scalar } from '../../../plan/algebra/scalar.ts';
import type { PartsByKind } from '../../state/parts.ts';
import type { ProgramBuilder } from '../program.ts';
import type { Scope } from '../scope.ts';

type PartName<N extends DerivedNode> = keyof PartsByKind[N['kind']] & string;
/** Gives the variable that holds a part of the node's state. */
type Part<N extends DerivedNode> = (name: PartName<N>) => string;

/** Writes the code that is particular to one kind of node. The joins that feed a node are the same for all kinds. */
export interface Operator<N extends DerivedNode> {
  /**
   * Declares the node's state, and gives the variable that holds each part of it. With `onlyGrows` no row will ever
   * be taken back, so the state need not keep what only a removal would need.
   */
  declare(program: ProgramBuilder, node: N, onlyGrows: boolean): Record<PartName<N>, string>;

  /**
   * Writes code that adds one row of `outputs` with a weight, which is negative for a row that leaves. It runs inside
   * loops over other relations, so it must not change what readers see before the node publishes.
   */
  writeAdd(scope: Scope, node: N, part: Part<N>, outputs: readonly Scalar[], weight: string): void;

  /** The code of the `Batch` in which all the rows of a large load wait, if there is one. */
  batchOf?(part: Part<N>): string;

  /** A quicker way to take all the rows of a new node that is maintained. */
  readonly bulk?: Pick<Operator<N>, 'writeAdd'> & {
    /** The code of each `LoadBatch` that it fills. */
    loadsOf?(program: ProgramBuilder, node: N, part: Part<N>): string[];
    /** Writes what follows the rows. */
    writeEnd(scope: Scope, node: N, part: Part<N>): void;
  };
}
