// One table from several files. A format reads from each file just the columns that it has; the others are null, or
// come from the file's path.

import { inspect } from 'node:util';
import { nullable } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { same, type Value } from '../../core/values/value.ts';
import type { DataFile } from '../files.ts';
import { showText } from '../messages.ts';
import type { InferredType } from './cells/profile.ts';
import type { Observer } from './census.ts';
import type { Input, SourceColumn } from './format.ts';
import { type Header, type Heading, locateColumns, matchColumns } from './headers.ts';
import { PathColumns } from './path-columns.ts';
import { Renames } from './renames.ts';

/** The columns to read from a file, and the function that takes each row of their values. */
export interface Projection {
  readonly columns: readonly SourceColumn[];
  readonly row: (values: Value[]) => void;
}

/** The input for one pass over a source's files. */
export function inputOf(given: Omit<Input, 'assembly'>, hasAllColumns: boolean): Input {
  return { ...given, assembly: new Assembly(given, hasAllColumns) };
}

export class Assembly {
  readonly paths: PathColumns;
  readonly renames = new Renames();
  private readonly pathValues = new Map<SourceColumn, ReadonlyMap<DataFile, Value | Failure>>();
  /** The columns in which a file has been seen to differ from its folder. */
  private readonly disputed = new Set<string>();
  /** The inferred columns that a file has been seen to lack. */
  private readonly lacked = new Set<string>();
  private observe: Observer | undefined;
  private place = '';

  /** `hasAllColumns` is false for a pass that infers further columns. */
  constructor(
    private readonly input: Omit<Input, 'assembly'>,
    private readonly hasAllColumns: boolean,
  ) {
    this.paths = new PathColumns(input.files, input.options);
  }

  /** Call it before a pass that reads these columns. It converts the values that the paths give. */
  async prepare(columns: readonly SourceColumn[]): Promise<void> {
    for (const column of columns)
      if (this.paths.has(column.name)) this.pathValues.set(column, await this.paths.valuesOf(column));
  }

  /** Call it after that pass. It fails if a column seems to be renamed or misspelt. */
  finish(columns: readonly SourceColumn[]): void {
    const { census, note } = this.input;
    const absent = census?.records.get('')?.absent;
    for (const { name } of this.pathValues.keys()) absent?.delete(name);
    this.renames.refuse(columns, this.paths);
    census?.refuseMisspelt();
    for (const { name, inferred } of (this.observe && absent?.values()) || [])
      if (!inferred) note?.(`no file has the column ${showText(name)}, so it is null`);
  }

  /** All that a file's reading takes from the paths, as plain data. Its values are known only after `prepare`. */
  takenFromPath(file: DataFile): unknown {
    const values = Array.from(this.pathValues.values(), (byFile) => byFile.get(file));
    return [this.paths.names(), values.map((value) => (value instanceof Failure ? value.code : inspect(value)))];
  }

  /** The names that every file's header must have. */
  requiredNames(columns: readonly SourceColumn[]): string[] {
    return columns.flatMap((column) => (this.mayLack(column) ? [] : column.name));
  }

  private mayLack({ name, type }: SourceColumn): boolean {
    return this.paths.has(name) || (type.nullable && this.input.files[0].member !== undefined);
  }

  /** The columns to look for in a file. One that it lacks but must have is among them, so that its format reports that. */
  columnsIn(file: DataFile, heading: Heading, columns: readonly SourceColumn[]): readonly SourceColumn[] {
    const { header, hasHeader, unnamed } = heading;
    if (!hasHeader) return columns.filter(({ name }) => !this.paths.has(name));
    const wanted = columns.filter(({ name }) => name !== this.input.options.file);
    if (file.member === undefined) return wanted;
    this.renames.note(
      file,
      header.line,
      header.names.filter((_, i) => !unnamed.has(i)),
    );
    const positions = positionsIn(header, wanted);
    // A file that has none of them is no part of the table, or its header is not where it was sought.
    if (this.hasAllColumns && positions.every((position) => position < 0))
      return wanted.filter(({ name }) => !this.paths.has(name));
    return wanted.filter((column, i) => positions[i] >= 0 || !this.mayLack(column));
  }

