import { MAX_PAGE_ROWS } from '../limits.ts';
import type { NodeId } from '../protocol.ts';
import type { DerivationLevel, TraceRequest, TraceResponse } from '../trace/protocol.ts';
import { sampleOf } from './derivation-sample.ts';
import { button, html, listKeys, note, onKeys, quiet } from './dom.ts';
import { linkTo } from './place.ts';
import { figure, KINDS, rowCount } from './words.ts';

type Derived = Omit<TraceResponse, 'version'>;

const FIRST_ROWS = 6;
const FURTHER_ROWS = 100;
const ITEM = '[role="treeitem"]';

export function levelsOf(level: DerivationLevel): DerivationLevel[] {
  return [level, ...level.below.flatMap(levelsOf)];
}

/** The tree of the rows from which some were derived. It is drawn anew for each answer, as the user has left it. */
export class DerivationView {
  private readonly limits = new Map<NodeId, number>();
  private readonly folded = new Set<NodeId>();
  private readonly scrolled = new Map<NodeId, number>();
  /** The level that Tab stops at. */
  private current: NodeId | undefined;

  constructor(
    private asked: TraceRequest,
    private readonly askAgain: () => void,
  ) {}

  /** One call gives every row that is shown, so that they are all of one moment. */
  get request(): TraceRequest {
    return { ...this.asked, limit: FIRST_ROWS, limits: Array.from(this.limits, ([grid, limit]) => ({ grid, limit })) };
  }

  draw(answer: Derived): HTMLElement {
    const tree = html(
      'ul',
      { class: 'tree', role: 'tree', 'aria-label': 'Derivation' },
      this.itemOf(answer.root, answer),
    );
    this.steer(tree);
    const warning = answer.isNewer ? note('The data has changed since the query ran. This is what it gives now.') : '';
    return html('div', {}, warning, this.asked.token ? this.pickerOf(answer) : '', tree);
  }

  /** To be called once the drawing is on the page. */
  restore(drawing: HTMLElement): void {
    for (const item of drawing.querySelectorAll<HTMLElement>(ITEM))
      scrollerIn(item)?.scrollTo({ left: this.scrolled.get(item.dataset.place as string) ?? 0 });
  }

  private pick(name: string): void {
    this.asked = { ...this.asked, figure: name };
    this.askAgain();
  }

  private pickerOf({ root, figure: name }: Derived): HTMLElement {
    const options = root.columns.map((column) => new Option(column.name, column.name));
    const select = html(
      'select',
      { 'data-place': 'figure', 'aria-label': 'Figure' },
      new Option('none', ''),
      ...options,
    );
    select.value = name;
    select.addEventListener('change', () => this.pick(select.value));
    const cell = root.rows[0].cells[root.feeds[0]];
    const value = typeof cell === 'string' ? html('b', {}, cell) : '';
    return html('label', { class: 'picker' }, quiet('Figure'), select, value);
  }

  private steer(tree: HTMLElement): void {
    const items = [...tree.querySelectorAll<HTMLElement>(ITEM)];
    let current = items.find((item) => item.dataset.place === this.current) ?? items[0];
    current.tabIndex = 0;
    tree.addEventListener('focusin', ({ target }) => {
      current.tabIndex = -1;
      current = (target as Element).closest(ITEM) as HTMLElement;
      current.tabIndex = 0;
      this.current = current.dataset.place;
    });
    /** Wide rows scroll to their end before the key folds the level or leaves it. */
    const sideways = (direction: 1 | -1, beyond: () => HTMLElement | null | undefined) => () => {
      const scroller = scrollerIn(current);
      const before = scroller?.scrollLeft;
      scroller?.scrollBy({ left: (direction * scroller.clientWidth) / 2 });
      if (scroller?.scrollLeft !== before) return;
      if (current.ariaExpanded === String(direction > 0)) return beyond()?.focus();
      current.focus();
      this.toggle(current);
    };
    onKeys(tree, {
      ...listKeys(
        () => items.filter((item) => item.checkVisibility()),
        () => current,
        (item) => item.focus(),
      ),
      ArrowLeft: sideways(-1, () => current.parentElement?.closest(ITEM)),
      ArrowRight: sideways(1, () => current.querySelector(ITEM)),
    });
  }

