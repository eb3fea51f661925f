import type { Diagnostic, Span } from '../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { children } from '../../core/typed/traverse.ts';
import { isCollection, type Type } from '../../core/typed/type.ts';

/** The most expressions that inlining may check for one statement. Each character of it allows a few more. */
export const MAX_INLINED = 500_000;
export const INLINED_PER_CHARACTER = 10;
/** The most expressions and calls that may be under way, one inside another. */
export const MAX_NESTING = 800;
/** The greatest depth of the core, over which later stages recurse. Each qualifier counts as a level. */
export const MAX_CORE_DEPTH = 1000;
/** The most fields and elements that a type may have, counted at every depth. */
export const MAX_TYPE_SIZE = 50_000;
export const MAX_TYPE_DEPTH = 250;
export const MAX_SCALE = 1000;
/** The most steps in one pathway or evolution, with its templates expanded. */
export const MAX_STEPS = 50_000;
export const MAX_TEMPLATE_DEPTH = 50;

/** Ends the checking of a run: what builds on the statement would most likely pass the limit again. */
export class LimitPassed extends Error {
  constructor(
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }

  at(span: Span): Diagnostic {
    return { severity: 'error', code: 'limit', message: this.message, hint: this.hint, span };
  }
}

export function showLimit(limit: number): string {
  return limit.toLocaleString('en-US');
}

export function tooDeep(limit: number): LimitPassed {
  return new LimitPassed(
    `this is nested more than ${showLimit(limit)} levels deep, counting the names and functions that it uses`,
    'store part of it in a view or a table',
  );
}

export function tooMuchInlining(): LimitPassed {
  return new LimitPassed(
    `the functions called here expand to more than ${showLimit(MAX_INLINED)} expressions`,
    'every call is expanded in place, so functions that call one another several times multiply',
  );
}

interface Extent {
  readonly size: number;
  readonly depth: number;
}

const SINGLE: Extent = { size: 1, depth: 0 };
/** Smaller types are measured again more cheaply than they are looked up. */
const SMALLEST_REMEMBERED = 16;
/** The same holds for nodes with no more levels and children than this, which is most of them. */
const SMALL_NODE = 4;
const knownExtents = new WeakMap<Type, Extent>();
const knownDepths = new WeakMap<Expr, number>();

export function extentOf(type: Type): Extent {
  if (type.kind !== 'struct' && !isCollection(type)) return SINGLE;
  const known = knownExtents.get(type);
  if (known) return known;
  const extent = { size: 1, depth: 1 };
  for (const part of type.kind === 'struct' ? type.fields : [type.element]) {
    const { size, depth } = extentOf(part);
    extent.size += size;
    extent.depth = Math.max(extent.depth, depth + 1);
  }
  if (extent.size >= SMALLEST_REMEMBERED) knownExtents.set(type, extent);
  return extent;
}

function depthOf(expr: Expr): number {
  if (expr.kind === 'constant' || expr.kind === 'variable') return 0;
  if (expr.kind === 'table' || (expr.kind === 'field' && expr.of.kind === 'variable')) return 1;
  let depth = knownDepths.get(expr);
  if (depth === undefined) {
    depth = 0;
    const parts = children(expr);
    for (const child of parts) depth = Math.max(depth, depthOf(child));
    depth += expr.kind === 'comprehension' ? 1 + expr.qualifiers.length : 1;
    if (depth > SMALL_NODE || parts.length > SMALL_NODE) knownDepths.set(expr, depth);
  }
  return depth;
}

/** Nodes are measured as they are made, so that measuring one recurses only into its newest parts. */
export function withinLimits<T extends Expr>(expr: T): T {
  if (depthOf(expr) > MAX_CORE_DEPTH) throw tooDeep(MAX_CORE_DEPTH);
  const { size, depth } = extentOf(expr.type);
  if (depth > MAX_TYPE_DEPTH) throw tooDeep(MAX_TYPE_DEPTH);
  if (size > MAX_TYPE_SIZE) {
    throw new LimitPassed(
      `a type here has more than ${showLimit(MAX_TYPE_SIZE)} parts`,
      'keep many values in a list rather than in tuples or records',
    );
  }
  return expr;
}
