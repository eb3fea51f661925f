// What an evolution of a base schema does to its stored tables.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { struct } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { type Column, isLive, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import type { AlteredTable } from '../../../core/typed/statement.ts';
import { tablesUnder } from '../../../core/typed/traverse.ts';
import { nullable } from '../../../core/typed/type.ts';
import { qualified } from '../../checker/catalog/schema-graph.ts';
import type { Attribute, SchemaShape, TableShape } from '../../checker/catalog/schemas.ts';
import { withColumnsRenamed } from '../../checker/catalog/source-options.ts';
import { quoted } from '../../checker/context/wording.ts';
import { carryPolicies, type Successor } from '../../checker/run/policy-upkeep.ts';
import type { Run } from '../../checker/run/run.ts';
import { refuseRemote } from '../../checker/statements/sources.ts';
import { spellName } from '../../syntax/source-text.ts';
import { select } from '../shapes/tables.ts';
import { inPlace } from './in-place.ts';

export interface Reshaping {
  /** The tables that need new storage, each with a query for its rows. */
  readonly filled: { table: TableSchema; rows: Expr }[];
  readonly altered: AlteredTable[];
  /** Each table that there was before and has changed, with what it is now. */
  readonly successors: { former: TableSchema; table: TableSchema }[];
  /** The former names of the tables that changed or went. */
  readonly changed: string[];
  readonly lines: string[];
}

/** A table after the evolution, as yet without references. */
interface Remade extends Successor {
  readonly former: TableSchema | undefined;
  /** A query for its rows, or null if it keeps its storage. */
  readonly rows: Expr | null;
  readonly cells: AlteredTable['cells'];
}

/** Puts the tables of `after` into the catalog in place of those of `before`. */
export function reshape(
  run: Run,
  schema: string,
  [before, after]: readonly [SchemaShape, SchemaShape],
  sourceOf: (name: string, origin: TableSchema | undefined) => Source | null,
  span: Span,
): Reshaping {
  const start = run.catalog;
  const made = [...after].flatMap(([name, shape]) => {
    const source = sourceOf(name, shape.origin);
    const isAsItWas = shape === before.get(name) && source === shape.origin?.source;
    return isAsItWas ? [] : (remade(run, schema, name, shape, source, span) ?? []);
  });
  const successors = new Map(made.flatMap((it) => (it.former ? [[it.former.name, it] as const] : [])));
  const changed = [...before].flatMap(([name, shape]) =>
    after.get(name) === shape && !successors.has(qualified(schema, name)) ? [] : [qualified(schema, name)],
  );
  const { filled, altered, lines }: Omit<Reshaping, 'changed' | 'successors'> = { filled: [], altered: [], lines: [] };
  const carried = (former: TableSchema) => carriedReferences(former, changed, successors, lines);
  let tables = start.declarations.tables.deleteAll(changed);
  for (const table of tables.values()) {
    if (table.references.some((reference) => changed.includes(reference.table)))
      tables = tables.set(table.name, { ...table, references: carried(table) });
  }
  for (const { table: bare, former, rows, cells } of made) {
    const table = former ? { ...bare, references: carried(former) } : bare;
    tables = tables.set(table.name, table);
    if (rows) filled.push({ table, rows });
    else if (former && columnIds(former) !== columnIds(table)) altered.push({ former, table, cells });
  }
  run.change({ declarations: { ...run.catalog.declarations, tables } });
  carryPolicies(run, start, changed, successors, span);
  const pairs = made.flatMap(({ former, table }) =>
    former ? [{ former, table: tables.get(table.name) ?? table }] : [],
  );
  return { filled, altered, successors: pairs, changed, lines };
}

