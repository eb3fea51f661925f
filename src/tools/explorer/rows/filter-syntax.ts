// Takes apart the text in a filter's box. What an operand stands for depends on the column, and is left to operands.ts.

export type Operator = '=' | '!=' | '<' | '<=' | '>' | '>=';

export interface Operand {
  readonly text: string;
  /** A quoted operand is never null, and as text it is matched letter for letter. */
  readonly isQuoted: boolean;
}

export interface Comparison {
  readonly operator: Operator;
  readonly operand: Operand;
}

/** Either a value without an operator, or comparisons that must all hold. One whose value is yet to be typed is left out. */
export type FilterSyntax = { readonly bare: Operand } | { readonly comparisons: readonly Comparison[] };

const SPELLINGS: Record<string, Operator> = {
  '==': '=',
  '<>': '!=',
  '=>': '>=',
  '=<': '<=',
  '≠': '!=',
  '≤': '<=',
  '≥': '>=',
};

const OPERATOR = /^(?:[<>!=]=|<>|=[<>]|[<>=≠≤≥])/;
const QUOTED = /^(?:'((?:[^']|'')*)'|"((?:[^"]|"")*)"|[‘“]([^‘“’”]*)[’”])/;
const NULL_TEST = /^(?:is\s+)?(not\s+)?null$/i;
const BETWEEN = /^between\s/i;
const AND = /\sand\s/i;
const DOTS = /(?<!\.)\.\.(?!\.)/;
const BEFORE_OPERATOR = /(?:\sand|&&|,)?\s?(?=[<>!=]=|[<>=≠≤≥])|\sand$/i;
/** Text may hold any sign, so there a second comparison starts only after a space. */
const BEFORE_SPACED_BOUND = /(?:\sand|&&|,)?\s(?=[<>≤≥])|\sand\s(?=!=|[=≠])/i;
const BEFORE_AND_OPERATOR = /\sand\s(?=!=|[<>=≠≤≥])/i;

export function parseFilter(written: string, isText: boolean): FilterSyntax {
  const text = written.trim();
  const nullTest = NULL_TEST.exec(text);
  if (nullTest) return { comparisons: [{ operator: nullTest[1] ? '!=' : '=', operand: operandOf('null') }] };
  if (OPERATOR.test(text)) return { comparisons: comparisonsIn(text, isText) };
  const bounds = BETWEEN.test(text) ? splitAt(AND, text.replace(BETWEEN, '')) : splitAt(DOTS, text);
  // In text, `../a` and `wait..` are no ranges.
  if (!bounds || (isText && bounds.includes(''))) return { bare: operandOf(text) };
  return { comparisons: [...compared('>=', bounds[0]), ...compared('<=', bounds[1])] };
}

function comparisonsIn(text: string, isText: boolean): Comparison[] {
  const comparisons: Comparison[] = [];
  for (let rest = text; rest !== ''; ) {
    const [sign] = OPERATOR.exec(rest) ?? [''];
    const operator = SPELLINGS[sign] ?? (sign || '=');
    const isBound = operator !== '=' && operator !== '!=';
    const end = isText ? (isBound ? BEFORE_SPACED_BOUND : BEFORE_AND_OPERATOR) : BEFORE_OPERATOR;
    const tail = rest.slice(sign.length);
    const [operand, next] = splitAt(end, tail) ?? [tail.trim(), ''];
    comparisons.push(...compared(operator, operand));
    rest = next;
  }
  return comparisons;
}

/** What stands before and after the first separator, not counting one within quotes at the start. */
function splitAt(separator: RegExp, written: string): [string, string] | null {
  const text = written.trim();
  const start = QUOTED.exec(text)?.[0].length ?? 0;
  const found = separator.exec(text.slice(start));
  if (!found) return null;
  const at = start + found.index;
  return [text.slice(0, at).trim(), text.slice(at + found[0].length).trim()];
}

function compared(operator: Operator, text: string): Comparison[] {
  return text === '' ? [] : [{ operator, operand: operandOf(text) }];
}

function operandOf(text: string): Operand {
  const [whole, single, double, curly] = QUOTED.exec(text) ?? [];
  if (whole !== text) return { text, isQuoted: false };
  return { text: single?.replaceAll("''", "'") ?? double?.replaceAll('""', '"') ?? curly, isQuoted: true };
}

export const isNull = ({ text, isQuoted }: Operand) => !isQuoted && /^null$/i.test(text);
