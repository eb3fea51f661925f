import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Name } from '../../syntax/ast.ts';
import { type Catalog, type Entry, type Globals, withView } from '../catalog/catalog.ts';
import { publicationsOf } from '../catalog/publications.ts';
import { childrenOf, pathwayNamed, splitName } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import { listed, quoted } from '../context/wording.ts';
import { forgetSchema } from '../run/derived-schemas.ts';
import { withoutOrphanPolicies } from '../run/policy-upkeep.ts';
import { forgetDropped, happensOnce, remember } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { afterDeclaration } from '../run/view-upkeep.ts';
import { historiesOf } from './histories.ts';

export function drop(run: Run, name: Name, span: Span): void {
  const { names, declarations, schemas } = run.catalog;
  run.checker.observations?.useDeclared(name, 'declared', run.catalog);
  const entry: Entry | undefined = declarations.tables.has(name.text)
    ? { kind: 'relation', declared: name }
    : names.get(name.text);
  const isRepeated = happensOnce(run.current) && run.catalog.history.has(run.current.key);
  if (!entry) {
    if (isRepeated) return;
    if (run.droppedByProject.has(name.text)) {
      rememberDrop(run);
      return;
    }
    const message = `there is no table, view or \`let\` named ${quoted(name.text)}`;
    const advice = run.checker.reporter.suggest(name, names.keys());
    if (!run.checker.namesAreMissing) run.report({ code: 'unknown-name', span: name.span, message, ...advice });
    return;
  }
  const schema = schemaDroppedWith(run.catalog, name.text);
  const dependants = [
    ...(schema ? dependantsOfSchema(run.catalog, schema) : []),
    ...dependantsOf(run.catalog, schema ?? name.text, entry),
    ...historiesOf(
      run.catalog,
      (of) => entry.kind === 'relation' && (schema ? splitName(schemas, of)[0] === schema : of === name.text),
    ),
  ];
  const [published] = entry.kind === 'relation' ? publicationsOf(run.catalog, schema ?? name.text) : [];
  if (dependants.length > 0 || published) {
    // The script drops the name, declares it anew and builds on it. On a rerun the drop is skipped, unless rows would
    // go.
    const holdsRows = declarations.tables.has(name.text) || schemas.definitions.get(name.text)?.kind === 'base';
    if (isRepeated && !holdsRows && run.declarationsAhead(name.text).length > 0) return;
    if (dependants.length === 0) {
      const message = `${quoted(name.text)} cannot be dropped while it is published`;
      const hint = `write ${quoted(`unpublish ${published.name}`)} first, which leaves its table as it is`;
      run.report({ code: 'still-needed', span: name.span, message, hint });
      return;
    }
    const [verb, pronoun] = dependants.length === 1 ? ['depends', 'it'] : ['depend', 'them'];
    const message = `${quoted(name.text)} cannot be dropped while ${listed(dependants)} ${verb} on it`;
    run.report({ code: 'still-needed', span: name.span, message, hint: `drop or redefine ${pronoun} first` });
    return;
  }
  remove(run, name, span);
  rememberDrop(run);
}

export function rememberDrop(run: Run): void {
  const { current, catalog } = run;
  if (happensOnce(current))
    remember(run, current.key, { kind: 'drop', schema: MAIN, name: null, epoch: catalog.schemas.epoch });
}

/** Makes it so that no project counts the name as its own. */
export function disown(run: Run, name: string): void {
  const { projects } = run.catalog;
  if (projects.some((names) => names.has(name))) run.change({ projects: projects.map((names) => names.delete(name)) });
}

