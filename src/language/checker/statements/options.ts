import type { Constant } from '../../../core/typed/expr.ts';
import type { Source, SourceOptions } from '../../../core/typed/schema.ts';
import type { ExportTarget, Reader } from '../../../core/typed/statement.ts';
import { isCollection } from '../../../core/typed/type.ts';
import type { Value } from '../../../core/values/value.ts';
import type { Location, Setting } from '../../syntax/ast.ts';
import { type Catalog, newGlobals } from '../catalog/catalog.ts';
import type { Checker } from '../context/checker.ts';
import { topScope } from '../context/meaning.ts';
import { ownNameAdvice } from '../context/unknown-names.ts';
import { listed, listedNames, quoted, stringLiteral } from '../context/wording.ts';
import { checkValue } from '../expressions/expression.ts';
import { refuseRepeats } from './types.ts';

interface Option {
  readonly wanted: string;
  /** Undefined for a value that the option does not take. */
  readonly read: (given: Constant) => OptionValue | undefined;
}

type OptionValue = Value | Readonly<Record<string, Value>>;

function text(wanted: string, pattern = /^/): Option {
  return { wanted, read: ({ value }) => (typeof value === 'string' && pattern.test(value) ? value : undefined) };
}

function oneOf(...choices: string[]): Option {
  return {
    wanted: listed(choices.map(stringLiteral), 'or'),
    read: ({ value }) => choices.find((choice) => choice === value),
  };
}

/** Extends an option so that it also takes a record, with a value for each column that it names. */
function byColumn({ wanted, read }: Option, example: string): Option {
  return {
    wanted: `${wanted}, or one for each column, as in ${example}`,
    read(given) {
      const { type, value } = given;
      if (type.kind !== 'struct' || !type.names || !Array.isArray(value)) return read(given);
      const values = type.fields.map(
        (field, i) => read({ ...given, type: field, value: value[i] }) as Value | undefined,
      );
      if (values.includes(undefined)) return undefined;
      return Object.fromEntries(type.names.map((name, i) => [name, values[i] as Value]));
    },
  };
}

function wholeNumber(wanted: string, least = 0, most = Number.MAX_SAFE_INTEGER): Option {
  return {
    wanted,
    read: ({ type, value }) =>
      type.kind === 'int' && typeof value === 'number' && value >= least && value <= most ? value : undefined,
  };
}

const TRUTH: Option = {
  wanted: '`true` or `false`',
  read: ({ value }) => (typeof value === 'boolean' ? value : undefined),
};
const HEADER_ROWS = wholeNumber('`true`, `false` or a number of rows up to 50', 0, 50);
const NULLS: Option = { wanted: "a list of texts, such as ['NA', '-']", read: readTexts };

