import type { Column, Filter, RowsRequest } from '../protocol.ts';
import { alignment, button, html } from './dom.ts';
import { type Arrangement, UNARRANGED } from './place.ts';

const FILTER_HELP = 'A part of the text, or = x, != x, > 5, 5..10, 2024-01, null or not null';

interface Actions {
  sort(sort: Arrangement['sort']): void;
  filter(column: string): void;
  showOrigins(position: number, name: string, header: HTMLElement): void;
}

/** A grid's header. It shows the order and the filters, and is rebuilt only for other columns. */
export class GridHead {
  readonly element = html('thead');
  columns: readonly Column[] = [];
  private arrangement = UNARRANGED;
  private headers: HTMLElement[] = [];
  private inputs: HTMLInputElement[] = [];

  constructor(
    private readonly actions: Actions,
    private readonly summaries: HTMLElement,
  ) {}

  /** What stands in the boxes, which the address has only after a pause. */
  get typed(): Arrangement['filters'] {
    return this.inputs.flatMap(({ value }, i) => (value.trim() ? [[this.columns[i].name, value.trim()] as const] : []));
  }

  get filters(): Filter[] {
    const all = this.arrangement.filters.map(([name, text]) => ({ column: this.positionOf(name), text }));
    return all.filter(({ column }) => column >= 0);
  }

  get sort(): RowsRequest['sort'] {
    const { sort } = this.arrangement;
    const column = this.positionOf(sort?.column);
    return column < 0 ? undefined : { column, descending: sort?.descending };
  }

  /** Says what the address asks of columns that are not there. */
  get strays(): string[] {
    const { filters, sort } = this.arrangement;
    const names = [...filters.map(([name]) => name), ...(sort ? [sort.column] : [])];
    const absent = new Set(names.filter((name) => this.positionOf(name) < 0));
    return [...absent].map((name) => `There is no column ${name}, so the rows are not filtered or sorted by it`);
  }

  arrange(arrangement: Arrangement): void {
    this.arrangement = arrangement;
    const texts = new Map(arrangement.filters);
    for (const [position, input] of this.inputs.entries()) {
      const text = texts.get(this.columns[position].name) ?? '';
      if (input.value.trim() !== text) input.value = text;
    }
    this.markOrder();
  }

  has(columns: readonly Column[]): boolean {
    return JSON.stringify(columns) === JSON.stringify(this.columns);
  }

  /** The order and the filters stay with the columns that keep their names. */
  show(columns: readonly Column[], isCollection: boolean): void {
    const typed = new Map([...this.arrangement.filters, ...this.typed]);
    this.columns = columns;
    this.headers = columns.map((column, position) => this.headerOf(column, position));
    this.inputs = columns.map((column) => this.inputOf(column, typed.get(column.name) ?? ''));
    const boxes = this.inputs.map((input, position) => html('td', { class: alignment(columns[position]) }, input));
    const filters = html('tr', {}, ...boxes, filler());
    filters.hidden = !isCollection || columns.length === 0;
    this.element.replaceChildren(html('tr', {}, ...this.headers, filler()), filters, this.summaries);
    this.markOrder();
  }

  markFaulty(column: number | undefined): void {
    for (const [position, input] of this.inputs.entries()) input.ariaInvalid = String(position === column);
  }

  private positionOf(name: string | undefined): number {
    return this.columns.findIndex((column) => column.name === name);
  }

  private headerOf(column: Column, position: number): HTMLElement {
    const type = column.isKey ? `${column.type} key` : column.type;
    const origin = button(
      {
        class: 'origin',
        'aria-label': `Origin of ${column.name}`,
        title: `${type}\nShow where this column comes from`,
      },
      () => this.actions.showOrigins(position, column.name, this.headers[position]),
      column.name,
      html('span', { class: 'type quiet' }, type),
      column.description ? html('span', { class: 'meaning quiet', title: column.description }, column.description) : '',
    );
    const sort = button({ class: 'sort', 'aria-label': `Sort by ${column.name}`, title: 'Sort' }, () =>
      this.turn(column.name),
    );
    return html('th', { scope: 'col', class: alignment(column) }, html('div', { class: 'heading' }, origin, sort));
  }

  private inputOf({ name }: Column, value: string): HTMLInputElement {
    const input = html('input', {
      'aria-label': `Filter ${name}`,
      placeholder: 'Filter',
      title: FILTER_HELP,
      size: 1,
      value,
    });
    input.addEventListener('input', () => this.actions.filter(name));
    return input;
  }

  /** Each click on a column moves its order on: ascending, then descending, then as stored. */
  private turn(column: string): void {
    const { sort } = this.arrangement;
    if (sort?.column !== column) this.actions.sort({ column, descending: false });
    else this.actions.sort(sort.descending ? undefined : { column, descending: true });
  }

  private markOrder(): void {
    const [order, arrow] = this.sort?.descending ? ['descending', '↓'] : ['ascending', '↑'];
    for (const [position, header] of this.headers.entries()) {
      const isSorted = position === this.sort?.column;
      header.ariaSort = isSorted ? order : null;
      header.querySelector('.sort')?.replaceChildren(isSorted ? arrow : '↕');
    }
  }
}

/** An empty last cell, which takes up the width that the columns leave. */
export const filler = () => html('td', { class: 'rest', 'aria-hidden': true });
