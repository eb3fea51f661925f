// Finds what a migration has made of the tables that follow a database. A name is followed as a SQL client would follow
// it. Only where a name has gone do the catalog's numbers, which the last reading kept, show whether it was renamed.

import type { Source, TableSchema } from '../../../core/typed/schema.ts';
import type { CatalogComparison, ComparisonRequest, Counterpart } from '../../../language/checker/context/host.ts';
import type { Position } from '../log.ts';
import { sourceName } from './binding.ts';
import { leavesOf, qualifiedName, type Relation, relationsByOid, relationsSpelled } from './catalog.ts';
import { Connection } from './connection.ts';
import { chosenRelations, Describer, isDenied } from './describe.ts';
import { removeHarmful } from './own-publication.ts';
import { type Mark, slotPosition } from './position.ts';
import { isAnotherCluster } from './server.ts';
import { familyOf } from './slots.ts';

export function compareCatalog(
  { source, tables, formerPlaces, schemas }: ComparisonRequest,
  position: Position | undefined,
  isStored: boolean,
): Promise<CatalogComparison> {
  const stored = slotPosition(position ?? null);
  return Connection.using(source, async (connection) => {
    // Another cluster gives the same numbers to other things.
    const marks = (
      stored && (await isAnotherCluster(connection, stored)) ? [] : (position?.marks ?? [])
    ) as readonly Mark[];
    const markOf = ({ id }: TableSchema) => marks.find((mark) => mark.table === id);
    // A migration that commits between two of these queries must not be seen by halves.
    await connection.rows('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
    const describer = await Describer.of(connection, source, isStored);
    const named = await relationsSpelled(connection, tables.map(sourceName));
    const unnamed = tables.flatMap((table, i) => (named[i] ? [] : (markOf(table)?.oid ?? [])));
    const moved = unnamed.length > 0 ? await relationsByOid(connection, unnamed) : [];
    const places = formerPlaces.flat();
    const successors = places.length > 0 ? await relationsSpelled(connection, places) : [];
    const offered: Relation[][] = [];
    for (const schema of schemas) offered.push(await chosenRelations(connection, schema.source));
    const relations = [...named, ...moved, ...successors, ...offered.flat()];
    const all = new Map(relations.flatMap((it) => (it ? [[it.oid, it] as const] : [])));

    await connection.rows('COMMIT');
    // The migration may fail the run before any log is opened, and the source's writes must not wait for that to be mended.
    const isUnsafe = [...all.values()].flatMap(leavesOf).some(({ isPublishable }) => !isPublishable);
    if (stored && isUnsafe && source.options.publication === undefined)
      await removeHarmful(connection, familyOf(stored.slot));

    const counterpartOf = (table: TableSchema, relation: Relation | undefined): Counterpart => {
      const mark = markOf(table);
      if (!relation) return { found: null, renamed: new Map() };
      const found = describer.tableOf(table.source as Source, relation, all, qualifiedName, table.remote);
      if (isDenied(relation)) return { found: null, renamed: new Map(), reason: found.obstacle };
      return { found, renamed: mark?.oid === relation.oid ? renamedColumns(table, relation, mark) : new Map() };
    };
    return {
      counterparts: tables.map((table, i) => {
        const own = named[i] ?? moved.find(({ oid }) => oid === markOf(table)?.oid);
        const others = formerPlaces[i].flatMap((place) => {
          const other = successors[places.indexOf(place)];
          return other && other.oid !== own?.oid ? [[place, counterpartOf(table, other)] as const] : [];
        });
        return { ...counterpartOf(table, own), successors: new Map(others) };
      }),
      offered: schemas.map((schema, i) =>
        offered[i].map((relation) => describer.tableOf(schema.source, relation, all, qualifiedName, schema.remote)),
      ),
    };
  });
}

/** For each column whose name has gone from the source, what the same attribute is called now. */
function renamedColumns({ columns }: TableSchema, { attributes }: Relation, mark: Mark): Map<string, string> {
  return new Map(
    columns.flatMap(({ id, name }) => {
      if (attributes.some((attribute) => attribute.name === name)) return [];
      const number = mark.columns.find(([own]) => own === id)?.[1];
      const now = attributes.find((attribute) => attribute.number === number)?.name;
      return now === undefined ? [] : [[name, now] as const];
    }),
  );
}
