import { EOF } from 'chevrotain';
import * as t from '../../../../grammar/tokens.ts';
import { type Cursor, spanAfter, spanAt } from '../cursor.ts';
import { quote, unquote } from '../source-text.ts';
import { type Advice, rewrite } from './mistake.ts';

/** A likely way out when the next token is not what was `expected`. */
export function adviceFor(cursor: Cursor, expected: string): Advice | undefined {
  return (
    quotedName(cursor, expected) ??
    missingElse(cursor, expected) ??
    inComprehension(cursor, expected) ??
    inColumns(cursor, expected) ??
    afterDashes(cursor) ??
    reservedWord(cursor, expected) ??
    inExpression(cursor, expected) ??
    statementWordAsName(cursor)
  );
}

function parenthesesHint(word: string): string {
  return `\`${word}\` opens a statement; to use it as a name here, put the expression in parentheses: \`(${word})\``;
}

function isInTable({ statementStart }: Cursor): boolean {
  return t.is(statementStart, t.Table) || t.is(statementStart, t.Remote);
}

function quotedName(cursor: Cursor, expected: string): Advice | undefined {
  if (!cursor.at(t.Text) || !expected.includes('name')) return undefined;
  const text = `\`${unquote(cursor.peek(1).image).replaceAll('`', '``')}\``;
  return {
    hint: `a name is quoted with backticks: ${quote(text, '`Order Date`')}`,
    fix: { span: spanAt(cursor), text },
  };
}

function missingElse(cursor: Cursor, expected: string): Advice | undefined {
  if (expected !== '`else`') return undefined;
  const hint = 'every `if` has both branches: `if c then a else b`';
  if (![EOF, t.Semicolon, t.Comma, t.Closer, t.Bar].some((type) => cursor.at(type)) || cursor.peek(2).image === 'else')
    return { hint };
  const filter = cursor.at(t.Bar) ? ', or leave rows out with a condition: `[a | x <- xs; c]`' : '';
  return {
    hint: `${hint}; write \`else null\` for no value${filter}`,
    fix: { span: spanAfter(cursor), text: ' else null' },
  };
}

function inComprehension(cursor: Cursor, expected: string): Advice | undefined {
  const separate = (distance: number) => ({
    hint: 'qualifiers are separated by `;`',
    fix: { span: spanAt(cursor, distance), text: ';' },
  });
  if (expected === '`;` or `]`') {
    if (cursor.at(t.Comma) || (cursor.at(t.Bar) && cursor.at(t.Arrow, 3))) return separate(1);
    if (cursor.at(t.Bar))
      return { hint: 'write `or` for either of two conditions, and `;` before a further qualifier' };
    if (cursor.at(t.Where) || cursor.at(t.If))
      return { ...separate(1), hint: 'a condition follows a `;`: `[x | x <- xs; x > 0]`' };
    if (cursor.at(t.Colon)) return { hint: 'a key of `group by` is named with `=`: `group by a = e`' };
    if (cursor.at(t.By) || cursor.at(t.Let)) return { hint: 'qualifiers are separated by `;`' };
    if (cursor.at(t.Arrow)) return { hint: 'a generator follows a `;`, and has a name or a pattern before its `<-`' };
  }
  if (expected.includes('generator') && cursor.at(t.Semicolon, 0) && cursor.at(t.RightBracket)) {
    return { hint: 'remove the `;` after the last qualifier', fix: { span: spanAt(cursor, 0), text: '' } };
  }
  if (cursor.at(t.Arrow) || cursor.at(t.Bar)) {
    return { hint: 'a comprehension has square brackets and one result before its `|`: `[{x, y} | x <- xs; y <- ys]`' };
  }
  return undefined;
}

