import type { Type } from '../../../core/typed/type.ts';
import { untranslatable } from '../untranslatable.ts';

/** With more places, an engine would run out of digits on ordinary data. */
const MOST_PLACES = 18;

/** SQL for the place, from 0, that lies a fraction of the way through `count` values of a type. It need not be whole. */
export function placeAmong(count: string, fraction: string, { kind }: Type): string {
  if (kind === 'float' && !['0', '0.5', '1'].includes(fraction))
    throw untranslatable(
      '`quantile` of `Float`s',
      'SQL would round it differently: give the values a scale with `round`',
    );
  if (fraction.length > '0.'.length + MOST_PLACES)
    throw untranslatable(`\`quantile\` at a fraction of more than ${MOST_PLACES} places`);
  return `${fraction} * cast(${count} - 1 as bigint)`;
}
