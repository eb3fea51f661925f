// Which columns of a derivation's levels feed a figure, and which of their totals say something about it.
import { type ColumnSource, columnOrigins, summedOrigins } from '../../../core/lineage/columns.ts';
import type { Derivation } from '../../../core/lineage/derivation.ts';
import { isNumber } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { decimal, type Type } from '../../../core/typed/type.ts';
import { multiplyDecimal } from '../../../core/values/decimal.ts';
import { tick } from '../../../core/values/limits.ts';
import type { Value } from '../../../core/values/value.ts';
import { columnTypes, isSpread } from '../rows/layout.ts';
import { Figure, Tally } from '../rows/tally.ts';
import type { DerivationLevel, Total, TraceRequest } from './protocol.ts';

export type Account = Pick<DerivationLevel, 'feeds' | 'totals'>;

/**
 * A total is given only if the figure adds that column up, or if it equals the figure. So none is given of the prices
 * under `sum (qty * price)`, of the values under a `max`, or of a group's key.
 */
export function accountFor(expr: Expr, root: Derivation, column: number, { isSummed = false, token }: TraceRequest) {
  if (column < 0) return (): Account => ({ feeds: [], totals: [] });
  const ofFigure = <T>(all: readonly T[]) => (isSpread(root.type) ? [all[column]] : all);
  const sources = ofFigure(columnOrigins(expr)).flatMap((origin) => origin.sources);
  const summed = ofFigure(summedOrigins(expr, isSummed)).flat();
  const isNumeric = isNumber(columnTypes(root.type)[column]);
  const figure = isNumeric && (isSummed ? sumOf(root, column) : token ? figureAt(root, 0, column) : null);

  return (level: Derivation): Account => {
    const feeds = level === root ? [column] : positionsIn(level, sources);
    if (!figure || level.rows.length < 2 || (level === root && !isSummed)) return { feeds, totals: [] };
    const added = level === root ? feeds : positionsIn(level, summed);
    const numbers = feeds.filter((i) => isNumber(columnTypes(level.type)[i]));
    const totalOf = (columns: number[], sum: Figure): Total => ({
      columns,
      text: sum.text,
      isFigure: sum.equals(figure),
    });
    const totals = numbers
      .map((i) => totalOf([i], sumOf(level, i)))
      .filter(({ columns, isFigure }) => isFigure || added.includes(columns[0]));
    if (totals.length > 0 || numbers.length !== 2) return { feeds, totals };
    const isProduct = sumOfProducts(level, numbers).equals(figure);
    return { feeds, totals: isProduct ? [totalOf(numbers, figure)] : [] };
  };
}

function positionsIn({ kind, name, type }: Derivation, sources: readonly ColumnSource[]): number[] {
  const own = sources.filter((it) => it.kind === kind && it.name === name).map((it) => it.column);
  if (!isSpread(type)) return own.length > 0 ? [0] : [];
  return [...type.fields.keys()].filter((i) => own.includes(type.names?.[i] ?? `column${i + 1}`));
}

function cellOf(row: Value, type: Type, column: number): Value {
  return isSpread(type) ? (row as readonly Value[])[column] : row;
}

function figureAt({ rows, type }: Derivation, row: number, column: number): Figure {
  return new Figure(cellOf(rows[row], type, column), columnTypes(type)[column]);
}

function sumOf({ rows, type }: Derivation, column: number): Figure {
  const tally = new Tally(columnTypes(type)[column]);
  for (const row of rows) {
    tick();
    tally.add(cellOf(row, type, column));
  }
  return tally.sum;
}

function sumOfProducts(level: Derivation, columns: readonly number[]): Figure {
  const tally = new Tally(decimal(null));
  for (const row of level.rows.keys()) {
    tick();
    const [a, b] = columns.map((column) => figureAt(level, row, column).decimal);
    tally.add(a && b && multiplyDecimal(a, b));
  }
  return tally.sum;
}
