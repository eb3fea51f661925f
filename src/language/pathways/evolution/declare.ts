// The statements that declare schemas, pathways and templates.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { followTable } from '../../checker/catalog/evolutions.ts';
import { outlineKey } from '../../checker/catalog/outlines.ts';
import { descendantsOf, pathwayNamed, qualified, sourcesOf } from '../../checker/catalog/schema-graph.ts';
import { MAIN, type SchemaDefinition } from '../../checker/catalog/schemas.ts';
import { listedNames, quoted } from '../../checker/context/wording.ts';
import {
  epochBefore,
  forget,
  keyInSchema,
  keyWithApplied,
  noteDeclaration,
  recall,
  recallAnyCopy,
  tellOfKeeping,
} from '../../checker/run/remembering.ts';
import type { Run } from '../../checker/run/run.ts';
import { mayTakeName } from '../../checker/run/taken-names.ts';
import { sameSchemaDefinition, sameTemplate } from '../../checker/run/unchanged.ts';
import { propagate } from '../../checker/run/view-upkeep.ts';
import { keyWithOptions, refuseRemote } from '../../checker/statements/sources.ts';
import { readFromNewFiles } from '../../checker/statements/steps-at-source.ts';
import { declareTableAlone } from '../../checker/statements/tables.ts';
import { refuseRepeats } from '../../checker/statements/types.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import { keyComparisons } from '../declared-keys.ts';
import { type Derived, derive, withDerivedSchema } from '../derive.ts';
import { declareFromSource, putBase, putDefinition } from './from-source.ts';
import { stepsOfPathway } from './redeclared-pathways.ts';
import { memberAsOf } from './routes.ts';

type Written<Kind> = Extract<Statement, { kind: Kind }>;

/** Whether the name is that of a schema. Reports it if not. */
export function isSchema(run: Run, name: Name): boolean {
  const { schemas, names } = run.catalog;
  if (name.text === MAIN || schemas.definitions.has(name.text)) return true;
  const advice = run.checker.reporter.suggest(name, schemas.definitions.keys());
  if (names.get(name.text)?.kind === 'invalid' || run.checker.namesAreMissing) run.checker.reporter.problemCount++;
  else
    run.report({
      code: 'unknown-schema',
      span: name.span,
      message: `there is no schema named ${quoted(name.text)}`,
      ...advice,
    });
  return false;
}

function mayNameSchema(run: Run, name: Name, kind: SchemaDefinition['kind']): boolean {
  const { schemas, names } = run.catalog;
  const old = schemas.definitions.get(name.text);
  const refuse = (message: string, hint: string) => {
    run.report({ code: 'name-taken', span: name.span, message, hint });
    return false;
  };
  if (name.text === MAIN) return refuse('`main` is the schema of the top-level tables', 'choose another name');
  if (name.text.includes('.') || (!old && names.some((_, other) => other.startsWith(`${name.text}.`)))) {
    return refuse(
      `the tables of a schema named ${quoted(name.text)} could be mistaken for others`,
      'choose another name',
    );
  }
  if (old && (old.kind === 'base') !== (kind === 'base')) {
    return refuse(
      `${quoted(name.text)} is a ${old.kind === 'base' ? 'base' : 'derived'} schema`,
      'choose another name, or drop it first',
    );
  }
  const holder = old?.kind === 'pathway' && kind === 'union' && old.pathway;
  if (holder)
    return refuse(
      `${quoted(name.text)} is made by the pathway ${quoted(holder)}`,
      'choose another name, or drop that first',
    );
  return mayTakeName(run, name, 'a schema', 'schema');
}

export async function declareSchema(
  run: Run,
  { name, body, span, remote }: Written<'schema'>,
  folder: string,
): Promise<void> {
  if (!mayNameSchema(run, name, body.kind === 'union' ? 'union' : 'base')) return;
  if (body.kind === 'union') {
    if (remote) refuseRemote(run, name.span);
    return declareUnion(run, name, body.members, span);
  }
  const { tables } = run.catalog.declarations;
  if (body.kind === 'source') await declareFromSource(run, name, body.source, folder, remote);
  else
    await declareBlock(
      run,
      name,
      body.tables.filter((table) => table.kind === 'table'),
      folder,
      remote,
    );
  if (run.catalog.declarations.tables !== tables) emitViews(run, name, span);
  readFromNewFiles(run, name.text, body.kind === 'source');
}

