// Calls in the form of SQL, JavaScript or Python, `f(a, b)`, and what means the same here.
//
// Code is proposed only if it has the value that the call has in PostgreSQL and DuckDB, or in the one language that
// the call comes from. Wherever the meaning is in doubt, the hint says how the function is called and proposes nothing.

import { isCollection, type Type } from '../../../core/typed/type.ts';
import type { Expression } from '../../syntax/ast.ts';
import { DATE_PARTS, plainJsonPath } from '../../syntax/mistakes/sql-phrases.ts';
import { textOf } from '../../syntax/source-text.ts';
import { libraryDefinitions } from './library.ts';

export interface Operand {
  readonly syntax: Expression;
  /** Its text as an argument, in parentheses if it needs them. */
  readonly text: string;
  /** Absent for a function. */
  readonly type: Type | undefined;
  /** It is the collection of a group's values, and so is never empty. */
  readonly isGroup: boolean;
}

/** Whether a function of the library takes these arguments. */
export type Fits = (name: string, args: readonly Operand[]) => boolean;

export interface Rewriting {
  readonly text: string;
  /** It has an operator outside all parentheses. */
  readonly isLoose?: boolean;
}

type Rule = (args: readonly Operand[], fits: Fits) => Rewriting | undefined;

function call(name: string, args: readonly Operand[], fits: Fits): Rewriting | undefined {
  const isWhole = libraryDefinitions().get(name)?.parameters.length === args.length;
  return isWhole && fits(name, args) ? { text: [name, ...args.map(({ text }) => text)].join(' ') } : undefined;
}

/** Elsewhere the text or collection that a function works on mostly comes first, and here it comes last. */
function subjectLast([subject, ...others]: readonly Operand[]): Operand[] {
  return [...others, subject];
}

function isLiteral({ syntax }: Operand): boolean {
  const { kind } = syntax.kind === 'negate' ? syntax.operand : syntax;
  return ['string', 'int', 'decimal', 'float'].includes(kind);
}

function mayBeNull({ type }: Operand): boolean {
  return !type || type.nullable || type.kind === 'unknown';
}

function isUnit({ syntax }: Operand, unit: string): boolean {
  return new RegExp(`^'?${unit}s?'?$`, 'i').test(textOf(syntax.span));
}

/** In the order that was written or, if only that fits, with the subject last. */
function inEitherOrder(name: string): Rule {
  return (args, fits) => call(name, args, fits) ?? call(name, subjectLast(args), fits);
}

function withSubjectFirst(name: string): Rule {
  return (args, fits) => call(name, subjectLast(args), fits);
}

/** For a name that iql has too. If both orders fit, as in `contains('a', s)`, the intent is unclear. */
function withSubjectLikelyFirst(name: string): Rule {
  return (args, fits) => {
    const [foreign, own] = [call(name, subjectLast(args), fits), call(name, args, fits)];
    const isInDoubt = isLiteral(args[0]) && !isLiteral(args[args.length - 1]);
    return foreign && own && isInDoubt ? undefined : (foreign ?? own);
  };
}

/** Other languages have it both ways, so the subject must be the one argument that is no literal. */
function withSubjectAtEitherEnd(name: string): Rule {
  return (args, fits) => {
    const ordered = [args, subjectLast(args)].find((order) =>
      order.every((arg, i) => isLiteral(arg) === i < args.length - 1),
    );
    return ordered && call(name, ordered, fits);
  };
}

function nested(name: string): Rule {
  return (args, fits) => {
    if (args.length < 2 || args.some(({ type }) => !type || isCollection(type))) return undefined;
    if (!args.every((arg) => fits(name, [args[0], arg]))) return undefined;
    const text = args.map((arg) => arg.text).reduce((a, b, i) => `${name} ${i > 1 ? `(${a})` : a} ${b}`);
    return { text };
  };
}

/** SQLite's `min(a, b)` is null if either is. */
function withoutNulls(rule: Rule): Rule {
  return (args, fits) => (args.some(mayBeNull) ? undefined : rule(args, fits));
}

