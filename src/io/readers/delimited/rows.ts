import type { Failure } from '../../../core/values/failure.ts';
import { heldBytesOf, pauseAfterFiles } from '../../files.ts';
import { failureAt, showText } from '../../messages.ts';
import { RowFailure, setAside } from '../../rejects.ts';
import { cellText, isBlank, isEmpty, sighting, UNQUOTED } from '../cells/cells.ts';
import { type Input, reportProgress } from '../format.ts';
import { headerRowCount, repeats } from '../layout/heading.ts';
import { FIRST_ROWS, isValue, LAST_ROWS, SampleRow } from '../layout/sample.ts';
import { refuseStrayRows } from '../layout/stray-rows.ts';
import type { LineReader } from '../pieces/file-pass.ts';
import { Doubt } from '../pieces/ledger.ts';
import { MAX_ROW_BYTES, withoutByteOrderMark } from '../text-stream.ts';
import { feed } from './feed.ts';
import { type Layout, sampledTable } from './layout.ts';
import type { PlainRows } from './plain-rows.ts';
import { ENOUGH, isEmptyRow, LEAST_ROWS, SampleRows, textsOf } from './sample.ts';
import { Scanner } from './scanner.ts';

const LONGEST_PAUSE = 64;
const MOST_KEPT_BYTES = 4 * 2 ** 20;

/** Whole records that have been read, kept so that the last rows can be looked at again. */
interface Stretch {
  readonly bytes: Buffer;
  readonly line: number;
  readonly afterEmptyRow: boolean;
}

/** One pass over a file's rows of data. In each turn of `chunks`, call `next` until it is false. */
export class DataRows {
  readonly cells: Scanner;
  /** In a file of one column, the empty lines straight above the current row, each of which is a missing value. */
  missingAbove = 0;

  private headerRowsLeft: number;
  /** How many rows of the header the latest rows have repeated. */
  private repeated = 0;
  private headerQuoting: string | undefined;
  private emptyLines = 0;
  private afterEmptyRow = false;
  /** The first line below the last piece that was passed over. */
  private unskippedFrom = 0;
  /** The line of the latest row that is not empty. */
  private latestLine = 0;
  private readonly stretches: Stretch[] = [];
  /** The first line below the sampled rows that starts as a remark does. */
  private remarkLine = 0;
  /** How many rows have started so, up to that line. */
  private remarks = 0;
  /** How many rows to leave between two tries of the generated loop, and how many of those are left. */
  private pause = 0;
  private pauseLeft = 0;

  /** With `reject`, a row of too few or too many cells goes there. */
  constructor(
    private readonly layout: Layout,
    private readonly input: Input,
    private readonly reject?: Input['reject'],
  ) {
    this.cells = new Scanner(layout.file.name, layout.dialect, layout.header.line - 1);
    this.headerRowsLeft = headerRowCount(input.options);
  }

  /** With `knowledge`, which gives all that the caller has learnt from the rows so far, pieces may be passed over. */
  async *chunks(knowledge?: () => unknown): AsyncGenerator<void> {
    const { cells, stretches } = this;
    const { file, isTidy } = this.layout;
    const text = isTidy && heldBytesOf(file);
    if (text) {
      cells.push(withoutByteOrderMark(text));
      cells.end();
      yield;
      reportProgress(this.input, file, file.size);
      return await pauseAfterFiles();
    }
    for await (const _ of feed(file, this.input, new Set([cells]), knowledge && this.reader(knowledge))) {
      const { position, lineAtPosition: line } = cells;
      const { afterEmptyRow } = this;
      yield;
      if (this.latestLine < line) continue;
      stretches.push({ bytes: cells.bytes.subarray(position, cells.position), line, afterEmptyRow });
      const isSpare = () =>
        stretches[1].line < this.latestLine - 2 * LAST_ROWS ||
        stretches.slice(1).reduce((sum, { bytes }) => sum + bytes.length, 0) > MOST_KEPT_BYTES;
      while (stretches.length > 1 && isSpare()) stretches.shift();
    }
  }

