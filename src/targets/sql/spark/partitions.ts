// Compiled scripts run without a client, so their SQL must name fixed tables. Each attempt at a refresh writes a batch,
// `<number of the refresh>-<uuid>`, as a partition of each. Nobody reads it until the view `iql_published` lists it.
//
// Every eighth refresh folds the recent batches together.

import { Appending, type Slice } from '../appending.ts';
import { SPARK } from '../dialects/spark.ts';
import { type Column, matching, namesOf, netted, type Relation } from '../relation.ts';
import { absence } from '../storage.ts';
import { indented, parenthesised, type Section, select, unionAll } from '../text.ts';

/** How many refreshes lie between two merges of recent batches. It must be a power of two. */
const FOLD_PERIOD = 8;

export function parquetTable(table: string, columns: readonly Column[], extra: readonly string[]): string {
  const declared = columns.map(({ name, type }) => `${name} ${SPARK.type(type)}`);
  return `create table ${table} ${parenthesised([...declared, ...extra].join(',\n'))} using parquet`;
}

export function batchedTable(table: string, columns: readonly Column[], extra: readonly string[]): string {
  return `${parquetTable(table, columns, [...extra, 'iql_batch string'])} partitioned by (iql_batch)`;
}

/** Runs a statement only if the condition holds. `statement` is an SQL expression that gives its text. */
export function onlyIf(condition: string, statement: string): string {
  return `execute immediate if(${condition},\n${indented(statement)},\n  'select 1 where false')`;
}

export class Partitions extends Appending {
  private readonly relations: Relation[] = [];
  private readonly changed = new Set<Relation>();

  /** `published` is SQL for the array of batches to read, and `mayChange` for whether this batch changes a table. */
  constructor(
    private readonly published: string,
    private readonly mayChange: (table: Relation) => string,
  ) {
    super();
  }

  create(relation: Relation): string[] {
    this.relations.push(relation);
    return [batchedTable(tableOf(relation), relation.columns, ['weight bigint'])];
  }

  protected rows(relation: Relation, slice: Slice): string {
    const before = `array_contains(${this.published}, iql_batch)`;
    const changes = `iql_batch = iql_current${relation.kind === 'table' ? ` and ${this.mayChange(relation)}` : ''}`;
    return rowsWhere(relation, { before, changes, after: `${before} or iql_batch = iql_current` }[slice]);
  }

  record(relation: Relation, query: string): string[] {
    this.changed.add(relation);
    const insert = `insert into ${tableOf(relation)}
select *, iql_current from ${parenthesised(query)} as changes`;
    return relation.kind === 'table' ? [insert, this.check(relation)] : [insert];
  }

  hasChanges(relation: Relation): boolean {
    return this.changed.has(relation);
  }

  /** Each query becomes a temporary view, so that the script shows it once. */
  override feed(input: Relation, queries: readonly string[]): string[] {
    return queries.map((query) => {
      const name = SPARK.name(`${input.name}${(this.fed.get(input)?.length ?? 0) + 1}`, 'table');
      super.feed(input, [`select * from ${name}`]);
      return `create or replace temporary view ${name} as
${query}`;
    });
  }

  override finish(): string[] {
    this.changed.clear();
    return super.finish();
  }

  /** Fails if the changes do not fit the table. Its one pass keeps only the rows that a change could collide with. */
  private check(table: Relation): string {
    const { columns, key, title } = table;
    const changed = `left semi join ${this.changes(table)} as d on ${matching(SPARK, key ?? columns, 'd', 'r')}`;
    const touched = netted(columns, `${this.rows(table, 'after')} as r\n${changed}`);
    const [absent, repeated] = [absence(table), `the changes to ${title} give two rows one key`].map(SPARK.text);
    const repeats = key ? ` when sum(weight) > 1 then ${repeated}` : '';
    const faults = select({
      items: [`case when min(weight) < 0 then ${absent}${repeats} end as fault`],
      from: [`${parenthesised(touched)} as touched`],
      groupBy: namesOf(key ?? []),
    });
    const from = [`${parenthesised(faults)} as faults`];
    return select({ items: ['raise_error(fault)'], from, where: ['fault is not null'] });
  }

