// What an evolution of a base schema does to its stored tables.

import { struct } from '../../core/build.ts';
import type { Expr } from '../../core/expr.ts';
import { type Column, isLive, type Source, type TableSchema } from '../../core/schema.ts';
import { tablesUnder } from '../../core/traverse.ts';
import { nullable } from '../../core/type.ts';
import type { Span } from '../../diagnostics/diagnostic.ts';
import { carryPolicies, type Successor } from '../statements/policy-upkeep.ts';
import type { Run } from '../statements/run.ts';
import { refuseRemote } from '../statements/sources.ts';
import { quoted } from '../wording.ts';
import { qualified } from './graph.ts';
import type { Attribute, SchemaShape, TableShape } from './model.ts';
import { ofStored, select } from './tables.ts';

export interface Reshaping {
  /** The tables that need new storage, with their rows. */
  readonly filled: { table: TableSchema; rows: Expr }[];
  /** Those that keep their storage, but gain null columns or lose some. */
  readonly altered: { former: TableSchema; table: TableSchema }[];
  /** The former names of the tables that changed or went. */
  readonly changed: string[];
  readonly lines: string[];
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
  let { lastTableId } = start;
  const old = start.declarations.tables;
  const definition = start.schemas.definitions.get(schema);
  const isRemoteSchema = definition?.kind === 'base' && definition.remote && !run.host.keepsCopies;
  /** By their former names. */
  const successors = new Map<string, Successor>();
  const made: { table: TableSchema; rows: Expr | null }[] = [];
  for (const [name, shape] of after) {
    const { origin } = shape;
    const source = sourceOf(name, origin);
    if (shape === before.get(name) && source === origin?.source) continue;
    const attributes = inKeyOrder(shape);
    const key = (shape.keys ?? []).map((value) => attributes.findIndex((attribute) => attribute.value === value));
    if (key.includes(-1) || attributes.length === 0) {
      const message = `a stored table must name its key columns, but ${quoted(name)} would have ${attributes.length === 0 ? 'no columns' : 'one without a name'}`;
      run.report({
        code: 'unnamed-key',
        span,
        message,
        hint: `name one with a step such as \`add <<${name},id>> [{k, k} | k <- <<${name}>>]\``,
      });
      continue;
    }
    const keptIds = origin && idsInPlace(shape, attributes, origin);
    // The id of a column that goes is never given again, since views are shared by the ids that they read.
    if (keptIds) lastTableId = Math.max(lastTableId, ...origin.columns.map(({ id }) => id));
    const columns = attributes.map(({ name: label, value, stored, column }, i) => ({
      id: keptIds ? (keptIds[i] ?? ++lastTableId) : i,
      name: label,
      type: key.includes(i) ? nullable(stored ?? value.type, false) : (stored ?? nullable(value.type)),
      ...(column?.inferred && source === origin?.source && { inferred: true }),
      ...(column && isLive({ source }) && namesBefore(column, label)),
    }));
    const { children } = shape;
    const table = {
      id: keptIds ? origin.id : ++lastTableId,
      name: qualified(schema, name),
      columns,
      key,
      references: [],
      source,
      ...(children && { children }),
      ...((origin ? origin.remote : isRemoteSchema) && isLive({ source }) && { remote: true as const }),
    };
    const rows = keptIds ? null : select(shape, struct(attributes.map(({ value }) => value)));
    const unkept = rows && [...tablesUnder(rows).values()].find(({ remote }) => remote);
    if (unkept) refuseComputing(run, table, unkept, span);
    else if (origin?.remote && !table.remote) refuseRemote(run, span);
    made.push({ table, rows });
    if (origin)
      successors.set(origin.name, {
        table,
        places: attributes.map(({ column }) => (column ? origin.columns.indexOf(column) : -1)),
      });
  }
  const changed = [...before].flatMap(([name, shape]) =>
    after.get(name) === shape && !successors.has(qualified(schema, name)) ? [] : [qualified(schema, name)],
  );
  const lines: string[] = [];
  const carried = (former: TableSchema) => {
    const places = successors.get(former.name)?.places;
    return former.references.flatMap((reference) => {
      const columns = reference.columns.map((column) => places?.indexOf(column) ?? column);
      const target = changed.includes(reference.table) ? successors.get(reference.table)?.table.name : reference.table;
      if (target && !columns.includes(-1)) return [{ columns, table: target }];
      lines.push(`the reference from ${quoted(former.name)} to ${quoted(reference.table)} has gone`);
      return [];
    });
  };
  let tables = old.deleteAll(changed);
  for (const table of tables.values()) {
    if (table.references.some((reference) => changed.includes(reference.table)))
      tables = tables.set(table.name, { ...table, references: carried(table) });
  }
  const formerOf = new Map([...successors].map(([name, { table }]) => [table, old.get(name) as TableSchema]));
  const altered: Reshaping['altered'] = [];
  const filled = made.flatMap(({ table: fresh, rows }) => {
    const former = formerOf.get(fresh);
    const table = former ? { ...fresh, references: carried(former) } : fresh;
    tables = tables.set(table.name, table);
    const idsOf = ({ columns }: TableSchema) => columns.map(({ id }) => id).join();
    if (former && !rows && idsOf(former) !== idsOf(table)) altered.push({ former, table });
    return rows ? [{ table, rows }] : [];
  });
  run.change({ declarations: { ...run.catalog.declarations, tables }, lastTableId });
  carryPolicies(run, start, changed, successors, span);
  return { filled, altered, changed, lines };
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

/** A stored key is in the order of its columns, so an attribute that names it moves up before those of later parts. */
function inKeyOrder({ attributes, keys }: TableShape): readonly Attribute[] {
  const naming = (keys ?? []).flatMap((key) => attributes.find(({ value }) => value === key) ?? []);
  return naming.reduceRight((ordered, attribute, i) => {
    const [place, next] = [ordered.indexOf(attribute), ordered.indexOf(naming[i + 1])];
    return next >= 0 && next < place ? ordered.toSpliced(place, 1).toSpliced(next, 0, attribute) : ordered;
  }, attributes);
}

/** The ids of the columns that stay, if they come first and in order, with the same key, and all others are null. */
function idsInPlace(
  { keys, source }: TableShape,
  attributes: readonly Attribute[],
  origin: TableSchema,
): number[] | null {
  const stored = ofStored(origin);
  if (source !== stored.source || keys !== stored.keys) return null;
  const places = attributes.map(({ value }) => stored.attributes.findIndex((attribute) => attribute.value === value));
  const kept = places.slice(0, places.findLastIndex((place) => place >= 0) + 1);
  const fits = kept.every((place, i) => place > (kept[i - 1] ?? -1) && attributes[i].column === origin.columns[place]);
  return fits && attributes.slice(kept.length).every(({ value }) => isNullAlways(value))
    ? kept.map((place) => origin.columns[place].id)
    : null;
}

function isNullAlways(value: Expr): boolean {
  return value.kind === 'widen' ? isNullAlways(value.of) : value.kind === 'constant' && value.value === null;
}