async function declareBlock(run: Run, name: Name, tables: readonly Written<'table'>[], folder: string, remote?: true) {
  const { span } = run.current.statement;
  const keyOf = (table: Written<'table'>) => keyInSchema(name.text, table.span) + (remote ? ' remote' : '');
  // An `evolve … from` has given the schema a source since, which it is to keep.
  const hasMoved = tables.some((table) => {
    const taken = run.catalog.history.get(keyWithOptions(run, keyOf(table), table.source));
    return taken && followTable(run.catalog.schemas, name.text, null, taken.epoch).hasMoved;
  });
  if (!hasMoved && putBase(run, name, { kind: 'base', name: name.text, span, source: null }))
    forget(run, (it) => it.kind === 'schema' && it.schema === name.text);
  for (const table of tables)
    await declareTableAlone(run, within(run, name.text, remote ? { ...table, remote } : table), folder, keyOf(table));
}

function declareUnion(run: Run, name: Name, written: readonly Name[], span: Span): void {
  refuseRepeats(run.checker.reporter, written, 'member');
  if (!written.map((member) => isSchema(run, member)).every(Boolean)) {
    run.invalidate(name);
    return;
  }
  const { key } = run.current;
  const names = written.map(({ text }) => text);
  const old = run.catalog.schemas.definitions.get(name.text);
  const taken = recall(run, key, outlineKey(name.text, names));
  const epoch = (old && (taken ?? recallAnyCopy(run, name.text, 'schema'))?.epoch) ?? run.catalog.schemas.epoch;
  const asItKnew = (member: string) =>
    memberAsOf(
      run,
      name.text,
      member,
      Math.min(
        epoch,
        epochBefore(run, ({ schema }) => schema === member),
      ),
    );
  const members = taken && old?.kind === 'union' ? old.members : names.map(asItKnew);
  if (members.some((member, i) => member !== names[i])) tellOfKeeping(run, name.text);
  define(run, name, { kind: 'union', name: name.text, span, members, materialized: false }, key, epoch);
}

/** In a block, a reference is to a table of the same schema if there is one. */
function within(run: Run, schema: string, table: Written<'table'>): Written<'table'> {
  const own = ({ text, span }: Name): Name => ({ text: qualified(schema, text), span });
  const isOwn = (name: Name) =>
    name.text === table.name.text ||
    run.catalog.declarations.tables.has(own(name).text) ||
    run.knownEpoch(own(name).text) !== undefined;
  const references = table.references.map((reference) =>
    isOwn(reference.table) ? { ...reference, table: own(reference.table) } : reference,
  );
  return { ...table, name: own(table.name), references };
}

export function declarePathway(run: Run, { name, from, to, steps: written, span }: Written<'pathway'>): void {
  const { schemas } = run.catalog;
  const problemsBefore = run.checker.reporter.problemCount;
  const maker = schemas.definitions.get(to.text);
  const old = pathwayNamed(schemas, name.text);
  if (name.text === to.text || (old && old !== maker) || (maker && maker.kind !== 'base' && maker !== old)) {
    const message =
      old && old !== maker
        ? `the pathway ${quoted(name.text)} leads to ${quoted(old.name)}`
        : `${quoted(to.text)} is the name of ${maker ? 'another derived schema' : 'the pathway'}`;
    run.report({ code: 'name-taken', span: to.span, message, hint: 'choose another name, or drop that first' });
    return;
  }
  if (!mayTakeName(run, name, 'a pathway', 'pathway') || !mayNameSchema(run, to, 'pathway')) return;
  const key = keyWithApplied(run);
  const { steps, epoch } = isSchema(run, from)
    ? stepsOfPathway(run, key, from.text, to.text, written)
    : { steps: [], epoch: 0 };
  if (run.checker.reporter.problemCount > problemsBefore) {
    for (const declared of [name, to]) run.invalidate(declared);
    return;
  }
  const definition = { name: to.text, span, pathway: name.text, from: from.text, steps, materialized: false };
  define(run, to, { kind: 'pathway', ...definition }, key, epoch);
  if (!old || !run.keepsUnchanged) run.setName(name.text, { kind: 'relation', declared: name });
}

