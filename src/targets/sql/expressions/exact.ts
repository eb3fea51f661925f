// Arithmetic on `Int` and `Decimal(s)`. The algebra works on digits, and SQL on numbers that have their point.
import { decimal, FLOAT, fixedScale, INT, STRING, type Type } from '../../../core/typed/type.ts';
import { powerOfTen } from '../../../core/values/exact.ts';
import { isConstant, type Scalar } from '../../../plan/algebra/scalar.ts';
import type { Operand, Translation, Translations, Writer } from './writer.ts';
import { literal } from './writer.ts';

const scaleOf = ({ type }: { type: Type }) => fixedScale(type) as number;

/** An Int stands for a `Decimal(0)` as it is, but has fewer digits in SQL. */
function widened(writer: Writer, operand: Operand, type: Type): string {
  return operand.type.kind === type.kind ? operand.sql : writer.cast(operand.sql, type);
}

const additive =
  (sign: string): Translation =>
  (writer, [a, b], type) =>
    `(${widened(writer, a, type)} ${sign} ${widened(writer, b, type)})`;

/** If a product only gives one factor more decimal places, gives that factor. The power of ten need not fit an Int. */
export function widenedBy(factors: readonly Scalar[], type: Type): Scalar | undefined {
  return factors.find((it, i) => {
    const places = scaleOf({ type }) - scaleOf(it);
    return places >= 0 && isConstant(factors[1 - i], powerOfTen(places));
  });
}

/** A constant factor may also move the point: 150 that turns an Int into a `Decimal(2)` is 1.50. */
const multiply: Translation = (writer, [a, b], type) => {
  const [factor, other] = b.constant === undefined ? [a, b] : [b, a];
  const scale = scaleOf({ type }) - scaleOf(other);
  // An engine gives the product of an Int and a short literal too few digits.
  const typed = (it: Operand) =>
    it.type.kind === 'int' && type.kind !== 'int' && it.constant === undefined
      ? writer.cast(it.sql, decimal(0))
      : it.sql;
  // Refuses a product that has more places than SQL has digits.
  writer.dialect.type(type);
  if (scale !== scaleOf(factor))
    return `(${typed(other)} * ${literal(writer, factor.constant ?? null, decimal(scale))})`;
  return `(${typed(a)} * ${typed(b)})`;
};

/** SQL for the number's digits as a whole number. Removing the point from its text overflows later than multiplying. */
function digitsOf(writer: Writer, { sql, type, constant }: Operand): string {
  const { wide } = writer.dialect.templates;
  if (constant !== undefined) return `cast('${constant}' as ${wide})`;
  return `cast(${fixedScale(type) === 0 ? sql : `replace(${writer.cast(sql, STRING)}, '.', '')`} as ${wide})`;
}

const [TWO_TO_53, TWO_TO_106] = [2n ** 53n, 2n ** 106n];

/**
 * Doubles divide whole numbers of up to 53 bits with one rounding. Of larger ones, the quotient is corrected by the
 * remainder, which is exact when each number is taken as a double and a rest, and each factor as two halves.
 */
function nearestQuotient(writer: Writer, a: string, b: string): string {
  const float = (sql: string) => writer.cast(sql, FLOAT);
  const rest = (x: string) =>
    `${float(`${x} - ${x} % ${TWO_TO_106}`)} - ${float(x)} + ${float(`${x} % ${TWO_TO_106} - ${x} % ${TWO_TO_53}`)} + ${float(`${x} % ${TWO_TO_53}`)}`;
  const half = (x: string) => `${x} * 134217729 - (${x} * 134217729 - ${x})`;
  const quotient = `${float(a)} / ${float(b)}`;
  const corrected = writer.named([a, b], ([top, bottom]) =>
    writer.named([float(top), float(bottom), rest(top), rest(bottom)], ([x, y, xRest, yRest]) =>
      writer.named([`${x} / ${y}`, half(`(${x} / ${y})`), half(y)], ([q, qHalf, yHalf]) => {
        const [qLow, yLow] = [`(${q} - ${qHalf})`, `(${y} - ${yHalf})`];
        const lost = `${qHalf} * ${yHalf} - ${q} * ${y} + ${qHalf} * ${yLow} + ${qLow} * ${yHalf} + ${qLow} * ${yLow}`;
        return `${q} + (${x} - ${q} * ${y} - (${lost}) + ${xRest} - ${q} * ${yRest}) / ${y}`;
      }),
    ),
  );
  return `case when ${b} = 0 then null when abs(${a}) <= ${TWO_TO_53} and abs(${b}) <= ${TWO_TO_53} then ${quotient} + 0 else ${corrected} end`;
}

const divide: Translation = (writer, operands) =>
  writer.dialect.templates.divideExact
    ? writer.use('divideExact', ...operands.map(({ sql }) => sql))
    : writer.shared(
        operands.map((it) => digitsOf(writer, it)),
        ([a, b]) => nearestQuotient(writer, a, b),
      );

/** Half of the divisor is added away from zero, and what is then left over is dropped. */
const roundedDivide: Translation = (writer, [a, b], type) => {
  const places = scaleOf({ type });
  const digits = writer.shared([digitsOf(writer, a), `nullif(${digitsOf(writer, b)}, 0)`], ([top, bottom]) => {
    const sign = `case when ${top} < 0 then -1 else 1 end`;
    const doubled = `(${top} * ${2n * 10n ** BigInt(places)} + ${sign} * abs(${bottom}))`;
    return writer.use('wideQuotient', `(${doubled} - ${doubled} % (${bottom} * 2))`, `(${bottom} * 2)`);
  });
  return places === 0
    ? writer.cast(digits, type)
    : `(${writer.cast(digits, decimal(0))} * ${literal(writer, 1, type)})`;
};

const isSafeDivisor = ({ constant }: Operand) => constant !== undefined && constant !== 0 && constant !== -1;

export const EXACT: Translations = {
  addExact: additive('+'),
  subtractExact: additive('-'),
  multiplyExact: multiply,
  negateExact: (_, [x]) => `(-${x.sql})`,
  absExact: (_, [x]) => `abs(${x.sql})`,
  divideExact: divide,
  roundedDivideExact: roundedDivide,
  div: (writer, [a, b]) => writer.use('wholeQuotient', a.sql, isSafeDivisor(b) ? b.sql : `nullif(${b.sql}, 0)`),
  mod: (writer, [a, b]) => (isSafeDivisor(b) ? `(${a.sql} % ${b.sql})` : writer.use('mod', a.sql, b.sql)),
  truncateExact: (writer, [x]) => writer.cast(writer.use('truncated', x.sql), INT),
  floorExact: (writer, [x]) => writer.cast(`floor(${x.sql})`, INT),
  ceilExact: (writer, [x]) => writer.cast(`ceil(${x.sql})`, INT),
  roundExact: (writer, [x], type) =>
    writer.cast(scaleOf({ type }) < scaleOf(x) ? `round(${x.sql}, ${scaleOf({ type })})` : x.sql, type),
  exactToFloat: (writer, [x]) =>
    x.type.kind === 'int' ? writer.cast(x.sql, FLOAT) : writer.use('decimalToFloat', x.sql),
  exactToString: (writer, [x]) => writer.cast(x.sql, STRING),
};
