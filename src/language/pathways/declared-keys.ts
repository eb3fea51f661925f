// A union's members may share keys, but a key that a pathway's step declares must hold: a repeated one doubles the rows
// of every join on it. Unless that is proven, the table assumes it. Declaring the pathway says at once if it does not.

import {
  type Collection,
  call,
  comprehension,
  field,
  filter,
  generator,
  grouped,
  int,
  struct,
} from '../../core/typed/build.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { PossibleLoss } from '../../core/typed/statement.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { BOOL, INT } from '../../core/typed/type.ts';
import { qualified } from '../checker/catalog/schema-graph.ts';
import { type DerivedSchema, isAddition, type TableShape } from '../checker/catalog/schemas.ts';
import { quoted } from '../checker/context/wording.ts';
import { hasKey } from './shapes/dependencies.ts';
import { sizeOf } from './shapes/joins.ts';
import { keyOf, select } from './shapes/tables.ts';

/** The table's source, which assumes that no two of its `rows` have one key. */
export function assumingKey(
  name: string,
  { source }: TableShape,
  rows: Collection,
  key: readonly number[],
): Collection {
  if (key.length === 0 || hasKey(rows, key) || isRemote(rows)) return source;
  const row = generator('row', rows);
  const parts = key.map((place) => field(row.variable, place));
  const own = parts.length === 1 ? parts[0] : struct(parts);
  const pairs = comprehension([row], struct([own, int(1)]));
  const group = generator('group', grouped(pairs, own.type, INT));
  const size = sizeOf(field(group.variable, 1) as Collection);
  const definition = comprehension([group, filter(call('less', BOOL, int(1), size))], field(group.variable, 0));
  const violation = {
    code: 'repeated-key',
    message: `the step that adds ${quoted(name)} gives several rows with one key, which a join on it would repeat`,
    hint: "mend the rows that they come from, use `distinct` or `group by` in the step's query, or declare no key",
  };
  return { kind: 'widen', type: source.type, of: source, assumes: { name: `key of ${name}`, definition, violation } };
}

/** A check would need all of such a table, where a view keeps only a part. */
function isRemote(query: Expr): boolean {
  return [...tablesUnder(query).values()].some(({ remote }) => remote);
}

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
    if (isRemote(keys)) return [];
    return {
      subject: `the table ${quoted(qualified(schema, name))}`,
      finding: 'has several rows with one key, so it cannot be read; use `distinct` or `group by` in its step',
      before: sizeOf(keys),
      after: sizeOf(call('distinct', keys.type, keys) as Collection),
    };
  });
}
