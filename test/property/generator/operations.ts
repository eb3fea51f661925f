import {
  DATE,
  decimal,
  FLOAT,
  fixedScale,
  INT,
  nullable,
  STRING,
  TIMESTAMP,
  type Type,
} from '../../../src/core/typed/type.ts';
import { type Expression, typed } from './code.ts';
import type { Scope } from './scope.ts';
import { fits, isNumber, isTime, meeting, productType, strictIn } from './types.ts';
import { scalar } from './values.ts';

/** An operator or a function on single values, aimed at `wanted`; the caller checks that it fits. */
export function operation(scope: Scope, wanted: Type): Expression | undefined {
  if (scope.random.chance(0.1)) {
    const [a, b] = [scalar(scope, wanted), scalar(scope, wanted)];
    const type = nullable(meeting(a.type, b.type), a.type.nullable && b.type.nullable);
    return typed(type)`${scope.random.pick(['lesser', 'greater'])} ${a} ${b}`;
  }
  if (isNumber(wanted)) return onNumbers(scope, wanted);
  if (isTime(wanted)) return onTimes(scope, wanted);
  return wanted.kind === 'string' ? onStrings(scope) : undefined;
}

/** `name` applied to one operand of type `from`, null when that is. */
function applied(scope: Scope, name: string, from: Type, result: Type): Expression {
  const operand = scalar(scope, from);
  return typed(strictIn(result, operand))`${name} ${operand}`;
}

/** A whole number from -3 to 3 that depends on the data. */
export function smallInt(scope: Scope): Expression {
  return typed(INT)`${typed(nullable(INT))`${scalar(scope, INT)} mod 4`} ?? 1`;
}

function onNumbers(scope: Scope, wanted: Type): Expression {
  const { random } = scope;
  const a = scalar(scope, wanted);
  const binary = (operator: string, from: Type, result: (b: Type) => Type) => {
    const b = scalar(scope, from);
    // Floats overflow to null.
    const type = result(b.type);
    return typed(type.kind === 'float' ? nullable(type) : type)`${a} ${operator} ${b}`;
  };
  return random.produce<Expression>([
    [5, () => binary(random.pick(['+', '-']), wanted, (b) => meeting(a.type, b))],
    [3, () => binary('*', fixedScale(wanted) === null ? wanted : INT, (b) => productType(a.type, b))],
    [a.type.kind === 'int' ? 3 : 0, () => binary(random.pick(['div', 'mod']), INT, () => nullable(INT))],
    [wanted.kind === 'float' ? 3 : 0, () => binary('/', FLOAT, () => FLOAT)],
    [1, () => typed(a.type)`${random.pick(['-', 'abs '])}${a}`],
    [1, () => applied(scope, random.pick(['floor', 'ceil', 'round 0']), FLOAT, INT)],
    [fits(decimal(1), wanted) ? 1 : 0, () => applied(scope, 'round 1', FLOAT, decimal(1))],
    [1, () => applied(scope, 'length', STRING, INT)],
    [1, () => applied(scope, 'toInt', STRING, nullable(INT))],
    [
      1,
      () =>
        applied(scope, random.pick(['year', 'month', 'weekday', "monthsBetween (date '2024-01-31')"]), TIMESTAMP, INT),
    ],
  ]);
}

function extraction(scope: Scope): Expression {
  const text = scalar(scope, STRING);
  const document = typed(strictIn(STRING, text))`'{"a": [1.50, "' ++ ${text} ++ '"]}'`;
  return scope.random.produce<Expression>([
    [
      2,
      () =>
        typed(
          strictIn(STRING, text),
        )`${scope.random.pick(['md5', 'sha256', "replaceMatches '([ab])' '$1$1'"])} ${text}`,
    ],
    [1, () => typed(nullable(STRING))`extract '[b-z]+' ${text}`],
    [1, () => typed(nullable(STRING))`head (extractAll '\\w' ${text})`],
    [1, () => typed(nullable(STRING))`toString (matches '^a|c$' ${text})`],
    [1, () => typed(nullable(STRING))`jsonText 'a[1]' ${document}`],
    [1, () => typed(nullable(STRING))`last (jsonItems 'a' ${document})`],
  ]);
}

function onStrings(scope: Scope): Expression {
  const { random } = scope;
  if (random.chance(0.15)) return extraction(scope);
  if (random.chance(0.3)) return applied(scope, random.pick(['upper', 'substring 1 1']), STRING, STRING);
  if (random.chance(0.3)) return applied(scope, 'toString', random.pick([INT, DATE, FLOAT]), STRING);
  if (random.chance(0.1)) return applied(scope, "formatDate '%a %j %b %y %I%p'", TIMESTAMP, STRING);
  const [a, b] = [scalar(scope, STRING), scalar(scope, STRING)];
  return typed(strictIn(STRING, a, b))`${a} ++ ${b}`;
}

function onTimes(scope: Scope, wanted: Type): Expression {
  const { random } = scope;
  if (random.chance(0.4)) return applied(scope, `startOf '${random.pick(['day', 'month'])}'`, TIMESTAMP, DATE);
  if (wanted.kind === 'timestamp' && random.chance(0.25)) {
    const name = `${random.pick(['toZone', 'fromZone'])} '${random.pick(['America/New_York', 'Asia/Kolkata'])}'`;
    return applied(scope, name, TIMESTAMP, nullable(TIMESTAMP));
  }
  const from = scalar(scope, wanted);
  return typed(nullable(from.type))`${random.pick(['addDays', 'addMonths'])} ${smallInt(scope)} ${from}`;
}
