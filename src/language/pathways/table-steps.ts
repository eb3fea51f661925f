import { type Collection, constant, each, field, struct } from '../../core/typed/build.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { NULL, nullable, tuple } from '../../core/typed/type.ts';
import type { SchemaShape, Step, StepColumn, TableShape } from '../checker/catalog/schemas.ts';
import { UNKNOWN_VALUE } from '../checker/context/meaning.ts';
import { listed, quoted, typeText } from '../checker/context/wording.ts';
import { rowsFor } from '../checker/expressions/rows.ts';
import { assumingKey } from './declared-keys.ts';
import { showConstruct } from './shapes/show.ts';
import { asBag, asSelection, constructsOf, keyOf, overElements, select, voidOf } from './shapes/tables.ts';
import { ageOf, meeting, type Outcome, type StepContext, widenedTo } from './step-context.ts';

export function addTable(it: StepContext): Outcome {
  const { step, shape } = it;
  const existing = shape.get(step.table);
  if (existing && step.absorbed) return { shape: shape.set(step.table, absorbed(existing, step)), reverse: [] };
  if (existing) return it.refuse('construct-exists', `${it.construct} exists already`);
  const table = step.columns ? withColumns(it, step.columns) : withKeys(it);
  const added = {
    ...table,
    source: it.restoring(table.source),
    since: step.since ?? 0,
    children: step.children,
    lost: step.lost,
  };
  return { shape: shape.set(step.table, added), reverse: [it.reversed(step.columns && { columns: [] })] };
}

/** For an `extend` of a table that now exists: that table is used, with at least the columns that the step declares. */
function absorbed(table: TableShape, { columns = [], since = 0 }: Step): TableShape {
  const declared = columns.map(({ name, type }) => {
    const value = table.attributes.find((attribute) => attribute.name === name)?.value ?? constant(NULL, null);
    return { name, value: table.keys?.includes(value) ? value : meeting(value, type), since };
  });
  const others = table.attributes.filter(({ name }) => !columns.some((column) => column.name === name));
  return {
    ...table,
    since,
    attributes: [...declared, ...others.map((other) => ({ ...other, since: Math.max(other.since, table.since) }))],
  };
}

/** A query that keeps every row of a table shares that table's source, so that its attributes need no join later. */
function over(rows: Collection): { table: TableShape; element: Expr } {
  const selection = asSelection(rows);
  const table = overElements(rows);
  if (!selection || selection.conditions.length > 0) return { table, element: table.row };
  const { source, row, unique, head } = selection;
  return { table: { ...table, source, row, unique }, element: head };
}

function withKeys(it: StepContext): TableShape {
  const { type, query, keyless, place } = it.step;
  const rows = query
    ? it.withQuery(it.shape, (meaning, written) => it.collection(meaning, written))
    : voidOf(type ?? NULL);
  const { table, element } = over(rows);
  const widened = type ? widenedTo(element, type) : element;
  if (!widened && type && place === undefined) {
    const message = `the key of ${it.construct} is declared ${typeText(type)}, but its query gives ${typeText(element.type)}`;
    it.refuse('type-mismatch', message, undefined, query?.text);
  }
  const key = widened ?? element;
  const keys = key.type.kind === 'struct' && !key.type.names ? key.type.fields.map((_, i) => field(key, i)) : [key];
  return { ...table, keys: keyless ? null : keys };
}

function withColumns(it: StepContext, columns: readonly StepColumn[]): TableShape {
  const rows = it.step.query ? rowsOfQuery(it, it.shape, columns) : voidOf(tuple(columns.map(({ type }) => type)));
  const { table, element } = over(rows);
  const attributes = columns.map(({ name, type, since }, i) => {
    const value = field(element, i);
    return { name, value: widenedTo(value, type) ?? value, since: since ?? it.step.since ?? 0, stored: type };
  });
  const key = columns.flatMap((column, i) => (column.key ? i : []));
  const isAssumed = it.declaresKey && rows.type.element.kind === 'struct';
  const source = isAssumed ? assumingKey(it.step.table, table, rows, key) : table.source;
  return { ...table, source, attributes, keys: key.length > 0 ? key.map((i) => attributes[i].value) : null };
}

