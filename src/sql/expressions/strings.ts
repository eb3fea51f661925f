import { decimal } from '../../core/type.ts';
import { addExact } from '../../runtime/exact.ts';
import type { Exact } from '../../runtime/value.ts';
import { type Operand, type Rule, type Rules, templated, type Writer } from './writer.ts';

/** More characters than any text has, and few enough for an `integer`. */
const FAR = 1_000_000_000;

const substring: Rule = (writer, [start, count, text]) => {
  const first = writer.clamped(start, 1, FAR);
  if (start.constant !== undefined && count.constant !== undefined) {
    const end = Number(addExact(start.constant as Exact, count.constant as Exact));
    return `substr(${text.sql}, ${first}, ${Math.max(Math.min(end, FAR) - Number(first), 0)})`;
  }
  return writer.shared([start.sql], ([own]) => {
    const last = writer.clamped({ sql: `(${writer.cast(own, decimal(0))} + ${count.sql} - 1)` }, 0, FAR);
    return `substr(left(${text.sql}, ${last}), ${writer.clamped({ ...start, sql: own }, 1, FAR)})`;
  });
};

const padLeft: Rule = (writer, [width, fill, { sql }]) =>
  writer.shared([sql], ([text]) => {
    const missing = `cast(greatest(${writer.clamped(width, 0, FAR)} - length(${text}), 0) as integer)`;
    const padded = writer.fill('(left(repeat($1, $2), $2) || $3)', fill.sql, missing, text);
    return width.type.nullable ? `case when ${width.sql} is not null then ${padded} end` : padded;
  });

/** How many pieces `split` gives, and the one at a place from 0. */
export function pieces(
  writer: Writer,
  separator: Operand,
  text: Operand,
): { count: string; at(place: string): string } {
  const either = (ofCharacters: string, ofParts: string) =>
    separator.constant === undefined
      ? `case when $1 = '' then ${ofCharacters} else ${ofParts} end`
      : separator.constant === ''
        ? ofCharacters
        : ofParts;
  const separators = writer.use('wholeQuotient', "(length($2) - length(replace($2, $1, '')))", 'length($1)');
  const place = 'cast($3 + 1 as integer)';
  return {
    count: writer.fill(either('length($2)', `(${separators} + 1)`), separator.sql, text.sql),
    at: (index) =>
      writer.fill(either(`substr($2, ${place}, 1)`, `split_part($2, $1, ${place})`), separator.sql, text.sql, index),
  };
}

export const STRINGS: Rules = {
  ...templated('concat', 'length', 'upper', 'lower', 'trim', 'indexOf', 'replace', 'boolToString'),
  ...templated('contains', 'startsWith', 'endsWith', 'like'),
  substring,
  padLeft,
  chr(writer, [code]) {
    const valid = 'case when $1 between 0 and 55295 or $1 between 57344 and 1114111 then $1 end';
    return writer.use('character', `cast(${writer.fill(valid, code.sql)} as integer)`);
  },
};
