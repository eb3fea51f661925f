// Policies and `materialize` have no names of their own, so each records which project has stated it.

import { withPolicy } from '../catalog/catalog.ts';
import { followTable } from '../catalog/evolutions.ts';
import { publicationsOf } from '../catalog/publications.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import type { ProjectOutline } from '../context/host.ts';
import { forget, isAbout } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { propagate } from '../run/view-upkeep.ts';

/** Removes the policies that the project has stated and no longer does, and gives their tables. */
export function removePolicies(run: Run, outline: ProjectOutline): string[] {
  const stated = tablesWithPolicy(run, outline);
  const { policies, declarations, schemas } = run.catalog;
  const going = [...policies.filter((it, name) => it.project === outline.name && !stated.has(name)).keys()];
  for (const name of going) {
    forget(run, (it) => it.kind === 'policy' && isAbout(run, it, ...splitName(schemas, name)));
    run.change(withPolicy(run.catalog, name, null, null));
    const table = declarations.tables.get(name);
    if (table) run.emit({ kind: 'policy', table }, run.current.statement.span);
  }
  return going;
}

/** Stops storing the schemas that the project has materialised and no longer does, and gives their names. */
export function dematerialize(run: Run, outline: ProjectOutline): string[] {
  const stated = materializedBy(outline);
  const { span } = run.current.statement;
  const going: string[] = [];
  for (const [text, definition] of run.catalog.schemas.definitions) {
    if (definition.kind === 'base' || definition.materializedBy !== outline.name || stated.has(text)) continue;
    if (publicationsOf(run.catalog, text).length > 0) continue;
    const { schemas, derived } = run.catalog;
    const names = derived.get(text)?.views.map(({ name }) => name) ?? [];
    const plain = { ...definition, materialized: false, materializedBy: undefined };
    run.change({ schemas: { ...schemas, definitions: schemas.definitions.set(text, plain) } });
    const views = propagate(run, text, { text, span }, true);
    run.emit({ kind: 'drop', names }, span);
    run.emit({ kind: 'declare', table: null, views }, span);
    going.push(text);
  }
  return going;
}

/** Makes the project the owner of the policies and materialisations that it states. */
export function recordSettings(run: Run, outline: ProjectOutline): void {
  const { name: project } = outline;
  for (const table of tablesWithPolicy(run, outline)) {
    const { policies } = run.catalog;
    const policy = policies.get(table);
    if (policy && policy.project !== project) run.change({ policies: policies.set(table, { ...policy, project }) });
  }
  for (const name of materializedBy(outline)) {
    const { schemas } = run.catalog;
    const schema = schemas.definitions.get(name);
    if (!schema || schema.kind === 'base' || !schema.materialized || schema.materializedBy === project) continue;
    const definitions = schemas.definitions.set(name, { ...schema, materializedBy: project });
    run.change({ schemas: { ...schemas, definitions } });
  }
}

/** By their present names, which steps may have changed since the policies were first stated. */
function tablesWithPolicy({ catalog: { history, schemas } }: Run, { settings }: ProjectOutline): Set<string> {
  return new Set(
    settings.flatMap(({ statement, key }) => {
      if (statement.kind !== 'policy') return [];
      const taken = history.get(key);
      const name = taken && followTable(schemas, taken.schema, taken.name, taken.epoch).name;
      return taken && name ? qualified(taken.schema, name) : statement.table.text;
    }),
  );
}

function materializedBy({ settings }: ProjectOutline): Set<string> {
  return new Set(settings.flatMap(({ statement }) => (statement.kind === 'materialize' ? statement.name.text : [])));
}
