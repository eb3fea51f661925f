// Adds up the numbers of sampled rows, and compares a row with those sums.
import { COMMA, POINT, scaleWith } from '../../../core/values/numeral.ts';
import { numeralIn } from '../cells/numeral.ts';
import type { SampleRow } from './sample.ts';
import { hasTotalLabel } from './total-labels.ts';

/** The share by which rounded parts may miss their total. */
const MOST_ROUNDING = 0.005;
const MOST_TELLING_TERMS = 3;
const MILLIONTHS = 1e6;

/** The row's numbers, but for one that only counts the rows, since 3 is also the sum of 1 and 2. */
export function summedPositions(row: SampleRow, body: readonly SampleRow[]): number[] {
  const above = body.filter(({ line }) => line < row.line).slice(-2);
  const countsOn = (i: number) =>
    above.length > 0 && above.every(({ texts }, j) => Number(texts[i]) + above.length - j === Number(row.texts[i]));
  return [...row.kinds.keys()].filter((i) => row.kinds[i] === 'number' && !(i === 0 && countsOn(i)));
}

function nonZeroPositions(row: SampleRow, body: readonly SampleRow[]): number[] {
  return summedPositions(row, body).filter((position) => amountsIn(row.texts[position])[0].value !== 0);
}

/** What is known of the numbers in one column, under one decimal mark. */
interface Column {
  sum: number;
  least: number;
  most: number;
  count: number;
  /** How many are not zero. */
  terms: number;
  /** Their greatest common divisor, in millionths. */
  step: number;
}

const noNumbers = (): Column => ({ sum: 0, least: Infinity, most: -Infinity, count: 0, terms: 0, step: 0 });

/** The sums of some columns. The decimal mark may not be known yet, so each is kept under both. */
export class Sums {
  private readonly columns: Map<number, Column[]>;
  count = 0;

  /** `body` is the sample that the rows to be compared are in. */
  constructor(
    positions: readonly number[],
    private readonly body: readonly SampleRow[],
    rows: readonly SampleRow[] = [],
  ) {
    this.columns = new Map(positions.map((position) => [position, [noNumbers(), noNumbers()]]));
    for (const row of rows) this.add(row);
  }

  add({ texts }: SampleRow): void {
    this.count++;
    for (const [position, readings] of this.columns) {
      for (const [i, { value }] of amountsIn(texts[position] ?? '').entries()) {
        const column = readings[i];
        column.sum += value;
        column.least = Math.min(column.least, value);
        column.most = Math.max(column.most, value);
        column.count++;
        if (value !== 0) column.terms++;
        column.step = commonDivisor(Math.round(Math.abs(value) * MILLIONTHS), column.step);
      }
    }
  }

  /**
   * 0 unless the row has these sums, and otherwise the more, the less that is likely to be chance: it counts the digits
   * that agree, and the first few terms. Under a word for total one sum is enough, since other columns may have means.
   * Without it, half must be sums. `times` is how often each part has been added, alone and in subtotals.
   */
  evidenceIn(row: SampleRow, times = 1): number {
    const isSum = ({ value, unit }: Amount, { sum }: Column) =>
      Math.abs(value - sum / times) <=
      Math.min((unit * this.count) / 2, MOST_ROUNDING * Math.abs(value)) + 1e-9 * Math.abs(value) + 1e-9;
    const positions = summedPositions(row, this.body);
    const telling = nonZeroPositions(row, this.body);
    const isLabelled = hasTotalLabel(row);
    const sums = this.where(row, telling.length > 0 || !isLabelled ? telling : positions, isSum);
    const isNumbered = positions.length < row.kinds.filter((kind) => kind === 'number').length;
    if (sums.length === 0) return 0;
    if (!isLabelled && (2 * sums.length < telling.length || (isNumbered && this.count < 3))) return 0;
    // A number that only repeats another tells little.
    const added = sums.filter((position) => this.termsAt(position) > times);
    const digits = new Set(added.map((position) => this.tellingDigits(row, position)));
    const terms = Math.max(1, ...added.map((position) => Math.floor(this.termsAt(position) / times)));
    return [...digits].join('').length + Math.min(terms, MOST_TELLING_TERMS);
  }

