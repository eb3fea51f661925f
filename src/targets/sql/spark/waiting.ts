// Publishing and emptying the tables of changes cannot be one step. So each batch lists, in `iql_files`, the files that
// those tables had when it began, and takes the rows of only those that the last published batch does not list.
import { SPARK } from '../dialects/spark.ts';
import { namesOf, netted, type Relation, rangesOf } from '../relation.ts';
import { parenthesised, type Section, select, unionAll } from '../text.ts';
import { batchedTable, onlyIf, parquetTable } from './partitions.ts';

export const FILES = 'iql_files';

/** The time tells a file from an earlier one that `load data` gave the same name. */
const FILE = "concat(_metadata.file_name, ' ', unix_micros(_metadata.file_modification_time))";

const escaped = (text: string, special: string) =>
  `regexp_replace(${text}, ${SPARK.text(special)}, ${SPARK.text('\\\\$0')})`;
const QUOTES = "['\\\\]";
/** A file's `path` is a URL. */
const PATH = "url_decode(replace(path, '+', '%2B'))";
/** A glob that matches only that file. It and `LOCATION` can stand between quotes. */
const GLOB = escaped(escaped(PATH, '[*?\\[\\]{},\\\\]'), QUOTES);
const LOCATION = escaped(PATH, QUOTES);

const BIN = 'iql_bin';

export const CREATE_FILES: Section = {
  title: 'Create the list of the files of changes that each batch has seen',
  statements: [batchedTable(FILES, [], ['source string', 'file string', 'is_new boolean'])],
};

export const NOTHING_WAITS = 'declare or replace variable iql_changed array<string> default array()';

export function changesTable({ columns }: Relation, table: string): string {
  return parquetTable(changesOf(table), columns, ['weight bigint']);
}

/** This is a constant to Spark, which therefore runs no job for the changes to a table that has none. */
export function hasChanges(table: string): string {
  return `array_contains(iql_changed, ${SPARK.text(table)})`;
}

export function taking(tables: readonly string[]): Section {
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

/**
 * `truncate` would also delete what is being inserted. `load data` moves only the files that it names, but needs a
 * Hive metastore. Without one, each file is made a partition of the bin, and is deleted when that is dropped.
 */
export function emptying(tables: readonly string[]): Section {
  const files = select({
    items: ['present.source', 'present.path', 'seen.file is not null as is_taken'],
    from: [`${present(tables)} as present`, seenBy('iql_current')],
  });
  const part = (pattern: string) => `regexp_extract(${GLOB}, ${SPARK.text(pattern)})`;
  const taken = `concat(min(${part('^(.*/)')}), '{', array_join(collect_set(${part('([^/]*)$')}) filter (where is_taken), ','), '}')`;
  const partition = `format_string(${SPARK.text("partition (file = '%s') location '%s'")}, md5(path), ${LOCATION})`;
  const partitions = `array_join(collect_set(${partition}) filter (where is_taken), ' ')`;
  const globs = select({
    items: ['source', `if(iql_has_metastore, ${taken}, ${partitions}) as files`],
    from: [`${parenthesised(files)} as files`],
    groupBy: ['source'],
    having: 'some(is_taken)',
  });
  const spent = `select map_from_entries(collect_list(struct(source, files))) from ${parenthesised(globs)} as globs`;
  const bin = (kind: string) => SPARK.text(`create table if not exists ${BIN} (unread string) ${kind}`);
  const removal = (table: string) => {
    const named = `try_element_at(iql_spent, ${SPARK.text(table)})`;
    const moving = `format_string(${SPARK.text(`load data inpath '%s' overwrite into table ${BIN}`)}, ${named})`;
    const adding = `concat(${SPARK.text(`alter table ${BIN} add if not exists `)}, ${named})`;
    return onlyIf(`${named} is not null`, `if(iql_has_metastore, ${moving}, ${adding})`);
  };
  return {
    title: 'Remove the files of changes that have been taken, and no others',
    statements: [
      'set spark.sql.variable.substitute = true',
      `declare or replace variable iql_has_metastore boolean default '\${spark.sql.catalogImplementation}' = 'hive'`,
      'set spark.sql.variable.substitute = false',
      `execute immediate if(iql_has_metastore, ${bin('stored as textfile')}, ${bin('using parquet partitioned by (file string)')})`,
      ...tables.map(listedAgain),
      'declare or replace variable iql_spent map<string, string>',
      `set var iql_spent = ${parenthesised(spent)}`,
      ...tables.map(removal),
      `drop table if exists ${BIN} purge`,
      ...tables.map(listedAgain),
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
  const files = (table: string) =>
    `select ${SPARK.text(table)} as source, ${FILE} as file, _metadata.file_path as path from ${changesOf(table)}`;
  return `(select distinct source, file, path from ${parenthesised(unionAll(tables.map(files)))} as files)`;
}

function seenBy(batch: string): string {
  return `left join ${FILES} as seen\n  on seen.iql_batch = ${batch} and seen.source = present.source and seen.file = present.file`;
}
