import { isCollection, nullable, type StructType, type Type } from './type.ts';

/**
 * The least type to which both widen, or null if there is none. It is `a` itself when that is wide enough.
 * `unknown` gives way to any other type, as `Never` does.
 */
export function join(a: Type, b: Type): Type | null {
  const joined = a === b ? a : joinPresent(a, b);
  return joined && nullable(joined, a.nullable || b.nullable);
}

/** As `join`, but null too if widening could round a value or lose the order of a list. */
export function exactJoin(a: Type, b: Type): Type | null {
  const joined = join(a, b);
  return joined && widensExactly(a, joined) && widensExactly(b, joined) ? joined : null;
}

function widensExactly(from: Type, to: Type): boolean {
  if (from.kind === 'struct' && to.kind === 'struct')
    return from.fields.every((it, i) => widensExactly(it, to.fields[i]));
  if (isCollection(from) && isCollection(to)) return from.kind === to.kind && widensExactly(from.element, to.element);
  return to.kind !== 'float' || (from.kind !== 'int' && from.kind !== 'decimal');
}

export function sameType(a: Type, b: Type): boolean {
  return a.nullable === b.nullable && samePresentType(a, b);
}

/** Whether two types are equal apart from their outermost `?`. */
export function samePresentType(a: Type, b: Type): boolean {
  if (a === b) return true;
  if (a.kind === 'decimal' && b.kind === 'decimal') return a.scale === b.scale;
  if (a.kind === 'struct' && b.kind === 'struct') {
    return sameFields(a, b) && a.fields.every((field, i) => sameType(field, b.fields[i]));
  }
  if (isCollection(a) && isCollection(b)) return a.kind === b.kind && sameType(a.element, b.element);
  return a.kind === b.kind;
}

/** Whether both are tuples of one length, or records with the same names in the same order. */
export function sameFields(a: StructType, b: StructType): boolean {
  if (a.fields.length !== b.fields.length) return false;
  const { names } = b;
  return a.names === names || (!!a.names && !!names && a.names.every((name, i) => name === names[i]));
}

function joinPresent(a: Type, b: Type): Type | null {
  if (b.kind === 'never') return a;
  if (a.kind === 'never' || a.kind === 'unknown') return b;
  if (b.kind === 'unknown') return a;
  if (a.kind === 'struct') return b.kind === 'struct' ? joinStructs(a, b) : null;
  if (isCollection(a)) {
    if (!isCollection(b)) return null;
    const element = join(a.element, b.element);
    const kind = b.kind === 'bag' ? 'bag' : a.kind;
    return element && (element === a.element && kind === a.kind ? a : { ...a, kind, element });
  }
  const [x, y] = [numberWidth(a), numberWidth(b)];
  if (x !== null && y !== null) return x >= y ? a : b;
  if (a.kind === b.kind || (a.kind === 'timestamp' && b.kind === 'date')) return a;
  return a.kind === 'date' && b.kind === 'timestamp' ? b : null;
}

function joinStructs(a: StructType, b: StructType): Type | null {
  if (!sameFields(a, b)) return null;
  const fields: Type[] = [];
  for (let i = 0; i < a.fields.length; i++) {
    const field = join(a.fields[i], b.fields[i]);
    if (!field) return null;
    fields.push(field);
  }
  return fields.every((field, i) => field === a.fields[i]) ? a : { ...a, fields };
}

/** Orders the number types: each widens to every type with a greater width. Null for other types. */
function numberWidth(type: Type): number | null {
  if (type.kind === 'int') return -1;
  if (type.kind === 'decimal') return type.scale ?? Number.MAX_VALUE;
  return type.kind === 'float' ? Number.POSITIVE_INFINITY : null;
}
