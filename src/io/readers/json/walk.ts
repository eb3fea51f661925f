// Follows the option `rows` through a JSON file a token or a row at a time, so that only a row is ever held whole.

import { showLiteral } from '../../../core/conversions/show.ts';
import { STRING } from '../../../core/typed/type.ts';
import { showText } from '../../messages.ts';
import { type Fields, MAX_DEPTH } from '../nested/datum.ts';
import { CLOSE_ARRAY, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT, type Parser } from './parse.ts';
import { END, Malformed } from './tokens.ts';

const MOST_NOTED = 1000;
const MOST_OFFERED = 3;

/** An object or array that is open, and is not part of a row. */
interface Container {
  readonly close: number;
  /** The line on which it opens. */
  readonly line: number;
  /** The steps that lead here from the top of the file, each with a dot after it. */
  readonly path: string;
  /** The steps that lead on to the rows, written likewise. Null if the rows are not in here. */
  readonly rest: string | null;
  count: number;
  /** The first byte of an array's first element. */
  firstByte?: number;
  /** The keys of an object that have led towards the rows. */
  followed?: Set<string>;
}

/** An array on the path stands for each of its elements, unless the next step is a position, counted from 0. */
export class PathWalker {
  /** Whether an object has been passed over, and whether the path has led anywhere. */
  private readonly met = { other: false, path: false };
  /** For each array of objects beside the path, the keys of those objects. */
  readonly arrays = new Map<string, Set<string>>();
  /** Is told of each value on the path that has no way on, with the steps that are left. An empty object is only empty. */
  deadEnd?: (line: number, rest: string) => void;
  private readonly open: Container[] = [];
  private readonly start: string | null;
  private awaitsComma = false;
  private commaLine = 0;

  /** With null for `path` no value is a row, and the walk only finds `arrays`. */
  constructor(
    private readonly parser: Parser,
    path: string | null,
  ) {
    this.start = path && `${path}.`;
  }

  get isInside(): boolean {
    return this.open.length > 0;
  }

  get isInArray(): boolean {
    return this.open.at(-1)?.close === CLOSE_ARRAY;
  }

  /** Takes the next token or row, which starts with `byte`. If it throws, it can be called again at the same place. */
  step(byte: number): Fields | undefined {
    const { parser, open } = this;
    if (open.length === 0 && byte === OPEN_OBJECT && this.start === '') return parser.row() as Fields;
    const around = open.at(-1);
    if (byte === around?.close) {
      if (!this.awaitsComma && around.count > 0) throw parser.trailingComma(this.commaLine);
      open.pop();
      if (byte === CLOSE_OBJECT && around.rest && around.count > 0 && !around.followed)
        this.deadEnd?.(around.line, around.rest.slice(0, -1));
      this.awaitsComma = open.length > 0;
    } else if (!around || !this.awaitsComma) return this.member(around);
    else if (byte === COMMA) {
      this.awaitsComma = false;
      this.commaLine = parser.line;
    } else throw parser.expected(`',' or '${String.fromCharCode(around.close)}'`);
    parser.at++;
  }

  /** Fails if the file has ended too soon, or the path is not in it. */
  end(): void {
    if (this.open.length > 0) this.step(END);
    if (!this.start || this.met.path || !this.met.other) return;
    const hint = offerRows([...this.arrays.keys()]) ?? 'it has no array of objects; leave the option out';
    throw new Malformed(1, 'missing-rows', `the file has nothing at ${showText(this.start.slice(0, -1))}`, hint);
  }

