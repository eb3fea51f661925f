// The statements that create, fill and refresh stored relations. Compiled scripts and runs on a cluster both use them.
//
// Each node has a relation, and another for its members if a touched group must be computed again. A block becomes a
// `select`, with each lookup a left join. A `Dialect` has what differs within a statement. A `Storage` has what differs
// between statements: `InPlace` deletes and inserts in a transaction, and `Appending` only adds signed rows.

import type { Declarations } from '../../core/typed/statement.ts';
import { tableNode } from '../../plan/algebra/node.ts';
import { NO_DATA, type Statistics } from '../../plan/maintain/estimates.ts';
import { planMaintenance } from '../../plan/maintain/maintenance.ts';
import { deltasOf, wholeInput } from './deltas.ts';
import type { Layout, StoredNode } from './layout.ts';
import { changesOf } from './operators/index.ts';
import { at, type Column, type Relation } from './relation.ts';
import type { RelationReader, Storage } from './storage.ts';
import { allOf, parenthesised, type Section, select } from './text.ts';

/** Notes, for indexes, the columns by which a change to one input of a node finds rows of another. */
export function noteLookups(layout: Layout, nodes: readonly StoredNode[]): void {
  const unknown: Statistics = { ...NO_DATA, storageOf: (node) => layout.of(node) };
  const triggers = nodes.flatMap(({ node }) =>
    node.kind === 'table' ? [] : planMaintenance(node, unknown, false).triggers,
  );
  for (const step of triggers.flatMap(({ deltas }) => deltas.flatMap(({ steps }) => steps))) {
    if (step.kind !== 'probe' || !step.atom.variable.relation) continue;
    const { relation, columns } = layout.of(step.atom.variable.relation);
    relation.lookups.push(step.key.parts.flatMap((part) => (part.op === 'column' ? [columns[part.index]] : [])));
  }
}

export function creation({ relation, members, input }: StoredNode, storage: Storage): Section {
  const statements = [
    ...storage.create(relation),
    ...(members ? storage.create(members) : []),
    ...((input && storage.createInput?.(input)) ?? []),
  ];
  return { title: `Create ${relation.title}`, statements };
}

/** The statements for one node. A caller that runs them at once must do so before it asks for the next section. */
export type NodeSection = Section & { readonly node: StoredNode };

/** Fills a new node from all that its inputs hold. */
export function* filling(
  layout: Layout,
  node: StoredNode,
  storage: Storage,
  reader: RelationReader = storage,
): Generator<NodeSection> {
  const title = `Fill ${node.relation.title}`;
  yield { node, title, statements: storage.feed(node.input as Relation, wholeInput(layout, node, reader)) };
  yield* recording(layout, node, storage, true);
  yield { node, title, statements: storage.apply(node.relation) };
}

/**
 * Passes the tables' changes on to those of `nodes` that they reach. `waiting` has a query for each table whose netted
 * changes are not yet recorded. One relation changes at a time, after all that it reads. Its changes are joined with
 * each reader's other inputs and fed to that reader, and only then applied.
 */
export function* refreshing(
  layout: Layout,
  nodes: readonly StoredNode[],
  storage: Storage,
  waiting?: ReadonlyMap<StoredNode, string>,
): Generator<NodeSection> {
  const fed = new Set<StoredNode>();
  for (const node of layout.all) {
    const { relation } = node;
    const query = waiting?.get(node);
    if (query) yield { node, title: `The changes to ${relation.title}`, statements: storage.record(relation, query) };
    if (fed.has(node)) yield* recording(layout, node, storage, false);
    if (!storage.hasChanges(relation)) continue;
    for (const reader of nodes.filter(({ reads }) => reads.includes(node))) {
      fed.add(reader);
      const statements = storage.feed(reader.input as Relation, deltasOf(layout, reader, node, storage));
      yield { node: reader, title: `What they do to ${reader.relation.title}`, statements };
    }
    yield { node, title: `Apply them to ${relation.title}`, statements: storage.apply(relation) };
  }
}

/** Turns what a node has been fed into changes. Those to its members are applied at once, since only it reads them. */
function* recording(layout: Layout, node: StoredNode, storage: Storage, isFirst: boolean): Generator<NodeSection> {
  for (const [relation, query] of changesOf(layout, node, storage.input(node.input as Relation), storage, isFirst)) {
    const statements = [
      ...storage.record(relation, query),
      ...(relation === node.members ? storage.apply(relation) : []),
    ];
    yield { node, title: `The changes to ${relation.title}`, statements };
    // A top's rows follow from its members alone.
    if (node.node.kind === 'top' && !storage.hasChanges(relation)) return;
  }
}

/** These come after `refreshing`, and look only at the rows that have changed. */
export function referenceChecks(layout: Layout, { tables }: Declarations, storage: Storage): Section {
  const { dialect } = layout;
  const statements = [...tables.values()].flatMap((table) =>
    table.references.flatMap((reference) => {
      const [child, parent] = [table, tables.get(reference.table) ?? table].map((it) => layout.of(tableNode(it)));
      const columns = reference.columns.map((i) => child.relation.columns[i]);
      const key = parent.relation.key as readonly Column[];
      const equal = (a: string, own: readonly Column[], b: string, other: readonly Column[]) =>
        allOf(own.map((column, i) => `${at(a, column).sql} = ${at(b, other[i]).sql}`));
      const has = ({ relation }: StoredNode, test: string) =>
        `exists ${parenthesised(select({ items: ['1'], from: [`${storage.exact(relation, true).sql} as r`], where: [test] }))}`;
      const check = ({ relation }: StoredNode, where: readonly string[]) =>
        dialect.refusal(
          select({ items: ['1'], from: [`${storage.changes(relation)} as d`], where }),
          `a row of ${child.relation.title} refers to a key that ${parent.relation.title} does not have`,
        );
      const isPresent = columns.map((column) => `${at('d', column).sql} is not null`);
      return [
        check(child, ['d.weight > 0', ...isPresent, `not ${has(parent, equal('r', key, 'd', columns))}`]),
        check(parent, [
          'd.weight < 0',
          `not ${has(parent, equal('r', key, 'd', key))}`,
          has(child, equal('r', columns, 'd', key)),
        ]),
      ];
    }),
  );
  return { title: 'Check the references', statements };
}
