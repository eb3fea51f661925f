import { decimal } from '../../../core/typed/type.ts';
import { addExact } from '../../../core/values/exact.ts';
import type { Exact } from '../../../core/values/value.ts';
import { type Translation, type Translations, templated } from './writer.ts';

/** More characters than any text has, and few enough for an `integer`. */
const FAR = 1_000_000_000;

const substring: Translation = (writer, [start, count, text]) => {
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

const padLeft: Translation = (writer, [width, fill, { sql }]) =>
  writer.shared([sql], ([text]) => {
    const missing = `cast(greatest(${writer.clamped(width, 0, FAR)} - length(${text}), 0) as integer)`;
    const padded = writer.fill('(left(repeat($1, $2), $2) || $3)', fill.sql, missing, text);
    return width.type.nullable ? `case when ${width.sql} is not null then ${padded} end` : padded;
  });

export const STRINGS: Translations = {
  ...templated('concat', 'length', 'upper', 'lower', 'trim', 'indexOf', 'replace', 'boolToString'),
  ...templated('contains', 'startsWith', 'endsWith', 'like', 'md5', 'sha256'),
  substring,
  padLeft,
  chr(writer, [code]) {
    const valid = 'case when $1 between 0 and 55295 or $1 between 57344 and 1114111 then $1 end';
    return writer.use('character', `cast(${writer.fill(valid, code.sql)} as integer)`);
  },
};
