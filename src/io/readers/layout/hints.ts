// The options that leave out given rows of a CSV file or a sheet, and no others.
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { showLiteral } from '../../messages.ts';
import type { Fit } from './fit.ts';
import { commentsOf } from './heading.ts';
import { isValue, type SampledTable, type SampleRow } from './sample.ts';

const MOST_COMMENTS = 20;
const LONGEST_COMMENT = 60;

/** The option that ends the table above this row, and above any rows of empty quotes between it and the row `above`. */
export async function footerOption(table: SampledTable, row: SampleRow, above = row): Promise<string> {
  let first = row;
  for await (const rows of table.rowsFrom(above.line)) {
    for (const other of rows.filter(({ line }) => line < row.line))
      if (other.filled > 0) first = row;
      else if (first === row) first = other;
    if (rows.some(({ line }) => line >= row.line)) break;
  }
  let last = row.place.lastLine;
  for await (const rows of table.rowsFrom(row.line, 'lines')) last = rows.at(-1)?.place.lastLine ?? last;
  return `footer: ${last - first.line + 1}`;
}

/** The option that leaves out these rows wherever they stand, if they start as no row of data in the whole file does. */
export async function commentOption(
  table: SampledTable,
  options: SourceOptions,
  rows: readonly SampleRow[],
  isStray: (row: SampleRow) => boolean,
): Promise<string | null> {
  if (rows.some(({ place }) => place.lastLine > place.line)) return null;
  const candidates = rows.map(({ place }) => beginnings(place.opening));
  const safe = new Set(candidates.flat());
  for await (const batch of table.rowsFrom(table.header.line)) {
    for (const row of batch) {
      for (const start of safe) {
        const isHeader = table.hasHeader && row.line === table.header.line;
        if (row.place.opening.startsWith(start) && (isHeader || !isStray(row))) safe.delete(start);
      }
    }
  }
  const chosen = candidates.map((starts) => starts.find((start) => safe.has(start)));
  const all = [...new Set([...commentsOf(options), ...chosen])];
  if (all.includes(undefined) || all.length > MOST_COMMENTS) return null;
  const shown = (all as string[]).map(showLiteral);
  return `comment: ${shown.length === 1 ? shown[0] : `[${shown.join(', ')}]`}`;
}

/** The starts of a line that could serve as `comment`: a sign such as `#`, that and a space, one word, two, or the line. */
function beginnings(opening: string): string[] {
  const [text] = opening.slice(0, LONGEST_COMMENT).split(/[`\p{Cc}]/u);
  const patterns = [
    /^(?:#|\/\/|[%!*]+)/,
    /^(?:#+|\/\/|[%!*-]+) /,
    /^\P{L}*\p{L}+/u,
    /^\P{L}*\p{L}+\P{L}+\p{L}+/u,
    /^.+/,
  ];
  return patterns.flatMap((pattern) => pattern.exec(text)?.[0] ?? []);
}

/**
 * The options that start the data below the stray rows at the top: one for the first of the rows above it that could name
 * the columns, and one for the last. `line` is that of the row, or null for a table without a header.
 */
export function headerOptions(
  table: SampledTable,
  options: SourceOptions,
  { top, body }: Fit,
  hasDeclaredNames: (row: SampleRow) => boolean,
): { line: number | null; option: string }[] {
  const above = [...table.headerRows, ...top];
  const width = Math.max(...body.map(({ extent }) => extent));
  const wordy = above.filter((row) => row.texts.length >= width && (!row.kinds.some(isValue) || row.isSequence));
  const fullest = Math.min(width, Math.max(...wordy.map(({ filled }) => filled)));
  const full = wordy.filter(
    (row) =>
      2 * row.filled >= width &&
      row.filled >= Math.min(width, 2) &&
      (row === above[0] ? 2 * row.filled > fullest : row.filled >= fullest - 1),
  );
  const named = above.filter(hasDeclaredNames);
  const lastSetApart = full.findLastIndex(({ place }) => place.afterEmptyRow);
  const likely = named.length > 0 ? named : full.slice(Math.max(0, lastSetApart));
  // Details such as `Currency,EUR` come in pairs, or have numbers among them. The header is then the last of the rows.
  const between = above.slice(above.indexOf(likely[0]), above.indexOf(likely[likely.length - 1]));
  const hasDetails =
    between.some(({ kinds, label }) => kinds.some(isValue) || /^#|:$/.test(label)) ||
    (width === 2 && likely[0] !== above[0]);
  const ends = hasDetails ? [likely.at(-1), likely[0]] : [likely[0], likely.at(-1)];
  const choices = [...new Set(ends)].flatMap((row) => {
    if (!row) return [];
    const count = above[above.length - 1].place.index - row.place.index + 1;
    const skip =
      row.line - 1 !== (options.skip ?? 0) || (count === 1 && table.hasHeader && options.skip === undefined)
        ? [`skip: ${row.line - 1}`]
        : [];
    const header = count === Number(options.header ?? true) ? [] : [`header: ${count === 1 ? true : count}`];
    return [{ line: row.line, option: [...skip, ...header].join(', ') }];
  });
  const headless = { line: null, option: `skip: ${body[0].line - 1}${table.hasHeader ? ', header: false' : ''}` };
  return table.hasHeader && choices.length > 0 ? choices : [headless, ...choices];
}

/** The option that starts the data below this row. */
export function endOfHeaderOption({ headerRows: [header] }: SampledTable, { place }: SampleRow): string {
  if (!header) return `skip: ${place.lastLine}`;
  return `${header.line > 1 ? `skip: ${header.line - 1}, ` : ''}header: ${place.index - header.place.index + 1}`;
}