  /** 0 unless half of the row's numbers are the means, and otherwise how many rows it could have been within the range of the others. */
  oddsOfMeansIn(row: SampleRow): number {
    const isMean = ({ value, unit }: Amount, { sum, count }: Column) =>
      count > 1 &&
      Math.abs(value - sum / count) <=
        Math.max(unit / 2, Math.min(unit, MOST_ROUNDING * Math.abs(value))) + 1e-9 * Math.abs(value);
    const positions = nonZeroPositions(row, this.body);
    const means = this.where(row, positions, isMean);
    if (means.length === 0 || 2 * means.length < positions.length) return 0;
    return means.reduce((odds, position) => {
      const amounts = amountsIn(row.texts[position]);
      const readings = this.readingsAt(position);
      const mark = amounts.findIndex((amount, i) => isMean(amount, readings[i]));
      return odds * (1 + (readings[mark].most - readings[mark].least) / amounts[mark].unit);
    }, 1);
  }

  /** Whether one of the row's numbers is too large to be just the largest so far, or the next year: it has room for both extremes. */
  areDwarfedBy(row: SampleRow): boolean {
    const dwarfs = ({ value }: Amount, { least, most, terms }: Column) =>
      terms > 1 && Math.abs(value) > Math.max(most, -least) && Math.abs(value) >= Math.abs(least) + Math.abs(most);
    return this.where(row, summedPositions(row, this.body), dwarfs).length > 0;
  }

  /** Whether one of the row's numbers is at least as far from zero as each that has been added in its column. */
  areOutweighedBy(row: SampleRow): boolean {
    const outweighs = ({ value }: Amount, { least, most, terms }: Column) =>
      terms > 1 && Math.abs(value) >= Math.max(most, -least);
    return this.where(row, summedPositions(row, this.body), outweighs).length > 0;
  }

  /** Whether further rows that are like those so far, all of one sign, could bring half of the sums to the row's numbers. */
  mayGrowTo(row: SampleRow, times = 1): boolean {
    const hasRoom = ({ value }: Amount, { sum, least, most }: Column) =>
      least < 0 !== most > 0 && Math.abs(sum) <= times * (1 + MOST_ROUNDING) * Math.abs(value);
    const positions = nonZeroPositions(row, this.body);
    return positions.length > 0 && 2 * this.where(row, positions, hasRoom).length >= positions.length;
  }

  /** Whether every sum is already beyond the row's number, and of terms that all have one sign. */
  haveOutgrown(row: SampleRow, times = 1): boolean {
    const isOpen = ({ value }: Amount, { sum, least, most }: Column) =>
      (least < 0 && most > 0) || Math.abs(sum) <= times * (1 + MOST_ROUNDING) * Math.abs(value);
    const telling = nonZeroPositions(row, this.body);
    return this.where(row, telling.length > 0 ? telling : summedPositions(row, this.body), isOpen).length === 0;
  }

  /** The sum of such a column may be anything, however many of its rows have been added. */
  get haveBothSigns(): boolean {
    return [...this.columns.values()].some(([{ least, most }]) => least < 0 && most > 0);
  }

  private termsAt(position: number): number {
    return this.readingsAt(position)[0].terms;
  }

  private readingsAt(position: number): Column[] {
    return this.columns.get(position) ?? [noNumbers(), noNumbers()];
  }

  /** Where every amount is a multiple of 19.99, it is no more remarkable that 59.97 is a sum than that 3 is. */
  private tellingDigits({ texts }: SampleRow, position: number): string {
    const [[{ value }], [{ step }]] = [amountsIn(texts[position]), this.readingsAt(position)];
    return String(Math.round((Math.abs(value) * MILLIONTHS) / (step || 1))).replace(/0+$/, '');
  }

  /** The positions at which the row's number passes the test, under either decimal mark. */
  private where(row: SampleRow, positions: readonly number[], test: (own: Amount, column: Column) => boolean) {
    return positions.filter((position) =>
      amountsIn(row.texts[position]).some((amount, i) => test(amount, this.readingsAt(position)[i])),
    );
  }
}

function commonDivisor(a: number, b: number): number {
  return b ? commonDivisor(b, a % b) : a;
}

interface Amount {
  readonly value: number;
  /** The worth of its last digit. */
  readonly unit: number;
}

/** The number as read with a decimal point, and as read with a decimal comma. Empty for any other text. */
function amountsIn(text: string): Amount[] {
  const numeral = numeralIn(text);
  if (!numeral) return [];
  return [POINT, COMMA].map((mark) => {
    const unit = 10 ** -scaleWith(numeral, mark);
    return { value: Number(numeral.digits) * unit, unit };
  });
}