function inColumns(cursor: Cursor, expected: string): Advice | undefined {
  if (!isInTable(cursor) || cursor.openBrackets.length === 0) return undefined;
  const found = cursor.peek(1).image.toLowerCase();
  if (found === 'primary') return { hint: 'write `key` after the type of each key column' };
  if (found === 'not' || found === 'null') return { hint: 'a column holds nulls only if its type ends in `?`' };
  if (found === '(' && cursor.at(t.References, -1)) return { hint: "a reference is always to the other table's key" };
  if (expected.includes('`:` and a type')) {
    return { hint: 'a column is written `name: Type`, and a name with spaces or symbols stands in backticks' };
  }
  return undefined;
}

/** The words of a comment that follows an operand are read as the right side of `--`, until they make no sense. */
function afterDashes(cursor: Cursor): Advice | undefined {
  const { start } = cursor.at(EOF) ? spanAfter(cursor) : spanAt(cursor);
  for (let distance = 0; distance > -40 && !cursor.at(EOF, distance) && !cursor.at(t.Semicolon, distance); distance--) {
    if (!cursor.at(t.Difference, distance)) continue;
    const span = spanAt(cursor, distance);
    if (!/^ [^\r\n]*$/.test(cursor.file.text.slice(span.end, start))) return undefined;
    return {
      hint: 'if this is a comment, start it with `//`; `--` is the difference of two collections',
      fix: { span, text: '//' },
    };
  }
  return undefined;
}

function reservedWord(cursor: Cursor, expected: string): Advice | undefined {
  if (!cursor.at(t.Word) || cursor.at(t.Name)) return undefined;
  const standsAlone = [t.Comma, t.Closer, t.Dot, t.Bar, t.Arrow, t.Equals].some((type) => cursor.at(type, 2));
  if (!expected.includes('name') && !standsAlone) return undefined;
  const { image } = cursor.peek(1);
  return {
    hint: `this word is reserved; as a name it needs backticks: \`${image}\``,
    fix: { span: spanAt(cursor), text: `\`${image}\`` },
  };
}

function inExpression(cursor: Cursor, expected: string): Advice | undefined {
  const { image } = cursor.peek(1);
  if (expected === '`->`') return { hint: 'a pathway is written `pathway P: Source -> Target { … }`' };
  if (cursor.at(t.ForeignArrow) || expected.includes('`.` after'))
    return { hint: 'a function is written `lambda x y. e`' };
  if (cursor.at(t.Question) && !isInTable(cursor)) return { hint: 'a choice is written `if c then a else b`' };
  if (expected === '`in`') return { hint: 'inside an expression, `let` is written `let x = e in body`' };
  if (expected.includes('`=`') && image === '==') return rewrite(spanAt(cursor), '=');
  if (cursor.at(t.Not) && cursor.at(t.In, 2))
    return { hint: 'write `x != null and not (member xs x)`; without the first test, a null `x` passes' };
  if (cursor.at(t.Dot) && cursor.at(t.Word, 2))
    return { hint: 'a field as a function stands in parentheses: `(.total)`' };
  if (cursor.at(t.Operator) && cursor.at(t.LeftParen, 0)) {
    return { hint: 'an operator as a function stands alone, as in `(+)`; for more, write `lambda x. x + 1`' };
  }
  const isAfterOperand = /`[;)\]}]`/.test(expected) && !isInTable(cursor);
  if (isAfterOperand && [t.Lambda, t.If, t.Let, t.Prefix].some((type) => cursor.at(type))) {
    return { hint: `an argument that starts with ${quote(image)} needs parentheses` };
  }
  return undefined;
}

function statementWordAsName(cursor: Cursor): Advice | undefined {
  const first = cursor.statementStart;
  if (!t.is(first, t.StatementWord) || t.is(first, t.Test) || t.is(first, t.Blocking)) return undefined;
  const isAlone = cursor.peek(0) === first && (cursor.at(t.Semicolon) || cursor.at(EOF));
  return isAlone || cursor.binds(first.image) ? { hint: parenthesesHint(first.image) } : undefined;
}
