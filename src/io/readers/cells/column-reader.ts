import type { SourceOptions } from '../../../core/typed/schema.ts';
import type { Type } from '../../../core/typed/type.ts';
import { toCalendar } from '../../../core/values/calendar.ts';
import { Failure } from '../../../core/values/failure.ts';
import { agreedDay, readCompactDay, toTimestamp } from '../../../core/values/moment.ts';
import { BARE_EXPONENT, GROUPED, LOSSY, type Numeral, ODD_SIGN, scaleWith } from '../../../core/values/numeral.ts';
import type { Value } from '../../../core/values/value.ts';
import type { TextPool } from '../../../engine/state/utf8-text.ts';
import { unescapeFormula } from '../../formulas.ts';
import type { SourceColumn } from '../format.ts';
import {
  type Cells,
  cellText,
  ESCAPED,
  isEmpty,
  OTHER_BOOLS,
  readBool,
  sighting,
  TextCache,
  trimmedEnd,
  trimmedStart,
} from './cells.ts';
import { type Convention, DATES, DECIMAL, isSettled, openChoices, showChoices } from './convention.ts';
import { misfit, missingValue } from './misfit.ts';
import { readMoment } from './moment.ts';
import { isInfinite, isNotFinite, isUsualMark, NullWords, nullsOption, takesMarks } from './nulls.ts';
import { numberAs, readNumeral, takesPercents, whyNoNumber } from './numeral.ts';
import { type ColumnTally, type Count, newColumnTally, unseenForm } from './tally.ts';

export const APOSTROPHE = 0x27;
export const BACKSLASH = 0x5c;
const SIGNS = Buffer.from('-+');

/** Turns the cells of one column of one file into values of the column's type. */
export class ColumnReader {
  readonly convention: Convention;
  /** The choices of `convention` that the cells so far allow. */
  open: number;
  readonly nulls: NullWords | null;
  /** The column may have percentages, so it must be shown its first number that is 1 or more. */
  awaitsBare: boolean;

  private readonly kind: Type['kind'];
  private readonly takesMarks: boolean;
  private readonly texts = new TextCache();
  private unit = '';
  /** A row may be read again, after a later cell has stopped it, and must not count twice. */
  private countedRow = -1;

  constructor(
    readonly column: SourceColumn,
    readonly cell: number,
    private readonly options: SourceOptions,
    private readonly tally: ColumnTally = newColumnTally(),
    /** If given, it takes each text that is just as it is written. */
    private readonly undecoded?: TextPool,
  ) {
    this.kind = column.type.kind;
    this.convention = this.kind === 'date' || this.kind === 'timestamp' ? DATES : DECIMAL;
    this.open = openChoices(this.convention, options);
    this.nulls = NullWords.of(options, column.name);
    this.takesMarks = takesMarks(options, column.name);
    this.awaitsBare = takesPercents(column);
  }

  /** Gives `undefined` if the value depends on a choice that is still open: settle `open`, and call it again. */
  read(cells: Cells): Value | undefined {
    const { cell, kind } = this;
    if (this.nulls?.has(cells, cell)) return this.missing(cells);
    if (kind === 'string') {
      const isNull = isEmpty(cells, cell) && (this.column.type.nullable || this.column.inferred);
      return isNull ? this.missing(cells) : this.text(cells);
    }
    const start = trimmedStart(cells, cell);
    if (start === cells.ends[cell]) return this.missing(cells);
    const end = trimmedEnd(cells, cell);
    if (kind === 'int' || kind === 'decimal' || kind === 'float') return this.number(cells, start, end);
    if (kind === 'date' || kind === 'timestamp') return this.moment(cells, start, end);
    if (kind === 'bool') return readBool(cells.bytes, start, end) ?? this.otherBool(cells);
    throw this.misfit(cells);
  }

  /** For a cell of text that has no escapes. */
  plainText(bytes: Buffer, start: number, end: number): Value {
    return this.undecoded ? this.undecoded.add(bytes, start, end).asValue() : this.texts.decode(bytes, start, end);
  }

  /** For a cell that holds no value of the column's type: null if its text stands for null, and otherwise `undefined`. */
  readMark(cells: Cells): null | undefined {
    if (this.nulls?.has(cells, this.cell)) return this.missing(cells);
    const text = cellText(cells, this.cell).trim();
    const isMark = this.takesMarks && isUsualMark(text);
    if (!isMark && !(this.kind === 'float' && isNotFinite(text))) return undefined;
    this.missing(cells);
    if (isMark) this.count(this.tally.marks, cells);
    else if (isInfinite(text)) this.count(this.tally.infinities, cells);
    return null;
  }

  /** All by which the cells so far bear on later ones. */
  knowledge(): unknown {
    return [this.open, this.unit];
  }

  /** The option that would make null of a text in this column. */
  nullsOption(text: string): string | null {
    return nullsOption(this.options, new Map([[this.column.name, [text]]]));
  }

  private markOrMisfit(cells: Cells): null {
    if (this.readMark(cells) === null) return null;
    throw this.misfit(cells);
  }

  private count(counted: Count, cells: Cells): void {
    if (this.countedRow !== cells.serial) counted.count++;
    this.countedRow = cells.serial;
    counted.first ??= sighting(cells, this.cell);
  }

  private missing(cells: Cells): null {
    if (this.column.type.nullable) return null;
    throw missingValue(this.column, sighting(cells, this.cell));
  }

