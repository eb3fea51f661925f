import type { DerivedNode, Node } from '../../plan/algebra/node.ts';
import type { GatedValue } from '../../plan/maintain/gate.ts';
import type { JoinStep } from '../../plan/maintain/join-steps.ts';
import type { OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { ATOM, type Notation } from '../../plan/notation.ts';

/** A line for each way in which a change to the trigger's relation reaches the node. */
export function describeTrigger(notation: Notation, node: DerivedNode, { deltas, gate }: OrderedTrigger): string[] {
  const line = (steps: readonly JoinStep[], ...first: string[]) =>
    [...first, ...describeSteps(notation, steps), `update ${notation.nodeName(node)}`].join('; ');
  return deltas.flatMap(({ driver, block, steps, weighted }) => {
    const taken = gate?.taken ?? [];
    const groups = gate?.crossings.flatMap(({ absent }) => absent?.group ?? []) ?? [];
    notation.introduce([driver, ...block.atoms.map(({ variable }) => variable), ...groups]);
    for (const { variable, other, value } of taken) {
      const text = notation.scalar(value, ATOM);
      notation.define(variable, text);
      notation.define(other, `other ${text}`);
    }
    const subject = `${weighted ? 'as' : 'as the looked-up group'} ${notation.variable(driver)}`;
    if (!gate) return `${subject}: ${line(steps)}`;
    const named = (values: readonly GatedValue[]) =>
      values.map(({ variable }) => notation.variable(variable)).join(' or ');
    const unbound = taken.filter(({ isBound }) => !isBound);
    const causes = [
      ...(weighted ? ['it comes or goes'] : []),
      ...(unbound.length > 0 ? [`${named(unbound)} changes`] : []),
    ];
    const crossings = gate.crossings.map(({ test, steps }) => {
      const bounds = taken.filter(({ variable, isBound }) => isBound && test.variables.includes(variable));
      return `${subject}, if ${named(bounds)} moves to or from another value: ${line(steps)}`;
    });
    return [
      ...(causes.length > 0 ? [`${subject}, if ${causes.join(', or ')}: ${line(gate.steps)}`] : []),
      ...crossings,
    ];
  });
}

export function describeSteps(notation: Notation, steps: readonly JoinStep[]): string[] {
  // A condition that an ordered index answers in full is shown there.
  const limits = steps.flatMap((step) => (step.kind === 'filter' ? [] : (step.seek?.limits ?? [])));
  const isShown = (step: JoinStep) => step.kind === 'filter' && limits.some(({ test }) => test === step.condition);
  return steps
    .filter((step) => !isShown(step))
    .map((step) => {
      if (step.kind === 'filter') return `test ${notation.scalar(step.condition)}`;
      const { atom } = step;
      if (atom.kind !== 'scan') return notation.qualifiers({ atoms: [atom], conditions: [] })[0];
      const place = `${notation.variable(atom.variable)} in ${notation.nodeName(atom.variable.relation as Node)}`;
      const order = step.seek && `order (${step.seek.limits.map(({ test }) => notation.scalar(test)).join(', ')})`;
      if (step.kind === 'each') return order ? `find each ${place} by ${order}` : `scan every ${place}`;
      const ties = step.key.parts
        .map((part, i) => `${notation.scalar(part)} = ${notation.scalar(step.values[i])}`)
        .join(', ');
      return step.key.primary
        ? `find the one ${place} by key (${ties})`
        : `find each ${place} by index (${ties})${order ? ` and ${order}` : ''}`;
    });
}
