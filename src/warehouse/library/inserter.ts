// Inserts plain objects by writing their fields straight to the cells of a row.
//
// This one loop serves every table. Code written for a table would be a seventh quicker, but V8 takes as long to compile
// it as that saves on a million rows.
import { interned, plainDigits, type ScalarForm, scalarForm } from '../../core/conversions/host-scalars.ts';
import { fixedScale, type Type } from '../../core/typed/type.ts';
import { atIndex } from '../../core/values/failure.ts';
import { tuning } from '../../engine/state/build-threshold.ts';
import type { Column } from '../../engine/state/column.ts';
import type { Table } from '../../engine/state/table.ts';
import { insertEach } from '../tables/bulk.ts';
import type { StoredTable } from '../tables/stored-table.ts';
import type { RowReader } from './row-reader.ts';

const [OTHER, INT, DECIMAL, TEXT] = [0, 1, 2, 3];

class Field {
  readonly name: string;
  readonly form: number;
  readonly scale: number;
  readonly read: ScalarForm['read'];
  /** Its place in the order in which fields last came. */
  rank: number;

  constructor(
    name: string,
    readonly type: Type,
    readonly position: number,
  ) {
    this.name = interned(name);
    this.scale = fixedScale(type) ?? 0;
    this.form = type.kind === 'int' ? INT : type.kind === 'string' ? TEXT : this.scale > 0 ? DECIMAL : OTHER;
    this.read = scalarForm(type).read;
    this.rank = position;
  }
}

export class Inserter {
  private readonly order: Field[] = [];
  private readonly fields = new Map<string, Field>();

  /** `reader` takes the objects that are unusual, and says what is wrong with them. */
  constructor(private readonly reader: RowReader) {
    const { columns } = reader.schema;
    for (const [i, { name, type }] of columns.entries()) {
      this.order.push(new Field(name, type, i));
      this.fields.set(name, this.order[i]);
    }
  }

  one(stored: StoredTable, input: unknown): void {
    const table = stored.rows;
    const row = table.open();
    try {
      this.write(table, row, input);
    } catch (error) {
      table.free(row);
      throw error;
    }
    if (table.admit(row)) return;
    const values = table.values(row);
    table.free(row);
    throw stored.repeatedKey(values);
  }

  /** Gives false, doing nothing, if the rows are better inserted one at a time. */
  all(stored: StoredTable, inputs: readonly unknown[]): boolean {
    if (inputs.length < tuning.leastBlock) return false;
    insertEach(stored, inputs, this, atIndex);
    return true;
  }

  /** The row must be open. */
  write(table: Table, row: number, input: unknown): void {
    if (typeof input === 'object' && input !== null && this.writeFields(table.columns, row, input as never)) return;
    for (const column of table.columns) column.vacate(row);
    table.store(row, this.reader.row(input));
  }

  /** Gives false at the first thing that is unusual. Inside `for … in`, reading a field is quick however many hidden classes the objects have. */
  private writeFields(columns: readonly Column[], row: number, input: Record<string, unknown>): boolean {
    const { order } = this;
    let rank = 0;
    for (const name in input) {
      const given = input[name];
      if (rank === order.length || (order[rank].name !== name && !this.bringTo(rank, name))) return false;
      const field = order[rank++];
      const { form } = field;
      const column = columns[field.position];
      let cell = -1;
      if (typeof given === 'string') {
        if (form === DECIMAL) cell = plainDigits(given, field.scale) ?? -1;
        else if (form === TEXT && column.intake?.addRepeat(row, given)) continue;
      } else if (form === INT && typeof given === 'number' && (given | 0) === given) cell = given | 0;
      if (cell >= 0) column.put(row, cell);
      else {
        const value = field.read(given);
        if (value === null && (given !== null || !field.type.nullable)) return false;
        column.fill(row, value);
      }
    }
    return rank === order.length || (rank > 0 && this.writeMissing(columns, row, input, rank));
  }

  private bringTo(rank: number, name: string): boolean {
    const { order } = this;
    const field = this.fields.get(name);
    if (!field || field.rank < rank) return false;
    order[field.rank] = order[rank];
    order[rank].rank = field.rank;
    order[rank] = field;
    field.rank = rank;
    return true;
  }

  private writeMissing(columns: readonly Column[], row: number, input: Record<string, unknown>, from: number): boolean {
    const { order } = this;
    for (let rank = from; rank < order.length; rank++) {
      const { name, type, position } = order[rank];
      if (!type.nullable || name in input) return false;
      columns[position].set(row, null);
    }
    return true;
  }
}
