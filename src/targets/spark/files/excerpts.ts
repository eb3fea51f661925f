// Spark takes every row of a CSV file for data. So the first and last rows of each file come to the client, where iql's
// own reader must find in them the same rows, and nothing to refuse.
//
// A title, totals or another row that is no data is looked for among a file's first 20 and last 8 rows. Those come to
// the client, which takes two more passes over the files. Subtotals take another two, if one of those rows suggests them.

import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { Value } from '../../../core/values/value.ts';
import { unescapeFormula } from '../../../io/formulas.ts';
import { showText } from '../../../io/messages.ts';
import { isUsualMark } from '../../../io/readers/cells/nulls.ts';
import { matchColumns, visibleName } from '../../../io/readers/headers.ts';
import { describeSource, readSource, type SourceColumn } from '../../../io/readers/index.ts';
import { ANY_TOTAL, hasTotalLabel, isCategory, isTotalLabel } from '../../../io/readers/layout/total-labels.ts';
import { unsupported } from '../errors.ts';
import type { Connection } from '../hive.ts';
import { literal } from '../session.ts';

const FIRST_ROWS = 20;
const LAST_ROWS = 8;
/** The share by which rounded parts may miss their total. */
const ROUNDING = 0.005;
const WAYS_OUT =
  'a cluster leaves out no rows, so remove it; if it is data, declare its columns as Strings, or add `header: true` or `header: false` for the first row and `footer: 0` for the last';

type Texts = readonly (string | null)[];

/** Delimited files as Spark splits them, header included. */
export interface Records {
  /** A view with the columns `_c0`, `_c1` and so on. */
  readonly view: string;
  readonly width: number;
  readonly separator: string;
}

interface Excerpt {
  readonly file: string;
  readonly rows: Texts[];
  /** The sum of each column over all the rows of the file. */
  readonly sums: readonly number[];
  readonly isWhole: boolean;
}

