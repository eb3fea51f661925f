import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { struct } from '../../core/typed/build.ts';
import { type Expr, readView } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Catalog } from '../checker/catalog/catalog.ts';
import { qualified, sourcesFirst } from '../checker/catalog/schema-graph.ts';
import type { DerivedSchema, SchemaDefinition, TableShape } from '../checker/catalog/schemas.ts';
import { Checker } from '../checker/context/checker.ts';
import { quoted } from '../checker/context/wording.ts';
import { missedRows } from './missed-rows.ts';
import { deletesBehind } from './restoring.ts';
import { rebased, select } from './shapes/tables.ts';
import { sourceShape } from './shapes.ts';
import { applySteps, reverseOf } from './steps.ts';
import { unionOf } from './union.ts';

export type Derived = Exclude<SchemaDefinition, { kind: 'base' }>;

/** Works out a pathway's target or a union from the schemas in the checker's catalog. */
export function derive(checker: Checker, definition: Derived): DerivedSchema {
  const { catalog } = checker;
  let derivedSchema: DerivedSchema;
  if (definition.kind === 'union') {
    const members = new Map(definition.members.map((member) => [member, sourceShape(catalog, member)]));
    const shape = unionOf(checker, members, definition.span);
    derivedSchema = { shape, applied: [], reverse: [], checks: [], views: [] };
  } else {
    const premises = { deletes: deletesBehind(catalog, definition.from), missed: missedRows(catalog, definition) };
    const result = applySteps(checker, sourceShape(catalog, definition.from), definition.steps, premises);
    const { shape, applied, checks } = result;
    derivedSchema = { shape, applied, reverse: reverseOf(result), checks, views: [] };
  }
  if (!definition.materialized) return derivedSchema;
  const views: ViewSchema[] = [];
  const shape = derivedSchema.shape.map((table, name) => materialised(table, qualified(definition.name, name), views));
  return { ...derivedSchema, shape: shape.toOrderedMap(), views };
}

/** Adds a view that stores the table, and gives the table as read from it. Unnamed key columns come last. */
function materialised(table: TableShape, name: string, views: ViewSchema[]): TableShape {
  const fields = table.attributes.map(({ name: label, value }): [string, Expr] => [label, value]);
  for (const [i, key] of (table.keys ?? []).entries())
    if (!fields.some(([, value]) => value === key)) fields.push([`key ${i + 1}`, key]);
  const [labels, values] = [fields.map(([label]) => label), fields.map(([, value]) => value)];
  const view = { name, definition: select(table, struct(values, labels)) };
  views.push(view);
  return rebased(table, values, readView(view));
}

/** Sets a derived schema and its materialised views, or removes them for null. */
export function withDerivedSchema(catalog: Catalog, name: string, derivedSchema: DerivedSchema | null): Catalog {
  let { views } = catalog.declarations;
  for (const view of catalog.derived.get(name)?.views ?? []) views = views.delete(view.name);
  for (const view of derivedSchema?.views ?? []) views = views.set(view.name, view);
  const derived = derivedSchema ? catalog.derived.delete(name).set(name, derivedSchema) : catalog.derived.delete(name);
  return {
    ...catalog,
    derived,
    declarations: views === catalog.declarations.views ? catalog.declarations : { ...catalog.declarations, views },
  };
}

/** Derives schemas anew, each after its sources. Throws a `Rejection` for the first that no longer checks. */
export function deriveAll(start: Catalog, only: (schema: string) => boolean = () => true): Catalog {
  const checker = new Checker(start);
  for (const definition of sourcesFirst(start.schemas)) {
    if (definition.kind === 'base' || !only(definition.name)) continue;
    const derivedSchema = derive(checker, definition);
    const [cause] = checker.reporter.diagnostics;
    const subject =
      definition.kind === 'pathway'
        ? `the pathway ${quoted(definition.pathway)}`
        : `the union ${quoted(definition.name)}`;
    if (cause)
      throw new Rejection([
        { ...cause, message: `${subject} no longer checks`, notes: [{ message: cause.message, span: cause.span }] },
      ]);
    checker.catalog = withDerivedSchema(checker.catalog, definition.name, derivedSchema);
  }
  return checker.catalog;
}
