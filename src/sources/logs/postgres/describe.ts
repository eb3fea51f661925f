// Declarations from the catalog: columns, keys and references.
import { samePresentType } from '../../../core/join.ts';
import type { Reference, Source } from '../../../core/schema.ts';
import { showName, showType } from '../../../core/type.ts';
import { Failure } from '../../../runtime/failure.ts';
import type { SourceColumn } from '../../format.ts';
import { showLocation } from '../../location.ts';
import type { SchemaTable } from '../../schema.ts';
import {
  type Attribute,
  listedRelations,
  qualifiedName,
  type Relation,
  relationsByOid,
  relationsNamed,
} from './catalog.ts';
import { Connection } from './connection.ts';
import { canRead, naturalType } from './types.ts';

/** Parents first. With a `table` option it is only that table, whose references name theirs as `schema.table`. */
export function describePostgresSchema(source: Source): Promise<SchemaTable[]> {
  return Connection.using(source, async (connection) => {
    const { table } = source.options;
    if (table === undefined) return parentsFirst(source, await allRelations(connection, source));
    const [relation] = await relationsNamed(connection, source, [table]);
    const targets = await relationsByOid(
      connection,
      relation.foreignKeys.map(({ target }) => target),
    );
    return [tableOf(source, relation, new Map(targets.map((it) => [it.oid, it])), qualifiedName)];
  });
}

/** The declared columns, and with `inferRest` the table's others after them. */
export function describePostgresTable(
  source: Source,
  declared: readonly SourceColumn[],
  inferRest: boolean,
): Promise<SourceColumn[]> {
  return Connection.using(source, async (connection) => {
    const { table } = source.options;
    const [relation, other] = await (table === undefined
      ? allRelations(connection, source)
      : relationsNamed(connection, source, [table]));
    if (other) {
      const hint = `name one, as in \`with (table: '${qualifiedName(relation)}')\``;
      throw new Failure('missing-table', `${showLocation(source)} has several tables`, hint);
    }
    for (const column of declared) checkDeclared(relation, column);
    const rest = relation.attributes.filter(({ name }) => inferRest && !declared.some((it) => it.name === name));
    return [...declared, ...rest.map(columnOf)];
  });
}

function checkDeclared({ sqlName, attributes }: Relation, { name, type }: SourceColumn): void {
  const attribute = attributes.find((it) => it.name === name);
  if (!attribute) {
    const hint = `its columns are ${attributes.map((it) => showName(it.name)).join(', ')}`;
    throw new Failure('missing-column', `${sqlName} has no column ${showName(name)}`, hint);
  }
  if (canRead(naturalType(attribute), type)) return;
  const message = `column ${showName(name)} of ${sqlName} is ${attribute.shownType}, which cannot be read as ${showType(type)}`;
  throw new Failure('column-type', message, `declare it as ${showType(naturalType(attribute))}`);
}

async function allRelations(connection: Connection, source: Source): Promise<Relation[]> {
  const relations = (await listedRelations(connection)).filter(({ attributes }) => attributes.length > 0);
  if (relations.length > 0) return relations;
  const hint = "name a table of another schema, as in `with (table: 'sales.orders')`";
  throw new Failure('missing-table', `${showLocation(source)} has no table in its search path`, hint);
}

/** A reference that would close a circle of tables is left out. */
function parentsFirst(source: Source, relations: readonly Relation[]): SchemaTable[] {
  const waiting = new Map(relations.map((relation) => [relation.oid, relation]));
  const placed = new Map<number, Relation>();
  const tables: SchemaTable[] = [];
  function visit(oid: number): void {
    const relation = waiting.get(oid);
    if (!relation) return;
    waiting.delete(oid);
    for (const { target } of relation.foreignKeys) visit(target);
    placed.set(oid, relation);
    tables.push(tableOf(source, relation, placed, ({ name }) => name));
  }
  for (const { oid } of relations) visit(oid);
  return tables;
}

function tableOf(
  source: Source,
  relation: Relation,
  targets: ReadonlyMap<number, Relation>,
  nameOf: (target: Relation) => string,
): SchemaTable {
  const references = relation.foreignKeys.flatMap(({ target: oid, from, to }): Reference[] => {
    const target = targets.get(oid);
    const key = target ? keyOf(target) : [];
    if (!target || key.length !== to.length) return [];
    const parents = key.map((position) => target.attributes[position]);
    const columns = parents.map(({ number }) => positionOf(relation, from[to.indexOf(number)]));
    const holds = columns.every((position, i) => position >= 0 && areAlike(relation.attributes[position], parents[i]));
    return holds ? [{ columns, table: nameOf(target) }] : [];
  });
  return {
    name: relation.name,
    source: { ...source, options: { ...source.options, table: qualifiedName(relation) } },
    columns: relation.attributes.map(columnOf),
    key: keyOf(relation),
    references,
  };
}

/** Whether values that PostgreSQL finds equal arrive equal. Padding and types such as `citext` break that. */
function areAlike(child: Attribute, parent: Attribute): boolean {
  const bases = [child.base, parent.base];
  if (bases.includes('other') || (bases.includes('bpchar') && child.shownType !== parent.shownType)) return false;
  return samePresentType(naturalType(child), naturalType(parent));
}

function columnOf(attribute: Attribute): SourceColumn {
  return { name: attribute.name, type: naturalType(attribute), inferred: true };
}

function keyOf(relation: Relation): number[] {
  return (relation.key ?? []).map((number) => positionOf(relation, number)).sort((a, b) => a - b);
}

function positionOf({ attributes }: Relation, number: number): number {
  return attributes.findIndex((attribute) => attribute.number === number);
}
