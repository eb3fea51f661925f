import { isCollection, NULL, type Type } from '../../../core/typed/type.ts';
import type { TransactionalDialect } from '../in-place.ts';
import { CONTROL, ordered, quoted, quotedName, sameness, singleType, structFields } from './common.ts';
import { fixpointByUnion } from './fixpoint.ts';
import { COMMON } from './templates.ts';

const name = (it: string) => quotedName(it, '"');
const type = (it: Type) => singleType(it, { float: 'double', string: 'text', timestamp: 'timestamp' });

function text(it: string): string {
  const literal = quoted(it, "'");
  const spliced = literal.replace(CONTROL, (character) => `' || chr(${character.charCodeAt(0)}) || '`);
  return spliced === literal ? literal : `(${spliced})`;
}

function nestedType(it: Type): string {
  if (isCollection(it)) return `${nestedType(it.element)}[]`;
  if (it.kind !== 'struct') return type(it);
  return `struct(${structFields(it.fields, it.names, NULL)
    .map(([label, field]) => `${name(label)} ${nestedType(field)}`)
    .join(', ')})`;
}

/** DuckDB gives one capital for each letter, so the letters that have several, as `ß` has `SS`, are looked up. */
function upper(): string {
  const blocks = [0xdf, 0x149, 0x1f0, 0x390, 0x3b0, 0x587, 0x1e96, 0x1f50, 0x1f80, 0x1fc0, 0xfb00];
  const letters = blocks
    .flatMap((first) => Array.from({ length: 64 }, (_, i) => String.fromCharCode(first + i)))
    .filter((letter, i, all) => letter.toUpperCase().length > 1 && all.indexOf(letter) === i);
  const capitals = `string_split('${letters.join(' ').toUpperCase()}', ' ')[instr('${letters.join('')}', letter)]`;
  const each = `list_transform(string_split($1, ''), lambda letter: coalesce(${capitals}, upper(letter)))`;
  return `case when strlen($1) > length($1) then array_to_string(${each}, '') else upper($1) end`;
}

const CASED = '\\p{Lu}\\p{Ll}\\p{Lt}';
const CASELESS = "\\p{Mn}\\p{Me}\\p{Cf}\\p{Lm}\\p{Sk}''.:·‘’";
const FINAL_SIGMA = `([${CASED}][${CASELESS}]*)Σ([${CASELESS}]*(?:[^${CASED}${CASELESS}]|\\z))`;
const BLANK = '[\\t-\\r\\pZ\\x{feff}]';

export const DUCKDB: TransactionalDialect = {
  target: 'duckdb',
  title: 'DuckDB',
  templates: {
    ...COMMON,
    wide: 'hugeint',
    wholeQuotient: '($1 // $2)',
    wideQuotient: '($1 // $2)',
    mod: 'cast(cast($1 as hugeint) % nullif($2, 0) as bigint)',
    // The direct cast rounds twice.
    decimalToFloat: 'cast(cast($1 as text) as double)',
    upper: upper(),
    lower: `lower(regexp_replace(replace($1, 'İ', 'i' || chr(775)), '${FINAL_SIGMA}', '\\1ς\\2', 'g'))`,
    trim: `regexp_replace($1, '^${BLANK}+|${BLANK}+\\z', '', 'g')`,
    endsWith: 'ends_with($2, $1)',
    like: '($2 like $1)',
    matches: 'regexp_matches($1, $2)',
    firstMatch: 'regexp_extract_all($1, $2, $3)[1]',
    arraySize: 'len($1)',
    sha256: 'sha256($1)',
    secondsBetween: '((epoch_us($2) - epoch_us($1)) // 1000000)',
    plusMonths: '($1 + to_months($2))',
    plusTime: '($1 + (to_days($2) + to_microseconds($3)))',
    fullText: "strftime($1, '%Y-%m-%d %H:%M:%S.%f')",
  },
  bound(values, body) {
    const [[row]] = values;
    const fields = values.map(([label, sql]) => `${label} := ${sql}`).join(', ');
    const result = body(values.map(([label]) => `${row}s['${label}']`));
    return `list_transform([struct_pack(${fields})], lambda ${row}s: ${result})[1]`;
  },
  nothing: (it) => `cast(null as ${nestedType(it)})`,
  name,
  folded: (it) => it.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  text,
  type,
  same: sameness((a, b) => `(${a} is not distinct from ${b})`),
  ordered,
  copies: (count) => `unnest(range(cast(${count} as bigint)))`,
  series: (first, last, alias) => `generate_series(${first}, ${last}) as ${alias}(value)`,
  record: (fields, names) =>
    `struct_pack(${structFields(fields, names, { sql: 'cast(null as boolean)', type: NULL })
      .map(([label, { sql }]) => `${name(label)} := ${sql}`)
      .join(', ')})`,
  gathered: ({ sql }, keys) =>
    `coalesce(list(${sql}${keys.length > 0 ? ` order by ${keys.map(ordered).join(', ')}` : ''}), [])`,
  windows: {
    leastBy: ({ sql }, rank, frame) => `arg_min_null(${sql}, ${rank}) over (${frame})`,
    ranked(value, ranks, frame, column) {
      const values = column(`list_sort(list(${value}) over (${frame}), 'asc', 'nulls last')`);
      return ranks.map((rank) => `${values}[${rank} + 1]`);
    },
    // A negative fraction counts from the greatest value.
    median: (value, frame) => [0.5, -0.5].map((it) => `quantile_disc(${value}, ${it}) over (${frame})`),
  },
  fixpoint: (recursion) => fixpointByUnion(DUCKDB, recursion),
  failure: (message) => `error(${text(message)})`,
  refusal: (query, message) => `select error(${text(message)}) from (${query}) as refused limit 1`,
  systemColumns: [],
  settings: [],
  // DuckDB uses the key's index only for a join on nothing else, and for no more values than this setting allows.
  removal: ({ table, rows, hasKey, isRow, absence }) => [
    'set session dynamic_or_filter_threshold = 10000',
    [
      `merge into ${table} as r using ${rows} as d on ${hasKey}`,
      `when matched and ${isRow} then delete`,
      `when matched then error ${text(absence)}`,
      `when not matched then error ${text(absence)}`,
    ].join('\n'),
    'reset session dynamic_or_filter_threshold',
  ],
  indexes: () => [],
  measured: () => [],
  locked: () => [],
  guarded: () => [],
  emptied: (table) => `delete from ${table}`,
};
