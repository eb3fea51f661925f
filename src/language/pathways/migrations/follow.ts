// Before a statement goes to a database, the declarations follow what has happened to that database's catalog.
import { isDatabase, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { Catalog } from '../../checker/catalog/catalog.ts';
import { type HistoryEntry, isKeyOf } from '../../checker/catalog/history.ts';
import { isOutline } from '../../checker/catalog/outlines.ts';
import { descendantsOf, qualified, splitName, upstreamOf } from '../../checker/catalog/schema-graph.ts';
import { MAIN, PRESENT } from '../../checker/catalog/schemas.ts';
import { withOnlyOption } from '../../checker/catalog/source-options.ts';
import type { CatalogComparison, ComparisonRequest } from '../../checker/context/host.ts';
import { noteLeftOut } from '../../checker/run/left-out.ts';
import { awaitsStep, forget, isAbout, presentName } from '../../checker/run/remembering.ts';
import type { Run } from '../../checker/run/run.ts';
import { namesReached } from '../../checker/run/scripts.ts';
import { sameWords } from '../../checker/run/unchanged.ts';
import type { Location } from '../../syntax/ast.ts';
import { formerPlaces } from './former-names.ts';
import { migrate } from './migrate.ts';
import { databaseKey, inferenceOf, Migration } from './steps.ts';

/** A table that follows a database. A schema that follows one is given as its name and a dot. */
type Follower = Pick<TableSchema, 'name' | 'remote'> & { readonly source: Source };

export class MigrationFollower {
  /** The databases that this run has compared. A run is checked before it reads anything, so once is enough. */
  private readonly compared = new Set<string>();
  /** The followers from earlier runs. Those that this run declares have only just been described. */
  private readonly followers: readonly Follower[];

  constructor(private readonly run: Run) {
    const schemas = followingSchemas(run.atStart).map(({ name, source }) => ({ name: qualified(name, ''), source }));
    this.followers = run.host.compareCatalog ? [...followingTables(run.atStart), ...schemas] : [];
  }

  /** Follows the sources that the run's current statement will read. */
  async beforeStatement(): Promise<void> {
    const { run, followers } = this;
    const { statement } = run.current;
    if (followers.length === 0) return;
    if (statement.kind === 'schema' && statement.body.kind === 'source') this.takeBackDropped(statement.name.text);
    for (const { source } of followers.filter(readBy(run))) {
      if (!this.compared.has(databaseKey(source))) await this.follow(source);
    }
  }

  /** A poll never brings back a table that the user dropped, but declaring its schema again does. */
  private takeBackDropped(schema: string): void {
    const { history } = this.run.catalog;
    forget(this.run, (it) => it.kind === 'dropped' && it.schema === schema);
    if (this.run.catalog.history !== history) this.compared.clear();
  }

  private async follow(source: Source): Promise<void> {
    const { run } = this;
    const { catalog } = run;
    const isOwn = (it: { source: Source }) => databaseKey(it.source) === databaseKey(source);
    const [tables, schemas] = [followingTables(catalog).filter(isOwn), followingSchemas(catalog).filter(isOwn)];
    // Steps that somebody has written for a migration come first.
    if (tables.some(({ name }) => awaitsStep(run, ...splitName(catalog.schemas, name)))) return;
    this.compared.add(databaseKey(source));
    const places = tables.map((it) => [...formerPlaces(catalog, it).values()].flatMap(({ names = [] }) => names));
    const request = { source, tables, formerPlaces: places, schemas };
    const comparison = tables.length + schemas.length > 0 && (await this.compare(request));
    if (!comparison) return;

    const schemaOf = ({ name }: TableSchema) => splitName(catalog.schemas, name)[0];
    const holders = new Set([...tables.map(schemaOf), ...schemas.map(({ name }) => name)]);
    const migrations = new Map(Array.from(holders, (name) => [name, new Migration(catalog, name)]));
    const pairs = tables.map((table, i) => [table, comparison.counterparts[i]] as const);
    // A table gets its former name back before the one that the source has renamed to it can take that name.
    for (const [table, counterpart] of pairs.sort(
      ([, a], [, b]) => (b.successors?.size ?? 0) - (a.successors?.size ?? 0),
    ))
      migrations.get(schemaOf(table))?.follow(table, counterpart, isEditedAhead(run, table));
    for (const [i, { name, source }] of schemas.entries())
      migrations.get(name)?.gain(withOnlyOption(comparison.offered[i], source), source);
    run.seeAsOf(PRESENT);
    migrate(run, [...migrations.values()]);
    for (const migration of migrations.values()) noteAllLeftOut(run, migration);
  }

  /** Asks the database. If that fails, only a statement that surely needs it fails here. Others fail when they read. */
  private async compare(request: ComparisonRequest): Promise<CatalogComparison | undefined> {
    const { run } = this;
    try {
      return await run.host.compareCatalog?.(request);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const { kind, span } = run.current.statement;
      if (kind === 'poll' || kind === 'refresh' || kind === 'reload') run.reportFailure(error, span);
      return undefined;
    }
  }
}

function noteAllLeftOut(run: Run, { schema, found, leftOut }: Migration): void {
  if (leftOut) noteLeftOut(run, schema, null, leftOut);
  for (const [name, source] of found) {
    const table = run.catalog.declarations.tables.get(qualified(schema, name));
    if (table && inferenceOf(run.catalog, table).columns) noteLeftOut(run, schema, name, source.leftOut ?? []);
  }
}

function followingTables({ declarations }: Catalog): (TableSchema & Follower)[] {
  return [...declarations.tables.values()].filter((it): it is TableSchema & Follower => isDatabase(it.source));
}

function followingSchemas({ schemas }: Catalog): Follower[] {
  return [...schemas.definitions.values()].flatMap((it) =>
    it.kind === 'base' && it.source && isDatabase(it.source) ? { ...it, source: it.source } : [],
  );
}

/** Whether the run's current statement goes to the source of a table. */
function readBy(run: Run): (table: Follower) => boolean {
  const { statement } = run.current;
  const { schemas, views } = run.catalog;
  const at = (locations: readonly (Location | null)[]) => (table: Follower) =>
    locations.some((it) => it?.path.text === table.source.path && it.env === table.source.env);
  switch (statement.kind) {
    case 'table':
      return at([statement.source]);
    case 'schema': {
      const { body } = statement;
      if (body.kind === 'union') return () => false;
      return at(
        body.kind === 'source' ? [body.source] : body.tables.map((it) => (it.kind === 'table' ? it.source : null)),
      );
    }
    case 'poll':
    case 'refresh':
    case 'reload': {
      const name = statement.table && (presentName(run, statement.table.text) ?? '');
      const upstream = upstreamOf(schemas, name ?? '');
      return (table) => name === null || table.name === name || upstream.has(splitName(schemas, table.name)[0]);
    }
    case 'verify':
      return ({ remote }) => remote === true;
    case 'view': {
      const old = views.get(statement.name.text);
      return old && sameWords(old, statement.span) ? () => false : namesRemote(run);
    }
    case 'print':
    case 'assert':
    case 'export':
    case 'insert':
    case 'upsert':
    case 'update':
    case 'delete':
      return namesRemote(run);
    case 'explain':
    case 'let':
    case 'history':
    case 'drop':
    case 'policy':
    case 'pathway':
    case 'template':
    case 'publish':
    case 'unpublish':
    case 'materialize':
    case 'evolve':
    case 'begin':
    case 'commit':
    case 'rollback':
    case 'error':
      return () => false;
  }
}

/** Whether the statement names a remote table. This goes by its words, so it may say yes too often. */
function namesRemote({ catalog, current: item }: Run): (table: Follower) => boolean {
  let names: Set<string> | undefined;
  return ({ remote, name }) => {
    if (!remote) return false;
    names ??= namesReached(catalog, item, false);
    const [schema, own] = splitName(catalog.schemas, name);
    return [schema === MAIN ? own : schema, ...descendantsOf(catalog.schemas, schema)].some((it) => names?.has(it));
  };
}

/** Whether the run goes on to declare the table in other words than those that the warehouse took. */
function isEditedAhead(run: Run, { name }: TableSchema): boolean {
  const { history, schemas } = run.catalog;
  const declarations = [run.current, ...run.declarationsAhead(name)].filter(
    ({ statement }) => statement.kind === 'table' && statement.name.text === name,
  );
  if (declarations.length === 0) return false;
  const isOwn = (it: HistoryEntry, key: string) =>
    it.kind === 'table' && !isOutline(key) && isAbout(run, it, ...splitName(schemas, name));
  const taken = [...history.filter(isOwn).keys()];
  return taken.length > 0 && declarations.some(({ key }) => !taken.some((it) => isKeyOf(it, key)));
}
