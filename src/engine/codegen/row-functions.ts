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

/**
 * A program that gives a function of `rows`, with a vector for each of the scalar's variables. For the places from `from` up
 * to `to`, it writes the scalar's cell to `cells`. `cellOf` gives that of a value which is neither a number nor a Bool.
 */
export function compileForChunks(scalar: Scalar): Program {
  const scope = new Scope(new ProgramBuilder());
  scope.block('return (rows, from, to, cells, cellOf) =>', (body) => {
    const vectors = scalar.variables.map((_, i) => body.define('rows', `rows[${i}]`));
    body.block('for (let place = from; place < to; place++)', (loop) => {
      for (const [i, variable] of scalar.variables.entries())
        loop.bind(variable, loop.define('v', `${vectors[i]}[place]`));
      const chosen = scalar.type.kind === 'string' && loop.chosenCell(scalar);
      if (chosen) return loop.line(`cells[place] = ${chosen};`);
      const value = loop.define('t', loop.value(scalar));
      const [usual, cell] = scalar.type.kind === 'bool' ? ['boolean', `${value} ? 2 : 1`] : ['number', value];
      loop.line(`cells[place] = typeof ${value} === '${usual}' ? ${cell} : cellOf(${value}, place);`);
    });
  });
  return scope.program.build(scope.lines);
}
