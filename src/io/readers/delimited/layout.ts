// Finds a delimited file's separator and header, by splitting its first rows in each of the usual ways.
import { Failure } from '../../../core/values/failure.ts';
import type { DataFile } from '../../files.ts';
import { unescapeFormula } from '../../formulas.ts';
import { failureAt, showText } from '../../messages.ts';
import type { Input, SourceColumn } from '../format.ts';
import { headerRowCount, headingOf, tableStart, tellingCell } from '../layout/heading.ts';
import { isValue, type SampledHeading, type SampledTable, SampleRow } from '../layout/sample.ts';
import { listsFields } from '../layout/titles.ts';
import { ENCODING_HINT } from '../text-stream.ts';
import { feed } from './feed.ts';
import { type Sample, SampleRows, takeSamples } from './sample.ts';
import { type Dialect, Scanner } from './scanner.ts';

const SEPARATORS = [',', ';', '\t', '|'];

/** How a delimited file is laid out. A glob keeps one for each of its files, so it holds no rows of data. */
export interface Layout extends Omit<SampledHeading, 'firstRows'> {
  readonly file: DataFile;
  readonly separator: string;
  readonly dialect: Dialect;
  /** The number of cells in each row. Those after the header's last name must be empty. */
  readonly width: number;
  /** Some of the first cells are in double quotes, with no escape but doubling. */
  readonly hasQuotes: boolean;
  /** The file is small, and known to have no stray rows. */
  readonly isTidy?: true;
  /** A row can repeat the header only if this cell has this length in bytes, and starts with this byte. */
  readonly probe: { readonly cell: number; readonly length: number; readonly byte: number } | null;
}

/** A file's first rows as one separator splits them. */
interface Split {
  readonly sample: Sample;
  readonly separator: string;
  /** The header, if there is one, and the rows below it. */
  readonly rows: readonly SampleRow[];
  readonly width: number;
  /**
   * The first difference decides which split is better: the share of rows that fit, the share of cells that are
   * numbers or dates, how few cells hold another separator, the width.
   */
  merits(): readonly number[];
  /** The first of the merits, which is cheap to compute. It is 0 if the separator does not split the rows. */
  readonly share: number;
}

/** Null for an empty file that needs no header. `columns` are those that the table is known to have. */
export async function findLayout(
  file: DataFile,
  input: Input,
  columns: readonly SourceColumn[],
): Promise<Layout | null> {
  const { options } = input;
  const hasHeader = headerRowCount(options) > 0;
  const samples = await sampleFile(file, input);
  // A separator that splits no row can be chosen only for being the first.
  const splits = samples
    .filter(({ rows }, i) => rows.some(({ texts }) => i === 0 || texts.length > 1))
    .map((sample) => splitOf(sample, tableStart(sample.rows, input, columns), options));
  const split = bestSplit(file, splits) ?? splits.find(({ sample }) => sample === samples[0]);
  if (split) return layoutOf(file, input, await withoutPadding(file, input, split), columns);
  if (samples[0].failure) throw samples[0].failure;
  if (!hasHeader) return null;
  const problem = options.skip ? `there is nothing after the ${options.skip} skipped lines` : 'the file is empty';
  throw failureAt(file.name, 1, 'empty-file', `${problem}, so it has no header`);
}

/** Samples the first rows again, since a `Layout` does not keep them. */
export async function sampledTable(layout: Layout, input: Input): Promise<SampledTable> {
  const { file, dialect, separator, header, headerRows } = layout;
  const [{ rows: sampled }] = await takeSamples(file, input, [separator], header.line - 1, dialect.padding);
  return {
    ...layout,
    headerRows: sampled.slice(0, headerRows.length),
    firstRows: sampled.slice(headerRows.length),
    async *rowsFrom(line, also) {
      const scanner =
        also === 'lines'
          ? new Scanner(file.name, { separator, quote: '' }, line - 1)
          : new Scanner(file.name, dialect, header.line - 1);
      const rows = new SampleRows(scanner);
      const options = also ? { ...input.options, footer: 0 } : input.options;
      for await (const _ of feed(file, { ...input, options, progress: undefined }, new Set([scanner]))) {
        for (let row = rows.next(line); row; row = rows.next(line)) yield [row];
      }
    },
  };
}

