import type { SchemaTree } from 'hyparquet';
import { bag, FLOAT, list, nullable, record, type Type, tuple } from '../../../core/typed/type.ts';
import { convertPart, type Datum, Fault, Fields, MAX_DEPTH } from '../nested/datum.ts';
import { annotationOf, type Leaf, leafOf } from './leaves.ts';
import { type Notes, noteKey } from './notes.ts';

/** Decodes a column, or a part of one. The library gives a group with the keys of `keyAt`, and a list as an array. */
export interface FieldDecoder {
  /** It is nullable only where the file's notes say so or `datum` has met a null. */
  type(): Type;
  datum(stored: unknown): Datum;
}

type Group = Record<string, unknown>;

/** The decoder would confuse names such as `a.b` and `__proto__`, so it knows fields by position. */
export function keyAt(position: number): string {
  return `f${position}`;
}

/** With `assumeNulls`, whatever is optional is nullable. */
export function columnDecoder(column: SchemaTree, notes: Notes, assumeNulls: boolean): FieldDecoder {
  return field(column, 1);

  function field(node: SchemaTree, depth: number): FieldDecoder {
    if (node.element.repetition_type === 'REPEATED') return collection(single(node, depth + 1), false);
    const part = single(node, depth);
    let hasNull = noteAt(node).endsWith('?') || (assumeNulls && node.element.repetition_type === 'OPTIONAL');
    return {
      type: () => (hasNull ? nullable(part.type()) : part.type()),
      datum(stored) {
        if (stored !== null) return part.datum(stored);
        hasNull = true;
        return null;
      },
    };
  }

  function noteAt(node: SchemaTree): string {
    return notes.get(noteKey(node.path)) ?? '';
  }

  function single(node: SchemaTree, depth: number): FieldDecoder {
    if (depth > MAX_DEPTH) throw new Fault('limit', (place) => `${place} is nested more than ${MAX_DEPTH} deep`);
    const { element, children } = node;
    const annotation = annotationOf(element);
    const note = noteAt(node);
    if (children.length === 0) {
      const leaf = leafOf(element, note);
      if (!leaf) throw unsupported(annotation);
      return leaf.type === FLOAT
        ? floats(leaf)
        : { type: () => leaf.type, datum: (stored) => leaf.datum(present(stored)) };
    }
    const [repeated] = children;
    if (
      /^(?:LIST|MAP)/.test(annotation ?? '') &&
      children.length === 1 &&
      repeated.element.repetition_type === 'REPEATED'
    ) {
      const item = isWrapper(repeated, node)
        ? onlyChild(field(repeated.children[0], depth + 1))
        : single(repeated, depth + 1);
      return onlyChild(collection(item, note.startsWith('bag')));
    }
    if (annotation !== undefined && annotation !== 'MAP_KEY_VALUE') throw unsupported(annotation);
    const parts = children.map((child) => field(child, depth + 1));
    return struct(parts, note.startsWith('tuple') ? null : children.map((child) => child.element.name));
  }
}

/** The library gives undefined for an entry that a dictionary lacks. */
function present(stored: unknown): never {
  if (stored === undefined) throw new Error('a value is missing');
  return stored as never;
}

/** NaN and the infinities are null, even where the schema allows no null. */
function floats(leaf: Leaf): FieldDecoder {
  let hasNull = false;
  return {
    type: () => nullable(FLOAT, hasNull),
    datum(stored) {
      hasNull ||= !Number.isFinite(stored);
      return leaf.datum(present(stored));
    },
  };
}

function unsupported(annotation = 'an empty group'): Fault {
  return new Fault(
    'unsupported-column',
    (place) => `${place} holds ${annotation}, for which there is no type`,
    'declare the columns that you need, without `...`',
  );
}

/** Parquet's rule for whether a list's repeated group only wraps the element or, as in older files, is the element. */
function isWrapper({ element, children }: SchemaTree, parent: SchemaTree): boolean {
  if (children.length !== 1 || children[0].element.repetition_type === 'REPEATED') return false;
  return element.name !== 'array' && element.name !== `${parent.element.name}_tuple`;
}

function onlyChild(child: FieldDecoder): FieldDecoder {
  const key = keyAt(0);
  return { type: child.type, datum: (stored) => child.datum((stored as Group)[key]) };
}

function collection(element: FieldDecoder, isBag: boolean): FieldDecoder {
  return {
    type: () => (isBag ? bag : list)(element.type()),
    datum: (stored) => (stored as unknown[]).map((item, i) => convertPart(i, element.datum, item)),
  };
}

function struct(parts: readonly FieldDecoder[], names: readonly string[] | null): FieldDecoder {
  const keys = parts.map((_, i) => keyAt(i));
  return {
    type() {
      const types = parts.map((part) => part.type());
      if (names && new Set(names).size < names.length) throw unsupported('two fields of one name');
      return names ? record(names, types) : tuple(types);
    },
    datum(stored) {
      const values = parts.map((part, i) => convertPart(names?.[i] ?? i, part.datum, (stored as Group)[keys[i]]));
      return names ? new Fields(names, values) : values;
    },
  };
}
