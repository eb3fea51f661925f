// Declarations from the catalog: columns, keys and references.

import { samePresentType } from '../../../core/typed/join.ts';
import type { Reference, Source } from '../../../core/typed/schema.ts';
import { showName, showType } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { isChosen, showLocation, withoutChoice } from '../../location.ts';
import type { SourceColumn } from '../../readers/format.ts';
import type { SchemaTable } from '../../readers/schema.ts';
import type { Use } from '../index.ts';
import {
  type Attribute,
  keyOf,
  listedRelations,
  positionOf,
  qualifiedName,
  type Relation,
  refuseOtherKinds,
  relationsByOid,
  relationsNamed,
  relationsSpelled,
} from './catalog.ts';
import { Connection } from './connection.ts';
import { findPublication, type Publication } from './publication.ts';
import { obstacleTo } from './readiness.ts';
import { canRead, naturalType } from './types.ts';

/** Types whose values PostgreSQL finds equal just when iql does, in groups that compare so with each other too. */
const COMPARABLE = [
  ['int2', 'int4', 'int8', 'numeric'],
  ['text', 'varchar'],
  ...['bpchar', 'uuid', 'enum', 'bytea', 'bool', 'date', 'timestamp', 'timestamptz', 'oid'].map((base) => [base]),
];

