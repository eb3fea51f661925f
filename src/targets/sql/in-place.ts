import { invariant } from '../../core/values/invariant.ts';
import type { Dialect } from './dialect.ts';
import { type Column, MEMBERS, matching, namesOf, netted, type Relation, rangesOf, type Source } from './relation.ts';
import type { ScriptFrame } from './scripts.ts';
import { absence, type Storage } from './storage.ts';
import { parenthesised, select, unionAll } from './text.ts';
import { untranslatable } from './untranslatable.ts';

/** `rows` are to be removed from a `table` that has a key. The two tests call them `d`, and the table's rows `r`. */
interface Removal {
  readonly table: string;
  readonly rows: string;
  readonly hasKey: string;
  readonly isRow: string;
  /** The error message for a row that is not in the table. */
  readonly absence: string;
}

/** An engine that has transactions, and can delete rows. */
export interface TransactionalDialect extends Dialect {
  /** The quoted names that no column of a table can have. */
  readonly systemColumns: readonly string[];
  /** Statements that tune the engine for the transaction of a script. */
  readonly settings: readonly string[];
  removal(removal: Removal): string[];
  /** The definitions of indexes that find rows by these columns, if the engine gains by them. */
  indexes(columns: readonly Column[]): string[];
  /** Statements that tell the planner the size of a table that has just been filled. */
  measured(table: string): string[];
  /** Statements that keep others from adding to a table until the transaction ends. */
  locked(table: string): string[];
  /** Statements after which only the two scripts may write to a table, where the engine can see to that. */
  guarded(table: string): string[];
  /** Empties `table`. `changed` is the table that its rows were applied to, whose statistics may now be stale. */
  emptied(table: string, changed?: string): string;
}

/** Each relation is a table that is changed in place, beside one for its changes. */
class InPlace implements Storage {
  /** The relations that have recorded changes at this point, each with whether those have been applied. */
  private readonly changed = new Map<Relation, boolean>();
  private readonly fed = new Set<Relation>();

  constructor(private readonly dialect: TransactionalDialect) {}

  create(relation: Relation): string[] {
    const { kind, columns, key, lookups } = relation;
    const table = this.table(relation);
    const taken = namesOf(columns).find(
      (name) => /^"iql_(held|row|copy)"$/i.test(name) || this.dialect.systemColumns.includes(name),
    );
    if (taken) throw untranslatable(`the column ${taken} of ${relation.title}`, 'that name is taken: rename it');
    const isKeyed = kind === 'table' && key !== null;
    const extra = isKeyed
      ? [`constraint ${this.companion(relation, 'key')} primary key (${namesOf(key).join(', ')})`]
      : kind === 'bag'
        ? ['weight bigint not null']
        : [];
    const wanted = [key ?? columns, ...lookups].filter(
      (own, i, all) => own.length > 0 && !all.slice(0, i).some((other) => startsWith(other, own)),
    );
    const indexes = new Set(wanted.slice(isKeyed ? 1 : 0).flatMap((own) => this.dialect.indexes(own)));
    return [
      createTable(this.dialect, table, columns, extra),
      ...[...indexes].map((index, i) => `create index ${this.companion(relation, `ix${i + 1}`)} on ${table} ${index}`),
      createTable(this.dialect, this.changes(relation), columns, [
        'weight bigint not null',
        'iql_held bigint not null',
      ]),
    ];
  }

  createInput(input: Relation): string[] {
    return [createTable(this.dialect, this.table(input), input.columns, ['weight bigint not null'])];
  }

  changes(relation: Relation): string {
    return this.companion(relation, 'delta');
  }

  contents(relation: Relation, isNew: boolean): Source {
    const { kind, columns, key } = relation;
    const table = { sql: this.table(relation), isWeighted: kind === 'bag' };
    const isApplied = this.changed.get(relation);
    if (isApplied === undefined || isApplied === isNew) return table;
    invariant(isNew, 'nothing reads a relation as it was once its changes are applied');
    const changes = `${this.changes(relation)} as d`;
    const rows = (from: string, extra: string[], where?: string[]) =>
      select({ items: [...namesOf(columns), ...extra], from: [from], where });
    if (kind !== 'groups') {
      const own = rows(table.sql, [kind === 'bag' ? 'weight' : 'cast(1 as bigint) as weight']);
      return { sql: parenthesised(unionAll([own, rows(changes, ['weight'])])), isWeighted: true };
    }
    const touched = select({ items: ['1'], from: [changes], where: [matching(this.dialect, key ?? [], 'd', 'g')] });
    const untouched = rows(`${table.sql} as g`, [], [`not exists ${parenthesised(touched)}`]);
    const others = rows(changes, [], ['weight > 0', `${MEMBERS} > 0`]);
    return { sql: parenthesised(unionAll([untouched, others])), isWeighted: false };
  }

  /** Callers ask for a relation only as its table stands, so no weights can cancel. */
  exact(relation: Relation, isNew: boolean): Source {
    return this.contents(relation, isNew);
  }

  record(relation: Relation, query: string): string[] {
    const { dialect } = this;
    const changes = this.changes(relation);
    this.changed.set(relation, false);
    const missing = `select 1 from ${changes} where iql_held + weight < 0`;
    const checks = relation.kind === 'table' && !relation.key ? [dialect.refusal(missing, absence(relation))] : [];
    return [`insert into ${changes}\n${this.withHeld(relation, query)}`, ...dialect.measured(changes), ...checks];
  }

