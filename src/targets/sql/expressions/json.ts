// DuckDB reads a JSON number as a double. So before it reads a text, each number becomes a string that begins with `n`, and
// each string gets an `s`; the marks are taken off its result. PostgreSQL fails on invalid text, and Spark accepts some.
import { jsonPathOf } from '../../../core/values/json-path.ts';
import { untranslatable } from '../untranslatable.ts';
import type { Pieces } from './splitting.ts';
import type { Operand, Translations, Writer } from './writer.ts';

const REST_OF_STRING = '(?:[^"\\\\]|\\\\.)*"';
/** More elements than any array has. */
const FAR = 1_000_000_000;

/** DuckDB also takes trailing commas, NaN and the infinities. */
const IS_VALID = `json_valid($1) and not regexp_matches(regexp_replace($1, '"${REST_OF_STRING}', '""', 'g'), '(?i),\\s*[\\]}]|nan|inf')`;
/** Valid JSON has no control characters but blanks, so two of them can stand around what the second group matched. */
const BRACKETED = `regexp_replace($1, '"(${REST_OF_STRING})|(-?\\d[\\d.eE+-]*)', '"' || chr(1) || '\\2' || chr(2) || '\\1', 'g')`;
const MARKED = `case when ${IS_VALID} then replace(replace(replace(${BRACKETED}, chr(1) || chr(2), 's'), chr(1), 'n'), chr(2), '"') end`;
const UNMARKED = `regexp_replace(cast($1 as text), '"n([^"]*)"|(")s(${REST_OF_STRING})', '\\1\\2\\3', 'g')`;

function markedValue(writer: Writer, name: string, path: Operand, text: Operand, ending = ''): string {
  const { dialect } = writer;
  if (dialect.target !== 'duckdb') {
    throw untranslatable(`\`${name}\``, `${dialect.title} does not treat invalid JSON as iql does; only DuckDB can`);
  }
  const steps = typeof path.constant === 'string' && jsonPathOf(path.constant);
  if (typeof steps !== 'object') throw untranslatable(`\`${name}\` with this path`, 'in SQL, a path is written out');
  const written = steps.map((step) =>
    typeof step === 'string' ? `."s${step.replace(/["\\]/g, '\\$&')}"` : `[${Math.max(Math.min(step, FAR), -FAR)}]`,
  );
  return `json_extract(${writer.fill(MARKED, text.sql)}, ${dialect.text(`$${written.join('')}${ending}`)})`;
}

export function jsonItems(writer: Writer, path: Operand, text: Operand): Pieces {
  const all = markedValue(writer, 'jsonItems', path, text, '[*]');
  return {
    count: writer.use('arraySize', all),
    at: (place) => writer.fill(UNMARKED, writer.use('arrayItem', all, place)),
  };
}

export const JSON_TEXT: Translations = {
  jsonText: (writer, [path, text]) =>
    writer.fill(
      `case left(cast($1 as text), 2) when '"s' then substr(json_extract_string($1, '$'), 2) else nullif(${UNMARKED}, 'null') end`,
      markedValue(writer, 'jsonText', path, text),
    ),
};
