// Type inference for cells. A `Profile` sums up one column of one file in constant space, and `inferType` picks the
// first type that holds all the values of a column's profiles without changing or merging any.
import type { SourceOptions } from '../../../core/typed/schema.ts';
import {
  BOOL,
  DATE,
  decimal,
  FLOAT,
  INT,
  NULL,
  nullable,
  STRING,
  TIMESTAMP,
  type Type,
} from '../../../core/typed/type.ts';
import { agreedDay, type Moment, toTimestamp } from '../../../core/values/moment.ts';
import {
  BARE_EXPONENT,
  CODE_LIKE,
  EXPONENT,
  GROUPED,
  LOSSY,
  type Numeral,
  ODD_SIGN,
  PLUS,
  POINT,
} from '../../../core/values/numeral.ts';
import { showText } from '../../messages.ts';
import type { SourceColumn } from '../format.ts';
import {
  type Cells,
  cellText,
  isBlank,
  isEmpty,
  readBool,
  type Sighting,
  sighting,
  trimmedEnd,
  trimmedStart,
} from './cells.ts';
import { type Convention, DATES, DECIMAL, openChoices } from './convention.ts';
import { readMoment } from './moment.ts';
import { isNotFinite, isUsualMark, NullWords, nullsOption, takesMarks } from './nulls.ts';
import { readNumeral, survivesAsFloat } from './numeral.ts';

/** No text is of two of `bool`, `number` and `moment`, so a column's first value picks the only one that it can be. */
export type Family = 'none' | 'bool' | 'number' | 'moment' | 'text';

/** A trait beside those of numerals: NaN or an infinity, which only a column of Floats has room for. */
const NOT_FINITE = 1 << 16;
/** Once a column is text, this many further cells are searched for a value. */
const CELLS_SEARCHED = 20;

/** The family of the one value in a cell that is not blank. */
export function familyOfValue(bytes: Buffer, start: number, end: number): Family {
  if (readNumeral(bytes, start, end)) return 'number';
  if (readMoment(bytes, start, end)) return 'moment';
  return readBool(bytes, start, end) === null ? 'text' : 'bool';
}

/** What the cells of one column of one file have shown so far. */
export class Profile {
  family: Family = 'none';
  /** The choices of each convention that the column leaves open; for text, those that it did before it became text. */
  readonly open: { decimal: number; dates: number };
  /** The first cell that could be read in two ways, as `1,200` and `01/02/2024` can. */
  twoWay: Sighting | null = null;
  /** The choice made for such cells, once all the evidence is in. */
  chosen = 0;
  /** The first number, date or Bool. */
  firstValue: Sighting | null = null;
  /** The cell that made text of the column. */
  odd: Sighting | null = null;
  /** The cells that first showed each trait. */
  readonly traitCells: { traits: number; place: Sighting }[] = [];
  /** How many more cells can tell anything, once the column is text. */
  cellsWanted = CELLS_SEARCHED;

  missing = false;
  /** A cell has only spaces or `""`. That is text in a column of text, and null in any other. */
  blank = false;
  /** A usual mark for nothing, such as `NA`, which is likewise text only among text. */
  marked = false;
  timeOfDay = false;
  /** The marks written in numbers such as `1.234`, which `scale` leaves out. */
  twoWayMarks = 0;
  scale = 0;
  traitsOfAny = 0;
  traitsOfAll = -1;
  negative = false;
  lostInFloat = false;

  readonly nulls: NullWords | null;
  readonly takesMarks: boolean;
  private mayBecomeText = true;

  constructor(
    readonly options: SourceOptions,
    readonly column: string,
  ) {
    this.open = { decimal: openChoices(DECIMAL, options), dates: openChoices(DATES, options) };
    this.nulls = NullWords.of(options, column);
    this.takesMarks = takesMarks(options, column);
  }

  /** For a column that is declared to have numbers or dates. It passes over any other cell, whose row may be set aside. */
  static ofFitting(option: Convention['option'], options: SourceOptions, column: string): Profile {
    const profile = new Profile(options, column);
    profile.family = option === 'dates' ? 'moment' : 'number';
    profile.mayBecomeText = false;
    return profile;
  }

  add(cells: Cells, cell: number): void {
    if (isEmpty(cells, cell) || this.nulls?.has(cells, cell)) this.missing = true;
    else if (this.family === 'text') this.search(cells, cell);
    else if (!this.addValue(cells, cell) && !this.addMark(cells, cell) && this.mayBecomeText) {
      this.family = 'text';
      this.odd = sighting(cells, cell);
    }
  }

