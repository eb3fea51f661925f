import type { PrimitiveName } from '../../core/primitives.ts';
import { isCall, type Scalar } from '../../plan/algebra/scalar.ts';
import { freeDecimal } from '../dialects/common.ts';
import { untranslatable } from '../untranslatable.ts';

/** What a script calls the primitives that have another name. */
const KNOWN_AS: Partial<Record<PrimitiveName, string>> = {
  append: '++',
  appendBags: '++',
  difference: '--',
  middles: 'median',
  orderBy: 'order by',
  sumExact: 'sum',
  sumFloat: 'sum',
};

/** Why a scalar has no SQL. */
export function refusalOf(scalar: Scalar): Error {
  const [list] = scalar.args;
  const readsList = scalar.op === 'loop' || isCall(scalar, 'head', 'reverse');
  if (readsList && isCall(list, 'split', 'range', 'zip', 'closure')) return refusalOf(list);
  if (scalar.op === 'loop' && (scalar.loop === 'fold' || scalar.loop === 'scan')) {
    const hint = 'in SQL, a fold adds, counts, tests or finds an extreme; `indexed`, `ranked` and `running` are scans';
    return untranslatable(`this \`${scalar.loop}\``, hint);
  }
  if (scalar.op === 'loop' && scalar.loop !== 'sorted' && scalar.args[0].op !== 'lambda')
    return refusalOf(scalar.args[0]);
  if (scalar.op !== 'call')
    return untranslatable(
      'a collection that is used as one value',
      'in SQL, a collection is read by a generator or an aggregate',
    );
  if (scalar.primitive.includes('Decimal')) return freeDecimal();
  return untranslatable(`\`${KNOWN_AS[scalar.primitive] ?? scalar.primitive}\` as it is used here`);
}