export async function checkExcerpts(
  connection: Connection,
  records: Records,
  columns: readonly SourceColumn[],
  options: SourceOptions,
): Promise<void> {
  const folder = await mkdtemp(path.join(tmpdir(), 'iql-excerpt-'));
  try {
    const excerpts = await fetchExcerpts(connection, records);
    for (const excerpt of excerpts) {
      const problem =
        (await misreading(excerpt, folder, records.separator, columns, options)) ?? totals(excerpt, options);
      if (problem) throw new Failure('stray-row', `${excerpt.file}: ${problem}`, WAYS_OUT);
    }
    if (options.footer !== 0 && excerpts.some(suggestsSubtotals)) await refuseSubtotals(connection, records, options);
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** One task reads each file, so its rows have consecutive places. */
function placedRows({ view, width }: Records) {
  const cells = Array.from({ length: width }, (_, i) => `_c${i}`);
  const placed = `(select input_file_name() as file, monotonically_increasing_id() as place, ${cells} from ${view})`;
  return { cells, placed };
}

const numberIn = (cell: string) => `nanvl(try_cast(${cell} as double), 0d)`;

/** This takes two passes over the files. */
async function fetchExcerpts(connection: Connection, records: Records): Promise<Excerpt[]> {
  const { cells, placed } = placedRows(records);
  const sums = cells.map((cell) => `coalesce(sum(${numberIn(cell)}), 0d)`);
  const bounds = `(select file, min(place) as top, max(place) as bottom, array_join(array(${sums}), ',') as sums from ${placed} group by file)`;
  const found = await connection.rows(
    `select /*+ broadcast(bounds) */ file, bottom - top, sums, ${cells} from ${placed} as cells join ${bounds} as bounds using (file)
     where place < top + ${FIRST_ROWS} or place > bottom - ${LAST_ROWS} order by file, place`,
  );
  const excerpts = new Map<string, Excerpt>();
  for (const [name, span, added, ...texts] of found) {
    const file = name as string;
    const isWhole = Number(span) < FIRST_ROWS + LAST_ROWS;
    if (!excerpts.has(file))
      excerpts.set(file, { file, rows: [], sums: String(added).split(',').map(Number), isWhole });
    excerpts.get(file)?.rows.push(texts);
  }
  return [...excerpts.values()];
}

/** How iql's reader differs from Spark on these rows, if it does. A value that does not fit is for the cluster to report. */
async function misreading(
  { file, rows: all }: Excerpt,
  folder: string,
  separator: string,
  columns: readonly SourceColumn[],
  options: SourceOptions,
): Promise<string | undefined> {
  const written = (text: string | null) =>
    text !== null && (/^$|["\r\n]/.test(text) || text.includes(separator)) ? `"${text.replaceAll('"', '""')}"` : text;
  const rows = all.filter((row) => row.some((text) => text !== null));
  if (rows.length === 0) return undefined;
  await writeFile(path.join(folder, 'rows.csv'), rows.map((row) => `${row.map(written).join(separator)}\n`).join(''));
  const source = { path: 'rows.csv', folder, options: { ...options, format: 'csv', separator, encoding: undefined } };
  const hasHeader = options.header !== false;
  const header = { file: '', line: 1, names: rows[0].map((text) => visibleName(unescapeFormula(text ?? ''))) };
  const declared = columns.filter(({ inferred }) => !inferred);
  const read: Value[][] = [];
  try {
    // The columns of partitions are not in the file.
    const isInFile = ({ name }: SourceColumn) => !hasHeader || matchColumns(header, [name])[0] >= 0;
    const described = await describeSource(source, declared.filter(isInFile), declared.length < columns.length);
    await readSource(source, described, (values) => read.push([...values]));
    const data = rows.slice(Number(hasHeader));
    if (read.length !== data.length) return 'it has a title, or another row that is no data';
    const names = described.map(({ name }) => name);
    const positions = hasHeader ? matchColumns(header, names) : [...names.keys()];
    const isUnpadded = (value: Value, text?: string | null) =>
      typeof value === 'string' && text?.startsWith(' ') && value !== text;
    const isPadded = read.some((values, i) => values.some((value, j) => isUnpadded(value, data[i][positions[j]])));
    if (!isPadded) return undefined;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return error.code === 'stray-row' ? error.message.replace(/^.*?rows\.csv:\d+: /, '') : undefined;
  }
  throw unsupported(`a space after every separator, as in ${file},`, 'remove the spaces');
}

/** Describes a last row that looks like totals, if any. The excerpt lacks the middle rows, so Spark's sums decide. */
function totals({ rows, sums, isWhole }: Excerpt, { footer, header }: SourceOptions): string | undefined {
  if (isWhole || footer === 0) return undefined;
  const above = sums.map((sum, i) => sum - ((header !== false && Number(rows[0][i])) || 0));
  for (const row of rows.slice(-LAST_ROWS).reverse()) {
    const texts = row.map((text) => (text === null || isUsualMark(text) ? '' : text.trim()));
    const numbers = [...texts.keys()].filter((i) => Number(texts[i]));
    for (const i of numbers) above[i] -= Number(texts[i]);
    // Subtotals among the rows above make their sum up to twice the total.
    const share = (i: number) => above[i] / Number(texts[i]);
    const sumsUpTo = (most: number) => numbers.filter((i) => share(i) >= 1 - ROUNDING && share(i) <= most + ROUNDING);
    const isSpelled = (text: string) =>
      /^\W*\d[\d\W]*$/.test(text) && Number.isNaN(Number(text)) && !/^\d{4}-/.test(text);
    const label = texts.find(isTotalLabel);
    if (label && (sumsUpTo(2).length > 0 || texts.some(isSpelled)))
      return `a last row may have the sums of those above it, under ${showText(label)}`;
    const isBare = texts.includes('') && texts.every((text) => !Number.isNaN(Number(text)));
    if (isBare && numbers.length > 0 && 2 * sumsUpTo(1).length >= numbers.length)
      return 'a last row has the sums of those above it';
  }
  return undefined;
}

function suggestsSubtotals({ rows, isWhole }: Excerpt): boolean {
  const sampled = rows.map((row) => {
    const texts = row.map((text) => text ?? '');
    return { texts, filled: texts.filter((text) => text.trim()).length };
  });
  return !isWhole && sampled.some((row, i) => i > 1 && hasTotalLabel(row) && !isCategory(row, sampled[i - 1]));
}

/** Fails if, in some file, the first row with a word for total has a sum of the two or more rows above it. */
async function refuseSubtotals(connection: Connection, records: Records, { header }: SourceOptions): Promise<void> {
  const { cells, placed } = placedRows(records);
  const numbered = `(select *, row_number() over (partition by file order by place) - ${Number(header !== false)} as n from ${placed})`;
  const isLabelled = `lower(concat_ws(' ', ${cells})) rlike ${literal(ANY_TOTAL.source)}`;
  const firsts = `(select file, min(n) as first from ${numbered} where n > 0 and ${isLabelled} group by file)`;
  const isSum = (cell: string) =>
    `abs(try_divide(sum(if(n < first, ${numberIn(cell)}, 0d)), sum(if(n = first, ${numberIn(cell)}, 0d))) - 1) <= ${ROUNDING}`;
  const [found] = await connection.rows(
    `select file, first from ${numbered} as cells join ${firsts} as firsts using (file) where n between 1 and first
     group by file, first having first > 2 and (${cells.map(isSum).join(' or ')}) order by file limit 1`,
  );
  if (!found) return;
  const problem = `row ${found[1]} of its data has the sums of those above it`;
  throw new Failure('stray-row', `${found[0]}: ${problem}`, WAYS_OUT);
}