  next(): boolean {
    const { cells } = this;
    const { width, header } = this.layout;
    const { quote, short } = this.input.options;
    while (cells.next()) {
      if (cells.lineAtPosition > cells.line + 1 && quote === undefined) refuseSwallowedRows(cells);
      this.afterEmptyRow = isEmptyRow(cells);
      if (this.headerRowsLeft > 0) {
        this.headerRowsLeft--;
        this.headerQuoting ??= quotingOf(cells);
      } else if (cells.count === 1 && isEmpty(cells, 0)) this.emptyLines++;
      else if (!this.afterEmptyRow && !this.isRepeat()) {
        this.latestLine = cells.line;
        if (!this.remarkLine && startsAsRemark(cells)) {
          this.remarks++;
          if (cells.line > header.line + FIRST_ROWS) this.remarkLine = cells.line;
        }
        if (short && cells.count < width) cells.fillTo(width);
        let failure = cells.count === width ? null : this.ragged();
        for (let cell = header.names.length; cell < width && !failure; cell++)
          if (!isBlank(cells, cell)) failure = this.unnamed(cell);
        if (failure) {
          setAside(failure, this.reject);
          continue;
        }
        this.missingAbove = width === 1 ? this.emptyLines : 0;
        this.emptyLines = 0;
        return true;
      }
    }
    return false;
  }

  /** Lets the generated loop take the rows after the current one. Where it finds none, it is tried ever less often. */
  takePlain(plainRows: PlainRows | null): void {
    const { cells } = this;
    if (!plainRows || cells.limit - cells.position > MAX_ROW_BYTES || this.pauseLeft-- > 0) return;
    this.pause = plainRows(cells) > 0 ? 0 : Math.min(2 * this.pause + 1, LONGEST_PAUSE);
    this.pauseLeft = this.pause;
    this.latestLine = cells.line;
  }

  /** After the last chunk, refuses any rows that are no data: at the top, at the bottom, or at these lines. */
  async finish(suspects: readonly number[] = []): Promise<void> {
    if (this.layout.isTidy) return;
    if (this.unskippedFrom > Math.max(0, this.latestLine - 2 * LAST_ROWS)) throw new Doubt();
    const table = await sampledTable(this.layout, this.input);
    const sampled = table.firstRows.at(-1)?.line ?? 0;
    const last = this.latestLine > sampled ? this.lastRows() : [];
    await refuseStrayRows(
      table,
      this.input,
      last,
      [...suspects, this.remarkLine].filter((line) => line > sampled),
    );
  }

  private reader(knowledge: () => unknown): LineReader {
    const { cells } = this;
    const { dialect, width, header, headerRows, probe } = this.layout;
    const layout = [dialect, width, header.line, header.names, headerRows.map(({ texts }) => texts), probe];
    return {
      lastLines: 3 * LAST_ROWS,
      line: () => cells.lineAtPosition,
      isBetweenRows: () => !cells.isWithinRecord,
      skipLines: (count) => {
        cells.lineAtPosition += count;
        this.unskippedFrom = cells.lineAtPosition;
      },
      knowledge: () => [
        layout,
        Math.min(cells.lineAtPosition, header.line),
        [this.headerRowsLeft, this.repeated, this.headerQuoting, width === 1 && this.emptyLines],
        [this.remarks, this.remarkLine > 0],
        knowledge(),
      ],
    };
  }

  private lastRows(): SampleRow[] {
    const { file, dialect, header, width } = this.layout;
    const firstLine = this.latestLine - Math.min(LAST_ROWS, Math.max(LEAST_ROWS, Math.floor(ENOUGH / width)));
    return this.stretches.flatMap(({ bytes, line, afterEmptyRow }) => {
      // Without quotes every line is a row, so the earlier ones need not be split.
      const skipped = dialect.quote && bytes.includes(dialect.quote) ? 0 : firstLine - 2;
      const scanner = new Scanner(file.name, dialect, Math.max(header.line - 1, skipped));
      scanner.lineAtPosition = line;
      scanner.push(bytes);
      scanner.end();
      return Object.assign(new SampleRows(scanner), { afterEmptyRow }).rest(firstLine);
    });
  }

