// Proves functional dependencies: that some parts of a collection's element determine all of it.
//
// In `[{o.id, c.name} | o <- orders; c <- customers; c.id = o.customer]` the first field determines the second: `o.id` is
// a key and so gives `o`, the equality gives `c.id`, and that key gives `c`.

import type { Comprehension, Expr, Variable, Widen } from '../../../core/typed/expr.ts';
import { children, freeVariables } from '../../../core/typed/traverse.ts';
import { isCollection, type Type } from '../../../core/typed/type.ts';
import { changesRepresentation } from '../../../core/typed/widening.ts';
import { memoized } from '../../../core/values/memoized.ts';

/** The positions of fields that lead to a part of a value. The empty path is the value itself. */
type Path = readonly number[];

/** Whether all the elements of a collection are the same, whatever the tables hold and its free variables stand for. */
export function hasOneValue(collection: Expr): boolean {
  return determines(collection, []);
}

/** Whether no two elements agree in the fields at these positions, whatever the tables hold. */
export function hasKey(collection: Expr, positions: readonly number[]): boolean {
  const paths = positions.map((position) => [position]);
  return determines(collection, paths) && isRepeatFree(collection);
}

const isRepeatFree = memoized((collection: Expr): boolean => {
  switch (collection.kind) {
    case 'view':
      return isRepeatFree(collection.view.definition);
    case 'widen':
      return isFaithful(collection) && isRepeatFree(collection.of);
    case 'table':
      return collection.table.key.length > 0;
    case 'comprehension': {
      const facts = new Facts(collection, [[]]);
      return collection.qualifiers.every(
        (it) => it.kind !== 'generator' || (facts.determine(it.variable) && isRepeatFree(it.source)),
      );
    }
    case 'call': {
      const { primitive, args } = collection;
      if (primitive === 'take') return isRepeatFree(args[1]);
      if (primitive === 'orNull' || primitive === 'difference') return isRepeatFree(args[0]);
      return primitive === 'distinct' || primitive === 'group';
    }
    default:
      return (collection.kind === 'constant' || collection.kind === 'list') && hasOneValue(collection);
  }
});

const answersFor = memoized((_: Expr) => new Map<string, boolean>());

/** Whether elements that agree in the given parts are the same, for any one value of the collection's free variables. */
function determines(collection: Expr, given: readonly Path[]): boolean {
  if (isGiven([], given)) return true;
  const known = answersFor(collection);
  const question = JSON.stringify(given);
  if (!known.has(question)) known.set(question, prove(collection, given));
  return known.get(question) as boolean;
}

function prove(collection: Expr, given: readonly Path[]): boolean {
  switch (collection.kind) {
    case 'table': {
      const { key } = collection.table;
      return key.length > 0 && key.every((position) => isGiven([position], given));
    }
    case 'view':
      return determines(collection.view.definition, given);
    case 'widen':
      return isFaithful(collection) && determines(collection.of, given);
    case 'constant':
      return !Array.isArray(collection.value) || collection.value.length <= 1;
    case 'list':
      return collection.items.length <= 1;
    case 'comprehension':
      return new Facts(collection, given).determine(collection.head);
    case 'call': {
      const { primitive, args } = collection;
      if (primitive === 'group') return isGiven([0], given);
      if (primitive === 'take')
        return (args[0].kind === 'constant' && args[0].value === 1) || determines(args[1], given);
      return ['distinct', 'orNull', 'difference'].includes(primitive) && determines(args[0], given);
    }
    default:
      return false;
  }
}

function isFaithful({ of, type }: Widen): boolean {
  return isCollection(of.type) && isCollection(type) && keepsApart(of.type.element, type.element);
}

function isGiven(path: Path, given: readonly Path[]): boolean {
  return given.some((whole) => whole.length <= path.length && whole.every((position, i) => position === path[i]));
}

/** Whether values that differ still differ once they are widened. Two large Ints may become one Float. */
function keepsApart(from: Type, to: Type): boolean {
  if (!changesRepresentation(from, to)) return true;
  if (from.kind === 'struct' && to.kind === 'struct')
    return from.fields.every((field, i) => keepsApart(field, to.fields[i]));
  return to.kind !== 'float' && !isCollection(to);
}

/** Takes two bindings of a comprehension's generators whose results agree in `given`, and finds what else agrees. */
class Facts {
  /** For each variable of the generators, its parts that are known to be the same. */
  private readonly known = new Map<Variable, Path[]>();
  private count = 0;

  constructor({ qualifiers, head, assumes }: Comprehension, given: readonly Path[]) {
    for (const qualifier of qualifiers) if (qualifier.kind === 'generator') this.known.set(qualifier.variable, []);
    for (const path of given) this.learn(head, path);
    for (let before = -1; before < this.count; ) {
      before = this.count;
      for (const qualifier of qualifiers) {
        if (qualifier.kind === 'filter') this.learnFrom(qualifier.condition);
        else if (this.determine(qualifier.source)) {
          // The last generator of an attribute's join has one element, or else the join is refused.
          const isSingle = assumes !== undefined && qualifier === qualifiers.at(-1);
          if (isSingle || determines(qualifier.source, [...(this.known.get(qualifier.variable) ?? [])]))
            this.learn(qualifier.variable, []);
        }
      }
    }
  }

  determine(root: Expr): boolean {
    const parts = new Set([root]);
    for (const part of parts) {
      if (!freeVariables(part).some((variable) => this.known.has(variable))) continue;
      const [base, path] = accessOf(part);
      if (base.kind !== 'variable') for (const child of children(part)) parts.add(child);
      else if (!isGiven(path, this.known.get(base) ?? [])) return false;
    }
    return true;
  }

  private learnFrom(condition: Expr): void {
    if (condition.kind !== 'call') return;
    const { primitive, args } = condition;
    if (primitive === 'and') for (const operand of args) this.learnFrom(operand);
    if (primitive !== 'equal' && primitive !== 'same') return;
    if (this.determine(args[0])) this.learn(args[1], []);
    if (this.determine(args[1])) this.learn(args[0], []);
  }

  /** Takes note that the part of `expr` at `path` is the same. */
  private learn(expr: Expr, path: Path): void {
    if (expr.kind === 'field') this.learn(expr.of, [expr.index, ...path]);
    else if (expr.kind === 'widen' && keepsApart(expr.of.type, expr.type)) this.learn(expr.of, path);
    else if (expr.kind === 'struct' && path.length > 0) this.learn(expr.fields[path[0]], path.slice(1));
    else if (expr.kind === 'struct') for (const field of expr.fields) this.learn(field, []);
    else if (expr.kind === 'variable') {
      const paths = this.known.get(expr);
      if (!paths || isGiven(path, paths)) return;
      paths.push(path);
      this.count++;
    }
  }
}

/** `x.a.b` is `x` and the positions of `a` and `b`. */
function accessOf(expr: Expr): [Expr, Path] {
  const path: number[] = [];
  let base = expr;
  for (; base.kind === 'field'; base = base.of) path.unshift(base.index);
  return [base, path];
}
