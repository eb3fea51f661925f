import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import { hasTrait } from '../../syntax/traits.ts';
import type { ScriptStatement } from '../context/host.ts';

/** Statements of a folder that move together: a `once` block, a block from `begin` to its end, or a single one. */
export interface Unit {
  items: ScriptStatement[];
  /** The position of its file in the folder, and its own in that file. */
  readonly file: number;
  readonly place: number;
  /** It ends with `rollback`, so it declares nothing for others. */
  readonly isUndone: boolean;
  /** It keeps its place in its file. So does a `drop` of a name that the file goes on to declare. */
  readonly isStep: boolean;
  /** The units that must come before it, each with the place that says so. */
  readonly needs: Map<Unit, Span>;
}

export function unitsOf(script: readonly ScriptStatement[], file: number, outerOnce: string | null): Unit[] {
  const groups: ScriptStatement[][] = [];
  const lastDeclared = new Map<string, number>();
  let isInBlock = false;
  for (const [i, item] of script.entries()) {
    const { statement, once } = item;
    if (isInBlock || (once !== outerOnce && once === script[i - 1]?.once)) groups[groups.length - 1].push(item);
    else groups.push([item]);
    if (statement.kind !== 'error' && hasTrait(statement, 'bracket')) isInBlock = statement.kind === 'begin';
    for (const { text } of declaredBy(statement)) lastDeclared.set(text, groups.length - 1);
  }
  return groups.map((items, place) => {
    const isUndone = items[items.length - 1].statement.kind === 'rollback';
    const isStep = items.some(
      ({ statement: it }) =>
        it.kind === 'evolve' || (it.kind === 'drop' && place < (lastDeclared.get(it.name.text) ?? 0)),
    );
    return { items, file, place, isUndone, isStep: isStep && !isUndone, needs: new Map() };
  });
}

/** Whether a statement of the unit that lasts passes the test. */
export function has({ items, isUndone }: Unit, test: (statement: Statement) => boolean): boolean {
  return !isUndone && items.some(({ statement }) => test(statement));
}

export function namesDeclaredBy(statement: Statement): Name[] {
  if (statement.kind === 'pathway') return [statement.name, statement.to];
  return hasTrait(statement, 'declaration') && 'name' in statement && statement.name ? [statement.name] : [];
}

/** As `namesDeclaredBy`, with the name of a declaration that did not parse. */
export function declaredBy(statement: Statement): Name[] {
  return statement.kind === 'error' && statement.declares ? [statement.declares] : namesDeclaredBy(statement);
}
