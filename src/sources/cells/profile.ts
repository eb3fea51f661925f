import type { SourceOptions } from '../../core/schema.ts';
import { BOOL, DATE, decimal, FLOAT, INT, NULL, nullable, STRING, TIMESTAMP, type Type } from '../../core/type.ts';
import { type Cells, isEmpty, type Sighting, sighting, trimmedEnd, trimmedStart } from './cells.ts';
import { DATES, DECIMAL, openChoices } from './convention.ts';
import { agreedDay, type Moment, readMoment, toTimestamp } from './moment.ts';
import { CODE_LIKE, EXPONENT, LOSSY, type Numeral, PLUS, POINT, readNumeral, survivesAsFloat } from './numeral.ts';
import { type NullWords, readBool } from './words.ts';

/** No text is of two of `bool`, `number` and `moment`, so a column's first value picks the only one that it can be. */
export type Family = 'none' | 'bool' | 'number' | 'moment' | 'text';

/** What the cells of one column of one file have shown so far. */
export class Profile {
  family: Family = 'none';
  /** The choices of each convention that the column leaves open; for text, those that it did before it became text. */
  readonly open: { decimal: number; dates: number };
  /** The first cell whose value depends on a choice that was open. */
  twoWay: Sighting | null = null;
  /** The choice made for such cells, once all the evidence is in. */
  chosen = 0;
  /** The cell that made text of a column which had been something else. */
  odd: Sighting | null = null;

  missing = false;
  /** Spaces or `""`: text in a column of text, null in any other. */
  blank = false;
  timeOfDay = false;
  /** The marks written in numbers such as `1.234`, which `scale` leaves out. */
  twoWayMarks = 0;
  scale = 0;
  traitsOfAny = 0;
  traitsOfAll = -1;
  negative = false;
  lostInFloat = false;

  constructor(
    options: SourceOptions,
    private readonly nulls: NullWords | null,
  ) {
    this.open = { decimal: openChoices(DECIMAL, options), dates: openChoices(DATES, options) };
  }

  add(cells: Cells, cell: number): void {
    if (isEmpty(cells, cell) || this.nulls?.has(cells, cell)) this.missing = true;
    else if (this.family !== 'text' && !this.addValue(cells, cell)) {
      if (this.family !== 'none') this.odd = sighting(cells, cell);
      this.family = 'text';
    }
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

  private addValue(cells: Cells, cell: number): boolean {
    const start = trimmedStart(cells, cell);
    if (start === cells.ends[cell]) {
      this.blank = true;
      return true;
    }
    const { bytes } = cells;
    const end = trimmedEnd(cells, cell);
    const { family } = this;
    const numeral = (family === 'number' || family === 'none') && readNumeral(bytes, start, end);
    if (numeral) return this.addNumeral(numeral, cells, cell);
    const moment = (family === 'moment' || family === 'none') && readMoment(bytes, start, end);
    if (moment) return this.addMoment(moment, cells, cell);
    if ((family !== 'bool' && family !== 'none') || readBool(bytes, start, end) === null) return false;
    this.family = 'bool';
    return true;
  }

  private addNumeral(numeral: Numeral, cells: Cells, cell: number): boolean {
    if (!(this.open.decimal & numeral.marks)) return false;
    this.family = 'number';
    this.open.decimal &= numeral.marks;
    this.traitsOfAny |= numeral.traits;
    this.traitsOfAll &= numeral.traits;
    this.negative ||= numeral.digits < 0;
    this.lostInFloat ||= !survivesAsFloat(numeral);
    if (numeral.twoWay) {
      this.twoWayMarks |= numeral.twoWay;
      this.twoWay ??= sighting(cells, cell);
    } else if (numeral.scale > this.scale) this.scale = numeral.scale;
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
  if (filled.length === 0) return profiles.some((profile) => profile.blank) ? 'text' : 'none';
  const { family } = filled[0];
  if (filled.some((profile) => profile.family !== family)) return 'text';
  return family === 'number' && !areQuantities(filled) ? 'text' : family;
}

/** False for numbers that are better kept as they are written. */
function areQuantities(profiles: readonly Profile[]): boolean {
  const traits = profiles.reduce((all, profile) => all | profile.traitsOfAny, 0);
  if (traits & LOSSY || profiles.every((profile) => profile.traitsOfAll & CODE_LIKE)) return false;
  if (traits & PLUS && !profiles.some((profile) => profile.negative || profile.scale > 0 || profile.twoWay))
    return false;
  return !(traits & EXPONENT && profiles.some((profile) => profile.lostInFloat));
}

/** The first type that holds every value. Each profile with a two-way cell must have its choice. */
export function inferType(profiles: readonly Profile[]): Type {
  const family = familyOf(profiles);
  if (family === 'none') return NULL;
  const missing = profiles.some((profile) => profile.missing || (profile.blank && family !== 'text'));
  return nullable(presentType(family, profiles), missing);
}

function presentType(family: Family, profiles: readonly Profile[]): Type {
  if (family === 'bool') return BOOL;
  if (family === 'moment') return profiles.some((profile) => profile.timeOfDay) ? TIMESTAMP : DATE;
  if (family !== 'number') return STRING;
  if (profiles.some((profile) => profile.traitsOfAny & EXPONENT)) return FLOAT;
  const scale = profiles.reduce(
    (most, profile) => Math.max(most, profile.scale, profile.twoWayMarks & profile.chosen ? 3 : 0),
    0,
  );
  return scale === 0 ? INT : decimal(scale);
}
