import { readFileSync } from 'node:fs';
import path from 'node:path';
import { runInNewContext } from 'node:vm';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { projectRoot } from '../support/folder.ts';

/** The constant behind each row of docs/limits.md. */
const CONSTANTS = {
  'Characters in a script': 'language/syntax/limits.ts MAX_SCRIPT_LENGTH',
  'Words, literals and symbols in a script': 'language/syntax/limits.ts MAX_TOKENS',
  'Brackets, `if`s and `let` values inside one another': 'language/syntax/limits.ts MAX_NESTING',
  'Syntax mistakes reported for a script': 'language/syntax/limits.ts MAX_MISTAKES',
  "Expressions that one statement's function calls expand to": 'language/checker/limits.ts MAX_INLINED',
  'Further such expressions for each character of the statement': 'language/checker/limits.ts INLINED_PER_CHARACTER',
  'Expressions and calls inside one another, through function bodies': 'language/checker/limits.ts MAX_NESTING',
  'Depth of an expression once its names and calls are expanded': 'language/checker/limits.ts MAX_CORE_DEPTH',
  "Parts of one query's plan": 'plan/algebra/scalar.ts MAX_PLAN_SIZE',
  'Characters of SQL for one expression': 'targets/sql/limits.ts MAX_SQL_EXPRESSION',
  'Digits of a decimal that is written as SQL': 'targets/sql/limits.ts MAX_SQL_DIGITS',
  'Rows from its own that a part of a window may reach in SQL': 'targets/sql/limits.ts MAX_SQL_FRAME',
  'Steps of an `expand` that computes new values, on DuckDB and PostgreSQL': 'targets/sql/limits.ts MAX_SQL_STEPS',
  'Values that an `expand` or `closure` finds in one refresh there': 'targets/sql/limits.ts MAX_SQL_VALUES',
  'Steps of an `expand` or `closure` on Spark': 'targets/sql/limits.ts MAX_SPARK_STEPS',
  'Values that it finds there, where each counts again at every later step of its group':
    'targets/sql/limits.ts MAX_SPARK_VALUES',
  'Steps in one pathway or evolution, once templates are applied': 'language/checker/limits.ts MAX_STEPS',
  'Templates that apply one another': 'language/checker/limits.ts MAX_TEMPLATE_DEPTH',
  'Characters in a regular expression, and its parts once repeats are written out':
    'core/values/regex-program.ts MAX_PATTERN_SIZE',
  'Characters in a pattern for dates': 'core/values/time-pattern.ts MAX_PATTERN_LENGTH',
  'Fields and elements in a type, at all depths': 'language/checker/limits.ts MAX_TYPE_SIZE',
  'Depth of a type': 'language/checker/limits.ts MAX_TYPE_DEPTH',
  'The `s` of `Decimal(s)`': 'language/checker/limits.ts MAX_SCALE',
  'Elements of a collection that a query builds': 'core/values/limits.ts MAX_COLLECTION_SIZE',
  'Steps of an `expand`': 'core/values/limits.ts MAX_EXPAND_STEPS',
  'Values that an `expand` finds after 1,000 steps': 'core/values/limits.ts MAX_DEEP_VALUES',
  'Bytes in those of them that exceed 1,000 bytes': 'core/values/limits.ts MAX_DEEP_BYTES',
  'Characters in a string': 'core/values/limits.ts MAX_TEXT_LENGTH',
  'Digits of an `Int` or decimal': 'core/values/limits.ts MAX_DIGITS',
  'Characters in one nested value, when it is printed in one piece': 'core/conversions/text.ts MAX_PRINTED_LENGTH',
  'Depth of a value passed from JavaScript': 'core/conversions/infer-host.ts MAX_DEPTH',
  'Bytes in a row': 'io/readers/text-stream.ts MAX_ROW_BYTES',
  'Cells in a row': 'io/readers/delimited/scanner.ts MAX_CELLS',
  'Characters in a number': 'core/values/numeral.ts LONGEST_NUMBER',
  'Seconds for one request, such as a query or a trace': 'tools/explorer/limits.ts MAX_SECONDS',
  'Milliseconds before a query or trace moves to a worker': 'tools/explorer/limits.ts MAX_MILLISECONDS_IN_PLACE',
  "Workers, each with the server's heap limit": 'tools/explorer/limits.ts MAX_WORKERS',
  'Queries and traces that wait for a worker': 'tools/explorer/limits.ts MAX_WAITING_CALLS',
  'Bytes in a request': 'tools/explorer/limits.ts MAX_REQUEST_BYTES',
  'Results of one query': 'tools/explorer/limits.ts MAX_RESULTS',
  'Rows in one result': 'tools/explorer/limits.ts MAX_RESULT_ROWS',
  'Rows in one page of a grid': 'tools/explorer/limits.ts MAX_PAGE_ROWS',
  'Times in a chart': 'tools/explorer/limits.ts MAX_CHART_TIMES',
  'Categories in a chart': 'tools/explorer/limits.ts MAX_CHART_CATEGORIES',
  'Series in a chart': 'tools/explorer/limits.ts MAX_CHART_SERIES',
  'Characters shown in a cell': 'tools/explorer/limits.ts MAX_CELL_LENGTH',
  'Downloads that wait, each for 60 seconds': 'tools/explorer/limits.ts MAX_DOWNLOADS',
  'Browsers that follow one server': 'tools/explorer/limits.ts MAX_STREAMS',
  'Rows in one page of a view': 'tools/service/limits.ts MAX_PAGE_ROWS',
  'Open streams of changes': 'tools/service/limits.ts MAX_STREAMS',
  'Seconds for Spark to accept a connection': 'targets/spark/limits.ts MAX_CONNECT_SECONDS',
  'Seconds without any answer from Spark': 'targets/spark/limits.ts MAX_SILENT_SECONDS',
  'Batches of one table before they are merged': 'targets/spark/limits.ts MAX_BATCHES',
};

const read = (...parts: string[]) => readFileSync(path.join(projectRoot, ...parts), 'utf8');

/** From the source text, since a module need not export a limit that it alone enforces. */
function constantValue(place: string): number {
  const [file, name] = place.split(' ');
  return runInNewContext(read('src', file).match(`const ${name} = (.*);`)?.[1] ?? 'undefined');
}

test('docs/limits.md states the limits that the code has', () => {
  const rows = read('docs/limits.md').matchAll(/^\| (.*) \| ([\d,]+) \|$/gm);
  const stated = Array.from(rows, ([, what, figure]) => [what, Number(figure.replaceAll(',', ''))]);
  expect(stated).toEqual(Object.entries(CONSTANTS).map(([what, place]) => [what, constantValue(place)]));
});

test('every maximum that a limits.ts exports has a row there', () => {
  const exported = globSync('**/limits.ts', { cwd: path.join(projectRoot, 'src') }).flatMap((file) =>
    Array.from(read('src', file).matchAll(/^export const (MAX_\w+)/gm), ([, name]) => `${file} ${name}`),
  );
  expect(exported.length).toBeGreaterThan(0);
  expect(Object.values(CONSTANTS)).toEqual(expect.arrayContaining(exported));
});
