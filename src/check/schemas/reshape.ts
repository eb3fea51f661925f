// What an evolution of a base schema does to its stored tables.
import type { Expr } from '../../core/expr.ts';
import type { Source, TableSchema } from '../../core/schema.ts';
import { nullable } from '../../core/type.ts';
import type { Span } from '../../diagnostics/diagnostic.ts';
import { struct } from '../build.ts';
import type { Run } from '../statements/run.ts';
import { quoted } from '../wording.ts';
import { qualified } from './graph.ts';
import type { Attribute, SchemaShape, TableShape } from './model.ts';
import { ofStored, select } from './tables.ts';

export interface Reshaping {
  /** The tables that need new storage, with their rows. A table that was only renamed keeps its own. */
  readonly filled: { table: TableSchema; rows: Expr }[];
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
  let { lastTableId } = run.catalog;
  const old = run.catalog.declarations.tables;
  /** For each former table, what it has become, with the former position of each column. */
  const successors = new Map<string, { table: TableSchema; places: number[] }>();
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
    const isRenamed = !!origin && hasSameCells(attributes, origin);
    const columns = attributes.map(({ name: label, value, stored, column }, i) => ({
      id: isRenamed ? origin.columns[i].id : i,
      name: label,
      type: key.includes(i) ? nullable(stored ?? value.type, false) : (stored ?? nullable(value.type)),
      ...(column?.inferred && source === origin?.source && { inferred: true }),
    }));
    const { children } = shape;
    const table = {
      id: isRenamed ? origin.id : ++lastTableId,
      name: qualified(schema, name),
      columns,
      key,
      references: [],
      source,
      ...(children && { children }),
    };
    made.push({ table, rows: isRenamed ? null : select(shape, struct(attributes.map(({ value }) => value))) });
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
  const filled = made.flatMap(({ table: fresh, rows }) => {
    const former = formerOf.get(fresh);
    const table = former ? { ...fresh, references: carried(former) } : fresh;
    tables = tables.set(table.name, table);
    return rows ? [{ table, rows }] : [];
  });
  run.change({ declarations: { ...run.catalog.declarations, tables }, lastTableId });
  return { filled, changed, lines };
}

/** A stored key is in the order of its columns, so the attributes that name it must stand in its order. */
function inKeyOrder({ attributes, keys }: TableShape): Attribute[] {
  const naming = (keys ?? []).flatMap((key) => attributes.find(({ value }) => value === key) ?? []);
  const waiting = [...naming];
  return attributes.map((attribute) => (naming.includes(attribute) ? (waiting.shift() as Attribute) : attribute));
}

function hasSameCells(attributes: readonly Attribute[], origin: TableSchema): boolean {
  const stored = ofStored(origin).attributes;
  return attributes.length === stored.length && attributes.every(({ value }, i) => value === stored[i].value);
}
