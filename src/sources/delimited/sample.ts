import { Failure } from '../../runtime/failure.ts';
import { cellText, isBlank, QUOTED, trimmedEnd, trimmedStart } from '../cells/cells.ts';
import { readMoment } from '../cells/moment.ts';
import { readNumeral } from '../cells/numeral.ts';
import { readBool } from '../cells/words.ts';
import type { DataFile } from '../files.ts';
import type { Input } from '../format.ts';
import { feed } from './feed.ts';
import { Scanner } from './scanner.ts';

const MOST_ROWS = 100;
/** A sample of very wide or long rows ends after this many cells and characters, once it has three rows. */
const ENOUGH = 2 ** 18;

export interface SampleRow {
  readonly line: number;
  readonly texts: readonly string[];
  /** For each cell, whether it is a number, a date or a Bool. */
  readonly typed: readonly boolean[];
  /** How many cells are not blank. */
  readonly filled: number;
  /** How many cells there are up to the last that is not blank. */
  readonly extent: number;
  readonly afterEmptyRow: boolean;
}

/** The first rows of a file that are not empty, as one separator splits them. */
export class Sample {
  readonly rows: SampleRow[] = [];
  /** What ended the sample early. It may only mean that this is the wrong separator. */
  failure: Failure | null = null;
  readonly scanner: Scanner;
  private size = 0;
  private afterEmptyRow = false;

  constructor(
    file: string,
    readonly separator: string,
    skip: number,
  ) {
    this.scanner = new Scanner(file, separator, skip);
  }

  /** Takes the rows that have come; true when it wants no more. */
  fill(): boolean {
    try {
      while (this.scanner.next()) {
        const empty = isEmptyRow(this.scanner);
        if (!empty) this.addRow();
        this.afterEmptyRow = empty;
        if (this.rows.length === MOST_ROWS || (this.size > ENOUGH && this.rows.length >= 3)) return true;
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.failure = error;
    }
    return this.failure !== null;
  }

  private addRow(): void {
    const { scanner, afterEmptyRow } = this;
    const texts = Array.from({ length: scanner.count }, (_, cell) => cellText(scanner, cell));
    const typed = texts.map((_, cell) => isTyped(scanner, cell));
    const filled = texts.filter((text) => text.trim()).length;
    const extent = 1 + texts.findLastIndex((text) => text.trim());
    this.rows.push({ line: scanner.line, texts, typed, filled, extent, afterEmptyRow });
    this.size += scanner.count + scanner.ends[scanner.count - 1] - scanner.starts[0];
  }
}

/** Reads the start of a file once, for all the separators. */
export async function takeSamples(
  file: DataFile,
  input: Input,
  separators: readonly string[],
  skip: number,
): Promise<Sample[]> {
  const samples = separators.map((separator) => new Sample(file.name, separator, skip));
  const hungry = new Set(samples.map((sample) => sample.scanner));
  for await (const _ of feed(file, { ...input, progress: undefined }, hungry)) {
    for (const sample of samples) if (hungry.has(sample.scanner) && sample.fill()) hungry.delete(sample.scanner);
    if (hungry.size === 0) break;
  }
  return samples;
}

/** Nothing but separators and spaces. A quoted cell is a value, even an empty one. */
export function isEmptyRow(scanner: Scanner): boolean {
  for (let cell = 0; cell < scanner.count; cell++) {
    if (!isBlank(scanner, cell) || scanner.quoting[cell] === QUOTED) return false;
  }
  return true;
}

function isTyped(scanner: Scanner, cell: number): boolean {
  if (isBlank(scanner, cell)) return false;
  const range = [scanner.bytes, trimmedStart(scanner, cell), trimmedEnd(scanner, cell)] as const;
  return (readNumeral(...range) ?? readMoment(...range) ?? readBool(...range)) !== null;
}
