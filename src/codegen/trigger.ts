import type { OrderedDelta, OrderedTrigger } from '../plan/maintain/maintenance.ts';
import { maskOf, WEIGHT_BIT } from '../runtime/state/relation.ts';
import type { Scope } from './scope.ts';
import { type Consume, weighRow, writeSteps } from './steps.ts';

/** Writes a listener, and has the program's unit attach it. */
export function writeTrigger(
  scope: Scope,
  { relation, deltas, columns }: OrderedTrigger,
  into: (delta: OrderedDelta) => Consume,
): void {
  const listener = scope.program.name('changed');
  scope.block(`function ${listener}(row, sign)`, (body) => {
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
  const reads = maskOf(columns) | (deltas.some((delta) => delta.weighted) ? WEIGHT_BIT : 0);
  scope.line(`unit.listen(${scope.program.relation(relation)}, ${reads}, ${listener});`);
}
