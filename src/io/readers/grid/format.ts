// What a workbook, a database or an XML file needs to become a `Format`, once it can open a file as a `Grid`.

import { closestName, looseName } from '../../../core/diagnostics/suggest.ts';
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { STRING } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { Value } from '../../../core/values/value.ts';
import type { DataFile } from '../../files.ts';
import { showDeclaration, showLiteral, showNames, showText } from '../../messages.ts';
import { atRow, RowFailure, setAside } from '../../rejects.ts';
import type { Projection } from '../assembly.ts';
import { ColumnReader } from '../cells/column-reader.ts';
import { unsettled } from '../cells/convention.ts';
import { type CellTable, cellFormat, type Diagnose } from '../cells/format.ts';
import { missingValue } from '../cells/misfit.ts';
import type { Format, Input, SourceColumn } from '../format.ts';
import { positionsOf } from '../headers.ts';
import { type Grid, type GridInput, LoneCell, type Row } from './grid.ts';
import {
  type ColumnSurvey,
  choiceOf,
  plainOptions,
  type SpellingsOf,
  spellingsByColumn,
  surveyGrid,
} from './survey.ts';

const MOST_OFFERED = 5;

/** `columns` are those that the table is known to have. */
type Opener = (file: DataFile, input: Input, columns: readonly SourceColumn[]) => Grid | Promise<Grid>;

/** The format for a kind of file that opens as a grid. `gzip` says that it can be read through that. */
export function gridFormat(
  open: Opener,
  { gzip = false, diagnose }: { gzip?: boolean; diagnose?: Diagnose } = {},
): Format {
  return cellFormat(async function* (input, columns) {
    const spellings = spellingsByColumn(() => input.recorder?.entangle());
    for (const file of input.files) {
      if (file.gzip && !gzip)
        throw new Failure('unsupported-format', `${file.name}: ${file.format} is not read through gzip`);
      yield gridTable(file, await open(file, input, columns), input, spellings);
    }
  }, diagnose);
}

export function gridTable(file: DataFile, grid: Grid, input: GridInput, spellings = spellingsByColumn()): CellTable {
  let surveying: Promise<readonly ColumnSurvey[]> | undefined;
  const survey = () => {
    surveying ??= surveyGrid(grid, input, spellings);
    return surveying;
  };
  const choice: CellTable['choice'] = async (convention, position) =>
    choiceOf(convention, grid, await survey(), position);
  return {
    ...grid,
    file,
    profilesAt: async (position) => (await survey())[position],
    choice,
    load: (projection) => loadGrid(input, grid, projection, choice, spellings),
  };
}

/** The sheet or table that the option names, as a column is named, or else the only one. */
export function chooseName(
  file: DataFile,
  option: 'sheet' | 'table',
  names: readonly string[],
  given?: string,
): string {
  if (given !== undefined && names.includes(given)) return given;
  const matches = names.filter((name) => given === undefined || looseName(name) === looseName(given));
  if (matches.length === 1) return matches[0];
  if (names.length === 0) throw new Failure('empty-file', `${file.name} has no ${option} to read`);
  const listed = showNames(names);
  const closest = given && closestName(given, names);
  const offered = (closest ? [closest] : names.slice(0, MOST_OFFERED)).map(
    (name) => `\`${option}: ${showLiteral(name)}\``,
  );
  const hint = `say which, with the option ${offered.join(' or ')}`;
  if (given === undefined) {
    throw new Failure(`ambiguous-${option}`, `${file.name} has more than one ${option}: ${listed}`, hint);
  }
  throw new Failure(`missing-${option}`, `${file.name} has no ${option} ${showText(given)}; it has ${listed}`, hint);
}

// The pass over a grid that turns its rows into values.

async function loadGrid(
  input: GridInput,
  grid: Grid,
  { columns, row: emit }: Projection,
  choose: CellTable['choice'],
  spellingsOf: SpellingsOf,
): Promise<void> {
  const { file } = grid.header;
  const { options, tally } = input;
  const lone = new LoneCell(file);
  const positions = positionsOf(grid, columns);
  const readersWith = (own: SourceOptions) =>
    columns.map((column) => new ColumnReader(column, 0, own, tally?.of(column)));
  const textReaders = readersWith({ ...options, formulas: 'keep' });
  const valueReaders = readersWith(plainOptions(options));
  const spellings = columns.map(({ name, type, inferred }) =>
    inferred && ['int', 'decimal', 'float'].includes(type.kind) && !grid.isAllText ? spellingsOf(name) : null,
  );
  const values: Value[] = columns.map(() => null);

  /** `undefined` for a text that can be read in two ways. */
  function read({ line, cells }: Row, i: number): Value | undefined {
    const cell = cells[positions[i]];
    const { name, type } = columns[i];
    if (!cell && grid.isDatabase && !type.nullable) throw missingValue(columns[i], { file, line, text: 'NULL' });
    if (cell?.mayBeStale) tally?.add('staleResult', { file, line, text: cell.text });
    if (cell && spellings[i]?.merges(cell)) {
      const reason = `${showText(cell.text)} in column ${showText(name)} is another text than an earlier cell, but the same number`;
      throw new Failure(
        'bad-value',
        `${file}:${line}: ${reason}`,
        `declare ${showDeclaration(name, STRING)}, or the type of number that it is`,
      );
    }
    if (cell?.kind === 'value' || cell?.kind === 'float') {
      const isExact = type.kind === 'int' || type.kind === 'decimal';
      return valueReaders[i].read(lone.holding((isExact && cell.exact) || cell.text, line));
    }
    lone.holding(cell?.text, line);
    if (cell?.kind !== 'fault') return textReaders[i].read(lone);
    if (textReaders[i].readMark(lone) === null) return null;
    const flaw = { column: name, text: cell.text, reason: `in column ${showText(name)}, ${cell.problem}` };
    const nulls = textReaders[i].nullsOption(cell.text);
    const hint = cell.hint ?? (nulls ? `correct it, or to read it as null add the option ${nulls}` : 'correct it');
    throw new RowFailure('bad-value', flaw, hint, `${file}:${line}`);
  }

  async function settleAndRead(row: Row, i: number): Promise<Value> {
    const reader = textReaders[i];
    const choice = reader.open & (await choose(reader.convention, positions[i]));
    const seen = { file, line: row.line, text: row.cells[positions[i]]?.text ?? '' };
    if (!choice) throw unsettled(reader.convention, reader.open, columns[i].name, seen);
    reader.open = choice;
    return read(row, i) as Value;
  }

  for await (const rows of grid.rows(input)) {
    for (const row of rows) {
      // Only a sheet of one column has rows without cells. They are nulls where the column allows it.
      if (row.cells.length === 0 && !columns[0]?.type.nullable) continue;
      try {
        for (let i = 0; i < columns.length; i++) {
          const value = read(row, i);
          values[i] = value === undefined ? await settleAndRead(row, i) : value;
        }
      } catch (error) {
        setAside(error, input.reject);
        continue;
      }
      try {
        emit(values);
      } catch (error) {
        setAside(atRow(`${file}:${row.line}`, error), input.reject);
      }
    }
  }
}
