// For each operator, how a want of its result becomes wants of its operands.
//
// Tracing works on the core, since a plan leaves out rows that do not decide the value. Where an operand has no free
// variables, its wants are run as an ordinary query, so the next is planned for the few rows that this one gave. A
// trace inside another query becomes part of that query. The interpreter goes the other way, and carries source rows
// forward.

import { conditional, field, filter, generator, isNull, not, orEmpty, widen } from '../typed/build.ts';
import type { Call, Expr, Field, Widen } from '../typed/expr.ts';
import { sameType } from '../typed/join.ts';
import type { PrimitiveName } from '../typed/primitives.ts';
import { rowType } from '../typed/schema.ts';
import { children, readsTables } from '../typed/traverse.ts';
import { bag, isCollection, type StructType, type Type } from '../typed/type.ts';
import { invariant } from '../values/invariant.ts';
import { traceComprehension } from './comprehensions.ts';
import { traceExpand } from './expand.ts';
import { traceAppendingFold, traceFold, traceScan } from './folds.ts';
import { isEmpty } from './pool.ts';
import {
  type Context,
  element,
  type Follow,
  inside,
  resolved,
  selecting,
  unsure,
  type Want,
  wherePresent,
  whole,
} from './want.ts';

/** Passes a want on to the operands of `expr`. */
export function traceOperands(expr: Expr, want: Want, follow: Follow): void {
  invariant(expr.kind !== 'table' && expr.kind !== 'view', 'a want of a table or view is not passed further');
  if (!isCollection(expr.type)) traceValue(expr, want.context, follow);
  else if (!traceElements(expr, want, follow)) traceValue(expr, wherePresent(expr, want), follow);
}

/** Simplifies a field of a struct that is written out to that field alone, so that the others are not traced. */
export function projected(expr: Expr): Expr {
  if (expr.kind !== 'field') return expr;
  let of = projected(expr.of);
  while (of.kind === 'view') of = projected(of.view.definition);
  const part = (of: Expr) => field(of, expr.index);
  if (of.kind === 'if') return conditional(expr.type, of.condition, part(of.whenTrue), part(of.whenFalse));
  if (of.kind === 'struct' || of.kind === 'widen')
    return projected(widen(part(of.kind === 'widen' ? of.of : of), expr.type));
  return of.kind === 'trace' ? part(of) : expr;
}

function traceValue(expr: Expr, context: Context, follow: Follow): void {
  const when = (condition: Expr) => whole([...context, filter(condition)]);
  if (expr.kind === 'fold') traceFold(expr, context, follow);
  else if (expr.kind === 'trace') for (const i of expr.tables.keys()) follow(field(expr, i), whole(context));
  else if (expr.kind === 'if') {
    follow(expr.condition, whole(context));
    follow(expr.whenTrue, when(expr.condition));
    follow(expr.whenFalse, when(not(expr.condition)));
  } else if (expr.kind === 'call' && expr.primitive === 'coalesce') {
    follow(expr.args[0], whole(context));
    follow(expr.args[1], when(isNull(expr.args[0])));
  } else if (expr.kind === 'call' && expr.primitive === 'head' && !expr.aggregates) {
    follow(expr.args[0], unlessNull(expr.args[0], expr, context));
  } else for (const child of children(expr)) follow(child, whole(context));
}

/** Traces the wanted elements. It gives false if the operator's elements cannot be traced one by one. */
function traceElements(expr: Expr, want: Want, follow: Follow): boolean {
  switch (expr.kind) {
    case 'comprehension':
      traceComprehension(expr, want, follow);
      return true;
    case 'if':
      if (readsTables(expr.condition)) follow(expr.condition, whole(wherePresent(expr, want)));
      follow(expr.whenTrue, inside(want, filter(expr.condition)));
      follow(expr.whenFalse, inside(want, filter(not(expr.condition))));
      return true;
    case 'list':
      for (const item of expr.items) follow(item, whole([...want.context, ...selecting(item, want.selection)]));
      return true;
    case 'widen':
      traceWidened(expr, want, follow);
      return true;
    case 'field':
      return traceTraced(expr, want, follow);
    case 'fold':
      return traceAppendingFold(expr, want, follow);
    case 'scan':
      traceScan(expr, want, follow);
      return true;
    case 'expand':
      traceExpand(expr, want, follow);
      return true;
    case 'call':
      OPERATORS[expr.primitive]?.(expr, want, follow);
      return expr.primitive in OPERATORS;
    default:
      return false;
  }
}

