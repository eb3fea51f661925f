// A request as SQL. Names are quoted, and values are parameters.

import { scalarText } from '../../../core/conversions/text.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import type { Value } from '../../../core/values/value.ts';
import type { Condition } from '../log.ts';
import type { Binding } from './binding.ts';
import { leavesOf, type Part, type Relation, rootOf } from './catalog.ts';
import { quotedName } from './connection.ts';

/** The protocol counts parameters in 16 bits. */
const MOST_PARAMETERS = 30_000;
const WHOLE = ['int2', 'int4', 'int8'];
const TEXTUAL = ['text', 'varchar', 'bpchar', 'uuid', 'enum'];
/** PostgreSQL's text holds neither a zero character nor half a surrogate pair. */
const UNSENDABLE = /[\0\p{Cs}]/u;

export function isSendable(text: string): boolean {
  return !UNSENDABLE.test(text);
}

/** A table's children by inheritance are tables of their own. */
export function rowsOf({ sqlName, isPartitioned }: Relation): string {
  return isPartitioned ? sqlName : `ONLY ${sqlName}`;
}

/**
 * The rows of a relation as `t0`, or those of one of its leaves, up to the end of a `WHERE` clause. The planner sees a
 * partition that was attached after the snapshot, so the rows are held to the leaves that the snapshot's catalog has.
 */
export function rowsWhere(relation: Relation, leaf?: Part): string {
  if (leaf?.isReadable) return `ONLY ${leaf.sqlName} t0 WHERE true`;
  const oids = (leaf ? [leaf] : leavesOf(relation)).map(({ oid }) => oid);
  const test = relation.isPartitioned && rootOf(relation).isReadable ? `t0.tableoid = ANY ('{${oids}}')` : 'true';
  return `${rowsOf(relation)} t0 WHERE ${test}`;
}

/** Selects every row that passes `condition`, and more where PostgreSQL would not compare as iql does. */
export function selection(
  bindingOf: (table: TableSchema) => Binding,
  table: TableSchema,
  columns: readonly number[],
  condition: Condition,
  leaf?: Part,
): { text: string; values: string[] } {
  const values: string[] = [];

  /** With `generous`, a test that is left out counts as passed. The result is never null. */
  function test(part: Condition, binding: Binding, depth: number, generous: boolean): string {
    if (typeof part === 'boolean') return String(part);
    switch (part.kind) {
      case 'all':
      case 'any': {
        const parts = part.parts.map((it) => test(it, binding, depth, generous));
        return `(${parts.join(part.kind === 'all' ? ' AND ' : ' OR ') || part.kind === 'all'})`;
      }
      case 'not':
        return `(NOT ${test(part.part, binding, depth, !generous)})`;
      case 'null':
        return isNull(binding, part.column, depth);
      case 'partner': {
        const other = bindingOf(part.table);
        const pairs = part.columns.map((column, i) => [
          comparable(binding, column, depth),
          comparable(other, other.table.key[i], depth + 1),
        ]);
        if (pairs.flat().includes(null)) return String(generous);
        const tests = [...pairs.map((pair) => pair.join(' = ')), test(part.part, other, depth + 1, generous)];
        return `EXISTS (SELECT FROM ${rowsOf(other.relation)} t${depth + 1} WHERE ${tests.join(' AND ')})`;
      }
      default: {
        const own = comparable(binding, part.column, depth);
        const text = scalarText(part.value, binding.table.columns[part.column].type);
        if (!own || !isSendable(text) || values.length === MOST_PARAMETERS) return String(generous);
        const parameter = `$${values.push(text)}::${parameterType(binding, part.column, part.value)}`;
        return `(NOT ${isNull(binding, part.column, depth)} AND ${own} ${part.kind} ${parameter})`;
      }
    }
  }

  const binding = bindingOf(table);
  const list = columns.map((column) => columnAt(binding, column, 0)).join(', ');
  return {
    text: `SELECT ${list} FROM ${rowsWhere(binding.relation, leaf)} AND ${test(condition, binding, 0, true)}`,
    values,
  };
}

export function columnAt({ attributes }: Binding, column: number, depth: number): string {
  return `t${depth}.${quotedName(attributes[column].name)}`;
}

/** Whether iql reads the value as null. `IS NULL` would also hold for a composite value of nulls. */
function isNull(binding: Binding, column: number, depth: number): string {
  const name = columnAt(binding, column, depth);
  if (binding.table.columns[column].type.kind !== 'float') return `(${name} IS NOT DISTINCT FROM NULL)`;
  return `(${name} IS NULL OR ${name}::text IN ('NaN', 'Infinity', '-Infinity'))`;
}

/** An expression that is ordered just as the column's values are in iql, if there is one. */
export function comparable(binding: Binding, column: number, depth: number): string | null {
  const { base, isArray } = binding.attributes[column];
  const { kind } = binding.table.columns[column].type;
  const name = columnAt(binding, column, depth);
  if (isArray) return null;
  if (kind === 'string')
    return binding.relation.isUnicode && TEXTUAL.includes(base) ? `${name}::text COLLATE "C"` : null;
  return base === 'oid' || base === 'money' || (kind === 'float' && base !== 'float8') ? null : name;
}

export function parameterType({ table, attributes }: Binding, column: number, value: Value): string {
  const { kind } = table.columns[column].type;
  if (kind === 'int' && typeof value === 'number' && WHOLE.includes(attributes[column].base)) return 'int8';
  if (kind === 'int' || kind === 'decimal') return 'numeric';
  return kind === 'float' ? 'float8' : kind === 'string' ? 'text' : kind;
}
