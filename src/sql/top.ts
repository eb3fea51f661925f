import type { TopNode } from '../plan/algebra/node.ts';
import type { Dialect } from './dialect.ts';
import { type NodeSources, touchedMembers } from './groups.ts';
import type { Stored } from './layout.ts';
import { windowOver } from './measures.ts';
import { matching, namesOf, netted } from './relation.ts';
import { parenthesised, select, unionAll, withParts } from './text.ts';

/** The changes to a top: each touched group's first rows as they are now, less those that it had. */
export function topChanges(dialect: Dialect, { node, columns }: Stored, sources: NodeSources): string {
  const { keyCount, descending, count } = node as TopNode;
  const key = columns.slice(0, keyCount);
  const window = windowOver(dialect, key, columns.slice(keyCount), descending);
  const ranked = select({
    items: [
      ...namesOf(columns, 'm'),
      'm.weight',
      `sum(m.weight) over (${window} rows unbounded preceding) - m.weight as ahead`,
    ],
    ...touchedMembers(dialect, key, sources),
  });
  const first = select({
    items: [...namesOf(columns), `cast(least(weight, ${count} - ahead) as bigint) as weight`],
    from: ['ranked'],
    where: [`ahead < ${count}`],
  });
  if (!sources.former) return withParts([['ranked', ranked]], first);
  const touched = select({
    items: [...namesOf(key), 'count(*) as changes'],
    from: [`${sources.input} as i`],
    groupBy: namesOf(key),
    having: key.length === 0 ? 'count(*) > 0' : undefined,
  });
  const former = select({
    items: [...namesOf(columns, 'o'), '-o.weight'],
    from: ['touched as t', `join ${sources.former} as o on ${matching(dialect, key, 'o', 't')}`],
  });
  return withParts(
    [
      ['touched', touched],
      ['ranked', ranked],
    ],
    netted(columns, `${parenthesised(unionAll([first, former]))} as both_states`),
  );
}
