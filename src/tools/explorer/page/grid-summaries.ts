import type { Cell, Column, RowsRequest } from '../protocol.ts';
import type { ColumnSummary, Summaries } from '../rows/calls.ts';
import { call, Latest } from './api.ts';
import { failure, html, quiet } from './dom.ts';
import { filler } from './grid-head.ts';
import { figure, rowCount } from './words.ts';

/** A row under a grid's filters that says what each column holds. Nothing is asked for while it is hidden. */
export class SummaryRow {
  readonly element = html('tr', { class: 'summaries', hidden: true });
  private readonly latest = new Latest();
  private asked = '';
  private version = '';

  /** With the same request, it asks again only if the rows are of another version. */
  show(request: Pick<RowsRequest, 'node' | 'filters'>, columns: readonly Column[], version: string): void {
    const asked = JSON.stringify([request, columns]);
    const isStale = version !== this.version;
    this.version = version;
    if (asked === this.asked) {
      if (isStale) this.latest.refresh();
      return;
    }
    this.asked = asked;
    const fill = (...cells: HTMLElement[]) => this.element.replaceChildren(...cells, filler());
    const across = (content: HTMLElement) => fill(html('td', { colspan: columns.length }, content));
    if (this.element.hidden || this.element.cells.length !== columns.length + 1) across(quiet('Counting…'));
    this.element.hidden = false;
    this.element.ariaBusy = 'true';
    this.latest.load({
      ask: (signal) => call('summaries', request, signal),
      show: (summaries) => {
        this.element.ariaBusy = 'false';
        fill(...columns.map((column, i) => cellOf(column, summaries.columns[i], summaries)));
      },
      fail: (error) => {
        this.element.ariaBusy = 'false';
        across(failure(error));
      },
    });
  }

  hide(): void {
    this.latest.cancel();
    this.asked = '';
    this.element.hidden = true;
  }
}

const textOf = (cell: Cell) => (cell === null ? 'null' : typeof cell === 'string' ? cell || "''" : `${cell.cut}…`);

const line = (name: string, value: string) =>
  html('div', { class: 'fact', title: `${name}: ${value}` }, quiet(name), ' ', html('span', {}, value));

function cellOf({ name }: Column, summary: ColumnSummary | undefined, { total }: Summaries): HTMLElement {
  // A new declaration may have taken the column away since the rows were shown.
  if (!summary) return html('td');
  const { nulls, distinct, range, histogram, commonest } = summary;
  const shares = commonest.map(({ value, count }) => sized(line(textOf(value), figure(count)), 'share', count / total));
  return html(
    'td',
    { 'aria-label': `Summary of ${name}` },
    html(
      'div',
      { class: 'summary' },
      line('nulls', figure(nulls)),
      line('distinct', figure(distinct)),
      ...(range ? [line('min', textOf(range[0])), line('max', textOf(range[1]))] : []),
      histogram.length > 0 ? histogramOf(histogram) : html('div', { class: 'commonest' }, ...shares),
    ),
  );
}

function histogramOf(bins: ColumnSummary['histogram']): HTMLElement {
  const most = Math.max(...bins.map(({ count }) => count));
  const titles = bins.map(({ from, to, count }) =>
    count === 0 ? '' : `${textOf(from)}${from === to ? '' : ` to ${textOf(to)}`}: ${rowCount(count)}`,
  );
  const bars = bins.map(({ count }, i) =>
    sized(html('div', { title: titles[i] }), count ? 'bin' : 'gap', count / most),
  );
  return html('div', { class: 'histogram', role: 'img', 'aria-label': titles.filter(Boolean).join('; ') }, ...bars);
}

/** The page's policy forbids a `style` attribute, but not this way of setting a property. */
function sized(element: HTMLElement, className: string, share: number): HTMLElement {
  element.classList.add(className);
  element.style.setProperty('--share', `${100 * share}%`);
  return element;
}
