import { showLiteral } from '../../../core/conversions/show.ts';
import type { Constant } from '../../../core/typed/expr.ts';
import { showType } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { spellName, textOf } from '../../syntax/source-text.ts';
import {
  type Catalog,
  type Definition,
  type LetDefinition,
  type ViewDefinition,
  viewWords,
} from '../catalog/catalog.ts';
import { allLets, byName, inDependencyOrder, letsUsedBy, statementText } from '../catalog/definitions.ts';
import type { Query } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import { type Meaning, topScope } from '../context/meaning.ts';
import { quoted } from '../context/wording.ts';
import { checkDefinition } from '../expressions/expression.ts';
import { LimitPassed } from '../limits.ts';
import type { EarlierSchemas } from './earlier.ts';
import { capturing } from './former-main.ts';

/** The text of an expression in the dump, with the `let`s that it depends on. */
export interface Phrase {
  readonly body: string;
  /** What each name in it must stand for, except those of relations. Null means the library's function. */
  readonly captures: ReadonlyMap<string, Binder | null>;
}

/** A `let`, a view or a bound value, as a statement to write. */
export interface Binder extends Phrase {
  readonly word: 'let' | ReturnType<typeof viewWords>;
  readonly name: string;
  /** The whole statement. */
  readonly text: string;
  readonly parameters: readonly string[];
  readonly relations: readonly string[];
}

export interface Binders {
  readonly views: ReadonlyMap<string, Binder>;
  /** The `let`s in force, each after the ones that it uses. */
  readonly lets: readonly Binder[];
  /** The statements of the `let`s in force that a script could not declare now. */
  readonly unusable: readonly string[];
  phraseOf(query: Query, body: string): Phrase;
}

type Lets = Map<LetDefinition, Binder>;

export function bindersOf(catalog: Catalog, earlier: EarlierSchemas): Binders {
  const values = new Map<string, Binder>();
  const sharedValue = (name: string, value: Constant): Binder => {
    const binder = valueBinder(name, value);
    if (!values.has(binder.text)) values.set(binder.text, binder);
    return values.get(binder.text) as Binder;
  };
  const capturesOf = ({ globals }: Pick<Definition, 'globals'>, known: Lets) => {
    const used = [
      ...letsUsedBy({ globals }).map((one) => known.get(one) as Binder),
      ...[...globals.values].map(([bound, constant]) => sharedValue(bound, constant)),
    ];
    const captures = new Map<string, Binder | null>(byName(used).map((binder) => [binder.name, binder]));
    for (const libraryName of [...globals.library].sort()) captures.set(libraryName, null);
    return captures;
  };
  const phraseOf: Binders['phraseOf'] = (query, body) => ({ body, captures: capturesOf(query, lets) });
  const binderOf = (definition: LetDefinition | ViewDefinition, epoch: number, known: Lets): Binder => {
    const { name, value, globals } = definition;
    const [word, patterns] =
      'parameters' in definition ? (['let', definition.parameters] as const) : ([viewWords(definition), []] as const);
    const parameters = patterns.map(({ span }) => textOf(span));
    const { body, reads, lets: made } = earlier.bodyAt(definition, patterns, epoch, phraseOf);
    const head = [word, spellName(name), ...parameters].join(' ');
    const text = body === textOf(value.span) ? statementText(definition) : `${head} = ${body}`;
    const relations = [...[...globals.relations.keys()].sort(), ...reads];
    const captures = new Map([...capturesOf(definition, known), ...capturing(made)]);
    return { word, name, text, parameters, body, relations, captures };
  };

  const present = catalog.schemas.epoch;
  const lets: Lets = new Map();
  const meanings = new Map<LetDefinition, Meaning>();
  const inForce: Binder[] = [];
  const unusable: string[] = [];
  for (const definition of allLets(catalog)) {
    const isInForce = catalog.names.get(definition.name) === definition;
    if (letsUsedBy(definition).every((used) => lets.has(used)) && stillChecks(catalog, meanings, definition)) {
      const binder = binderOf(definition, present, lets);
      lets.set(definition, binder);
      if (isInForce) inForce.push(binder);
    } else if (isInForce) unusable.push(statementText(definition));
  }

  // A view that is older than an evolution may need another version of a `let`, which reads the older schema.
  const letsByEpoch = new Map([[present, lets]]);
  const viewBinder = (view: ViewDefinition): Binder => {
    const known: Lets = letsByEpoch.get(view.epoch) ?? new Map();
    letsByEpoch.set(view.epoch, known);
    const missingIn = (user: Definition) => letsUsedBy(user).filter((used) => !known.has(used));
    for (const definition of inDependencyOrder(missingIn(view), missingIn)) {
      const [now, then] = [lets.get(definition), binderOf(definition, view.epoch, known)];
      const isSame = now?.text === then.text && [...then.captures].every(([name, it]) => now.captures.get(name) === it);
      known.set(definition, isSame ? now : then);
    }
    return binderOf(view, view.epoch, known);
  };
  return {
    views: new Map([...catalog.views].map(([name, view]) => [name, viewBinder(view)])),
    lets: inForce,
    unusable,
    phraseOf,
  };
}

/** Whether a `let` still checks. A change to a table or view that it reads may have broken it. */
function stillChecks(catalog: Catalog, meanings: Map<LetDefinition, Meaning>, definition: LetDefinition): boolean {
  const checker = new Checker(catalog);
  checker.lets = meanings;
  checker.allowInliningFor(definition.statement);
  try {
    checker.lets.set(definition, checkDefinition(checker, definition.name, definition, topScope(definition.globals)));
  } catch (error) {
    if (error instanceof LimitPassed) return false;
    throw error;
  }
  return checker.reporter.problemCount === 0;
}

/** Writes a bound value as a `let`. The literal has the same type as the value had. */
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