  /** All that it has, as plain data, but for the cells themselves and the choice. */
  knowledge(): unknown {
    const { family, open, twoWayMarks, scale, traitsOfAny, traitsOfAll } = this;
    const flags = [this.twoWay, this.firstValue, this.odd, this.missing, this.blank, this.marked, this.timeOfDay];
    const bits = [...flags, this.negative, this.lostInFloat].map(Boolean);
    return [family, open.decimal, open.dates, twoWayMarks, scale, traitsOfAny, traitsOfAll, bits];
  }

  /** In a column that has had a number, whether a plain one such as `-12.5` would leave the profile as it is. */
  covers(digits: number, scale: number): boolean {
    if (this.traitsOfAll !== 0 || (digits < 0 && !this.negative)) return false;
    return scale === 0 || this.coversFraction(Math.abs(digits), scale);
  }

  private coversFraction(digits: number, scale: number): boolean {
    const isTwoWay = scale === 3 && digits >= 1000 && digits < 1_000_000;
    return isTwoWay ? (this.twoWayMarks & POINT) !== 0 : scale <= this.scale && this.open.decimal === POINT;
  }

  /** Looks on for a number or date. If there is one, a type error will name the cell that made the column text. */
  private search(cells: Cells, cell: number): void {
    if (this.cellsWanted === 0 || isBlank(cells, cell)) return;
    this.cellsWanted--;
    const family = familyOfValue(cells.bytes, trimmedStart(cells, cell), trimmedEnd(cells, cell));
    if (family !== 'text') this.firstValue ??= sighting(cells, cell);
  }

  private addValue(cells: Cells, cell: number): boolean {
    const start = trimmedStart(cells, cell);
    if (start === cells.ends[cell]) {
      this.blank = true;
      return true;
    }
    const fits = this.addTrimmed(cells, cell, start, trimmedEnd(cells, cell));
    if (fits) this.firstValue ??= sighting(cells, cell);
    return fits;
  }

  private addTrimmed(cells: Cells, cell: number, start: number, end: number): boolean {
    const { bytes } = cells;
    const { family } = this;
    const numeral = (family === 'number' || family === 'none') && readNumeral(bytes, start, end);
    if (numeral) return this.addNumeral(numeral, cells, cell);
    const moment = (family === 'moment' || family === 'none') && readMoment(bytes, start, end, this.options.century);
    if (moment) return this.addMoment(moment, cells, cell);
    if ((family !== 'bool' && family !== 'none') || readBool(bytes, start, end) === null) return false;
    this.family = 'bool';
    return true;
  }

  private addMark(cells: Cells, cell: number): boolean {
    const text = cellText(cells, cell);
    if (!(this.takesMarks && isUsualMark(text))) {
      if (!isNotFinite(text)) return false;
      // An infinity shows the numbers beside it to be Floats, unless the table has asked for no such guess.
      this.addTraits(NOT_FINITE | (this.takesMarks ? EXPONENT : 0), cells, cell);
    }
    this.marked = true;
    return true;
  }

  private addTraits(traits: number, cells: Cells, cell: number): void {
    if (traits & ~this.traitsOfAny) this.traitCells.push({ traits, place: sighting(cells, cell) });
    this.traitsOfAny |= traits;
  }

  private addNumeral(numeral: Numeral, cells: Cells, cell: number): boolean {
    if (!(this.open.decimal & numeral.marks)) return false;
    this.family = 'number';
    this.open.decimal &= numeral.marks;
    this.addTraits(numeral.traits, cells, cell);
    this.traitsOfAll &= numeral.traits;
    this.negative ||= numeral.digits < 0;
    this.lostInFloat ||= !survivesAsFloat(numeral);
    if (numeral.twoWay) {
      this.twoWayMarks |= numeral.twoWay;
      this.twoWay ??= sighting(cells, cell);
    } else if (numeral.scale > this.scale && !(numeral.traits & BARE_EXPONENT)) this.scale = numeral.scale;
    return true;
  }

  private addMoment(moment: Moment, cells: Cells, cell: number): boolean {
    const orders = this.open.dates & moment.orders;
    if (!orders) return false;
    const day = agreedDay(moment, orders);
    if (day === null) this.twoWay ??= sighting(cells, cell);
    else if (moment.time !== null && toTimestamp(day, moment.time) === null) return false;
    this.family = 'moment';
    this.open.dates = orders;
    this.timeOfDay ||= moment.time !== null;
    return true;
  }
}

