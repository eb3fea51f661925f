import type { SourceOptions } from '../../core/schema.ts';
import { type Cells, isBlank, trimmedEnd, trimmedStart } from './cells.ts';

/** The texts of the `nulls` option. Spaces around them do not count, and neither do quotes. */
export class NullWords {
  private readonly words: readonly Buffer[];
  private readonly blank: boolean;

  constructor(texts: readonly string[]) {
    this.words = texts.map((text) => Buffer.from(text.trim().replaceAll('"', '""')));
    this.blank = this.words.some((word) => word.length === 0);
  }

  has(cells: Cells, cell: number): boolean {
    if (isBlank(cells, cell)) return this.blank;
    const start = trimmedStart(cells, cell);
    const end = trimmedEnd(cells, cell);
    for (const word of this.words) if (spells(word, cells.bytes, start, end, 0)) return true;
    return false;
  }
}

export function nullWords({ nulls }: SourceOptions): NullWords | null {
  return nulls?.length ? new NullWords(nulls) : null;
}

const LOWER_CASE_BIT = 0x20;
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');

/** What a column declared `Bool` takes beyond `true` and `false`. */
export const OTHER_BOOLS: ReadonlyMap<string, boolean> = new Map([
  ...['1', 't', 'y', 'yes'].map((word) => [word, true] as const),
  ...['0', 'f', 'n', 'no'].map((word) => [word, false] as const),
]);

export function readBool(bytes: Buffer, start: number, end: number): boolean | null {
  if (spells(TRUE, bytes, start, end, LOWER_CASE_BIT)) return true;
  return spells(FALSE, bytes, start, end, LOWER_CASE_BIT) ? false : null;
}

function spells(word: Buffer, bytes: Buffer, start: number, end: number, ignoredBit: number): boolean {
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if ((bytes[start + i] | ignoredBit) !== word[i]) return false;
  return true;
}
