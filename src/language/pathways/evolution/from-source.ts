// `schema S from …`: a base schema whose tables are those that its source has.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { isDatabase, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { evolutionsSince, followTable, stepsOn, withoutStepsOn } from '../../checker/catalog/evolutions.ts';
import { outlineKey, sourceOutline } from '../../checker/catalog/outlines.ts';
import { childrenOf, qualified, splitName } from '../../checker/catalog/schema-graph.ts';
import type { SchemaDefinition } from '../../checker/catalog/schemas.ts';
import { withOnlyOption } from '../../checker/catalog/source-options.ts';
import type { FoundTable } from '../../checker/context/host.ts';
import { listedNames, quoted, stringLiteral } from '../../checker/context/wording.ts';
import { noteLeftOut } from '../../checker/run/left-out.ts';
import { withoutOrphanPolicies } from '../../checker/run/policy-upkeep.ts';
import { awaitsStep, forget, isAbout, noteDeclaration, recall } from '../../checker/run/remembering.ts';
import type { Run } from '../../checker/run/run.ts';
import { sameSchemaDefinition } from '../../checker/run/unchanged.ts';
import { readAroundSteps, withFound } from '../../checker/statements/evolved-tables.ts';
import { keepsReferencesTo } from '../../checker/statements/references.ts';
import { checkSource, keyWithOptions } from '../../checker/statements/sources.ts';
import { type FormerTable, tablesBeforeSteps } from '../../checker/statements/steps-at-source.ts';
import { putTable } from '../../checker/statements/tables.ts';
import type { Location, Name } from '../../syntax/ast.ts';
import { shapeNow } from '../shapes.ts';

export function putDefinition(run: Run, definition: SchemaDefinition): void {
  const { schemas } = run.catalog;
  run.change({ schemas: { ...schemas, definitions: schemas.definitions.set(definition.name, definition) } });
}

/** Sets the definition of a base schema, and says whether that changed anything. */
export function putBase(run: Run, name: Name, definition: SchemaDefinition): boolean {
  const old = run.catalog.schemas.definitions.get(name.text);
  if (old && run.keepsUnchanged && sameSchemaDefinition(old, definition)) return false;
  putDefinition(run, definition);
  run.setName(name.text, { kind: 'relation', declared: name });
  return true;
}

/** Declaring it again in the same words undoes no evolution: its tables keep their shape, and those that went stay away. */
export async function declareFromSource(run: Run, name: Name, location: Location, folder: string, remote?: true) {
  const { span } = run.current.statement;
  const schema = name.text;
  const key = keyWithOptions(run, run.current.key, location);
  const taken = recall(run, key, outlineKey(schema, sourceOutline(location)));
  const { schemas, declarations } = run.catalog;
  const old = schemas.definitions.get(schema);
  const present = taken && old?.kind === 'base' ? old.source : null;
  const epoch = present && taken ? taken.epoch : schemas.epoch;
  const own = tablesFromSource(run, schema);
  noteKnownTables(run, schema, epoch);
  // The source is not described again if it is a database that was just compared, or if a new step must come first.
  if (present && (awaitsStep(run, schema, null) || (isDatabase(present) && run.host.compareCatalog))) {
    for (const table of own)
      if (!(await readAroundSteps(run, table, true))) run.emit({ kind: 'declare', table, views: [] }, span);
    return;
  }

  const found =
    present && followTable(schemas, schema, null, epoch).hasMoved
      ? { source: present, tables: await describeSchema(run, present, location.path.span) }
      : await tablesAt(run, schema, location, folder, remote);
  if (!found?.tables) return run.invalidate(name);
  const { source } = found;
  const isChange = putBase(run, name, { kind: 'base', name: schema, span, source, ...(remote && { remote }) });
  if (!present) refuseUnknownChoice(run, source, found.tables, location);
  const tables = tablesBeforeSteps(run, schema, followable(run, schema, found.tables));
  const given = putTables(run, name, tables, epoch, remote);
  const missing = own.filter((table) => !given.has(table.name));
  // An XML file may lack a tag for a while. And what is derived from the schema must not lose rows unnoticed.
  const staysMissing = ({ children }: TableSchema) =>
    !!present && (!!children || childrenOf(schemas, schema).length > 0);
  for (const table of missing.filter(staysMissing)) run.emit({ kind: 'declare', table, views: [] }, span);
  dropTables(
    run,
    missing.filter((table) => !staysMissing(table)),
    name,
  );

  const isEdit = !present && (isChange || run.catalog.declarations !== declarations);
  noteDeclaration(run, key, { kind: 'schema', schema, name: null, epoch }, isEdit);
  if (isEdit) forget(run, (it) => it.kind === 'table' && given.has(qualified(it.schema, it.name ?? '')));
}

/** The schema's tables, without those that have a declaration of their own or no source. */
function tablesFromSource(run: Run, schema: string): TableSchema[] {
  const declared = run.catalog.history.filter((it) => it.kind === 'table' && it.schema === schema);
  return [...shapeNow(run.catalog, schema)].flatMap(([name, { origin }]) =>
    origin?.source && !declared.some((it) => isAbout(run, it, schema, name)) ? origin : [],
  );
}

/** The script knows the schema's tables as they were at `epoch`, under whatever names they had. */
function noteKnownTables(run: Run, schema: string, epoch: number): void {
  const reverse = evolutionsSince(run.catalog.schemas, schema, epoch).flatMap((evolution) => evolution.reverse);
  const former = reverse.map(({ table, newName, attribute }) => (attribute === null && newName) || table);
  for (const name of [...shapeNow(run.catalog, schema).keys(), ...former])
    run.noteKnown(qualified(schema, name), epoch);
}