/** A sample for each separator that the file may have. The first has the one to use if none splits the rows. */
async function sampleFile(file: DataFile, input: Input): Promise<Sample[]> {
  const { separator, quote, decimal, skip = 0 } = input.options;
  const given = separator === undefined ? undefined : checkedSeparator(separator);
  const usual = file.format === 'tsv' ? '\t' : decimal === ',' ? ';' : ',';
  const separators = (given ? [given] : [...new Set([usual, ...SEPARATORS])]).filter((it) => it !== quote);
  if (separators.length === 0) throw new Failure('bad-option', 'the separator and the quote must differ');
  const samples = await takeSamples(file, input, separators, skip);
  const [first] = samples[0].rows;
  // Excel takes the separator from a first line such as `sep=;`.
  const announced = first?.line === 1 && /^sep=([^"])\1*$/i.exec(first.texts.join(samples[0].dialect.separator))?.[1];
  if (!announced) return samples;
  const below = await takeSamples(file, input, [given ?? announced], 1);
  // In quotes and above a lone column, it is that column's name.
  return first.place.opening.startsWith('"') && below[0].rows.every(({ texts }) => texts.length === 1)
    ? samples
    : below;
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

function splitOf(sample: Sample, headerIndex: number, options: Input['options']): Split {
  const { rows: all, failure } = sample;
  const { separator } = sample.dialect;
  const rows = all.slice(headerIndex);
  const [header, ...body] = rows;
  // Separators may trail the header alone, or all the rows below it.
  const bodyWidth = body[0]?.texts.length;
  const isEven = body.every((row) => row.texts.length === bodyWidth);
  const trails = isEven && bodyWidth >= header.extent && body.every((row) => row.extent <= header.extent);
  const widest = options.short && options.header === false ? rows : [header];
  const label = Number(options.header !== false && listsFields(rows));
  const width = trails ? bodyWidth : Math.max(...widest.map(({ texts }) => texts.length)) - label;
  const fitting =
    1 + body.filter(({ texts }) => texts.length === width || (options.short && texts.length < width)).length;
  // Rows that split evenly below a first line that does not split are no single column: they fail as ragged.
  const isSplit =
    header.texts.length > 1 ||
    (separator !== options.decimal && body.length > 1 && (isEven ? bodyWidth > 1 : isTitledTable(header, body)));
  const share = isSplit ? fitting / (all.length + (failure ? 1 : 0)) : 0;
  const merits = () => {
    const typed = rows.flatMap((row) => row.kinds.map(isValue));
    const leftWhole = rows.flatMap((row) =>
      row.texts.filter((text, i) => !isValue(row.kinds[i]) && /[,;\t|]\S/.test(text)),
    );
    return [share, typed.filter(Boolean).length / typed.length, -leftWhole.length, width];
  };
  return { sample, separator, rows, width, merits, share };
}

/** Whether a phrase stands above rows of which most are equally wide, and some have values. The others may be notes. */
function isTitledTable(title: SampleRow, body: readonly SampleRow[]): boolean {
  const width = body.map(({ texts }) => texts.length).sort((a, b) => a - b)[body.length >> 1];
  const table = body.filter(({ texts }) => texts.length === width);
  const hasValues = () => table.some(({ kinds }) => kinds.some(isValue));
  return width > 2 && 2 * table.length > body.length && title.label.includes(' ') && hasValues();
}

function bestSplit(file: DataFile, splits: readonly Split[]): Split | undefined {
  const splitting = splits.filter(({ share }) => share > 0).sort(compareMerits);
  // TSV has tabs, unless the file shows none and another separator fits every row.
  if (file.format === 'tsv') {
    return splitting.find(({ separator }) => separator === '\t') ?? splitting.find(({ share }) => share === 1);
  }
  const [best, second] = splitting;
  if (!second || compareMerits(best, second) !== 0) return best;
  throw failureAt(
    file.name,
    best.rows[0].line,
    'ambiguous-separator',
    `the rows split as well at ${showText(best.separator)} as at ${showText(second.separator)}`,
    `say which, with the option ${[best, second].map(({ separator }) => `\`separator: ${showText(separator)}\``).join(' or ')}`,
  );
}

function compareMerits(a: Split, b: Split): number {
  const others = b.merits();
  return (
    a
      .merits()
      .map((merit, i) => others[i] - merit)
      .find(Boolean) ?? 0
  );
}

/** Spaces that stand at every separator of the header, or of all the rows where there is none, belong to the separator. */
async function withoutPadding(file: DataFile, input: Input, split: Split): Promise<Split> {
  const { sample, separator, rows } = split;
  const paddings = sample.paddings.slice(-rows.length);
  const [padding] = paddings;
  const isShared = input.options.header !== false || paddings.every(Boolean);
  if (!padding || !isShared || separator.includes(' ')) return split;
  const [again] = await takeSamples(file, input, [separator], rows[0].line - 1, padding);
  return { ...split, sample: again, rows: again.rows };
}

function layoutOf(
  file: DataFile,
  { options }: Input,
  { sample, separator, rows, width }: Split,
  columns: readonly SourceColumn[],
): Layout {
  const [first] = rows;
  if (first.texts.some((text) => text.includes('\0'))) {
    const encoding = first.place.opening.startsWith('\0') ? 'utf-16be' : 'utf-16le';
    const hint = `if it is UTF-16 text, ${ENCODING_HINT.replace('windows-1252', encoding)}`;
    throw failureAt(
      file.name,
      first.line,
      'bad-encoding',
      'the first row has NUL bytes, so this is not plain text',
      hint,
    );
  }
  const texts =
    options.header === false
      ? Array.from({ length: options.short ? width : first.texts.length }, (_, i) => first.texts[i] ?? '')
      : first.texts;
  // A separator at the end of the header opens a column without a name, if every row has a value there.
  const endsUnnamed =
    first.filled > 1 &&
    first.texts.length === width &&
    first.extent === width - 1 &&
    rows.length > 1 &&
    rows.slice(1).every(({ extent }) => extent === width);
  const heading = headingOf(file.name, [new SampleRow(texts, first.place), ...rows.slice(1)], options, columns, {
    borrowed: endsUnnamed ? texts.map(() => '') : [],
    spelling: options.formulas === 'keep' ? undefined : unescapeFormula,
  });
  const { names } = heading.header;
  const cell = tellingCell(heading);
  const telling = Buffer.from(first.texts[cell] ?? '');
  const { firstRows: _, ...kept } = heading;
  return {
    ...kept,
    file,
    separator,
    dialect: sample.dialect,
    width: heading.hasHeader ? Math.max(width, names.length) : names.length,
    hasQuotes: sample.hasQuotes && sample.dialect.quote === '"' && !sample.dialect.escape,
    probe: cell < 0 ? null : { cell, length: telling.length, byte: telling[0] },
  };
}
