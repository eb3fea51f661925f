// Finds a group's values where they are taken for its key, as in `[(o.c, n: size o) | o <- t; group by o.c]`.
//
// Such a query is well typed, and stored definitions may have been written so. It is therefore refused by a look at the
// syntax of the scripts that a run is given, and not by the checker, which reads the stored definitions too.

import { Map as PersistentMap, Set as PersistentSet } from 'immutable';
import type { Diagnostic, Fix, Span } from '../../../core/diagnostics/diagnostic.ts';
import { memoized } from '../../../core/values/memoized.ts';
import type { Expression, Labelled, Statement } from '../../syntax/ast.ts';
import { binding, labelOf, partsOf } from '../../syntax/mentions.ts';
import { mistake } from '../../syntax/mistakes/mistake.ts';
import { parseScript } from '../../syntax/parse.ts';
import { quote, spellName, textOf } from '../../syntax/source-text.ts';

type Comprehension = Extract<Expression, { kind: 'comprehension' }>;

/** A key of `group by` that is a name, perhaps followed by fields. */
interface Key {
  readonly name: string;
  readonly isLabelled: boolean;
  readonly path: readonly string[];
}

/** The collection of the values that `path` had in the rows of a group with these keys. */
interface Values {
  readonly path: readonly string[];
  readonly keys: readonly Key[];
}

/** The names that stand for a group's values or for a key. */
type Names = PersistentMap<string, Values | Key>;

interface Place {
  readonly expression: Expression;
  readonly names: Names;
  /** The expression becomes a part of a result as it is. */
  readonly isResult?: boolean;
  /** The name that it gives to a field without a label. */
  readonly labels?: string;
}

interface Misuse {
  readonly diagnostic: Diagnostic;
  /** An edit that keeps the expression's meaning but is not refused. `iql dump` uses it. */
  readonly keeping: Fix;
}

/** The errors in a statement, in the order of the text. */
export const misusedGroupValues: (statement: Statement) => readonly Diagnostic[] = memoized((statement: Statement) => {
  if (statement.kind === 'view' && statement.mentions) return [];
  if (statement.kind === 'view' && statement.original && misusedGroupValues(statement.original).length === 0) return [];
  return misusesIn(statement).map(({ diagnostic }) => diagnostic);
});

/** A script made of stored definitions, with the same meaning, in words that are not refused. */
export function withGroupValuesSpelledOut(script: string): string {
  if (!script.includes('group')) return script;
  const misuses = parseScript({ name: '', text: script }).script.statements.flatMap(misusesIn);
  return misuses.reduceRight(
    (edited, { keeping: { span, text } }) => edited.slice(0, span.start) + text + edited.slice(span.end),
    script,
  );
}

function misusesIn(statement: Statement): Misuse[] {
  if (!textOf(statement.span).includes('group')) return [];
  const places = outermostComprehensions(statement.kind === 'view' ? statement.value : statement).map(
    (expression): Place => ({ expression, names: PersistentMap() }),
  );
  const misuses: Misuse[] = [];
  for (const place of places) {
    const misuse = inResult(place) ?? comparedWithNull(place);
    if (misuse) misuses.push(misuse);
    else for (const inner of placesIn(place)) places.push(inner);
  }
  return misuses.sort((a, b) => a.keeping.span.start - b.keeping.span.start);
}

function outermostComprehensions(tree: object): Comprehension[] {
  const found: Comprehension[] = [];
  const nodes = [tree];
  for (const node of nodes) {
    if ('kind' in node && node.kind === 'comprehension') found.push(node as Comprehension);
    else if (!('file' in node)) for (const part of Object.values(node)) if (part instanceof Object) nodes.push(part);
  }
  return found;
}

function placesIn({ expression, names, isResult }: Place): Place[] {
  if (expression.kind === 'comprehension') return placesInComprehension(expression, names);
  if (expression.kind === 'record') {
    return expression.fields.map((field) => ({
      expression: field.value,
      names,
      isResult,
      labels: field.label || field.spread ? undefined : labelOf(field)?.text,
    }));
  }
  return partsOf(expression, PersistentSet()).map(([part, bound]) => ({
    expression: part,
    names: names.deleteAll(bound),
    isResult: isResult && passesOn(expression, part),
  }));
}

function passesOn(whole: Expression, part: Expression): boolean {
  if (whole.kind === 'if') return part !== whole.condition;
  return whole.kind === 'let' ? part === whole.body : whole.kind === 'tuple' || whole.kind === 'list';
}