  /**
   * Refresh n sums up the batches of the last 2^k refreshes, for the greatest 2^k that divides n, so a row is rewritten
   * only as often as n doubles. What it replaces stays until the next fold, for the queries that are still reading it.
   * `others` are tables in batches that are not relations.
   */
  tidying(others: readonly string[]): Section[] {
    const isDue = `iql_number % ${FOLD_PERIOD} = 0`;
    const tables = [...this.relations.map(tableOf), ...others];
    const unread = [isDue, 'not array_contains(iql_before, iql_batch)', `${numberOf('iql_batch')} < iql_number`];
    const found = unionAll(tables.map((table) => `select iql_batch from ${table}`));
    const partitions = select({
      items: [`array_join(collect_set(format_string(${SPARK.text("partition (iql_batch = '%s')")}, iql_batch)), ', ')`],
      from: [`${parenthesised(found)} as batches`],
      where: unread,
    });
    const recent = `filter(iql_before, it -> ${isDue} and ${numberOf('it')} > iql_number - (iql_number & -iql_number))`;
    const folding = (relation: Relation) => {
      const sums = netted(relation.columns, `${rowsWhere(relation, 'array_contains(iql_folded, iql_batch)')} as r`);
      return `insert into ${tableOf(relation)} select *, iql_fold from (${sums}) as sums`.replace(/\n */g, ' ');
    };
    return [
      {
        title: `At every ${FOLD_PERIOD}th refresh, delete the batches that were folded earlier or never published`,
        statements: [
          'declare or replace variable iql_unread string',
          `set var iql_unread = ${parenthesised(partitions)}`,
          ...tables.map((table) =>
            onlyIf("iql_unread <> ''", `${SPARK.text(`alter table ${table} drop if exists `)} || iql_unread`),
          ),
        ],
      },
      {
        title: `At every ${FOLD_PERIOD}th refresh, fold the recent batches into one`,
        statements: [
          `set var iql_folded = ${recent}`,
          ...this.relations.map((relation) => onlyIf('size(iql_folded) > 0', SPARK.text(folding(relation)))),
        ],
      },
    ];
  }
}

export const FIRST_STATE: Section = {
  title: 'Create the list of published batches',
  statements: ['create view iql_published as select 0L as refreshes, cast(array() as array<string>) as batches'],
};

export const BEGIN: Section = {
  title: 'Begin a batch',
  statements: [
    'declare or replace variable iql_number bigint',
    'declare or replace variable iql_before, iql_folded array<string>',
    'declare or replace variable iql_current, iql_fold string',
    `set var (iql_number, iql_before, iql_folded, iql_current, iql_fold) = ${parenthesised(
      select({
        items: [
          'refreshes + 1',
          'batches',
          'array()',
          "concat(refreshes + 1, '-', uuid())",
          "concat(refreshes + 1, '-', uuid())",
        ],
        from: ['iql_published'],
      }),
    )}`,
  ],
};

/** Publishes the current batch, as the last of the list. */
export function publishing(): Section {
  const batches = 'array_except(iql_before, iql_folded) || if(size(iql_folded) > 0, array(iql_fold), array())';
  return {
    title: 'Publish',
    statements: [
      SPARK.refusal(
        'select 1 from iql_published where refreshes >= iql_number',
        'another refresh ran at the same time',
      ),
      [
        'execute immediate format_string(',
        `  ${SPARK.text("alter view iql_published as select %dL as refreshes, array('%s') as batches")},`,
        '  iql_number,',
        `  array_join(${batches} || array(iql_current), ${SPARK.text("', '")})`,
        ')',
      ].join('\n'),
    ],
  };
}

function tableOf({ name }: Relation): string {
  return SPARK.name(name, 'table');
}

function rowsWhere(relation: Relation, condition: string): string {
  return parenthesised(
    select({ items: [...namesOf(relation.columns), 'weight'], from: [tableOf(relation)], where: [condition] }),
  );
}

function numberOf(batch: string): string {
  return `cast(substring_index(${batch}, '-', 1) as bigint)`;
}
