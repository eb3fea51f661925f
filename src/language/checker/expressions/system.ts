import { viewOrigins } from '../../../core/lineage/columns.ts';
import { constant } from '../../../core/typed/build.ts';
import type { Expr, ReadSystem } from '../../../core/typed/expr.ts';
import {
  BOOL,
  bag,
  type CollectionType,
  INT,
  nullable,
  record,
  STRING,
  TIMESTAMP,
  type Type,
} from '../../../core/typed/type.ts';
import { sortBag } from '../../../core/values/collections.ts';
import { listedSteps, showConstruct } from '../../pathways/shapes/show.ts';
import { constructsOf } from '../../pathways/shapes/tables.ts';
import { sourceShape } from '../../pathways/shapes.ts';
import type { Name } from '../../syntax/ast.ts';
import { type Catalog, SYSTEM } from '../catalog/catalog.ts';
import { descriptionRows } from '../catalog/descriptions.ts';
import { MAIN } from '../catalog/schemas.ts';
import type { Checker } from '../context/checker.ts';
import { type Scope, UNKNOWN_VALUE } from '../context/meaning.ts';
import { listedNames, quoted } from '../context/wording.ts';

const SYSTEM_TABLES = new Map<string, (catalog: Catalog) => Expr>([
  filledAtRunTime('tables', { name: STRING, rows: INT, bytes: INT }),
  filledAtRunTime('views', { name: STRING, rows: INT, bytes: INT, incremental: BOOL }),
  filledAtRunTime('tests', { name: STRING, blocking: BOOL, failures: INT }),
  filledAtRunTime('adaptations', {
    view: STRING,
    method: STRING,
    read: bagOf({ table: STRING, rows: INT }),
    shipped: INT,
  }),
  filledAtRunTime('auxiliary', { table: STRING, views: bag(STRING), columns: bag(STRING), rows: INT, bytes: INT }),
  filledAtRunTime('sources', {
    name: STRING,
    state: STRING,
    position: nullable(STRING),
    last_read: nullable(TIMESTAMP),
    behind_bytes: nullable(INT),
    error: nullable(STRING),
  }),
  filledAtRunTime('publications', {
    name: STRING,
    destination: STRING,
    table: STRING,
    state: STRING,
    position: nullable(STRING),
    last_written: nullable(TIMESTAMP),
    error: nullable(STRING),
  }),
  filledAtRunTime('queues', { table: STRING, waiting: INT }),
  filledAtRunTime('rejects', {
    table: STRING,
    place: STRING,
    column: nullable(STRING),
    text: nullable(STRING),
    reason: STRING,
  }),
  ['columns', systemColumns],
  ['constructs', systemConstructs],
  ['descriptions', systemDescriptions],
  ['steps', systemSteps],
]);

function bagOf(columns: Record<string, Type>): CollectionType {
  return bag(record(Object.keys(columns), Object.values(columns)));
}

function filledAtRunTime(name: ReadSystem['name'], columns: Record<string, Type>): [string, () => Expr] {
  const read: ReadSystem = { kind: 'system', name, type: bagOf(columns) };
  return [name, () => read];
}

/** Like `constructs` and `steps`, this table depends on the catalog alone, and so is a constant. */
function systemColumns({ declarations }: Catalog): Expr {
  const rows = [...viewOrigins(declarations.views.values())].flatMap(([view, origins]) =>
    origins.flatMap(({ column, sources }) => sources.map((source) => [view.name, column, source.name, source.column])),
  );
  return constant(bagOf({ view: STRING, column: STRING, table: STRING, source: STRING }), sortBag(rows));
}

function systemDescriptions(catalog: Catalog): Expr {
  return constant(bagOf({ name: STRING, column: nullable(STRING), text: STRING }), sortBag(descriptionRows(catalog)));
}

export function isSystemSchema(name: Name, scope: Scope): boolean {
  return name.text === SYSTEM && !scope.locals.has(SYSTEM);
}

export function readSystemTable(checker: Checker, schema: Name, table: Name, { globals }: Scope): Expr {
  const { reporter, observations, catalog } = checker;
  const names = [...SYSTEM_TABLES.keys()];
  observations?.useWord(table, 'table', names);
  const found = SYSTEM_TABLES.get(table.text)?.(catalog);
  if (found) {
    if (found.kind === 'constant') checker.described ??= catalog;
    observations?.of(table)?.means(found);
    if (globals && !globals.relations.has(SYSTEM))
      globals.relations.set(SYSTEM, { ...schema.span, end: table.span.end });
    return found;
  }
  const advice = reporter.suggest(table, names) ?? { hint: `its tables are ${listedNames(names)}` };
  const message = `the schema \`system\` has no table ${quoted(table.text)}`;
  reporter.report({ code: 'unknown-table', span: table.span, message, ...advice });
  return UNKNOWN_VALUE;
}

function systemConstructs(catalog: Catalog): Expr {
  const rows = [MAIN, ...catalog.schemas.definitions.keys()].flatMap((schema) =>
    [...sourceShape(catalog, schema, true)].flatMap(([name, table]) =>
      [null, ...constructsOf(table)].map((attribute) => [schema, showConstruct(name, attribute)]),
    ),
  );
  return constant(bagOf({ schema: STRING, construct: STRING }), sortBag(rows));
}

function systemSteps({ schemas, derived }: Catalog): Expr {
  const rows = [...schemas.definitions.values()].flatMap((definition) =>
    definition.kind === 'pathway'
      ? listedSteps(derived.get(definition.name)?.applied ?? []).map(({ verb, construct }, i) => [
          definition.pathway,
          i + 1,
          verb,
          construct,
        ])
      : [],
  );
  return constant(bagOf({ pathway: STRING, position: INT, verb: STRING, construct: STRING }), sortBag(rows));
}
