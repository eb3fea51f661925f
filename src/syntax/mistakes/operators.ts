import type { Diagnostic, Span } from '../../diagnostics/diagnostic.ts';
import type { Operand } from '../precedence.ts';
import { quote, textOf } from '../source-text.ts';
import { type Advice, mistake, rewrite } from './mistake.ts';

const OWN_SPELLINGS = new Map([
  ['==', '='],
  ['===', '='],
  ['!==', '!='],
  ['&&', 'and'],
  ['||', 'or'],
  ['%', 'mod'],
]);

const NEEDS_NO_PARENTHESES = new Set(
  'int decimal float string bool null void name field list tuple record comprehension scheme'.split(' '),
);

export function foreignOperator(operator: Span, left: Operand, right: Operand): Diagnostic {
  const spelling = textOf(operator).toLowerCase();
  if (spelling === '<-') return arrowForLess(operator, left.extent, right.extent);
  if (spelling === 'in') return membership(operator, left, right);
  const whole = { ...left.extent, end: right.extent.end };
  if (spelling === 'is') {
    const test = `${/^not/i.test(textOf(right.extent)) ? '!=' : '='} null`;
    const advice = rewrite(whole, `${textOf(left.extent)} ${test}`, `x ${test}`);
    return mistake('foreign-operator', '`is` is not an operator', operator, advice);
  }
  const joinsStrings = spelling === '||' && (left.node.kind === 'string' || right.node.kind === 'string');
  const own = joinsStrings ? '++' : (OWN_SPELLINGS.get(spelling) as string);
  const isMended = left.node.kind !== 'error' && right.node.kind !== 'error';
  const general = `… ${own} …`;
  const shown = quote(isMended ? `${textOf(left.extent)} ${own} ${textOf(right.extent)}` : general, general);
  return mistake('foreign-operator', `\`${spelling}\` is not an operator`, operator, {
    hint: `write ${shown}${own === 'or' ? '; strings are joined by `++`' : ''}`,
    fix: { span: { ...operator, start: left.extent.end, end: right.extent.start }, text: ` ${own} ` },
  });
}

export function arrowForLess(arrow: Span, left: Span, right: Span): Diagnostic {
  return mistake(
    'misplaced-arrow',
    '`<-` is the arrow of a generator, not a comparison with a negative number',
    arrow,
    {
      hint: `write ${quote(`${textOf(left)} < -${textOf(right)}`, 'x < -1')}, with a space`,
      fix: { span: { ...arrow, start: left.end }, text: ' < -' },
    },
  );
}

function membership(operator: Span, left: Operand, right: Operand): Diagnostic {
  return mistake(
    'foreign-operator',
    '`in` belongs to `let`, and is not an operator',
    operator,
    membershipAdvice(left, right),
  );
}

function membershipAdvice(left: Operand, right: Operand): Advice {
  const loopWord = left.node.kind === 'apply' ? left.node.args.at(-2) : undefined;
  if (loopWord?.kind === 'name' && loopWord.name.text === 'for') {
    return { hint: 'a comprehension is written `[e | x <- xs; condition]`' };
  }
  const isSqlList = right.node.kind === 'record';
  const collection = isSqlList ? `[${textOf(right.extent).slice(1, -1)}]` : asArgument(right);
  const advice = rewrite(
    { ...left.extent, end: right.extent.end },
    `member ${collection} ${asArgument(left)}`,
    'member xs x',
  );
  const { file, start } = left.extent;
  if (left.node.kind !== 'name' || !/\|\s*$/.test(file.text.slice(Math.max(0, start - 20), start))) return advice;
  const generator = quote(`${textOf(left.extent)} <- ${collection}`, 'x <- xs');
  return { hint: `${advice.hint} for a test, or ${generator} for a generator` };
}

function asArgument({ node, extent }: Operand): string {
  const isParenthesised = extent.start < node.span.start;
  return isParenthesised || NEEDS_NO_PARENTHESES.has(node.kind) ? textOf(extent) : `(${textOf(extent)})`;
}

export function foreignNot(whole: Span): Diagnostic {
  const bang = { ...whole, end: whole.start + 1 };
  return mistake('foreign-operator', '`!` is not an operator', bang, {
    hint: `write ${quote(`not ${textOf(whole).slice(1).trimStart()}`, 'not x')}`,
    fix: { span: bang, text: 'not ' },
  });
}

export function chainedComparison(operator: Span, left: Operand, middle: Span, right: Operand): Diagnostic {
  const text = `${textOf(left.extent)} and ${textOf({ ...middle, end: right.extent.end })}`;
  const advice = rewrite({ ...left.extent, end: right.extent.end }, text, 'a < b and b < c');
  return mistake('chained-comparison', 'comparisons do not chain', operator, advice);
}
