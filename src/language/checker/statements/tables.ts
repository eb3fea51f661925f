import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { sameType } from '../../../core/typed/join.ts';
import { isDatabase, isLive, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import { bag, nullable } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { ColumnDeclaration, Name, ReferenceDeclaration, Statement } from '../../syntax/ast.ts';
import { followTable } from '../catalog/evolutions.ts';
import type { HistoryEntry } from '../catalog/history.ts';
import { outlineKey, sourceOutline } from '../catalog/outlines.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import type { NamedType } from '../context/host.ts';
import { listed, listedNames, quoted, typeText } from '../context/wording.ts';
import { noteLeftOut } from '../run/left-out.ts';
import { recheckPolicy } from '../run/policy-upkeep.ts';
import { noteDeclaration, presentName, recall, recallAnyCopy, tellOfKeeping } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { isStillRead, mayTakeName } from '../run/taken-names.ts';
import { sameTable } from '../run/unchanged.ts';
import { afterDeclaration, recheckAbove } from '../run/view-upkeep.ts';
import { alteredFrom, lastIdOf } from './altered-tables.ts';
import { keyFrom, referencesFrom } from './database-tables.ts';
import { columnsAtSource, readAroundSteps, withFound } from './evolved-tables.ts';
import { redeclarationHint } from './redeclaration.ts';
import { checkReferences, keepsReferencesTo, showReferences } from './references.ts';
import {
  checkSource,
  isFormerly,
  keyWithOptions,
  refuseChoice,
  refuseRemote,
  refuseUnknownColumns,
  withNamesGiven,
} from './sources.ts';
import { asInFiles, type FilesAhead, filesAheadOf } from './steps-at-source.ts';
import { checkType, refuseRepeats } from './types.ts';

type Declaration = Extract<Statement, { kind: 'table' }>;

export async function declareTable(run: Run, syntax: Declaration, folder: string): Promise<void> {
  const { tables } = run.catalog.declarations;
  await declareTableAlone(run, syntax, folder, run.current.key);
  if (run.catalog.declarations.tables !== tables) afterDeclaration(run, syntax.name, 'table');
}

/** Declares a table, but leaves the caller to update derived schemas. `words` is its key in the history. */
export async function declareTableAlone(
  run: Run,
  declaration: Declaration,
  folder: string,
  words: string,
): Promise<void> {
  const { name, span } = declaration;
  const { observations } = run.checker;
  observations?.declareRelation(name, 'table', run.catalog);
  const [schema, own] = splitName(run.catalog.schemas, name.text);
  const key = keyWithOptions(run, words, declaration.source);
  const written = declaration.columns.map((column) => column.name);
  const outline = outlineKey(name.text, [...written.map(({ text }) => text), ...sourceOutline(declaration.source)]);
  const taken = recall(run, key, outline) ?? laterCopy(run, name.text);
  run.noteKnown(name.text, taken?.epoch ?? run.catalog.schemas.epoch);
  if (taken && (await keepTable(run, taken, declaration, folder))) return;
  if (!mayTakeName(run, name, 'a table', 'table') || isStillRead(run, name, [schema, own])) return;
  const ahead = await filesAhead(run, declaration, folder);
  const syntax = ahead ? inFormerShape(declaration, ahead) : declaration;
  const described = await describe(run, syntax, folder, ahead);
  if (!described) return run.invalidate(name);

  const { declarations, lastTableId } = run.catalog;
  const fresh = { ...described, id: lastTableId + 1 };
  const names = syntax.columns.map((column) => column.name);
  observations?.declareColumns(fresh, names, syntax.source?.path.span ?? span, declarations.tables.get(name.text));
  observations?.of(name)?.means(bag(observations.rowOf(fresh)));
  const references =
    syntax.references.length > 0
      ? checkReferences(run.checker, fresh, name, referencesNow(run, syntax, !!taken))
      : fresh.references;
  putTable(run, { ...fresh, references }, name, span, ahead);
  const { epoch } = run.catalog.schemas;
  const isChange = run.catalog.declarations.tables !== declarations.tables;
  noteDeclaration(run, key, { kind: 'table', schema, name: own, epoch }, isChange);
}

/** How the table's files differ from its declaration, if they have had steps that follow it in the script. */
async function filesAhead(run: Run, { name, source, remote, columns }: Declaration, folder: string) {
  if (!source || run.evolvesAhead().length === 0) return undefined;
  const files = checkSource(run.trial(), source, folder, { remote });
  const ahead = await filesAheadOf(run, ...splitName(run.catalog.schemas, name.text), files);
  // Nulls cannot stand in for a key.
  return columns.some((it) => it.key && ahead?.headerOf(it.name.text) === null) ? undefined : ahead;
}

/** A declaration may have been edited to fit the files, while its steps have stayed in the script. */
function inFormerShape(syntax: Declaration, ahead: FilesAhead): Declaration {
  const declared = syntax.columns.map(({ name }) => name.text);
  const former = (name: Name) => ({ ...name, text: ahead.formerName(name.text, declared) ?? name.text });
  const isFormer = ({ text }: Name) => ahead.formerName(text, declared) !== null;
  const settings = syntax.source?.settings.map((it) => {
    if (it.value.kind !== 'record') return it;
    const fields = it.value.fields.map((field) => ({ ...field, label: field.label && former(field.label) }));
    return { ...it, value: { ...it.value, fields } };
  });
  return {
    ...syntax,
    source: syntax.source && { ...syntax.source, settings: settings ?? [] },
    columns: syntax.columns.filter((it) => isFormer(it.name)).map((it) => ({ ...it, name: former(it.name) })),
    references: syntax.references
      .filter(({ columns }) => columns.every(isFormer))
      .map((it) => ({ ...it, columns: it.columns.map(former) })),
  };
}

/** The entry for a later declaration of the table in this script, if steps have changed the table since. */
function laterCopy(run: Run, name: string): HistoryEntry | undefined {
  const { schemas, declarations } = run.catalog;
  const later = run.declarationsAhead(name);
  if (later.length === 0 || !declarations.tables.get(name)?.source) return undefined;
  const taken = recallAnyCopy(run, name, 'table');
  return taken && followTable(schemas, taken.schema, taken.name, taken.epoch).reverse.length > 0 ? taken : undefined;
}

/** The references, with their tables' present names. With `isOld`, those to a removed table are left out. */
function referencesNow(run: Run, { references }: Declaration, isOld: boolean): ReferenceDeclaration[] {
  return references.flatMap((reference) => {
    const text = presentName(run, reference.table.text);
    if (text === null) return isOld ? [] : reference;
    return { ...reference, table: { ...reference.table, text } };
  });
}

/** Deals with a table that has been declared in these words before. False if it is to be declared as any other. */
async function keepTable(run: Run, taken: HistoryEntry, syntax: Declaration, folder: string): Promise<boolean> {
  const { schemas, declarations } = run.catalog;
  const { name, reverse, hasMoved } = followTable(schemas, taken.schema, taken.name, taken.epoch);
  const table = declarations.tables.get(qualified(taken.schema, name ?? ''));
  if (reverse.length > 0) tellOfKeeping(run, syntax.name.text);
  if (!table) return !reverse.at(-1)?.lost || !(await isBack(run, syntax, folder));
  if (await readAroundSteps(run, table, syntax.inferRest)) return true;
  // A database's table has just been compared with its source, and has followed it.
  const isFollowed = isDatabase(table.source) && !!run.host.compareCatalog;
  if (reverse.length === 0 && !hasMoved && !isFollowed) return false;
  if (!table.source) return true;
  const path = syntax.source?.path.text ?? table.source.path;
  const placed = hasMoved || isDatabase(table.source) ? table : { ...table, source: { ...table.source, folder, path } };
  const found = syntax.inferRest ? await columnsAtSource(run, placed) : [];
  putTable(run, withFound(placed, found, reverse), syntax.name, syntax.span);
  return true;
}

/** Whether the database has a table again that it had dropped. */
async function isBack(run: Run, syntax: Declaration, folder: string): Promise<boolean> {
  const trial = run.trial();
  await describe(trial, syntax, folder);
  return trial.checker.reporter.diagnostics.every(({ code }) => code !== 'missing-table');
}

export function putTable(
  run: Run,
  described: Omit<TableSchema, 'id'>,
  declared: Name,
  span: Span,
  ahead?: FilesAhead,
): void {
  const { declarations, lastTableId, schemas } = run.catalog;
  const name = declared.text === described.name ? declared : { text: described.name, span: declared.span };
  const old = declarations.tables.get(name.text);
  const { remote: _, ...copied } = described;
  const fresh = withFormerNames({ ...(run.host.keepsCopies ? copied : described), id: lastTableId + 1 }, old);
  const inPlace = old && inPlaceOf(old, fresh);
  const altered = old && !inPlace ? alteredFrom(run, old, fresh) : undefined;

  const table = inPlace ?? altered ?? fresh;
  if (!old && ahead?.fitsBothShapes) {
    run.report({
      code: 'ambiguous-steps',
      span: name.span,
      message: `the files of ${quoted(name.text)} fit it both before and after its steps, so iql cannot tell whether they have had them`,
      hint: 'if they have, remove those steps and write the views for the present columns; to swap or convert columns yourself, use a view',
    });
  } else ahead?.note(run, table);
  if (old?.source && run.keepsUnchanged && sameTable(old, table)) {
    run.emit({ kind: 'declare', table: old, views: [], ...asInFiles(old, ahead) }, span);
    return;
  }
  if (old && !(mayReplace(run, old, table, name) && keepsReferencesTo(run.checker, table, name))) return;
  if (old && !old.source) return;

  if (splitName(schemas, name.text)[0] === MAIN) run.setName(name.text, { kind: 'relation', declared: name });
  run.change({
    declarations: { ...declarations, tables: declarations.tables.set(name.text, table) },
    lastTableId:
      old && altered ? Math.max(lastIdOf(run, old), lastIdOf(run, altered)) : Math.max(lastTableId, table.id),
  });
  recheckPolicy(run, table, name.span);
  if (inPlace) run.checker.forgetRelations();
  const views = old && !inPlace ? recheckAbove(run, name) : [];
  run.emit({ kind: 'declare', table, views, ...(altered && { former: old }), ...asInFiles(table, ahead) }, span);
}

/** Carries over the former names of a table's columns, since its source may still use them. */
function withFormerNames(table: TableSchema, old: TableSchema | undefined): TableSchema {
  if (!old || !table.source || old.source?.path !== table.source.path) return table;
  const former = new Map(old.columns.map(({ name, formerNames }) => [name, formerNames]));
  const columns = table.columns.map((column) => {
    const formerNames = column.formerNames ?? former.get(column.name);
    return formerNames ? { ...column, formerNames } : column;
  });
  return { ...table, columns };
}

/** The table with the old one's ids, if it can take over what is stored for that. */
export function inPlaceOf(old: TableSchema, fresh: TableSchema): TableSchema | undefined {
  if (columnDifferences(old, fresh).length > 0) return undefined;
  const columns = fresh.columns.map((column, i) => ({ ...column, id: old.columns[i].id }));
  const table = { ...fresh, id: old.id, columns };
  if (hasOtherDecoding(old, table)) return undefined;
  // What is kept of remote tables rests on their references and on what each source promises.
  const isReliedOn = [old, table].some(({ remote, source }) => remote || source?.options.only);
  const isFreed = !old.remote && !table.source;
  return !isReliedOn || isFreed || sameTable(asPromised(old), asPromised(table)) ? table : undefined;
}

/** The table without the marks of what was inferred, which make no difference to what is stored for it. */
function asPromised({ infers: _, ...table }: TableSchema): TableSchema {
  return { ...table, columns: table.columns.map(({ inferred: _, ...column }) => column) };
}

/** The events of a Debezium file that have been read would mean something else under other options. */
function hasOtherDecoding(old: TableSchema, { source }: TableSchema): boolean {
  if (old.source?.options.format !== 'debezium' || source?.options.format !== 'debezium') return false;
  return !sameTable(old, { ...old, source: { ...old.source, options: source.options } });
}

/** The table that a declaration describes, with its source's help. Null if its columns cannot be known. */
async function describe(
  run: Run,
  syntax: Declaration,
  folder: string,
  ahead?: FilesAhead,
): Promise<Omit<TableSchema, 'id'> | null> {
  const { reporter } = run.checker;
  const problemsBefore = reporter.problemCount;
  const names = syntax.columns.map(({ name }) => name);
  refuseRepeats(reporter, names, 'column');
  const { remote } = syntax;
  let table: Omit<TableSchema, 'id'> = {
    name: syntax.name.text,
    columns: numbered(syntax.columns.map((column) => checkColumn(run, column))),
    key: syntax.columns.flatMap((column, i) => (column.key ? [i] : [])),
    references: [],
    source: null,
    ...(remote && { remote }),
  };
  if (syntax.source) {
    const { path, settings } = syntax.source;
    const location = { ...syntax.source, settings: settings.filter((setting) => !isFormerly(setting)) };
    const former = run.catalog.declarations.tables.get(table.name)?.source;
    const source = checkSource(run, location, folder, { remote, former });
    refuseChoice(run, location);
    table = { ...table, source, ...elementOf(run, syntax, source) };
    if (reporter.problemCount === problemsBefore) {
      try {
        table = await completed(run, table, source, syntax, ahead);
        refuseUnknownColumns(run, table.columns, source, settings);
        table = { ...table, columns: withNamesGiven(run, table.columns, source, settings) };
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        run.reportFailure(error, path.span);
      }
    }
  } else if (remote) refuseRemote(run, syntax.name.span);
  else if (syntax.inferRest || names.length === 0) {
    const hint = "list them, as in `(id: Int key, name: String)`, or have them inferred with `from 'file.csv'`";
    run.report({
      code: 'no-columns',
      span: syntax.name.span,
      message: 'a table without a source must declare all its columns',
      hint,
    });
  }
  return reporter.problemCount > problemsBefore && (syntax.inferRest || names.length === 0) ? null : table;
}

/** With the option `children`, a table is that of an XML element, as those of a `schema … from` are. */
function elementOf(
  run: Run,
  { columns, name }: Declaration,
  { options: { children } }: Source,
): Pick<TableSchema, 'children'> {
  if (!children) return {};
  if (columns.length < 2 || !columns[0].key) {
    const message = 'a table with `children` must begin with `node: Int key, parent: Int?`';
    run.report({ code: 'invalid-option', span: name.span, message });
  }
  return { children };
}

function numbered(columns: readonly NamedType[]): TableSchema['columns'] {
  return columns.map((column, id) => ({ ...column, id }));
}

/** Adds the columns, key and references that the table's source gives. Throws a `Failure`. */
async function completed(
  run: Run,
  declared: Omit<TableSchema, 'id'>,
  written: Source,
  { inferRest, references }: Declaration,
  ahead?: FilesAhead,
): Promise<Omit<TableSchema, 'id'>> {
  const { host, catalog } = run;
  const reading = (table: string) => ({ ...written, options: { ...written.options, table } });
  const asked = isLive(declared)
    ? reading(written.options.table ?? splitName(catalog.schemas, declared.name)[1])
    : written;
  const found =
    isDatabase(written) && (inferRest || !host.trustsDeclarations?.(asked))
      ? (await run.host.describeSchema(asked))[0]
      : undefined;
  const source = found?.source.options.table ? reading(found.source.options.table) : asked;
  const given = declared.columns.map(({ name, type }) => ({ name, type }));
  if (ahead?.isAhead) return { ...declared, columns: numbered(await ahead.describe(run, source, given, inferRest)) };
  const all = found && given.length === 0 ? found.columns : await host.describeSource(source, given, inferRest);
  const leftOut = found?.leftOut?.filter(({ name }) => inferRest && !given.some((it) => it.name === name)) ?? [];
  const columns = all.filter(({ name }) => !leftOut.some((it) => it.name === name));
  const described = { ...declared, source: isDatabase(written) ? source : written, columns: numbered(columns) };
  if (!found) return described;
  noteLeftOut(run, ...splitName(catalog.schemas, declared.name), leftOut);
  const left = { columns: inferRest, key: declared.key.length === 0, references: references.length === 0 };
  const table = { ...described, infers: (['columns', 'key', 'references'] as const).filter((part) => left[part]) };
  const keyed = table.key.length > 0 ? table : { ...table, key: keyFrom(found, table) };
  return references.length > 0
    ? keyed
    : { ...keyed, references: await referencesFrom(run, found, { ...keyed, id: 0 }) };
}

export function checkColumn(run: Run, { name, type: written, key }: ColumnDeclaration): NamedType {
  const type = checkType(run.checker, written);
  if (key && type.nullable) {
    const text = typeText(nullable(type, false));
    const advice = { hint: `declare it as ${text}`, fix: { span: written.span, text } };
    run.report({
      code: 'nullable-key',
      span: written.span,
      message: `the key column ${quoted(name.text)} cannot be nullable`,
      ...advice,
    });
  }
  return { name: name.text, type };
}

/** Only a source can fill a table again, so no other declaration may cost a table its rows. */
function mayReplace(run: Run, old: TableSchema, table: TableSchema, { text, span }: Name): boolean {
  const differences = columnDifferences(old, table);
  if (!old.source) {
    const [before, after] = [showReferences(old), showReferences(table)];
    if (before !== after) differences.push(`its references were ${before}, and would be ${after}`);
    if (table.source) differences.push('a source would replace the rows that were written to it');
  } else if (!table.source && (old.remote || differences.length > 0))
    differences.push('without its source it would lose its rows');
  if (differences.length === 0 || (old.source && table.source)) return true;
  const hasUnknownType = table.columns.some(({ type }) => type.kind === 'unknown');
  if (hasUnknownType) return false;
  run.report({
    code: 'table-redeclared',
    span,
    message: `the table ${quoted(text)} is already declared differently: ${listed(differences)}`,
    hint: redeclarationHint(old, table, splitName(run.catalog.schemas, text)),
  });
  return false;
}

function columnDifferences(old: TableSchema, table: TableSchema): string[] {
  const [before, after] = [old, table].map(({ columns }) => new Map(columns.map(({ name, type }) => [name, type])));
  const differences: string[] = [];
  for (const [name, was] of before) {
    const type = after.get(name);
    if (!type) differences.push(`the column ${quoted(name)} would go`);
    else if (!sameType(was, type))
      differences.push(`${quoted(name)} would be ${typeText(type)} instead of ${typeText(was)}`);
  }
  for (const name of after.keys()) if (!before.has(name)) differences.push(`the column ${quoted(name)} is new`);
  if (differences.length === 0 && old.columns.some(({ name }, i) => name !== table.columns[i].name)) {
    differences.push('the columns are in another order');
  }
  const [oldKey, key] = [old, table].map((of) => of.key.map((index) => of.columns[index].name));
  if (oldKey.length !== key.length || oldKey.some((name, i) => name !== key[i])) {
    differences.push(`the key would be ${listedNames(key) || 'none'} instead of ${listedNames(oldKey) || 'none'}`);
  }
  return differences;
}
