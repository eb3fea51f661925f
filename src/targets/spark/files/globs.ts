// Refuses the tables whose several files Spark would put together differently from iql's own reader.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import type { Source } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { type DataFile, findFiles, findPaths, WILDCARD } from '../../../io/files.ts';
import { showText } from '../../../io/messages.ts';
import type { SourceColumn } from '../../../io/readers/format.ts';
import { PathColumns } from '../../../io/readers/path-columns.ts';
import { Renames } from '../../../io/readers/renames.ts';
import { unsupported } from '../errors.ts';
import type { Connection } from '../hive.ts';
import { quoted } from '../session.ts';
import type { FileColumn, Opened } from './open.ts';

/** Spark reads a file once for each of its names, and passes over a link to nothing. Only local files have links. */
export async function refuseLinks(source: Source, files: readonly string[]): Promise<void> {
  if (!files[0].startsWith('file:') || !WILDCARD.test(source.path)) return;
  const [named, distinct] = await Promise.all([findPaths(source), findFiles(source)]).catch((error) => {
    if (!(error instanceof Failure) || error.code === 'broken-link') throw error;
    return [[], []];
  });
  const second = named.find((file, i) => file.path !== distinct[i]?.path);
  if (second)
    throw unsupported(`a second link to a file, such as ${second.name},`, 'write a glob that reaches each file once');
}

/** The names that a glob's folders `column=value` give. Spark takes those only below a folder that is named itself. */
export function partitionsOf({ path }: Source, { files }: Opened): string[] {
  const steps = path.split('/').filter((step) => !/^\.{0,2}$/.test(step));
  if (!WILDCARD.test(path) || !/[.?*\]}]/.test(steps.at(-1) ?? '')) return [];
  const folders = files.flatMap((file) => file.split('/').slice(-steps.length, -1));
  return [...new Set(folders.flatMap((folder) => /^([^=]+)=/.exec(folder)?.[1] ?? []))];
}

/** `wanted` are the declared columns, or null if all are wanted. */
export function refusePartitions(source: Source, opened: Opened, wanted: readonly SourceColumn[] | null): void {
  const isAmong = (name: string, columns: readonly { name: string }[]) =>
    columns.some((column) => looseName(column.name) === looseName(name));
  const lacking = partitionsOf(source, opened).find(
    (name) => !isAmong(name, opened.columns) && (!wanted || isAmong(name, wanted)),
  );
  if (lacking === undefined) return;
  throw unsupported(
    `the column ${showText(lacking)}, from the folders of a glob,`,
    'name the folder above them in place of the glob, with the option `format`; or declare the other columns, without `...`',
  );
}

/** In different files, iql takes `order_id` and `Order ID` for one column, and Spark for two. */
export function refuseSpellings({ files, columns }: Opened, used: readonly (FileColumn | null)[]): void {
  for (const column of files.length > 1 ? used : []) {
    const other = columns.find((it) => column && it !== column && looseName(it.name) === looseName(column.name));
    if (column && other && column.stored !== null)
      throw unsupported(`a column that is spelled both ${showText(column.name)} and ${showText(other.name)}`);
  }
}

/** Refuses a column that seems renamed between files. To Spark a missing column and one of all nulls look the same. */
export async function refuseRenames(
  connection: Connection,
  opened: Opened,
  inferred: readonly (readonly [FileColumn, SourceColumn])[],
): Promise<void> {
  const sparse = inferred.filter(([{ stored }, { type }]) => stored !== null && type.nullable);
  if (opened.files.length < 2 || sparse.length < 2) return;
  const counts = sparse.map(([{ name }]) => `count(${quoted(name)})`);
  const rows = await connection.rows(
    `select iql_file, count(*), ${counts} from (select input_file_name() as iql_file, * from ${await opened.rows()}) group by 1 order by 1`,
  );
  const renames = new Renames();
  for (const [name, all, ...filled] of rows) {
    const namesWhere = (test: (count: string | null) => boolean) =>
      sparse.filter((_, i) => test(filled[i])).map(([, column]) => column.name);
    const constant = opened.format === 'parquet' ? undefined : namesWhere((count) => count === all);
    renames.note(
      { name } as DataFile,
      1,
      namesWhere((count) => count !== '0'),
      constant,
    );
  }
  renames.refuse(
    sparse.map(([, column]) => column),
    new PathColumns([], {}),
  );
}
