// Dates and timestamps to and from text. The engines' own parsers accept other forms, or fail where iql gives null.
import { MONTH_NAMES, WEEKDAY_NAMES } from '../../../core/values/calendar.ts';
import { LONGEST_MOMENT, USUAL_CENTURY } from '../../../core/values/moment.ts';
import { groupOf, matched, matchesAll, NUMBER, translated } from './matching.ts';
import { staysInCalendar } from './times.ts';
import { type Translation, type Translations, templated, type Writer } from './writer.ts';

/** The Timestamp of parts from the year to the second, or null if they name none. */
export function momentOf(writer: Writer, [year, month, day, hour, minute, second]: readonly string[]): string {
  const isLeap = `${year} % 4 = 0 and (${year} % 100 <> 0 or ${year} % 400 = 0)`;
  const days = `case when ${month} in (4, 6, 9, 11) then 30 when ${month} <> 2 then 31 when ${isLeap} then 29 else 28 end`;
  const exists = `${year} > 0 and ${month} between 1 and 12 and ${day} between 1 and ${days} and ${hour} < 24 and ${minute} < 60 and ${second} < 60`;
  const midnight = writer.use('dateToTimestamp', `make_date(case when ${exists} then ${year} end, ${month}, ${day})`);
  return writer.use(
    'plusTime',
    midnight,
    '0',
    `(cast(${hour} * 3600 + ${minute} * 60 + ${second} as bigint) * 1000000)`,
  );
}

/** A Timestamp so many seconds and microseconds later, or null if the seconds take it out of the calendar. */
export function moved(writer: Writer, moment: string, seconds: string, microseconds: string): string {
  return writer.named([moment, `cast(${seconds} as bigint)`], ([local, by]) => {
    const result = writer.use('plusTime', local, '0', `(${by} * 1000000 + ${microseconds})`);
    return `case when ${staysInCalendar(writer, local, by)} then ${result} end`;
  });
}

/** The year that a number below 100 names. */
export function fullYear(short: string): string {
  return `(${USUAL_CENTURY} + (${short} + ${100 - (USUAL_CENTURY % 100)}) % 100)`;
}

/** For `matched`: the digits after a point, as microseconds. */
export const MICROSECONDS = "rpad($1, 6, '0')";
const SIGN = "$1 || '1'";

const ISO =
  '([0-9]{4})-([0-9]{2})-([0-9]{2})(?:[Tt ]([0-9]{2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]{1,6})[0-9]*)?)?(?:[Zz]|([+-])([0-9]{2})(?::?([0-9]{2}))?)?)?';
const ISO_GROUPS = [...Array<string>(6).fill(NUMBER), MICROSECONDS, SIGN, NUMBER, NUMBER];

function isoMoment(writer: Writer, text: string): string {
  return matched(writer, text, ISO, ISO_GROUPS, (numbers) => {
    const [fraction, sign, hours, minutes] = numbers.slice(6);
    const moment = moved(writer, momentOf(writer, numbers), `-${sign} * (${hours} * 3600 + ${minutes} * 60)`, fraction);
    return `case when ${hours} < 24 and ${minutes} < 60 then ${moment} end`;
  });
}

// These are the spellings of `core/values/moment.ts`, in lower case and without what only JavaScript's patterns have.
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';
const abbreviated = (names: readonly string[]) => names.map((name) => name.slice(0, 3).toLowerCase());
const MONTHS = abbreviated(MONTH_NAMES);
const MONTH = `(?:${MONTH_NAMES.flatMap((name) => [...name.slice(2)].map((_, i) => name.slice(0, i + 3).toLowerCase())).join('|')})`;
const WEEKDAY = `(?:${abbreviated(WEEKDAY_NAMES).join('|')})[a-z]*[.]?,? `;
const [SMALL, PAIR, YEAR] = ['[0-9]{1,2}', '[0-9]{2}', '[0-9]{4}'];
const separated = (marks: string[], ...parts: string[]) => marks.map((mark) => parts.join(mark)).join('|');
const YEAR_LAST = separated(['-', '/', '[.]', '[.] '], SMALL, SMALL, YEAR);
const shortYear = (first: string, last: string) =>
  `${first}/${SMALL}/${last}|${separated(['-', '[.]'], PAIR, PAIR, PAIR)}`;
