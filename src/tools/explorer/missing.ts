// Asks `explain missing` about the row that a grid's filters describe.
import type { Answer } from '../../core/lineage/missing/reasons.ts';
import { answerText } from '../../core/lineage/missing/text.ts';
import { call, constant, field, isScalar } from '../../core/typed/build.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { Question } from '../../core/typed/statement.ts';
import { newVariable } from '../../core/typed/traverse.ts';
import { DATE, fixedScale, isCollection, nullable, STRING, showName } from '../../core/typed/type.ts';
import { decimalAtScale } from '../../core/values/decimal.ts';
import { addExact } from '../../core/values/exact.ts';
import { DAY, SECOND, timestampToDate } from '../../core/values/time.ts';
import type { BigDecimal, Exact, Value } from '../../core/values/value.ts';
import type { Database } from '../../warehouse/database/database.ts';
import { remoteUnder } from '../../warehouse/remote/reads.ts';
import type { Filter, Missing } from './protocol.ts';
import { Refused } from './refused.ts';
import { isNull, type Operand, parseFilter } from './rows/filter-syntax.ts';
import { checkColumn } from './rows/grid.ts';
import { columnsOf, isSpread } from './rows/layout.ts';
import { isText, meaningOf } from './rows/operands.ts';

type Field = Question['fields'][number] & { readonly ignoresCase?: boolean };

export function whyMissing(database: Database, expr: Expr, subject: string, filters: readonly Filter[]): Missing {
  if (!isCollection(expr.type)) throw new Refused(400, 'a single value has no rows to miss');
  const [remote] = remoteUnder(expr);
  if (remote) throw new Refused(400, `${remote.name} is remote: the rows that were turned away are not kept here`);
  const row = newVariable('row', expr.type.element);
  const columns = columnsOf(row.type);
  const fields: Field[] = [];
  const leftOut: string[] = [];
  for (const { column, text } of filters.filter(({ text }) => text.trim() !== '')) {
    checkColumn(columns, column);
    const { name } = columns[column];
    const isTuple = isSpread(row.type) && !row.type.names;
    const asked = fieldFor(
      isTuple ? `column${name}` : showName(name),
      isSpread(row.type) ? field(row, column) : row,
      text,
    );
    if (asked) fields.push(asked);
    else leftOut.push(name);
  }
  if (fields.length === 0) {
    throw new Refused(400, 'no filter names one value', {
      hint: 'filter a column by a value of the row that you expected',
    });
  }
  const ask = (fields: readonly Field[]) => database.whyMissing(expr, { subject, row, fields });
  const exact = ask(fields);
  // A filter ignores case, so the row may have been meant in another.
  const folded = findsNothing(exact) && fields.some((it) => it.ignoresCase) && ask(fields.map(inLowerCase));
  return { text: answerText(folded && !findsNothing(folded) ? folded : exact), leftOut };
}

function findsNothing({ found, near, reasons }: Answer): boolean {
  return found.count === 0 && !near && reasons.every(({ kind }) => kind === 'lack');
}

function inLowerCase(asked: Field): Field {
  const { name, own, value, ignoresCase } = asked;
  const lower = (text: Expr) => call('lower', STRING, text);
  return ignoresCase ? { name: `lower ${name}`, own: lower(own), value: lower(value) } : asked;
}

/** The operand of a filter that is a plain value or one equality. */
function operandOf(filter: string, { type }: Expr): Operand | null {
  const syntax = parseFilter(filter, isText(type));
  if ('bare' in syntax) return syntax.bare;
  const [first, second] = syntax.comparisons;
  return first?.operator === '=' && !second ? first.operand : null;
}

/** Null if the filter stands for no single value that the column can hold. */
function fieldFor(name: string, own: Expr, filter: string): Field | null {
  const { type } = own;
  const operand = operandOf(filter, own);
  const being = (value: Value): Field => ({ name, own, value: constant(nullable(type, value === null), value) });
  if (!operand) return null;
  if (isNull(operand)) return being(null);
  if (type.kind === 'string') return { ...being(operand.text), ignoresCase: !operand.isQuoted };
  const meaning = isScalar(type) && meaningOf(operand, type);
  if (!meaning || 'expected' in meaning) return null;
  const { start } = meaning;
  const endsWithin = (length: number) => meaning.order(addExact(start as Exact, length)) > 0;
  if (type.kind === 'date') return endsWithin(1) ? being(start) : null;
  if (type.kind === 'timestamp') {
    if (endsWithin(SECOND)) return being(start);
    if (!endsWithin(DAY) || endsWithin(DAY - 1)) return null;
    const day = constant(DATE, timestampToDate(start as Exact));
    return { name: `toDate ${name}`, own: call('timestampToDate', DATE, own), value: day };
  }
  const scale = fixedScale(type);
  const value = scale === null ? start : decimalAtScale(start as BigDecimal, scale);
  return value === null ? null : being(value);
}
