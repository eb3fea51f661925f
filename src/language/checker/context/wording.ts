import { isMoment, isNumber } from '../../../core/typed/build.ts';
import { isCollection, showName, showType, type Type } from '../../../core/typed/type.ts';
import { textOf } from '../../syntax/source-text.ts';
import { libraryDefinitions } from './library.ts';
import { type FunctionValue, type Meaning, missingArguments } from './meaning.ts';

const LONGEST_SHOWN = 200;
const MOST_LISTED = 20;

function shortened(text: string): string {
  return text.length > LONGEST_SHOWN ? `${[...text.slice(0, LONGEST_SHOWN)].slice(0, -1).join('')}…` : text;
}

/** A piece of a script, on one line. */
export function snippet(text: string): string {
  return `\`${shortened(text).replace(/\s*\n\s*/g, ' ')}\``;
}

export function quoted(name: string): string {
  return `\`${shortened(name)}\``;
}

export function stringLiteral(text: string): string {
  return `'${shortened(text).replaceAll("'", "''")}'`;
}

export function typeText(type: Type): string {
  return shortened(showType(type));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function listed(items: readonly string[], conjunction = 'and'): string {
  if (items.length > MOST_LISTED)
    return `${items.slice(0, MOST_LISTED).join(', ')} and ${items.length - MOST_LISTED} more`;
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} ${conjunction} ${items.at(-1)}`;
}

export function listedNames(names: readonly string[]): string {
  return listed(names.map(quoted));
}

export function fieldAccess(variable: string, field: string): string {
  return `${showName(variable)}.${showName(field)}`;
}

export function describe(meaning: Meaning): string {
  if (meaning.kind !== 'function') return typeText(meaning.type);
  if (meaning.code.title !== null && meaning.args.length === 0) return `the function ${quoted(meaning.code.title)}`;
  return `a function that is waiting for ${counted(missingArguments(meaning), meaning.args.length ? 'more argument' : 'argument')}`;
}

/** The parameters that still lack arguments, as they are written. */
export function parametersOf({ code, args }: FunctionValue): string[] {
  const all =
    code.kind === 'closure'
      ? code.parameters.map(({ span }) => textOf(span))
      : (libraryDefinitions().get(code.title)?.parameters ?? ['x', 'y'].slice(0, code.arity));
  return all.slice(args.length);
}

/** A hint for two types that have no common type, if there is a likely remedy. */
export function mismatchHint(a: Type, b: Type): string | undefined {
  if (isCollection(a) && isCollection(b)) return mismatchHint(a.element, b.element);
  if (a.kind === 'struct' && b.kind === 'struct') {
    if (!a.names !== !b.names) return 'a tuple goes by position and a record by name, so they never match';
    if (a.names?.toSorted().join() !== b.names?.toSorted().join()) return 'records match only with the same fields';
    if (a.names?.join() !== b.names?.join())
      return 'the fields must have the same types, and the same order except for `++`, `--` and the set functions';
    return a.fields.map((field, i) => b.fields[i] && mismatchHint(field, b.fields[i])).find(Boolean);
  }
  if (a.kind !== 'string' && b.kind !== 'string') return undefined;
  if (isNumber(a) || isNumber(b))
    return 'nothing converts by itself: use `toInt`, `toDecimal`, `toFloat` or `toString`';
  if (isMoment(a) || isMoment(b)) return "read text with `date` or `timestamp`, as in `date '2024-01-31'`";
  return undefined;
}
