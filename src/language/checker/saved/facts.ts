// What is stored beside a catalog, so that restoring it need not parse or check its views. It is a cache, which only the
// build that wrote it reads, and only with the catalog that it was written with.

import { constant } from '../../../core/typed/build.ts';
import { guardsOf } from '../../../core/typed/constraints.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import type { ViewSchema } from '../../../core/typed/schema.ts';
import { NOW, partsReadBy } from '../../../core/typed/time.ts';
import { children } from '../../../core/typed/traverse.ts';
import { inputsOf, isOverRemote, tableIdsUnder, type ViewFacts } from '../../../core/typed/view-facts.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { saveMentions, type ViewHead } from '../../syntax/unparsed.ts';
import type { Catalog, ViewDefinition } from '../catalog/catalog.ts';
import { headOf } from '../catalog/definitions.ts';
import { misusedGroupValues } from '../context/group-values.ts';
import { restoreType, restoreValue, type SavedType, type SavedValue, saveType, saveValue } from './values.ts';

export interface SavedFacts {
  /** In the order of the catalog's views. Null for one that is to be checked at once. */
  readonly views: readonly (SavedView | null)[];
  /** The terms of all parts of the time, each after its operands. */
  readonly terms: readonly SavedTerm[];
}

export interface SavedView extends Omit<ViewFacts, 'partsOfTime'>, ViewHead {
  /** Positions among the terms. */
  readonly time: readonly number[];
}

type SavedTerm = readonly [kind: Expr['kind'], type: SavedType, operands: readonly number[], detail: SavedValue | null];

/** `nodesOf` gives a view's cache keys, if they are known. */
export function factsOf(catalog: Catalog, nodesOf: (view: ViewSchema) => ViewFacts['nodes']): SavedFacts {
  const terms: SavedTerm[] = [];
  const positions = new Map<string, number>();
  const positionOf = memoized((expr: Expr): number => {
    const detail = expr.kind === 'constant' ? saveValue(expr.value) : expr.kind === 'call' ? expr.primitive : null;
    const term: SavedTerm = [expr.kind, saveType(expr.type), children(expr).map((it) => positionOf(it)), detail];
    const text = JSON.stringify(term);
    if (!positions.has(text)) positions.set(text, terms.push(term) - 1);
    return positions.get(text) as number;
  });
  const views = Array.from(catalog.views.values(), (view): SavedView | null => {
    const schema = catalog.declarations.views.get(view.name) as ViewSchema;
    if (guardsOf(schema).length > 0 || isOverRemote(schema)) return null;
    const mentions = view.mentions ?? mentionsIfAccepted(view);
    return (
      mentions && {
        ...headOf(view, mentions),
        tables: [...tableIdsUnder(schema)],
        inputs: inputsOf(schema),
        time: [...new Set(partsReadBy([schema]).map((it) => positionOf(it)))],
        nodes: nodesOf(schema),
      }
    );
  });
  return { views, terms };
}

/** Null for words that are refused in a script, and that only an earlier release can have stored. */
const mentionsIfAccepted = memoized(({ value, statement }: ViewDefinition) =>
  misusedGroupValues({ kind: 'print', value, span: value.span }).length > 0 ? null : saveMentions(value, statement),
);

export function restoreTerms(saved: readonly SavedTerm[]): Expr[] {
  const terms: Expr[] = [];
  for (const [kind, savedType, operands, detail] of saved) {
    const [type, args] = [restoreType(savedType), operands.map((position) => terms[position])];
    if (kind === 'constant') terms.push(constant(type, restoreValue(detail)));
    else if (kind === 'call') terms.push({ kind, type, primitive: detail as never, args });
    else if (kind === 'widen') terms.push({ kind, type, of: args[0] });
    else if (kind === 'if') terms.push({ kind, type, condition: args[0], whenTrue: args[1], whenFalse: args[2] });
    else terms.push(NOW);
  }
  return terms;
}
