// The lines at the top of a view's explanation: what it reads, and what a change to each of its inputs costs.

import type { Expr } from '../../core/typed/expr.ts';
import { children } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import { listed } from '../../language/checker/context/wording.ts';
import { type DerivedNode, type Node, scalarsOf } from '../../plan/algebra/node.ts';
import { subterms } from '../../plan/algebra/scalar.ts';
import type { Maintenance } from '../../plan/maintain/maintenance.ts';
import type { Naming } from '../../plan/notation.ts';
import type { Caveat } from './costs.ts';

/** The tables and views that the expression names, itself or through `let`s. */
export function namesReadBy(expr: Expr): string[] {
  const names = new Set<string>();
  const parts = new Set([expr]);
  for (const part of parts) {
    if (part.kind === 'table') names.add(showName(part.table.name));
    else if (part.kind === 'view') names.add(showName(part.view.name));
    else if (part.kind === 'system') names.add(part.name === 'now' ? 'now' : `system.${part.name}`);
    else for (const child of children(part)) parts.add(child);
  }
  return [...names].sort();
}

/** The work that a change to one of `inputs` causes among `nodes`, as it passes from each to the next. */
export function costOfChange(
  inputs: readonly Node[],
  nodes: ReadonlyMap<DerivedNode, Maintenance>,
  caveats: readonly Caveat[],
  names: Naming,
): string {
  const reached = new Set(inputs);
  const [lookups, matches, scans] = [new Set<Node>(), new Set<Node>(), new Set<Node>()];
  for (const changed of reached) {
    for (const [node, { triggers }] of nodes) {
      for (const { relation, deltas, gate } of triggers) {
        if (relation !== changed) continue;
        reached.add(node);
        if (node.kind === 'expand') reached.add(node.reached);
        const onlyCrosses =
          gate && !deltas.some(({ weighted }) => weighted) && gate.taken.every(({ isBound }) => isBound);
        for (const step of (gate ? [...(onlyCrosses ? [] : [gate]), ...gate.crossings] : deltas).flatMap(
          (it) => it.steps,
        )) {
          const read = step.kind === 'filter' ? null : step.atom.variable.relation;
          if (step.kind === 'filter' || !read) continue;
          if (step.kind === 'probe') (step.key.primary ? lookups : matches).add(read);
          else (step.seek ? matches : scans).add(read);
        }
        for (const term of subterms(deltas.flatMap(({ block }) => scalarsOf(block))))
          if (term.op === 'lookup' && term.relation !== changed) lookups.add(term.relation);
      }
    }
  }
  const updated = [...reached].slice(inputs.length);
  if (updated.length === 0) return 'nothing more';
  const own = caveats.filter((it) => reached.has('changed' in it ? it.changed : it.node));
  const recomputed = own.flatMap(({ kind, node }) => (kind === 'recompute' ? [node] : []));
  const windows = updated.filter(({ kind }) => kind === 'window' || kind === 'range');
  const part = (words: string, of: Iterable<Node>) => {
    const all = [...new Set([...of].map((node) => names.node(node)))];
    return all.length > 0 ? [`${words} ${listed(all)}`] : [];
  };
  const work = [
    ...part('a scan of', scans),
    ...part('recomputing', recomputed),
    ...part('its matches in', matches),
    ...part('the rows that it affects in', windows),
    ...part('a lookup in', lookups),
  ];
  const warning = own.some(({ wholeTable }) => wholeTable) ? 'up to a whole table: ' : '';
  return (
    warning + (work.join(', plus ') || (updated.length === 1 ? 'one update' : `updates to ${updated.length} parts`))
  );
}

export function showBytes(bytes: number): string {
  const [divisor, unit] =
    bytes >= 1e9 ? [1e9, 'GB'] : bytes >= 1e6 ? [1e6, 'MB'] : bytes >= 1e3 ? [1e3, 'kB'] : [1, 'bytes'];
  return `${Number((bytes / divisor).toPrecision(3))} ${unit}`;
}
