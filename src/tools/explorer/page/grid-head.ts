import type { Column, Filter, RowsRequest } from '../protocol.ts';
import { alignment, button, html } from './dom.ts';

const FILTER_HELP = 'A part of the text, or a comparison such as > 5, = x or != null';

interface Actions {
  sort(): void;
  filter(): void;
  showOrigins(position: number, name: string, header: HTMLElement): void;
}

/** A grid's header. It holds the order and the filters, and is rebuilt only for other columns. */
export class GridHead {
  readonly element = html('thead');
  sort: RowsRequest['sort'];
  private columns: readonly Column[] = [];
  private headers: HTMLElement[] = [];
  private inputs: HTMLInputElement[] = [];

  constructor(private readonly actions: Actions) {}

  get filters(): Filter[] {
    return this.inputs.map((input, column) => ({ column, text: input.value.trim() })).filter(({ text }) => text !== '');
  }

  has(columns: readonly Column[]): boolean {
    return JSON.stringify(columns) === JSON.stringify(this.columns);
  }

  /** The order and the filters stay with the columns that keep their names. */
  show(columns: readonly Column[], isCollection: boolean): void {
    const typed = new Map(this.columns.map(({ name }, position) => [name, this.inputs[position].value]));
    const sortedName = this.sort && this.columns[this.sort.column].name;
    const sorted = columns.findIndex(({ name }) => name === sortedName);
    this.sort = sorted < 0 ? undefined : { ...this.sort, column: sorted };
    this.columns = columns;
    this.headers = columns.map((column, position) => this.headerOf(column, position));
    this.inputs = columns.map((column) => this.inputOf(column, typed.get(column.name) ?? ''));
    const boxes = this.inputs.map((input, position) => html('td', { class: alignment(columns[position]) }, input));
    const filters = html('tr', {}, ...boxes, filler());
    filters.hidden = !isCollection || columns.length === 0;
    this.element.replaceChildren(html('tr', {}, ...this.headers, filler()), filters);
    this.markOrder();
  }

  markFaulty(column: number | undefined): void {
    for (const [position, input] of this.inputs.entries()) input.ariaInvalid = String(position === column);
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
      this.turn(position),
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
    input.addEventListener('input', () => this.actions.filter());
    return input;
  }

  /** Each click on a column moves its order on: ascending, then descending, then as stored. */
  private turn(column: number): void {
    if (this.sort?.column !== column) this.sort = { column };
    else this.sort = this.sort.descending ? undefined : { column, descending: true };
    this.markOrder();
    this.actions.sort();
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
