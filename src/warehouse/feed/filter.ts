import { fromHost } from '../../core/conversions/from-host.ts';
import { closestName } from '../../core/diagnostics/suggest.ts';
import { record, showName, showType, type Type } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Value } from '../../core/values/value.ts';

/** Fields, and the JavaScript values that they must have. */
export type Where = Readonly<Record<string, unknown>>;

/** A `Where` for rows of one type. */
export interface Filter {
  /** They ascend. */
  readonly positions: readonly number[];
  readonly key: Value;
}

export function filterOf(where: Where, type: Type): Filter {
  const wanted = Object.keys(where);
  // No row has the type `never`, so there is nothing to tell apart.
  if (wanted.length === 0 || (type.kind === 'never' && !type.nullable)) return { positions: [], key: [] };
  if (type.kind !== 'struct' || !type.names)
    throw new Failure('wrong-call', `\`where\` needs rows with named fields, but the view has ${showType(type)}`);
  const { names, fields } = type;
  const unknown = wanted.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const closest = closestName(unknown, names);
    const hint = closest ? `did you mean ${showName(closest)}?` : `the fields are ${names.map(showName).join(', ')}`;
    throw new Failure('unknown-name', `where: the view has no field ${showName(unknown)}`, hint);
  }
  const positions = wanted.map((name) => names.indexOf(name)).sort((a, b) => a - b);
  const keyType = record(
    positions.map((i) => names[i]),
    positions.map((i) => fields[i]),
  );
  try {
    const values = fromHost(keyType)(where) as Value[];
    return { positions, key: values.length === 1 ? values[0] : values };
  } catch (error) {
    throw error instanceof Failure ? new Failure(error.code, `where: ${error.message}`, error.hint) : error;
  }
}

/** The key for one field is that field's value. A row that is null has null in every field. */
export function keyOf(row: Value, positions: readonly number[]): Value {
  if (positions.length === 1) return row === null ? null : (row as readonly Value[])[positions[0]];
  return positions.map((i) => (row === null ? null : (row as readonly Value[])[i]));
}