/** A schema stays materialised when it is declared again. */
function define(run: Run, name: Name, written: Derived, key: string, epoch: number): void {
  const { schemas } = run.catalog;
  const old = schemas.definitions.get(name.text);
  const definition = {
    ...written,
    materialized: written.materialized || (!!old && old.kind !== 'base' && old.materialized),
    materializedBy: old?.kind === 'base' ? undefined : old?.materializedBy,
  };
  const cycle = sourcesOf(definition).filter((source) =>
    [name.text, ...descendantsOf(schemas, name.text)].includes(source),
  );
  if (cycle.length > 0) {
    const message = `${quoted(name.text)} would be derived from itself, through ${listedNames(cycle)}`;
    run.report({ code: 'schema-cycle', span: name.span, message });
    return;
  }
  const derivedSchema = derive(run.checker, definition);
  const redefined = materialisedFrom(run, name.text);
  const isSame = !!old && run.keepsUnchanged && sameSchemaDefinition(old, definition);
  noteDeclaration(
    run,
    key,
    { kind: 'schema', schema: name.text, name: null, epoch },
    !isSame && !run.catalog.history.has(key),
  );
  if (isSame) {
    if (redefined.length > 0) run.emit({ kind: 'unchanged', names: redefined }, definition.span);
    return;
  }
  putDefinition(run, definition);
  if (!old || !run.keepsUnchanged) run.setName(name.text, { kind: 'relation', declared: name });
  if (derivedSchema.checks.length > 0) run.emit({ kind: 'restorable', checks: derivedSchema.checks }, definition.span);
  run.change(withDerivedSchema(run.catalog, name.text, derivedSchema));
  emitViews(run, name, definition.span, redefined);
  const possibleLosses = keyComparisons(name.text, derivedSchema);
  if (possibleLosses.length > 0) run.emit({ kind: 'report', lines: [], possibleLosses }, definition.span);
}

/** The names of the views that store a schema and those derived from it. */
function materialisedFrom({ catalog: { schemas, derived } }: Run, schema: string): string[] {
  if (!derived.has(schema)) return [];
  return [schema, ...descendantsOf(schemas, schema)].flatMap(
    (reached) => derived.get(reached)?.views.map(({ name }) => name) ?? [],
  );
}

function emitViews(run: Run, name: Name, span: Span, redefined?: readonly string[]): void {
  const own = run.catalog.derived.get(name.text)?.views ?? [];
  const views = [...own, ...propagate(run, name.text, name)];
  run.emit({ kind: 'declare', table: null, views, redefined }, span);
}

export function materialize(run: Run, { name, span }: Written<'materialize'>): void {
  if (!isSchema(run, name)) return;
  const definition = run.catalog.schemas.definitions.get(name.text);
  if (!definition || definition.kind === 'base') {
    run.report({
      code: 'not-derived',
      span: name.span,
      message: `${quoted(name.text)} is a base schema, and so is stored already`,
    });
  } else if (!definition.materialized) {
    putDefinition(run, { ...definition, materialized: true });
    const views = propagate(run, name.text, name, true);
    run.emit({ kind: 'declare', table: null, views }, span);
  }
}

export function declareTemplate(run: Run, { name, parameters, body }: Written<'template'>): void {
  refuseRepeats(run.checker.reporter, parameters, 'parameter');
  if (!mayTakeName(run, name, 'a template', 'template')) return;
  const { schemas } = run.catalog;
  const template = { name: name.text, parameters: parameters.map(({ text }) => text), body };
  const old = schemas.templates.get(name.text);
  const entry = { kind: 'template', schema: MAIN, name: name.text, epoch: schemas.epoch } as const;
  const key = keyWithApplied(run);
  noteDeclaration(run, key, entry, !run.catalog.history.has(key));
  if (old && run.keepsUnchanged && sameTemplate(old, template)) return;
  run.change({ schemas: { ...schemas, templates: schemas.templates.set(name.text, template) } });
  run.setName(name.text, { kind: 'relation', declared: name });
}
