// Chooses and names the columns in which rows are shown.
import { field } from '../../typed/build.ts';
import type { Expr, Variable } from '../../typed/expr.ts';
import { descendants } from '../../typed/traverse.ts';
import { isCollection, showName } from '../../typed/type.ts';
import { isGroup } from '../comprehensions.ts';
import { bare, type Column, type Generator, type Part } from './search.ts';

/** Of a row without a key, so many fields are shown besides those that were compared. */
const LEADING_FIELDS = 6;

/** A text that is equal for the same field of the same variable. Null for anything that is computed. */
export function pathOf(expr: Expr): string | null {
  if (expr.kind === 'widen') return pathOf(expr.of);
  if (expr.kind !== 'field') return expr.kind === 'variable' ? String(expr.id) : null;
  const path = pathOf(expr.of);
  return path && `${path}.${expr.index}`;
}

export function fieldName(expr: Expr): string | null {
  if (expr.kind === 'widen') return fieldName(expr.of);
  const name = expr.kind === 'field' && expr.of.type.kind === 'struct' && expr.of.type.names?.[expr.index];
  return name ? showName(name) : null;
}

/** What to call a part of `element`: by its field if it is one, and else so that it cannot be taken for one. */
export function partName({ of, name }: Part, element: Variable): string {
  const own = bare(of(element));
  return pathOf(own) === null ? `computed ${name}` : (fieldName(own) ?? name);
}

/** The single values in a value, at any depth of its tuples and records. */
export function leavesOf(value: Expr, name = 'value'): Column[] {
  const { type } = value;
  if (type.kind !== 'struct') return isCollection(type) ? [] : [{ name, value }];
  return type.fields.flatMap((_, i) =>
    leavesOf(field(value, i), type.names ? showName(type.names[i]) : `column${i + 1}`),
  );
}

export function leading(columns: readonly Column[]): Column[] {
  return columns.map((column, i) => ({ ...column, isHidden: i >= LEADING_FIELDS }));
}

/** The columns of a generator's rows. Those are shown that identify a row, or that any of `compared` uses. */
export function columnsOf({ variable, source, keyNames }: Generator, compared: readonly Expr[]): Column[] {
  if (isGroup(source)) {
    const key = field(variable, 0);
    if (!keyNames || keyNames.length === 1) return leavesOf(key, showName(keyNames?.[0] ?? 'key'));
    return keyNames.flatMap((name, i) => leavesOf(field(key, i), showName(name)));
  }
  const used = new Set(compared.flatMap((expr) => [...descendants(expr)].map(pathOf)));
  const key = source.kind === 'table' ? source.table.key : [];
  return leavesOf(variable, showName(variable.name)).map((column, i) => {
    const identifies = key.length > 0 ? key.includes(i) : i < LEADING_FIELDS;
    return { ...column, isHidden: !identifies && !used.has(pathOf(column.value)) };
  });
}

/** Adds the computed ones among `values`, and lends the others' names to fields that have none. */
export function withValues(columns: readonly Column[], values: readonly Column[]): Column[] {
  const all = [...columns];
  for (const { name, value } of values) {
    const path = pathOf(value);
    const at = path === null ? -1 : all.findIndex((column) => pathOf(column.value) === path);
    if (at < 0) all.push({ name, value });
    else all[at] = { name: fieldName(value) ? all[at].name : name, value: all[at].value };
  }
  return all;
}

/** What a message calls a collection. `written` is the script's text for it. */
export function sourceName(source: Expr, written: string): string {
  if (source.kind === 'table') return source.table.name;
  if (source.kind === 'view') return source.view.name;
  return source.kind === 'widen' ? sourceName(source.of, written) : written;
}
