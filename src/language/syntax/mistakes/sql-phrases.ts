// SQL's phrases of several words, such as `s like 'a%'` and `case … end`.
//
// Their words are ordinary names here, so the parser or the checker stumbles somewhere inside them, often more than once.
// They are looked for only where a mistake has been found, and so can never refuse a script that is right.

import * as t from '../../../../grammar/tokens.ts';
import type { Diagnostic, Span } from '../../../core/diagnostics/diagnostic.ts';
import { quote, textOf, unquote } from '../source-text.ts';
import { type Advice, mistake, rewrite } from './mistake.ts';
import { PhraseTokens, type Range } from './phrase-tokens.ts';

interface Phrase extends Advice {
  readonly whole: Range;
  /** Where the mistake is shown. */
  readonly words: Range;
  readonly message: string;
}

type Reader = (tokens: PhraseTokens, position: number) => Phrase | undefined;

/** The hints for SQL's window functions, by their names. */
export const WINDOW_HINTS = new Map([
  ['lead', windowHint('(head w.after).a', "the next row's `a`")],
  ['lag', windowHint('(last w.before).a', "the previous row's `a`")],
  ['first_value', windowHint('(head w.upto).a', "the first row's `a`")],
  ['row_number', windowHint('size w.upto', 'its number')],
  ['over', windowHint('sum w.upto.a', 'the total of `a` so far')],
]);

function windowHint(code: string, meaning: string): string {
  const query = `[(...w.row, b: ${code}) | w <- windows (sortBy (.time) xs)]`;
  return `\`${query}\` gives each row ${meaning}; for a partition, put the generator after a \`group by\``;
}

export const CONVERSION_HINT =
  'convert with `toInt`, `toDecimal`, `toFloat`, `toString`, `date` or `timestamp`; `toInt` cuts a fraction off, and `round 0` rounds it';
export const DATE_PART_HINT =
  'use `year`, `month`, `day`, `hour`, `minute`, `second`, or `weekday`, which is 1 for Monday and 7 for Sunday';
export const ZONE_HINT =
  '`toZone zone t` is the clock time there of a UTC time, and `fromZone zone t` the UTC time of a clock time there';

/** The functions that give exactly these parts of a date. SQL's `second` has a fraction. */
export const DATE_PARTS = new Map([
  ...['year', 'month', 'day', 'hour', 'minute'].map((unit) => [unit, unit] as const),
  ['isodow', 'weekday'],
]);

/** A JSON path of plain keys and indexes as `jsonText` takes it, without its `$`. */
export function plainJsonPath(path: string): string | undefined {
  if (/^[A-Za-z_]\w*$/.test(path)) return path;
  return /^\$(?:\.[A-Za-z_]\w*|\[\d+\])*$/.test(path) ? path.replace(/^\$\.?/, '') : undefined;
}

const isEmpty = ([first, last]: Range) => last < first;

function loosely(tokens: PhraseTokens, whole: Range, code: string, general: string): Advice {
  return rewrite(tokens.span(whole), tokens.standsAlone(whole) ? code : `(${code})`, general);
}

const choice: Reader = (tokens, start) => {
  let depth = 0;
  const isMarker = (position: number) => {
    const word = tokens.word(position);
    if (word === 'case') depth++;
    return word === ';' || (depth === 0 ? /^(when|then|else|end)$/.test(word) : word === 'end' && depth-- === 0);
  };
  const markers = [tokens.next(start + 1, isMarker)];
  while (/^(when|then|else)$/.test(tokens.word(markers[markers.length - 1])))
    markers.push(tokens.next(markers[markers.length - 1] + 1, isMarker));
  const shape = markers.map((it) => tokens.word(it)).join(' ');
  if (!shape.startsWith('when then')) return undefined;
  const end = markers[markers.length - 1];
  const whole: Range = [start, tokens.word(end) === 'end' ? end : end - 1];
  const general = 'if a then x else if b then y else z';
  const phrase = { whole, words: [start, start] as const, message: 'there is no `case`: this is not SQL' };
  const parts = markers.slice(1).map((it, i): Range => [markers[i] + 1, it - 1]);
  const subject: Range = [start + 1, markers[0] - 1];
  const testsNull = !isEmpty(subject) && parts.some(([it]) => tokens.spells(it - 1, 'when null'));
  if (!/^(when then )+(else )?end$/.test(shape) || parts.some(isEmpty) || testsNull)
    return { ...phrase, hint: `write ${quote(general)}` };
  const pieces = parts.map((part, i) => {
    if (i % 2 === 1) return `then ${tokens.text(part)} else`;
    if (i === parts.length - 1) return tokens.text(part);
    return isEmpty(subject) ? `if ${tokens.text(part)}` : `if ${tokens.argument(subject)} = ${tokens.argument(part)}`;
  });
  if (parts.length % 2 === 0) pieces.push('null');
  return { ...phrase, ...loosely(tokens, whole, pieces.join(' '), general) };
};

