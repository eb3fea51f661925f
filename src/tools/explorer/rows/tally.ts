import { showCell } from '../../../core/conversions/show.ts';
import { FLOAT, fixedScale, type Type } from '../../../core/typed/type.ts';
import {
  addDecimal,
  decimalToFloat,
  divideDecimal,
  exactToDecimal,
  floatToDecimal,
} from '../../../core/values/decimal.ts';
import { addExact } from '../../../core/values/exact.ts';
import { FloatSum } from '../../../core/values/float-sum.ts';
import { type BigDecimal, compare, type Exact, type Value } from '../../../core/values/value.ts';

/** A number of any type, or null. */
export class Figure {
  constructor(
    readonly value: Value,
    readonly type: Type,
  ) {}

  get text(): string {
    return showCell(this.value, this.type);
  }

  get decimal(): BigDecimal | null {
    const { value, type } = this;
    if (value === null) return null;
    if (type.kind === 'float') return floatToDecimal(value as number);
    const scale = fixedScale(type);
    return scale === null ? (value as BigDecimal) : exactToDecimal(value as Exact, scale);
  }

  get double(): number | null {
    const { decimal } = this;
    const double = decimal && decimalToFloat(decimal);
    return Number.isFinite(double) ? double : null;
  }

  equals(other: Figure): boolean {
    return this.value !== null && compare(this.decimal, other.decimal) === 0;
  }
}

/** Aggregates numbers of one type just as the language does: exactly, and skipping nulls. */
export class Tally {
  rows = 0;
  nulls = 0;
  private least: Value = null;
  private greatest: Value = null;
  private total: Exact | BigDecimal | FloatSum;

  constructor(private readonly type: Type) {
    this.total = type.kind === 'float' ? new FloatSum() : fixedScale(type) === null ? exactToDecimal(0, 0) : 0;
  }

  add(value: Value): void {
    this.rows++;
    if (value === null) return void this.nulls++;
    if (this.least === null || compare(value, this.least) < 0) this.least = value;
    if (this.greatest === null || compare(value, this.greatest) > 0) this.greatest = value;
    const { total } = this;
    if (total instanceof FloatSum) total.add(value as number, 1);
    else if (typeof total === 'object') this.total = addDecimal(total, value as BigDecimal);
    else this.total = addExact(total, value as Exact);
  }

  get sum(): Figure {
    return new Figure(this.total instanceof FloatSum ? this.total.value() : this.total, this.type);
  }

  get avg(): Figure {
    const { sum } = this;
    const count = this.rows - this.nulls;
    if (count === 0 || sum.value === null) return new Figure(null, FLOAT);
    if (this.type.kind === 'float') return new Figure((sum.value as number) / count, FLOAT);
    return new Figure(divideDecimal(sum.decimal as BigDecimal, exactToDecimal(count, 0)), FLOAT);
  }

  get min(): Figure {
    return new Figure(this.least, this.type);
  }

  get max(): Figure {
    return new Figure(this.greatest, this.type);
  }
}
