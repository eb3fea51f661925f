import type { Expr } from '../../../core/typed/expr.ts';
import { isCollection, showName, type Type } from '../../../core/typed/type.ts';
import type { Name } from '../../syntax/ast.ts';
import { CONVERSION_HINT, DATE_PART_HINT, WINDOW_HINTS, ZONE_HINT } from '../../syntax/mistakes/sql-phrases.ts';
import { type Names, SYSTEM } from '../catalog/catalog.ts';
import type { Checker } from './checker.ts';
import { isLibraryName, libraryEntries, meaningHint } from './library.ts';
import { type Advice, GROUPED_FUNCTION, type Scope, UNKNOWN_VALUE } from './meaning.ts';
import { fieldAccess, listed, listedNames, quoted } from './wording.ts';

function byEachName(rows: readonly (readonly [names: string, value: string])[]): Map<string, string> {
  return new Map(rows.flatMap(([names, value]) => names.split(' ').map((name) => [name, value] as const)));
}

/** Function names of other languages, in lower case, that can safely be replaced by one of ours. */
const SYNONYMS = byEachName([
  ['char_length', 'length'],
  ['ucase', 'upper'],
  ['lcase', 'lower'],
  ['ceiling', 'ceil'],
  ['power', 'pow'],
  ['least', 'lesser'],
  ['greatest', 'greater'],
  ['mean average', 'avg'],
  ['limit top', 'take'],
  ['offset drop', 'skip'],
  ['first', 'head'],
  ['substr', 'substring'],
  ['date_trunc', 'startOf'],
]);

/** Foreign names whose nearest function here differs in its arguments or result, so no fix is offered. */
const RELATIVES = byEachName([
  ['strlen', 'length'],
  ['instr strpos position', 'indexOf'],
  ['starts_with', 'startsWith'],
  ['ends_with', 'endsWith'],
  ['string_split', 'split'],
  ['ltrim rtrim', 'trim'],
  ['ilike', 'like'],
  ['rlike regexp regexp_like regexp_contains regexp_matches regexp_full_match', 'matches'],
  ['regexp_extract regexp_substr regexp_match', 'extract'],
  ['regexp_extract_all regexp_substr_all', 'extractAll'],
  ['regexp_replace', 'replaceMatches'],
  ['json_extract json_extract_string json_extract_scalar json_extract_path json_extract_path_text', 'jsonText'],
  ['jsonb_extract_path_text json_value json_query get_json_object parse_json', 'jsonText'],
  ['json_each json_array_elements jsonb_array_elements json_extract_array json_query_array', 'jsonItems'],
  [
    'percentile percentile_cont percentile_disc quantile_cont quantile_disc approx_quantile approx_percentile',
    'quantile',
  ],
  ['from_utc_timestamp', 'toZone'],
  ['to_utc_timestamp', 'fromZone'],
  ['sha2', 'sha256'],
  ['hash generate_surrogate_key', 'md5'],
  ['date_spine generate_date_array', 'dateRange'],
  ['months_between', 'monthsBetween'],
  ['lpad', 'padLeft'],
  ['string_agg group_concat listagg', 'join'],
  ['stddevp stdevp stddev_pop', 'stddev'],
  ['reduce foldr', 'fold'],
  ['rank', 'ranked'],
  ['dense_rank', 'denseRanked'],
  ['dateadd date_add', 'addDays'],
  ['strftime to_char', 'formatDate'],
  ['strptime to_date', 'parseDate'],
]);

const FOREIGN_HINTS = byEachName([
  ['coalesce ifnull nvl', 'write `a ?? b` for `b` when `a` is null'],
  ['isnull', 'test for null with `x = null`'],
  ['nullif', 'write `if a = b then null else a`'],
  [
    'concat',
    "`join '' [a, b]` joins strings and skips nulls; `a ++ b` is null if either is, and joins collections too",
  ],
  ['today current_date current_timestamp getdate', '`now` is the time of the run, and `date now` its day, in UTC'],
  ['cast convert try_cast safe_cast', CONVERSION_HINT],
  ...WINDOW_HINTS,
  ['convert_timezone convert_tz timezone', ZONE_HINT],
  ['generate_series', "`range a b` lists whole numbers, and `dateRange 'day' a b` dates"],
  ['split_part', "`head (skip 1 (split ',' s))` is the second part, or null if there is none"],
  ['left right', 'the first `n` characters are `substring 1 n s`, and the last `substring (length s - n + 1) n s`'],
  [
    'datediff date_diff timestampdiff yearsbetween',
    '`daysBetween a b`, `monthsBetween a b` and `secondsBetween a b` are `b` minus `a`; for years, write `year b - year a`',
  ],
  ['exists', 'write `any p xs`, or `not (empty xs)`'],
  ['case when iif iff', 'write `if c then a else b`'],
  ['is', 'test for null with `x = null` or `x != null`'],
  ['len', 'use `length` for a string, and `size` for a collection'],
  ['log', 'the natural logarithm is `ln x`, and that to the base 10 is `ln x / ln 10`'],
  ['countd', 'write `count (distinct xs)`'],
  ['countif count_if', 'write `size [x | x <- xs; condition]`'],
  ['date_part datepart', DATE_PART_HINT],
]);

