// Code that marks each row that it uses, so that an adaptation can report how many rows of each relation it read.

import type { Node } from '../../plan/algebra/node.ts';
import type { JoinStep } from '../../plan/maintain/join-steps.ts';
import type { OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { Scope } from './scope.ts';
import type { Sink } from './steps.ts';
import { attachListener, writeListener } from './trigger.ts';

/** A program that listens as these triggers do, and only marks the rows that they join. */
export function compileMarkers(triggers: readonly OrderedTrigger[]): Program {
  const scope = new Scope(new ProgramBuilder());
  const into: Sink =
    ({ steps }) =>
    (inner) =>
      markSteps(inner, steps);
  for (const trigger of triggers)
    attachListener(scope, trigger, writeListener(scope, { ...trigger, gate: null }, into));
  return scope.program.build(scope.lines);
}

export function markSteps(scope: Scope, steps: readonly JoinStep[]): void {
  for (const step of steps) {
    const variable = step.kind === 'filter' ? null : step.atom.variable;
    if (variable?.relation) markRead(scope, variable.relation, scope.nameOf(variable));
  }
}

export function markRead(scope: Scope, node: Node, row: string | null): void {
  const { program } = scope;
  const reading = program.declare('reading', `unit.reading(${program.relation(node)})`);
  const word = row && `${program.declare('marks', `${reading}.marks`)}[${row} >> 5]`;
  scope.line(word ? `${reading}.count += (~${word} >> ${row}) & 1; ${word} |= 1 << ${row};` : `${reading}.count++;`);
}
