// SQL that reads one cell of a file. Spark's own casts round and guess, so a pattern decides what may be cast.

import type { SourceOptions } from '../../../core/typed/schema.ts';
import { showName, showType, type Type } from '../../../core/typed/type.ts';
import { GUARDED } from '../../../io/formulas.ts';
import { OTHER_BOOLS } from '../../../io/readers/cells/cells.ts';
import { listedNulls, NOT_FINITE, SHAPED_MARK, takesMarks, USUAL_MARKS } from '../../../io/readers/cells/nulls.ts';
import type { NamedType } from '../../../language/checker/context/host.ts';
import { SPARK } from '../../sql/dialects/spark.ts';
import { literal, quoted } from '../session.ts';
import type { FileColumn } from './open.ts';

export const DAY = '(?!0000)\\d{4}-\\d\\d-\\d\\d';
export const MOMENT = `${DAY}([T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d+)?)?Z?)?`;
export const EXPONENT = '([eE][+-]?\\d+)?';

export function matches(text: string, pattern: string): string {
  return `${text} rlike ${literal(`^(?:${pattern})\\z`)}`;
}

/** SQL that tests a text by one of the file reader's own regular expressions, translated to Java's syntax. */
function passes(text: string, { source, flags }: RegExp): string {
  const java = source.replaceAll('\\d', '[0-9]').replace(/\\u([\dA-F]{4})/gi, '\\x{$1}');
  return `${text} rlike ${literal(`(?U${flags.replace('u', '')})${java}`)}`;
}

/** The cell as text, or null for one of the `nulls`. `name` is that of the table's column. */
export function textOf(column: FileColumn, name: string, options: SourceOptions): string {
  const nulls = listedNulls(options, name) ?? [];
  const cell = quoted(column.name);
  const text = `cast(${column.stored === 'float' ? `cast(${cell} as double)` : cell} as string)`;
  return nulls.length > 0 ? `if(trim(${text}) in (${nulls.map((word) => literal(word.trim()))}), null, ${text})` : text;
}

/** Whether a trimmed text stands for no value in a column that holds no text. `isFloat` adds NaN and the infinities. */
export function isNothing(
  text: string,
  column: FileColumn,
  name: string,
  options: SourceOptions,
  isFloat: boolean,
): string {
  const hasMarks = (column.stored ?? 'string') === 'string' && takesMarks(options, name);
  return `(${[
    `coalesce(${text}, '') = ''`,
    ...(hasMarks ? [`lower(${text}) in (${[...USUAL_MARKS].map(literal)})`, passes(text, SHAPED_MARK)] : []),
    ...(isFloat ? [passes(text, NOT_FINITE)] : []),
  ].join(' or ')})`;
}

/** SQL for the text without the apostrophe that keeps a spreadsheet from running it as a formula. */
function unescaped(text: string): string {
  const bare = `trim(leading ${literal("'")} from ${text})`;
  const isEscaped = `startswith(${text}, ${literal("'")}) and ${passes(bare, GUARDED)}`;
  return `if(${isEscaped}, substring(${text}, 2), ${text})`;
}

/** SQL for the cell's value. It fails, naming the file, the column and the text, if that has another type. */
export function cellAs(
  { name, type }: NamedType,
  column: FileColumn,
  isTyped: boolean,
  options: SourceOptions,
): string {
  const text = textOf(column, name, options);
  const refuse = (...problem: string[]) =>
    `raise_error(concat(input_file_name(), ${literal(`: column ${showName(name)}: `)}, ${problem.join(', ')}))`;
  const missing = type.nullable ? 'null' : refuse(literal(`a value is missing, but its type is ${showType(type)}`));
  const sqlType = SPARK.type(type);
  if (isTyped && holds(column.stored, type)) return `cast(coalesce(${quoted(column.name)}, ${missing}) as ${sqlType})`;
  if (type.kind === 'string') {
    const isEmptyText = column.stored === null && !type.nullable;
    const meant = column.stored === null && options.formulas !== 'keep' ? unescaped(text) : text;
    const given = isEmptyText ? `if(${quoted(column.name)} is null, '', ${meant})` : meant;
    // Spark puts this character for bytes that it cannot decode.
    const undecoded = refuse(literal('a text is in another encoding, or has U+FFFD; set the option `encoding`'));
    const checked = column.stored === null && !/^utf/i.test(options.encoding ?? '');
    return `coalesce(${checked ? `if(contains(${quoted(column.name)}, '\uFFFD'), ${undecoded}, ${given})` : given}, ${missing})`;
  }
  const misfit = refuse(literal("'"), `left(${text}, 100)`, literal(`' does not fit ${showType(type)}`));
  const trimmed = `trim(${text})`;
  return `if(${isNothing(trimmed, column, name, options, type.kind === 'float')}, cast(${missing} as ${sqlType}), coalesce(${parsed(trimmed, type)}, ${misfit}))`;
}

/** Whether every value of the Spark type `stored` is also a value of `type`. */
function holds(stored: string | null, type: Type): boolean {
  const isWhole = /^(tiny|small|big)?int$/.test(stored ?? '');
  if (type.kind === 'decimal')
    return isWhole || Number(/^decimal\(\d+,(\d+)\)$/.exec(stored ?? '')?.[1]) <= (type.scale ?? -1);
  return type.kind === 'int' ? isWhole : type.kind === 'bool' && stored === 'boolean';
}

/** SQL for the value of a text, which is null if the text is no value of the type. */
function parsed(text: string, type: Type): string {
  const value = `try_cast(${text} as ${SPARK.type(type)})`;
  const where = (pattern: string, result = value) => `if(${matches(text, pattern)}, ${result}, null)`;
  switch (type.kind) {
    case 'int':
      return where('[+-]?\\d+(\\.0*)?', `try_cast(substring_index(${text}, '.', 1) as bigint)`);
    case 'decimal':
      return where(`[+-]?(?=\\.?\\d)\\d*(\\.\\d{0,${type.scale}}0*)?`);
    case 'float':
      return where(`[+-]?(\\d+\\.?\\d*|\\.\\d+)${EXPONENT}`, `if(abs(${value}) < double('inf'), ${value} + 0d, null)`);
    case 'date':
      return where(`${DAY}([T ]00:00(:00(\\.0+)?)?)?`);
    case 'timestamp':
      return where(MOMENT);
    case 'bool': {
      const words = [['true', true], ['false', false], ...OTHER_BOOLS];
      return `case lower(${text}) ${words.map(([word, truth]) => `when '${word}' then ${truth}`).join(' ')} end`;
    }
    default:
      return 'null';
  }
}
