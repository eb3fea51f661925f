// A `delete` is checked when it is declared, but later writes may make its query give something else. That harms only
// what reads the construct through the reverse step, so what that step gives assumes that the `delete` still holds.

import { type Collection, call, constant, each, struct } from '../../core/typed/build.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { Constraint } from '../../core/typed/schema.ts';
import type { RestoreCheck } from '../../core/typed/statement.ts';
import { STRING } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import type { Catalog } from '../checker/catalog/catalog.ts';
import { upstreamOf } from '../checker/catalog/schema-graph.ts';

/** The checks of the `delete` steps through which a schema is derived. */
export function deletesBehind({ schemas, derived }: Catalog, schema: string): RestoreCheck[] {
  return [...upstreamOf(schemas, schema)].flatMap((name) => derived.get(name)?.checks ?? []);
}

export function assuming<T extends Expr>(value: T, constraints: readonly Constraint[]): T {
  return constraints.reduce<Expr>((of, assumes) => ({ kind: 'widen', type: of.type, of, assumes }), value) as T;
}

export const constraintOf = memoized(({ construct, extent, restored }: RestoreCheck): Constraint => {
  const only = (fate: string, own: Expr, other: Expr) =>
    each('row', call('difference', own.type, own, other) as Collection, (row) => struct([constant(STRING, fate), row]));
  const [lost, invented] = [only('lost', extent, restored), only('invented', restored, extent)];
  return {
    name: `delete ${construct}`,
    definition: each('fault', call('appendBags', lost.type, lost, invented) as Collection, (fault) => fault),
    violation: {
      code: 'lossy-delete',
      message: `the query that deletes ${construct} no longer gives it back, so the reverse step would be wrong`,
      hint: 'mend the rows, or declare the pathway again with a query that fits them, or with `contract`',
    },
  };
});
