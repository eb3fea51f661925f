import { fixedScale, type Type } from '../../core/typed/type.ts';
import type { CellKind } from '../state/column.ts';
import type { ProgramBuilder } from './program.ts';

export function cellKind(type: Type): CellKind {
  if (type.kind === 'float' || type.kind === 'date') return 'number';
  return fixedScale(type) !== null || type.kind === 'timestamp' || type.kind === 'never' ? 'exact' : 'coded';
}

/** Code for a number of the `Numbers` with that name. Written out, each place in the code sees one kind of array. */
export function numberAt(numbers: string, index: string): string {
  return `(${numbers}.flat[${index}] ?? ${numbers}.at(${index}))`;
}

/** Code for the value of the cell that the variable `cell` holds. */
export function decode(cell: string, type: Type): string {
  const kind = cellKind(type);
  if (kind === 'coded') return `dictionary.value(${cell})`;
  const present = kind === 'exact' ? `${cell} <= ${Number.MAX_SAFE_INTEGER} ? ${cell} : bigValue(${cell})` : cell;
  return type.nullable ? `${cell} === -Infinity ? null : ${present}` : present;
}

/** Declares a function from a key's cells to its first row, or 0, in the `HashIndex` that `indexCode` gives. */
export function finder(program: ProgramBuilder, indexCode: string, keyCount: number): string {
  const index = program.declare('index', indexCode);
  const cells = Array.from({ length: keyCount }, (_, i) => `cell${i}`);
  const hash = cells.reduce((code, cell) => `${program.support('mixCell')}(${code}, ${cell})`, '0');
  const matches = cells.map((cell, i) => ` && ${numberAt(program.column(index, i), 'row')} === ${cell}`).join('');
  const [direct, slots] = ['direct', 'slots'].map((name) => program.declare(name, `${index}.${name}`));
  const isDirect = `cell0 >= 0 && cell0 < ${direct}.length && (cell0 | 0) === cell0`;
  return program.declare(
    'find',
    `(${cells}) => {
${keyCount === 1 ? `if (${isDirect}) return ${numberAt(direct, 'cell0 | 0')};` : ''}
let hash = ${hash};
${keyCount > 1 ? `if (${index}.scatters) hash = ${program.support('mixCell')}(hash, 0);` : ''}
const mask = ${slots}.length - 1;
for (let slot = (hash >>> ${index}.shift) << 1; ; slot = (slot + 2) & mask) {
const row = ${numberAt(slots, 'slot + 1')};
if (row === 0 || (${numberAt(slots, 'slot')} === hash${matches})) return row;
}
}`,
  );
}
