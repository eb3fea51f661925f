import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { showText } from '../../io/messages.ts';
import type { Catalog } from '../../language/checker/script.ts';

/**
 * A `rename` of a file's column takes effect at the file's next change, which may come weeks later. If the file then still
 * has the former name, this points to the step.
 */
export function explainRenames(error: unknown, { schemas }: Catalog): unknown {
  if (!(error instanceof Rejection) || error.diagnostics[0].code !== 'missing-column') return error;
  const [diagnostic] = error.diagnostics;
  const [missing, found = ''] = diagnostic.message.split('; the file has ');
  for (const { attribute, newName } of schemas.evolutions.flatMap(({ reverse }) => reverse)) {
    if (attribute === null || newName === undefined) continue;
    const [present, former] = [showText(attribute), showText(newName)];
    if (!missing.endsWith(present) || !found.includes(former)) continue;
    const hint = `a step has renamed ${former} to ${present}, which means that the source has done so. If it has not, rename the column back, and give it the new name in a view`;
    return new Rejection([{ ...diagnostic, hint }]);
  }
  return error;
}
