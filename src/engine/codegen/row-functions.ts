import type { Variable } from '../../plan/algebra/node.ts';
import { type Scalar, subterms } from '../../plan/algebra/scalar.ts';
import { maskOf } from '../state/relation.ts';
import { cellKind } from './cells.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { Scope } from './scope.ts';

/** Code for a function of one stored row, whose result `write` gives. It may outlive the unit, in an index. */
export function rowFunction(program: ProgramBuilder, variable: Variable, write: (scope: Scope) => string): string {
  return new Scope(program, [], null, true).arrow([variable], write);
}

/** Code for the `KeyPart` that is this scalar of the variable's row. */
export function keyPart(program: ProgramBuilder, variable: Variable, part: Scalar): string {
  if (part.op === 'column') return String(part.index);
  return `{ kind: '${cellKind(part.type)}', compute: ${rowFunction(program, variable, (scope) => scope.value(part))} }`;
}

/** The change mask of the columns that scalars of one row read. */
export function maskOfReads(scalars: readonly Scalar[]): number {
  return maskOf([...subterms(scalars)].flatMap((term) => (term.op === 'column' ? [term.index] : [])));
}

/** A program that gives a function of a stored row, which gives a bit for each of the conditions that holds. */
export function compileSampler(variable: Variable, conditions: readonly Scalar[]): Program {
  const program = new ProgramBuilder();
  const bits = (scope: Scope) => scope.values(conditions).map((condition, i) => `(${condition} ? ${1 << i} : 0)`);
  return program.build([`return ${rowFunction(program, variable, (scope) => bits(scope).join(' | '))};`]);
}

/** A program that gives a function of a stored row, which gives the scalar's value. */
export function compileValue(variable: Variable, scalar: Scalar): Program {
  const program = new ProgramBuilder();
  return program.build([`return ${rowFunction(program, variable, (scope) => scope.value(scalar))};`]);
}

/** A program that gives a function of `rows`, with a vector for each of the scalar's variables, and a place in those. */
export function compileForChunks(scalar: Scalar): Program {
  const scope = new Scope(new ProgramBuilder());
  scope.block('return (rows, place) =>', (body) => {
    for (const [i, variable] of scalar.variables.entries()) body.bind(variable, body.define('v', `rows[${i}][place]`));
    body.line(`return ${body.value(scalar)};`);
  });
  return scope.program.build(scope.lines);
}