const RESERVED_WORDS = new Set(['and', 'or', 'not', 'null', 'true', 'false', 'div', 'mod', 'if', 'then', 'else']);

export function isDefined(name: string, { locals, globals }: Scope): boolean {
  return locals.has(name) || !!globals?.names.has(name) || isLibraryName(name);
}

export function reportUnknownName(checker: Checker, name: Name, scope: Scope): Expr {
  if (!checker.namesAreMissing) {
    const message = `${quoted(name.text)} is not defined`;
    checker.reporter.report({ code: 'unknown-name', span: name.span, message, ...adviceFor(checker, name, scope) });
  }
  return UNKNOWN_VALUE;
}

/** Reports an unknown name in a place where only a table or view can stand. */
export function reportUnknownTable(checker: Checker, name: Name, names: Names): void {
  const entry = names.get(name.text);
  if (entry?.kind === 'invalid' || checker.namesAreMissing) return;
  const advice = entry
    ? { hint: `${quoted(name.text)} is ${entry.kind === 'relation' ? 'a view' : 'only a name for an expression'}` }
    : checker.reporter.suggest(name, checker.catalog.declarations.tables.keys());
  const message = `there is no table named ${quoted(name.text)}`;
  checker.reporter.report({ code: 'unknown-table', span: name.span, message, ...advice });
}

export function reportUnknownColumn(checker: Checker, table: string, columns: readonly string[], name: Name): Expr {
  const advice = checker.reporter.suggest(name, columns) ?? { hint: `its columns are ${listedNames(columns)}` };
  const message = `${quoted(table)} has no column ${quoted(name.text)}`;
  checker.reporter.report({ code: 'unknown-column', span: name.span, message, ...advice });
  return UNKNOWN_VALUE;
}

export function adviceFor(checker: Checker, name: Name, scope: Scope): Advice | undefined {
  const { text, span } = name;
  if (text === SYSTEM) return { hint: 'it is a schema: read `system.tables` or `system.views`' };
  const meantField = fieldAdvice(checker, name, scope);
  if (meantField) return meantField;
  if (text === 'publish') return { hint: "the statement names a view and a place: `publish v to 'marts.sqlite'`" };
  if (text === scope.globals?.defines) {
    return {
      hint: 'a definition cannot use itself: there is no recursion, but there are `fold`, `scan` and `expand`',
    };
  }
  const lower = text.toLowerCase();
  if (RESERVED_WORDS.has(lower)) return { hint: `write it in lower case: \`${lower}\``, fix: { span, text: lower } };
  const [synonym, relative, hint] = [SYNONYMS, RELATIVES, FOREIGN_HINTS].map((names) => names.get(lower));
  if (synonym) return ownNameAdvice(name, synonym);
  if (relative) return { hint: meaningHint(relative) };
  return hint ? { hint } : checker.reporter.suggest(name, visibleNames(scope));
}

/** Advice for a field that is written without its row, as SQL allows. */
export function fieldAdvice({ unnamedRow: table }: Checker, { text, span }: Name, scope: Scope): Advice | undefined {
  const owners = scope.locals.filter(
    (local) => local !== GROUPED_FUNCTION && local.kind !== 'function' && hasField(local.type, text),
  );
  const accesses = [...owners.keys()].sort().map((owner) => fieldAccess(owner, text));
  if (accesses.length > 0) {
    const hint = `did you mean ${listed(accesses.map(quoted), 'or')}?`;
    return accesses.length > 1 ? { hint } : { hint, fix: { span, text: accesses[0] } };
  }
  if (!table?.columns.some((column) => column.name === text)) return undefined;
  return { hint: `give the row a name: \`delete from ${showName(table.name)} r where ${fieldAccess('r', text)} …\`` };
}

/** Advice for another language's name for something that iql has. */
export function ownNameAdvice({ span }: Name, ours: string): Advice {
  return { hint: `here it is called ${quoted(ours)}`, fix: { span, text: ours } };
}

function hasField(type: Type, name: string): boolean {
  return isCollection(type) ? hasField(type.element, name) : type.kind === 'struct' && !!type.names?.includes(name);
}

function* visibleNames({ locals, globals }: Scope): Iterable<string> {
  yield* locals.keys();
  yield* globals?.names.keys() ?? [];
  for (const { name } of libraryEntries()) yield name;
}
