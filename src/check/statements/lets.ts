import type { Name, Statement } from '../../syntax/ast.ts';
import { type LetDefinition, newOrigin, relationKind, SYSTEM } from '../catalog.ts';
import { checkDefinition } from '../expression.ts';
import { topScope } from '../meaning.ts';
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

/** Reports a name that is the system schema's, or that of a table or view which `subject` may not replace. */
export function mayTakeName(
  run: Run,
  { text, span }: Name,
  subject: string,
  replaces: 'table' | 'view' | null,
): boolean {
  const isRelation = run.catalog.names.get(text)?.kind === 'relation';
  const holder = text === SYSTEM ? 'schema' : isRelation ? relationKind(run.catalog, text) : replaces;
  if (holder === replaces) return true;
  const hint = holder === 'schema' ? 'choose another name' : `choose another name, or drop the ${holder} first`;
  run.report({
    code: 'name-taken',
    span,
    message: `${subject} cannot take the name of the ${holder} ${quoted(text)}`,
    hint,
  });
  return false;
}