/** Drops a name that is declared, whatever depends on it. */
export function remove(run: Run, name: Name, span: Span): void {
  const { names, schemas } = run.catalog;
  const schema = schemaDroppedWith(run.catalog, name.text);
  const isRelation = run.catalog.declarations.tables.has(name.text) || names.get(name.text)?.kind === 'relation';
  run.setName(name.text, undefined);
  disown(run, name.text);
  const { descriptions } = run.catalog;
  const inSchema = schema ? descriptions.keySeq().filter((it) => splitName(schemas, it)[0] === schema) : [];
  run.change({ descriptions: descriptions.deleteAll([name.text, ...inSchema]) });
  if (schema) forgetDropped(run, schema, null);
  else forgetDropped(run, ...splitName(schemas, name.text));
  if (schema) dropSchema(run, schema, span);
  else if (schemas.templates.has(name.text))
    run.change({ schemas: { ...run.catalog.schemas, templates: schemas.templates.delete(name.text) } });
  else if (isRelation) dropRelation(run, name, span);
}

function dropRelation(run: Run, name: Name, span: Span): void {
  const { views, declarations } = run.catalog;
  if (views.has(name.text)) run.change(withView(run.catalog, name.text, null, null));
  else run.change({ declarations: { ...declarations, tables: declarations.tables.delete(name.text) } });
  run.change(withoutOrphanPolicies(run.catalog));
  run.checker.forgetRelations();
  run.emit({ kind: 'drop', names: views.has(name.text) ? [name.text] : [] }, span);
  afterDeclaration(run, name, views.has(name.text) ? 'view' : 'table');
}

function dependantsOf({ names, views, policies, declarations }: Catalog, name: string, entry: Entry): string[] {
  const usesIt = (globals: Globals) => (entry.kind === 'let' ? globals.lets.has(entry) : globals.relations.has(name));
  /** A shadowed `let` cannot be dropped, so what it depends on counts as a dependency of whatever uses it. */
  const dependsOnIt = (globals: Globals) => {
    const origins = new Set([globals]);
    for (const reached of origins) {
      if (usesIt(reached)) return true;
      for (const used of reached.lets.keys()) if (names.get(used.name) !== used) origins.add(used.globals);
    }
    return false;
  };
  const dependants: string[] = [];
  for (const table of declarations.tables.values()) {
    const refersToIt = table.name !== name && table.references.some((reference) => reference.table === name);
    if (refersToIt) dependants.push(`the table ${quoted(table.name)}`);
  }
  for (const view of views.values()) {
    if (view.name !== name && dependsOnIt(view.globals))
      dependants.push(`the ${view.test ? 'test' : 'view'} ${quoted(view.name)}`);
  }
  for (const [table, { critical }] of policies) {
    if (critical && dependsOnIt(critical.globals)) dependants.push(`the policy of ${quoted(table)}`);
  }
  const lets = [...names.values()].flatMap((other) =>
    other.kind === 'let' && other !== entry && dependsOnIt(other.globals) ? [`the let ${quoted(other.name)}`] : [],
  );
  return [...dependants, ...lets.sort()];
}

/** A pathway and the schema that it makes go together. */
function schemaDroppedWith({ schemas }: Catalog, name: string): string | undefined {
  return pathwayNamed(schemas, name)?.name ?? schemas.definitions.get(name)?.name;
}

/** The schemas derived from it, and the tables of others that refer to one of its own. */
function dependantsOfSchema({ schemas, declarations }: Catalog, schema: string): string[] {
  const isOwn = (table: string) => splitName(schemas, table)[0] === schema;
  const referring = [...declarations.tables.values()].filter(
    ({ name, references }) => !isOwn(name) && references.some(({ table }) => isOwn(table)),
  );
  return [
    ...childrenOf(schemas, schema).map((child) =>
      child.kind === 'pathway' ? `the pathway ${quoted(child.pathway)}` : `the union ${quoted(child.name)}`,
    ),
    ...referring.map(({ name }) => `the table ${quoted(name)}`),
  ];
}

function dropSchema(run: Run, schema: string, span: Span): void {
  const names = run.catalog.derived.get(schema)?.views.map(({ name }) => name) ?? [];
  forgetSchema(run, schema);
  run.emit({ kind: 'drop', names }, span);
}
