// The change that an event makes to one table.

import type { TableSchema } from '../../../core/typed/schema.ts';
import { nullable, showName } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { same, type Value } from '../../../core/values/value.ts';
import { showDeclaration, showNames, showText } from '../../messages.ts';
import { Fault } from '../../readers/nested/datum.ts';
import { ABSENT, type IsTwin, matchNames } from '../../readers/nested/matcher.ts';
import type { PartialRow } from '../log.ts';
import { type ColumnDecoder, columnDecoder, markingUnfit } from './decode.ts';
import type { RowEffect, StandIn } from './effects.ts';
import { type ChangeEvent, isObject, type Side } from './events.ts';
import { type FieldSchema, fieldsOf } from './schemas.ts';
import { isStandIn } from './substitutes.ts';

const KINDS = { c: 'insert', r: 'insert', u: 'update', d: 'delete', t: 'truncate' } as const;
export const WHOLE_ROWS =
  'have the source send whole old rows (`REPLICA IDENTITY FULL` in PostgreSQL, `binlog_row_image=FULL` in MySQL), or keep a copy of the table, with a key';

/** Where the columns are among the fields of a row. */
interface FieldLayout {
  readonly names: readonly string[];
  readonly schema: unknown;
  readonly positions: readonly number[];
  readonly fields: readonly (FieldSchema | undefined)[];
  readonly decoders: readonly ColumnDecoder[];
}

/** Whether events must carry whole old rows. A remote table, or one without a key, cannot look them up. */
export function needsWholeRows({ remote, key }: TableSchema): boolean {
  return remote === true || key.length === 0;
}

export function showTable({ name }: TableSchema): string {
  return name.split('.').map(showName).join('.');
}

export class PartialOldRow extends Failure {
  constructor(
    readonly table: TableSchema,
    { code, message, hint }: Failure,
  ) {
    super(code, message, hint);
  }
}

/** The names under which a table's events may come. */
export function namesOf({ name, source }: TableSchema): string[] {
  const given = source?.options.table;
  return given === undefined ? [name.slice(name.indexOf('.') + 1), name] : [given];
}

export function takes(table: TableSchema, event: ChangeEvent): boolean {
  return namesOf(table).some((name) => event.isOf(name));
}

export class ChangeDecoder {
  readonly needsWholeRows: boolean;
  private readonly names: readonly string[];
  private readonly layouts: Partial<Record<Side, FieldLayout>> = {};

  /** With `keyWillDo`, the caller remembers the rows, so that a remote table's old ones can be looked up too. */
  constructor(
    readonly table: TableSchema,
    private readonly keyWillDo: boolean,
    private readonly isTwin: IsTwin,
  ) {
    this.names = namesOf(table);
    this.needsWholeRows = needsWholeRows(table);
  }

  takes(event: ChangeEvent): boolean {
    return this.names.some((name) => event.isOf(name));
  }

  /** The effect of an event of this table. The caller fills in `origin` and `mayRepeat`. */
  change(event: ChangeEvent): RowEffect {
    const { table } = this;
    const { place } = event;
    const kind = KINDS[event.op];
    try {
      const after = kind === 'insert' || kind === 'update' ? this.after(event) : null;
      const before = kind === 'update' || kind === 'delete' ? this.before(event) : null;
      const standIn = before ? this.standIn(event, before, after) : undefined;
      return { table, kind, before, after, place, origin: '', mayRepeat: false, standIn };
    } catch (error) {
      throw error instanceof Fault ? Fault.at(error, place) : error;
    }
  }

  /** Undefined stands for a value that `before` lacks. */
  oldValues(event: ChangeEvent): PartialRow {
    const row = isObject(event.payload.before) ? event.payload.before : {};
    const { positions, decoders } = this.layout(row, event, 'before');
    const raws = Object.values(row);
    const isLacking = (at: number, i: number) => raws[at] == null && !this.table.columns[i].type.nullable;
    try {
      return positions.map((at, i) => (isLacking(at, i) ? undefined : decoders[i](raws[at] ?? null, event, 'before')));
    } catch (error) {
      throw error instanceof Fault ? Fault.at(error, event.place) : error;
    }
  }

  private after(event: ChangeEvent): PartialRow {
    const row = event.payload.after;
    if (!isObject(row))
      throw this.failure(event, 'bad-event', 'has no row in `after`', 'correct the line or remove it');
    const { positions, decoders, names } = this.layout(row, event, 'after');
    const raws = Object.values(row);
    const { columns, key, source } = this.table;
    const values = positions.map((at, i) => {
      if (at !== ABSENT) return decoders[i](raws[at], event, 'after');
      const { name, type } = columns[i];
      if (type.nullable) return null;
      if (source?.options.rejects) return decoders[i](null, event, 'after');
      const problem = `has no field ${showText(name)}; it has ${showNames(names) || 'none'}`;
      throw this.failure(
        event,
        'missing-column',
        problem,
        `to allow that, declare ${showDeclaration(name, nullable(type))}`,
      );
    });
    for (const i of key) {
      if (values[i] === undefined) values[i] = this.oldKey(event)[i];
    }
    return values;
  }

