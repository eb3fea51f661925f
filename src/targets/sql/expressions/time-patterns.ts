// `formatDate` and `parseDate`. The engines' own patterns differ from iql's and from each other.

import { STRING } from '../../../core/typed/type.ts';
import {
  CODES,
  expressionOf,
  isCode,
  mustAgree,
  namesOf,
  plainText,
  tokensOf,
} from '../../../core/values/time-pattern.ts';
import { matched, NUMBER } from './matching.ts';
import { dateOf, fullYear, MICROSECONDS, momentOf, moved } from './time-text.ts';
import { staysInCalendar } from './times.ts';
import type { Translation, Translations, Writer } from './writer.ts';

/** The text that the template `fullText` gives, as the tokens of a pattern. */
const FULL = tokensOf('%Y-%m-%d %H:%M:%S.%f');

const widthOfAll = (tokens: readonly string[]) => tokens.reduce((sum, token) => sum + (CODES[token]?.width ?? 1), 0);

/** The number that a code stands for in a Timestamp. Not for `%f` and `%z`. */
function numberOf(writer: Writer, code: string, moment: string): string {
  const date = writer.use('timestampToDate', moment);
  switch (code) {
    case '%Y':
      return writer.use('year', date);
    case '%y':
      return `(${writer.use('year', date)} % 100)`;
    case '%d':
      return writer.use('day', date);
    case '%a':
    case '%A':
      return writer.use('weekday', date);
    case '%j':
      return `(${writer.use('daysBetween', writer.use('startOfDate', "'year'", date), date)} + 1)`;
    case '%H':
      return writer.use('hour', moment);
    case '%I':
      return `((${writer.use('hour', moment)} + 11) % 12 + 1)`;
    case '%p':
      return `(${writer.use('wholeQuotient', writer.use('hour', moment), '12')} + 1)`;
    case '%M':
      return writer.use('minute', moment);
    case '%S':
      return writer.use('second', moment);
    default:
      return writer.use('month', date);
  }
}

function written(writer: Writer, code: string, moment: string): string {
  if (code === '%z') return "'+0000'";
  const number = numberOf(writer, code, moment);
  const names = namesOf(code)?.map((name, i) => `when ${i + 1} then '${name}'`);
  if (names) return `case ${number} ${names.join(' ')} end`;
  return `lpad(${writer.cast(number, STRING)}, ${CODES[code].width}, '0')`;
}

/** Each run of the pattern that the moment's `fullText` has is cut out of that. */
const formatDate: Translation = (writer, [pattern, { sql }]) =>
  writer.shared([sql], ([moment]) => {
    const full = writer.use('fullText', moment);
    const tokens = tokensOf(pattern.constant as string);
    const pieces: string[] = [];
    for (let i = 0, end = 1; i < tokens.length; i = end++) {
      const start = FULL.indexOf(tokens[i]);
      if (!isCode(tokens[i])) {
        while (end < tokens.length && !isCode(tokens[end])) end++;
        pieces.push(writer.dialect.text(tokens.slice(i, end).map(plainText).join('')));
      } else if (start < 0) pieces.push(written(writer, tokens[i], moment));
      else {
        while (end < tokens.length && tokens[end] === FULL[start + end - i]) end++;
        pieces.push(`substr(${full}, ${widthOfAll(FULL.slice(0, start)) + 1}, ${widthOfAll(tokens.slice(i, end))})`);
      }
    }
    // Something must make the result null when the moment is.
    if (!tokens.some((token) => isCode(token) && token !== '%z')) pieces.push(`substr(${full}, 1, 0)`);
    return `(${pieces.join(' || ')})`;
  });

/** For `matched`: how a code's group becomes its number. That of an offset has its hours as hundreds. */
function groupForm(code: string): string {
  const names = namesOf(code)?.map((name, i) => `when '${name.toLowerCase()}' then '${i + 1}'`);
  if (names) return `case lower($1) ${names.join(' ')} else '0' end`;
  if (code === '%z') return "case when length($1) < 3 then '0' else rpad(replace($1, ':', ''), 5, '0') end";
  return code === '%f' ? MICROSECONDS : NUMBER;
}

const parseTimestamp: Translation = (writer, [pattern, text]) => {
  const tokens = tokensOf(pattern.constant as string);
  const codes = tokens.filter(isCode);
  return matched(writer, text.sql, expressionOf(tokens), codes.map(groupForm), (numbers) => {
    const read = (code: string): string | undefined => numbers[codes.indexOf(code)];
    const [shortYear, dayOfYear, fraction, offset] = ['%y', '%j', '%f', '%z'].map(read);
    const year = read('%Y') ?? (shortYear ? fullYear(shortYear) : '1970');
    const day = dayOfYear ? ['1', '1'] : [read('%m') ?? read('%b') ?? read('%B') ?? '1', read('%d') ?? '1'];
    const hour = read('%H') ?? `(${read('%I') ?? 0} % 12 + 12 * (${read('%p') ?? 1} - 1))`;
    const start = momentOf(writer, [year, ...day, hour, read('%M') ?? '0', read('%S') ?? '0']);
    const later = (days: string) =>
      writer.named([start], ([it]) => {
        const fits = `${days} >= 0 and ${staysInCalendar(writer, it, `${days} * 86400`)}`;
        return `case when ${fits} then ${writer.use('plusTime', it, days, '0')} end`;
      });
    const local = dayOfYear ? later(`(${dayOfYear} - 1)`) : start;
    // The first of each of these codes has made the moment, so it cannot disagree with it.
    const makers = ['%H', '%M', '%S', '%f', '%z', ...(dayOfYear ? [] : ['%Y', '%m', '%d'])];
    const checked = [...codes.keys()].filter(
      (i) => mustAgree(codes[i], codes) && !(makers.includes(codes[i]) && read(codes[i]) === numbers[i]),
    );
    if (checked.length === 0 && !fraction && !offset) return local;
    return writer.named([local], ([moment]) => {
      const expected = (code: string) => (makers.includes(code) ? read(code) : numberOf(writer, code, moment));
      const agreements = checked.map((i) => `${numbers[i]} = ${expected(codes[i])}`);
      const behind = offset ? `(${offset} % 100 - ${offset}) * 36 - ${offset} % 100 * 60` : '0';
      const result = fraction || offset ? moved(writer, moment, behind, fraction ?? '0') : moment;
      return agreements.length > 0 ? `case when ${agreements.join(' and ')} then ${result} end` : result;
    });
  });
};

export const TIME_PATTERNS: Translations = { formatDate, parseTimestamp, parseDate: dateOf(parseTimestamp) };