/** Null, after a report, if the shape cannot be stored. */
function remade(
  run: Run,
  schema: string,
  name: string,
  shape: TableShape,
  source: Source | null,
  span: Span,
): Remade | null {
  const { origin, children } = shape;
  const attributes = inKeyOrder(shape);
  const key = (shape.keys ?? []).map((value) => attributes.findIndex((attribute) => attribute.value === value));
  if (key.includes(-1) || attributes.length === 0) {
    refuseUnnamed(run, name, shape, key.indexOf(-1), span);
    return null;
  }
  const { keptIds, cells } = (origin && inPlace({ ...shape, attributes }, origin, source)) ?? {};
  // The id of a column that goes is never given again, since views are shared by the ids that they read.
  let lastTableId = Math.max(run.catalog.lastTableId, ...(origin && keptIds ? origin.columns.map(({ id }) => id) : []));
  const columns = attributes.map(({ name: label, value, stored, column }, i) => ({
    id: keptIds ? (keptIds[i] ?? ++lastTableId) : i,
    name: label,
    type: key.includes(i) ? nullable(stored ?? value.type, false) : (stored ?? nullable(value.type)),
    ...(column?.inferred && (hasSameFormat(source, origin?.source) || isLive({ source })) && { inferred: true }),
    ...(column && source && namesBefore(column, label)),
  }));
  const definition = run.catalog.schemas.definitions.get(schema);
  const isRemote = origin ? origin.remote : definition?.kind === 'base' && definition.remote && !run.host.keepsCopies;
  const newNames = new Map(attributes.flatMap(({ name: label, column }) => (column ? [[column.name, label]] : [])));
  const table = {
    id: origin && keptIds ? origin.id : ++lastTableId,
    name: qualified(schema, name),
    columns,
    key,
    references: [],
    source: source && withColumnsRenamed(source, newNames),
    ...(children && { children }),
    ...(origin?.infers && { infers: origin.infers }),
    ...(isRemote && isLive({ source }) && { remote: true as const }),
  };
  run.change({ lastTableId });
  const rows = keptIds ? null : select(shape, struct(attributes.map(({ value }) => value)));
  const unkept = rows && [...tablesUnder(rows).values()].find(({ remote }) => remote);
  if (unkept) refuseComputing(run, table, unkept, span);
  else if (origin?.remote && !table.remote) refuseRemote(run, span);
  const places = attributes.map(({ column }) => (origin && column ? origin.columns.indexOf(column) : -1));
  return { table, places, former: origin, rows, cells };
}

/** Types that were inferred from one format are kept for another, as if they were declared. */
function hasSameFormat(a: Source | null, b: Source | null | undefined): boolean {
  const formatOf = ({ path, options }: Source) => options.format ?? /\.\w+$/.exec(path)?.[0];
  return !!a && !!b && formatOf(a) === formatOf(b);
}

/** The references that still have their columns and target. Each of the others adds a line to the report. */
function carriedReferences(
  former: TableSchema,
  changed: readonly string[],
  successors: ReadonlyMap<string, Successor>,
  lines: string[],
): TableSchema['references'] {
  const places = successors.get(former.name)?.places;
  return former.references.flatMap((reference) => {
    const columns = reference.columns.map((column) => places?.indexOf(column) ?? column);
    const target = changed.includes(reference.table) ? successors.get(reference.table)?.table.name : reference.table;
    if (target && !columns.includes(-1)) return [{ columns, table: target }];
    lines.push(`the reference from ${quoted(former.name)} to ${quoted(reference.table)} has gone`);
    return [];
  });
}

export function columnIds({ columns }: TableSchema): string {
  return columns.map(({ id }) => id).join();
}

/** `position` is that of a key column without a name. */
function refuseUnnamed(run: Run, table: string, { keys, attributes }: TableShape, position: number, span: Span): void {
  const fault = attributes.length === 0 ? 'no columns' : 'one without a name';
  const parts = keys && keys.length > 1 ? keys.map((_, i) => `k${i + 1}`) : ['k'];
  const [own, pattern] = [spellName(table), parts.length > 1 ? `{${parts.join(', ')}}` : 'k'];
  let label = parts.length > 1 ? `id${position + 1}` : 'id';
  while (attributes.some(({ name }) => name === label)) label += '_';
  const step = `add <<${own},${label}>> [{${parts.join(', ')}, ${parts[Math.max(position, 0)]}} | ${pattern} <- <<${own}>>]`;
  run.report({
    code: 'unnamed-key',
    span,
    message: `a stored table must name its key columns, but ${quoted(table)} would have ${fault}`,
    hint: `name one with a step such as \`${step}\``,
  });
}

function namesBefore({ name, formerNames = [] }: Column, now: string): Pick<Column, 'formerNames'> {
  const names = [name, ...formerNames].filter((former) => former !== now);
  return names.length > 0 ? { formerNames: names } : {};
}

function refuseComputing(run: Run, table: TableSchema, remote: TableSchema, span: Span): void {
  run.report({
    code: 'invalid-evolution',
    span,
    message: `these steps would compute the rows of ${quoted(table.name)} from the remote table ${quoted(remote.name)}, of which no copy is kept`,
    hint: 'a remote table can be renamed, and its columns renamed, extended and contracted; for more, declare it again, or use a view or a pathway',
  });
}

/** A stored key follows the order of the columns, so this moves the key's attributes into the key's order. */
function inKeyOrder({ attributes, keys }: TableShape): readonly Attribute[] {
  const naming = (keys ?? []).flatMap((key) => attributes.find(({ value }) => value === key) ?? []);
  return naming.reduceRight((ordered, attribute, i) => {
    const [place, next] = [ordered.indexOf(attribute), ordered.indexOf(naming[i + 1])];
    return next >= 0 && next < place ? ordered.toSpliced(place, 1).toSpliced(next, 0, attribute) : ordered;
  }, attributes);
}
