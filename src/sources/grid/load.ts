import { Failure } from '../../runtime/failure.ts';
import type { Value } from '../../runtime/value.ts';
import { ColumnReader } from '../cells/column-reader.ts';
import { unsettled } from '../cells/convention.ts';
import { missingValue } from '../cells/misfit.ts';
import { nullWords } from '../cells/words.ts';
import type { Input, SourceColumn } from '../format.ts';
import { failureAt, showText } from '../messages.ts';
import { type Grid, LoneCell, type Row } from './grid.ts';
import { positionsIn } from './positions.ts';
import { choiceOf, type GridSurvey, PLAIN, surveyGrid } from './survey.ts';

export async function loadGrid(
  input: Input,
  grid: Grid,
  columns: readonly SourceColumn[],
  emit: (values: Value[]) => void,
): Promise<void> {
  const { file } = grid.header;
  const nulls = nullWords(input.options);
  const lone = new LoneCell(file);
  const positions = positionsIn(grid, columns);
  const textReaders = columns.map((column) => new ColumnReader(column, 0, input.options, nulls));
  const valueReaders = columns.map((column) => new ColumnReader(column, 0, PLAIN, nulls));
  const values: Value[] = columns.map(() => null);
  let survey: GridSurvey | undefined;

  /** `undefined` for a text that can be read in two ways. */
  function read({ line, cells }: Row, i: number): Value | undefined {
    const cell = cells[positions[i]];
    const { name, type } = columns[i];
    if (!cell && grid.isDatabase && !type.nullable) throw missingValue(file, columns[i], { line, text: 'NULL' });
    if (cell?.kind === 'value' || cell?.kind === 'float') {
      const isExact = type.kind === 'int' || type.kind === 'decimal';
      return valueReaders[i].read(lone.holding((isExact && cell.exact) || cell.text, line));
    }
    lone.holding(cell?.text, line);
    if (cell?.kind === 'fault' && !nulls?.has(lone, 0)) {
      throw failureAt(file, line, 'bad-value', `in column ${showText(name)}, ${cell.problem}`, cell.hint);
    }
    return textReaders[i].read(lone);
  }

  async function settleAndRead(row: Row, i: number): Promise<Value> {
    const reader = textReaders[i];
    survey ??= await surveyGrid(grid, { ...input, sample: undefined });
    const choice = reader.open & choiceOf(reader.convention, grid, survey, positions[i]);
    const seen = { line: row.line, text: row.cells[positions[i]]?.text ?? '' };
    if (!choice) throw unsettled(reader.convention, reader.open, file, columns[i].name, seen);
    reader.open = choice;
    return read(row, i) as Value;
  }

  for await (const rows of grid.rows()) {
    for (const row of rows) {
      // Only a sheet of one column has rows without cells. They are nulls where the column allows it.
      if (row.cells.length === 0 && !columns[0].type.nullable) continue;
      for (let i = 0; i < columns.length; i++) {
        const value = read(row, i);
        values[i] = value === undefined ? await settleAndRead(row, i) : value;
      }
      try {
        emit(values);
      } catch (error) {
        throw error instanceof Failure ? failureAt(file, row.line, error.code, error.message, error.hint) : error;
      }
    }
  }
}