function placesInComprehension({ head, qualifiers }: Comprehension, outer: Names): Place[] {
  const places: Place[] = [];
  let names = outer;
  let own = PersistentSet<string>();
  for (const qualifier of qualifiers) {
    if (qualifier.kind === 'filter') places.push({ expression: qualifier.condition, names });
    else if (qualifier.kind === 'generator') places.push({ expression: qualifier.source, names });
    else if (qualifier.kind === 'let') {
      const { value, parameters } = qualifier;
      const inside = names.deleteAll(binding(PersistentSet(), parameters));
      places.push({ expression: value, names: inside, isResult: value.kind === 'record' });
    } else for (const { value } of qualifier.keys) places.push({ expression: value, names });

    if ('pattern' in qualifier) {
      const { pattern } = qualifier;
      const alias = qualifier.kind === 'let' && qualifier.parameters.length === 0 && valuesOf(qualifier.value, names);
      const bound = binding(PersistentSet(), [pattern]);
      own = own.union(bound);
      names = alias && pattern.kind === 'name' ? names.set(pattern.name.text, alias) : names.deleteAll(bound);
    } else if (qualifier.kind === 'group') {
      const keys = qualifier.keys.flatMap((key) => keyOf(key, names) ?? []);
      const keyNames = qualifier.keys.flatMap((key) => labelOf(key)?.text ?? []);
      for (const name of own) names = names.set(name, { path: [name], keys });
      names = names.deleteAll(keyNames).merge(keys.map((key) => [key.name, key] as [string, Key]));
      own = own.union(keyNames);
    }
  }
  return [...places, { expression: head, names, isResult: true }];
}

function keyOf(key: Labelled, names: Names): Key | undefined {
  const [name, path] = [labelOf(key)?.text, pathOf(key.value)];
  if (name === undefined || !path || valuesOf(key.value, names)) return undefined;
  return { name, isLabelled: key.label !== null, path };
}

function pathOf(expression: Expression): string[] | undefined {
  const fields: string[] = [];
  let base = expression;
  for (; base.kind === 'field'; base = base.of) fields.push(base.name.text);
  return base.kind === 'name' ? [base.name.text, ...fields.reverse()] : undefined;
}

function valuesOf(expression: Expression, names: Names): Values | undefined {
  if (names.isEmpty()) return undefined;
  const [first, ...fields] = pathOf(expression) ?? [];
  const known = names.get(first);
  return known && 'keys' in known ? { ...known, path: [...known.path, ...fields] } : undefined;
}

function keyAmong({ path, keys }: Values): Key | undefined {
  return keys.find((key) => key.path.every((name, i) => name === path[i]));
}

/** Writes the value through the group's key, as `c` for `o.c`. Undefined if a later name hides the key. */
function throughKey(key: Key, { path }: Values, names: Names): string | undefined {
  if (names.get(key.name) !== key) return undefined;
  return [key.name, ...path.slice(key.path.length)].map(spellName).join('.');
}

const HIDDEN_KEY = 'the key has the one value, but a later name hides it: give it another, as in `group by k = …`';

function inResult({ expression, names, isResult, labels }: Place): Misuse | undefined {
  const values = isResult ? valuesOf(expression, names) : undefined;
  const key = values && keyAmong(values);
  if (!values || !key || key.isLabelled) return undefined;
  const { span } = expression;
  const own = throughKey(key, values, names);
  const label = labels === undefined ? '' : `${spellName(labels)}: `;
  const text = own && `${labels === values.path.at(-1) ? '' : label}${own}`;
  const advice = text ? { hint: `write ${quote(text)} for the key`, fix: { span, text } } : { hint: HIDDEN_KEY };
  const message = `after \`group by\`, ${quote(textOf(span))} is the collection of its values in the group, not the key`;
  return {
    diagnostic: { severity: 'error', code: 'group-values', span, message, ...advice },
    keeping: copy(span, label),
  };
}

function comparedWithNull({ expression, names }: Place): Misuse | undefined {
  const [operator, ...sides] = comparisonIn(expression) ?? [];
  const other = sides.find(({ kind }) => kind !== 'null');
  const values = other && sides.some(({ kind }) => kind === 'null') && valuesOf(other, names);
  if (!other || !values) return undefined;
  const written = textOf(other.span);
  const key = keyAmong(values);
  const own = key && throughKey(key, values, names);
  const { span } = expression;
  const text = own
    ? `${own} ${operator} null`
    : `${operator === '=' ? 'any' : 'all'} (lambda v. v ${operator} null) ${written}`;
  const purpose = own
    ? 'to test the key'
    : `to test ${operator === '=' ? 'whether one' : 'that none'} of them is null; to choose rows, put the condition before \`group by\``;
  const message = `after \`group by\`, ${quote(written)} is the collection of its values in the group, which is never null`;
  const diagnostic = mistake('group-values', message, span, {
    hint: `write ${quote(text)} ${purpose}`,
    fix: { span, text: expression.kind === 'apply' && own ? `(${text})` : text },
  });
  return { diagnostic, keeping: copy(other.span) };
}

function comparisonIn(expression: Expression): ['=' | '!=', ...Expression[]] | undefined {
  if (expression.kind === 'binary' && (expression.operator === '=' || expression.operator === '!='))
    return [expression.operator, expression.left, expression.right];
  if (expression.kind !== 'apply' || expression.args.length !== 2) return undefined;
  return pathOf(expression.callee)?.join('.') === 'same' ? ['=', ...expression.args] : undefined;
}

/** Copies the collection by a comprehension, and not by a function, since a script may have redefined any name. */
function copy(span: Span, label = ''): Fix {
  return { span, text: `${label}[v | v <- ${textOf(span)}]` };
}
