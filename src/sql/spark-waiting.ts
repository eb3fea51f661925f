// Publishing and emptying the tables of changes cannot be one step. So each batch lists, in `iql_files`, the files that
// those tables had when it began, and takes the rows of only those that the last published batch does not list.
import { SPARK } from './dialects/spark.ts';
import { namesOf, netted, type Relation, rangesOf } from './relation.ts';
import { batchedTable, onlyIf, parquetTable } from './spark-batches.ts';
import { parenthesised, type Step, select, unionAll } from './text.ts';

export const FILES = 'iql_files';

/** The time tells a file from an earlier one that `load data` gave the same name. */
const FILE = "concat(_metadata.file_name, ' ', unix_micros(_metadata.file_modification_time))";

export const CREATE_FILES: Step = {
  title: 'Create the list of the files of changes that each batch has seen',
  statements: [batchedTable(FILES, [], ['source string', 'file string', 'is_new boolean'])],
};

export const NOTHING_WAITS = 'declare or replace variable iql_changed array<string> default array()';

export function changesTable({ columns }: Relation, table: string): string {
  return parquetTable(changesOf(table), columns, ['weight bigint']);
}

/** A constant, so Spark runs no job for what depends on the changes to a table that has none. */
export function hasChanges(table: string): string {
  return `array_contains(iql_changed, ${SPARK.text(table)})`;
}

export function taking(tables: readonly string[]): Step {
  const noted = select({
    items: ['present.source', 'present.file', 'seen.file is null', 'iql_current'],
    from: [`${present(tables)} as present`, seenBy('try_element_at(iql_before, -1)')],
  });
  const changed = `select collect_set(source) from ${FILES} where iql_batch = iql_current and is_new`;
  return {
    title: 'Changes that come from now on wait for the next refresh',
    statements: [
      ...tables.map(listedAgain),
      `insert into ${FILES}\n${noted}`,
      NOTHING_WAITS,
      `set var iql_changed = (${changed})`,
    ],
  };
}

/** Parquet takes a null in any column, so those that may have none are checked here. */
export function waiting({ columns, title }: Relation, table: string): string {
  const required = [...namesOf(columns.filter(({ type }) => !type.nullable)), 'weight'];
  const refusal = (test: string, fault: string) =>
    `  when ${test} then raise_error(${SPARK.text(`the changes to ${title} have ${fault}`)})`;
  const refusals = [
    ...required.map((name) => refusal(`${name} is null`, `a null in ${name}`)),
    ...rangesOf(columns).map(({ name, test }) => refusal(`not (${test})`, `a value out of range in ${name}`)),
  ];
  const files = select({
    items: ['file'],
    from: [FILES],
    where: [`iql_batch = iql_current and is_new and source = ${SPARK.text(table)}`],
  });
  const rows = select({
    items: [...namesOf(columns), ['case', ...refusals, '  else weight', 'end as weight'].join('\n')],
    from: [changesOf(table)],
    where: [hasChanges(table), `${FILE} in ${parenthesised(files)}`],
  });
  return netted(columns, `${parenthesised(rows)} as taken`);
}

export function emptying(tables: readonly string[]): Step {
  const sources = select({
    items: ['present.source'],
    from: [`${present(tables)} as present`, seenBy('iql_current')],
    groupBy: ['present.source'],
    having: 'every(seen.file is not null)',
  });
  return {
    title: 'Empty the tables of changes, but for any that has been given more in the meantime',
    statements: [
      ...tables.map(listedAgain),
      'declare or replace variable iql_spent array<string>',
      `set var iql_spent = (select collect_set(source) from ${parenthesised(sources)} as spent)`,
      ...tables.map((table) =>
        onlyIf(`array_contains(iql_spent, ${SPARK.text(table)})`, SPARK.text(`truncate table ${changesOf(table)}`)),
      ),
    ],
  };
}

function changesOf(table: string): string {
  return SPARK.name(`${table}_changes`, 'table');
}

/** A session keeps a table's list of files, and would miss those that other sessions have added. */
function listedAgain(table: string): string {
  return `refresh table ${changesOf(table)}`;
}

function present(tables: readonly string[]): string {
  const files = (table: string) => `select ${SPARK.text(table)} as source, ${FILE} as file from ${changesOf(table)}`;
  return `(select distinct source, file from ${parenthesised(unionAll(tables.map(files)))} as files)`;
}

function seenBy(batch: string): string {
  return `left join ${FILES} as seen\n  on seen.iql_batch = ${batch} and seen.source = present.source and seen.file = present.file`;
}
