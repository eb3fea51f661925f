import type { Page, Row } from '../protocol.ts';
import { KEY_MARK } from '../trace/protocol.ts';
import { cellsOf, html, listKeys, onKeys } from './dom.ts';
import { filler } from './grid-head.ts';
import { CellSelection, type Copying } from './grid-selection.ts';

/** A grid's rows. A row that stays keeps its element, and with it the focus and any selected text. */
export class GridBody {
  readonly element = html('tbody');
  private lines = new Map<string, HTMLElement>();
  private readonly rows = new WeakMap<HTMLElement, Row>();
  private readonly selection: CellSelection;
  /** The one row that Tab stops at. */
  private current: HTMLElement | undefined;

  constructor(
    private readonly trace: (row: Row, line: HTMLElement, column?: string) => void,
    /** Is given the line that takes the place of the traced one. */
    private readonly succeed: (line: HTMLElement) => void,
    copying: Omit<Copying, 'rowOf'>,
  ) {
    onKeys(
      this.element,
      listKeys(
        () => [...this.lines.values()],
        () => this.current,
        (line) => line.focus(),
      ),
    );
    this.selection = new CellSelection(this.element, { ...copying, rowOf: (line) => this.rows.get(line) as Row });
  }

  focus(): void {
    this.current?.focus();
  }

  clear(): void {
    this.element.replaceChildren();
    this.lines = new Map();
    this.current = undefined;
  }

  show(page: Page, marksChanges: boolean): void {
    const hadFocus = this.element.contains(document.activeElement);
    const position = [...this.lines.values()].indexOf(this.current as HTMLElement);
    const former = this.lines;
    this.lines = new Map();
    const copies = new Map<string, number>();
    for (const row of page.rows) {
      const copy = copies.get(row.token) ?? 0;
      copies.set(row.token, copy + 1);
      const key = `${copy} ${row.token}`;
      this.lines.set(key, former.get(key) ?? this.lineOf(row, page, marksChanges));
      former.delete(key);
    }
    for (const gone of former.values()) gone.remove();

    const lines = [...this.lines.values()];
    let next = this.element.firstElementChild;
    for (const line of lines) {
      if (line === next) next = line.nextElementSibling;
      else this.element.insertBefore(line, next);
    }
    const keyOf = (line?: HTMLElement) => line && this.rows.get(line)?.token.split(KEY_MARK)[1];
    const tracedKey = keyOf([...former.values()].find((gone) => gone.ariaSelected === 'true'));
    const heir = tracedKey && lines.find((line) => keyOf(line) === tracedKey);
    if (heir) this.succeed(heir);
    if (!this.current?.isConnected)
      this.stopAt(lines[marksChanges ? Math.max(0, Math.min(position, lines.length - 1)) : 0]);
    if (hadFocus) this.current?.focus({ preventScroll: true });
    this.selection.refresh();
  }

  private stopAt(line: HTMLElement | undefined): void {
    if (this.current) this.current.tabIndex = -1;
    this.current = line;
    if (line) line.tabIndex = 0;
  }

  private lineOf(row: Row, { columns }: Page, isChanged: boolean): HTMLElement {
    const line = html('tr', { tabindex: -1, class: isChanged ? 'changed' : '' }, ...cellsOf(row, columns), filler());
    this.rows.set(line, row);
    line.addEventListener('animationend', () => line.classList.remove('changed'));
    line.addEventListener('focus', () => this.stopAt(line));
    line.addEventListener('click', (event) => {
      const isCopying = getSelection()?.type === 'Range' && getSelection()?.containsNode(line, true);
      if (isCopying || this.selection.claims(event)) return;
      this.trace(row, line, columns[(event.target as Element).closest('td')?.cellIndex ?? -1]?.name);
    });
    onKeys(line, { Enter: () => this.trace(row, line, columns[this.selection.column ?? -1]?.name) });
    return line;
  }
}
