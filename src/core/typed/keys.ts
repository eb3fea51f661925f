// Proves that no two elements of a collection agree in some of their parts. In
//
//   [(i.id, o.day) | i <- items; o <- orders; o.id = i.order]
//
// `i.id` gives the item, the item gives `i.order`, and that gives the order. So the first field is a key.

import { memoized } from '../values/memoized.ts';
import type { Comprehension, Expr, Variable } from './expr.ts';
import { freeVariables } from './traverse.ts';
import { isCollection, showType, type Type } from './type.ts';

/** The fields that lead to a part of an element. The empty path is the element itself. */
type Path = readonly number[];

/** Null counts as a value. With no path at all, there is at most one element. */
type Key = readonly Path[];

/** The positions of fields that tell a collection's elements apart, if any provably do. What is no struct is one field. */
export function provableKey(collection: Expr): number[] | null {
  if (!isCollection(collection.type)) return null;
  const { element } = collection.type;
  // A null struct and a struct of nulls have the same fields.
  if (element.kind === 'struct' && element.nullable) return null;
  const all = element.kind === 'struct' ? [...element.fields.keys()] : [0];
  const keys = keysOf(collection).map((key) => all.filter((i) => key.some((path) => (path[0] ?? i) === i)));
  return keys.find((key) => key.length > 0) ?? null;
}

const keysOf: (expr: Expr) => readonly Key[] = memoized((expr: Expr): readonly Key[] => {
  switch (expr.kind) {
    case 'table':
      return expr.numbered || expr.table.key.length === 0 ? [] : [expr.table.key.map((i) => [i])];
    case 'view':
      return keysOf(expr.view.definition);
    case 'widen': {
      const [from, to] = [expr.of.type, expr.type];
      return isCollection(from) && isCollection(to) && keepsApart(from.element, to.element) ? keysOf(expr.of) : [];
    }
    case 'expand':
      return [[[]]];
    case 'comprehension':
      return keysOfComprehension(expr);
    case 'call':
      break;
    default:
      return [];
  }
  const [source] = expr.args.filter(({ type }) => isCollection(type));
  switch (expr.primitive) {
    case 'group':
      return [[[0]]];
    case 'distinct':
      return [...keysOf(source), [[]]];
    case 'take':
    case 'skip':
    case 'reverse':
    case 'difference':
      return source ? keysOf(source) : [];
    case 'orderBy':
      return source.kind === 'comprehension' && source.head.kind === 'struct'
        ? keysOfComprehension({ ...source, head: source.head.fields.at(-1) as Expr })
        : [];
    default:
      return [];
  }
});

/** Whether widening gives different values for different ones. A Float loses digits, and a bag a list's order. */
function keepsApart(from: Type, to: Type): boolean {
  if (from.kind === 'struct' && to.kind === 'struct') return from.fields.every((it, i) => keepsApart(it, to.fields[i]));
  if (isCollection(from) || isCollection(to)) return showType(from) === showType(to);
  return to.kind !== 'float' || from.kind === 'float';
}

/** A part of a variable, as text. The text of a part starts with that of the whole. */
type Term = string;

function termAt({ id }: Variable, path: Path): Term {
  return `${[id, ...path].join('.')}.`;
}

function termOf(expr: Expr): Term | null {
  if (expr.kind === 'variable') return termAt(expr, []);
  if (expr.kind === 'widen') return keepsApart(expr.of.type, expr.type) ? termOf(expr.of) : null;
  const whole = expr.kind === 'field' && termOf(expr.of);
  return whole ? `${whole}${expr.index}.` : null;
}

function keysOfComprehension({ qualifiers, head }: Comprehension): Key[] {
  const loops = qualifiers.filter((it) => it.kind === 'generator');
  const equalities = qualifiers.flatMap((it) => (it.kind === 'filter' ? equalitiesIn(it.condition) : []));
  const rules = loops.flatMap(({ variable, source }) => {
    // A source that reads an earlier loop's element is another collection for each of those.
    const earlier = loops.filter((it) => freeVariables(source).includes(it.variable));
    const given = earlier.flatMap((it) => partsOf(it.variable, []));
    return keysOf(source).map((key) => ({
      variable,
      needs: [...given, ...key.flatMap((path) => partsOf(variable, path))],
    }));
  });
  const shown = head.kind === 'struct' ? head.fields.map((it, i) => ({ path: [i], term: termOf(it) })) : fieldsOf(head);
  // Two elements that agree in what is given come from the same element of each loop, and so are one.
  const isKey = (given: typeof shown) => {
    const known = given.flatMap(({ term }) => term ?? []);
    const isKnown = (term: Term | null) => term !== null && known.some((it) => term.startsWith(it));
    const placed = new Set<Variable>();
    for (let count = -1; count !== known.length; ) {
      count = known.length;
      for (const [from, to] of equalities)
        if ((from.kind === 'constant' || isKnown(termOf(from))) && !isKnown(termOf(to)))
          known.push(...[termOf(to) ?? []].flat());
      for (const { variable, needs } of rules) {
        if (placed.has(variable) || !needs.every(isKnown)) continue;
        placed.add(variable);
        known.push(termAt(variable, []));
      }
    }
    return placed.size === loops.length;
  };
  if (!isKey(shown)) return [];
  const without = (parts: typeof shown, part: (typeof shown)[number]) => parts.filter((it) => it !== part);
  const least = shown.reduceRight((key, it) => (isKey(without(key, it)) ? without(key, it) : key), shown);
  return [least.map(({ path }) => path)];
}

/** The terms that together give a part of a variable: those of its fields, if it is a struct that is never null. */
function partsOf(variable: Variable, path: Path): Term[] {
  const type = path.reduce((whole, i) => (whole.kind === 'struct' ? whole.fields[i] : whole), variable.type);
  if (type.kind !== 'struct' || type.nullable) return [termAt(variable, path)];
  return type.fields.flatMap((_, i) => partsOf(variable, [...path, i]));
}

function fieldsOf(head: Expr): { path: Path; term: Term | null }[] {
  const [term, { type }] = [termOf(head), head];
  if (term === null || type.kind !== 'struct' || type.nullable) return [{ path: [], term }];
  return type.fields.map((_, i) => ({ path: [i], term: `${term}${i}.` }));
}

/** Each is given both ways round. */
function equalitiesIn(condition: Expr): (readonly Expr[])[] {
  if (condition.kind !== 'call') return [];
  const { primitive, args } = condition;
  if (primitive === 'and') return args.flatMap(equalitiesIn);
  return primitive === 'equal' || primitive === 'same' ? [args, args.toReversed()] : [];
}
