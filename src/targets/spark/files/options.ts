// What a cluster does with each option of a source. A new option does not compile until it has its line here.
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { unsupported } from '../errors.ts';

/** Whether the cluster honours this value. `isText` is true for CSV and TSV. */
type Support<Value> = (value: Value, isText: boolean) => boolean;

const never = () => false;
const inText = (_: unknown, isText: boolean) => isText;

/** For an option that is accepted only with the value that asks for what the cluster does anyway. */
function only<Value>(usual: Value): Support<Value> {
  return (value) => value === usual;
}

const SUPPORT: { readonly [Name in keyof SourceOptions]-?: Support<NonNullable<SourceOptions[Name]>> } = {
  format: () => true,
  separator: inText,
  header: (rows, isText) => isText && Number(rows) <= 1,
  encoding: inText,
  nulls: inText,
  formulas: inText,
  quote: only('"'),
  escape: only('"'),
  comment: only<string | readonly string[]>(''),
  skip: only(0),
  footer: only(0),
  decimal: only<string>('.'),
  dates: only<string>('YMD'),
  rejects: only(false),
  overwrite: never,
  short: never,
  century: never,
  rows: never,
  file: never,
  sheet: never,
  merged: never,
  table: never,
  children: never,
  tables: never,
  except: never,
  only: never,
  timestamps: never,
  decimals: never,
  snapshots: never,
  before: never,
  publication: never,
};

export function refuseOptions(options: SourceOptions, format: string): void {
  for (const [name, value] of Object.entries(options)) {
    const supports = SUPPORT[name as keyof SourceOptions] as Support<unknown>;
    if (value === undefined || supports(value, format === 'csv' || format === 'tsv')) continue;
    const which = name === 'header' && Number(value) > 1 ? ' with more than one row' : '';
    throw unsupported(`the option \`${name}\`${which} for ${format} files`);
  }
}
