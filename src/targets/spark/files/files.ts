import { looseName } from '../../../core/diagnostics/suggest.ts';
import type { Source, TableSchema } from '../../../core/typed/schema.ts';
import { showName } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { ignoreFailure } from '../../../io/errors.ts';
import { Census } from '../../../io/readers/census.ts';
import { locateColumns, visibleName } from '../../../io/readers/headers.ts';
import type { NamedType } from '../../../language/checker/context/host.ts';
import { SPARK } from '../../sql/dialects/spark.ts';
import { select } from '../../sql/text.ts';
import type { Connection } from '../hive.ts';
import { literal } from '../session.ts';
import { cellAs } from './cells.ts';
import { checkExcerpts } from './excerpts.ts';
import { partitionsOf, refusePartitions, refuseRenames, refuseSpellings } from './globs.ts';
import { inferTypes, refuseNested } from './infer.ts';
import { type FileColumn, type Opened, Opener } from './open.ts';

export class Files {
  private readonly opener: Opener;

  constructor(private readonly connection: Connection) {
    this.opener = new Opener(connection);
  }

  /** The declared columns, and with `inferRest` the others. */
  async describe(source: Source, declared: readonly NamedType[], inferRest: boolean): Promise<NamedType[]> {
    const opened = await this.opener.open(source);
    refusePartitions(source, opened, inferRest ? null : declared);
    const taken = columnsFor(declared, opened, source);
    if (!inferRest) return [...declared];
    const others = opened.columns.filter((column) => !taken.includes(column));
    others.forEach(refuseNested);
    const nameOf = (column: FileColumn) =>
      source.options.header === false ? `column${opened.columns.indexOf(column) + 1}` : visibleName(column.name);
    const types = await inferTypes(this.connection, opened, others, others.map(nameOf), source.options);
    const inferred = others.map(
      (column, i) => [column, { name: nameOf(column), type: types[i], inferred: true }] as const,
    );
    await refuseRenames(this.connection, opened, inferred);
    return [...declared, ...inferred.map(([, column]) => column)];
  }

  /** The one that `read` would give now, or null if the files cannot be listed. */
  async fingerprint(source: Source): Promise<string | null> {
    try {
      return withOptions(await this.opener.fingerprint(source), source);
    } catch (error) {
      return ignoreFailure(error);
    }
  }

  /** `query` gives SQL for the rows, with the weight 1. `fingerprint` changes with the options, and the files' names, sizes and times. */
  async read({ source, columns }: TableSchema & { source: Source }, anew: boolean) {
    const opened = await this.opener.open(source, anew);
    const used = columnsFor(columns, opened, source);
    refusePartitions(source, opened, columns);
    refuseSpellings(opened, used);
    const partitions = partitionsOf(source, opened).map(looseName);
    const cells = used.map((column, i) => {
      const { name, type } = columns[i];
      if (!column) return `cast(null as ${SPARK.type(type)}) as c${i + 1}`;
      const cell = cellAs(columns[i], column, opened.format === 'parquet', source.options);
      // Where a file lacks the column, iql would take its folder's value.
      const lack = literal(
        `: column ${showName(name)} has no value, and a cluster takes none from the folders of a glob`,
      );
      const mayLack = column.stored !== null && partitions.includes(looseName(name));
      return `${mayLack ? `coalesce(${cell}, raise_error(concat(input_file_name(), ${lack})))` : cell} as c${i + 1}`;
    });
    return {
      query: async () => {
        const rows = await opened.rows();
        const records = await opened.records?.();
        if (records?.width) await checkExcerpts(this.connection, records, columns, source.options);
        return select({ items: [...cells, 'cast(1 as bigint) as weight'], from: [rows] });
      },
      fingerprint: withOptions(opened.fingerprint, source),
      bytes: opened.bytes,
    };
  }
}

function withOptions(fingerprint: string, { options }: Source): string {
  return JSON.stringify([fingerprint, options]);
}

/** Finds each wanted column in the files. It gives null for a nullable field that no JSON object has. */
function columnsFor(wanted: readonly NamedType[], opened: Opened, { options }: Source): (FileColumn | null)[] {
  const { columns, path, format } = opened;
  if (options.header === false) {
    if (wanted.length <= columns.length) return columns.slice(0, wanted.length);
    throw new Failure('missing-column', `${path} has ${columns.length} columns, but the table has ${wanted.length}`);
  }
  const names = columns.map(({ name }) => name);
  const isAbsent = ({ name, type }: NamedType) =>
    format.startsWith('json') && type.nullable && !names.some((other) => looseName(other) === looseName(name));
  const sought = wanted.filter((column) => !isAbsent(column));
  const positions = locateColumns(
    { file: path, line: 1, names },
    sought.map(({ name }) => name),
  );
  if (sought.length < wanted.length) {
    const census = new Census();
    census.observer(
      wanted,
      '',
      () => path,
    )(
      names,
      wanted.map((column) => positions[sought.indexOf(column)] ?? -1),
    );
    census.refuseMisspelt();
    if (sought.length === 0 && names.length > 0)
      throw new Failure('missing-column', `no row of ${path} has any of the table's columns`);
  }
  for (const position of positions) refuseNested(columns[position]);
  return wanted.map((column) => columns[positions[sought.indexOf(column)]] ?? null);
}
