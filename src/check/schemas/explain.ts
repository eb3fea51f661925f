import type { Derivation, SchemaDefinition, SchemaShape } from './model.ts';
import { showStep } from './show.ts';

export function explainPathway(
  definition: SchemaDefinition & { kind: 'pathway' },
  derivation: Derivation,
  _source: SchemaShape,
): string {
  const steps = derivation.applied.map((step) => `  ${showStep(step)};`);
  const reverse = derivation.reverse.map((step) => `  ${showStep(step)};`);
  return [`pathway ${definition.pathway}`, 'steps:', ...steps, 'reverse:', ...reverse].join('\n');
}