export function elementOf(collection: Expr): Type {
  return orEmpty(collection).type.element;
}

/** A want of `value`, which is either an element of the collection, or null because there is none. */
function unlessNull(collection: Expr, value: Expr, context: Context): Want {
  const type = elementOf(collection);
  if (type.nullable) return element(context, value, false);
  return element([...context, filter(not(isNull(value)))], widen(value, type));
}

function traceWidened(expr: Widen, want: Want, follow: Follow): void {
  const { context, selection } = want;
  if (!selection || sameType(elementOf(expr.of), elementOf(expr))) {
    follow(expr.of, want);
    return;
  }
  const loop = generator('x', orEmpty(expr.of));
  const found = [...context, loop, ...selecting(widen(loop.variable, elementOf(expr)), selection)];
  follow(expr.of, element(found, loop.variable));
}

/** Traces a field of another trace. Each of its rows comes from that same row of the table. */
function traceTraced(expr: Field, want: Want, follow: Follow): boolean {
  if (expr.of.kind !== 'trace') return false;
  const table = expr.of.tables[expr.index];
  follow({ kind: 'table', type: bag(rowType(table)), table, numbered: false }, resolved(expr, want));
  return true;
}

type TraceCall = (expr: Call, want: Want, follow: Follow) => void;

const asItIs: TraceCall = ({ args }, want, follow) => follow(args[0], want);

const fromEitherSide: TraceCall = ({ args }, want, follow) => {
  for (const side of args) follow(side, unsure(want));
};

/** An element of `take` or `skip` comes from its equals in the operand, and not from those that it outranked. */
const cut: TraceCall = (expr, want, follow) => {
  const found = resolved(expr, want);
  follow(expr.args[0], whole(found.context));
  follow(expr.args[1], found);
};

const OPERATORS: Partial<Record<PrimitiveName, TraceCall>> = {
  distinct: asItIs,
  reverse: asItIs,
  append: fromEitherSide,
  appendBags: fromEitherSide,
  take: cut,
  skip: cut,
  coalesce({ args: [first, second] }, want, follow) {
    follow(first, want.selection && isEmpty(second) ? want : inside(want, filter(not(isNull(first)))));
    follow(second, inside(want, filter(isNull(first))));
  },
  orNull(expr, want, follow) {
    const [operand] = expr.args;
    const found = want.selection && resolved(expr, want);
    follow(operand, found ? unlessNull(operand, found.selection.value, found.context) : want);
  },
  orderBy({ args: [rows] }, { context, selection }, follow) {
    const last = (elementOf(rows) as StructType).fields.length - 1;
    follow(rows, { context, selection: selection && { ...selection, path: [last, ...selection.path] } });
  },
  group(expr, want, follow) {
    if (!want.selection || want.selection.path[0] === 0) return follow(expr.args[0], want);
    const { context, selection } = resolved(expr, want);
    follow(expr.args[0], { context, selection: { path: [0], value: field(selection.value, 0), sure: true } });
  },
  difference(expr, want, follow) {
    const found = resolved(expr, want);
    follow(expr.args[0], found);
    follow(expr.args[1], unsure(found));
  },
  zip(expr, want, follow) {
    const { context, selection } = resolved(expr, want);
    for (const [i, side] of expr.args.entries()) follow(side, element(context, field(selection.value, i)));
  },
};