/** The family of a column, given its profile in each file. */
export function familyOf(profiles: readonly Profile[]): Family {
  const filled = profiles.filter((profile) => profile.family !== 'none');
  if (filled.length === 0) return profiles.some(({ blank, marked }) => blank || marked) ? 'text' : 'none';
  const { family } = filled[0];
  return filled.some((profile) => profile.family !== family) || doubtfulTraits(profiles) ? 'text' : family;
}

export function conventionOf(family: Family): Convention | null {
  return family === 'number' ? DECIMAL : family === 'moment' ? DATES : null;
}

/** The choices that all the columns of numbers, or all those of dates, allow. */
export function sharedChoices(columns: readonly Profile[], convention: Convention): number {
  return columns
    .filter((column) => conventionOf(familyOf([column])) === convention)
    .reduce((shared, { open }) => shared & open[convention.option], -1);
}

/** The traits for which a column is better kept as it is written, since nothing else in it shows what they mean. */
function doubtfulTraits(profiles: readonly Profile[]): number {
  const traits = profiles.reduce((all, profile) => all | profile.traitsOfAny, 0);
  const numbers = profiles.filter(({ family }) => family === 'number');
  if (numbers.length === 0) return traits & NOT_FINITE;
  const hasFractions = numbers.some(({ scale, twoWay }) => scale > 0 || twoWay);
  let doubtful = LOSSY;
  if (numbers.every(({ traitsOfAll }) => traitsOfAll & CODE_LIKE)) doubtful |= CODE_LIKE;
  if (!hasFractions && !numbers.some(({ negative }) => negative)) doubtful |= PLUS;
  if (!hasFractions && !(traits & GROUPED)) doubtful |= ODD_SIGN;
  if (!hasFractions && !(traits & EXPONENT)) doubtful |= BARE_EXPONENT;
  if (!(traits & (EXPONENT | BARE_EXPONENT))) doubtful |= NOT_FINITE;
  if (numbers.some(({ lostInFloat }) => lostInFloat)) doubtful |= EXPONENT | BARE_EXPONENT;
  return traits & doubtful;
}

export type InferredType = Pick<SourceColumn, 'type' | 'whyText'>;

/** The first type that holds every value. Each profile with a two-way cell must have its choice. */
export function inferType(profiles: readonly Profile[]): InferredType {
  const family = familyOf(profiles);
  if (family === 'none') return { type: NULL };
  const missing = profiles.some(({ missing, blank, marked }) => missing || ((blank || marked) && family !== 'text'));
  const odd = family === 'text' && oddCell(profiles);
  const whyText = odd && `${odd.file}:${odd.line} has ${showText(odd.text)}; ${adviceOn(odd.text, profiles)}`;
  return { type: nullable(presentType(family, profiles), missing), ...(whyText && { whyText }) };
}

/** The cell that made text of a column that has numbers, dates or Bools. */
function oddCell(profiles: readonly Profile[]): Sighting | null | undefined {
  const first = profiles.find(({ firstValue }) => firstValue);
  if (!first) return null;
  const doubtful = doubtfulTraits(profiles);
  return (
    profiles.find(({ odd }) => odd)?.odd ??
    profiles.find(({ family }) => family !== 'none' && family !== first.family)?.firstValue ??
    profiles.flatMap(({ traitCells }) => traitCells).find(({ traits }) => traits & doubtful)?.place
  );
}

function adviceOn(text: string, profiles: readonly Profile[]): string {
  const [{ options, column }] = profiles;
  const nulls = (!/\p{Nd}/u.test(text) || isUsualMark(text)) && nullsOption(options, new Map([[column, [text]]]));
  return nulls
    ? `if that stands for no value, add the option ${nulls}`
    : "correct that cell, or declare the column's type";
}

function presentType(family: Family, profiles: readonly Profile[]): Type {
  if (family === 'bool') return BOOL;
  if (family === 'moment') return profiles.some((profile) => profile.timeOfDay) ? TIMESTAMP : DATE;
  if (family !== 'number') return STRING;
  if (profiles.some((profile) => profile.traitsOfAny & (EXPONENT | BARE_EXPONENT))) return FLOAT;
  const scale = profiles.reduce(
    (most, profile) => Math.max(most, profile.scale, profile.twoWayMarks & profile.chosen ? 3 : 0),
    0,
  );
  return scale === 0 ? INT : decimal(scale);
}
