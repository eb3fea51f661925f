// What the two passes do with a plain row. Each cell that has no short cut goes to its `Profile` or `ColumnReader`.

import { fixedScale } from '../../../core/typed/type.ts';
import { POINT } from '../../../core/values/numeral.ts';
import { DAY } from '../../../core/values/time.ts';
import { APOSTROPHE, BACKSLASH, type ColumnReader } from '../cells/column-reader.ts';
import { takesPercents } from '../cells/numeral.ts';
import type { Profile } from '../cells/profile.ts';
import { type CellForm, exposeCell, PLAIN_DIGITS, type RowCode } from './plain-rows.ts';

/** Passes over the cells that would tell their profile nothing new. The context is `{ columns }`. */
export function profilingCode(columns: readonly Profile[]): RowCode {
  const forms = columns.map(({ family, nulls, timeOfDay }): CellForm => {
    if (nulls) return 'any';
    if (family === 'moment') return timeOfDay ? 'moment' : 'date';
    return family === 'number' ? 'number' : 'any';
  });
  const statements = forms.map((form, cell) => {
    const isKnown = {
      number: `scale${cell} >= 0 && profile${cell}.covers(digits${cell}, scale${cell})`,
      date: `day${cell} !== null`,
      moment: `day${cell} !== null`,
      any: columns[cell].nulls ? 'false' : `end${cell} > start${cell} && profile${cell}.cellsWanted === 0`,
    }[form];
    return `if (!(${isKnown})) { ${exposeCell(cell)} profile${cell}.add(cells, ${cell}); }`;
  });
  const setup = columns.map((_, cell) => `const profile${cell} = context.columns[${cell}];`).join('');
  return { forms, setup, body: statements.join('\n') };
}

/** Gives each row to `held`. The context is `{ readers, held }`. */
export function loadingCode(readers: readonly ColumnReader[], cellCount: number): RowCode {
  const forms = new Array<CellForm>(cellCount).fill('any');
  const statements = readers.map((reader, i) => {
    // The general path meets a failure again, and knows whether the row is to be set aside.
    const general = `try { ${exposeCell(reader.cell)}
      if ((values[${i}] = reader${i}.read(cells)) === undefined) break rows; } catch { break rows; }`;
    const cut = reader.nulls || forms[reader.cell] !== 'any' ? null : shortCut(reader, `reader${i}`);
    if (!cut) return general;
    forms[reader.cell] = cut.form;
    return `if (${cut.applies}) values[${i}] = ${cut.value}; else ${general}`;
  });
  const setup = readers.map((_, i) => `const reader${i} = context.readers[${i}];`).join('');
  const body = `const { values } = held; ${statements.join('\n')} held.add(line);`;
  return { forms, setup: `const { held } = context; ${setup}`, body };
}

interface ShortCut {
  readonly form: CellForm;
  readonly applies: string;
  readonly value: string;
}

function shortCut({ column, cell }: ColumnReader, reader: string): ShortCut | null {
  const { type } = column;
  if (type.kind === 'date') return { form: 'date', applies: `day${cell} !== null`, value: `day${cell}` };
  if (type.kind === 'timestamp') {
    const applies = `day${cell} !== null && Math.abs(day${cell}) < ${Math.floor(Number.MAX_SAFE_INTEGER / DAY)}`;
    return { form: 'moment', applies, value: `day${cell} * ${DAY} + Math.max(time${cell}, 0)` };
  }
  if (type.kind === 'string') {
    const value = `${reader}.plainText(bytes, start${cell}, end${cell})`;
    const startsPlain = [APOSTROPHE, BACKSLASH].map((byte) => `bytes[start${cell}] !== ${byte}`).join(' && ');
    return { form: 'any', applies: `end${cell} > start${cell} && ${startsPlain}`, value };
  }
  const [digits, scale] = [`digits${cell}`, `scale${cell}`];
  const isNoNews = takesPercents(column)
    ? ` && (!${reader}.awaitsBare || Math.abs(${digits}) < powersOfTen[${scale}])`
    : '';
  const hasMeaning = `(${scale} === 0 || (${scale} > 0 && ${reader}.open === ${POINT}))${isNoNews}`;
  if (type.kind === 'float') {
    return { form: 'number', applies: hasMeaning, value: `${digits} / powersOfTen[${scale}]` };
  }
  const wanted = fixedScale(type);
  if (wanted === null || wanted >= PLAIN_DIGITS) return null;
  const staysSafe = `end${cell} - start${cell} + ${wanted} - ${scale} <= ${PLAIN_DIGITS}`;
  return {
    form: 'number',
    applies: `${hasMeaning} && (${scale} === ${wanted} || (${scale} < ${wanted} && ${staysSafe}))`,
    value: `${scale} === ${wanted} ? ${digits} : ${digits} * powersOfTen[${wanted} - ${scale}]`,
  };
}