  private toggle(item: HTMLElement): void {
    const level = item.dataset.place as string;
    if (!this.folded.delete(level)) this.folded.add(level);
    item.ariaExpanded = String(!this.folded.has(level));
  }

  private itemOf(level: DerivationLevel, answer: Derived): HTMLElement {
    const { grid, name, total, rows, below } = level;
    const { tone, word } = level.kind === 'query' ? { tone: 'source', word: 'query' } : KINDS[level.kind];
    const facts = `${word} · ${rowCount(total)}${level.isRepeated ? ' · traced above' : ''}`;
    const step = html(
      'div',
      { class: 'step' },
      html('span', { class: `dot ${tone}` }),
      html('b', {}, name),
      quiet(facts),
    );
    const state = { 'aria-expanded': !this.folded.has(grid), 'data-place': grid };
    const item = html('li', { role: 'treeitem', tabindex: -1, 'aria-label': `${name}, ${facts}`, ...state }, step);
    step.addEventListener('click', () => this.toggle(item));

    const isPickable = level === answer.root && this.asked.token !== undefined;
    const sample = sampleOf(level, isPickable ? (column) => this.pick(column) : undefined);
    sample.addEventListener('scroll', () => this.scrolled.set(grid, sample.scrollLeft));
    const left = total - rows.length;
    const showMore = () => {
      this.limits.set(grid, Math.min(MAX_PAGE_ROWS, rows.length + FURTHER_ROWS));
      this.askAgain();
    };
    if (left > 0 && rows.length < MAX_PAGE_ROWS)
      sample.append(button({ class: 'more', 'data-place': `more ${grid}` }, showMore, `${figure(left)} more…`));
    const open = linkTo(grid, left > 0 ? `Open all ${rowCount(total)} in the grid` : 'Open in the grid');
    open.dataset.place = `open ${grid}`;
    const remarks = [verdictOn(level, answer), originOf(level)].flatMap((text) => (text ? quiet(text) : []));
    item.append(sample);
    if (!isPickable || total > 1 || remarks.length > 0)
      item.append(html('p', { class: 'remarks' }, ...remarks, isPickable && total === 1 ? '' : open));
    if (below.length > 0) item.append(html('ul', { role: 'group' }, ...below.map((it) => this.itemOf(it, answer))));
    return item;
  }
}

const scrollerIn = (item: HTMLElement) => item.querySelector(':scope > .sample');

/** How a level's totals stand to the figure, or why it has none. */
function verdictOn(level: DerivationLevel, { root, figure: name }: Derived): string {
  const { columns, feeds, totals, total } = level;
  if (level === root || total < 2 || columns.every(({ kind }, i) => kind !== 'number' || !feeds.includes(i))) return '';
  const namesOf = (positions: readonly number[], joint: string) => positions.map((i) => columns[i].name).join(joint);
  const equal = totals.find(({ isFigure }) => isFigure);
  const figure = root.totals.length > 0 ? `the total of ${name} above` : name;
  if (equal) return `✓ The total of ${namesOf(equal.columns, ' × ')} equals ${figure}.`;
  if (totals.length === 0) return `No total: the figure is not a plain sum of ${namesOf(feeds, ' or ')}.`;
  return `This total is not ${figure}, which takes further steps, or does not count each of these rows once.`;
}

function originOf({ source, files }: DerivationLevel): string {
  if (!source || !files) return source ? `From ${source}` : '';
  const others = files.count - files.names.length;
  return `From ${source}: ${files.names.join(', ')}${others > 0 ? ` and ${figure(others)} more` : ''}`;
}