  apply(relation: Relation): string[] {
    const { dialect } = this;
    const { kind, columns, key } = relation;
    const [table, changes] = [this.table(relation), `${this.changes(relation)} as d`];
    this.changed.set(relation, true);
    if (kind === 'table' && key) return this.applyByKey(relation, key);
    const leaving = `${kind === 'groups' ? 'd.weight < 0' : 'd.iql_held > 0'} and ${matching(dialect, key ?? columns, 'r', 'd')}`;
    const names = namesOf(columns);
    const copies = select({ items: [...names, `${dialect.copies('iql_held + weight')} as iql_copy`], from: [changes] });
    const entering = {
      groups: select({ items: names, from: [changes], where: ['weight > 0', `${MEMBERS} > 0`] }),
      bag: select({ items: [...names, 'iql_held + weight'], from: [changes], where: ['iql_held + weight <> 0'] }),
      table: select({ items: names, from: [`${parenthesised(copies)} as copies`] }),
    };
    return [`delete from ${table} as r using ${changes}\nwhere ${leaving}`, `insert into ${table}\n${entering[kind]}`];
  }

  hasChanges(relation: Relation): boolean {
    return this.changed.has(relation);
  }

  feed(input: Relation, queries: readonly string[]): string[] {
    if (queries.length > 0) this.fed.add(input);
    return queries.map(
      (query) => `insert into ${this.table(input)}
${query}`,
    );
  }

  input(input: Relation): string {
    return this.table(input);
  }

  finish(): string[] {
    const statements = [
      ...Array.from(this.changed.keys(), (it) => this.dialect.emptied(this.changes(it), this.table(it))),
      ...Array.from(this.fed, (it) => this.dialect.emptied(this.table(it))),
    ];
    this.changed.clear();
    this.fed.clear();
    return statements;
  }

  /** A row that enters twice is left for the primary key to refuse. */
  private applyByKey(relation: Relation, key: readonly Column[]): string[] {
    const { dialect } = this;
    const [table, changes] = [this.table(relation), this.changes(relation)];
    const names = namesOf(relation.columns);
    const removal = dialect.removal({
      table,
      rows: `(select * from ${changes} where weight < 0)`,
      hasKey: matching(dialect, key, 'r', 'd'),
      isRow: `d.weight = -1 and ${matching(dialect, relation.columns, 'r', 'd')}`,
      absence: absence(relation),
    });
    const entering = [0, 1].map((least) => select({ items: names, from: [changes], where: [`weight > ${least}`] }));
    return [...removal, `insert into ${table}\n${unionAll(entering)}`];
  }

  /** The changes, each with how many copies of its row are stored, where there can be several. */
  private withHeld(relation: Relation, query: string): string {
    const { kind, columns, key } = relation;
    const items = [...namesOf(columns, 'd'), 'd.weight'];
    const changes = `${parenthesised(query)} as d`;
    const from = (stored: string) => [
      changes,
      `left join ${stored} as r on ${matching(this.dialect, columns, 'r', 'd')}`,
    ];
    const table = this.table(relation);
    if (kind === 'bag') return select({ items: [...items, 'coalesce(r.weight, 0)'], from: from(table) });
    if (key) return select({ items: [...items, '0'], from: [changes] });
    const numbered = `(select *, 1 as iql_row from ${table})`;
    return select({ items: [...items, 'count(r.iql_row)'], from: from(numbered), groupBy: items });
  }

  /** Names a table of changes or an index. An index name that PostgreSQL chose could be that of a later table. */
  private companion({ kind, name }: Relation, suffix: string): string {
    return this.dialect.name(`${kind === 'table' ? 'iql_' : ''}${name}_${suffix}`, 'table');
  }

  private table({ name }: Relation): string {
    return this.dialect.name(name, 'table');
  }
}

function createTable(dialect: Dialect, table: string, columns: readonly Column[], extra: readonly string[]): string {
  const declared = columns.map(({ name, type }) => `${name} ${dialect.type(type)}${type.nullable ? '' : ' not null'}`);
  return `create table ${table} ${parenthesised([...declared, ...extra].join(',\n'))}`;
}

function startsWith(columns: readonly Column[], start: readonly Column[]): boolean {
  return start.every((column) => columns.slice(0, start.length).includes(column));
}

/** Each script is one transaction, so one that fails leaves nothing. */
export function transactional(dialect: TransactionalDialect): ScriptFrame {
  const storage = new InPlace(dialect);
  const changesOf = (table: string) => dialect.name(`${table}_changes`, 'table');
  const begin = { title: 'All of this happens, or none of it', statements: ['begin'] };
  const settings = { title: 'Settings that suit small changes', statements: dialect.settings };
  const commit = { title: 'Publish', statements: ['commit'] };
  return {
    dialect,
    storage,
    published: storage,
    relationName: (table) => table,
    createChanges: ({ columns }, name) => [
      createTable(dialect, changesOf(name), columns, [
        'weight bigint not null',
        ...rangesOf(columns).map(({ test }) => `check (${test})`),
      ]),
      ...dialect.guarded(dialect.name(name, 'table')),
    ],
    waiting: ({ columns }, name) => netted(columns, changesOf(name)),
    setup: (sections) => [begin, settings, ...sections, commit],
    refresh: (sections, tables) => [
      begin,
      settings,
      {
        title: 'Changes that come from now on wait for the next refresh',
        statements: tables.flatMap((table) => dialect.locked(changesOf(table))),
      },
      ...sections,
      { title: 'Empty the tables of changes', statements: tables.map((table) => dialect.emptied(changesOf(table))) },
      commit,
    ],
  };
}