/** Declares the tables that were found, but undoes no step since `epoch`. Gives the names that they have in the warehouse. */
function putTables(run: Run, name: Name, found: readonly FormerTable[], epoch: number, remote?: true): Set<string> {
  const { span } = run.current.statement;
  const { schemas, declarations } = run.catalog;
  const schema = name.text;
  const stored = (table: string | null) =>
    table === null ? undefined : declarations.tables.get(qualified(schema, table));
  // The source may not have had the steps yet, and so still call a table by its old name.
  const follow = (table: string) =>
    stored(table)
      ? { name: table, reverse: stepsOn(schemas, schema, table, epoch) }
      : followTable(schemas, schema, table, epoch);
  const given = new Set<string>();
  for (const table of found) {
    if (table.leftOut || isDatabase(table.source)) noteLeftOut(run, schema, table.name, table.leftOut ?? []);
    const { name: now, reverse } = follow(table.name);
    if (now === null || (now !== table.name && found.some((other) => other.name === now))) continue;
    given.add(qualified(schema, now));
    const related = [...table.references.map((reference) => reference.table), ...(table.children ?? [])];
    const old = stored(now);
    if (old && (reverse.length > 0 || related.some((other) => follow(other).name !== other)))
      putTable(run, withFound({ ...old, source: table.source }, table.columns, reverse), name, span);
    else {
      const references = table.references.flatMap((it) => {
        const target = follow(it.table).name;
        return target === null ? [] : { ...it, table: target };
      });
      putTable(
        run,
        { ...tableIn(schema, { ...table, references }), ...(remote && { remote }) },
        name,
        span,
        table.ahead,
      );
    }
  }
  return given;
}

function refuseUnknownChoice(
  run: Run,
  { options }: Source,
  found: readonly FoundTable[],
  { settings }: Location,
): void {
  const spellings = found.flatMap(({ name, source }) => [name, source.options.table]);
  const unknown = options.tables?.find(
    (name) => !spellings.includes(name.replaceAll('"', '')) && !options.except?.includes(name),
  );
  const span = settings.find(({ name }) => name.text === 'tables')?.value.span;
  if (unknown !== undefined && span)
    run.report({ code: 'missing-table', span, message: `the source has no table ${stringLiteral(unknown)}` });
}

/** Leaves out the tables that cannot be followed. If that is all of them, they stay, so that reading says why. */
function followable(run: Run, schema: string, found: readonly FoundTable[]): readonly FoundTable[] {
  const { tables } = run.catalog.declarations;
  const isLeftOut = ({ name, obstacle }: FoundTable) => !!obstacle && !tables.has(qualified(schema, name));
  if (found.every(isLeftOut)) return found;
  const leftOut = found.filter(isLeftOut).map(({ name, obstacle = '' }) => ({ name, reason: obstacle }));
  noteLeftOut(run, schema, null, leftOut);
  const isTaken = ({ table }: { table: string }) => !leftOut.some(({ name }) => name === table);
  return found.filter((it) => !isLeftOut(it)).map((it) => ({ ...it, references: it.references.filter(isTaken) }));
}

/** Drops tables that the source no longer gives, or that are no longer chosen. A view of one fails the run. */
function dropTables(run: Run, tables: readonly TableSchema[], { text: schema, span }: Name): void {
  if (tables.length === 0) return;
  for (const { name } of tables)
    run.change({ schemas: withoutStepsOn(run.catalog.schemas, ...splitName(run.catalog.schemas, name)) });
  const { declarations } = run.catalog;
  const kept = declarations.tables.deleteAll(tables.map(({ name }) => name));
  run.change(withoutOrphanPolicies({ ...run.catalog, declarations: { ...declarations, tables: kept } }));
  for (const table of tables) keepsReferencesTo(run.checker, { ...table, key: [] }, { text: schema, span });
  run.tell(
    `dropped ${listedNames(tables.map(({ name }) => name))}, which ${quoted(schema)} no longer gets from its source`,
  );
}

function tableIn(
  schema: string,
  { name, source, columns, key, references, children }: FoundTable,
): Omit<TableSchema, 'id'> {
  return {
    name: qualified(schema, name),
    columns: columns.map((column, id) => ({ ...column, id })),
    key,
    references: references.map((reference) => ({ ...reference, table: qualified(schema, reference.table) })),
    source,
    ...(children && { children }),
  };
}

export async function tablesAt(
  run: Run,
  schema: string,
  location: Location,
  folder: string,
  remote?: true,
): Promise<{ source: Source; tables: FoundTable[] } | null> {
  const { reporter } = run.checker;
  const problemsBefore = reporter.problemCount;
  const old = run.catalog.schemas.definitions.get(schema);
  const source = checkSource(run, location, folder, { remote, former: old?.kind === 'base' ? old.source : null });
  if (reporter.problemCount > problemsBefore) return null;
  const tables = await describeSchema(run, source, location.path.span, remote);
  return tables && { source, tables };
}

export async function describeSchema(
  run: Run,
  source: Source,
  span: Span,
  remote?: true,
): Promise<FoundTable[] | null> {
  try {
    return withOnlyOption(await run.host.describeSchema(source, remote), source);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    run.reportFailure(error, span);
    return null;
  }
}
