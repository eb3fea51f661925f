import type { Type } from '../../core/type.ts';
import { DATES, DECIMAL, unsettled } from '../cells/convention.ts';
import { TOTALS_LABEL } from '../cells/misfit.ts';
import { familyOf, inferType } from '../cells/profile.ts';
import type { Input, SourceColumn } from '../format.ts';
import { failureAt, showText } from '../messages.ts';
import type { Grid } from './grid.ts';
import { positionsIn } from './positions.ts';
import { choiceOf, type GridSurvey, surveyGrid } from './survey.ts';

/** One column of one grid. */
interface Place {
  readonly grid: Grid;
  readonly survey: GridSurvey;
  readonly position: number;
}

/** The columns that are not declared, named and ordered as in the first grid. */
export async function inferRest(
  input: Input,
  grids: AsyncIterable<Grid>,
  declared: readonly SourceColumn[],
): Promise<SourceColumn[]> {
  let found: { name: string; inferred: true; places: Place[] }[] | undefined;
  for await (const grid of grids) {
    const { file, line, names } = grid.header;
    if (declared.length === 0 && grid.unitsLine !== null) throw strayRow(grid, grid.unitsLine, 'this row', 'units');
    const survey = await surveyGrid(grid, input);
    const others = (columns: readonly Pick<SourceColumn, 'name'>[]) =>
      positionsBesides(grid, survey, positionsIn(grid, columns));
    found ??= others(declared).map((position) => ({ name: names[position], inferred: true, places: [] }));
    const all = [...declared, ...found];
    const [extra] = others(all);
    if (extra !== undefined) {
      const message = `column ${showText(names[extra])} is not in ${input.files[0].name}`;
      throw failureAt(file, line, 'extra-column', message, 'declare the columns that all files have, without `...`');
    }
    const positions = positionsIn(grid, all).slice(declared.length);
    for (const [i, { places }] of found.entries()) places.push({ grid, survey, position: positions[i] });
  }
  return (found ?? []).map(({ name, places }) => {
    if (declared.some((column) => column.name === name)) {
      const { file, line } = places[0].grid.header;
      throw failureAt(file, line, 'repeated-column', `a declared and an inferred column are both ${showText(name)}`);
    }
    return { name, type: typeOf(places, input), inferred: true };
  });
}

/** Without the gaps: columns that have neither a name nor a value. */
function positionsBesides(grid: Grid, { columns }: GridSurvey, positions: readonly number[]): number[] {
  const taken = new Set(positions);
  const isGap = (i: number) =>
    grid.unnamed.has(i) && columns[i].texts.family === 'none' && columns[i].values.family === 'none';
  return [...columns.keys()].filter((i) => !taken.has(i) && !isGap(i));
}

function typeOf(places: readonly Place[], { sample }: Input): Type {
  places.forEach(refuseStrayRow);
  const profiles = places.flatMap(({ survey: { columns }, position }) => [
    columns[position].texts,
    columns[position].values,
  ]);
  const family = familyOf(profiles);
  const convention = family === 'number' ? DECIMAL : DATES;
  for (const { grid, survey, position } of family === 'number' || family === 'moment' ? places : []) {
    const { texts } = survey.columns[position];
    if (!texts.twoWay) continue;
    texts.chosen = choiceOf(convention, grid, survey, position);
    if (texts.chosen || sample?.isPartial) continue;
    const { file, names } = grid.header;
    throw unsettled(convention, texts.open[convention.option], file, names[position], texts.twoWay);
  }
  return inferType(profiles);
}

function refuseStrayRow({ grid, survey, position }: Place): void {
  const { texts, values, firstWord } = survey.columns[position];
  if (grid.isDatabase || !firstWord || (values.family === 'none' && !texts.odd)) return;
  const { line, text } = firstWord;
  const name = grid.header.names[position];
  const subject = `${showText(text)} in column ${showText(name)}`;
  if (line === survey.lastLine && TOTALS_LABEL.test(text)) throw strayRow(grid, line, subject, 'a row of totals');
  if (text.trim() === name) throw strayRow(grid, line, subject, 'a second header');
}

function strayRow({ header }: Grid, line: number, subject: string, likeness: string): Error {
  const hint = 'remove the row; if it is data, declare the columns as Strings';
  return failureAt(header.file, line, 'stray-row', `${subject} looks like ${likeness}`, hint);
}