/** A test that stands after its subject, perhaps with `not`. */
function infix(
  advise: (
    tokens: PhraseTokens,
    subject: Range,
    next: number,
    isNegated: boolean,
  ) => Omit<Phrase, 'words' | 'message'> | undefined,
): Reader {
  return (tokens, position) => {
    const isNegated = /^(not|!)$/.test(tokens.word(position - 1));
    const words: Range = [isNegated ? position - 1 : position, position];
    const subject = tokens.operandBefore(words[0]);
    const found = isEmpty(subject) ? undefined : advise(tokens, subject, position + 1, isNegated);
    return found && { ...found, words, message: `${quote(tokens.text(words))} is not an operator` };
  };
}

function patternTest(code: (pattern: string, subject: string) => string): Reader {
  return infix((tokens, subject, next, isNegated) => {
    const pattern = tokens.operandFrom(next);
    // With two arguments after it, as in `filter like 'a%' xs`, the word is the function.
    const isCall = tokens.is(next, t.Text) && tokens.is(next + 1, t.AtomStart) && pattern[1] > next;
    if (isEmpty(pattern) || isCall) return undefined;
    const whole: Range = [subject[0], pattern[1]];
    const [text, general] = [tokens.argument(subject), code('pattern', 's')];
    const test = code(tokens.argument(pattern), text);
    if (!isNegated) return { whole, ...rewrite(tokens.span(whole), test, general) };
    return { whole, ...loosely(tokens, whole, `${text} != null and not (${test})`, `s != null and not (${general})`) };
  });
}

const between = infix((tokens, subject, next, isNegated) => {
  const low = tokens.operandFrom(next);
  const high = tokens.operandFrom(low[1] + 2);
  if (tokens.word(low[1] + 1) !== 'and' || isEmpty(low) || isEmpty(high)) return undefined;
  const whole: Range = [subject[0], high[1]];
  const [x, a, b] = [subject, low, high].map((range) => tokens.argument(range));
  if (isNegated) return { whole, ...loosely(tokens, whole, `${x} < ${a} or ${x} > ${b}`, 'x < low or x > high') };
  return { whole, ...rewrite(tokens.span(whole), `between ${a} ${b} ${x}`, 'between low high x') };
});

/** A phrase for which there is a hint, but no code that is sure to mean the same. It starts with `words`. */
function hinted(words: string, hint: string, shown = words): Reader {
  return (tokens, position) => {
    if (!tokens.spells(position, words)) return undefined;
    const last = position + words.split(' ').length - 1;
    const end = tokens.is(last, t.Opener) ? tokens.next(last + 1, () => false) : tokens.operandFrom(last + 1, true)[1];
    const whole: Range = [tokens.operandBefore(position)[0], Math.min(end, tokens.count - 1)];
    return { whole, words: [position, position], message: `there is no \`${shown}\`: this is not SQL`, hint };
  };
}

const over: Reader = (tokens, position) => {
  if (tokens.word(position - 1) !== ')') return undefined;
  const name = tokens.word(tokens.next(position - 2, () => false, -1) - 1);
  const rank = name === 'rank' ? 'ranked' : name === 'dense_rank' && 'denseRanked';
  const hint = rank
    ? `\`[(...x, rank: n) | {n, x} <- ${rank} (.a) xs]\` ranks the rows by \`a\``
    : (WINDOW_HINTS.get(name) ?? (WINDOW_HINTS.get('over') as string));
  return hinted('over (', hint, 'over')(tokens, position);
};

const percentile: Reader = (tokens, position) => {
  const closer = tokens.next(position + 2, () => false);
  if (tokens.word(position + 1) !== '(' || !tokens.spells(closer, ') within group ( order by')) return undefined;
  const [p, values]: Range[] = [[position + 2, closer - 1], tokens.operandFrom(closer + 6)];
  const whole: Range = [
    position,
    Math.min(
      tokens.next(closer + 4, () => false),
      tokens.count - 1,
    ),
  ];
  const isPlain = !isEmpty(p) && !isEmpty(values) && whole[1] === values[1] + 1;
  const advice = isPlain
    ? rewrite(tokens.span(whole), `quantile ${tokens.argument(p)} ${tokens.argument(values)}`, 'quantile p xs')
    : { hint: 'write `quantile p xs`, which counts from the least value' };
  return { whole, words: [position, position], message: 'there is no `percentile_cont`: this is not SQL', ...advice };
};

