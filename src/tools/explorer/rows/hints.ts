// Says why filters keep no row, or keep other rows than were probably meant.

import { showCell, showValue } from '../../../core/conversions/show.ts';
import type { Type } from '../../../core/typed/type.ts';
import { tick } from '../../../core/values/limits.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import type { Reading } from './conditions.ts';
import { isText } from './operands.ts';

/** A filter with the column that it reads. */
export interface Applied extends Reading {
  readonly name: string;
  readonly type: Type;
  read(row: number): Value;
}

/** `selected` holds those of the `size` rows that pass all the filters. */
export function hintsOn(filters: readonly Applied[], selected: Int32Array, size: number): string[] {
  const isEmpty = selected.length === 0 && size > 0;
  const reasons = filters.map((filter) => (isEmpty ? reasonForNone(filter, size) : undefined));
  const hints = filters.flatMap((filter, i) => {
    const said = [filter.note, surpriseIn(filter, selected), idlenessOf(filter, size), reasons[i]].filter(Boolean);
    return said.length > 0 ? [`${filter.name}: ${said.join('; ')}`] : [];
  });
  const clash = isEmpty && filters.length > 1 && reasons.every((reason) => reason === undefined);
  return clash ? [...hints, 'Each filter keeps some rows, but no row passes them all'] : hints;
}

function surpriseIn({ surprise, read }: Applied, selected: Int32Array): string | undefined {
  const isSurprising = (row: number) => {
    tick();
    return surprise?.test(read(row));
  };
  return surprise && selected.some(isSurprising) ? surprise.note : undefined;
}

function idlenessOf({ unwanted, test, read }: Applied, size: number): string | undefined {
  if (unwanted === undefined || size === 0) return undefined;
  for (let row = 0; row < size; row++) {
    tick();
    if (!test(read(row))) return undefined;
  }
  return `no value is '${unwanted}', so no row is left out`;
}

/** Undefined if the filter alone would keep a row. */
function reasonForNone({ test, read, type, sought }: Applied, size: number): string | undefined {
  let least: Value = null;
  let greatest: Value = null;
  for (let row = 0; row < size; row++) {
    tick();
    const cell = read(row);
    if (test(cell)) return undefined;
    if (cell === null) continue;
    if (least === null || compare(cell, least) < 0) least = cell;
    if (compare(cell, greatest) > 0) greatest = cell;
  }
  if (least === null) return 'every value is null';
  const alike = sought === undefined ? null : valueLike(sought, read, size, type);
  if (alike !== null) return `no value passes, but there is ${showValue(alike, type)}`;
  if (sought !== undefined && /[*%|,^$]|^[!~]|\b(?:and|or|not|is|in|like)\b/i.test(sought))
    return `no value passes; '${sought}' is read as one text, without wildcards or lists. To leave out a value, write != before it`;
  const show = (value: Value) => (isText(type) ? showValue(value, type) : showCell(value, type));
  return `no value passes; they run from ${show(least)} to ${show(greatest)}`;
}

/** A value that has the text in it, apart from case, accents, spaces and punctuation. */
function valueLike(text: string, read: Applied['read'], size: number, type: Type): Value {
  const bare = (some: string) =>
    some
      .normalize('NFKD')
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]/gu, '');
  const part = bare(text);
  for (let row = 0; row < size && part !== ''; row++) {
    tick();
    const cell = read(row);
    if (cell !== null && bare(showCell(cell, type)).includes(part)) return cell;
  }
  return null;
}
