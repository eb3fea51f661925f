import { shapeNow } from '../../pathways/shapes.ts';
import type { Name } from '../../syntax/ast.ts';
import { type RelationKind, relationKind, SYSTEM } from '../catalog/catalog.ts';
import { childrenOf, splitName } from '../catalog/schema-graph.ts';
import { isAddition, MAIN, type Step } from '../catalog/schemas.ts';
import type { ScriptStatement } from '../context/host.ts';
import { listedNames, quoted } from '../context/wording.ts';
import { placeOf } from '../folders/order.ts';
import type { Run } from './run.ts';
import { namesDeclaredBy, type Scripts } from './scripts.ts';

/** Whether `subject` may take the name, which it may from a relation of the kind `replaces`. Reports it if not. */
export function mayTakeName(run: Run, { text, span }: Name, subject: string, replaces: RelationKind | null): boolean {
  const refuse = (message: string, hint: string) => {
    run.report({ code: 'name-taken', span, message: `${subject} cannot ${message}`, hint });
    return false;
  };
  const { names, schemas } = run.catalog;
  if (text === SYSTEM) return refuse(`take the name of the schema ${quoted(text)}`, 'choose another name');
  const [schema] = splitName(schemas, text);
  if (schema !== MAIN && !(replaces === 'table' && schemas.definitions.get(schema)?.kind === 'base'))
    return refuse(`be declared in the schema ${quoted(schema)}`, 'choose another name');
  const kind = run.catalog.declarations.tables.get(text)?.history ? 'history' : relationKind(run.catalog, text);
  const holder = names.get(text)?.kind === 'relation' ? kind : replaces;
  if (holder === replaces) return true;
  const word = run.catalog.views.get(text)?.test ? 'test' : holder;
  return refuse(`take the name of the ${word} ${quoted(text)}`, `choose another name, or drop the ${word} first`);
}

/** Reports a name that older views or pathways still know as something that an evolution removed. */
export function isStillRead(run: Run, name: Name, [schema, table]: readonly [string, string]): boolean {
  const { schemas, views } = run.catalog;
  const brings = ({ verb, attribute, table: own, newName, unchecked: isReverse }: Step) =>
    isReverse && attribute === null && (verb === 'rename' ? newName === table : own === table && isAddition(verb));
  const removals = schemas.evolutions.filter(
    (evolution) => evolution.schema === schema && evolution.reverse.some(brings),
  );
  const readers = [
    ...removals
      .slice(-1)
      .flatMap(({ epoch }) => [...views.filter((view) => view.epoch < epoch && view.reads.has(schema)).keys()]),
    ...childrenOf(schemas, schema).flatMap((child) =>
      child.kind === 'pathway' && child.steps.some(brings) ? [child.pathway] : [],
    ),
  ];
  if (readers.length === 0 || shapeNow(run.catalog, schema).has(table)) return false;
  const message = `a step removed ${quoted(name.text)}, and ${listedNames(readers)} still ${readers.length === 1 ? 'reads' : 'read'} it through that step`;
  run.report({
    code: 'removed-name',
    span: name.span,
    message,
    hint: '`iql dump` gives the declarations as they stand now',
  });
  return true;
}

/** Two files must not declare one name unless one includes the other, or the later would silently replace the earlier. */
export class DeclaredNames {
  private readonly declarations = new Map<string, { readonly name: Name; readonly file: string }>();

  constructor(private readonly scripts: Scripts) {}

  /** Reports a name that an unrelated file has declared in this run. */
  check(run: Run, { statement, file: { identity: file } }: ScriptStatement): void {
    const { declarations, scripts } = this;
    if (statement.kind === 'drop') declarations.delete(statement.name.text);
    if (file === null) return;
    for (const name of namesDeclaredBy(statement)) {
      const earlier = declarations.get(name.text);
      declarations.set(name.text, { name, file });
      if (!earlier || scripts.reaches(file, earlier.file) || scripts.reaches(earlier.file, file)) continue;
      run.report({
        code: 'declared-twice',
        span: name.span,
        message: `${quoted(name.text)} is declared both at ${placeOf(earlier.name.span)} and at ${placeOf(name.span)}`,
        notes: [{ message: 'the first declaration is here', span: earlier.name.span }],
        hint: 'rename one of them; to replace the first on purpose, `include` its file in the other',
      });
    }
  }
}
