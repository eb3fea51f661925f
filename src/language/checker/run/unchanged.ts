// Recognises declarations that change nothing, so that running a model again leaves its catalog as it is.

import { List } from 'immutable';
import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { textOf } from '../../syntax/source-text.ts';
import type { Catalog, Definition, Globals, LetDefinition, PolicyDefinition } from '../catalog/catalog.ts';
import { allLets, statementText } from '../catalog/definitions.ts';
import { wordsOf } from '../catalog/history.ts';
import type { SchemaDefinition, Step, Template } from '../catalog/schemas.ts';
import { saveCaptures, saveSource, saveTable } from '../saved/form.ts';
import { saveEffect } from '../saved/schemas.ts';

let lastIdentity = 0;
const identityOf = memoized((_: LetDefinition) => ++lastIdentity);

/** A form that is equal for two texts with the same tokens, in which each name stands for the same thing. */
function comparable(text: string, globals: Globals): unknown {
  return [wordsOf(text), saveCaptures(globals, identityOf)];
}

function signatureOf(definition: Definition): string {
  return JSON.stringify(comparable(statementText(definition), definition.globals));
}

function agree<T>(a: T, b: T, comparableForm: (item: T) => unknown): boolean {
  return JSON.stringify(comparableForm(a)) === JSON.stringify(comparableForm(b));
}

function comparableStep(step: Step): unknown {
  return [saveEffect(step), step.query && comparable(textOf(step.query.text), step.query.globals)];
}

function comparableSchema(definition: SchemaDefinition): unknown {
  const { name, kind } = definition;
  if (kind === 'base') return [name, kind, saveSource(definition.source, (source) => source), definition.remote];
  if (kind === 'union') return [name, kind, definition.materialized, definition.members];
  return [
    name,
    kind,
    definition.materialized,
    definition.pathway,
    definition.from,
    definition.steps.map(comparableStep),
  ];
}

/** Compares schemas without their places and epochs. A base schema's tables are no part of its definition. */
export function sameSchemaDefinition(a: SchemaDefinition, b: SchemaDefinition): boolean {
  return agree(a, b, comparableSchema);
}

export function sameTemplate(a: Template, b: Template): boolean {
  return agree(a, b, ({ name, parameters, body }) => [name, parameters, wordsOf(textOf(body))]);
}

export function sameDefinition(a: Definition, b: Definition): boolean {
  if (statementText(a) !== statementText(b)) return signatureOf(a) === signatureOf(b);
  return agree(a.globals, b.globals, (globals) => saveCaptures(globals, identityOf));
}

/** Compares only the tokens of a definition and a statement, whatever their names stand for. */
export function sameWords(definition: Definition, statement: Span): boolean {
  const [own, other] = [statementText(definition), textOf(statement)];
  return own === other || agree(own, other, wordsOf);
}

/** Compares two steps by their effect and the tokens of their queries, whatever the names in those stand for. */
export function sameWrittenStep(a: Step, b: Step): boolean {
  return agree(a, b, (step) => [saveEffect(step), step.query && wordsOf(textOf(step.query.text))]);
}

export function samePolicy(a: PolicyDefinition, b: PolicyDefinition): boolean {
  return agree(a, b, ({ critical, backlog, every }) => [
    critical && comparable(textOf(critical.text), critical.globals),
    backlog,
    every,
  ]);
}

export function sameTable(a: TableSchema, b: TableSchema): boolean {
  return agree(a, b, (table) => saveTable(table, (source) => source));
}

/** Whether a run has left the catalog as it was. Names are compared by value, as one may have changed and back. */
export function endsTheSame(before: Catalog, after: Catalog): boolean {
  return (
    before.declarations === after.declarations &&
    before.views === after.views &&
    before.schemas === after.schemas &&
    before.projects === after.projects &&
    before.publications === after.publications &&
    before.history === after.history &&
    before.lastTableId === after.lastTableId &&
    (before.descriptions === after.descriptions || before.descriptions.equals(after.descriptions)) &&
    (before.names === after.names || before.names.equals(after.names))
  );
}

/** The `let`s that a run began with or has declared. Equal ones are one object, so that their users compare quickly. */
export class KnownLets {
  /** The `let`s whose signatures have not been computed, by name. A name that is bound only once needs none. */
  private unsigned?: Map<string, LetDefinition[]>;
  private readonly signed = new Map<string, LetDefinition>();

  constructor(private readonly atStart: Catalog) {}

  /** The earliest known `let` that equals `written`, which may be `written` itself. */
  first(written: LetDefinition): LetDefinition {
    this.unsigned ??= groupedByName(allLets(this.atStart));
    const namesakes = this.unsigned.get(written.name);
    if (!namesakes) {
      this.unsigned.set(written.name, [written]);
      return written;
    }
    for (const earlier of namesakes.splice(0)) this.sign(earlier);
    return this.sign(written);
  }

  private sign(definition: LetDefinition): LetDefinition {
    const signature = signatureOf(definition);
    const first = this.signed.get(signature) ?? definition;
    this.signed.set(signature, first);
    return first;
  }
}

function groupedByName(lets: readonly LetDefinition[]): Map<string, LetDefinition[]> {
  const groups = List(lets).groupBy(({ name }) => name);
  return new Map(groups.map((group) => group.toArray()));
}
