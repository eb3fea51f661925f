// A `rename` step says that a table's files have the new name. They may not, or only the later ones may, and that can show
// weeks after the step. A column that may be null would then lose the values under its former name without a word.

import { looseName } from '../../core/diagnostics/suggest.ts';
import type { Column, Source, TableSchema } from '../../core/typed/schema.ts';
import { nullable, STRING } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Value } from '../../core/values/value.ts';
import { showText } from '../../io/messages.ts';
import type { Census } from '../../io/readers/census.ts';
import { passingOver } from '../../io/rejects.ts';

/** Fails if a row has a value only under a column's former name. The files are read again if `census` has met such a name. */
export async function refuseFormerNames(table: TableSchema, { records }: Census): Promise<void> {
  for (const [i, { type, formerNames }] of table.columns.entries()) {
    if (!type.nullable || !formerNames) continue;
    const formers = new Set(formerNames.map(looseName));
    for (const { name } of table.columns) formers.delete(looseName(name));
    for (const header of records.get('')?.undeclared.keys() ?? [])
      if (formers.has(looseName(header))) await refuseValuesOnlyUnder(header, table, i);
  }
}

async function refuseValuesOnlyUnder(
  former: string,
  { source, columns }: TableSchema,
  position: number,
): Promise<void> {
  const { readSource } = await import('../../io/readers/index.ts');
  const check = (row: readonly Value[]) => {
    if (row[position] !== null || row[columns.length] === null) return;
    throw new Failure(
      'renamed-column',
      `a step has renamed ${showText(former)} to ${showText(columns[position].name)}, but this row has its value under ${showText(former)}`,
      `give all rows the new name; or keep both columns, without the step or with an \`extend\` for ${showText(former)} after it, and join them with \`??\` in the views`,
    );
  };
  const both = [...columns, { name: former, type: nullable(STRING) }];
  await readSource(source as Source, both, check, { reject: passingOver((source as Source).options) });
}

/** Points to the step, if a file lacks a column because it still has the former name. */
export function withStepHint(error: unknown, columns: readonly Column[]): unknown {
  if (!(error instanceof Failure) || error.code !== 'missing-column') return error;
  const [missing, found = ''] = error.message.split('; the file has ');
  const column = columns.find(({ name }) => missing.endsWith(showText(name)));
  const former = column?.formerNames?.find((name) => found.includes(showText(name)));
  if (!column || former === undefined) return error;
  const hint = `a step has renamed ${showText(former)} to ${showText(column.name)}, which means that the source has done so. If it has not, rename the column back, and give it the new name in a view`;
  return new Failure(error.code, error.message, hint);
}
