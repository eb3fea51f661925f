// What a statement declares and what it names, as far as its syntax tells.

import { Set as PersistentSet } from 'immutable';
import { memoized } from '../../../core/values/memoized.ts';
import type { Expression, Name, Pattern, Setting, Statement, Step } from '../../syntax/ast.ts';
import { mentionsIn } from '../../syntax/mentions.ts';
import { textOf, unquote } from '../../syntax/source-text.ts';
import { hasTrait } from '../../syntax/traits.ts';
import { mentionsOfView } from '../../syntax/unparsed.ts';
import { MAIN } from '../catalog/schemas.ts';

/** A top-level name that a statement uses. */
export interface Need {
  readonly name: Name;
  /** The name after its dot. */
  readonly member?: Name;
  readonly isCalled?: boolean;
  /** It stands among steps on another schema than `main`, where it may be a table of that schema. */
  readonly isInSchema?: boolean;
}

/** An editor orders the same statements again at each keystroke. */
export const needsOf: (statement: Statement) => readonly Need[] = memoized(findNeeds);

function findNeeds(statement: Statement): Need[] {
  const named = (...names: (Name | null)[]) => names.flatMap((name) => (name ? { name } : []));
  const inSettings = (settings: readonly Setting[] = [], row: readonly Pattern[] = []) =>
    settings.flatMap(({ value }) => mentionsIn(value, row));
  const inRow = (row: Name | null, where: Expression | null, settings: readonly Setting[] = []) => {
    const bound = row ? [{ kind: 'name', name: row, span: row.span } as const] : [];
    return [...inSettings(settings, bound), ...(where ? mentionsIn(where, bound) : [])];
  };
  switch (statement.kind) {
    case 'let':
      return mentionsIn(statement.value, statement.parameters);
    case 'view':
      return mentionsOfView(statement);
    case 'table': {
      const { name, references, source } = statement;
      const schema = name.text.includes('.') ? { ...name, text: name.text.split('.')[0] } : null;
      return [...named(schema, ...references.map(({ table }) => table)), ...inSettings(source?.settings)];
    }
    case 'schema': {
      const { body } = statement;
      if (body.kind === 'source') return inSettings(body.source.settings);
      if (body.kind === 'union') return named(...body.members);
      const own = PersistentSet(body.tables.flatMap((table) => (table.kind === 'table' ? table.name.text : [])));
      return body.tables.flatMap(needsOf).filter(({ name }) => !own.has(name.text));
    }
    case 'pathway':
      return [...named(statement.from), ...inSteps(statement.steps, statement.from.text !== MAIN)];
    case 'template': {
      const isParameter = ({ name }: Need) => statement.parameters.some(({ text }) => text === name.text);
      return inSteps(statement.steps, true).filter((need) => !isParameter(need));
    }
    case 'evolve': {
      const { name, source, steps } = statement;
      return [...named(name), ...inSettings(source?.settings), ...inSteps(steps, schemaOf(statement) !== MAIN)];
    }
    case 'insert':
    case 'upsert':
      return [...named(statement.table), ...mentionsIn(statement.rows)];
    case 'update':
      return [...named(statement.table), ...inRow(statement.row, statement.where, statement.assignments)];
    case 'delete':
      return [...named(statement.table), ...inRow(statement.row, statement.where)];
    case 'policy':
      return [...named(statement.table), ...inSettings(statement.settings)];
    case 'export':
      return [...mentionsIn(statement.value), ...inSettings(statement.target.settings)];
    case 'publish':
    case 'unpublish': {
      const { name } = statement;
      const options = statement.kind === 'publish' ? inSettings(statement.target.settings) : [];
      return [...named(name), ...options];
    }
    case 'drop':
    case 'materialize':
      return named(statement.name);
    default:
      if ('of' in statement) return named(statement.of as Name);
      if ('table' in statement) return named(statement.table);
      return 'value' in statement ? mentionsIn(statement.value) : [];
  }
}

function inSteps(steps: readonly Step[], isInSchema: boolean): Need[] {
  const made = new Set<string>();
  return steps.flatMap((step): Need[] => {
    if (step.kind === 'error') return [];
    if (step.kind === 'apply') {
      const args = (step.args ?? []).map((span) => ({ name: { text: nameWritten(textOf(span)), span }, isInSchema }));
      return [{ name: step.name }, ...args];
    }
    const { gives, takes } = effectOf(step);
    const isNewTable = gives?.attribute === null && !takes;
    const query = step.kind !== 'rename' && step.query ? mentionsIn(step.query.value) : [];
    const needs = [...(isNewTable ? [] : [{ name: step.table }]), ...query].filter(({ name }) => !made.has(name.text));
    if (gives?.attribute === null) made.add(gives.table);
    return needs.map((need) => ({ ...need, isInSchema }));
  });
}

function nameWritten(text: string): string {
  return text.startsWith('`') ? unquote(text) : text;
}

export function schemaOf({ name }: Extract<Statement, { kind: 'evolve' }>): string {
  return name?.text ?? MAIN;
}

export interface Construct {
  readonly table: string;
  readonly attribute: string | null;
}

/** The construct that a step brings, and the one that it takes away. */
export function effectOf(step: Step): { gives?: Construct; takes?: Construct } {
  if (step.kind === 'error' || step.kind === 'apply') return {};
  const own = { table: step.table.text, attribute: step.kind === 'table' ? null : (step.attribute?.text ?? null) };
  if (step.kind !== 'rename') return step.verb === 'add' || step.verb === 'extend' ? { gives: own } : { takes: own };
  const { text } = step.to;
  return { takes: own, gives: own.attribute === null ? { ...own, table: text } : { ...own, attribute: text } };
}

/** Whether the statement is among those that a folder orders by what they need. */
export function isOrdered(statement: Statement): boolean {
  return hasTrait(statement, 'declaration') || ['materialize', 'policy', 'evolve', 'error'].includes(statement.kind);
}

/** Whether what the statement declares can be called, as far as its syntax tells. */
export function mayBeFunction(statement: Statement): boolean {
  if (statement.kind !== 'let') return statement.kind === 'error';
  const functions = ['name', 'lambda', 'let', 'if', 'apply', 'field', 'operator', 'selector', 'error'];
  return statement.parameters.length > 0 || functions.includes(statement.value.kind);
}
