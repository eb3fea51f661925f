/**
 * `unknown` exists only while checking: it is the type of a mistake already reported, or of a parameter that has no
 * argument yet. It fits everything, and never reaches a run.
 */
export type SimpleKind = 'never' | 'unknown' | 'int' | 'float' | 'string' | 'bool' | 'date' | 'timestamp';

export interface SimpleType {
  readonly kind: SimpleKind;
  readonly nullable: boolean;
}

export interface DecimalType {
  readonly kind: 'decimal';
  /** `null` for `Decimal`, which has any number of digits. */
  readonly scale: number | null;
  readonly nullable: boolean;
}

/** A record when it has `names`, else a tuple. */
export interface StructType {
  readonly kind: 'struct';
  readonly fields: readonly Type[];
  readonly names: readonly string[] | null;
  readonly nullable: boolean;
}

export interface CollectionType {
  readonly kind: 'list' | 'bag';
  readonly element: Type;
  readonly nullable: boolean;
}

export type Type = SimpleType | DecimalType | StructType | CollectionType;

const simple = (kind: SimpleKind): SimpleType => ({ kind, nullable: false });

export const NEVER = simple('never');
export const UNKNOWN = simple('unknown');
export const INT = simple('int');
export const FLOAT = simple('float');
export const STRING = simple('string');
export const BOOL = simple('bool');
export const DATE = simple('date');
export const TIMESTAMP = simple('timestamp');
export const NULL = nullable(NEVER);

export function decimal(scale: number | null): DecimalType {
  return { kind: 'decimal', scale, nullable: false };
}

export function tuple(fields: readonly Type[]): StructType {
  return { kind: 'struct', fields, names: null, nullable: false };
}

export function record(names: readonly string[], fields: readonly Type[]): StructType {
  return { kind: 'struct', fields, names, nullable: false };
}

export function list(element: Type): CollectionType {
  return { kind: 'list', element, nullable: false };
}

export function bag(element: Type): CollectionType {
  return { kind: 'bag', element, nullable: false };
}

/** The type with its outermost `?` set or taken off. */
export function nullable<T extends Type>(type: T, wanted = true): T {
  return type.nullable === wanted ? type : { ...type, nullable: wanted };
}

/** The type of one row of a result. A value that is no collection is its own one row. */
export function resultRowType(type: Type): Type {
  return isCollection(type) ? type.element : type;
}

export function isCollection(type: Type): type is CollectionType {
  return type.kind === 'list' || type.kind === 'bag';
}

/** The number of digits after the point of an `Int` or `Decimal(s)`; `null` for every other type. */
export function fixedScale(type: Type): number | null {
  return type.kind === 'int' ? 0 : type.kind === 'decimal' ? type.scale : null;
}

/** A name as it is written in a script. */
export function showName(name: string): string {
  // The second pattern takes a millisecond to compile.
  if (/^[A-Za-z_]\w*$/.test(name)) return name;
  return /^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u.test(name) ? name : `\`${name.replaceAll('`', '``')}\``;
}

/** A type as it is written in a script. Two types are equal exactly when these texts are. */
export function showType(type: Type): string {
  if (!type.nullable) return showPresentType(type);
  return type.kind === 'bag' ? `(${showPresentType(type)})?` : `${showPresentType(type)}?`;
}

function showPresentType(type: Type): string {
  switch (type.kind) {
    case 'unknown':
      return '_';
    case 'decimal':
      return type.scale === null ? 'Decimal' : `Decimal(${type.scale})`;
    case 'struct': {
      const { names } = type;
      const fields = type.fields.map(showType);
      return names
        ? `(${fields.map((field, i) => `${showName(names[i])}: ${field}`).join(', ')})`
        : `{${fields.join(', ')}}`;
    }
    case 'list':
      return `[${showType(type.element)}]`;
    case 'bag':
      return `Bag ${showType(type.element)}`;
    default:
      return type.kind[0].toUpperCase() + type.kind.slice(1);
  }
}
