import type { Dialect } from './dialect.ts';
import { MEMBERS, matching, namesOf, netted, type Relation, type Source } from './relation.ts';
import type { Storage } from './storage.ts';
import { parenthesised, select, unionAll } from './text.ts';

/** Which of a relation's signed rows: those from before the refresh at hand, those that it adds, or both. */
export type Part = 'before' | 'changes' | 'after';

/**
 * For an engine that cannot delete rows. A relation is the sum of all the changes that were ever added to it, so its
 * states before and after a refresh can both be read at any time, and inputs need not be stored.
 */
export abstract class Appending implements Storage {
  private readonly changed = new Set<Relation>();
  private readonly fed = new Map<Relation, string[]>();

  constructor(protected readonly dialect: Dialect) {}

  abstract create(relation: Relation): string[];

  /** A `from` item with the relation's columns and `weight`. */
  protected abstract rows(relation: Relation, part: Part): string;

  /** Stores the rows of the query as the relation's `changes`. Nobody else sees them until they are published. */
  protected abstract write(relation: Relation, query: string): string[];

  changes(relation: Relation): string {
    return this.rows(relation, 'changes');
  }

  contents(relation: Relation, isNew: boolean): Source {
    return relation.kind === 'groups'
      ? this.exact(relation, isNew)
      : { sql: this.signed(relation, isNew), isWeighted: true };
  }

  exact(relation: Relation, isNew: boolean): Source {
    const isGroups = relation.kind === 'groups';
    const rows = `${this.signed(relation, isNew)} as signed`;
    return {
      sql: parenthesised(netted(relation.columns, rows, isGroups ? [`${MEMBERS} > 0`] : [])),
      isWeighted: !isGroups,
    };
  }

  record(relation: Relation, query: string): string[] {
    const statements = this.write(relation, query);
    this.changed.add(relation);
    return relation.kind === 'table' ? [...statements, ...this.checks(relation)] : statements;
  }

  apply(): string[] {
    return [];
  }

  feed(input: Relation, query: string): string[] {
    const names = this.fed.get(input) ?? [];
    const name = this.dialect.name(`${input.name}${names.length + 1}`, 'table');
    this.fed.set(input, [...names, name]);
    return [`create or replace temporary view ${name} as\n${query}`];
  }

  createInput(): string[] {
    return [];
  }

  input(input: Relation): string {
    return parenthesised(unionAll((this.fed.get(input) ?? []).map((name) => `select * from ${name}`)));
  }

  finish(): string[] {
    this.changed.clear();
    this.fed.clear();
    return [];
  }

  /** They look only at the rows that have the key, or the value, of a change. */
  protected checks(table: Relation): string[] {
    const { dialect } = this;
    const { columns, key, title } = table;
    const changed = select({
      items: ['1'],
      from: [`${this.changes(table)} as d`],
      where: [matching(dialect, key ?? columns, 'd', 'r')],
    });
    const touched = netted(columns, `${this.rows(table, 'after')} as r`, [`exists ${parenthesised(changed)}`]);
    const from = [`${parenthesised(touched)} as touched`];
    const refuse = (query: string, what: string) => dialect.refusal(query, `the changes to ${title} ${what}`);
    return [
      refuse(select({ items: ['1'], from, where: ['weight < 0'] }), 'remove a row that it does not have'),
      ...(key
        ? [
            refuse(
              select({ items: ['1'], from, groupBy: namesOf(key), having: 'sum(weight) > 1' }),
              'give two rows one key',
            ),
          ]
        : []),
    ];
  }

  protected signed(relation: Relation, isNew: boolean): string {
    return this.rows(relation, isNew && this.changed.has(relation) ? 'after' : 'before');
  }
}
