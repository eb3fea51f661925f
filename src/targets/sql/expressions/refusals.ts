import type { PrimitiveName } from '../../../core/typed/primitives.ts';
import { operationsOn } from '../../../engine/explain/costs.ts';
import { computedBy, type DerivedNode, type Node } from '../../../plan/algebra/node.ts';
import { isCall, type Loop, type Scalar, subterms } from '../../../plan/algebra/scalar.ts';
import { freeDecimal } from '../dialects/common.ts';
import { untranslatable } from '../untranslatable.ts';

/** What a script calls the primitives that have another name. */
const KNOWN_AS: Partial<Record<PrimitiveName | Loop, string>> = {
  filterMap: 'map',
  flatMap: 'flatten',
  sorted: 'order by',
  append: '++',
  appendBags: '++',
  difference: '--',
  valuesAround: 'quantile',
  orderBy: 'order by',
  sumExact: 'sum',
  sumFloat: 'sum',
};

const readsPlaces = (scalar: Scalar) => isCall(scalar, 'zip', 'windows');

export function refusalOfGenerator(source: Scalar): Error {
  const cause = [...subterms([source])].find((it) => readsPlaces(it) || (it.op === 'loop' && it.loop === 'expand'));
  if (cause) return refusalOf(cause);
  return untranslatable(
    'a generator over a collection that is one value',
    'in SQL, a generator reads a query, a list that is written out, or a `range`',
  );
}

export function refusalOf(scalar: Scalar): Error {
  if ([...subterms([scalar])].some(readsPlaces))
    return untranslatable(
      '`windows`, `indexed`, `zip` or the like, on a list that is one value,',
      'in SQL, they read the sorted rows of a query',
    );
  const source = [...subterms([scalar])].find((it) => isCall(it, 'split', 'extractAll', 'jsonItems', 'range'));
  if (source && source !== scalar) return refusalOf(source);
  if (scalar.op === 'loop' && (scalar.loop === 'fold' || scalar.loop === 'scan')) {
    const hint = 'in SQL, a fold or a scan adds, counts, tests or finds an extreme';
    return untranslatable(`this \`${scalar.loop}\``, hint);
  }
  if (scalar.op === 'loop' && scalar.loop === 'expand') return untranslatable('this `expand` or `closure`');
  if (scalar.op !== 'call')
    return untranslatable(
      'a collection that is used as one value',
      'in SQL, a collection is read by a generator or an aggregate',
    );
  if (isCall(scalar, 'roundedDivideDecimal'))
    return untranslatable(
      '`divide` on a `Float`, or on a `Decimal` of no fixed scale,',
      'give both numbers a scale that holds their digits, as in `divide 2 (round 6 a) (round 6 b)`',
    );
  if (isCall(scalar, 'floatToDecimal') || scalar.args.some((arg) => isCall(arg, 'floatToDecimal')))
    return untranslatable('`toDecimal` of a `Float`', 'keep it a `Float`, which `round` takes too');
  if (isCall(scalar, 'textToDecimal', 'exactToDecimal'))
    return untranslatable('`toDecimal`', 'give its result a scale, as in `round 2 (toDecimal text)`');
  if (isCall(scalar, 'valuesAround')) return untranslatable('`median` or `quantile` as it is used here');
  if (scalar.primitive.includes('Decimal')) return freeDecimal();
  return untranslatable(`\`${KNOWN_AS[scalar.primitive] ?? scalar.primitive}\` as it is used here`);
}

/** Refuses a node that gathers a query's rows into one value. `readers` tell which operation to name for that. */
export function refuseGathering(node: Node, readers: readonly DerivedNode[]): void {
  if (computedBy(node).every(({ kind }) => kind !== 'collect')) return;
  const [operation] = operationsOn(node as DerivedNode, readers) as (PrimitiveName | Loop)[];
  throw untranslatable(
    operation ? `\`${KNOWN_AS[operation] ?? operation}\` on the rows of a query` : 'a query that is used as one value',
    'it needs them all at once; `explain` lists such places under "Costs beyond the change"',
  );
}
