import type { Chart, Choices, Mark } from '../chart/protocol.ts';
import type { Filter, NodeId } from '../protocol.ts';
import { call, Latest } from './api.ts';
import { ChartChoices } from './chart-choices.ts';
import type { Drawing } from './chart-plot.ts';
import { failure, html, listKeys, note, onKeys, svg } from './dom.ts';
import type { Inspector } from './inspector.ts';
import { type Arrangement, go, type Place } from './place.ts';
import { figure, rowCount } from './words.ts';

const CHOICES = ['x', 'y', 'series', 'aggregate'] as const;
const LEAST_HEIGHT = 200;
/** An address leaves out what is empty, so this stands for no series. */
const NONE = '()';

type Answer = { chart: Chart; filters: Filter[]; draw: (drawing: Drawing) => Element };

/** The chart of a node or a query's result. Its choices are in the address, under names that start with `prefix`. */
export class ChartView {
  private readonly choices = new ChartChoices((change) => this.choose(change));
  private readonly legend = html('ul', { class: 'legend', 'aria-label': 'Series' });
  private readonly canvas = html('div', { class: 'canvas' }, note('Loading…'));
  private readonly aside = html('div', { class: 'unplaced' });
  private readonly marks = html(
    'div',
    { class: 'marks', role: 'group', 'aria-label': 'Marks' },
    this.canvas,
    this.aside,
  );
  private readonly readout = html('p', { class: 'readout' });
  private readonly notes = html('p', { class: 'notes quiet', role: 'status' });
  readonly element = html(
    'div',
    { class: 'chart' },
    this.choices.element,
    this.legend,
    this.marks,
    this.readout,
    this.notes,
  );
  private readonly latest = new Latest();
  private readonly resizes = new ResizeObserver(() => requestAnimationFrame(() => this.drawIfResized()));
  private asked = '';
  private answer: Answer | undefined;
  private drawnSize = '';
  private elements: (SVGElement | HTMLElement)[] = [];
  /** The marks that Tab stops at and that is traced, by their parts, which outlast a redrawing. */
  private current = '';
  private traced = '';

  constructor(
    readonly node: NodeId,
    private readonly name: string,
    private readonly inspector: Inspector,
    private readonly prefix = '',
  ) {
    this.resizes.observe(this.element);
    const keys = listKeys(
      () => this.elements,
      () => document.activeElement as SVGElement,
      (element) => element.focus(),
    );
    onKeys(this.marks, { ...keys, ArrowLeft: keys.ArrowUp, ArrowRight: keys.ArrowDown });
  }

  show({ more }: Place, { filters }: Arrangement): void {
    const given = CHOICES.map((name) => [name, more[this.prefix + name]]);
    const wanted: Partial<Choices> = Object.fromEntries(given.map(([name, it]) => [name, it === NONE ? '' : it]));
    const asked = JSON.stringify([wanted, filters]);
    if (asked === this.asked) return;
    this.asked = asked;
    this.element.ariaBusy = 'true';
    this.latest.load({
      ask: (signal) => this.ask(wanted, filters, signal),
      show: (answer) => {
        this.element.ariaBusy = 'false';
        if (JSON.stringify(answer) === JSON.stringify(this.answer)) return;
        this.answer = answer;
        this.choices.show(answer.chart);
        this.notes.textContent = notesOn(answer.chart, filters);
        this.draw(answer);
      },
      fail: (error) => {
        this.element.ariaBusy = 'false';
        this.answer = undefined;
        this.canvas.replaceChildren(failure(error));
        for (const part of [this.legend, this.aside, this.readout, this.notes]) part.replaceChildren();
      },
    });
  }

  refresh(): void {
    this.latest.refresh();
  }

  /** Asks for nothing more until it is shown again. */
  pause(): void {
    this.latest.cancel();
    this.asked = '';
  }

  close(): void {
    this.pause();
    this.resizes.disconnect();
  }

  focus(): void {
    this.elements.find(({ tabIndex }) => tabIndex === 0)?.focus();
  }

  private async ask(wanted: Partial<Choices>, named: Arrangement['filters'], signal: AbortSignal): Promise<Answer> {
    const { node } = this;
    const { columns } = named.length > 0 ? await call('rows', { node, limit: 0 }, signal) : { columns: [] };
    const filters = named.map(([name, text]) => {
      const column = columns.findIndex((it) => it.name === name);
      if (column < 0) throw new Error(`The address has a filter on ${name}, but there is no such column.`);
      return { column, text };
    });
    const [chart, { draw }] = await Promise.all([
      call('chart', { node, filters, ...wanted }, signal),
      import('./chart-plot.ts'),
    ]);
    return { chart, filters, draw };
  }

