// Tables and constructs of schemas, in expressions.

import { type Collection, each, field, isNull, not, orEmpty, struct, widen } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { bag, isCollection, nullable, resultRowType } from '../../../core/typed/type.ts';
import { constructsOf, readConstruct, tableAt } from '../../pathways/shapes/tables.ts';
import { shapeSeenBy } from '../../pathways/shapes.ts';
import type { Expression, Name } from '../../syntax/ast.ts';
import { SYSTEM } from '../catalog/catalog.ts';
import { evolutionsSince } from '../catalog/evolutions.ts';
import { MAIN, type SchemaShape, type TableShape } from '../catalog/schemas.ts';
import type { Checker } from '../context/checker.ts';
import { fieldIndex, type Scope, topScope, UNKNOWN_VALUE } from '../context/meaning.ts';
import { reportUnknownColumn } from '../context/unknown-names.ts';
import { listedNames, quoted, typeText } from '../context/wording.ts';
import { readInMain } from './names.ts';
import { readSystemTable } from './system.ts';

export interface Found {
  readonly shape: SchemaShape;
  readonly table: TableShape;
}

export function isInStep({ step }: Checker, { globals }: Scope): boolean {
  return !!step && step.globals === globals;
}

export function isSchemaName(checker: Checker, { text }: Name, scope: Scope): boolean {
  if (scope.locals.has(text) || isInStep(checker, scope)) return false;
  return scope.globals?.names.get(text)?.kind === 'relation' && checker.catalog.schemas.definitions.has(text);
}

/** `main.t` is `t`, unless the script has a `main` of its own. */
export function isMainName(checker: Checker, { text }: Name, scope: Scope): boolean {
  return (
    text === MAIN &&
    !scope.locals.has(text) &&
    !!scope.globals &&
    !scope.globals.names.has(text) &&
    !isInStep(checker, scope)
  );
}

/** Finds a table in the schema as it stands at the step whose query is being checked. */
export function findInStep(checker: Checker, name: string, scope: Scope): Found | undefined {
  if (!checker.step || !isInStep(checker, scope)) return undefined;
  const { shape, epoch, named } = checker.step;
  const table = tableAt(shape, name, epoch);
  if (table) named.add(name);
  return table && { shape, table };
}

/** Finds a table of `main` as it was at the checker's epoch, if `main` has evolved since. */
export function findInEarlierMain(checker: Checker, { text, span }: Name): Found | undefined {
  if (checker.catalog.views.has(text) || evolutionsSince(checker.catalog.schemas, MAIN, checker.epoch).length === 0)
    return undefined;
  const shape = shapeSeenBy(checker, MAIN, span);
  const table = tableAt(shape, text, checker.epoch);
  return table && { shape, table };
}

/** Finds a table in a schema, and reports it if there is none. */
export function findInSchema(checker: Checker, schema: Name, name: Name, { globals }: Scope): Found | undefined {
  if (globals && !globals.relations.has(schema.text)) globals.relations.set(schema.text, schema.span);
  const shape = shapeSeenBy(checker, schema.text, schema.span);
  checker.observations?.useInSchema(schema, name, shape, checker.catalog);
  const table = tableAt(shape, name.text, checker.epoch);
  if (table) return { shape, table };
  reportMissingTable(checker, `the schema ${quoted(schema.text)}`, shape, name);
  return undefined;
}

export function reportMissingTable({ reporter }: Checker, subject: string, shape: SchemaShape, name: Name): Expr {
  const advice = reporter.suggest(name, shape.keys()) ?? {
    hint: `it has ${listedNames([...shape.keys()].slice(0, 20)) || 'no tables'}`,
  };
  reporter.report({
    code: 'unknown-table',
    span: name.span,
    message: `${subject} has no table ${quoted(name.text)}`,
    ...advice,
  });
  return UNKNOWN_VALUE;
}

function readFound(checker: Checker, { shape, table }: Found, name: string, attribute: Name | null): Expr {
  if (attribute) checker.observations?.useWord(attribute, 'column', constructsOf(table));
  return (
    readConstruct(shape, table, attribute?.text ?? null) ??
    reportUnknownColumn(checker, name, constructsOf(table), attribute as Name)
  );
}

type Scheme = Extract<Expression, { kind: 'scheme' }>;

/** `<<t>>` is the bag of a table's keys, and `<<t,a>>` that of each key with its `a`, where there is one. */
export function checkScheme(checker: Checker, { table, attribute }: Scheme, scope: Scope): Expr {
  const path = table.length === 2 && isMainName(checker, table[0], scope) ? table.slice(1) : table;
  const name = path.map(({ text }) => text).join('.');
  const relation = readPath(checker, path, scope);
  if ('shape' in relation) return readFound(checker, relation, name, attribute);
  const { type } = relation;
  const row = resultRowType(type);
  if (row.kind === 'unknown') return UNKNOWN_VALUE;
  if (!isCollection(type) || row.kind !== 'struct' || !row.names) {
    const message = `only a collection of records has constructs, but ${quoted(name)} is ${typeText(type)}`;
    checker.reporter.report({
      code: 'no-constructs',
      span: path[0].span,
      message,
      hint: 'leave out the `<<` and `>>`',
    });
    return UNKNOWN_VALUE;
  }
  const rows = widen(orEmpty(relation), bag(row)) as Collection;
  const key = relation.kind === 'table' && relation.table.key.length > 0 ? relation.table.key : [...row.names.keys()];
  const keyOf = (x: Expr) => key.map((index) => field(x, index));
  if (!attribute) return each('row', rows, (x) => (key.length > 1 ? struct(keyOf(x)) : keyOf(x)[0]));

  checker.observations?.useField(attribute, row);
  const index = fieldIndex(row, attribute.text);
  if (index === undefined) return reportUnknownColumn(checker, name, row.names, attribute);
  const present = (value: Expr) => widen(value, nullable(value.type, false));
  return each(
    'row',
    rows,
    (x) => struct([...keyOf(x), present(field(x, index))]),
    (x) => not(isNull(field(x, index))),
  );
}

function readPath(checker: Checker, path: readonly Name[], scope: Scope): Expr | Found {
  const [first, second] = path;
  const { globals } = scope;
  if (path.length === 2 && first.text === SYSTEM) return readSystemTable(checker, first, second, scope);
  if (path.length === 2 && isSchemaName(checker, first, topScope(globals)))
    return findInSchema(checker, first, second, scope) ?? UNKNOWN_VALUE;
  if (second) {
    const schema = path
      .slice(0, -1)
      .map(({ text }) => text)
      .join('.');
    if (globals?.names.get(schema)?.kind === 'invalid') return UNKNOWN_VALUE;
    const hint = isInStep(checker, scope)
      ? "a step sees only its schema's tables, by their own names"
      : 'an attribute comes after a comma: `<<table,column>>`';
    checker.reporter.report({
      code: 'unknown-schema',
      span: first.span,
      message: `there is no schema named ${quoted(schema)}`,
      hint,
    });
    return UNKNOWN_VALUE;
  }
  if (checker.step && isInStep(checker, scope)) checker.observations?.useTable(first, checker.step.shape);
  if (checker.step && isInStep(checker, scope))
    return (
      findInStep(checker, first.text, scope) ??
      reportMissingTable(checker, 'at this step, the schema', checker.step.shape, first)
    );
  checker.observations?.useDeclared(first, 'constructs', checker.catalog);
  const relation = readInMain(checker, first, scope);
  return (relation !== UNKNOWN_VALUE && findInEarlierMain(checker, first)) || relation;
}
