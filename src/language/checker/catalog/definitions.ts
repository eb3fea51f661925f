// The `let`s and views of a catalog as text, and as a graph.

import type { Name } from '../../syntax/ast.ts';
import { spellName, textOf } from '../../syntax/source-text.ts';
import { placeIn, type ViewHead } from '../../syntax/unparsed.ts';
import type { Catalog, Definition, LetDefinition, ViewDefinition } from './catalog.ts';
import type { Query, Schemas } from './schemas.ts';

export function nameOutsideScripts(text: string): Name {
  return { text, span: { file: { name: '<binding>', text }, start: 0, end: text.length } };
}

/** The text of the definition's statement, without the `;`. */
export function statementText(definition: Definition): string {
  const { name, declared, statement } = definition;
  if (declared.span.file === statement.file) return textOf(statement);
  return `let ${spellName(name)} = ${textOf(definition.value.span)}`;
}

export function headOf(view: ViewDefinition, mentions: ViewHead['mentions']): ViewHead {
  const { declared, statement, traceable, test } = view;
  return { name: placeIn(statement, declared), traceable, test, mentions };
}

export function byName<T extends { readonly name: string }>(items: Iterable<T>): T[] {
  return [...items].sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
}

export function letsUsedBy({ globals }: Pick<Definition, 'globals'>): LetDefinition[] {
  return byName(globals.lets.keys());
}

function queriesOf({ definitions, evolutions }: Schemas): Query[] {
  const steps = [
    ...[...definitions.values()].flatMap((definition) => (definition.kind === 'pathway' ? definition.steps : [])),
    ...evolutions.flatMap(({ reverse, appended = [] }) => [...reverse, ...appended]),
  ];
  return steps.flatMap(({ query }) => query ?? []);
}

/** The `let`s in force, and the shadowed ones that are still used. Each comes after those that it uses. */
export function allLets(catalog: Catalog): LetDefinition[] {
  const tests = [...catalog.policies.values()].flatMap(({ critical }) => critical ?? []);
  const users = [...catalog.views.values(), ...tests, ...queriesOf(catalog.schemas)];
  const inForce = byName([...catalog.names.values()].filter((entry) => entry.kind === 'let'));
  return inDependencyOrder([...inForce, ...users.flatMap(letsUsedBy)], letsUsedBy);
}

/** Orders the roots and all that they need, each after its needs unless they form a cycle. It does not recurse. */
export function inDependencyOrder<T>(roots: readonly T[], needs: (item: T) => readonly T[]): T[] {
  const ordered: T[] = [];
  const seen = new Set<T>();
  const path: T[] = [];
  const waiting = [roots.toReversed()];
  while (waiting.length > 0) {
    const next = waiting[waiting.length - 1].pop();
    if (next === undefined) {
      waiting.pop();
      ordered.push(...path.splice(-1));
    } else if (!seen.has(next)) {
      seen.add(next);
      path.push(next);
      waiting.push(needs(next).toReversed());
    }
  }
  return ordered;
}
