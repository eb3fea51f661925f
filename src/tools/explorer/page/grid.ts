import type { NodeId, Page } from '../protocol.ts';
import { call, Latest, Refused } from './api.ts';
import { button, failure, html, note, onKeys } from './dom.ts';
import { GridBody } from './grid-body.ts';
import { GridHead } from './grid-head.ts';
import type { Inspector } from './inspector.ts';
import { figure, rowCount } from './words.ts';

const TYPING_PAUSE_MS = 150;

/** The rows of one node or query result, a page at a time. */
export class Grid {
  readonly element: HTMLElement;
  private readonly head: GridHead;
  private readonly body: GridBody;
  private readonly pager = new Pager((offset) => this.load(offset));
  private readonly table: HTMLElement;
  private readonly message = html('div', {}, note('Loading…'));
  private readonly scroller: HTMLElement;
  private readonly latest = new Latest();
  private typing: ReturnType<typeof setTimeout> | undefined;
  private offset = 0;
  private wantsFocus = false;
  private isRedeclared = false;

  constructor(
    readonly node: NodeId,
    name: string,
    inspector: Inspector,
  ) {
    this.head = new GridHead({
      sort: () => this.load(0),
      filter: () => {
        clearTimeout(this.typing);
        this.typing = setTimeout(() => this.load(0), TYPING_PAUSE_MS);
      },
      showOrigins: (column, title, header) => inspector.showOrigins({ node, column }, title, header),
    });
    this.body = new GridBody(({ token }, line, figure) =>
      inspector.showDerivation({ node, token, figure }, name, line),
    );
    const attributes = { class: 'grid', role: 'grid', 'aria-label': `Rows of ${name}` };
    this.table = html('table', attributes, this.head.element, this.body.element);
    this.scroller = html('div', { class: 'scroller' }, this.table, this.message);
    this.pager.element.hidden = true;
    this.element = html('div', { class: 'sheet' }, this.scroller, this.pager.element);
    onKeys(this.head.element, { ArrowDown: () => this.body.focus() });
    onKeys(this.body.element, { '[': () => this.pager.turn(-1), ']': () => this.pager.turn(1) });
  }

  /** Focuses the rows now, or once the first ones have arrived. */
  focus(): void {
    this.wantsFocus = this.table.ariaBusy === 'true';
    this.body.focus();
  }

  refresh(isRedeclared: boolean): void {
    this.isRedeclared ||= isRedeclared;
    this.latest.refresh();
  }

  close(): void {
    clearTimeout(this.typing);
    this.latest.cancel();
  }

  load(offset: number): void {
    this.offset = offset;
    this.table.ariaBusy = 'true';
    this.latest.load({
      ask: (signal) => this.fetchPage(signal),
      show: (page, isRefresh) => this.show(page, isRefresh),
      fail: (error) => {
        this.table.ariaBusy = 'false';
        this.head.markFaulty(error instanceof Refused ? error.column : undefined);
        this.message.replaceChildren(failure(error));
        this.body.clear();
        this.pager.element.hidden = true;
      },
    });
  }

  show(page: Page, isRefresh = false): void {
    this.showColumns(page);
    this.offset = page.offset;
    this.table.ariaBusy = 'false';
    this.head.markFaulty(undefined);
    this.body.show(page, isRefresh);
    this.pager.show(page);
    this.pager.element.hidden = !page.isCollection;
    const reason = page.unfiltered === 0 ? 'No rows.' : 'No row passes the filters.';
    this.message.replaceChildren(page.total === 0 ? note(reason) : '');
    if (!isRefresh) this.scroller.scrollTop = 0;
    if (this.wantsFocus) this.focus();
  }

  private showColumns({ columns, isCollection }: Page): void {
    if (this.head.has(columns)) return;
    this.head.show(columns, isCollection);
    this.body.clear();
  }

  private async fetchPage(signal: AbortSignal): Promise<Page> {
    const { node, head } = this;
    // The order and the filters name columns by position, which a new declaration may have changed.
    if (this.isRedeclared) {
      this.showColumns(await call('rows', { node, limit: 1 }, signal));
      this.isRedeclared = false;
    }
    const pageAt = (offset: number) =>
      call('rows', { node, offset, limit: PAGE_SIZE, sort: head.sort, filters: head.filters }, signal);
    const page = await pageAt(this.offset);
    return page.offset > lastOffset(page.total) ? pageAt(lastOffset(page.total)) : page;
  }
}

const PAGE_SIZE = 100;

const lastOffset = (total: number) => Math.max(0, Math.ceil(total / PAGE_SIZE) - 1) * PAGE_SIZE;

export class Pager {
  private readonly range = html('span', { class: 'range', role: 'status' });
  readonly element = html('div', { class: 'pager' }, this.range);
  private readonly buttons: HTMLElement[];
  private offset = 0;
  private total = 0;

  constructor(private readonly turnTo: (offset: number) => void) {
    const control = (name: string, sign: string, pages: number) =>
      button({ 'aria-label': `${name} page`, title: `${name} page` }, () => this.turn(pages), sign);
    this.buttons = [
      control('First', '«', -Infinity),
      control('Previous', '‹', -1),
      control('Next', '›', 1),
      control('Last', '»', Infinity),
    ];
    this.element.append(
      html('span', { class: 'hint' }, 'Click a row or a column to see where it comes from'),
      ...this.buttons,
    );
  }

  turn(pages: number): void {
    const offset = Math.max(0, Math.min(lastOffset(this.total), this.offset + pages * PAGE_SIZE));
    if (offset === this.offset) return;
    this.offset = offset;
    this.turnTo(offset);
  }

  show({ offset, rows, total, unfiltered }: Page): void {
    this.offset = offset;
    this.total = total;
    const span = total > PAGE_SIZE ? `${figure(offset + 1)}–${figure(offset + rows.length)} of ` : '';
    const filtered = total === unfiltered ? '' : `, filtered from ${figure(unfiltered)}`;
    this.range.textContent = `${span}${rowCount(total)}${filtered}`;
    // A button that is really disabled would lose the focus.
    for (const [position, control] of this.buttons.entries()) {
      control.ariaDisabled = String(offset === (position < 2 ? 0 : lastOffset(total)));
      control.hidden = total <= PAGE_SIZE;
    }
  }
}