/** With a negative number of digits, as SQL allows, the two arguments could be taken for each other. */
const round: Rule = (args, fits) =>
  args[1].syntax.kind === 'negate' ? undefined : withSubjectLikelyFirst('round')(args, fits);

const substring: Rule = (args, fits) => {
  // A negative start counts from the end in some languages, and from before the start in others.
  if (args.some(({ syntax }) => syntax.kind === 'negate')) return undefined;
  if (args.length !== 2) return call('substring', subjectLast(args), fits) ?? call('substring', args, fits);
  const [text, start] = args;
  const isFromOne = start.syntax.kind === 'int' && Number(start.syntax.digits) > 0;
  return isFromOne ? call('substring', [start, { ...start, text: `(length ${text.text})` }, text], fits) : undefined;
};

const position: Rule = (args, fits) => {
  const found = call('indexOf', subjectLast(args), fits);
  const tests = args.filter(mayBeNull).map(({ text }) => `${text} = null`);
  const guard = tests.length > 0 ? `if ${tests.join(' or ')} then null else ` : '';
  return found && { text: `${guard}${found.text} ?? 0`, isLoose: true };
};

/** SQL also cuts a text that is too long. */
const padLeft: Rule = (args, fits) => {
  const padded = call('padLeft', subjectLast(args), fits);
  return padded && { text: `substring 1 ${args[1].text} (${padded.text})` };
};

/** SQL gives null where there is nothing to join. */
const joinAll: Rule = (args, fits) => {
  const joined = call('join', subjectLast(args), fits);
  const [{ text, type, isGroup }] = args;
  if (!joined || (isGroup && type && isCollection(type) && !type.element.nullable)) return joined;
  return { text: `if count ${text} = 0 then null else ${joined.text}`, isLoose: true };
};

const concat: Rule = (args) => {
  if (!args.every(({ type }) => type?.kind === 'string')) return undefined;
  const texts = args.map(({ text }) => text);
  return args.some(mayBeNull) ? { text: `join '' [${texts.join(', ')}]` } : { text: texts.join(' ++ '), isLoose: true };
};

const coalesce: Rule = (args) => ({ text: args.map(({ text }) => text).join(' ?? '), isLoose: true });

/** With a unit, `datediff` is the second date minus the first. Without one, as in MySQL, it is the reverse. */
const dateDifference: Rule = (args, fits) => {
  if (args.length === 2) return call('daysBetween', args.toReversed(), fits);
  const [unit, a, b] = args;
  if (isUnit(unit, 'year'))
    return call('daysBetween', args.slice(1), fits) && { text: `year ${b.text} - year ${a.text}`, isLoose: true };
  const name = ['day', 'month'].find((it) => isUnit(unit, it));
  return name ? call(`${name}sBetween`, args.slice(1), fits) : undefined;
};

const datePart: Rule = ([unit, ...others], fits) => {
  const part = [...DATE_PARTS].find(([name]) => isUnit(unit, name));
  return part && call(part[1], others, fits);
};

/** The unit may be a bare word, and may come first or last. */
const dateStart: Rule = (args, fits) => {
  for (const [first, date] of args.length === 2 ? [args, args.toReversed()] : []) {
    const unit = ['year', 'quarter', 'month', 'week', 'day'].find((it) => isUnit(first, it));
    if (unit && fits('year', [date])) return { text: `startOf '${unit}' ${date.text}` };
  }
  return inEitherOrder('startOf')(args, fits);
};

const jsonText: Rule = ([text, { syntax }, ...others]) => {
  const path = syntax.kind === 'string' && others.length === 0 ? plainJsonPath(syntax.text) : undefined;
  return path !== undefined && text.type?.kind === 'string' ? { text: `jsonText '${path}' ${text.text}` } : undefined;
};

