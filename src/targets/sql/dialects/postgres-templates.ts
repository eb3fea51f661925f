import { BLANKS, COMMON, type Templates } from './templates.ts';

// A Float that overflows or underflows is an error in PostgreSQL. So each operation is first tried on operands that
// are scaled by powers of two, which is exact. No part of such a test may fail, since parts on constants run at once.
const sum = (sign: string) =>
  `case when abs($1) < 1 or abs($2) < 1 then $1 ${sign} $2 when abs($1 / 2 ${sign} $2 / 2) < 2 ^ 1023 then $1 ${sign} $2 end`;

const [LESSER, GREATER] = ['least', 'greatest'].map((pick) => `${pick}(abs($1), abs($2))`);
const PRODUCT = `case
  when ${LESSER} > 1 then case when ${LESSER} / 2 ^ 512 * (${GREATER} / 2 ^ 512) < 1 then $1 * $2 end
  when ${LESSER} > 1e-150 or ${GREATER} >= 1 then $1 * $2 + 0
  when ${LESSER} * 2 ^ 538 * (${GREATER} * 2 ^ 537) > 1 then $1 * $2
  else 0 * abs($1) * abs($2) end`;
const QUOTIENT = `case
  when greatest(abs($1), 1e-100) / 2 ^ 512 >= least(abs($2), 1) * 2 ^ 512 then null
  when least(abs($1), 1e-10) * 2 ^ 538 <= greatest(abs($2), 1) / 2 ^ 537 then 0 * abs($2)
  else $1 / $2 end`;

const [LN_OF_LEAST, LN_OF_GREATEST] = ['-745.1332191019411', '709.782712893384'];
const LN_OF_POWER = 'sign($2) * least(greatest(abs($2), 1e-100), 1e100) * ln(abs($1))';
const POWER = `case
  when $1 = 0 then case when $2 > 0 then 0 when $2 = 0 then 1 end
  when $1 < 0 and $2 <> trunc($2) then null
  when ${LN_OF_POWER} < ${LN_OF_LEAST} then 0
  when ${LN_OF_POWER} <= ${LN_OF_GREATEST} then power($1, $2) end`;
const READ_FLOAT = `case
  when $1 ~ '[eE][+-]?0*[1-9][0-9]{4}' then case when $1 ~ '[eE]-|^[+-]?[0.]+[eE]' then 0 end
  when abs(cast($1 as numeric)) * 2.0 ^ 1075 <= 1 then 0
  when abs(cast($1 as numeric)) < 2.0 ^ 1024 - 2.0 ^ 970 then cast($1 as float8) end`;

const oneLine = (template: string) => template.replaceAll('\n ', '');

export const POSTGRES_TEMPLATES: Templates = {
  ...COMMON,
  collated: '($1 collate "C")',
  float: 'cast($1 as float8)',
  wide: 'numeric',
  wideQuotient: 'div($1, $2)',
  divideExact: 'cast(round($1, 100) / nullif($2, 0) as float8)',
  decimalToFloat: 'cast($1 as float8)',
  addFloat: sum('+'),
  subtractFloat: sum('-'),
  multiplyFloat: oneLine(PRODUCT),
  divideFloat: oneLine(QUOTIENT),
  exp: `case when $1 < ${LN_OF_LEAST} then 0 when $1 <= ${LN_OF_GREATEST} then exp($1) end`,
  pow: oneLine(POWER),
  readFloat: oneLine(READ_FLOAT),
  upper: '(upper($1 collate "und-x-icu") collate "C")',
  lower: '(lower($1 collate "und-x-icu") collate "C")',
  trim: `btrim($1, E'${BLANKS}')`,
  indexOf: 'cast(nullif(strpos($2, $1), 0) as bigint)',
  contains: '(strpos($2, $1) > 0)',
  endsWith: '(right($2, length($1)) = $1)',
  like: "($2 like $1 escape '')",
  textEnd: '$',
  matches: '($1 ~ $2)',
  firstMatch: '(regexp_match($1, $2))[1]',
  allMatches:
    "array(select iql_groups[1] from regexp_matches($1, $2, 'g') with ordinality as iql_matches(iql_groups, iql_place) order by iql_place)",
  md5: `(md5(convert_to($1, 'UTF8')) collate "C")`,
  sha256: `(encode(sha256(convert_to($1, 'UTF8')), 'hex') collate "C")`,
  matchedGroup: '(regexp_match($1, $2))[1]',
  secondsBetween: 'cast(trunc(extract(epoch from $2 - $1)) as bigint)',
  dateToString: "to_char(cast($1 as timestamp), 'YYYY-MM-DD')",
  plusTime: "($1 + $2 * interval '1 day' + $3 * interval '1 microsecond')",
  fullText: "to_char($1, 'YYYY-MM-DD HH24:MI:SS.US')",
};