  private before(event: ChangeEvent): PartialRow | null {
    if (this.needsWholeRows) {
      try {
        return this.wholeOldRow(event);
      } catch (error) {
        if (!(error instanceof Failure && error.code === 'partial-row')) throw error;
        if (!this.keyWillDo) throw new PartialOldRow(this.table, error);
      }
    }
    return event.op === 'u' && event.payload.before == null ? null : this.oldKey(event);
  }

  private oldKey(event: ChangeEvent): PartialRow {
    const row = isObject(event.payload.before) ? event.payload.before : {};
    const { positions, decoders } = this.layout(row, event, 'before');
    const raws = Object.values(row);
    const { columns, key } = this.table;
    const values: (Value | undefined)[] = columns.map(() => undefined);
    for (const i of key) {
      const raw = raws[positions[i]] ?? null;
      if (raw !== null) values[i] = decoders[i](raw, event, 'before');
      if (values[i] !== undefined) continue;
      const hint = "declare the key that the source's table has, or have the source send whole old rows";
      throw this.failure(
        event,
        'partial-row',
        `has no value for the key ${showText(columns[i].name)} in \`before\``,
        hint,
      );
    }
    return values;
  }

  /** A connector fills columns that it was not given with zeros and defaults. This notes an old key that looks so. */
  private standIn(event: ChangeEvent, before: PartialRow, after: PartialRow | null): StandIn | undefined {
    const { key, source } = this.table;
    if (source?.options.before === 'full' || (this.needsWholeRows && !before.includes(undefined))) return undefined;
    const row = event.payload.before as object;
    const { positions, fields, decoders } = this.layout(row, event, 'before');
    const raws = Object.values(row);
    const isMadeUp = (i: number) => isStandIn(raws[positions[i]], fields[i]);
    // A value that the new row has too is real.
    const doubted = key.filter((i) => isMadeUp(i) && !(after && same(before[i] as Value, after[i] as Value)));
    if (doubted.length === 0) return undefined;
    const valueAt = (at: number, i: number) => (isMadeUp(i) ? undefined : decoders[i](raws[at], event, 'before'));
    return { column: doubted[0], given: doubted.length === key.length ? positions.map(valueAt) : null };
  }

  private wholeOldRow(event: ChangeEvent): PartialRow {
    const { columns, key, source } = this.table;
    const { before: row, after } = event.payload;
    const lacks = (what: string) =>
      this.failure(event, 'partial-row', `does not carry the whole old row: ${what}`, WHOLE_ROWS);
    if (!isObject(row)) throw lacks('it has no `before`');
    if (event.source.connector === 'postgresql' && source?.options.before !== 'full') {
      const hint = "set `REPLICA IDENTITY FULL` on the source's table, and promise so with the option `before: 'full'`";
      throw this.failure(
        event,
        'partial-row',
        'is from the PostgreSQL connector, which may invent the old values',
        hint,
      );
    }
    const { positions, decoders } = this.layout(row, event, 'before');
    const raws = Object.values(row);
    return positions.map((at, i) => {
      const { name, type } = columns[i];
      // A field that is missing is null only if the source had no such column, which the rest of the event must bear out.
      const isLeftOut =
        at === ABSENT &&
        (isObject(after) ? this.layout(after, event, 'after').positions[i] !== ABSENT : raws.length <= key.length);
      const raw = raws[at] ?? null;
      const mayBeNull = type.nullable || source?.options.rejects;
      const value = isLeftOut || (raw === null && !mayBeNull) ? undefined : decoders[i](raw, event, 'before');
      if (value === undefined) throw lacks(`\`before\` has no value for ${showText(name)}`);
      return value;
    });
  }

  private layout(row: object, event: ChangeEvent, side: Side): FieldLayout {
    const names = Object.keys(row);
    const { schema } = event;
    const last = this.layouts[side];
    if (last && last.schema === schema && same(last.names, names)) return last;
    const positions = this.positionsIn(names);
    const schemas = fieldsOf(fieldsOf(schema).get(side));
    const written = this.table.columns.map(({ name }, i) => names[positions[i]] ?? name);
    const fields = written.map((field) => schemas.get(field));
    const strict = written.map((field, i) => columnDecoder(this.table, i, field, fields[i], this.isTwin));
    const decoders = this.table.source?.options.rejects ? strict.map(markingUnfit) : strict;
    this.layouts[side] = { names, schema, positions, fields, decoders };
    return this.layouts[side];
  }

  private positionsIn(names: readonly string[]): number[] {
    const { columns } = this.table;
    const positions = [
      ...matchNames(
        columns.map(({ name }) => name),
        names,
        this.isTwin,
      ),
    ];
    for (const [i, { formerNames = [] }] of columns.entries()) {
      for (const name of formerNames) {
        const [at] = matchNames([name], names);
        if (positions[i] === ABSENT && !positions.includes(at)) positions[i] = at;
      }
    }
    return positions;
  }

  private failure({ place, op }: ChangeEvent, code: string, problem: string, hint: string): Failure {
    return new Failure(code, `${place}: this ${KINDS[op]} of ${showTable(this.table)} ${problem}`, hint);
  }
}
