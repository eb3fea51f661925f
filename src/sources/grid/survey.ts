import type { Sighting } from '../cells/cells.ts';
import { type Convention, DECIMAL, isSettled } from '../cells/convention.ts';
import { EXPONENT, POINT } from '../cells/numeral.ts';
import { familyOf, Profile } from '../cells/profile.ts';
import { nullWords } from '../cells/words.ts';
import type { Input } from '../format.ts';
import { type Grid, LoneCell } from './grid.ts';

const SAMPLED_ROWS = 10_000;

/** The options under which a cell that is not text reads as it is meant. */
export const PLAIN = { decimal: '.' } as const;

export interface ColumnSurvey {
  readonly texts: Profile;
  readonly values: Profile;
  /** The first text that is no number, date or Bool like those before it. */
  firstWord: Sighting | null;
}

export interface GridSurvey {
  readonly columns: readonly ColumnSurvey[];
  readonly lastLine: number;
}

export async function surveyGrid(grid: Grid, { options, sample }: Input): Promise<GridSurvey> {
  const nulls = nullWords(options);
  const lone = new LoneCell(grid.header.file);
  const columns: ColumnSurvey[] = grid.header.names.map(() => ({
    texts: new Profile(options, nulls),
    values: Object.assign(new Profile(PLAIN, nulls), { chosen: POINT }),
    firstWord: null,
  }));
  let lastLine = 0;
  for await (const rows of grid.rows()) {
    if (sample && lastLine > grid.header.line + SAMPLED_ROWS) {
      sample.isPartial = true;
      break;
    }
    for (const { line, cells } of rows) {
      for (let i = 0; i < columns.length; i++) {
        const column = columns[i];
        const cell = cells[i];
        const isText = cell?.kind === 'text' || cell?.kind === 'fault';
        (isText ? column.texts : column.values).add(lone.holding(cell?.text, line), 0);
        if (isText && column.texts.family === 'text') column.firstWord ??= { line, text: cell.text };
        if (cell?.kind === 'float') column.values.traitsOfAny |= EXPONENT;
      }
      lastLine = line;
    }
  }
  for (const i of grid.textual) {
    const { texts } = columns[i];
    if (texts.family !== 'none' && (texts.family !== 'moment' || texts.blank)) texts.family = 'text';
  }
  return { columns, lastLine };
}

/** How a column's texts are written, by its own or else by those of all other columns; 0 if nothing settles it. */
export function choiceOf(convention: Convention, grid: Grid, { columns }: GridSurvey, position: number): number {
  const { open, twoWayMarks } = columns[position].texts;
  const own = open[convention.option];
  if (isSettled(own)) return own;
  const family = convention === DECIMAL ? 'number' : 'moment';
  const shared = columns
    .filter(({ texts }) => familyOf([texts]) === family)
    .reduce((all, { texts }) => all & texts.open[convention.option], own);
  if (convention === DECIMAL && grid.isDatabase && twoWayMarks === POINT) return POINT;
  return isSettled(shared) ? shared : 0;
}
