import { FLOAT, nullable, showType } from '../../../core/typed/type.ts';
import type { Failure } from '../../../core/values/failure.ts';
import { LONGEST_NUMBER } from '../../../core/values/numeral.ts';
import { showDeclaration, showText } from '../../messages.ts';
import { RowFailure } from '../../rejects.ts';
import type { SourceColumn } from '../format.ts';
import type { Sighting } from './cells.ts';
import { isNotFinite, isUsualMark } from './nulls.ts';

export const INFER_AGAIN = 'the type was inferred when the table was declared: declare the table again';

export function missingValue({ name, type, inferred }: SourceColumn, cell: Sighting): Failure {
  const what = cell.text.trim() ? `is ${showText(cell.text)}, which means null` : 'is empty';
  return new RowFailure(
    'missing-value',
    { column: name, text: cell.text, reason: `column ${showText(name)} ${what}, but its type is ${showType(type)}` },
    inferred ? INFER_AGAIN : `to allow null, declare ${showDeclaration(name, nullable(type))}`,
    `${cell.file}:${cell.line}`,
  );
}

/** `nulls` is the option that would make null of the cell. */
export function misfit(
  column: SourceColumn,
  cell: Sighting,
  reason: string | undefined,
  nulls: string | null,
): Failure {
  const problem = `${showText(cell.text)} in column ${showText(column.name)} does not fit ${showType(column.type)}`;
  return new RowFailure(
    'bad-value',
    { column: column.name, text: cell.text, reason: reason ? `${problem}: ${reason}` : problem },
    hintFor(column, cell, reason, nulls),
    `${cell.file}:${cell.line}`,
  );
}

function hintFor(
  { name, type, inferred }: SourceColumn,
  cell: Sighting,
  reason: string | undefined,
  nulls: string | null,
): string {
  const text = cell.text.trim();
  const isTime = type.kind === 'date' || type.kind === 'timestamp';
  if (inferred) return INFER_AGAIN;
  if (type.kind === 'int' && /^-?[1-9]\d{0,2}\.\d{3}$/.test(text))
    return "if the point marks thousands, add the option `decimal: ','`; otherwise declare a type that holds it";
  if (reason) return 'correct the cell, or declare a type that holds it';
  if (isTime && /^\d{5}(?:[.,]\d+)?$/.test(text)) {
    return "this looks like a spreadsheet's serial number: format the column as dates and save the file again";
  }
  if (isNotFinite(text) && !isTime) return `declare ${showDeclaration(name, nullable(FLOAT))}, in which it is null`;
  if (!isTime && text.length > LONGEST_NUMBER) return `a number has at most ${LONGEST_NUMBER} characters`;
  if (!nulls || (/\p{Nd}{2}/u.test(text) && !isUsualMark(text)))
    return 'correct the cell, or declare the column a String';
  const allowNull = type.nullable ? '' : ` and declare the column ${showType(nullable(type))}`;
  return `if it means that there is no value, add the option ${nulls}${allowNull}`;
}
