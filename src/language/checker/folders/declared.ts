import type { Statement } from '../../syntax/ast.ts';
import { qualified } from '../catalog/schema-graph.ts';
import type { DeclaredKind, ProjectOutline, ScriptStatement } from '../context/host.ts';
import { effectOf, schemaOf } from './needs.ts';
import { namesDeclaredBy } from './units.ts';

export function outlineOf(name: string, script: readonly ScriptStatement[]): ProjectOutline {
  const kinds = new Map<string, DeclaredKind[]>();
  const renewed = new Set<string>();
  for (const { statement, once } of script) {
    for (const [text, kind] of kindsDeclaredBy(statement)) kinds.set(text, [...(kinds.get(text) ?? []), kind]);
    if (once === null && (statement.kind === 'view' || statement.kind === 'let')) renewed.add(statement.name.text);
  }
  const settings = script.filter(({ statement: { kind } }) => kind === 'policy' || kind === 'materialize');
  return { name, kinds, renewed, settings };
}

/** A pathway and its schema are only ever dropped together, so the kind of each names both. */
export function pathwayKind(pathway: string, schema: string): DeclaredKind {
  return `pathway ${JSON.stringify([pathway, schema])}`;
}

function kindsDeclaredBy(statement: Statement): [string, DeclaredKind][] {
  const all = (kind: DeclaredKind) =>
    namesDeclaredBy(statement).map(({ text }): [string, DeclaredKind] => [text, kind]);
  switch (statement.kind) {
    case 'let':
    case 'view':
    case 'template':
      return all(statement.kind);
    case 'pathway':
      return all(pathwayKind(statement.name.text, statement.to.text));
    case 'schema': {
      const { name, body } = statement;
      const tables = body.kind === 'tables' ? body.tables.flatMap(namesDeclaredBy) : [];
      const own = tables.map(({ text }): [string, DeclaredKind] => [qualified(name.text, text), 'table']);
      return [...all(body.kind === 'union' ? 'union' : 'schema'), ...own];
    }
    case 'evolve':
      return statement.steps
        .map(effectOf)
        .flatMap(({ gives }) =>
          gives?.attribute === null ? [[qualified(schemaOf(statement), gives.table), 'table']] : [],
        );
    default:
      return all('table');
  }
}
