import { usesJust } from '../../plan/algebra/scalar.ts';
import { rangeOf } from '../../plan/maintain/join-steps.ts';
import type { OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { maskOf, WEIGHT_BIT } from '../state/relation.ts';
import { writeGatedListener } from './gate.ts';
import type { ProgramBuilder } from './program.ts';
import type { Scope } from './scope.ts';
import { type Consume, type Sink, weighRow, writeSteps } from './steps.ts';

/** Writes a function of a changed row and a sign, and gives its name. */
export function writeListener(scope: Scope, { relation, deltas, gate }: OrderedTrigger, into: Sink): string {
  const name = scope.program.name('changed');
  if (gate) {
    writeGatedListener(scope, name, deltas[0], gate, into);
    return name;
  }
  scope.block(`function ${name}(row, sign)`, (body) => {
    for (const delta of deltas) {
      const { driver, weighted, steps } = delta;
      body.block('', (inner) => {
        inner.bind(driver, 'row');
        const join: Consume = (innermost, weight) => writeSteps(innermost, steps, weight, into(delta));
        if (weighted && relation.kind !== 'table') weighRow(inner, relation, 'row', 'sign', join);
        else join(inner, 'sign');
      });
    }
  });
  return name;
}

/** Writes the line that attaches the listener `code` to the trigger's relation. */
export function attachListener(scope: Scope, trigger: OrderedTrigger, code: string): void {
  const { relation, deltas, columns } = trigger;
  const reads = maskOf(columns) | (deltas.some((delta) => delta.weighted) ? WEIGHT_BIT : 0);
  const { program } = scope;
  const filters = filtersOf(program, trigger);
  scope.line(`unit.listen(${program.relation(relation)}, ${reads}, ${code}, ${filters}, ${deltas.length > 1});`);
}

/** Code for the `Filter`s that a changed row must pass for the trigger to have any result. */
function filtersOf(program: ProgramBuilder, { relation, deltas, gate, far }: OrderedTrigger): string {
  // A gated listener must hear of a row both before and after its change, and a partial aggregate may bring one.
  if (gate || (far && relation.kind === 'aggregate') || deltas.length !== 1) return '[]';
  const [{ driver, steps }] = deltas;
  const conditions = steps
    .flatMap((step) => (step.kind === 'filter' ? [step.condition] : []))
    .filter((condition) => usesJust(condition, driver));
  const ranges = conditions.flatMap((condition) => rangeOf([condition], conditions) ?? []);
  const filters = Array.from(new Map(ranges.map((range) => [range.column.index, range])), ([id, range]) => {
    if (!('value' in range))
      return `{ id: ${id}, low: ${program.constant(range.low)}, high: ${program.constant(range.high)} }`;
    return range.value.op === 'constant' ? `{ id: ${id}, value: ${program.constant(range.value.value)} }` : [];
  });
  return `[${filters.flat()}]`;
}