/** A backslash is only a backslash in a string, so a tab has two other spellings. */
function readSeparator({ value }: Constant): string | undefined {
  if (value === '\\t' || value === 'tab') return '\t';
  return typeof value === 'string' && /^[^"\r\n]$/u.test(value) ? value : undefined;
}

function inLowerCase(given: Constant): Constant {
  return typeof given.value === 'string' ? { ...given, value: given.value.toLowerCase() } : given;
}

function readTexts({ type, value }: Constant): Value | undefined {
  return isCollection(type) && Array.isArray(value) && value.every((item) => typeof item === 'string')
    ? value
    : undefined;
}

function readComment(given: Constant): Value | undefined {
  const starts = typeof given.value === 'string' ? given.value : readTexts(given);
  return /[\r\n]/.test(String(starts)) ? undefined : starts;
}

const KINDS_OF_CHANGE = ['insert', 'delete', 'update'];

function readKinds(given: Constant): Value | undefined {
  const kinds = readTexts(given) as string[] | undefined;
  if (!kinds?.every((kind) => KINDS_OF_CHANGE.includes(kind))) return undefined;
  return KINDS_OF_CHANGE.filter((kind) => kinds.includes(kind));
}

const WRITTEN_FORMATS = ['csv', 'tsv', 'json', 'jsonl', 'parquet', 'xlsx', 'sqlite'];

function formatOf(...formats: string[]): Option {
  const { wanted, read } = oneOf(...formats);
  return { wanted, read: (given) => read(inLowerCase(given)) };
}

const OPTIONS = new Map<string, Option>(
  Object.entries({
    format: formatOf(...WRITTEN_FORMATS, 'xml', 'debezium'),
    separator: { wanted: "one character other than a double quote or a line break, or 'tab'", read: readSeparator },
    quote: text("one sign, such as '\"', or '' for none", /^[!-/:-@[-`{-~]?$/),
    escape: text("one sign, such as '\\'", /^[!-/:-@[-`{-~]$/),
    header: {
      wanted: HEADER_ROWS.wanted,
      read: (given) => TRUTH.read(given) ?? (HEADER_ROWS.read(given) === 0 ? false : HEADER_ROWS.read(given)),
    },
    skip: wholeNumber('a number of lines'),
    footer: wholeNumber('a number of lines'),
    comment: { wanted: "the text that such lines start with, such as '#', or a list of texts", read: readComment },
    short: oneOf('null'),
    encoding: text("the name of an encoding, such as 'windows-1252'"),
    decimal: oneOf('.', ','),
    dates: oneOf('DMY', 'MDY', 'YMD'),
    century: wholeNumber('the first of a hundred years, such as 1950', 100, 9900),
    nulls: byColumn(NULLS, "(a: ['NA'], b: [])"),
    formulas: oneOf('keep'),
    file: text("a name for the column, such as 'origin'", /./s),
    rejects: TRUTH,
    overwrite: TRUTH,
    sheet: text("the name of a sheet, such as 'Sheet1'"),
    merged: oneOf('fill', 'once'),
    table: text("the name of a table in the database, or an XML tag, such as 'orders'"),
    tables: { wanted: "a list of names, such as ['orders', 'customers']", read: readTexts },
    rows: text("the keys that lead to a JSON file's array of rows, such as 'data.items'"),
    children: { wanted: "a list of XML tags, such as ['book']", read: readTexts },
    except: { wanted: "a list of names, such as ['audit_log']", read: readTexts },
    only: { wanted: "a list of some of 'insert', 'delete' and 'update'", read: readKinds },
    timestamps: byColumn(oneOf('millis', 'micros'), "(a: 'millis', b: 'micros')"),
    decimals: byColumn(oneOf('text', 'base64'), "(a: 'text', b: 'base64')"),
    before: oneOf('full'),
    snapshots: oneOf('whole', 'partial'),
    publication: text("the name of a publication, such as 'analytics'"),
  } satisfies Record<keyof SourceOptions, Option>),
);

const FOR_EXPORTS = [
  'format',
  'separator',
  'header',
  'encoding',
  'decimal',
  'dates',
  'nulls',
  'formulas',
  'overwrite',
  'sheet',
  'table',
];

const EXPORT_OPTIONS = new Map([...OPTIONS].filter(([name]) => FOR_EXPORTS.includes(name)))
  .set('format', formatOf(...WRITTEN_FORMATS))
  .set('header', TRUTH)
  .set('nulls', NULLS);

const PUBLICATION_OPTIONS = new Map([
  ['table', text("a name, such as 'marts.revenue'", /^[^\0]+$/)],
  ['schema', text("a name, such as 'marts'", /^[^\0.]+$/)],
  ['overwrite', TRUTH],
]);

const FOREIGN_OPTIONS = new Map([
  ['delimiter', 'separator'],
  ['delim', 'separator'],
  ['sep', 'separator'],
  ['quotechar', 'quote'],
  ['escapechar', 'escape'],
  ['skipfooter', 'footer'],
  ['charset', 'encoding'],
  ['dateformat', 'dates'],
]);

const SOURCE_OPTIONS = new Map([...OPTIONS].filter(([name]) => name !== 'overwrite'));

export function checkLocation(
  checker: Checker,
  { path, env, settings }: Location,
  folder: string,
  use: 'source' | 'export' | 'publication',
): Source | ExportTarget {
  const place = { path: path.text, folder, ...(env && { env }) };
  if (use === 'source') return { ...place, options: checkOptions(checker, settings, SOURCE_OPTIONS) };
  if (use === 'publication') return { ...place, options: checkOptions(checker, settings, PUBLICATION_OPTIONS) };
  return { ...place, options: checkOptions(checker, settings, EXPORT_OPTIONS), readers: readersIn(checker.catalog) };
}

export function readersIn({ declarations, schemas }: Catalog): Reader[] {
  return [
    ...[...declarations.tables.values()].map(({ name, source }) => ({ title: `the table ${quoted(name)}`, source })),
    ...[...schemas.definitions.values()].map((it) => ({
      title: `the schema ${quoted(it.name)}`,
      source: it.kind === 'base' ? it.source : null,
    })),
  ].filter((reader): reader is Reader => reader.source !== null);
}

/** Says whether it has reported that `env` stands before something other than a variable's name. */
export function refuseBadVariable({ reporter }: Checker, { path, env }: Location, example: string): boolean {
  if (!env || !(path.text === '' || /[=\0]|:\/\//.test(path.text))) return false;
  const hint = `set a variable to the location, and write its name, as in \`env '${example}'\``;
  reporter.report({ code: 'invalid-variable', span: path.span, message: '`env` needs the name of a variable', hint });
  return true;
}

function checkOptions(
  checker: Checker,
  settings: readonly Setting[],
  offered: ReadonlyMap<string, Option>,
): SourceOptions {
  const { reporter } = checker;
  const scope = topScope(newGlobals(checker.catalog.names));
  const options = new Map<string, OptionValue>();
  const names = settings.map(({ name }) => name);
  refuseRepeats(reporter, names, 'option');
  for (const { name, value } of settings) {
    checker.observations?.useWord(name, 'option', offered.keys());
    const option = offered.get(name.text);
    if (!option) {
      const known = [...offered.keys()];
      const ours = FOREIGN_OPTIONS.get(name.text.toLowerCase());
      const advice = ours ? ownNameAdvice(name, ours) : reporter.suggest(name, known);
      const user = offered === EXPORT_OPTIONS ? 'an export' : offered === SOURCE_OPTIONS ? 'a source' : 'a publication';
      const message = `${OPTIONS.has(name.text) ? `${user} has` : 'there is'} no option ${quoted(name.text)}`;
      const problem = { code: 'unknown-option', span: name.span, message };
      reporter.report({ ...problem, ...(advice ?? { hint: `the options are ${listedNames(known)}` }) });
      continue;
    }
    const given = checkValue(checker, quoted(name.text), value, scope);
    const read = given.kind === 'constant' ? option.read(given) : undefined;
    if (read !== undefined) options.set(name.text, read);
    else if (given.type.kind !== 'unknown') {
      const hint = given.kind === 'constant' ? undefined : 'an option is written out; it cannot be computed from data';
      reporter.report({
        code: 'invalid-option',
        span: value.span,
        message: `${quoted(name.text)} needs ${option.wanted}`,
        hint,
      });
    }
  }
  return Object.fromEntries(options);
}
