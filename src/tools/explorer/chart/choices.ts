// What a chart shows where the user has not chosen. It goes by all the rows, so that a filter does not change it.
import { tick } from '../../../core/values/limits.ts';
import { MAX_CHART_CATEGORIES, MAX_CHART_SERIES } from '../limits.ts';
import { Refused } from '../refused.ts';
import type { Grid } from '../rows/grid.ts';
import { keyOf } from '../rows/layout.ts';
import { isCalendarPart, isIdentifier, isLevelLike, likeliestMeasure } from '../rows/measures.ts';
import { mapKey, positionOf } from './parts.ts';
import type { Choices } from './protocol.ts';

/** A choice that fits no column is made anew, as after a redefinition. */
export function chosen(grid: Grid, wanted: Partial<Choices>): Choices {
  const { columns, expr } = grid;
  const fitting = (name: string | undefined, ...kinds: string[]) =>
    columns.find((column) => column.name === name && kinds.includes(column.kind))?.name;
  const scalars = ['number', 'text', 'bool', 'time'];
  const measure = fitting(wanted.y, 'number') ?? columns[likeliestMeasure(expr, columns)]?.name;
  const anyNumber = wanted.aggregate && columns.findLast(({ kind }) => kind === 'number')?.name;
  const y = wanted.aggregate === 'count' ? '' : (measure ?? anyNumber ?? '');
  const aggregate = y ? (wanted.aggregate ?? (isLevelLike(columns[positionOf(grid, y)]) ? 'avg' : 'sum')) : 'count';

  const key = keyOf(expr) ?? [];
  const candidates = columns.flatMap((column, i) => {
    if (column.kind === 'nested' || column.name === measure) return [];
    const isCategory = column.kind !== 'number' || isCalendarPart(column) || (key.includes(i) && !isIdentifier(column));
    let count: number | undefined;
    const distinct = () => {
      count ??= distinctUpTo(MAX_CHART_CATEGORIES + 1, grid.sheet.readers[i], grid.sheet.size);
      return count;
    };
    return { ...column, isCategory, isKey: key.includes(i), distinct };
  });
  const categories = candidates.filter((it) => it.isCategory && it.kind !== 'time');
  // Counting by a column that never repeats would give bars of one length.
  const tells = ({ distinct }: (typeof candidates)[number]) => distinct() > 1 && (y || distinct() < grid.sheet.size);
  const x =
    fitting(wanted.x, ...scalars) ??
    (
      candidates.find((it) => it.kind === 'time' && it.distinct() > 1) ??
      categories.filter((it) => it.isKey && y && tells(it)).sort((a, b) => b.distinct() - a.distinct())[0] ??
      categories.find((it) => tells(it) && it.distinct() <= MAX_CHART_CATEGORIES) ??
      categories.find(tells) ??
      candidates.find((it) => it.isCategory) ??
      candidates[0]
    )?.name ??
    (columns.length > 1 ? measure : undefined);
  if (x === undefined) throw new Refused(400, 'there is nothing to chart: that needs a time or a category');

  const isSmall = (it: (typeof candidates)[number]) =>
    it.name !== x && it.distinct() > 1 && it.distinct() <= MAX_CHART_SERIES && it.distinct() < grid.sheet.size;
  const series =
    wanted.series === '' ? '' : (fitting(wanted.series, ...scalars) ?? categories.find(isSmall)?.name ?? '');
  return { x, y, series: series === x ? '' : series, aggregate };
}

/** How many different values the first `size` rows have, counting no further than `most`. */
export function distinctUpTo(most: number, read: Grid['sheet']['readers'][number], size: number): number {
  const seen = new Set<unknown>();
  for (let row = 0; row < size && seen.size < most; row++) {
    tick();
    seen.add(mapKey(read(row)));
  }
  return seen.size;
}
