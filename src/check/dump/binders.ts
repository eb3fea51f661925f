import type { Constant } from '../../core/expr.ts';
import { showType } from '../../core/type.ts';
import { Failure } from '../../runtime/failure.ts';
import { spellName } from '../../syntax/spelling.ts';
import { showLiteral } from '../../values/show.ts';
import type { Catalog, Definition, LetDefinition } from '../catalog.ts';
import { Checker } from '../checker.ts';
import { allLets, byName, letsUsedBy, statementText } from '../definitions.ts';
import { checkDefinition } from '../expression.ts';
import { LimitPassed } from '../limits.ts';
import { type Meaning, topScope } from '../meaning.ts';
import { quoted, textOf } from '../wording.ts';

/** A `let`, a view or a bound value, as a statement to write. */
export interface Binder {
  readonly word: 'let' | 'view';
  readonly name: string;
  /** The statement as it was written. */
  readonly text: string;
  readonly parameters: readonly string[];
  readonly body: string;
  readonly relations: readonly string[];
  /** What its other names must stand for; null is the library's meaning. */
  readonly captures: ReadonlyMap<string, Binder | null>;
}

export interface Binders {
  readonly views: ReadonlyMap<string, Binder>;
  /** Those in force, each after the ones that it uses. */
  readonly lets: readonly Binder[];
  /** The statements of the `let`s in force that a script could not declare now. */
  readonly unusable: readonly string[];
}

export function bindersOf(catalog: Catalog): Binders {
  const lets = new Map<LetDefinition, Binder>();
  const values = new Map<string, Binder>();
  const sharedValue = (name: string, value: Constant): Binder => {
    const binder = valueBinder(name, value);
    if (!values.has(binder.text)) values.set(binder.text, binder);
    return values.get(binder.text) as Binder;
  };
  const binderOf = (word: Binder['word'], definition: Definition, parameters: readonly string[]): Binder => {
    const { name, value, origin } = definition;
    const used = [
      ...letsUsedBy(definition).map((one) => lets.get(one) as Binder),
      ...[...origin.values].map(([bound, constant]) => sharedValue(bound, constant)),
    ];
    const captures = new Map<string, Binder | null>(byName(used).map((binder) => [binder.name, binder]));
    for (const libraryName of [...origin.library].sort()) captures.set(libraryName, null);
    const relations = [...origin.relations.keys()].sort();
    return { word, name, text: statementText(definition), parameters, body: textOf(value.span), relations, captures };
  };

  const views = [...catalog.views.values()];
  const meanings = new Map<LetDefinition, Meaning>();
  const inForce: Binder[] = [];
  const unusable: string[] = [];
  for (const definition of allLets(catalog)) {
    const isInForce = catalog.names.get(definition.name) === definition;
    if (letsUsedBy(definition).every((used) => lets.has(used)) && stillChecks(catalog, meanings, definition)) {
      const binder = binderOf(
        'let',
        definition,
        definition.parameters.map(({ span }) => textOf(span)),
      );
      lets.set(definition, binder);
      if (isInForce) inForce.push(binder);
    } else if (isInForce) unusable.push(statementText(definition));
  }
  return { views: new Map(views.map((view) => [view.name, binderOf('view', view, [])])), lets: inForce, unusable };
}

/** A change to a table or view may have broken it. */
function stillChecks(catalog: Catalog, meanings: Map<LetDefinition, Meaning>, definition: LetDefinition): boolean {
  const checker = new Checker(catalog);
  checker.lets = meanings;
  checker.allowInliningFor(definition.statement);
  try {
    checker.lets.set(definition, checkDefinition(checker, definition.name, definition, topScope(definition.origin)));
  } catch (error) {
    if (error instanceof LimitPassed) return false;
    throw error;
  }
  return checker.reporter.problemCount === 0;
}

/** A caller's value has the type that its literal has. */
function valueBinder(name: string, { type, value }: Constant): Binder {
  const shownType = showType(type);
  if (shownType.replace(/`[^`]*`/g, '_').includes('()')) {
    const message = `the value that was bound to ${quoted(name)} has a record without fields, which no script can write`;
    throw new Failure('no-literal', message, 'redefine or drop what uses it');
  }
  // Inside one literal, this line end would be read as a plain line feed.
  const body = showLiteral(value, type).replaceAll('\r\n', "\r' ++ '\n");
  const captures = new Map(shownType.includes('Timestamp') ? [['timestamp', null]] : []);
  return { word: 'let', name, text: `let ${spellName(name)} = ${body}`, parameters: [], body, relations: [], captures };
}