const MONTH_FIRST = `${YEAR_LAST}|${shortYear(SMALL, PAIR)}`;
const DAY_FIRST = [
  MONTH_FIRST,
  `${SMALL}(?:st|nd|rd|th|[.])?[-/ ]?${MONTH}[.]?,?[-/ ]?(?:${YEAR}|${PAIR})`,
  `${MONTH}[.]?(?:[-/]| {1,2})${SMALL}(?:st|nd|rd|th)?(?:, ?|[-/ ])${YEAR}`,
].join('|');
const YEAR_FIRST = [
  separated(['-', '/', '[.]'], YEAR, SMALL, SMALL),
  shortYear(PAIR, SMALL),
  `${YEAR}[-/ ]${MONTH}[-/ ]${SMALL}`,
].join('|');
const TIME = `(?:(?:t|,? +)(${SMALL}):(${PAIR})(?::(${PAIR})(?:[.,]([0-9]{1,6})[0-9]*)?)?(?: ?([ap])m)?(?: ?(?:z|utc|gmt))?(?: ?([-+])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?)?)?`;
const HALF = "case $1 when 'a' then '1' when 'p' then '2' else '0' end";
const TIME_GROUPS = [NUMBER, NUMBER, NUMBER, MICROSECONDS, HALF, SIGN, NUMBER, NUMBER];

/** The midnight of a date without a time, if all the orders in which it names a day agree. */
function agreedMidnight(writer: Writer, date: string): string {
  const runs = [
    '^[^0-9]*([0-9]{1,4})',
    '[-/. ]([0-9]{1,2})[-/.]',
    `[^0-9]([0-9]{1,4})${writer.dialect.templates.textEnd}`,
  ];
  const texts = [...runs, `(${MONTHS.join('|')})`].map((pattern) => groupOf(writer, date, pattern));
  return writer.named(texts, ([first, middle, last, name]) => {
    const number = (digits: string) => `cast('0' || ${digits} as integer)`;
    const year = (digits: string) =>
      `case when length(${digits}) = 2 then ${fullYear(number(digits))} else ${number(digits)} end`;
    const month = `case ${name} ${MONTHS.map((it, i) => `when '${it}' then ${i + 1}`).join(' ')} else ${number(middle)} end`;
    return writer.named([number(first), month, number(last), year(first), year(last)], ([a, b, c, yearA, yearC]) => {
      const inOrder = (pattern: string, ...parts: string[]) =>
        `case when ${matchesAll(writer, date, pattern)} then ${momentOf(writer, [...parts, '0', '0', '0'])} end`;
      const days = [
        inOrder(DAY_FIRST, yearC, b, a),
        inOrder(MONTH_FIRST, yearC, a, b),
        inOrder(YEAR_FIRST, yearA, b, c),
      ];
      return writer.named(days, (own) => `case when least(${own}) = greatest(${own}) then least(${own}) end`);
    });
  });
}

function spelledMoment(writer: Writer, text: string): string {
  const lowered = translated(
    writer,
    writer.use('trim', text),
    `${ALPHABET.toUpperCase()}\u00a0\u202f`,
    `${ALPHABET}  `,
  );
  return writer.named([lowered], ([all]) => {
    const dashed = `substr(${all}, 1, 4) || '-' || substr(${all}, 5, 2) || '-' || substr(${all}, 7)`;
    const undated = `substr(${all}, cast(length(${groupOf(writer, all, `^(${WEEKDAY})`)}) as integer) + 1)`;
    const usual = `case when ${matchesAll(writer, all, '[12][0-9]{7}')} then ${dashed} when length(${all}) <= ${LONGEST_MOMENT} then ${undated} end`;
    return writer.named([usual], ([own]) =>
      matched(
        writer,
        own,
        `[^:]*[0-9]${TIME}`,
        TIME_GROUPS,
        ([hour, minute, second, fraction, half, sign, hours, minutes]) => {
          const date = groupOf(writer, own, `^([^:]*[0-9])(?:(?:t|,? +)${SMALL}:|${writer.dialect.templates.textEnd})`);
          const midnight = writer.named([date], ([it]) => agreedMidnight(writer, it));
          const clock = `case when ${half} = 0 then ${hour} else ${hour} % 12 + 12 * (${half} - 1) end * 3600 + ${minute} * 60 + ${second}`;
          const moment = moved(writer, midnight, `${clock} - ${sign} * (${hours} * 3600 + ${minutes} * 60)`, fraction);
          return `case when ${hour} < case when ${half} = 0 then 24 else 13 end and ${minute} < 60 and ${second} < 60 then ${moment} end`;
        },
      ),
    );
  });
}

const textToTimestamp: Translation = (writer, [text]) =>
  writer.shared([text.sql], ([own]) => `coalesce(${isoMoment(writer, own)}, ${spelledMoment(writer, own)})`);

export const dateOf =
  (translate: Translation): Translation =>
  (writer, operands, type) =>
    writer.use('timestampToDate', translate(writer, operands, type));

export const TIME_TEXT: Translations = {
  ...templated('dateToString'),
  timestampToString: (writer, [moment]) =>
    `replace(replace(${writer.use('fullText', moment.sql)}, ' ', 'T'), '.000000', '')`,
  textToTimestamp,
  textToDate: dateOf(textToTimestamp),
};
