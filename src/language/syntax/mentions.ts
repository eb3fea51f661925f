// Finds where an expression names something that it does not bind itself.
import { Set as PersistentSet } from 'immutable';
import type { Span } from '../../core/diagnostics/diagnostic.ts';
import type { Expression, Labelled, Name, Pattern, Qualifier } from './ast.ts';

type Bound = PersistentSet<string>;

export interface Mention {
  readonly name: Name;
  /** The name after its dot, if it has one. */
  readonly member?: Name;
  /** It is applied to arguments, or a value is piped into it. */
  readonly isCalled?: boolean;
  /** Set if the name is the table of a `<<…>>`. */
  readonly scheme?: Extract<Expression, { kind: 'scheme' }>;
}

/** The free names of an expression, in the order of the text. `parameters` are bound around it. */
export function mentionsIn(root: Expression, parameters: readonly Pattern[] = []): Mention[] {
  const mentions: Mention[] = [];
  const waiting: [Expression, Bound][] = [[root, binding(PersistentSet(), parameters)]];
  const called = new Set<Expression>();
  for (const [expression, bound] of waiting) {
    if (expression.kind === 'apply') called.add(expression.callee);
    if (expression.kind === 'binary' && expression.operator === '|>') called.add(expression.right);
    const mention = asMention(expression);
    if (!mention) for (const part of partsOf(expression, bound)) waiting.push(part);
    else if (mention.scheme || !bound.has(mention.name.text))
      mentions.push(expression.kind === 'name' && called.has(expression) ? { ...mention, isCalled: true } : mention);
  }
  return mentions.sort((a, b) => a.name.span.start - b.name.span.start);
}

/** The text, with a replacement for each mention that is given one: for its whole scheme, or else for its name. */
export function rewritten(
  { file, start, end }: Span,
  mentions: readonly Mention[],
  replacement: (mention: Mention) => string | null,
): string {
  let [text, copied] = ['', start];
  for (const mention of mentions) {
    const replaced = replacement(mention);
    if (replaced === null) continue;
    const { span } = mention.scheme ?? mention.name;
    text += file.text.slice(copied, span.start) + replaced;
    copied = span.end;
  }
  return text + file.text.slice(copied, end);
}

function asMention(expression: Expression): Mention | null {
  if (expression.kind === 'name') return { name: expression.name };
  if (expression.kind === 'scheme')
    return { name: expression.table[0], member: expression.table[1], scheme: expression };
  if (expression.kind !== 'field' || expression.of.kind !== 'name') return null;
  return { name: expression.of.name, member: expression.name };
}

/** The expressions directly inside one, each with the names that are bound there. */
export function partsOf(expression: Expression, bound: Bound): [Expression, Bound][] {
  const here = (parts: readonly Expression[]) => parts.map((part): [Expression, Bound] => [part, bound]);
  switch (expression.kind) {
    case 'lambda':
      return [[expression.body, binding(bound, expression.parameters)]];
    case 'let':
      return [
        [expression.value, binding(bound, expression.parameters)],
        [expression.body, binding(bound, [expression.pattern])],
      ];
    case 'if':
      return here([expression.condition, expression.whenTrue, expression.whenFalse]);
    case 'binary':
      return here([expression.left, expression.right]);
    case 'not':
    case 'negate':
    case 'trace':
      return here([expression.operand]);
    case 'apply':
      return here([expression.callee, ...expression.args]);
    case 'field':
      return here([expression.of]);
    case 'list':
    case 'tuple':
      return here(expression.items);
    case 'record':
      return here(expression.fields.map(({ value }) => value));
    case 'comprehension':
      return comprehensionParts(expression.head, expression.qualifiers, bound);
    default:
      return [];
  }
}

function comprehensionParts(head: Expression, qualifiers: readonly Qualifier[], outer: Bound): [Expression, Bound][] {
  const parts: [Expression, Bound][] = [];
  let bound = outer;
  for (const qualifier of qualifiers) {
    if (qualifier.kind === 'generator') parts.push([qualifier.source, bound]);
    else if (qualifier.kind === 'filter') parts.push([qualifier.condition, bound]);
    else if (qualifier.kind === 'let') parts.push([qualifier.value, binding(bound, qualifier.parameters)]);
    else for (const { value } of qualifier.keys) parts.push([value, bound]);
    if ('pattern' in qualifier) bound = binding(bound, [qualifier.pattern]);
    if (qualifier.kind === 'group') bound = bound.union(qualifier.keys.flatMap((key) => labelOf(key)?.text ?? []));
  }
  return [...parts, [head, bound]];
}

export function binding(bound: Bound, patterns: readonly Pattern[]): Bound {
  return patterns.reduce((names, pattern) => {
    if (pattern.kind === 'name') return names.add(pattern.name.text);
    return pattern.kind === 'tuple' ? binding(names, pattern.items) : names;
  }, bound);
}

/** A record's field or a key with no label takes the name of its variable or last field. */
export function labelOf({ label, value }: Labelled): Name | null {
  return label ?? (value.kind === 'name' || value.kind === 'field' ? value.name : null);
}
