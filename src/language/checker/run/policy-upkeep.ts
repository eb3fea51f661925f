// Keeps a policy in step with its table.

import type { Diagnostic, Note, Span } from '../../../core/diagnostics/diagnostic.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { fieldsUsed } from '../../../core/typed/traverse.ts';
import { showName } from '../../../core/typed/type.ts';
import { mistake } from '../../syntax/mistakes/mistake.ts';
import { parseExpression } from '../../syntax/parse.ts';
import { textOf } from '../../syntax/source-text.ts';
import { type Catalog, type PolicyDefinition, withPolicy } from '../catalog/catalog.ts';
import { showStored } from '../catalog/schema-graph.ts';
import { Checker } from '../context/checker.ts';
import { quoted } from '../context/wording.ts';
import { checkPolicy } from '../expressions/policy.ts';
import type { Run } from './run.ts';

/** What an evolution has made of a table, with the former position of each column, or -1. */
export interface Successor {
  readonly table: TableSchema;
  readonly places: readonly number[];
}

/** Checks the policy of a redeclared table. If it fails, that is an error only if the run does not mend it. */
export function recheckPolicy(run: Run, table: TableSchema, span: Span): void {
  const definition = run.catalog.policies.get(table.name);
  if (definition) run.change(withRechecked(run.catalog, table, definition, span));
}

export function withoutOrphanPolicies(catalog: Catalog): Catalog {
  return catalog.policies.reduce(
    (rest, _, name) => (catalog.declarations.tables.has(name) ? rest : withPolicy(rest, name, null, null)),
    catalog,
  );
}

/** `changed` has the former names of the tables that an evolution changed or removed, and `before` their declarations. */
export function carryPolicies(
  run: Run,
  before: Catalog,
  changed: readonly string[],
  successors: ReadonlyMap<string, Successor>,
  span: Span,
): void {
  let catalog = changed.reduce((rest, name) => withPolicy(rest, name, null, null), run.catalog);
  for (const name of changed) {
    const [definition, successor] = [before.policies.get(name), successors.get(name)];
    if (!definition || !successor) continue;
    const { table, places } = successor;
    const critical = before.declarations.policies.get(name)?.critical;
    const { columns } = before.declarations.tables.get(name) as TableSchema;
    const read = critical ? [...fieldsUsed(critical.row, [critical.condition])].sort((a, b) => a - b) : [];
    const names = read.map((place) => [columns[place].name, table.columns[places.indexOf(place)]?.name] as const);
    const lost = names.find(([, now]) => now === undefined);
    // A policy that had failed stays failed, since its names may by now be those of other columns.
    if (definition.failure) catalog = withPolicy(catalog, table.name, definition, null);
    else if (lost && definition.critical) {
      const cause = { message: `it reads ${quoted(lost[0])}, which has gone`, span: definition.critical.text };
      catalog = withPolicy(catalog, table.name, { ...definition, failure: broken(catalog, table, span, cause) }, null);
    } else catalog = withRechecked(catalog, table, throughRenames(definition, names), span);
  }
  run.change(catalog);
}

/** Wraps `critical` so that it still gets a row with the old column names. It is text, so that it can be stored. */
export function throughRenames(
  definition: PolicyDefinition,
  names: readonly (readonly [string, string])[],
): PolicyDefinition {
  const { critical } = definition;
  if (!critical || names.every(([was, now]) => was === now)) return definition;
  const fields = names.map(([was, now]) => `${showName(was)}: row.${showName(now)}`);
  const text = `(lambda test row. test (${fields.join(', ')})) (${textOf(critical.text)})`;
  const file = { name: critical.text.file.name, text };
  const value = parseExpression(file).expression;
  return { ...definition, critical: { ...critical, text: { file, start: 0, end: text.length }, value } };
}

function withRechecked(catalog: Catalog, table: TableSchema, definition: PolicyDefinition, span: Span): Catalog {
  const checker = new Checker(catalog);
  checker.allowInliningFor(definition.critical?.text ?? span);
  const policy = checkPolicy(checker, definition, table);
  const [cause] = table.source ? checker.reporter.diagnostics : [{ message: 'the table has no source now', span }];
  const failure = cause ? broken(catalog, table, span, cause) : null;
  return withPolicy(catalog, table.name, { ...definition, failure }, failure ? null : policy);
}

function broken(catalog: Catalog, { name }: TableSchema, span: Span, cause: Note): Diagnostic {
  return mistake('broken-policy', `the policy of ${quoted(name)} no longer checks after this change`, span, {
    notes: [{ message: cause.message, span: cause.span }],
    hint: `state it again in the same run, or remove it with \`policy ${showStored(catalog, name)} ();\``,
  });
}
