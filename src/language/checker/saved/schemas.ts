// Schemas, pathways, templates and evolutions in the stored form of a catalog.

import { OrderedMap } from 'immutable';
import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { textOf } from '../../syntax/source-text.ts';
import type { Query, SchemaDefinition, Schemas, Step } from '../catalog/schemas.ts';
import {
  type Relocate,
  type SavedQuery,
  type SavedSchema,
  type SavedSchemas,
  type SavedStep,
  type SavedText,
  saveSource,
  saveText,
} from './form.ts';
import { restoreType, saveType } from './values.ts';

/** All of a step but its text, its query and its epoch. Equal steps give equal JSON. */
export function saveEffect(step: Step): Omit<SavedStep, 'written' | 'query' | 'epoch'> {
  return {
    verb: step.verb,
    table: step.table,
    attribute: step.attribute,
    newName: step.newName,
    type: step.type && saveType(step.type),
    columns: step.columns?.map(({ name, type, key, since }) => ({ name, type: saveType(type), key, since })),
    place: step.place,
    keyPosition: step.keyPosition,
    keyless: step.keyless || undefined,
    children: step.children,
    since: step.since,
    absorbed: step.absorbed || undefined,
    unchecked: step.unchecked || undefined,
    lost: step.lost,
  };
}

export function saveSchemas(
  schemas: Schemas,
  saveQuery: (query: Query) => SavedQuery,
  relocate: Relocate,
): SavedSchemas {
  const saveStep = (step: Step): SavedStep => ({
    written: saveText(step.span),
    ...saveEffect(step),
    query: step.query && saveQuery(step.query),
    epoch: step.epoch,
  });
  const saveSchema = (definition: SchemaDefinition): SavedSchema => {
    const { name, kind, span } = definition;
    // Only the first line is stored as text. The rest of the block is stored as its tables or steps.
    const head = { name, written: saveText(span, textOf(span).replace(/[\r\n].*/s, '')) };
    if (kind === 'base')
      return { ...head, kind, source: saveSource(definition.source, relocate), remote: definition.remote };
    const { materialized, materializedBy } = definition;
    if (kind === 'union') return { ...head, kind, members: definition.members, materialized, materializedBy };
    const { pathway, from, steps } = definition;
    return { ...head, kind, pathway, from, steps: steps.map(saveStep), materialized, materializedBy };
  };
  return {
    definitions: [...schemas.definitions.values()].map(saveSchema),
    templates: [...schemas.templates.values()].map(({ name, parameters, body }) => ({
      name,
      parameters,
      body: saveText(body),
    })),
    evolutions: schemas.evolutions.map((evolution) => ({
      ...evolution,
      reverse: evolution.reverse.map(saveStep),
      appended: evolution.appended?.map(saveStep),
    })),
    epoch: schemas.epoch,
  };
}

export function savedQueries({ definitions, evolutions }: SavedSchemas): SavedQuery[] {
  const steps = [
    ...definitions.flatMap((definition) => (definition.kind === 'pathway' ? definition.steps : [])),
    ...evolutions.flatMap(({ reverse, appended = [] }) => [...reverse, ...appended]),
  ];
  return steps.flatMap(({ query }) => query ?? []);
}

export function restoreSchemas(
  saved: SavedSchemas,
  queryOf: (query: SavedQuery) => Query,
  relocate: Relocate,
): Schemas {
  const restoreStep = ({ written, query, type, columns, ...rest }: SavedStep): Step => ({
    ...rest,
    span: spanOf(written),
    query: query && queryOf(query),
    ...(type && { type: restoreType(type) }),
    ...(columns && { columns: columns.map((column) => ({ ...column, type: restoreType(column.type) })) }),
  });
  const restoreSchema = ({ written, ...rest }: SavedSchema): SchemaDefinition => {
    const span = spanOf(written);
    if (rest.kind === 'base') return { ...rest, span, source: rest.source && relocate(rest.source) };
    return rest.kind === 'union' ? { ...rest, span } : { ...rest, span, steps: rest.steps.map(restoreStep) };
  };
  return {
    definitions: OrderedMap(saved.definitions.map((one) => [one.name, restoreSchema(one)] as const)),
    templates: OrderedMap(saved.templates.map((one) => [one.name, { ...one, body: spanOf(one.body) }] as const)),
    evolutions: saved.evolutions.map((one) => ({
      ...one,
      reverse: one.reverse.map(restoreStep),
      appended: one.appended?.map(restoreStep),
    })),
    epoch: saved.epoch,
  };
}

/** Makes a span for stored text, in a file that has only that text, on its original line. */
function spanOf({ text, file, line }: SavedText): Span {
  const start = line - 1;
  return { file: { name: file, text: '\n'.repeat(start) + text }, start, end: start + text.length };
}
