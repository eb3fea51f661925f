import type { Cell, Row } from '../grid/grid.ts';
import { type Archive, damaged } from './archive.ts';
import { cellOf, type Stored } from './cells.ts';
import { columnLetters, MAX_COLUMNS, MAX_ROWS, positionOf } from './notation.ts';
import { GENERAL } from './styles.ts';
import type { Workbook } from './workbook.ts';
import { type Attributes, isStringPiece, type Visitor, visiting } from './xml.ts';

export const MAX_SHEET_BYTES = 2 ** 32;

/** The rows that are not empty, in batches. A row's line is its number in the sheet. */
export async function* sheetRows(
  archive: Archive,
  workbook: Workbook,
  sheet: string,
  progress?: (share: number) => void,
): AsyncIterable<Row[]> {
  const reader = new SheetReader(archive, workbook);
  for await (const _ of visiting(archive, workbook.sheets.get(sheet) as string, reader, MAX_SHEET_BYTES, progress)) {
    if (reader.rows.length > 0) yield reader.rows.splice(0);
  }
}

class SheetReader implements Visitor {
  readonly rows: Row[] = [];
  private line = 0;
  private position = -1;
  private cells: Cell[] = [];
  private isEmpty = true;
  private stored: Stored | null = null;
  /** The text of the cell's `is`. Some writers repeat it in a `v`. */
  private inline: string | undefined;

  constructor(
    private readonly archive: Archive,
    private readonly workbook: Workbook,
  ) {}

  open(name: string, attributes: Attributes, parent: string | undefined): void {
    if (name === 'c' && parent === 'row') {
      const { r, s, t = 'n' } = attributes;
      this.position = this.next(this.position, r ? positionOf(r) : this.position + 1, MAX_COLUMNS - 1);
      const style = this.workbook.styles[Number(s ?? 0)] ?? GENERAL;
      this.stored = { type: t, style, isFormula: false, content: undefined };
      this.inline = undefined;
    } else if (name === 'row' && parent === 'sheetData') {
      this.line = this.next(this.line, Number(attributes.r ?? this.line + 1), MAX_ROWS);
      this.position = -1;
      this.cells = [];
      this.isEmpty = true;
    }
  }

  close(name: string, text: string, parents: readonly string[]): void {
    const { stored } = this;
    if (!stored) {
      if (name === 'row' && parents.at(-1) === 'sheetData' && !this.isEmpty)
        this.rows.push({ line: this.line, cells: this.cells });
    } else if (name === 'c') this.endCell(stored);
    else if (name === 'f') stored.isFormula = true;
    else if (name === 'v') stored.content = text;
    else if (isStringPiece(name, parents)) this.inline = (this.inline ?? '') + text;
  }

  private readonly place = () => columnLetters(this.position) + this.line;

  private endCell(stored: Stored): void {
    stored.content = stored.type === 'inlineStr' ? (this.inline ?? stored.content) : (stored.content ?? this.inline);
    const cell = cellOf(stored, this.workbook, this.place);
    this.stored = null;
    if (!cell) return;
    this.cells[this.position] = cell;
    this.isEmpty &&= !stored.style.isQuoted && !cell.text.trim();
  }

  private next(previous: number, given: number, most: number): number {
    if (Number.isInteger(given) && given > previous && given <= most) return given;
    throw damaged(this.archive.file, `after row ${this.line}, a row or cell is out of order or outside the sheet`);
  }
}
