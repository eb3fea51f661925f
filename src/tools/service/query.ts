import { scalarForm } from '../../core/conversions/host-scalars.ts';
import { closestName } from '../../core/diagnostics/suggest.ts';
import { isScalar } from '../../core/typed/build.ts';
import { showName, showType, type Type } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import { tabulate } from '../../io/writers/tabular.ts';
import { Refused } from '../explorer/refused.ts';

/** Keeps the rows whose column has this value. The columns are those of the view as CSV. */
export interface Filter {
  readonly name: string;
  readonly column: number;
  readonly value: Value;
  /** The value as the library would be given it. */
  readonly input: unknown;
}

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Refused(400, 'the address is not percent-encoded UTF-8', { hint: 'write %25 for a percent sign' });
  }
}

/**
 * The query of an address, as it applies to one view. A field's name is always a filter. A parameter may have underscores
 * before its name, so that it can be given whatever the fields are called.
 */
export class ViewQuery<Parameter extends string> {
  readonly filters: Filter[] = [];
  readonly parameters: Partial<Record<Parameter, string>> = {};
  private readonly fields: readonly string[];
  /** Each part as it was sent, with the parameter that it gives. */
  private readonly parts: { readonly text: string; readonly parameter?: Parameter }[] = [];

  constructor(query: string, type: Type, known: readonly Parameter[]) {
    const { columns } = tabulate([], type);
    this.fields = columns.map(({ name }) => name);
    for (const text of query.split('&').filter(Boolean)) {
      const [name, given] = text.replaceAll('+', ' ').split(/=(.*)/s, 2).map(decoded) as [string, string?];
      const column = this.fields.indexOf(name);
      const parameter = column < 0 ? known.find((it) => it === name.replace(/^_+/, '')) : undefined;
      if (column < 0 && !parameter) throw this.unknown(name, known);
      if (parameter ? parameter in this.parameters : this.filters.some((it) => it.column === column))
        throw new Refused(400, `${showName(name)} is given twice`);
      if (parameter) this.parameters[parameter] = given ?? '';
      else this.filters.push({ name, column, ...filterValue(name, given, columns[column].type) });
      this.parts.push({ text, parameter });
    }
    this.filters.sort((a, b) => a.column - b.column);
  }

  /** The same query with another value for one parameter. */
  with(parameter: Parameter, value: string): string {
    let name: string = parameter;
    while (this.fields.includes(name)) name = `_${name}`;
    const kept = this.parts.filter((part) => part.parameter !== parameter).map(({ text }) => text);
    // The result goes into a header, between angle brackets.
    return [...kept, `${name}=${value}`].join('&').replace(/[^\w%&=+.~-]/g, encodeURIComponent);
  }

  private unknown(name: string, known: readonly string[]): Refused {
    const names = [...this.fields, ...known];
    const closest = closestName(name, names);
    const hint = closest ? `did you mean ${showName(closest)}?` : `there are ${names.map(showName).join(', ')}`;
    return new Refused(400, `there is no field or parameter named ${showName(name)}`, { hint });
  }
}

/** A name without `=` asks for null, since any text may be a string's value. */
function filterValue(name: string, text: string | undefined, type: Type): Pick<Filter, 'value' | 'input'> {
  const field = `the field ${showName(name)} has the type ${showType(type)}`;
  if (text === undefined || (text === 'null' && type.kind !== 'string')) {
    if (type.nullable) return { value: null, input: null };
    throw new Refused(400, `${field}, and is never null`);
  }
  if (!isScalar(type)) throw new Refused(400, `${field}, and only a single value can be a filter`);
  const input = inputFrom(text, type);
  const value = scalarForm(type).read(input);
  if (value === null) throw new Refused(400, `${field}, and its filter is no such value`);
  return { value, input };
}

function inputFrom(text: string, type: Type): unknown {
  switch (type.kind) {
    case 'int':
      return /^-?\d+$/.test(text) ? BigInt(text) : null;
    case 'float':
      return /^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : null;
    case 'bool':
      return text === 'true' ? true : text === 'false' ? false : null;
    default:
      return text;
  }
}
