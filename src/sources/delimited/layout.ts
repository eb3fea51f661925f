import { Failure } from '../../runtime/failure.ts';
import type { DataFile } from '../files.ts';
import type { Input } from '../format.ts';
import type { Header } from '../headers.ts';
import { failureAt, showText } from '../messages.ts';
import { ENCODING_HINT } from '../text-stream.ts';
import { type Sample, type SampleRow, takeSamples } from './sample.ts';
import { findHeader, opensWithUnits } from './titles.ts';

const SEPARATORS = [',', ';', '\t', '|'];

/** How a delimited file is laid out. */
export interface Layout {
  readonly file: DataFile;
  readonly separator: string;
  readonly hasHeader: boolean;
  /** Without a header, its `line` is that of the first row. A column with no name is called `column1`, and so on. */
  readonly header: Header;
  /** The positions of the columns that a header leaves without a name. */
  readonly unnamed: ReadonlySet<number>;
  /** The number of cells in each row. Those after the header's last name must be empty. */
  readonly width: number;
  /** The line of a row below the header that seems to hold units. */
  readonly unitsLine: number | null;
}

interface Reading {
  readonly separator: string;
  /** The header, if there is one, and the rows below it. */
  readonly rows: readonly SampleRow[];
  readonly width: number;
  /**
   * The first difference decides which reading is better: the share of rows that fit, the share of cells that are
   * numbers or dates, how few cells hold another separator, the width.
   */
  readonly merits: readonly number[];
}

/** Null for an empty file that needs no header. `wanted` are names that the header is known to have. */
export async function findLayout(file: DataFile, input: Input, wanted: readonly string[]): Promise<Layout | null> {
  const { options } = input;
  const hasHeader = options.header ?? true;
  const samples = await sampleFile(file, input);
  const seeksTitles = hasHeader && options.skip === undefined;
  const readings = samples
    .filter((sample) => sample.rows.length > 0)
    .map((sample) => readingOf(sample, seeksTitles ? findHeader(sample.rows, wanted) : 0, options.decimal));
  const reading = bestSplit(file, readings) ?? readings.find(({ separator }) => separator === samples[0].separator);
  if (reading) return layoutOf(file, reading, hasHeader);
  if (samples[0].failure) throw samples[0].failure;
  if (!hasHeader) return null;
  const problem = options.skip ? `there is nothing after the ${options.skip} skipped lines` : 'the file is empty';
  throw failureAt(file.name, 1, 'empty-file', `${problem}, so it has no header`);
}

/** The first sample has the separator to use if none splits the rows. */
async function sampleFile(file: DataFile, input: Input): Promise<Sample[]> {
  const { separator, decimal, skip = 0 } = input.options;
  const given = separator === undefined ? undefined : checkedSeparator(separator);
  const usual = file.format === 'tsv' ? '\t' : decimal === ',' ? ';' : ',';
  const samples = await takeSamples(file, input, given ? [given] : [...new Set([usual, ...SEPARATORS])], skip);
  const [first] = samples[0].rows;
  // Excel takes the separator from a first line such as `sep=;`.
  const announced = first?.line === 1 && /^sep=([^"])\1*$/i.exec(first.texts.join(samples[0].separator))?.[1];
  return announced ? takeSamples(file, input, [given ?? announced], 1) : samples;
}

function checkedSeparator(separator: string): string {
  // A string in a script has no escapes, so a tab arrives as a backslash and a `t`.
  if (separator === '\\t') return '\t';
  if (/^[^"\r\n\p{L}\p{N}]+$/u.test(separator)) return separator;
  throw new Failure(
    'bad-option',
    `${showText(separator)} cannot be a separator`,
    "a separator has no letter, digit, quote or line break; write a tab as '\\t'",
  );
}

function readingOf({ separator, rows: all, failure }: Sample, headerIndex: number, decimalMark?: string): Reading {
  const rows = all.slice(headerIndex);
  const [header, ...body] = rows;
  // Separators may trail the header alone, or all the rows below it.
  const bodyWidth = body[0]?.texts.length;
  const isEven = body.every((row) => row.texts.length === bodyWidth);
  const trails = isEven && bodyWidth >= header.extent && body.every((row) => row.extent <= header.extent);
  const width = trails ? bodyWidth : header.texts.length;
  const fitting = 1 + body.filter((row) => row.texts.length === width).length;
  // Rows that split evenly below a first line that does not split are no single column: they fail as ragged.
  const splits = header.texts.length > 1 || (isEven && bodyWidth > 1 && body.length > 1 && separator !== decimalMark);
  const typed = rows.flatMap((row) => row.typed);
  const leftWhole = rows.flatMap((row) => row.texts.filter((text, i) => !row.typed[i] && /[,;\t|]\S/.test(text)));
  const merits = [
    splits ? fitting / (all.length + (failure ? 1 : 0)) : 0,
    typed.filter(Boolean).length / typed.length,
    -leftWhole.length,
    width,
  ];
  return { separator, rows, width, merits };
}

function bestSplit(file: DataFile, readings: readonly Reading[]): Reading | undefined {
  const splitting = readings.filter(({ merits }) => merits[0] > 0).sort(compareMerits);
  // TSV has tabs, unless the file shows none and another separator fits every row.
  if (file.format === 'tsv') {
    return splitting.find(({ separator }) => separator === '\t') ?? splitting.find(({ merits }) => merits[0] === 1);
  }
  const [best, second] = splitting;
  if (!second || compareMerits(best, second) !== 0) return best;
  throw failureAt(
    file.name,
    best.rows[0].line,
    'ambiguous-separator',
    `the rows split as well at ${showText(best.separator)} as at ${showText(second.separator)}`,
    `say which, as in \`with (separator: ${showText(best.separator)})\``,
  );
}

function compareMerits(a: Reading, b: Reading): number {
  return a.merits.map((merit, i) => b.merits[i] - merit).find(Boolean) ?? 0;
}

function layoutOf(file: DataFile, { separator, rows: [first, ...body], width }: Reading, hasHeader: boolean): Layout {
  if (first.texts.some((text) => text.includes('\0'))) {
    const hint = `if it is UTF-16 text, ${ENCODING_HINT.replace('windows-1252', 'utf-16le')}`;
    throw failureAt(
      file.name,
      first.line,
      'bad-encoding',
      'the first row has NUL bytes, so this is not plain text',
      hint,
    );
  }
  const written = hasHeader
    ? first.texts.slice(0, first.extent).map((text) => text.trim().normalize('NFC'))
    : first.texts.map(() => '');
  const names = written.map((name, i) => name || `column${i + 1}`);
  const unnamed = new Set(hasHeader ? [...written.keys()].filter((i) => !written[i]) : []);
  const header = { file: file.name, line: first.line, names };
  const unitsLine = hasHeader && opensWithUnits(body) ? body[0].line : null;
  return { file, separator, hasHeader, header, unnamed, width: hasHeader ? width : names.length, unitsLine };
}
