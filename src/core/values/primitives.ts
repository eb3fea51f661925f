// Every export is a primitive: a pure function on values that fails only at the limits on size. Where its signature
// does not show them, a comment gives its iql types and says when it is null. `Exact` is `Int` or `Decimal(s)`.
// Stored filters of remote tables name primitives, so one whose results change must get a new name.
export {
  append,
  appendBags,
  difference,
  distinct,
  group,
  head,
  orderBy,
  orNull,
  range,
  reverse,
  skip,
  take,
  valuesAround,
  windows,
  zip,
} from './collections.ts';
export {
  absDecimal,
  addDecimal,
  ceilDecimal,
  decimalToFloat,
  decimalToString,
  divideDecimal,
  exactToDecimal,
  floatToDecimal,
  floatToExactDecimal,
  floorDecimal,
  multiplyDecimal,
  negateDecimal,
  roundDecimal,
  roundedDivideDecimal,
  subtractDecimal,
  sumDecimal,
  truncateDecimal,
} from './decimal.ts';
export { md5, sha256 } from './digests.ts';
export {
  absExact,
  addExact,
  ceilExact,
  div,
  divideExact,
  exactToFloat,
  exactToString,
  floorExact,
  mod,
  multiplyExact,
  negateExact,
  roundExact,
  roundedDivideExact,
  subtractExact,
  sumExact,
  truncateExact,
} from './exact.ts';
export {
  absFloat,
  addFloat,
  ceilFloat,
  divideFloat,
  exp,
  floatToString,
  floorFloat,
  ln,
  multiplyFloat,
  negateFloat,
  pow,
  roundFloat,
  sqrt,
  subtractFloat,
  truncateFloat,
} from './float.ts';
export { sumFloat } from './float-sum.ts';
export { jsonItems, jsonText } from './json.ts';
export { like } from './like.ts';
export { and, boolToString, coalesce, equal, greater, isNull, less, lesser, lessOrEqual, not, or } from './logic.ts';
export { textToDate, textToDecimal, textToFloat, textToInt, textToTimestamp } from './reading.ts';
export { extract, extractAll, matches, replaceMatches } from './regex.ts';
export {
  chr,
  concat,
  contains,
  endsWith,
  indexOf,
  join,
  length,
  lower,
  padLeft,
  replace,
  split,
  startsWith,
  substring,
  trim,
  upper,
} from './text.ts';
export {
  addDays,
  addDaysToTimestamp,
  addMonths,
  addMonthsToTimestamp,
  addSeconds,
  dateToTimestamp,
  day,
  daysBetween,
  hour,
  minute,
  month,
  second,
  secondsBetween,
  startOfDate,
  startOfTimestamp,
  timestampToDate,
  weekday,
  year,
} from './time.ts';
export { formatDate, parseDate, parseTimestamp } from './time-pattern.ts';
export { dateToString, timestampToString } from './time-text.ts';
export { same } from './value.ts';
export { fromZone, toZone } from './zones.ts';
