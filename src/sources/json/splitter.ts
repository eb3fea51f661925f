import type { Failure } from '../../runtime/failure.ts';
import { failureAt, showText } from '../messages.ts';
import { MAX_DEPTH } from '../nested/datum.ts';

export const MAX_ROW_BYTES = 64 * 1024 * 1024;

const [NEWLINE, RETURN, SPACE, TAB, QUOTE, BACKSLASH] = Buffer.from('\n\r \t"\\');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, COMMA] = Buffer.from('{}[],');

/** What may come next between rows. */
const EXPECTED = {
  array: "'[' to open an array of objects",
  first: "an object or ']'",
  row: 'an object',
  comma: "',' or ']'",
  end: 'the end of the file',
};

/** Cuts a stream of bytes into its objects, by quotes and brackets alone. The parser checks what is inside them. */
export class Splitter {
  line = 1;
  rows = 0;

  private expected: keyof typeof EXPECTED;
  private depth = 0;
  private inText = false;
  private escaped = false;
  private afterReturn = false;
  private rowLine = 0;
  private pieces: Buffer[] = [];
  private rowBytes = 0;

  constructor(
    private readonly file: string,
    private readonly isArray: boolean,
    private readonly row: (bytes: Buffer, line: number) => void,
  ) {
    this.expected = isArray ? 'array' : 'row';
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === NEWLINE || byte === RETURN)
        this.endLine(byte, at === 0 ? this.afterReturn : chunk[at - 1] === RETURN);
      else if (this.inText) {
        if (this.escaped) this.escaped = false;
        else if (byte === BACKSLASH) this.escaped = true;
        else if (byte === QUOTE) this.inText = false;
      } else if (this.depth === 0) {
        if (byte !== SPACE && byte !== TAB) this.betweenRows(chunk, at);
        start = at;
      } else if (byte === QUOTE) this.inText = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (++this.depth > MAX_DEPTH) throw this.badRow('limit', `this row is nested more than ${MAX_DEPTH} deep`);
      } else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && --this.depth === 0) {
        this.keep(chunk.subarray(start, at + 1));
        this.endRow();
      }
    }
    if (this.depth > 0) this.keep(chunk.subarray(start));
    if (chunk.length > 0) this.afterReturn = chunk.at(-1) === RETURN;
  }

  end(): void {
    if (this.depth > 0) throw this.badRow('bad-json', 'the object that starts here is never closed');
    if (!this.isArray || this.expected === 'end') return;
    throw failureAt(this.file, this.line, 'bad-json', `expected ${EXPECTED[this.expected]}, but the file ends`);
  }

  private endLine(byte: number, afterReturn: boolean): void {
    if (this.inText) throw failureAt(this.file, this.line, 'bad-json', 'a quote is not closed on its line');
    if (byte === RETURN || !afterReturn) this.line++;
  }

  private betweenRows(chunk: Buffer, at: number): void {
    const byte = chunk[at];
    const { expected } = this;
    if (byte === OPEN_OBJECT && (expected === 'row' || expected === 'first')) {
      this.depth = 1;
      this.rowLine = this.line;
    } else if (byte === OPEN_ARRAY && expected === 'array') this.expected = 'first';
    else if (byte === COMMA && expected === 'comma') this.expected = 'row';
    else if (byte === CLOSE_ARRAY && (expected === 'comma' || expected === 'first')) this.expected = 'end';
    else throw this.unexpected(chunk, at);
  }

  private keep(piece: Buffer): void {
    this.pieces.push(piece);
    this.rowBytes += piece.length;
    if (this.rowBytes > MAX_ROW_BYTES) throw this.badRow('limit', 'this row is longer than 64 MiB, or is never closed');
  }

  private endRow(): void {
    const { pieces } = this;
    this.pieces = [];
    this.rowBytes = 0;
    this.rows++;
    if (this.isArray) this.expected = 'comma';
    this.row(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces), this.rowLine);
  }

  private badRow(code: string, message: string): Failure {
    return failureAt(this.file, this.rowLine, code, message);
  }

  private unexpected(chunk: Buffer, at: number): Failure {
    const [found] = chunk.toString('utf8', at, at + 20).split(/[\r\n]/);
    const message = `expected ${EXPECTED[this.expected]}, but found ${showText(found)}`;
    let hint: string | undefined;
    if (this.expected === 'array' && chunk[at] === OPEN_OBJECT) {
      hint = "to read each object as a row, add `with (format: 'jsonl')`";
    } else if (!this.isArray && this.rows === 0 && chunk[at] === OPEN_ARRAY) {
      hint = "if the file is one array of objects, add `with (format: 'json')`";
    }
    return failureAt(this.file, this.line, 'bad-json', message, hint);
  }
}
