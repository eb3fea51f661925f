import { isCollection, NULL, type Type } from '../../../core/typed/type.ts';
import type { Dialect, SortKey, Typed } from '../dialect.ts';
import { MAX_SPARK_VALUES } from '../limits.ts';
import { badName, CONTROL, ordered, quotedName, sameness, singleType, structFields, unicodeEscape } from './common.ts';
import { fixpointByCarrying } from './fixpoint.ts';
import { BLANKS, COMMON } from './templates.ts';

const type = (it: Type) => singleType(it, { float: 'double', string: 'string', timestamp: 'timestamp_ntz' });

/** Spark puts a variable's value for `${…}` anywhere in a statement, and its shells cut scripts at `;`. */
function text(it: string): string {
  const escaped = it.replace(/[\\']/g, '\\$&').replace(CONTROL, unicodeEscape);
  return `'${escaped.replace(/;|(?<=\$)\{/g, unicodeEscape)}'`;
}

function name(it: string, kind: 'table' | 'column'): string {
  if (kind === 'table' && !/^[\w.]+$/.test(it))
    throw badName(it, 'the name of a table in Spark has only the letters A to Z, digits and `_`');
  if (/\$\{|;/.test(it)) throw badName(it, 'Spark reads `$` before `{` as a variable, and `;` as an end');
  return quotedName(kind === 'table' ? it.replaceAll('.', '_') : it, '`');
}

function nestedType(it: Type): string {
  if (isCollection(it)) return `array<${nestedType(it.element)}>`;
  if (it.kind !== 'struct') return type(it);
  return `struct<${structFields(it.fields, it.names, NULL)
    .map(([label, field]) => `${name(label, 'column')}: ${nestedType(field)}`)
    .join(', ')}>`;
}

/** Spark's aggregate takes no order and drops nulls, so each value goes with its keys. In a struct, null is least. */
function gathered(value: Typed, keys: readonly SortKey[]): string {
  const fields = [...keys.map(({ sql }, i) => `'key${i + 1}', ${sql}`), `'item', ${value.sql}`];
  const rows = `collect_list(named_struct(${fields.join(', ')}))`;
  const tests = keys.map(({ descending }, i) => {
    const [a, b] = ['iql_a', 'iql_b'].map((row) => `array(${row}.key${i + 1})`);
    return `when ${a} <> ${b} then if(${a} ${descending ? '>' : '<'} ${b}, -1, 1)`;
  });
  const sorted = keys.length > 0 ? `array_sort(${rows}, (iql_a, iql_b) -> case ${tests.join(' ')} else 0 end)` : rows;
  return `transform(${sorted}, iql_row -> iql_row.item)`;
}

/** Java before version 19 prints some very large and very small doubles with more digits than they need. */
const PRINTED = `case when abs($1) between 1e-300 and 1e15 then cast($1 as string) ${[0, 14, 15]
  .map((places) => `format_string('%.${places}e', $1)`)
  .map((digits) => `when try_cast(${digits} as double) = $1 then ${digits}`)
  .join(' ')} when $1 is not null then format_string('%.16e', $1) end`;

// Nothing here passes through a timestamp with a zone, so the session's zone does not matter.
export const SPARK: Dialect = {
  target: 'spark',
  title: 'Spark',
  templates: {
    ...COMMON,
    timestamp: 'timestamp_ntz $1',
    wide: 'decimal(38, 0)',
    wholeQuotient: '($1 div $2)',
    wideQuotient: '($1 / $2)',
    truncated: '($1 - $1 % 1)',
    printed: PRINTED,
    trim: `btrim($1, '${BLANKS}')`,
    character: "decode(unhex('0000FEFF' || lpad(hex($1), 8, '0')), 'UTF-32')",
    startsWith: 'startswith($2, $1)',
    endsWith: 'endswith($2, $1)',
    like: "($2 like replace($1, '\\\\', '\\\\\\\\'))",
    matches: '($1 rlike $2)',
    firstMatch: 'case when $1 rlike $2 then regexp_extract($1, $2, $3) end',
    replaceMatches: 'regexp_replace($3, $1, $2)',
    arraySize: 'cast(array_size($1) as bigint)',
    arrayItem: 'get($1, cast($2 as int))',
    sha256: 'sha2($1, 256)',
    clockTime: "convert_timezone('UTC', $1, $2)",
    dateToTimestamp: 'cast($1 as timestamp_ntz)',
    weekday: 'cast(weekday($1) + 1 as bigint)',
    daysBetween: 'cast(datediff($2, $1) as bigint)',
    secondsBetween: '(($2 - $1) div interval 1 second)',
    startOfDate: 'trunc($2, $1)',
    startOfTimestamp: "($2 - make_dt_interval(0, 0, if($1 = 'hour', minute($2), 0), extract(second from $2)))",
    dateToString: 'cast($1 as string)',
    plusDays: 'date_add($1, $2)',
    plusMonths: '($1 + make_ym_interval(0, $2))',
    plusTime: '($1 + (make_dt_interval($2) + $3 * interval 1 microsecond))',
    fullText: "rpad(cast($1 as string) || if(length(cast($1 as string)) = 19, '.', ''), 26, '0')",
  },
  bound(values, body) {
    const row = `${values[0][0]}s`;
    const fields = values.map(([label, sql]) => `'${label}', ${sql}`).join(', ');
    return `transform(array(named_struct(${fields})), ${row} -> ${body(values.map(([label]) => `${row}.${label}`))})[0]`;
  },
  nothing: (it) => `cast(null as ${nestedType(it)})`,
  name,
  folded: (it) => it.replaceAll('.', '_').toLowerCase(),
  text,
  type,
  same: sameness((a, b) => `${a} <=> ${b}`),
  ordered,
  copies: (count) => `explode(array_repeat(1, cast(${count} as int)))`,
  series: (first, last, alias) =>
    `lateral explode(case when ${first} <= ${last} then sequence(cast(${first} as bigint), ${last}) end) as ${alias}(value)`,
  record: (fields, names) =>
    `named_struct(${structFields(fields, names, { sql: 'cast(null as boolean)', type: NULL })
      .map(([label, { sql }]) => `${text(label)}, ${sql}`)
      .join(', ')})`,
  gathered,
  windows: {
    leastBy: ({ sql }, rank, frame) => `min_by(${sql}, ${rank}) over (${frame})`,
    ranked(value, ranks, frame, column) {
      const values = column(`sort_array(collect_list(${value}) over (${frame}))`);
      return ranks.map((rank) => `get(${values}, ${rank})`);
    },
  },
  fixpoint: (recursion) => fixpointByCarrying(SPARK, recursion),
  failure: (message) => `raise_error(${text(message)})`,
  refusal: (query, message) => `select raise_error(${text(message)}) from (${query}) as refused limit 1`,
};

/** The settings under which this dialect's SQL has iql's meaning, whatever the server's defaults are. */
export const SPARK_SETTINGS = [
  'set spark.sql.variable.substitute = false',
  'set spark.sql.ansi.enabled = true',
  'set spark.sql.storeAssignmentPolicy = ANSI',
  'set spark.sql.decimalOperations.allowPrecisionLoss = false',
  'set spark.sql.caseSensitive = false',
  'set spark.sql.parser.escapedStringLiterals = false',
  'set spark.sql.session.timeZone = UTC',
  'set spark.sql.legacy.timeParserPolicy = CORRECTED',
  'set spark.sql.parquet.datetimeRebaseModeInWrite = CORRECTED',
  'set spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS',
  'set spark.sql.files.ignoreMissingFiles = false',
  'set spark.sql.files.ignoreCorruptFiles = false',
  `set spark.sql.cteRecursionRowLimit = ${MAX_SPARK_VALUES}`,
];
