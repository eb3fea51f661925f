// The subscribers of a redefined view get the difference between its former and its new rows. A copy keeps each row under
// its number, so most rows can be seen to cancel out from their cells, and need not be turned into values.

import type { CollectionType } from '../../core/typed/type.ts';
import { tickMany } from '../../core/values/limits.ts';
import { sameForm } from '../../plan/adapt/method.ts';
import { readByForm } from '../../plan/algebra/dependencies.ts';
import { type Branch, holdsCollection, partsOf } from '../../plan/algebra/form.ts';
import type { Node } from '../../plan/algebra/node.ts';
import { TRUE } from '../../plan/algebra/scalar.ts';
import type { Plan } from '../../plan/plan.ts';
import { compileSome } from '../codegen/reader.ts';
import type { Emit } from '../evaluator.ts';
import type { Network } from '../network.ts';
import type { NumberArray } from '../state/numbers.ts';
import type { Relation } from '../state/relation.ts';
import { looksAlike } from './copy.ts';

const BLOCK_ROWS = 8192;

/**
 * Emits the elements of two running views of one type, less some that both have. It gives false, and emits nothing, unless
 * each computes its elements in the same way from the rows of one node.
 */
export function emitDifferences(former: Plan, plan: Plan, network: Network, leaving: Emit, entering: Emit): boolean {
  const branches = [former, plan].map(onlyScanOf);
  if (!branches.every((branch) => branch !== null)) return false;
  const [was, is] = branches.map(({ atoms }) => atoms[0].variable.relation as Node);
  if (was.kind === 'table' || is.kind === 'table' || !looksAlike(was, is)) return false;
  if (!sameForm(former.form, plan.form, () => [...is.columns.keys()])) return false;
  network.using([was, is], (unit) => {
    const [before, after] = [was, is].map((node) => network.storageOf(node) as Relation);
    const rows = before === after ? [] : rowsThatDiffer(before, after);
    for (const [i, emit] of [leaving, entering].entries()) {
      const { end } = [before, after][i];
      const program = compileSome(branches[i], plan.type as CollectionType, network);
      network.start<(emit: Emit, rows: number[]) => void>(program, unit)(
        emit,
        rows.filter((row) => row < end),
      );
    }
  });
  return true;
}

/** The plan's one branch, if each of its elements follows from one row alone. */
function onlyScanOf({ form }: Plan): Branch | null {
  if (form.op !== 'collection' || form.present !== TRUE || form.branches.length !== 1) return null;
  const [branch] = form.branches;
  const { atoms, conditions, head } = branch;
  if (atoms.length !== 1 || atoms[0].kind !== 'scan' || holdsCollection(head) || readByForm(form).length !== 1)
    return null;
  return [...conditions, ...partsOf(head).scalars].some(({ hasLookup }) => hasLookup) ? null : branch;
}

/** The numbers under which the two have not the same cells and weight. */
function rowsThatDiffer(before: Relation, after: Relation): number[] {
  const [these, those] = [before, after].map(({ weights, columns }) => [weights, ...columns].map(({ all }) => all));
  const common = Math.min(before.end, after.end);
  const marks = new Uint8Array(Math.max(before.end, after.end)).fill(1, common);
  for (let from = 1; from < common; from += BLOCK_ROWS) {
    for (const [i, cells] of these.entries())
      markUnlike(cells, those[i], marks, from, Math.min(from + BLOCK_ROWS, common));
    tickMany(BLOCK_ROWS);
  }
  const rows: number[] = [];
  for (let row = marks.indexOf(1); row > 0; row = marks.indexOf(1, row + 1)) rows.push(row);
  return rows;
}

function markUnlike(a: NumberArray, b: NumberArray, marks: Uint8Array, from: number, to: number): void {
  for (let row = from; row < to; row++) if (a[row] !== b[row]) marks[row] = 1;
}
