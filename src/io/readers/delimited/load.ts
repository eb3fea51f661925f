import { fixedScale } from '../../../core/typed/type.ts';
import { POINT } from '../../../core/values/numeral.ts';
import type { Value } from '../../../core/values/value.ts';
import { TextPool } from '../../../engine/state/utf8-text.ts';
import { atRow, setAside } from '../../rejects.ts';
import type { Projection } from '../assembly.ts';
import { sighting } from '../cells/cells.ts';
import { ColumnReader } from '../cells/column-reader.ts';
import { unsettled } from '../cells/convention.ts';
import type { Input } from '../format.ts';
import { positionsOf } from '../headers.ts';
import { HeldRows } from './held-rows.ts';
import type { Layout } from './layout.ts';
import { loadingCode } from './plain-cells.ts';
import { compilePlainRows, type PlainRows } from './plain-rows.ts';
import { DataRows } from './rows.ts';
import type { Survey } from './survey.ts';

/** Turns the rows of one file into values. */
export class Loader {
  private readonly rows: DataRows;
  private readonly row: Projection['row'];
  private readonly readers: readonly ColumnReader[];
  private readonly values: Value[];
  private readonly texts = new TextPool();
  private readonly plainRows: PlainRows | null;

  constructor(
    private readonly input: Input,
    private readonly layout: Layout,
    { columns, row }: Projection,
  ) {
    this.row = row;
    this.rows = new DataRows(layout, input, input.reject);
    this.readers = positionsOf(layout, columns).map((cell, i) => {
      // A recorder's rows go straight into a table, which takes texts as bytes.
      const undecoded = input.recorder && this.texts;
      return new ColumnReader(columns[i], cell, input.options, input.tally?.of(columns[i]), undecoded);
    });
    this.values = columns.map(() => null);
    const { readers } = this;
    const code = () => loadingCode(readers, layout.header.names.length);
    const held = new HeldRows(columns.length, this.texts, input.recorder, (values, line) => this.emit(values, line));
    const takeRows = compilePlainRows(layout, input, code, { readers, held });
    this.plainRows =
      takeRows &&
      ((cells) => {
        const count = takeRows(cells);
        held.flush();
        return count;
      });
  }

  /** One pass suffices unless a cell can be read in two ways before its column has shown which. */
  async load(survey: Survey): Promise<void> {
    for await (const _ of this.rows.chunks(() => this.readers.map((reader) => reader.knowledge()))) {
      let stuck = this.loadRows();
      while (stuck) {
        await this.settle(stuck, survey);
        stuck = this.loadRow() ?? this.loadRows();
      }
    }
    await this.rows.finish();
  }

  /** Stops at a row that needs a choice, and gives the reader that needs it. */
  private loadRows(): ColumnReader | null {
    while (this.rows.next()) {
      if (this.rows.missingAbove > 0) this.loadMissing();
      const stuck = this.loadRow();
      if (stuck) return stuck;
      this.rows.takePlain(this.plainRows);
    }
    return null;
  }

  private loadRow(): ColumnReader | null {
    const { readers, values } = this;
    const { cells } = this.rows;
    this.texts.size = 0;
    try {
      for (let i = 0; i < readers.length; i++) {
        const value = readers[i].read(cells);
        if (value === undefined) return readers[i];
        values[i] = value;
      }
    } catch (error) {
      setAside(error, this.input.reject);
      return null;
    }
    this.emit(values, cells.line);
    return null;
  }

  /** In a file of one column, each empty line above the current row is a null. */
  private loadMissing(): void {
    if (!this.readers[0]?.column.type.nullable) return;
    const { missingAbove, cells } = this.rows;
    for (let line = cells.line - missingAbove; line < cells.line; line++) {
      this.values[0] = null;
      this.emit(this.values, line);
    }
  }

  private emit(values: Value[], line: number): void {
    try {
      this.row(values);
    } catch (error) {
      setAside(atRow(`${this.layout.file.name}:${line}`, error), this.input.reject);
    }
  }

  private async settle(reader: ColumnReader, survey: Survey): Promise<void> {
    const { convention, column, cell } = reader;
    const seen = sighting(this.rows.cells, cell);
    // In a file of commas, `"1,234"` has a thousands mark if its type has no room for three decimals.
    const isGrouped = this.layout.separator === ',' && seen.text.includes(',') && (fixedScale(column.type) ?? 3) < 3;
    const choice = reader.open & ((await survey.choice(convention, this.layout, cell)) || (isGrouped ? POINT : 0));
    if (!choice) throw unsettled(convention, reader.open, column.name, seen);
    reader.open = choice;
  }
}
