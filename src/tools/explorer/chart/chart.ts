// Aggregates all the rows that pass the filters into a bounded number of marks.
import { rowCount, showCell } from '../../../core/conversions/show.ts';
import { isMoment, isNumber } from '../../../core/typed/build.ts';
import { INT } from '../../../core/typed/type.ts';
import { reserveElements, tick } from '../../../core/values/limits.ts';
import { substring } from '../../../core/values/text.ts';
import { DAY } from '../../../core/values/time.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import { MAX_CHART_CATEGORIES, MAX_CHART_SERIES, MAX_CHART_TIMES } from '../limits.ts';
import type { Grid } from '../rows/grid.ts';
import { valueToken } from '../rows/layout.ts';
import { Figure, Tally } from '../rows/tally.ts';
import { chosen, distinctUpTo } from './choices.ts';
import { type Axis, axisOf, mapKey } from './parts.ts';
import { type Aggregate, type Band, type Chart, type ChartRequest, type Mark, TIME_UNITS } from './protocol.ts';

const LONGEST_LABEL = 80;

interface Measure {
  readonly axis: Pick<Axis, 'type' | 'read'>;
  readonly aggregate: Aggregate;
}

/** The bands of an axis, and the position among them of a row's. */
interface Division {
  readonly bands: readonly Band[];
  readonly bandOf: (row: number) => number;
  readonly note?: string;
}

export function chartOf(grid: Grid, request: ChartRequest): Chart {
  const choices = chosen(grid, request);
  const { x, y, series, aggregate } = choices;
  const rows = grid.selection(request);
  const measure = { axis: y ? axisOf(grid, y) : { type: INT, read: () => 1 }, aggregate };
  const isTime = isMoment(axisOf(grid, x).type);
  const axis = isTime ? timeAxis(grid, x, rows) : axisOf(grid, x);
  const across = divided(axis, rows, measure, isTime ? Number.POSITIVE_INFINITY : MAX_CHART_CATEGORIES);
  const within = series ? divided(axisOf(grid, series), rows, measure, MAX_CHART_SERIES) : undefined;

  const width = within?.bands.length ?? 1;
  const tallies: Tally[] = [];
  for (const row of rows) {
    tick();
    const at = across.bandOf(row) * width + (within?.bandOf(row) ?? 0);
    tallies[at] ??= new Tally(measure.axis.type);
    tallies[at].add(measure.axis.read(row));
  }
  const marks = tallies.flatMap((tally, at): Mark => {
    const { text, double } = figureOf(tally, aggregate);
    return { x: Math.floor(at / width), series: at % width, text, value: double, rows: tally.rows };
  });
  const nulls = tallies.reduce((sum, tally) => sum + tally.nulls, 0);
  const notes = [
    axis.unit && `${x} is binned by ${axis.unit}.`,
    across.note,
    within?.note,
    nulls > 0 && `${y} is null in ${rowCount(nulls)}, which ${aggregate} skips.`,
  ];
  return {
    columns: grid.columns,
    choices,
    shape: isTime ? 'line' : 'bars',
    xs: across.bands,
    series: within?.bands ?? [],
    marks,
    rows: rows.length,
    unfiltered: grid.sheet.size,
    notes: notes.filter((note) => typeof note === 'string'),
  };
}

function figureOf(tally: Tally, aggregate: Aggregate): Figure {
  return aggregate === 'count' ? new Figure(tally.rows, INT) : tally[aggregate];
}

/** The times as they are, or else in the least unit that leaves few enough of them. */
function timeAxis(grid: Grid, column: string, rows: Int32Array): Axis {
  const plain = axisOf(grid, column);
  const units = TIME_UNITS.slice(plain.type.kind === 'date' ? TIME_UNITS.indexOf('week') : 0);
  const fits = ({ read }: Axis) =>
    distinctUpTo(MAX_CHART_TIMES + 1, (i) => read(rows[i]), rows.length) <= MAX_CHART_TIMES;
  // There are only a hundred centuries, so one of these fits.
  return [plain, ...units.map((unit) => axisOf(grid, column, unit))].find(fits) as Axis;
}

/** Past `most` values, those with the largest measures keep their bands, as null always does, and the rest share one. */
function divided(axis: Axis, rows: Int32Array, measure: Measure, most: number): Division {
  const { column, unit, type, read } = axis;
  const groups = new Map<unknown, { value: Value; tally: Tally }>();
  for (const row of rows) {
    tick();
    const value = read(row);
    let group = groups.get(mapKey(value));
    if (!group) {
      reserveElements(16);
      group = { value, tally: new Tally(measure.axis.type) };
      groups.set(mapKey(value), group);
    }
    group.tally.add(measure.axis.read(row));
  }
  let kept = Array.from(groups.values(), ({ value, tally }) => {
    tick();
    return { value, size: figureOf(tally, measure.aggregate).double ?? 0 };
  });
  const nullLast = (a: Value, b: Value) => Number(a === null) - Number(b === null);
  const hasRest = kept.length > most;
  if (hasRest) {
    kept.sort((a, b) => nullLast(b.value, a.value) || Math.abs(b.size) - Math.abs(a.size) || compare(a.value, b.value));
    kept = kept.slice(0, most - 1);
  }
  // An order by value keeps bars and colours in their places while figures change.
  const isRanked = hasRest && !isNumber(type) && !isMoment(type);
  kept.sort((a, b) => nullLast(a.value, b.value) || (isRanked ? b.size - a.size : 0) || compare(a.value, b.value));

  const tokens = kept.map(({ value }) => valueToken(value, type));
  const bands: Band[] = kept.map(({ value }, i) => ({
    label: labelOf(value, axis),
    part: { column, unit, tokens: [tokens[i]] },
    ...(isMoment(type) && value !== null && { time: (Number(value) * (type.kind === 'date' ? DAY : 1)) / 1000 }),
  }));
  const others = `${(groups.size - kept.length).toLocaleString('en-US')} others`;
  if (hasRest) bands.push({ label: `(${others})`, part: { column, unit, tokens, isRest: true } });
  const positions = new Map(kept.map(({ value }, i) => [mapKey(value), i]));
  return {
    bands,
    bandOf: (row) => positions.get(mapKey(read(row))) ?? kept.length,
    note: hasRest ? `${kept.length} values of ${column} are shown apart, and the smaller ${others} as one.` : undefined,
  };
}

function labelOf(value: Value, { type, unit }: Axis): string {
  if (value === null) return '(null)';
  const text = showCell(value, type);
  if (text === '') return '(empty)';
  const start = substring(1, LONGEST_LABEL, text);
  return unit && unit !== 'day' ? `${unit} from ${text}` : start === text ? text : `${start}…`;
}