/** Parents first. With a `table` option it is only that table, whose references name theirs as `schema.table`. */
export function describePostgresSchema(source: Source, use: Use = {}): Promise<SchemaTable[]> {
  return Connection.using(source, async (connection) => {
    const describer = await Describer.of(connection, source, use.isStored);
    const { table } = source.options;
    if (table === undefined) {
      const tables = describer.parentsFirst(source, await allRelations(connection, source), use.isRemote);
      // A foreign key holds at the source, but not once the row that it refers to is set aside.
      return source.options.rejects ? tables.map((it) => ({ ...it, references: [] })) : tables;
    }
    const [relation] = await relationsNamed(connection, source, [table]);
    const targets = await relationsByOid(
      connection,
      relation.foreignKeys.map(({ target }) => target),
    );
    return [
      describer.tableOf(source, relation, new Map(targets.map((it) => [it.oid, it])), qualifiedName, use.isRemote),
    ];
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
  if (canRead(attribute, type)) return;
  const message = `column ${showName(name)} of ${sqlName} is ${attribute.shownType}, which cannot be read as ${showType(type)}`;
  throw new Failure('column-type', message, `declare it as ${showType(naturalType(attribute))}`);
}

/** Those that a `schema … from` takes: of the search path, or of any schema if `tables` names them with that. */
export async function chosenRelations(connection: Connection, source: Source): Promise<Relation[]> {
  const { table, tables = table === undefined ? undefined : [table] } = source.options;
  const all = tables ? await relationsSpelled(connection, tables) : await listedRelations(connection);
  const found = all.filter((it) => it !== undefined);
  const names = (it: Relation) => [qualifiedName(it), it.sqlName, ...(it.isVisible ? [it.name] : [])];
  return found.filter((it, i) => found.indexOf(it) === i && it.attributes.length > 0 && isChosen(source, ...names(it)));
}

async function allRelations(connection: Connection, source: Source): Promise<Relation[]> {
  const relations = await chosenRelations(connection, source);
  const twin = relations.find((it, i) => relations.findIndex(({ name }) => name === it.name) < i);
  if (twin) {
    const message = `\`tables\` names two tables that are called ${showName(twin.name)}`;
    throw new Failure('repeated-table', message, 'give each a schema of its own');
  }
  const isTable = (name: string) => relations.some((it) => [it.name, qualifiedName(it), it.sqlName].includes(name));
  const others = source.options.tables?.filter((name) => !isTable(name)) ?? [];
  if (others.length > 0) await refuseOtherKinds(connection, source, others);
  if (relations.length > 0 || source.options.tables) return relations;
  const hint = "name the tables of another schema, as in `with (tables: ['sales.orders'])`";
  throw new Failure('missing-table', `${showLocation(source)} has no table in its search path`, hint);
}

/** Turns relations into tables, without the columns that the warehouse could not follow. */
export class Describer {
  private constructor(
    private readonly user: string,
    private readonly publication: Publication | null,
    private readonly isStored: boolean,
  ) {}

  static async of(connection: Connection, { options }: Source, isStored = false): Promise<Describer> {
    const named = isStored && options.publication !== undefined;
    const publication = named ? await findPublication(connection, options.publication) : null;
    return new Describer(await connection.user(), publication, isStored);
  }

  /** A reference that would close a circle of tables is left out. */
  parentsFirst(source: Source, relations: readonly Relation[], isRemote = false): SchemaTable[] {
    const waiting = new Map(relations.map((relation) => [relation.oid, relation]));
    const placed = new Map<number, Relation>();
    const tables: SchemaTable[] = [];
    const visit = (oid: number): void => {
      const relation = waiting.get(oid);
      if (!relation) return;
      waiting.delete(oid);
      for (const { target } of relation.foreignKeys) visit(target);
      placed.set(oid, relation);
      tables.push(this.tableOf(source, relation, placed, ({ name }) => name, isRemote));
    };
    for (const { oid } of relations) visit(oid);
    return tables;
  }

  tableOf(
    source: Source,
    whole: Relation,
    targets: ReadonlyMap<number, Relation>,
    nameOf: (target: Relation) => string,
    isRemote = false,
  ): SchemaTable {
    const relation = this.followable(whole);
    const references = relation.foreignKeys.flatMap(({ target: oid, from, to }): Reference[] => {
      const found = targets.get(oid);
      const target = found && this.followable(found);
      const key = target ? keyOf(target) : [];
      if (!target || key.length !== to.length) return [];
      const parents = key.map((position) => target.attributes[position]);
      const columns = parents.map(({ number }) => positionOf(relation, from[to.indexOf(number)]));
      const holds = columns.every(
        (position, i) => position >= 0 && areAlike(relation.attributes[position], parents[i]),
      );
      return holds ? [{ columns, table: nameOf(target) }] : [];
    });
    const own = withoutChoice(source);
    const leftOut = whole.attributes.flatMap((it) =>
      relation.attributes.includes(it) ? [] : { name: it.name, reason: this.whyNot(whole, it) as string },
    );
    const obstacle = this.obstacleTo(relation, source, isRemote);
    return {
      name: relation.name,
      source: { ...own, options: { ...own.options, table: qualifiedName(relation) } },
      columns: relation.attributes.map(columnOf),
      key: keyOf(relation),
      references,
      ...(leftOut.length > 0 && { leftOut }),
      ...(obstacle && { obstacle }),
    };
  }

  /** A table of which no column could be followed keeps them all, and then has an obstacle. */
  private followable(relation: Relation): Relation {
    const attributes = relation.attributes.filter((attribute) => this.whyNot(relation, attribute) === null);
    return attributes.length > 0 ? { ...relation, attributes } : relation;
  }

  private whyNot({ oid, sqlName }: Relation, { name, isGenerated, isReadable }: Attribute): string | null {
    if (!isReadable) return `the user may not read it; its owner can run: GRANT SELECT ON ${sqlName} TO ${this.user};`;
    if (this.isStored && isGenerated) return 'it is generated, so the log has no value for it; compute it in a view';
    const columns = this.publication?.tables.get(oid)?.columns;
    return columns && !columns.includes(name) ? 'the publication does not list it' : null;
  }

  private obstacleTo(relation: Relation, source: Source, isRemote: boolean): string | null {
    if (!this.isStored) {
      const grant = `its owner can run: GRANT SELECT ON ${relation.sqlName} TO ${this.user};`;
      return isDenied(relation) ? `the user may not read it; ${grant}` : null;
    }
    const obstacle = obstacleTo(relation, source, this.publication, isRemote, this.user);
    return obstacle && `${obstacle.problem}; the database's owner can run: ${obstacle.sql}`;
  }
}

export function isDenied({ isReachable, attributes }: Relation): boolean {
  return !isReachable || !attributes.some(({ isReadable }) => isReadable);
}

/** Whether values that PostgreSQL finds equal arrive equal. Types such as `citext`, and some collations, break that. */
function areAlike(child: Attribute, parent: Attribute): boolean {
  return (
    COMPARABLE.some((bases) => bases.includes(child.base) && bases.includes(parent.base)) &&
    [child, parent].every(({ isDeterministic }) => isDeterministic) &&
    samePresentType(naturalType(child), naturalType(parent))
  );
}

function columnOf(attribute: Attribute): SourceColumn {
  return { name: attribute.name, type: naturalType(attribute), inferred: true };
}
