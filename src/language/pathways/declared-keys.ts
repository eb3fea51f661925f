// Nothing enforces a key in a derived schema, since a union's members may share keys. A key that a step declares is
// still compared with the rows when its pathway is declared: a repeated one doubles the rows of every join on it.

import { type Collection, call } from '../../core/typed/build.ts';
import type { PossibleLoss } from '../../core/typed/statement.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { qualified } from '../checker/catalog/schema-graph.ts';
import { type DerivedSchema, isAddition } from '../checker/catalog/schemas.ts';
import { quoted } from '../checker/context/wording.ts';
import { sizeOf } from './shapes/joins.ts';
import { keyOf, select } from './shapes/tables.ts';

/** For each table whose key a step declares, the number of its rows and of its different keys. */
export function keyComparisons(schema: string, { applied, shape }: DerivedSchema): PossibleLoss[] {
  const keyed = new Set<string>();
  for (const { verb, table, attribute, columns, query, newName, unchecked } of applied) {
    if (attribute !== null) continue;
    if (isAddition(verb) && query && !unchecked && columns?.some(({ key }) => key)) keyed.add(table);
    else if (!isAddition(verb) && keyed.delete(table) && newName) keyed.add(newName);
  }
  return [...keyed].flatMap((name) => {
    const table = shape.get(name);
    if (!table?.keys) return [];
    const keys = select(table, keyOf(table));
    if ([...tablesUnder(keys).values()].some(({ remote }) => remote)) return [];
    return {
      subject: `the table ${quoted(qualified(schema, name))}`,
      finding:
        'has several rows with one key, which a join on it would repeat; use `distinct` or `group by` in its step',
      before: sizeOf(keys),
      after: sizeOf(call('distinct', keys.type, keys) as Collection),
    };
  });
}
