// Pieces of SQL in which `$1`, `$2`, … stand for operands. Each can itself stand as an operand, and is null if an
// operand is. One that has the name of a primitive takes that primitive's arguments and has its meaning.

const finite = (result: string) => `case when abs(${result}) <= 1.7976931348623157e308 then ${result} + 0 end`;

/** The templates on which at least two engines agree. A dialect replaces those that differ for it. */
export const COMMON = {
  /** Text that compares by code point. */
  collated: '$1',
  /** A Float, from a number with an exponent. */
  float: '$1',
  timestamp: 'timestamp $1',

  /** An Int divided by one that is not 0, toward zero. */
  wholeQuotient: '($1 / $2)',
  mod: '($1 % nullif($2, 0))',
  /** A Decimal or Float without its fraction. */
  truncated: 'trunc($1)',
  decimalToFloat: 'cast($1 as double)',
  /** The fewest digits that tell a Float from all others, as text in any notation. */
  printed: 'cast($1 as text)',

  addFloat: finite('($1 + $2)'),
  subtractFloat: finite('($1 - $2)'),
  multiplyFloat: finite('($1 * $2)'),
  divideFloat: finite('($1 / nullif($2, 0))'),
  negateFloat: '(0 - $1)',
  absFloat: 'abs($1)',
  sqrt: 'sqrt(case when $1 >= 0 then $1 end)',
  ln: 'ln(case when $1 > 0 then $1 end)',
  exp: finite('exp($1)'),
  pow: finite('power($1, $2)'),
  /** The Float of text that is a number. */
  readFloat: finite('try_cast($1 as double)'),

  concat: '($1 || $2)',
  length: 'cast(length($1) as bigint)',
  upper: 'upper($1)',
  lower: 'lower($1)',
  /** The character of a valid code point, which is an `integer`. */
  character: 'chr($1)',
  indexOf: 'cast(nullif(instr($2, $1), 0) as bigint)',
  contains: 'contains($2, $1)',
  startsWith: 'starts_with($2, $1)',
  replace: 'replace($3, $1, $2)',
  boolToString: "case $1 when true then 'true' when false then 'false' end",
  /** What ends a regular expression that must reach the end of the text. */
  textEnd: '\\z',
  /** The first group of a regular expression's match; empty or null if there is none. */
  matchedGroup: 'regexp_extract($1, $2, 1)',
  /** An array with a group of each match. It takes a text, a regular expression, and the group: 1, or 0 if there is none. */
  allMatches: 'regexp_extract_all($1, $2, $3)',
  /** The pattern and the replacement are in the engine's own syntax. */
  replaceMatches: "regexp_replace($3, $1, $2, 'g')",
  arraySize: 'cast(cardinality($1) as bigint)',
  /** The element of an array at a place from 0. */
  arrayItem: '($1)[$2 + 1]',
  md5: 'md5($1)',

  dateToTimestamp: 'cast($1 as timestamp)',
  timestampToDate: 'cast($1 as date)',
  year: 'cast(extract(year from $1) as bigint)',
  month: 'cast(extract(month from $1) as bigint)',
  day: 'cast(extract(day from $1) as bigint)',
  weekday: 'cast(extract(isodow from $1) as bigint)',
  hour: 'cast(extract(hour from $1) as bigint)',
  minute: 'cast(extract(minute from $1) as bigint)',
  second: 'cast(floor(extract(second from $1)) as bigint)',
  daysBetween: 'cast($2 - $1 as bigint)',
  startOfDate: 'cast(date_trunc($1, cast($2 as timestamp)) as date)',
  startOfTimestamp: 'date_trunc($1, $2)',
  dateToString: 'cast($1 as text)',
  /** The name of a zone, and a Timestamp in UTC. The result may lie outside the years 1 to 9999. */
  clockTime: "timezone($1, timezone('UTC', $2))",
  /** A Date and an `integer`. This and the other sums of time need a result in the years 1 to 9999. */
  plusDays: '($1 + $2)',
  /** A Timestamp and an `integer`. */
  plusMonths: "($1 + $2 * interval '1 month')",
};

export interface Templates extends Readonly<typeof COMMON> {
  /** A type for whole numbers of 38 digits. */
  readonly wide: string;
  /** A multiple of a `wide` number, divided by it. */
  readonly wideQuotient: string;
  /** The Float nearest to the quotient of two exact numbers, where the engine has the digits for it. */
  readonly divideExact?: string;
  readonly trim: string;
  readonly endsWith: string;
  readonly like: string;
  /** Whether a text has a match of a regular expression. Unlike the primitive, it takes the text first. */
  readonly matches: string;
  /** The first element of `allMatches`, or null. */
  readonly firstMatch: string;
  readonly sha256: string;
  readonly secondsBetween: string;
  /** A Timestamp, `integer` days, and an Int of microseconds that is at most a few days. */
  readonly plusTime: string;
  /** A Timestamp as `YYYY-MM-DD HH:MM:SS.FFFFFF`. */
  readonly fullText: string;
}

/** The characters that `trim` removes. */
export const BLANKS =
  '\\u0009\\u000a\\u000b\\u000c\\u000d \\u00a0\\u1680\\u2000\\u2001\\u2002\\u2003\\u2004\\u2005\\u2006\\u2007\\u2008\\u2009\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000\\ufeff';