  /** Files that were joined end to end repeat their header. */
  private isRepeat(): boolean {
    const { cells } = this;
    const { headerRows, probe } = this.layout;
    if (this.repeated > 0 && repeats(textsOf(cells), headerRows[this.repeated++])) return true;
    this.repeated = 0;
    if (!probe || probe.cell >= cells.count) return false;
    const start = cells.starts[probe.cell];
    if (cells.ends[probe.cell] - start !== probe.length || cells.bytes[start] !== probe.byte) return false;
    if (!repeats(textsOf(cells), headerRows[0])) return false;
    // Programs quote every name, or only those that need it. An export quotes one more to show that the row is data.
    const quoting = quotingOf(cells);
    const isMixed = quoting.includes('"') && quoting.includes('-') && !cellText(cells, 0).startsWith('\ufeff"');
    if (isMixed && quoting !== this.headerQuoting) return false;
    this.repeated = 1;
    this.input.tally?.add('header', sighting(cells, 0));
    return true;
  }

  private ragged(): Failure {
    const { count, line } = this.cells;
    const { width, hasHeader, separator } = this.layout;
    const message = `this row has ${count} ${count === 1 ? 'cell' : 'cells'}, but the ${hasHeader ? 'header' : 'first row'} has ${width}`;
    const advice =
      count > width
        ? `put quotes around a value that holds ${showText(separator)}, or name another \`separator\``
        : "if its last cells were left off, add the option `short: 'null'`; a value with a line break needs quotes";
    return this.refusal(line, message, advice);
  }

  private unnamed(cell: number): Failure {
    const { cells } = this;
    const { separator, headerRows } = this.layout;
    const message = `${showText(cellText(cells, cell))} is in column ${cell + 1}, which has no header`;
    const advice = `name the column, or put quotes around a value that holds ${showText(separator)}; the option \`skip: ${headerRows[headerRows.length - 1].place.lastLine}, header: false\` reads all the columns by their order`;
    return this.refusal(cells.lineOf(cell), message, advice);
  }

  private refusal(line: number, reason: string, advice: string): Failure {
    const { cells } = this;
    return new RowFailure(
      'ragged-row',
      { column: null, text: cells.recordText(), reason },
      advice,
      `${cells.file}:${line}`,
    );
  }
}

function startsAsRemark({ bytes, recordStart }: Scanner): boolean {
  return bytes[recordStart] === 0x23 && bytes[recordStart + 1] === 0x20;
}

/** For each cell that is not blank, `"` if it is quoted and `-` if not. */
function quotingOf(cells: Scanner): string {
  return textsOf(cells)
    .map((text, cell) => (text.trim() ? (cells.quoting[cell] === UNQUOTED ? '-' : '"') : ''))
    .join('');
}

/**
 * A stray quote and a later one make one well-formed row of many. That shows in each of its lines being a whole row too,
 * with numbers and dates in the same places. A real value may well hold commas, so only tabs are evidence without those.
 */
function refuseSwallowedRows(scanner: Scanner): void {
  const { count, dialect, line, lineAtPosition } = scanner;
  if (count === 1) return;
  const lines = scanner
    .recordText()
    .split(/[\r\n]+/)
    .map((text) => text.split(dialect.separator));
  if (lines.some((texts) => texts.length !== count)) return;
  const place = { line, lastLine: line, index: 0, afterEmptyRow: false, opening: '' };
  const [whole, ...parts] = [textsOf(scanner), ...lines].map((texts) => new SampleRow(texts, place).kinds);
  const typed = [...whole.keys()].filter((i) => isValue(whole[i]));
  const isAlike = (i: number) => parts.every((kinds) => [whole[i], 'blank', 'mark'].includes(kinds[i]));
  if (dialect.separator !== '\t' && (typed.length === 0 || !typed.every(isAlike))) return;
  throw failureAt(
    scanner.file,
    line,
    'swallowed-rows',
    `a quote opens here and closes on line ${lineAtPosition - 1}, but each line between looks like a row of its own`,
    `if quotes are plain text in this file, add the option \`quote: ''\`; if it is one value, add \`quote: '"'\``,
  );
}
