import type { Source } from '../core/schema.ts';
import { closestName } from '../diagnostics/suggest.ts';
import { Failure } from '../runtime/failure.ts';
import type { Value } from '../runtime/value.ts';
import { type DataFile, findFiles } from './files.ts';
import type { Format, Progress, SourceColumn } from './format.ts';
import { showText } from './messages.ts';

export type { Progress, SourceColumn };

type LoadFormat = () => Promise<Format>;

const delimited: LoadFormat = async () => (await import('./delimited/index.ts')).delimited;
const json: LoadFormat = async () => (await import('./json/index.ts')).json;

const FORMATS = new Map<string, LoadFormat>([
  ['csv', delimited],
  ['tsv', delimited],
  ['json', json],
  ['jsonl', json],
  ['parquet', async () => (await import('./parquet/index.ts')).parquet],
  ['xlsx', async () => (await import('./xlsx/index.ts')).xlsx],
  ['sqlite', async () => (await import('./sqlite/index.ts')).sqlite],
]);

/**
 * The declared columns, then (if `inferRest`) the others, inferred from every row of every file.
 * With nothing to infer it reads only the start of each file.
 */
export async function describeSource(
  source: Source,
  declared: readonly SourceColumn[],
  inferRest: boolean,
  progress?: Progress,
): Promise<SourceColumn[]> {
  const files = await findFiles(source);
  return (await sharedFormat(files)).describe({ files, options: source.options, progress }, declared, inferRest);
}

/**
 * Calls `row` for each row, with values in the order of `columns`; the array is reused.
 * A `Failure` that `row` throws gets the file and line put in front.
 */
export async function readSource(
  source: Source,
  columns: readonly SourceColumn[],
  row: (values: Value[]) => void,
  progress?: Progress,
): Promise<void> {
  const files = await findFiles(source);
  await (await sharedFormat(files)).read({ files, options: source.options, progress }, columns, row);
}

export async function sharedFormat(files: readonly DataFile[]): Promise<Format> {
  const formats = files.map(formatOf);
  const odd = files.find((_, i) => formats[i] !== formats[0]);
  if (odd) throw new Failure('mixed-formats', `${files[0].name} and ${odd.name} have different formats`);
  return formats[0]();
}

function formatOf(file: DataFile): LoadFormat {
  const format = FORMATS.get(file.format);
  if (format) return format;
  const problem = file.format
    ? `the format ${showText(file.format)} is not supported`
    : 'the name does not say which format the file has';
  throw new Failure(
    'unsupported-format',
    `${file.name}: ${problem}`,
    `the formats are ${[...FORMATS.keys()].join(', ')}; if the file has one of them, name it, as in \`with (format: '${closestName(file.format, FORMATS.keys()) ?? 'csv'}')\``,
  );
}