  private text(cells: Cells): Value {
    const { bytes, starts, ends, quoting } = cells;
    const { cell } = this;
    if (bytes[starts[cell]] === BACKSLASH && this.takesMarks && cellText(cells, cell) === '\\N')
      this.count(this.tally.dumpedNulls, cells);
    if (quoting[cell] !== ESCAPED && bytes[starts[cell]] !== APOSTROPHE)
      return this.plainText(bytes, starts[cell], ends[cell]);
    const written = this.texts.text(cells, this.cell);
    if (written.charCodeAt(0) !== APOSTROPHE || this.options.formulas === 'keep') return written;
    const text = unescapeFormula(written);
    if (text !== written) this.count(this.tally.formulas, cells);
    return text;
  }

  private number(cells: Cells, start: number, end: number): Value | undefined {
    const numeral = readNumeral(cells.bytes, start, end) ?? this.guardedNumeral(cells, start, end);
    if (!numeral) return this.markOrMisfit(cells);
    if (numeral.traits & LOSSY) this.allowLoss(cells, numeral.unit);
    if (this.kind === 'int' && this.column.inferred) this.doubtWhole(cells, numeral);
    this.narrow(cells, numeral.marks);
    if (numeral.twoWay && !isSettled(this.open)) return undefined;
    const scale = scaleWith(numeral, this.open);
    const value = numberAs(this.column.type, numeral.digits, scale);
    if (value === null) throw this.misfit(cells, whyNoNumber(this.column.type));
    const isPercent = numeral.unit === '%';
    if (isPercent || this.awaitsBare) {
      const form = unseenForm(this.tally, isPercent, numeral.digits, scale);
      if (form) this.tally[form] = sighting(cells, this.cell);
      this.awaitsBare = !this.tally.bare;
    }
    return value;
  }

  /** Programs that guard a spreadsheet against formulas put an apostrophe before a negative number too. */
  private guardedNumeral({ bytes }: Cells, start: number, end: number): Numeral | null {
    const isGuarded = bytes[start] === APOSTROPHE && SIGNS.includes(bytes[start + 1]);
    return isGuarded && !this.column.inferred ? readNumeral(bytes, start + 1, end) : null;
  }

  /** Inference would have made text of a column with `12E3` or `2019-`, so an inferred `Int` must not take those later. */
  private doubtWhole(cells: Cells, { traits, twoWay }: Numeral): void {
    if (traits & BARE_EXPONENT) throw this.misfit(cells, 'it may be a code');
    if (traits & ODD_SIGN) this.tally.oddSign ??= sighting(cells, this.cell);
    if (traits & GROUPED || twoWay) this.tally.hasThousands = true;
  }

  private allowLoss(cells: Cells, unit: string): void {
    if (this.column.inferred) throw this.misfit(cells, 'as a number it would lose a part of its text');
    if (unit === '%' && this.kind === 'int')
      throw this.misfit(cells, 'a percentage needs a decimal, in which 5% is 0.05');
    this.unit ||= unit;
    if (unit && unit !== this.unit) throw this.misfit(cells, `earlier rows are in ${this.unit}`);
  }

  private moment(cells: Cells, start: number, end: number): Value | undefined {
    const { century } = this.options;
    const moment = readMoment(cells.bytes, start, end, century);
    if (!moment) {
      const day = this.column.inferred ? null : readCompactDay(cellText(cells, this.cell));
      return day === null ? this.markOrMisfit(cells) : this.momentValue(cells, day, null);
    }
    this.narrow(cells, moment.orders);
    const day = agreedDay(moment, this.open);
    if (day === null) return undefined;
    if (moment.hasShortYear && century === undefined) {
      this.tally.shortYears[toCalendar(day).year] ??= sighting(cells, this.cell);
    }
    return this.momentValue(cells, day, moment.time);
  }

  private momentValue(cells: Cells, day: number, time: number | null): Value {
    if (this.kind === 'date') {
      if (time === null || (time === 0 && !this.column.inferred)) return day;
      throw this.misfit(cells, 'it has a time of day');
    }
    const timestamp = toTimestamp(day, time);
    if (timestamp === null) throw this.misfit(cells, 'it is out of range');
    return timestamp;
  }

  private otherBool(cells: Cells): boolean | null {
    const value = OTHER_BOOLS.get(cellText(cells, this.cell).trim().toLowerCase());
    return value === undefined || this.column.inferred ? this.markOrMisfit(cells) : value;
  }

  private narrow(cells: Cells, allowed: number): void {
    if (!(this.open & allowed)) throw this.conflict(cells, allowed);
    this.open &= allowed;
  }

  private conflict(cells: Cells, allowed: number): Failure {
    const { convention } = this;
    const holder = this.options[convention.option] ? 'the table is declared' : 'other rows are written as';
    const reason = `it needs ${showChoices(convention, allowed)}, but ${holder} ${showChoices(convention, this.open)}`;
    const failure = this.misfit(cells, reason);
    // Without the option, the earlier rows may be the wrong ones, so this row cannot simply be set aside.
    return this.options[convention.option] ? failure : new Failure(failure.code, failure.message, failure.hint);
  }

  private misfit(cells: Cells, reason?: string): Failure {
    const cell = sighting(cells, this.cell);
    return misfit(this.column, cell, reason, this.nullsOption(cell.text));
  }
}