/** Without the flag `g`, some databases replace only the first match. They also name groups in different ways. */
const replaceMatches: Rule = (args, fits) => {
  const [replacement, flags] = args.slice(2).map(({ syntax }) => (syntax.kind === 'string' ? syntax.text : '$'));
  const isPlain = args.length === 4 && flags === 'g' && !/[$\\]/.test(replacement);
  return isPlain ? call('replaceMatches', subjectLast(args.slice(0, 3)), fits) : undefined;
};

const nullIf: Rule = (args, fits) => {
  const [a, b] = args;
  return call('same', args, fits) && { text: `if ${a.text} = ${b.text} then null else ${a.text}`, isLoose: true };
};

const dateSum: Rule = (args, fits) => {
  if (args.length === 2) return call('addDays', subjectLast(args), fits);
  const unit = ['Day', 'Month', 'Second'].find((name) => isUnit(args[0], name));
  return unit ? call(`add${unit}s`, args.slice(1), fits) : undefined;
};

/** Requires `needed` in the pattern: 'YYYY-MM' would be plain text here, and a missing year means another one. */
function withPattern(rule: Rule, needed: string): Rule {
  const isPattern = ({ syntax }: Operand) => syntax.kind === 'string' && syntax.text.includes(needed);
  return (args, fits) =>
    args.some(isPattern)
      ? rule(
          args.toSorted((a, b) => +isPattern(b) - +isPattern(a)),
          fits,
        )
      : undefined;
}

const NO_CODE: Rule = () => undefined;

/** The rules by function name, in lower case. A library function that is not listed gets `inEitherOrder`. */
const RULES = new Map(
  (
    [
      ...['replace', 'contains', 'startsWith', 'endsWith', 'split'].map((name) => [name, withSubjectLikelyFirst(name)]),
      ...['matches', 'extract', 'extractAll', 'replaceMatches'].map((name) => [name, withSubjectLikelyFirst(name)]),
      ...['like', 'between', 'jsonText', 'jsonItems'].map((name) => [name, withSubjectAtEitherEnd(name)]),
      // Elsewhere `indexOf` counts from 0, and `range` leaves out its end.
      ['indexOf range', NO_CODE],
      ['substring substr', substring],
      ['min', withoutNulls(nested('lesser'))],
      ['max', withoutNulls(nested('greater'))],
      ['least', nested('lesser')],
      ['greatest', nested('greater')],
      ['starts_with', withSubjectFirst('startsWith')],
      ['ends_with', withSubjectFirst('endsWith')],
      ['round', round],
      ['instr strpos', position],
      ['lpad', padLeft],
      ['string_agg group_concat listagg', joinAll],
      ['concat', concat],
      ['coalesce ifnull nvl isnull', coalesce],
      ['power', inEitherOrder('pow')],
      ['date_trunc', dateStart],
      ['date_part datepart', datePart],
      ['nullif', nullIf],
      ['regexp_like regexp_contains regexp_matches rlike', withSubjectFirst('matches')],
      ['regexp_replace', replaceMatches],
      ['json_extract_string json_extract_scalar json_extract_path_text get_json_object', jsonText],
      ['percentile percentile_cont quantile_cont', inEitherOrder('quantile')],
      ['from_utc_timestamp', withSubjectFirst('toZone')],
      ['to_utc_timestamp', withSubjectFirst('fromZone')],
      ['datediff date_diff', dateDifference],
      ['dateadd date_add', dateSum],
      ['formatDate strftime', withPattern(inEitherOrder('formatDate'), '%')],
      ['parseDate strptime', withPattern(inEitherOrder('parseDate'), '%Y')],
    ] as [string, Rule][]
  ).flatMap(([names, rule]) => names.split(' ').map((name) => [name.toLowerCase(), rule] as const)),
);

/** Whether a name that is not defined here is a function of another language. */
export function isForeignFunction(name: string): boolean {
  return RULES.has(name.toLowerCase());
}

/** `name` is that of a library function or of a foreign one, and there are at least two arguments. */
export function rewritingOf(name: string, args: readonly Operand[], fits: Fits): Rewriting | undefined {
  return (RULES.get(name.toLowerCase()) ?? inEitherOrder(name))(args, fits);
}
