import type { Type } from '../../../core/typed/type.ts';
import type { DerivedNode } from '../../../plan/algebra/node.ts';
import type { Scalar } from '../../../plan/algebra/scalar.ts';
import { cellKind, finder } from '../cells.ts';
import type { ProgramBuilder } from '../program.ts';
import type { Scope } from '../scope.ts';

export function newBag(program: ProgramBuilder, { columns }: DerivedNode, maxLoad?: number): string {
  const settings = [JSON.stringify(columns.map(cellKind)), ...(maxLoad ? [maxLoad] : [])];
  return `new ${program.support('StoredBag')}(unit.state, ${settings.join(', ')})`;
}

/** The code in `measures` may use the variable `groups`, which holds the new relation. */
export function newGroups(program: ProgramBuilder, columns: Type[], keyCount: number, measures: string[]): string {
  const kinds = JSON.stringify(columns.map(cellKind));
  return `new ${program.support('Groups')}(unit.state, ${kinds}, ${keyCount}, (groups) => [${measures}])`;
}

/** Counts a row into the group of `key`, and gives the name of the group's row. */
export function countRow(
  scope: Scope,
  node: DerivedNode,
  tally: string,
  key: readonly Scalar[],
  weight: string,
): string {
  const { program } = scope;
  scope.share(key);
  const cells = key.map((part, i) => scope.cell(part, program.column(tally, i), cellKind(node.columns[i]), 'intern'));
  return scope.define('group', `${counter(program, tally, key.length, node.kind === 'bag')}(${[weight, ...cells]})`);
}

/** Declares a function of a weight and a key's cells, which counts the weight and gives the group's row. */
export function counter(program: ProgramBuilder, tally: string, keyCount: number, countIsSeen: boolean): string {
  const counting = `${tally}.count(row, weight);\n${countIsSeen ? `${tally}.touch(row);\n` : ''}`;
  return opener(program, tally, keyCount, ['weight'], counting);
}

/** Declares a function of `leading` and a key's cells. It finds or opens the key's `row`, runs `then`, and gives the row. */
export function opener(
  program: ProgramBuilder,
  tally: string,
  keyCount: number,
  leading: string[] = [],
  then = '',
): string {
  const cells = Array.from({ length: keyCount }, (_, i) => `cell${i}`);
  const writes = cells.map((cell, i) => `${program.column(tally, i)}.setCell(row, ${cell});\n`).join('');
  return program.declare(
    'count',
    `(${[...leading, ...cells]}) => {
let row = ${finder(program, `${tally}.primary`, keyCount)}(${cells});
if (row === 0) {
row = ${tally}.open();
${writes}${tally}.primary.add(row);
}
${then}return row;
}`,
  );
}

/** Fills the array from which a `Forest` takes the next entry to add. */
export function writeEntry(scope: Scope, forest: string, parts: readonly Scalar[]): void {
  scope.values(parts).forEach((value, i) => {
    scope.line(`${scope.program.declare('entry', `${forest}.entry`)}[${i}] = ${value};`);
    if (parts[i].op !== 'column' || cellKind(parts[i].type) !== 'coded') return;
    const code = scope.cell(parts[i], '', 'coded', 'find');
    scope.line(`${scope.program.declare('codes', `${forest}.codes`)}[${i}] = ${code};`);
  });
}

/** Sets the columns of a `Batch`, which have these types, at the position that the code `open` gives. */
export function writeToBatch(
  scope: Scope,
  batch: string,
  open: string,
  parts: readonly Scalar[],
  types: readonly Type[],
): void {
  scope.share(parts);
  const at = scope.define('at', open);
  for (const [i, part] of parts.entries()) {
    const column = scope.program.column(batch, i);
    scope.line(`${column}.setCell(${at}, ${scope.cell(part, column, cellKind(types[i]), 'intern')});`);
  }
}
