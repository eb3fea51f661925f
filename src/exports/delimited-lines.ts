import type { Type } from '../core/type.ts';
import type { Value } from '../runtime/value.ts';
import { flatText } from './cells.ts';
import type { Exported } from './writer.ts';

/** Besides what CSV demands: the empty text, outer spaces, a byte order mark, and whatever could pass for the separator. */
const NEEDS_QUOTES = /^$|^\s|\s$|[",;|\t\r\n]/;

/** Spells the lines of a CSV or TSV file. Only null is an unquoted empty cell. */
export class DelimitedLines {
  private readonly marks: readonly string[];

  constructor(
    private readonly columns: Exported['columns'],
    private readonly separator = ',',
    private readonly decimal = '.',
  ) {
    this.marks = [...separator];
  }

  header(): string {
    return this.line(this.columns.map(({ name }) => name));
  }

  texts(row: readonly Value[]): (string | null)[] {
    return row.map((value, i) => (value === null ? null : this.text(value, this.columns[i].type)));
  }

  line(texts: readonly (string | null)[]): string {
    return `${texts.map((text) => (text === null ? '' : this.quoted(text))).join(this.separator)}\n`;
  }

  private text(value: Value, type: Type): string {
    const text = flatText(value, type);
    return type.kind === 'decimal' || type.kind === 'float' ? text.replace('.', this.decimal) : text;
  }

  private quoted(text: string): string {
    const needsQuotes = NEEDS_QUOTES.test(text) || this.marks.some((mark) => text.includes(mark));
    return needsQuotes ? `"${text.replaceAll('"', '""')}"` : text;
  }
}
