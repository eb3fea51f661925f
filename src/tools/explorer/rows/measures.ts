// Guesses, from keys and names, which numbers are worth adding up.
import type { Expr } from '../../../core/typed/expr.ts';
import type { Column } from '../protocol.ts';
import { keyOf } from './layout.ts';

const NAMING = new Set('id key no nr num number code sku zip postcode phone rank index position pk fk'.split(' '));
const CALENDAR = new Set('year quarter month week weekday day hour'.split(' '));
const LEVELS = new Set('avg average mean median rate ratio percent pct share price temperature age score'.split(' '));

const wordsOf = (name: string) => name.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u).map((it) => it.toLowerCase());

/** Whether the column's name ends as an identifier's does: `id`, `customer_id`, `orderNo`, or TPC-H's `o_custkey`. */
export function isIdentifier({ name }: Column): boolean {
  const words = wordsOf(name);
  return words[0] === 'id' || NAMING.has(words.at(-1) as string) || /.{4}key$/.test(name);
}

export function isCalendarPart({ name, type }: Column): boolean {
  const words = wordsOf(name);
  return type.startsWith('Int') && CALENDAR.has(words.at(-1) as string) && !words.includes('per');
}

/** Whether a mean says more of the column than a sum does. */
export function isLevelLike({ name }: Column): boolean {
  const words = wordsOf(name);
  return words.some((word) => LEVELS.has(word)) && !words.includes('total');
}

/** The position of the likeliest measure, or -1. Amounts go before prices, fractions before counts, later before earlier. */
export function likeliestMeasure(expr: Expr, columns: readonly Column[]): number {
  const key = keyOf(expr) ?? [];
  const naming = [...key, ...(expr.kind === 'table' ? expr.table.references.flatMap((it) => it.columns) : [])];
  const scores = columns.map((column, i): number => {
    if (column.kind !== 'number' || naming.includes(i) || isIdentifier(column) || isCalendarPart(column)) return 0;
    return isLevelLike(column) ? 1 : column.type.startsWith('Int') ? 2 : 3;
  });
  const best = Math.max(...scores);
  return best > 0 ? scores.lastIndexOf(best) : -1;
}
