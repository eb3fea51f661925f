import type { Expr } from '../core/expr.ts';
import { bag, isCollection, nullable } from '../core/type.ts';
import type { Expression, Name } from '../syntax/ast.ts';
import { type Collection, each, field, isNull, not, orEmpty, struct, widen } from './build.ts';
import { SYSTEM } from './catalog.ts';
import type { Checker } from './checker.ts';
import { fieldIndex } from './fields.ts';
import { type Scope, UNKNOWN_VALUE } from './meaning.ts';
import { readRelation } from './names.ts';
import { readSystemTable } from './system.ts';
import { reportUnknownColumn, reportUnknownTable } from './unknown-names.ts';
import { quoted, typeText } from './wording.ts';

type Scheme = Extract<Expression, { kind: 'scheme' }>;

/** `<<t>>` is the bag of a table's keys, and `<<t,a>>` that of each key with its `a`, where there is one. */
export function checkScheme(checker: Checker, { table: path, attribute }: Scheme, scope: Scope): Expr {
  const relation = readPath(checker, path, scope);
  const name = path.map(({ text }) => text).join('.');
  const { type } = relation;
  const row = isCollection(type) ? type.element : type;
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

function readPath(checker: Checker, path: readonly Name[], scope: Scope): Expr {
  const [first, second] = path;
  const { origin } = scope;
  if (path.length === 2 && first.text === SYSTEM) return readSystemTable(checker, first, second, scope);
  if (!second) checker.observations?.useDeclared(first, 'constructs', checker.catalog);
  if (second) {
    const message = `there is no schema named ${quoted(
      path
        .slice(0, -1)
        .map(({ text }) => text)
        .join('.'),
    )}`;
    const hint = 'an attribute comes after a comma: `<<table,column>>`';
    checker.reporter.report({ code: 'unknown-schema', span: first.span, message, hint });
  } else if (origin?.names.get(first.text)?.kind === 'relation') return readRelation(checker, first, origin);
  else if (origin) reportUnknownTable(checker, first, origin.names);
  return UNKNOWN_VALUE;
}
