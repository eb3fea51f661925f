import type { Name, Statement } from '../../syntax/ast.ts';
import { type LetDefinition, newOrigin, type RelationKind, relationKind, SYSTEM } from '../catalog.ts';
import { checkDefinition } from '../expression.ts';
import { topScope } from '../meaning.ts';
import { splitName } from '../schemas/graph.ts';
import { MAIN } from '../schemas/model.ts';
import { quoted } from '../wording.ts';
import type { Run } from './run.ts';

export function defineLet(run: Run, { name, parameters, value, span }: Extract<Statement, { kind: 'let' }>): void {
  const origin = newOrigin(run.catalog.names, name.text);
  const written: LetDefinition = {
    kind: 'let',
    name: name.text,
    declared: name,
    statement: span,
    parameters,
    value,
    origin,
  };
  const meaning = checkDefinition(run.checker, name.text, written, topScope(origin));
  const definition = run.keepsUnchanged ? run.knownLets.first(written) : written;
  run.checker.lets.set(definition, meaning);
  run.checker.memory?.noteLet(run.checker, definition, span);
  run.checker.observations?.declare(name, 'let', meaning);
  if (mayTakeName(run, name, 'a `let`', null)) run.setName(name.text, definition);
}

/** Reports a name that is the system schema's, one inside another schema, or that of something `subject` may not replace. */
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
  const holder = names.get(text)?.kind === 'relation' ? relationKind(run.catalog, text) : replaces;
  if (holder === replaces) return true;
  return refuse(`take the name of the ${holder} ${quoted(text)}`, `choose another name, or drop the ${holder} first`);
}