const datePart: Reader = (tokens, position) => {
  if (tokens.word(position + 1) !== '(' || tokens.word(position + 3) !== 'from') return undefined;
  const whole: Range = [
    position,
    Math.min(
      tokens.next(position + 2, () => false),
      tokens.count - 1,
    ),
  ];
  const [part, date]: [string | undefined, Range] = [
    DATE_PARTS.get(tokens.word(position + 2)),
    [position + 4, whole[1] - 1],
  ];
  const advice =
    part && !isEmpty(date)
      ? rewrite(tokens.span(whole), `${part} ${tokens.argument(date)}`, `${part} d`)
      : { hint: DATE_PART_HINT };
  return { whole, words: [position, position], message: 'there is no `extract … from`: this is not SQL', ...advice };
};

const jsonArrow: Reader = (tokens, position) => {
  const key = tokens.word(position + 1) === '>' ? position + 2 : position + 1;
  const subject = tokens.operandBefore(position, true);
  if (!tokens.is(key, t.Text) || isEmpty(subject)) return undefined;
  const [whole, words]: Range[] = [
    [subject[0], key],
    [position, key - 1],
  ];
  const path = key > position + 1 ? plainJsonPath(unquote(tokens.text([key, key]))) : undefined;
  const advice =
    path === undefined
      ? { hint: "`jsonText 'a.b[0]' s` is the value at a path in JSON text" }
      : rewrite(tokens.span(whole), `jsonText '${path}' ${tokens.argument(subject)}`, 'jsonText path s');
  return { whole, words, message: `${quote(tokens.text(words))} is not an operator`, ...advice };
};

const regularTest = patternTest((pattern, s) => `matches ${pattern} ${s}`);
const interval = hinted('interval', 'move a time with `addDays n d`, `addMonths n d` or `addSeconds n t`');
const cast = hinted('cast (', CONVERSION_HINT, 'cast');

/** By the word that shows the phrase. */
const READERS = new Map<string, Reader>([
  ['case', choice],
  ['like', patternTest((pattern, s) => `like ${pattern} ${s}`)],
  ['ilike', patternTest((pattern, s) => `like (lower ${pattern}) (lower ${s})`)],
  ['rlike', regularTest],
  ['regexp', regularTest],
  ['~', (tokens, position) => (tokens.is(position + 1, t.Text) ? regularTest(tokens, position) : undefined)],
  ['similar', hinted('similar to', "`matches '^(a|b).*$' s` tests a regular expression, and `like 'a%' s` a pattern")],
  ['between', between],
  ['at', hinted('at time zone', ZONE_HINT)],
  ['over', over],
  ['filter', hinted('filter ( where', 'choose the values first: `sum [x.a | x <- xs; x.b > 0]`', 'filter (where …)')],
  ['percentile_cont', percentile],
  ['extract', datePart],
  ['interval', (tokens, it) => (tokens.is(it + 1, t.Literal) ? interval(tokens, it) : undefined)],
  ['cast', cast],
  [':', hinted(': :', CONVERSION_HINT, '::')],
  ['->', jsonArrow],
]);

/** More phrases than this in one statement are left to the parser and the checker. */
const MOST_TRIES = 200;

/** A statement's mistakes, with one for each phrase of SQL in place of those inside it. `isOwn` tells the script's names. */
export function withSqlPhrases(
  statement: Span,
  found: readonly Diagnostic[],
  isOwn: (name: string) => boolean,
): Diagnostic[] {
  const tokens = new PhraseTokens(statement);
  const bound = new Set(textOf(statement).match(/(?<=\b(?:let|lambda) )\w+|\b\w+(?= ?<-)/g));
  const phrases: Diagnostic[] = [];
  let others = found;
  for (let position = 0, tries = 0; position < tokens.count && tries < MOST_TRIES; position++) {
    const read = READERS.get(tokens.word(position));
    const name = read && tokens.text([position, position]);
    if (!name || isOwn(name) || bound.has(name)) continue;
    tries++;
    const phrase = read(tokens, position);
    if (!phrase) continue;
    const { whole, words, message, ...advice } = phrase;
    const { file, start, end } = tokens.span(whole);
    const outside = others.filter(({ span }) => span.file !== file || span.end < start || span.start >= end);
    if (outside.length === others.length) continue;
    others = outside;
    phrases.push(mistake('foreign-phrase', message, tokens.span(words), advice));
    position = Math.max(position, whole[1]);
  }
  return [...phrases, ...others];
}
