import type { Expr } from '../../typed/expr.ts';
import type { Question } from '../../typed/statement.ts';
import { substitution } from '../../typed/substitute.ts';
import type { Settle } from '../pool.ts';
import { leavesOf, withValues } from './columns.ts';
import { Explainer } from './operators.ts';
import type { Answer, Reason } from './reasons.ts';
import { bare, matching, type Part, Search } from './search.ts';

/** Why `collection` has no row with the question's values. `settle` must run its queries. */
export function whyMissing(collection: Expr, { subject, row, fields }: Question, settle: Settle): Answer {
  const search = new Search(settle);
  const written = fields.map(
    ({ name, own, value }): Part => ({
      name,
      value,
      of: (element) => bare(substitution(row, element)(own)),
    }),
  );
  const { sought } = search.restate([], collection, written);
  const { cases } = sought;
  const parts = sought.parts.map((part, asked) => ({ ...part, asked }));
  const rowsWith = (some: readonly Part[]) => {
    const { context, element } = matching(collection, some);
    const values = parts.map(({ name, of }) => ({ name, value: of(element) }));
    return search.sample([cases, ...context], withValues(leavesOf(element), values), false);
  };
  const reasonsFor = (some: readonly Part[]) =>
    new Explainer(search).explain(collection, { cases, parts: some }, { view: null, name: subject });

  const answer = { subject, asked: search.sample([cases], parts), found: rowsWith(parts), near: null, reasons: [] };
  if (answer.found.count > 0) return answer;
  const reasons = reasonsFor(parts);
  const differing = [...new Set(differingFields(reasons))].sort((a, b) => a - b);
  const others = parts.filter((_, i) => !differing.includes(i));
  if (differing.length === 0 || others.length === 0) return { ...answer, reasons };
  const rest = reasons.filter(({ kind }) => kind !== 'value');
  const rows = rowsWith(others);
  if (rows.count > 0) return { ...answer, near: { rows, differing }, reasons: rest };
  // The row is missing whatever those fields are, and the reason for that says more.
  return { ...answer, reasons: rest.length > 0 ? reasons : [...reasonsFor(others), ...reasons] };
}

function differingFields(reasons: readonly Reason[]): number[] {
  return reasons.flatMap((it) =>
    it.kind === 'value' ? it.asked : it.kind === 'join' ? differingFields(it.below) : [],
  );
}
