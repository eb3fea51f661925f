// Columns whose values are in the files' paths: those of folders named `column=value`, and that of the option `file`.

import path from 'node:path';
import { looseName } from '../../core/diagnostics/suggest.ts';
import type { SourceOptions } from '../../core/typed/schema.ts';
import { nullable, STRING, showType } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Value } from '../../core/values/value.ts';
import { orNull } from '../errors.ts';
import type { DataFile } from '../files.ts';
import { showText } from '../messages.ts';
import type { CellTable } from './cells/format.ts';
import type { Input, SourceColumn } from './format.ts';
import type { Cell } from './grid/grid.ts';
import { fixedHeading } from './headers.ts';

/** What Hive and Spark write for null. */
const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';
/** The file name in the messages of `asTable`, which it replaces with the real one. */
const FOLDERS = '<folders>';

type Texts = ReadonlyMap<DataFile, string | null>;

export class PathColumns {
  /** By the loose name, from the outermost folder inwards. */
  private readonly partitions = new Map<string, { name: string; texts: Map<DataFile, string | null> }>();

  constructor(
    private readonly files: readonly DataFile[],
    private readonly options: SourceOptions,
  ) {
    for (const file of files) {
      for (const folder of file.partitions ?? []) {
        const at = folder.indexOf('=');
        const [name, text] = [folder.slice(0, at), folder.slice(at + 1)].map(unescaped);
        const partition = this.partitions.get(looseName(name)) ?? { name, texts: new Map() };
        partition.texts.set(file, text === NULL_FOLDER || text === '' ? null : text);
        this.partitions.set(looseName(name), partition);
      }
    }
  }

  /** The loose names of the folders' columns. */
  names(): string[] {
    return [...this.partitions.keys()];
  }

  has(name: string): boolean {
    return name === this.options.file || (this.partitions.size > 0 && this.partitions.has(looseName(name)));
  }

  /** Adds the paths' columns to the others. A folder never changes the type that a file gives a column. */
  async completed(described: readonly SourceColumn[], inferRest: boolean): Promise<SourceColumn[]> {
    const columns = [...described];
    for (const [key, { name, texts }] of inferRest ? this.partitions : []) {
      const at = columns.findIndex((column) => looseName(column.name) === key);
      if (at >= 0 && !(columns[at].inferred && columns[at].type.kind === 'never')) continue;
      const { type } = await this.asTable(name, texts, async (table) =>
        (await import('./cells/format.ts')).inferColumn([[table, 0]], {}),
      );
      if (at < 0) columns.push({ name, type, inferred: true });
      else columns[at] = { ...columns[at], type: nullable(type) };
    }
    const { file: name } = this.options;
    const own = columns.find((column) => column.name === name);
    if (own && (own.inferred || own.type.kind !== 'string')) throw takenName(own);
    return name === undefined || own
      ? columns
      : [...columns, { name, type: STRING, ...(inferRest && { inferred: true }) }];
  }

  /** The column's value for each file. One that cannot be had is a `Failure`, which counts only if a row needs it. */
  async valuesOf(column: SourceColumn): Promise<Map<DataFile, Value | Failure>> {
    const { files } = this;
    if (column.name === this.options.file)
      return new Map(files.map((file) => [file, file.member ?? path.basename(file.path)]));
    const { texts } = this.partitions.get(looseName(column.name)) as { texts: Texts };
    const values: (Value | Failure)[] = [];
    const reject: Input['reject'] = ({ reason }) => {
      const hint = column.inferred ? 'declare the table again' : 'rename the folder, or declare a type that holds it';
      values.push(new Failure('bad-value', `in the folders of ${files[values.length].name}, ${reason}`, hint));
    };
    try {
      const row = ([value]: Value[]) => values.push(value);
      await this.asTable(column.name, texts, (table) => table.load({ columns: [column], row }), reject);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      while (values.length < files.length) values.push(error);
    }
    return new Map(files.map((file, i) => [file, values[i]]));
  }

  /** As a table with a row for each file, the texts are typed and converted by the rules for any other cells. */
  private async asTable<T>(
    name: string,
    texts: Texts,
    work: (table: CellTable) => Promise<T>,
    reject?: Input['reject'],
  ): Promise<T> {
    const { files } = this;
    const { gridTable } = await import('./grid/format.ts');
    const cellOf = (text?: string | null): Cell | undefined => (text ? { kind: 'text', text } : undefined);
    const rows = () => [files.map((file, i) => ({ line: i + 1, cells: [cellOf(texts.get(file))] }))];
    const grid = { ...fixedHeading(FOLDERS, [name]), isDatabase: true, rows };
    const { decimal, dates, century, nulls } = this.options;
    try {
      return await work(gridTable(files[0], grid, { options: { decimal, dates, nulls, century }, reject }));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const place = (_: string, line: string) => `in the folders of ${files[Number(line) - 1]?.name}, `;
      throw new Failure(error.code, error.message.replace(new RegExp(`^${FOLDERS}:(\\d+): `), place), error.hint);
    }
  }
}

/** A percent sign that begins no escape of UTF-8 means itself. */
function unescaped(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => orNull(() => decodeURIComponent(escapes)) ?? escapes);
}

function takenName({ name, type, inferred }: SourceColumn): Failure {
  const problem = inferred ? 'the files have a column of that name' : `that is declared ${showType(type)}, not String`;
  const other = showText(`${name}_file`.replaceAll("'", "''"));
  const message = `the option \`file\` names the column ${showText(name)}, but ${problem}`;
  return new Failure('repeated-column', message, `give it another name, as in \`file: ${other}\``);
}
