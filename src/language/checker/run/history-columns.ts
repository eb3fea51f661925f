// The columns of a history. They only ever gain in number and in width, so that every stored value stays as it is.

import { type HistoryTable, recordsOf, type Subject } from '../../../core/typed/histories.ts';
import { exactJoin } from '../../../core/typed/join.ts';
import type { Column } from '../../../core/typed/schema.ts';
import { isCollection, nullable, type StructType, TIMESTAMP, type Type } from '../../../core/typed/type.ts';
import type { Step } from '../catalog/schemas.ts';
import { quoted, typeText } from '../context/wording.ts';

export const TIME_COLUMNS = [
  { name: 'since', type: TIMESTAMP },
  { name: 'until', type: nullable(TIMESTAMP) },
];

export interface HistoryColumn {
  name: string;
  type: Type;
  /** As in `HistoryOf`. */
  field: string | null;
  /** Its position in the stored table, or -1 if it is new. */
  readonly place: number;
}

export function fieldsOf(subject: Subject | undefined): Map<string, Type> {
  const record = subject && (recordsOf(subject).type.element as StructType);
  return new Map(record?.names?.map((name, i) => [name, record.fields[i]]));
}

export function withTimeColumns(columns: readonly Omit<Column, 'id'>[]): Column[] {
  return [...columns, ...TIME_COLUMNS].map(({ name, type }, id) => ({ id, name, type }));
}

/** A type that holds the values of both exactly, if there is any. Its records have the fields of both, as a history does. */
function holding(had: Type, now: Type): Type | null {
  const joined = exactJoin(had, now);
  if (joined) return joined;
  const either = had.nullable || now.nullable;
  if (isCollection(had) && isCollection(now)) {
    const element = had.kind === now.kind && holding(had.element, now.element);
    return element ? { ...had, element, nullable: either } : null;
  }
  if (had.kind !== 'struct' || now.kind !== 'struct' || !had.names || !now.names) return null;
  const names = [...new Set([...had.names, ...now.names])];
  const fields = names.map((name) => {
    const [a, b] = [had, now].map((it) => it.fields[it.names?.indexOf(name) ?? -1]);
    return a && b ? holding(a, b) : nullable(a ?? b);
  });
  return fields.every((it) => it !== null) ? { ...had, names, fields, nullable: either } : null;
}

/**
 * The columns that `stored` needs for a subject with these fields, and lines about names that a user would not expect.
 * `reverse` undoes the steps that the subject has taken since. With `renames`, a column follows its field's new name.
 */
export function columnsFor(
  stored: HistoryTable,
  fields: ReadonlyMap<string, Type>,
  reverse: readonly Step[],
  renames: boolean,
): { columns: HistoryColumn[]; lines: string[] } {
  const columns = stored.history.fields.map(
    (field, place): HistoryColumn => ({ ...stored.columns[place], field, place }),
  );
  const lines: string[] = [];
  const tell = (what: string, column: string) =>
    lines.push(`the history ${quoted(stored.name)} keeps ${what} in its column ${quoted(column)}`);
  const isTaken = (name: string) => [...columns, ...TIME_COLUMNS].some((it) => it.name === name);
  const spareName = (name: string): string => {
    let number = 1;
    while (isTaken(`${name}_${number}`) || fields.has(`${name}_${number}`)) number++;
    return `${name}_${number}`;
  };

  for (const { verb, attribute: now, newName: was } of reverse) {
    const renamed = verb === 'rename' && now !== null && columns.find(({ field }) => field === was);
    if (!renamed) continue;
    for (const other of columns) if (other.field === now) other.field = null;
    renamed.field = now;
  }
  for (const column of columns) {
    const { field, place } = column;
    if (field === null || field === stored.history.fields[place] || field === column.name) continue;
    if (renames && !isTaken(field)) column.name = field;
    else tell(quoted(field), column.name);
  }

  for (const [field, type] of fields) {
    const column = columns.find((it) => it.field === field);
    const widened = column && holding(column.type, type);
    if (widened) {
      column.type = widened;
      continue;
    }
    const name = column?.name ?? (isTaken(field) ? spareName(field) : field);
    if (column) {
      Object.assign(column, { name: spareName(name), field: null });
      tell(`the values that ${quoted(field)} had as ${typeText(column.type)}`, column.name);
    } else if (name !== field) tell(quoted(field), name);
    columns.push({ name, type: nullable(type), field, place: -1 });
  }
  for (const column of columns) if (!fields.has(column.field as string)) column.type = nullable(column.type);
  return { columns, lines };
}
