import type { Pass } from '../../plan/adapt/corrections.ts';
import type { Recipe } from '../../plan/adapt/recipes.ts';

/** What a recipe does, for `explain`. */
export function describeRecipe({ copy, baseline, corrections }: Recipe): string {
  const steps = [...(copy ? ['copy the former state'] : []), ...[...baseline, ...corrections].map(describePass)];
  return [...new Set(steps)].join('; ');
}

function describePass({ purpose, fromStored }: Pass): string {
  const among = fromStored ? ', found among the former ones' : '';
  switch (purpose) {
    case 'load':
      return 'compute it from the rows that take part';
    case 'carry':
      return 'carry over the former rows with their counts';
    case 'measure':
      return 'compute the new aggregates';
    case 'enter':
      return 'add the rows that enter';
    case 'leave':
      return `take out the rows that leave${among}`;
    case 'recount':
      return `recount the rows whose number of partners changes${among}`;
  }
}
