import { asSpreadsheetText } from '../../../io/formulas.ts';
import type { Cell, Column, Row } from '../protocol.ts';
import type { WholeCells } from '../rows/calls.ts';
import { figure } from './words.ts';

interface Spot {
  readonly line: HTMLTableRowElement;
  readonly column: number;
}

export interface Copying {
  columns(): readonly Column[];
  rowOf(line: HTMLElement): Row;
  fetchWhole(tokens: string[], columns: number[]): Promise<WholeCells>;
  tell(outcome: string | Error): void;
}

const SIDEWAYS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };
const UP_OR_DOWN = /^(ArrowUp|ArrowDown|PageUp|PageDown|Home|End)$/;

const selections = new WeakMap<Element, CellSelection>();
// The browser sends this event to where text is selected, which need not be where the focus is.
document.addEventListener('copy', (event) => {
  const body = document.activeElement?.closest('tbody');
  if (body && getSelection()?.type !== 'Range') selections.get(body)?.copy(event);
});

/** A rectangle of a grid's cells, which is copied as tab-separated text. Text within one cell is left to the browser. */
export class CellSelection {
  /** Where it was started, and the corner that moves. */
  private corners: readonly [Spot, Spot] | undefined;
  private hasHeader = false;
  private isDragging = false;
  /** The values that the grid shows cut, as they were last fetched, and which cells they are. */
  private whole: { readonly key: string; readonly cells: WholeCells } | undefined;

  /** It must listen after the keys that move the focus from row to row. */
  constructor(
    private readonly body: HTMLTableSectionElement,
    private readonly copying: Copying,
  ) {
    selections.set(body, this);
    body.addEventListener('mousedown', (event) => this.press(event));
    body.addEventListener('mousemove', (event) => this.drag(event));
    body.addEventListener('keydown', (event) => this.key(event));
  }

  /** The column of the corner that moves. */
  get column(): number | undefined {
    return this.corners?.[1].column;
  }

  /** Whether the click that ends a press of the mouse was for selecting, and so must not trace. */
  claims({ shiftKey }: MouseEvent): boolean {
    return shiftKey || this.body.classList.contains('dragged');
  }

  /** Rows have come, gone or moved. */
  refresh(): void {
    this.select(this.corners?.every(({ line }) => line.isConnected) ? this.corners : undefined, this.hasHeader);
  }

  private spotAt({ target }: Event): Spot | undefined {
    const cell = (target as Element).closest('td');
    const column = Math.min(cell?.cellIndex ?? 0, this.copying.columns().length - 1);
    return cell ? { line: cell.parentElement as HTMLTableRowElement, column } : undefined;
  }

  private press(event: MouseEvent): void {
    const spot = this.spotAt(event);
    if (!spot || event.button !== 0) return;
    this.body.classList.remove('dragged');
    this.isDragging = true;
    addEventListener('mouseup', () => (this.isDragging = false), { once: true });
    if (!event.shiftKey) this.select([spot, spot]);
    else {
      event.preventDefault();
      this.extendTo(spot);
    }
  }

  private drag(event: MouseEvent): void {
    const spot = this.isDragging && this.spotAt(event);
    const end = this.corners?.[1];
    if (!spot || !end) return;
    if (spot.line !== end.line || spot.column !== end.column) {
      this.body.classList.add('dragged');
      this.extendTo(spot);
    }
  }

  private extendTo(spot: Spot): void {
    getSelection()?.removeAllRanges();
    spot.line.focus({ preventScroll: true });
    this.select([this.corners?.[0] ?? spot, spot]);
  }

