import type { NodeId, Page } from '../protocol.ts';
import { call, Latest, Refused } from './api.ts';
import { failure, html, note, onKeys } from './dom.ts';
import { GridBody } from './grid-body.ts';
import { GridHead } from './grid-head.ts';
import { lastOffset, PAGE_SIZE, Pager } from './grid-pager.ts';
import { SummaryRow } from './grid-summaries.ts';
import { GridTools } from './grid-tools.ts';
import type { Inspector } from './inspector.ts';
import { MissingOffer } from './missing.ts';
import { type Arrangement, type Manner, UNARRANGED } from './place.ts';

const TYPING_PAUSE_MS = 150;

/** The rows of one node or query result, a page at a time. What the user chooses goes to the address, and comes back by `arrange`. */
export class Grid {
  readonly element: HTMLElement;
  private readonly head: GridHead;
  private readonly body: GridBody;
  private readonly pager = new Pager((offset) => this.choose({ page: offset / PAGE_SIZE + 1 }));
  private readonly summaries = new SummaryRow();
  private readonly tools: GridTools;
  private readonly hints = html('div', { class: 'filter-hints', role: 'status' });
  private readonly table: HTMLElement;
  private readonly message = html('div', {}, note('Loading…'));
  private readonly missing = new MissingOffer();
  private readonly scroller: HTMLElement;
  private readonly latest = new Latest();
  private typing: ReturnType<typeof setTimeout> | undefined;
  private arrangement = UNARRANGED;
  /** The page that is shown, unless another has been asked for since. */
  private page: Page | undefined;
  private hasStarted = false;
  private wantsFocus = false;
  private isRedeclared = false;

  constructor(
    readonly node: NodeId,
    name: string,
    inspector: Inspector,
    private readonly record: (arrangement: Arrangement, manner?: Manner) => void,
  ) {
    this.head = new GridHead(
      {
        sort: (sort) => this.choose({ sort, filters: this.head.typed, page: 1 }),
        filter: (column) => {
          clearTimeout(this.typing);
          const filter = () => this.choose({ filters: this.head.typed, page: 1 }, { typing: `${node} ${column}` });
          this.typing = setTimeout(filter, TYPING_PAUSE_MS);
        },
        showOrigins: (column, title, header) => inspector.showOrigins({ node, column }, title, header),
      },
      this.summaries.element,
    );
    this.tools = new GridTools({
      toggleSummaries: () => this.choose({ hasSummaries: !this.arrangement.hasSummaries }),
      rows: () => {
        this.choose({ filters: this.head.typed });
        return { node, sort: this.head.sort, filters: this.head.filters };
      },
    });
    this.body = new GridBody(
      ({ token }, line, figure) => inspector.showDerivation({ node, token, figure }, name, line),
      (line) => inspector.succeed(line),
      {
        columns: () => this.head.columns,
        fetchWhole: (tokens, columns) => call('cells', { node, tokens, columns }),
        tell: (outcome) => this.tools.tell(outcome),
      },
    );
    const attributes = { class: 'grid', role: 'grid', 'aria-label': `Rows of ${name}` };
    this.table = html('table', attributes, this.head.element, this.body.element);
    this.scroller = html('div', { class: 'scroller' }, this.table, this.message, this.missing.element);
    this.pager.element.hidden = true;
    this.tools.element.hidden = true;
    this.element = html('div', { class: 'sheet' }, this.tools.element, this.scroller, this.hints, this.pager.element);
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
    this.missing.offer(null);
    this.summaries.hide();
  }

  /** Shows what the address says. It asks for rows only if they are others than before. */
  arrange(arrangement: Arrangement): void {
    const rowsOf = ({ filters, sort, page }: Arrangement) => JSON.stringify([filters, sort, page]);
    const isOther = !this.hasStarted || rowsOf(arrangement) !== rowsOf(this.arrangement);
    this.arrangement = arrangement;
    if (isOther) this.load();
    this.showSummaries();
  }

  private choose(change: Partial<Arrangement>, manner?: Manner): void {
    this.record({ ...this.arrangement, ...change }, manner);
  }

  private load(): void {
    clearTimeout(this.typing);
    this.hasStarted = true;
    this.page = undefined;
    this.head.arrange(this.arrangement);
    this.tools.tell('');
    this.table.ariaBusy = 'true';
    this.latest.load({
      ask: (signal) => this.fetchPage(signal),
      show: (page, isRefresh) => this.show(page, isRefresh),
      fail: (error) => {
        this.table.ariaBusy = 'false';
        this.head.markFaulty(error instanceof Refused ? error.column : undefined);
        this.message.replaceChildren(failure(error));
        this.page = undefined;
        this.summaries.hide();
        this.hints.replaceChildren();
        this.missing.offer(null);
        this.body.clear();
        this.pager.element.hidden = true;
      },
    });
  }

  show(page: Page, isRefresh = false): void {
    this.showColumns(page);
    this.hasStarted = true;
    this.page = page;
    this.table.ariaBusy = 'false';
    this.head.markFaulty(undefined);
    this.body.show(page, isRefresh);
    this.pager.show(page);
    this.pager.element.hidden = !page.isCollection;
    this.tools.element.hidden = !page.isCollection;
    const hints = [...this.head.strays, ...page.hints];
    if (hints.join('') !== this.hints.textContent)
      this.hints.replaceChildren(...hints.map((hint) => html('p', {}, hint)));
    this.showSummaries();
    const reason = page.unfiltered === 0 ? 'No rows.' : 'No row passes the filters.';
    this.message.replaceChildren(page.total === 0 ? note(reason) : '');
    const { node, head } = this;
    this.missing.offer(page.total === 0 && head.filters.length > 0 ? { node, filters: head.filters } : null);
    if (!isRefresh) this.scroller.scrollTop = 0;
    if (this.wantsFocus) this.focus();
    // The address may name a page past the last.
    const number = page.offset / PAGE_SIZE + 1;
    if (number === this.arrangement.page) return;
    this.arrangement = { ...this.arrangement, page: number };
    this.record(this.arrangement, { replace: true });
  }

  private showSummaries(): void {
    const { node, head, page } = this;
    const { hasSummaries = false } = this.arrangement;
    this.tools.markSummaries(hasSummaries);
    if (!hasSummaries) this.summaries.hide();
    else if (page?.isCollection) this.summaries.show({ node, filters: head.filters }, page.columns, page.version);
  }

  private showColumns({ columns, isCollection }: Page): void {
    if (this.head.has(columns)) return;
    this.head.show(columns, isCollection);
    this.body.clear();
  }

  private async fetchPage(signal: AbortSignal): Promise<Page> {
    const { node, head } = this;
    const { filters, sort, page: number } = this.arrangement;
    // A request names columns by position, which is not known at first, and which a new declaration may have changed.
    if (this.isRedeclared || (head.columns.length === 0 && (sort || filters.length > 0))) {
      this.showColumns(await call('rows', { node, limit: 1 }, signal));
      this.isRedeclared = false;
    }
    const pageAt = (offset: number) =>
      call('rows', { node, offset, limit: PAGE_SIZE, sort: head.sort, filters: head.filters }, signal);
    const page = await pageAt((number - 1) * PAGE_SIZE);
    return page.offset > lastOffset(page.total) ? pageAt(lastOffset(page.total)) : page;
  }
}