  /**
   * Narrows the table's projection to one file. The new `row` adds the columns that the file lacks. `heading` is null
   * for JSON, where each row has its own fields, so a value from the path is taken wherever the row has none.
   */
  projectionOf(file: DataFile, heading: Heading | null, { columns, row }: Projection): Projection {
    const own = heading
      ? this.columnsIn(file, heading, columns)
      : columns.filter(({ name }) => name !== this.input.options.file);
    if (heading?.present) this.count({ ...heading.header, names: heading.present }, columns);
    else if (heading?.hasHeader && (file.member !== undefined || columns.some((it) => it.inferred || it.formerNames)))
      this.count(heading.header, columns);
    this.noteLacking(file, columns, own);
    row = this.comparingWithFolders(file, columns, own, row);
    const needsPath = (column: SourceColumn) => this.pathValues.has(column) && !(heading && own.includes(column));
    const fromPath = [...columns.keys()].filter((i) => needsPath(columns[i]));
    if (own.length === columns.length && fromPath.length === 0) return { columns, row };

    const places = own.map((column) => columns.indexOf(column));
    const given = fromPath.map((i) => this.pathValues.get(columns[i])?.get(file) as Value | Failure);
    const values: Value[] = columns.map(() => null);
    return {
      columns: own.map((column) => (needsPath(column) ? { ...column, type: nullable(column.type) } : column)),
      row(read) {
        for (let i = 0; i < places.length; i++) values[places[i]] = read[i];
        for (let i = 0; i < fromPath.length; i++) {
          const value = given[i];
          if (values[fromPath[i]] !== null) continue;
          if (value instanceof Failure) throw value;
          values[fromPath[i]] = value;
        }
        row(values);
      },
    };
  }

  /** Only a declared `?` shows that the nulls are expected. Otherwise totals would fall short without a word. */
  private noteLacking(file: DataFile, columns: readonly SourceColumn[], own: readonly SourceColumn[]): void {
    if (own.length === columns.length) return;
    for (const column of columns) {
      const { name, inferred } = column;
      if (!inferred || own.includes(column) || this.paths.has(name) || this.lacked.has(name)) continue;
      this.lacked.add(name);
      this.input.note?.(`${file.name} has no column ${showText(name)}, so it is null there`);
    }
  }

  /** A file's own value wins over its folder's, though other programs take the folder's. */
  private comparingWithFolders(
    file: DataFile,
    columns: readonly SourceColumn[],
    own: readonly SourceColumn[],
    row: Projection['row'],
  ): Projection['row'] {
    const { note } = this.input;
    const compared = own.flatMap((column) => {
      const value = this.pathValues.get(column)?.get(file) ?? null;
      return value === null || value instanceof Failure ? [] : { at: columns.indexOf(column), value };
    });
    if (!note || compared.length === 0) return row;
    return (values) => {
      for (const { at, value } of compared) {
        const { name } = columns[at];
        if (values[at] === null || same(values[at], value) || this.disputed.has(name)) continue;
        this.disputed.add(name);
        note(`${file.name} and its folder differ in the column ${showText(name)}; the file's values are taken`);
      }
      row(values);
    };
  }

  private count(header: Header, columns: readonly SourceColumn[]): void {
    this.place = `${header.file}:${header.line}`;
    this.observe ??= this.input.census?.observer(columns, '', () => this.place);
    this.observe?.(header.names, positionsIn(header, columns));
  }
}

function positionsIn(header: Header, columns: readonly SourceColumn[]): number[] {
  return matchColumns(
    header,
    columns.map(({ name }) => name),
  );
}

/** The undeclared columns of all the files, in order of appearance. An `Occurrence` is a column of one file. */
export class ColumnUnion<Occurrence> {
  private readonly found: { name: string; occurrences: Occurrence[] }[] = [];
  private fileCount = 0;

  /** Takes the next file's columns at these positions. It fails if two of them match one name. */
  add(header: Header, positions: readonly number[], occurrenceAt: (position: number) => Occurrence): void {
    const names = positions.map((position) => header.names[position]);
    const known = matchColumns({ ...header, names }, this.names);
    this.fileCount++;
    for (const [i, at] of known.entries()) if (at >= 0) this.found[i].occurrences.push(occurrenceAt(positions[at]));
    const taken = new Set(known);
    const added = positions.filter((_, at) => !taken.has(at));
    if (added.length > 0)
      locateColumns(
        header,
        added.map((position) => header.names[position]),
      );
    for (const position of added)
      this.found.push({ name: header.names[position], occurrences: [occurrenceAt(position)] });
  }

  get names(): string[] {
    return this.found.map(({ name }) => name);
  }

  /** `typeOf` gives the type of a column's values in the files that have it. */
  async columns(
    typeOf: (occurrences: readonly Occurrence[]) => InferredType | Promise<InferredType>,
  ): Promise<SourceColumn[]> {
    const columns: SourceColumn[] = [];
    for (const { name, occurrences } of this.found) {
      const { type, ...rest } = await typeOf(occurrences);
      columns.push({
        name,
        type: occurrences.length < this.fileCount ? nullable(type) : type,
        inferred: true,
        ...rest,
      });
    }
    return columns;
  }
}