  private key(event: KeyboardEvent): void {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    const last = this.copying.columns().length - 1;
    const line = document.activeElement?.closest('tr');
    if (altKey || !line) return;
    if (ctrlKey || metaKey) {
      if (key.toLowerCase() !== 'a') return;
      const { rows } = this.body;
      this.select(
        [
          { line: rows[0], column: 0 },
          { line: rows[rows.length - 1], column: last },
        ],
        true,
      );
    } else if (key === 'Escape') this.select(undefined);
    else if (key in SIDEWAYS) {
      const column = Math.max(0, Math.min(last, (this.corners?.[1].column ?? (shiftKey ? 0 : -1)) + SIDEWAYS[key]));
      const spot = { line, column };
      this.select([shiftKey ? (this.corners?.[0] ?? { line, column: 0 }) : spot, spot]);
      line.cells[column].scrollIntoView({ block: 'nearest', inline: 'nearest' });
    } else if (UP_OR_DOWN.test(key) && (shiftKey || this.corners)) {
      // Without a selection, Shift starts one of whole rows, at the row that had the focus.
      const start = this.corners?.[0] ?? { line: (event.target as Element).closest('tr') ?? line, column: 0 };
      const spot = { line, column: this.corners?.[1].column ?? last };
      this.select([shiftKey ? start : spot, spot]);
    } else return;
    event.preventDefault();
    getSelection()?.removeAllRanges();
  }

  private select(corners: readonly [Spot, Spot] | undefined, hasHeader = false): void {
    this.corners = corners;
    this.hasHeader = hasHeader;
    for (const cell of this.body.querySelectorAll('.picked')) cell.classList.remove('picked');
    if (!corners) return;
    const { lines, columns } = this.within(corners);
    for (const line of lines) for (const column of columns) line.cells[column].classList.add('picked');
  }

  private within([a, b]: readonly [Spot, Spot]) {
    const between = <T>(all: T[], i: number, j: number) => all.slice(Math.min(i, j), Math.max(i, j) + 1);
    return {
      lines: between([...this.body.rows], a.line.sectionRowIndex, b.line.sectionRowIndex),
      columns: between([...this.copying.columns().keys()], a.column, b.column),
    };
  }

  /** Without a selection, it copies the row that has the focus. */
  copy(event: ClipboardEvent): void {
    const { copying } = this;
    const all = copying.columns();
    const focused = { lines: [document.activeElement?.closest('tr') as HTMLElement], columns: [...all.keys()] };
    const { lines, columns } = this.corners ? this.within(this.corners) : focused;
    const rows = lines.map((line) => copying.rowOf(line));
    const tokens = rows.map(({ token }) => token);
    const key = JSON.stringify([tokens, columns]);
    const shown = rows.map(({ cells }) => columns.map((column) => cells[column]));
    const cells = areWhole(shown) ? shown : this.whole?.key === key ? this.whole.cells : undefined;
    event.preventDefault();
    if (!cells) {
      this.copyWhole(key, tokens, columns).catch((error) => copying.tell(error));
      return;
    }
    const header = this.hasHeader ? [columns.map((column) => fieldOf(all[column].name, true))] : [];
    const fields = cells.map((row) => row.map((cell, i) => fieldOf(cell, all[columns[i]].kind === 'text')));
    event.clipboardData?.setData('text/plain', [...header, ...fields].map((row) => row.join('\t')).join('\n'));
    const count = rows.length * columns.length;
    copying.tell(`Copied ${figure(count)} ${count === 1 ? 'cell' : 'cells'}`);
  }

  /** The event cannot wait for an answer, so it is raised again. `navigator.clipboard` is missing over plain HTTP. */
  private async copyWhole(key: string, tokens: string[], columns: number[]): Promise<void> {
    this.copying.tell('Fetching the whole values…');
    this.whole = { key, cells: await this.copying.fetchWhole(tokens, columns) };
    this.copying.tell('The whole values have arrived: copy again');
    if (this.body.contains(document.activeElement)) document.execCommand('copy');
  }
}

function areWhole(rows: Cell[][]): rows is (string | null)[][] {
  return rows.flat().every((cell) => cell === null || typeof cell === 'string');
}

function fieldOf(cell: string | null, isText: boolean): string {
  const text = isText ? asSpreadsheetText(cell ?? '') : (cell ?? '');
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
