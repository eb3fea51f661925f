import { BOOL, DATE, INT, nullable, STRING, TIMESTAMP, type Type } from '../../../src/core/typed/type.ts';
import { type Expression, typed } from './code.ts';
import { datum } from './literals.ts';
import type { Random } from './random.ts';
import type { Program, Step } from './statement.ts';
import { fits } from './types.ts';

export const FIRST_TIME = '2024-01-31T09:30:00';

/** The numbers among them are small, so that they meet those in the rows. */
const PARTS: readonly (readonly [Type, string])[] = [
  [TIMESTAMP, 'now'],
  [TIMESTAMP, "startOf 'hour' now"],
  [nullable(TIMESTAMP), 'addSeconds (-3600) now'],
  [DATE, 'date now'],
  [nullable(DATE), 'addDays 1 (date now)'],
  [INT, 'month now'],
  [INT, "daysBetween (date '2024-01-31') now"],
  [STRING, "if hour now < 9 then 'a' else 'b'"],
  [BOOL, 'day now = 31'],
];

export function partOfTime(random: Random, wanted: Type): Expression | undefined {
  const [type, source] = random.pick(PARTS);
  return fits(type, wanted) ? typed(type)`${source}` : undefined;
}

export const anyTime = (random: Random) => datum(random, random.pick([TIMESTAMP, DATE])).js as string;

/** The same programs, but they may name `now`, and between their steps the clock jumps in either direction. */
export function overTime(generate: (random: Random) => Program) {
  return (random: Random): Program => {
    random.readsTime = true;
    const jump = (): Step => ({ through: 'script', block: null, statements: [], time: anyTime(random) });
    return generate(random).flatMap((step) => (random.chance(0.5) ? [step, jump()] : [step]));
  };
}
