import { FLOAT, INT, nullable, STRING, type Type } from '../../../src/core/typed/type.ts';
import { type Expression, text, typed } from './code.ts';
import { listOf, source } from './collections.ts';
import { deeper, lambdaOver, type Scope } from './scope.ts';
import { elementOf, isNumber, numberType } from './types.ts';
import { value } from './values.ts';

/** A library function that makes one value of `element`s, with the type of that value. */
export function aggregator({ random }: Scope, element: Type): { name: string; result: Type } {
  const numeric = isNumber(element) ? 1 : 0;
  return random.weighted([
    [2, { name: random.pick(['count', 'size']), result: INT }],
    [3, { name: random.pick(['min', 'max']), result: nullable(element) }],
    [4 * numeric, { name: 'sum', result: sumType(element) }],
    [
      3 * numeric,
      { name: random.pick(['avg', 'median', quantile(random), 'variance', 'stddev']), result: nullable(FLOAT) },
    ],
  ]);
}

/** SQL has only these quantiles of `Float`s. */
function quantile(random: Scope['random']): string {
  return `quantile ${random.pick(random.fitsSql ? ['0', '0.5', '1'] : ['0', '0.25', '0.5', '0.9', '1'])}`;
}

/** Only a sum of `Float`s can be null, by overflow. */
export function sumType(element: Type): Type {
  return nullable(element, element.kind === 'float');
}

/** One value of a collection, aimed at `wanted`; the caller checks that it fits. */
export function aggregate(scope: Scope, wanted: Type): Expression {
  const { random } = scope;
  const numeric = isNumber(wanted) ? 1 : 0;
  const over = (element: Type | undefined, name: string, result: (element: Type) => Type) => {
    const xs = source(scope, element);
    return typed(result(elementOf(xs.type)))`${name} ${xs}`;
  };
  const statistic = () => random.pick(['avg', 'avg', 'median', quantile(random), 'variance', 'stddev']);
  return random.produce<Expression>([
    [4 * numeric, () => over(undefined, random.pick(['count', 'size']), () => INT)],
    [6 * numeric, () => over(wanted, 'sum', sumType)],
    [wanted.kind === 'float' ? 8 : 0, () => over(numberType(random), statistic(), () => nullable(FLOAT))],
    [wanted.kind === 'string' ? 1 : 0, () => over(STRING, "join ','", () => STRING)],
    [5, () => chosenElement(scope, wanted)],
    [1, () => fieldOfChosen(scope, wanted)],
  ]);
}

/** The least, greatest, first or last element of a collection. */
export function chosenElement(scope: Scope, element?: Type): Expression {
  const { random } = scope;
  const name = random.pick(['min', 'max', 'min', 'max', 'min', 'max', 'head', 'head', 'minBy', 'maxBy', 'last']);
  const xs = name === 'last' ? listOf(deeper(scope), element) : source(scope, element);
  const chosen = typed(nullable(elementOf(xs.type)));
  return name.endsWith('By') ? chosen`${name} ${lambdaOver(scope, xs, value).code} ${xs}` : chosen`${name} ${xs}`;
}

function fieldOfChosen(scope: Scope, wanted: Type): Expression | undefined {
  const chosen = chosenElement(scope);
  if (chosen.type.kind !== 'struct' || !chosen.type.names) return undefined;
  const position = chosen.type.fields.findIndex((field) => field.kind === wanted.kind);
  if (position < 0) return undefined;
  return { ...text`(${chosen}).${chosen.type.names[position]}`, type: nullable(chosen.type.fields[position]) };
}
