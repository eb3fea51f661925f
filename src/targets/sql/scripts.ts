import { guardsOf } from '../../core/typed/constraints.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { showName } from '../../core/typed/type.ts';
import { Plans } from '../../engine/plans.ts';
import { readByForm } from '../../plan/algebra/dependencies.ts';
import { tableNode } from '../../plan/algebra/node.ts';
import type { Dialect } from './dialect.ts';
import { Layout, type StoredNode } from './layout.ts';
import { creation, filling, noteLookups, referenceChecks, refreshing } from './maintenance.ts';
import type { Relation } from './relation.ts';
import { resultOf } from './result.ts';
import type { RelationReader, Storage } from './storage.ts';
import type { Section } from './text.ts';
import { untranslatable } from './untranslatable.ts';

/** What the two scripts do on one kind of engine, around the sections that all share. */
export interface ScriptFrame {
  readonly dialect: Dialect;
  readonly storage: Storage;
  /** What a view that users read sees: the last refresh that has ended. */
  readonly published: RelationReader;
  relationName(table: string): string;
  /** Makes the table into which users put changes, and the table itself readable if its relation is not. */
  createChanges(table: Relation, name: string): string[];
  /** The changes that wait for a table, netted. */
  waiting(table: Relation, name: string): string;
  setup(sections: readonly Section[]): Section[];
  refresh(sections: readonly Section[], tables: readonly string[]): Section[];
}

/** Writes the two scripts. `about` runs the work for one table or view, and gives a failure there its place. */
export function scriptsFor(
  declarations: Declarations,
  frame: ScriptFrame,
  about: <T>(name: string, work: () => T) => T,
): { setup: Section[]; refresh: Section[] } {
  const { dialect, storage } = frame;
  const views = [...declarations.views.values()];
  const plans = new Plans({ system: () => [], isForSql: true });
  const owners = new Map<string, string>();
  const layout = new Layout(dialect, (node, identity, owner) => {
    if (node.kind === 'table') return frame.relationName(node.table.name);
    owners.set(identity, owner);
    return `iql_${owners.size}_${owner.replace(/[^A-Za-z0-9_]/g, '_').slice(0, 30)}`;
  });
  const taken = new Map<string, string>();
  const take = (name: string, what: string) => {
    const other = taken.get(dialect.folded(name));
    if (other || /^iql_/i.test(name))
      throw untranslatable(
        `the name of ${what}`,
        other ? `in ${dialect.title} it is that of ${other}` : 'names that begin with `iql_` are kept for iql',
      );
    taken.set(dialect.folded(name), what);
  };
  const tables = new Map<StoredNode, string>();
  for (const table of declarations.tables.values()) {
    about(table.name, () => {
      take(table.name, `table ${showName(table.name)}`);
      take(`${table.name}_changes`, `the changes to ${showName(table.name)}`);
      tables.set(layout.of(tableNode(table)), table.name);
    });
  }
  for (const view of views) {
    about(view.name, () => {
      if (view.test === 'blocking')
        throw untranslatable(
          `the blocking test ${showName(view.name)}`,
          'without `blocking` it becomes a view of its offending rows',
        );
      take(view.name, `view ${showName(view.name)}`);
      for (const kept of [view, ...guardsOf(view)])
        for (const node of readByForm(plans.ofView(kept).form)) layout.of(node, view.name);
    });
  }
  const nodes = layout.all.filter((stored) => !tables.has(stored));
  noteLookups(layout, nodes);
  const within = <T>(stored: StoredNode, work: () => T) =>
    about(tables.get(stored) ?? (owners.get(stored.identity) as string), work);
  const filled = (node: StoredNode) => {
    const sections = [...filling(layout, node, storage)];
    return { title: sections[0].title, statements: sections.flatMap(({ statements }) => statements) };
  };
  const hasRecursion = nodes.some(({ node }) => node.kind === 'expand');
  const setup = [
    { title: 'Let a recursion fail at its limits', statements: (hasRecursion && dialect.beforeFailure) || [] },
    ...Array.from(tables, ([table, name]) =>
      within(table, () => {
        const { title, statements } = creation(table, storage);
        return { title, statements: [...statements, ...frame.createChanges(table.relation, name)] };
      }),
    ),
    ...nodes.flatMap((node) => within(node, () => [creation(node, storage), filled(node)])),
    { title: 'Forget the first changes', statements: storage.finish() },
    ...views.map((view) =>
      about(view.name, () => {
        const title = `view ${showName(view.name)}`;
        const query = resultOf(layout, plans.ofView(view), frame.published, title);
        return {
          title: `Create ${title}`,
          statements: [`create view ${dialect.name(view.name, 'table')} as\n${query}`],
        };
      }),
    ),
  ];
  const waiting = new Map(Array.from(tables, ([table, name]) => [table, frame.waiting(table.relation, name)]));
  const guardChecks = (view: ViewSchema) =>
    guardsOf(view).map((guard) =>
      about(view.name, () => {
        const title = `view ${showName(view.name)}`;
        const offenders = resultOf(layout, plans.ofView(guard), storage, title);
        return dialect.refusal(offenders, `${guard.violation.message} in the ${title}`);
      }),
    );
  const refresh = [
    ...refreshing(layout, nodes, storage, waiting),
    referenceChecks(layout, declarations, storage),
    { title: 'Check what the views assume', statements: views.flatMap(guardChecks) },
    { title: 'Forget the changes', statements: storage.finish() },
  ];
  const hasWork = ({ statements }: Section) => statements.length > 0;
  return {
    setup: frame.setup(setup).filter(hasWork),
    refresh: frame.refresh(refresh, [...tables.values()]).filter(hasWork),
  };
}