/** The query's rows, fitted to the columns as by `insert`: records by name, and tuples by position. */
function rowsOfQuery(it: StepContext, shape: SchemaShape, columns: readonly StepColumn[]): Collection {
  return it.withQuery(shape, (meaning, query) => {
    const described = columns.map((column, id) => ({ ...column, id }));
    const schema = { id: 0, name: it.step.table, columns: described, key: [], references: [], source: null };
    const rows = it.collection(meaning, query);
    return asBag(
      (rows.type.element.kind !== 'unknown' && rowsFor(it.checker, schema, rows, query.value)) || UNKNOWN_VALUE,
    );
  });
}

export function renameTable(it: StepContext, table: TableShape): Outcome {
  const { table: old, newName: name = old } = it.step;
  if (it.shape.has(name)) return it.refuse('construct-exists', `${showConstruct(name, null)} exists already`);
  let shape = it.shape.delete(old).set(name, table);
  if (table.children) {
    const renamed = (children?: readonly string[]) => children?.map((child) => (child === old ? name : child));
    shape = shape.map((other) =>
      other.children?.includes(old)
        ? {
            ...other,
            children: renamed(other.children),
            nestings: new Map(
              [...(other.nestings ?? [])].map(([child, pairs]) => [child === old ? name : child, pairs]),
            ),
          }
        : other,
    );
  }
  return { shape, reverse: [it.reversed({ table: name, newName: old })] };
}

export function removeTable(it: StepContext, table: TableShape): Outcome {
  const { step } = it;
  if (step.columns) return removeWhole(it, table);
  const remaining = constructsOf(table).map((name) => showConstruct(step.table, name));
  if (remaining.length > 0) {
    const message = `${it.construct} cannot go while it has ${listed(remaining)}`;
    return it.refuse('has-attributes', message, 'remove them first, or the whole table with the `table` shorthand');
  }
  const shape = it.shape.delete(step.table);
  const result = { shape, reverse: [keysAlone(it, table)] };
  if (!step.query || step.unchecked) return result;
  const restored = it.withQuery(shape, (meaning, query) => it.collection(meaning, query));
  return step.verb === 'delete' ? { ...result, check: it.restoreCheck(select(table, keyOf(table)), restored) } : result;
}

function keysAlone(it: StepContext, table: TableShape): Step {
  return it.reversed({ ...(table.keys ? { type: keyOf(table).type, place: 0 } : { keyless: true }), ...ageOf(table) });
}

function removeWhole(it: StepContext, table: TableShape): Outcome {
  const { step } = it;
  const { attributes, keys, children } = table;
  const naming = (keys ?? []).map((key) => attributes.findIndex(({ value }) => value === key));
  const columns = attributes.map(({ name, value, stored }, i) => ({
    name,
    type: nullable(value.type, stored?.nullable ?? value.type.nullable),
    key: naming.includes(i),
    ...ageOf(attributes[i]),
  }));
  const shape = it.shape.delete(step.table);
  const applied = { ...step, columns };
  const areNamedInOrder = naming.every((place, i) => place > (naming[i - 1] ?? -1));
  if (!step.query && (!areNamedInOrder || columns.length === 0)) {
    const others = columns.map(({ name, type }, place) =>
      it.reversed({
        attribute: name,
        type,
        place,
        ...ageOf(attributes[place]),
        ...(naming.includes(place) && { keyPosition: naming.indexOf(place) }),
      }),
    );
    return { shape, applied, reverse: [keysAlone(it, table), ...others] };
  }
  if (naming.includes(-1)) {
    return it.refuse(
      'unnamed-key',
      `the rows of ${quoted(step.table)} do not hold its whole key`,
      'remove its attributes one by one',
    );
  }
  const result = {
    shape,
    applied,
    reverse: [it.reversed({ columns, ...ageOf(table), ...(children && { children }) })],
  };
  if (!step.query || step.unchecked) return result;
  const restored = rowsOfQuery(it, shape, columns);
  if (step.verb !== 'delete' || restored.type.element.kind === 'unknown') return result;
  const named = (values: readonly Expr[]) =>
    struct(
      values,
      columns.map(({ name }) => name),
    );
  const extent = select(table, named(attributes.map(({ value }) => value)));
  return {
    ...result,
    check: it.restoreCheck(
      extent,
      each('row', restored, (row) => named(columns.map((_, i) => field(row, i)))),
    ),
  };
}
