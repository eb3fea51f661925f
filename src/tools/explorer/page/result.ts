import { ChartView } from './chart.ts';
import { button, html } from './dom.ts';
import type { Grid } from './grid.ts';
import type { Inspector } from './inspector.ts';
import { currentPlace, go, UNARRANGED } from './place.ts';

/** One of a query's results, as rows or as a chart. */
export class ResultView {
  readonly element: HTMLElement;
  private readonly chart: ChartView;
  private readonly switches: HTMLElement[];
  private readonly tabField: string;

  constructor(
    private readonly position: number,
    private readonly grid: Grid,
    hasChart: boolean,
    inspector: Inspector,
  ) {
    const prefix = `result${position + 1}.`;
    this.tabField = `${prefix}tab`;
    this.chart = new ChartView(grid.node, 'query', inspector, prefix);
    const switchTo = (name: string, tab?: string) =>
      button({ role: 'tab' }, () => go({ more: { [this.tabField]: tab } }), name);
    this.switches = hasChart ? [switchTo('Rows'), switchTo('Chart', 'chart')] : [];
    const tabs = html(
      'div',
      { class: 'result-tabs', role: 'tablist', 'aria-label': 'Show the result as' },
      ...this.switches,
    );
    this.element = html('div', {}, hasChart ? tabs : '', grid.element, this.chart.element);
    this.chart.element.hidden = true;
  }

  /** Shows what the address says. */
  follow(): void {
    const place = currentPlace();
    const arrangement = place.results[this.position] ?? UNARRANGED;
    const isChart = this.switches.length > 0 && place.more[this.tabField] === 'chart';
    for (const [i, tab] of this.switches.entries()) tab.ariaSelected = String(i === Number(isChart));
    this.grid.element.hidden = isChart;
    this.chart.element.hidden = !isChart;
    this.grid.arrange(arrangement);
    if (isChart) this.chart.show(place, arrangement);
  }

  close(): void {
    this.grid.close();
    this.chart.close();
  }
}
