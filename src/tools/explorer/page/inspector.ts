import type { NodeId, Origins, OriginsRequest } from '../protocol.ts';
import type { TraceRequest } from '../trace/protocol.ts';
import { call, Latest } from './api.ts';
import { DerivationView, levelsOf } from './derivation.ts';
import { failure, html, note, part, quiet } from './dom.ts';
import { currentPlace, fragmentOf, linkTo, onPlace, type Place } from './place.ts';
import { splitterOf } from './splitter.ts';

interface Finding {
  readonly content: HTMLElement;
  readonly nodes: readonly NodeId[];
  /** The nodes whose grids the panel may stand beside, other than the one that it was opened from. */
  readonly grids?: readonly NodeId[];
  readonly onShown?: () => void;
}

type Opener = HTMLElement | SVGElement;

/** The panel that says where a row or a column comes from. */
export class Inspector {
  private readonly panel = part('inspector');
  private readonly content = part('inspected');
  private readonly latest = new Latest();
  /** The row, mark or header that was asked about, and where. */
  private opener: Opener | undefined;
  private home = currentPlace();
  private grids: readonly NodeId[] = [];

  constructor(private readonly light: (nodes: readonly NodeId[]) => void) {
    part('close').addEventListener('click', () => this.close());
    this.panel.append(splitterOf(this.panel));
    onPlace((place) => this.follow(place, false));
    addEventListener('hashchange', () => this.follow(currentPlace(), true));
  }

  showDerivation(request: TraceRequest, name: string, opener: Opener): void {
    const view = new DerivationView(request, () => this.latest.refresh());
    this.open(
      [request.token ? 'Derivation of a row of ' : 'Derivation of ', name],
      opener,
      (signal) => call('trace', view.request, signal).then(({ version: _, ...answer }) => answer),
      (answer) => {
        const [content, levels] = [view.draw(answer), levelsOf(answer.root)];
        const onShown = () => view.restore(content);
        return { content, nodes: levels.map(({ node }) => node), grids: levels.map(({ grid }) => grid), onShown };
      },
    );
  }

  /** The opener has been drawn anew, as this element. */
  succeed(element: Opener): void {
    if (this.opener?.isConnected === false && this.opener.tagName === element.tagName) this.mark(element);
  }

  /** The panel stays while its rows are sorted or filtered, or one of its levels is open. Back and links allow less. */
  private follow(place: Place, isJump: boolean): void {
    if (this.panel.hidden || this.grids.includes(place.node as NodeId)) return;
    const isOfMark = this.opener?.matches('.mark');
    const essence = ({ node, tab, query, more }: Place) =>
      fragmentOf({ node, more, ...(tab === 'query' && { tab, query }) });
    const describe = isJump || isOfMark ? fragmentOf : essence;
    if (describe(place) !== describe(this.home)) this.close();
  }

  showOrigins(request: OriginsRequest, name: string, header: HTMLElement): void {
    this.open(
      ['Origin of ', name],
      header,
      (signal) => call('origins', request, signal),
      (origins) => ({
        content: originList(origins),
        nodes: origins.nodes,
      }),
    );
  }

  /** Asks again after a commit. A redeclaration closes a column's origins, since its position may have changed. */
  refresh(isRedeclared: boolean): void {
    if (isRedeclared && this.opener?.matches('th')) this.close();
    else this.latest.refresh();
  }

  close(): void {
    if (this.panel.contains(document.activeElement)) this.returnFocus();
    this.latest.cancel();
    this.mark(undefined);
    this.panel.hidden = true;
    this.light([]);
  }

  private returnFocus(): void {
    const row = this.opener?.isConnected ? this.opener : document.querySelector<HTMLElement>('.grid [tabindex="0"]');
    (row?.querySelector('button') ?? row ?? part('names')).focus();
  }

  private mark(opener: Opener | undefined): void {
    for (const state of ['aria-selected', 'aria-current']) this.opener?.removeAttribute(state);
    this.opener = opener;
    opener?.setAttribute(opener.role === 'button' ? 'aria-current' : 'aria-selected', 'true');
  }

  private open<T>(
    [lead, name]: string[],
    opener: Opener,
    ask: (signal: AbortSignal) => Promise<T>,
    draw: (answer: T) => Finding,
  ): void {
    this.mark(opener);
    this.home = currentPlace();
    this.grids = [];
    part('inspector-title').replaceChildren(quiet(lead), name);
    this.panel.className = opener.matches('th') ? 'of-column' : 'of-row';
    this.panel.hidden = false;
    this.content.scrollTop = 0;
    this.fill({ content: note('Tracing…'), nodes: [] });
    // An equal answer is not drawn again, so selected text stays selected.
    let shown = '';
    this.latest.load({
      ask,
      show: (answer, isRefresh) => {
        const text = JSON.stringify(answer);
        if (text !== shown) this.fill(draw(answer));
        // On a narrow page the panel lies under the rows.
        if (!isRefresh) this.panel.scrollIntoView({ block: 'nearest' });
        shown = text;
      },
      fail: (error) => {
        shown = '';
        this.fill({ content: failure(error), nodes: [] });
      },
    });
  }

  /** The focus goes to the element with the same `data-place`, or else to the level that Tab stops at. */
  private fill({ content, nodes, grids = this.grids, onShown }: Finding): void {
    const hadFocus = this.content.contains(document.activeElement);
    const { place } = (document.activeElement as HTMLElement).dataset;
    this.content.replaceChildren(content);
    this.grids = grids;
    onShown?.();
    const heir = [...content.querySelectorAll<HTMLElement>('[data-place]')].find((it) => it.dataset.place === place);
    if (hadFocus)
      (heir ?? content.querySelector<HTMLElement>('[tabindex="0"]') ?? this.content).focus({ preventScroll: true });
    this.light(nodes);
  }
}

function originList({ columns }: Origins): HTMLElement {
  if (columns.length === 0) return note('No column of a table goes into this value. It may be a count or a constant.');
  const items = columns.map(({ node, table, column }) =>
    html(
      'li',
      {},
      html('span', { class: 'dot table' }),
      html('span', {}, linkTo(node, table), '.', html('b', {}, column)),
    ),
  );
  return html('ul', { class: 'origins', 'aria-label': 'Source columns' }, ...items);
}
