// The conditions of a comprehension, each with the words that the script has for it.
import type { Span } from '../../diagnostics/diagnostic.ts';
import type { Expr, Qualifier, Written } from '../../typed/expr.ts';
import { conjuncts } from '../../typed/traverse.ts';
import { isCollection } from '../../typed/type.ts';
import { bare, type Column } from './search.ts';

export interface Condition {
  readonly test: Expr;
  readonly span?: Span;
  /** The sides of a comparison that are not literals, named by their text. */
  readonly sides: readonly Column[];
}

/** The checker rearranges a chain of so many `and`s, whose operands then keep only their order. */
const LONG_CHAIN = 16;
const LONGEST_EXCERPT = 120;
const COMPARISONS = ['=', '!=', '<', '<=', '>', '>='];

/** A span's text on one line. */
export function excerpt({ file, start, end }: Span): string {
  const text = file.text.slice(start, end).replace(/\s*\n\s*/g, ' ');
  return text.length > LONGEST_EXCERPT ? `${[...text].slice(0, LONGEST_EXCERPT).join('')}…` : text;
}

export function conditionsOf(qualifiers: readonly Qualifier[]): Condition[] {
  return qualifiers.flatMap((it) => (it.kind === 'filter' ? operands(it.condition, it.written) : []));
}

function operands(test: Expr, written: Written | undefined): Condition[] {
  const { operator, left, right, span } = written ?? {};
  const isAnd = test.kind === 'call' && test.primitive === 'and';
  if (isAnd && operator === 'and' && chainLength(written) < LONG_CHAIN)
    return [...operands(test.args[0], left), ...operands(test.args[1], right)];
  if (isAnd) return conjuncts([test]).map((part) => ({ test: part, span, sides: [] }));
  return [{ test, span, sides: written ? sidesOf(test, written) : [] }];
}

function chainLength(written: Written | undefined): number {
  let length = 0;
  for (let link = written; link?.operator === 'and'; link = link.left) length++;
  return length;
}

function sidesOf(test: Expr, { operator = '', left, right }: Written): Column[] {
  const compared = test.kind === 'call' && test.primitive === 'not' ? test.args[0] : test;
  if (!left || !right || !COMPARISONS.includes(operator) || compared.kind !== 'call') return [];
  if (compared.args.length !== 2) return [];
  const values = operator.startsWith('>') ? compared.args.toReversed() : compared.args;
  return [left, right]
    .map((side, i) => ({ name: excerpt(side.span), value: bare(values[i]), isNamed: side.kind === 'name' }))
    .filter(({ value, isNamed }) => (isNamed || value.kind !== 'constant') && !isCollection(value.type));
}