  /** The address gets all the choices, so that changing one does not move the defaults of the others. */
  private choose(choices: Choices): void {
    const fields = CHOICES.map((name) => [
      this.prefix + name,
      name === 'series' ? choices.series || NONE : choices[name],
    ]);
    go({ more: Object.fromEntries(fields) });
  }

  private get size(): string {
    return `${this.element.clientWidth} ${this.element.clientHeight}`;
  }

  private drawIfResized(): void {
    if (this.answer && this.element.clientWidth > 0 && this.size !== this.drawnSize) this.draw(this.answer);
  }

  private draw(answer: Answer): void {
    const { chart, draw } = answer;
    const hadFocus = this.marks.contains(document.activeElement);
    const hasPlace = (it: Mark) => it.value !== null && (chart.shape === 'bars' || 'time' in chart.xs[it.x]);
    const placed = chart.marks.filter(hasPlace);
    const elements = new Map<Mark, SVGElement | HTMLElement>();
    for (const mark of chart.marks.filter((it) => !hasPlace(it)))
      elements.set(mark, html('span', {}, labelOf(mark, chart)));
    this.aside.replaceChildren(...elements.values());
    this.legend.replaceChildren(...chart.series.map(({ label }, i) => legendEntry(label, i)));
    this.readout.textContent = chart.marks.length > 0 ? 'Click a mark to see where it comes from' : '';
    const drawing: Drawing = {
      chart,
      marks: placed,
      width: Math.max(this.element.clientWidth - 16, 200),
      height: Math.max(this.marks.clientHeight - this.aside.offsetHeight - 4, LEAST_HEIGHT),
      colourOf: ({ series }) => colourOf(series),
      adopt: (element, mark) => {
        element.append(svg('title', {}, labelOf(mark, chart)));
        elements.set(mark, element);
      },
    };
    const absence =
      chart.unfiltered === 0
        ? 'No rows.'
        : chart.rows === 0
          ? 'No row passes the filters.'
          : 'Nothing has a place on the axes.';
    this.canvas.replaceChildren(placed.length > 0 ? draw(drawing) : note(absence));
    this.elements = chart.marks.flatMap((mark) => elements.get(mark) ?? []);
    for (const [mark, element] of elements) this.enliven(element, mark, answer);
    const stop = this.elements.find(({ dataset }) => dataset.parts === this.current) ?? this.elements[0];
    if (stop) stop.tabIndex = 0;
    if (hadFocus) stop?.focus({ preventScroll: true });
    this.drawnSize = this.size;
  }

  private enliven(element: SVGElement | HTMLElement, mark: Mark, { chart, filters }: Answer): void {
    const { y, aggregate } = chart.choices;
    const parts = [chart.xs[mark.x], ...chart.series.slice(mark.series, mark.series + 1)].map(({ part }) => part);
    const [key, label] = [JSON.stringify(parts), labelOf(mark, chart)];
    Object.assign(element, { role: 'button', ariaLabel: label, tabIndex: -1 });
    element.classList.add('mark');
    element.dataset.parts = key;
    const trace = () => {
      this.traced = key;
      const request = {
        node: this.node,
        filters,
        parts,
        figure: y,
        isSummed: aggregate === 'sum' || aggregate === 'avg',
      };
      this.inspector.showDerivation(request, `${this.name}, ${placeOf(mark, chart)}`, element);
    };
    if (key === this.traced) this.inspector.succeed(element);
    const read = () => this.readout.replaceChildren(label);
    element.addEventListener('pointerenter', read);
    element.addEventListener('focus', () => {
      for (const other of this.elements) if (other.tabIndex === 0) other.tabIndex = -1;
      element.tabIndex = 0;
      this.current = key;
      read();
    });
    element.addEventListener('click', trace);
    onKeys(element as HTMLElement, { Enter: trace, ' ': trace });
  }
}

const colourOf = (series: number) => `var(--series-${series})`;

function legendEntry(label: string, series: number): HTMLElement {
  const entry = html('li', {}, label);
  entry.style.setProperty('--colour', colourOf(series));
  return entry;
}

function placeOf(mark: Mark, { xs, series }: Chart): string {
  return [xs[mark.x].label, ...(series.length > 0 ? [series[mark.series].label] : [])].join(', ');
}

function labelOf(mark: Mark, chart: Chart): string {
  const { y, aggregate } = chart.choices;
  const rows = rowCount(mark.rows);
  return `${placeOf(mark, chart)}: ${y ? `${aggregate} of ${y} ${mark.text} (${rows})` : rows}`;
}

function notesOn({ rows, unfiltered, notes }: Chart, filters: Arrangement['filters']): string {
  const conditions = filters.map((filter) => filter.join(' ')).join(', ');
  const scope = conditions
    ? `${rowCount(rows)} of ${figure(unfiltered)}, filtered by ${conditions}.`
    : `${rowCount(rows)}.`;
  return [scope, ...notes].join(' ');
}
