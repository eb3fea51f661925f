// `explain missing v (field: value, …)`. It is parsed as a call of `missing`, which so stays free as a name.
import { field, orEmpty } from '../../../core/typed/build.ts';
import type { Expr, Variable } from '../../../core/typed/expr.ts';
import type { Action, Question } from '../../../core/typed/statement.ts';
import { newVariable, tablesUnder } from '../../../core/typed/traverse.ts';
import { isCollection, showName, type Type } from '../../../core/typed/type.ts';
import type { Expression, Name } from '../../syntax/ast.ts';
import { labelOf } from '../../syntax/mentions.ts';
import { textOf } from '../../syntax/source-text.ts';
import type { Checker } from '../context/checker.ts';
import type { Scope } from '../context/meaning.ts';
import { Operation } from '../context/operation.ts';
import { listedNames, quoted, snippet } from '../context/wording.ts';
import { comparedSides } from '../expressions/builtins/comparison.ts';
import { check, checkArgument } from '../expressions/expression.ts';

type Call = Extract<Expression, { kind: 'apply' }>;

const SUBJECT = '`explain missing`';

/** Whether what follows `explain` asks for a missing row, and is not a call of a script's own function `missing`. */
export function asksForMissing(checker: Checker, syntax: Expression, scope: Scope): syntax is Call {
  if (syntax.kind !== 'apply' || textOf(syntax.callee.span) !== 'missing') return false;
  const isLet = checker.catalog.names.get('missing')?.kind === 'let';
  return !isLet || check(checker, syntax.callee, scope).kind !== 'function';
}

export function checkMissing(checker: Checker, { args, span }: Call, scope: Scope): Action | null {
  const { reporter } = checker;
  const problemsBefore = reporter.problemCount;
  const [source, values, surplus] = args;
  const given = checkArgument(checker, source, scope);
  const value = new Operation(checker, SUBJECT, span).attempt((it) => {
    const advice = () => 'a single value has no rows to miss; `explain trace [x]` shows where it comes from';
    return it.matching(given, 'a view, table or other collection', isCollection, advice);
  });
  if (value.type.kind === 'unknown') return null;
  const row = newVariable('row', orEmpty(value).type.element);
  if (!values || surplus) {
    const example = `explain missing ${surplus ? 'v' : textOf(source.span)} (${showName(fieldsOf(row)[0][0])}: …)`;
    const hint = `write ${snippet(example)}${surplus ? ', with parentheses around a query' : ''}`;
    const message = `${SUBJECT} takes a collection, and then the values of the row`;
    reporter.report({ code: 'missing-values', span: surplus?.span ?? span, message, hint });
    return null;
  }
  const fields = askedFields(checker, row, values, scope);
  const remote = [value, ...fields.map((it) => it.value)]
    .flatMap((it) => [...tablesUnder(it).values()])
    .find((it) => it.remote);
  if (remote) {
    const message = `${SUBJECT} needs the rows that were turned away, and those of the remote table ${quoted(remote.name)} are not kept`;
    const hint = 'query the table for the rows that you expected, or declare it without `remote`';
    reporter.report({ code: 'remote-missing', span: source.span, message, hint });
  }
  if (reporter.problemCount > problemsBefore) return null;
  const isNamed = source.kind === 'name' || source.kind === 'field' || source.kind === 'scheme';
  return { kind: 'explain', value, missing: { subject: isNamed ? textOf(source.span) : 'the query', row, fields } };
}

/** The fields of a tuple and a single value have the names that `system.columns` gives them. */
function fieldsOf(row: Variable): [string, Expr][] {
  const { type } = row;
  if (type.kind !== 'struct') return [['value', row]];
  return type.fields.map((_, i) => [type.names?.[i] ?? `column${i + 1}`, field(row, i)]);
}

function askedFields(checker: Checker, row: Variable, syntax: Expression, scope: Scope): Question['fields'] {
  const { reporter, observations } = checker;
  const known = new Map(fieldsOf(row));
  const asked = (name: string, own: Expr, written: Expression) => {
    const fields: Question['fields'][number][] = [];
    const given = checkArgument(checker, written, scope);
    new Operation(checker, `the field ${quoted(name)}`, written.span).attempt((it) => {
      const [left, right] = comparedSides(it, { value: own, span: written.span }, given);
      fields.push({ name: showName(name), own: left, value: right });
      return right;
    });
    return fields;
  };
  const refuseUnnamed = (value: Expression, name: Name | null) => {
    // A name alone is a label that is still being typed.
    if (name) observations?.useField(name, row.type);
    const hint = `label each value, as in ${snippet(`(${showName([...known.keys()][0])}: …)`)}`;
    reporter.report({
      code: 'unnamed-field',
      span: value.span,
      message: `${SUBJECT} needs to know which field this is`,
      hint,
    });
    return [];
  };
  if (syntax.kind === 'error') return [];
  if (syntax.kind !== 'record') {
    if (!isRecord(row.type)) return asked('value', row, syntax);
    return refuseUnnamed(syntax, syntax.kind === 'name' ? syntax.name : null);
  }
  const seen = new Set<string>();
  return syntax.fields.flatMap((item) => {
    const label = item.spread ? null : labelOf(item);
    if (!label) return refuseUnnamed(item.value, null);
    const own = known.get(label.text);
    if (item.label || !own) observations?.useField(label, row.type);
    if (own && seen.size < seen.add(label.text).size) return asked(label.text, own, item.value);
    const names = [...known.keys()];
    const problem = own
      ? { code: 'repeated-name', message: `${quoted(label.text)} is given twice`, hint: 'ask about one row at a time' }
      : {
          code: 'unknown-field',
          message: `the rows have no field ${quoted(label.text)}`,
          ...(reporter.suggest(label, names) ?? { hint: `their fields are ${listedNames(names)}` }),
        };
    reporter.report({ ...problem, span: label.span });
    return [];
  });
}

function isRecord(type: Type): boolean {
  return type.kind === 'struct' && type.names !== null;
}
