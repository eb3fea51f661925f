// The shape of each schema: now, and as an older view sees it.

import { OrderedMap } from 'immutable';
import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { readView } from '../../core/typed/expr.ts';
import { isCollection } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { type Catalog, type Globals, relationKind, relationsRead } from '../checker/catalog/catalog.ts';
import { evolutionsSince } from '../checker/catalog/evolutions.ts';
import { splitName } from '../checker/catalog/schema-graph.ts';
import { type Evolution, MAIN, type SchemaShape, type TableShape } from '../checker/catalog/schemas.ts';
import { Checker } from '../checker/context/checker.ts';
import { beforeColumnEdits, editsColumns } from './column-edits.ts';
import { deletesBehind } from './restoring.ts';
import { ofRecords, ofStored } from './shapes/tables.ts';
import { applySteps } from './steps.ts';

const baseShapes = memoized((_tables: object) => new Map<string, SchemaShape>());

/** The schema's present tables. For `main` this leaves out the views. */
export function shapeNow(catalog: Catalog, schema: string): SchemaShape {
  const derivedSchema = catalog.derived.get(schema);
  if (derivedSchema) return derivedSchema.shape;
  const { tables } = catalog.declarations;
  const known = baseShapes(tables);
  if (!known.has(schema)) {
    const own = [...tables.values()].flatMap((table): [string, TableShape][] => {
      const [holder, name] = splitName(catalog.schemas, table.name);
      return holder === schema ? [[name, ofStored(table)]] : [];
    });
    known.set(schema, OrderedMap(own));
  }
  return known.get(schema) as SchemaShape;
}

/** The schema as a pathway or union reads it. `main` includes its views of records, unless they read a schema. */
export function sourceShape(catalog: Catalog, schema: string, withAllViews = false): SchemaShape {
  let shape = shapeNow(catalog, schema);
  if (schema !== MAIN) return shape;
  for (const name of catalog.views.keys()) {
    const view = catalog.declarations.views.get(name);
    const type = view?.definition.type;
    const names = type && isCollection(type) && type.element.kind === 'struct' && type.element.names;
    if (view && names && (withAllViews || !readsSchema(catalog, name)))
      shape = shape.set(name, ofRecords(readView(view), names));
  }
  return shape;
}

export function readsSchema({ views, schemas }: Catalog, view: string): boolean {
  const reached = new Set([view]);
  for (const name of reached) for (const read of views.get(name)?.reads.keys() ?? []) reached.add(read);
  return [...reached].some((name) => schemas.definitions.has(name));
}

/** Under the first of some evolutions in a row, the schema before them. */
const earlierShapes = new WeakMap<Evolution, { stretch: Stretch; after: SchemaShape; before: SchemaShape }>();

type Stretch = readonly Evolution[];

/** The schema through the reverse of each evolution since the checker's epoch. `site` is blamed if that fails. */
export function shapeSeenBy(checker: Checker, schema: string, site: Span): SchemaShape {
  const { catalog } = checker;
  const undo = (after: SchemaShape, stretch: Stretch): SchemaShape => {
    const known = earlierShapes.get(stretch[0]);
    const isSame = known?.stretch.length === stretch.length && known.stretch.every((it, i) => it === stretch[i]);
    if (isSame && known.after === after) return known.before;
    const edited = editsColumns(stretch[0]) ? beforeColumnEdits(after, stretch) : null;
    if (!edited && stretch.length > 1) return stretch.reduceRight((shape, one) => undo(shape, [one]), after);
    const inner = new Checker(catalog);
    const before =
      edited ?? applySteps(inner, after, stretch[0].reverse, { deletes: deletesBehind(catalog, schema) }).shape;
    const [cause] = inner.reporter.diagnostics;
    if (cause)
      checker.reporter.report({
        code: cause.code,
        span: site,
        message: `it is read through the reverse of earlier steps, where ${cause.message}`,
      });
    else earlierShapes.set(stretch[0], { stretch, after, before });
    return before;
  };
  return stretchesOf(evolutionsSince(catalog.schemas, schema, checker.epoch)).reduceRight(
    undo,
    shapeNow(catalog, schema),
  );
}

/** Evolutions in a row that only edit columns are undone together, and any other on its own. */
function stretchesOf(evolutions: readonly Evolution[]): Stretch[] {
  const stretches: Evolution[][] = [];
  let isOpen = false;
  for (const evolution of evolutions) {
    const joins = editsColumns(evolution);
    if (joins && isOpen) stretches[stretches.length - 1].push(evolution);
    else stretches.push([evolution]);
    isOpen = joins;
  }
  return stretches;
}

/** The relations that a view reads. If `main` has evolved since the view's epoch, that schema counts as one. */
export function readsOf(globals: Globals, epoch: number, catalog: Catalog): Map<string, Span> {
  const reads = relationsRead(globals);
  if (evolutionsSince(catalog.schemas, MAIN, epoch).length === 0) return reads;
  const table = [...reads].find(([read]) => relationKind(catalog, read) === 'table');
  return table ? reads.set(MAIN, table[1]) : reads;
}