  private member(around: Container | undefined): Fields | undefined {
    const { parser } = this;
    const key = around?.close === CLOSE_OBJECT ? parser.key() : undefined;
    const rest = around ? restAfter(around, key) : this.start;
    const byte = parser.next();
    const isElement = around?.rest === '';
    if (isElement && around.count > 0 && byte !== around.firstByte) this.refuseMixture(around, byte);
    if (key !== undefined && rest !== null && around?.followed?.has(key)) throw parser.repeatedKey(key);

    let row: Fields | undefined;
    const opens = byte === OPEN_ARRAY || (byte === OPEN_OBJECT && rest !== '');
    if (opens) this.enter(byte, around, key, rest);
    else if (byte === OPEN_OBJECT) row = parser.row() as Fields;
    else this.passScalar(around, rest, isElement);

    this.awaitsComma = !opens && around !== undefined;
    this.met.path ||= rest === '';
    if (!around) return row;
    if (around.count++ === 0) around.firstByte = byte;
    if (key !== undefined) this.noteKey(around, key, rest);
    return row;
  }

  private enter(byte: number, around: Container | undefined, key: string | undefined, rest: string | null): void {
    const { parser, open } = this;
    if (open.length === MAX_DEPTH)
      throw new Malformed(parser.line, 'limit', `this is nested more than ${MAX_DEPTH} deep`);
    // An array among objects is reached by its position.
    const isSetApart = around && byte === OPEN_ARRAY && around.firstByte === OPEN_OBJECT;
    const step = key ?? (isSetApart ? String(around.count) : undefined);
    const path = (around?.path ?? '') + (step === undefined ? '' : `${step}.`);
    open.push({ close: byte === OPEN_ARRAY ? CLOSE_ARRAY : CLOSE_OBJECT, line: parser.line, path, rest, count: 0 });
    this.met.other ||= byte === OPEN_OBJECT;
    parser.at++;
  }

  private passScalar(around: Container | undefined, rest: string | null, isElement: boolean): void {
    const { parser } = this;
    const { at, line } = parser;
    if (!around && parser.next() === COMMA)
      throw new Malformed(
        parser.line,
        'bad-json',
        'this comma stands between values that are in no array',
        'put [ and ] around them',
      );
    if (!around || isElement) throw parser.expected('an object');
    if (parser.row() !== null && rest === '') throw parser.expected('an array of objects', at);
    // The end of a chunk may have cut a number short.
    if (parser.next() === END) throw parser.expected(`',' or '${String.fromCharCode(around.close)}'`);
    if (rest) this.deadEnd?.(line, rest.slice(0, -1));
  }

  private noteKey(object: Container, key: string, rest: string | null): void {
    const { open, arrays } = this;
    if (rest !== null) object.followed = (object.followed ?? new Set<string>()).add(key);
    if (object.path === '' || open[open.lastIndexOf(object) - 1]?.close !== CLOSE_ARRAY) return;
    const path = object.path.slice(0, -1);
    const keys = arrays.get(path) ?? new Set<string>();
    if (arrays.size < MOST_NOTED && keys.size < MOST_NOTED) arrays.set(path, keys.add(key));
  }

  /** Some services answer with an array of a description and then the array of rows. */
  private refuseMixture({ path, count, firstByte }: Container, byte: number): never {
    const { line, code, message } = this.parser.expected(firstByte === OPEN_ARRAY ? 'an array' : 'an object');
    throw new Malformed(line, code, message, byte === OPEN_ARRAY ? offerRows([path + count]) : undefined);
  }
}

/** What is left of the path inside a member. A key may itself hold dots, and `*` stands for any key. */
function restAfter({ rest, count }: Container, key: string | undefined): string | null {
  if (rest === null || (key === undefined && (rest === '' || !/^\d+\./.test(rest)))) return rest;
  const step = key !== undefined && rest.startsWith('*.') ? '*.' : `${key ?? count}.`;
  return rest.startsWith(step) ? rest.slice(step.length) : null;
}

export function offerRows(paths: readonly string[]): string | undefined {
  const outermostFirst = paths.toSorted((a, b) => Number(isBelow(a, paths)) - Number(isBelow(b, paths)));
  const options = outermostFirst.slice(0, MOST_OFFERED).map((path) => `\`rows: ${showLiteral(path, STRING)}\``);
  return paths.length > 0 ? `say where the array of rows is: ${options.join(' or ')}` : undefined;
}

function isBelow(path: string, others: readonly string[]): boolean {
  return others.some((other) => path.startsWith(`${other}.`));
}
