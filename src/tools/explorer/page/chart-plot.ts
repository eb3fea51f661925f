// This file alone imports Plot, and is loaded when the first chart is drawn.
import { barX, dot, line, type PlotOptions, plot, type RenderFunction, ruleX, ruleY } from '@observablehq/plot';
import type { Chart, Mark } from '../chart/protocol.ts';

const BAR_HEIGHT = 24;
const CHARACTER_WIDTH = 6.6;
const AXIS_MARGIN = 38;

export interface Drawing {
  readonly chart: Chart;
  /** They all have a value, and on a line a time. */
  readonly marks: readonly Mark[];
  readonly width: number;
  readonly height: number;
  colourOf(mark: Mark): string;
  /** Is given the element of each mark. */
  adopt(element: SVGElement, mark: Mark): void;
}

export function draw(drawing: Drawing): Element {
  const render: RenderFunction = (index, scales, values, dimensions, context, next) => {
    const group = next?.(index, scales, values, dimensions, context) as SVGElement;
    for (const [i, element] of [...group.children].entries())
      drawing.adopt(element as SVGElement, drawing.marks[index[i]]);
    return group;
  };
  const options = drawing.chart.shape === 'line' ? lines(drawing, render) : bars(drawing, render);
  const picture = plot({ width: drawing.width, marginBottom: AXIS_MARGIN, color: { type: 'identity' }, ...options });
  // The page's policy refuses an inline style sheet as soon as it is on the page. chart.css stands in for it.
  picture.querySelector('style')?.remove();
  return picture;
}

const GROUPED = new Intl.NumberFormat('en', { maximumSignificantDigits: 12 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });

function measureScale({ choices: { y, aggregate } }: Chart) {
  const tickFormat = (value: number) => (Math.abs(value) < 10_000 ? GROUPED : COMPACT).format(value);
  return {
    label: y ? `${aggregate} of ${y}` : 'rows',
    labelArrow: 'none',
    tickFormat,
    nice: true,
    grid: true,
  } as const;
}

function lines({ chart, marks, width, height, colourOf }: Drawing, render: RenderFunction): PlotOptions {
  const place = { x: (mark: Mark) => new Date(chart.xs[mark.x].time as number), y: 'value' };
  return {
    height,
    marginLeft: 56,
    marginTop: 28,
    marginRight: 28,
    x: { type: 'utc', label: chart.choices.x, labelArrow: 'none', ticks: width / 110, inset: 8 },
    y: measureScale(chart),
    marks: [
      ruleY([0]),
      line(marks as Mark[], { ...place, z: 'series', stroke: colourOf }),
      dot(marks as Mark[], { ...place, fill: colourOf, r: chart.xs.length > 60 ? 2 : 3.5, render }),
    ],
  };
}

/** Sums and counts are stacked. Other aggregates do not add up, so their series stand side by side. */
function bars({ chart, marks, width, colourOf }: Drawing, render: RenderFunction): PlotOptions {
  const { xs, series, choices } = chart;
  const isStacked = series.length === 0 || choices.aggregate === 'sum' || choices.aggregate === 'count';
  const longest = Math.min(Math.max(...xs.map(({ label }) => label.length)), Math.floor(width / 3 / CHARACTER_WIDTH));
  const tickFormat = (x: number) => {
    const letters = [...xs[x].label];
    return letters.length > longest ? `${letters.slice(0, longest - 1).join('')}…` : xs[x].label;
  };
  const categories = { domain: [...xs.keys()], tickFormat, tickSize: 0, label: null };
  const thickness = isStacked ? BAR_HEIGHT * (xs.length < 8 ? 1.5 : 1) : (BAR_HEIGHT / 2) * (series.length + 1);
  const place = isStacked ? { y: 'x' } : { fy: 'x', y: 'series' };
  return {
    height: xs.length * thickness + AXIS_MARGIN + 8,
    marginTop: 8,
    marginLeft: longest * CHARACTER_WIDTH + 22,
    marginRight: 28,
    x: { ...measureScale(chart), ticks: width / 110 },
    ...(isStacked
      ? { y: categories }
      : { fy: { ...categories, axis: 'left' }, y: { axis: null, domain: [...series.keys()] } }),
    marks: [ruleX([0]), barX(marks as Mark[], { ...place, x: 'value', fill: colourOf, stroke: colourOf, render })],
  };
}
