// The pass over a grid that profiles its columns.

import type { SourceOptions } from '../../../core/typed/schema.ts';
import { EXPONENT, POINT } from '../../../core/values/numeral.ts';
import { sighting } from '../cells/cells.ts';
import { type Convention, DECIMAL, isSettled } from '../cells/convention.ts';
import { isUsualMark } from '../cells/nulls.ts';
import { numeralIn } from '../cells/numeral.ts';
import { Profile, sharedChoices } from '../cells/profile.ts';
import { type Cell, type Grid, type GridInput, LoneCell } from './grid.ts';

const SAMPLED_ROWS = 10_000;

/** The options for cells that are not text. Those are spelled plainly, so `decimal` and `dates` must not apply to them. */
export function plainOptions({ nulls }: SourceOptions): SourceOptions {
  return { decimal: '.', nulls, formulas: 'keep' };
}

/** The profiles of a column's text cells, and of its other cells. */
export type ColumnSurvey = readonly [texts: Profile, values: Profile];

export async function surveyGrid(
  grid: Grid,
  { options, sample }: GridInput,
  spellingsOf: SpellingsOf,
): Promise<ColumnSurvey[]> {
  const lone = new LoneCell(grid.header.file);
  const columns: ColumnSurvey[] = grid.header.names.map((name) => [
    new Profile(options, name),
    Object.assign(new Profile(plainOptions(options), name), { chosen: POINT }),
  ]);
  const spellings = grid.header.names.map((name) => (grid.isAllText ? null : spellingsOf(name)));
  let lastLine = 0;
  for await (const rows of grid.rows()) {
    if (sample && lastLine > grid.header.line + SAMPLED_ROWS) {
      sample.isPartial = true;
      break;
    }
    for (const { line, cells } of rows) {
      for (let i = 0; i < columns.length; i++) {
        const [texts, values] = columns[i];
        const isNull = cells[i]?.kind === 'fault' && texts.takesMarks && isUsualMark(cells[i]?.text ?? '');
        const cell = isNull ? undefined : cells[i];
        const isText = cell?.kind === 'text' || cell?.kind === 'fault';
        const profile = isText ? texts : values;
        profile.add(lone.holding(cell?.text, line), 0);
        if (cell && profile.family === 'number' && texts.family !== 'text' && spellings[i]?.merges(cell)) {
          Object.assign(texts, { family: 'text', odd: sighting(lone, 0) });
        }
        if (cell?.kind === 'float') {
          values.traitsOfAny |= EXPONENT;
          // An infinity is a number too, though it is read as null.
          if (values.family === 'none') values.family = 'number';
        }
      }
      lastLine = line;
    }
  }
  for (const i of grid.textual ?? []) {
    const [texts] = columns[i];
    if (texts.family !== 'none' && (texts.family !== 'moment' || texts.blank)) texts.family = 'text';
  }
  return columns;
}

/** How a column's texts are written, by its own or else by those of all other columns; 0 if nothing settles it. */
export async function choiceOf(
  convention: Convention,
  grid: Grid,
  columns: readonly ColumnSurvey[],
  position: number,
): Promise<number> {
  const { open, twoWayMarks } = await evidence(convention, grid, columns[position][0], position);
  const own = open[convention.option];
  if (isSettled(own)) return own;
  const shared =
    own &
    sharedChoices(
      columns.map(([texts]) => texts),
      convention,
    );
  if (convention === DECIMAL && grid.isDatabase && twoWayMarks === POINT) return POINT;
  return isSettled(shared) ? shared : 0;
}

/** A profile that became text too early to settle anything is taken again, without the cells that do not fit. */
async function evidence({ option }: Convention, grid: Grid, whole: Profile, position: number): Promise<Profile> {
  if (whole.family !== 'text' || isSettled(whole.open[option])) return whole;
  const column = Profile.ofFitting(option, whole.options, whole.column);
  const lone = new LoneCell(grid.header.file);
  for await (const rows of grid.rows())
    for (const { line, cells } of rows)
      if (cells[position]?.kind === 'text') column.add(lone.holding(cells[position].text, line), 0);
  return column;
}

const MOST_TEXTS = 2 ** 20;
/** Cells that are numbers are remembered only at first, so that a long column of them costs nothing. */
const MOST_NUMBERS = 2 ** 12;

export type SpellingsOf = (column: string) => Spellings;

/** All the files of one pass share these, since `4.1` may be in one file and `4.10` in the next. `onText` hears of each such text. */
export function spellingsByColumn(onText?: () => void): SpellingsOf {
  const all = new Map<string, Spellings>();
  return (column) => {
    const spellings = all.get(column) ?? new Spellings(onText);
    all.set(column, spellings);
    return spellings;
  };
}

/** Finds the cells of a column that are one number but different texts, as the sections `4.1` and `4.10` are. */
class Spellings {
  /** The decimal places with which each number was first written. */
  private readonly texts = new Map<number, number>();
  private readonly numbers = new Map<number, number>();
  private numbersSeen = 0;

  constructor(private readonly onText?: () => void) {}

  /** Whether reading this cell as a number would make it equal to an earlier one, where either is text. */
  merges({ kind, text }: Cell): boolean {
    const isText = kind === 'text';
    const isRemembered = isText ? this.texts.size < MOST_TEXTS : this.numbersSeen++ < MOST_NUMBERS;
    if (!isText && !isRemembered && this.texts.size === 0) return false;
    const numeral = numeralIn(text);
    if (!numeral || typeof numeral.digits !== 'number') return false;
    const { digits, scale } = numeral;
    const number = digits / 10 ** scale;
    // The zeros of `1,000` may be no decimals at all.
    if (isText && numeral.twoWay && Number.isInteger(number)) return false;
    if (isText) this.onText?.();
    const earlier = this.texts.get(number) ?? (isText ? this.numbers.get(number) : undefined);
    if (isRemembered) (isText ? this.texts : this.numbers).set(number, scale);
    return earlier !== undefined && earlier !== scale;
  }
}
