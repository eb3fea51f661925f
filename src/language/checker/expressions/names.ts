import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { type Expr, readView } from '../../../core/typed/expr.ts';
import { bag } from '../../../core/typed/type.ts';
import { invariant } from '../../../core/values/invariant.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { readRows } from '../../pathways/shapes/tables.ts';
import { shapeNow } from '../../pathways/shapes.ts';
import type { Name } from '../../syntax/ast.ts';
import { parseScript } from '../../syntax/parse.ts';
import { type Entry, type Globals, type LetDefinition, relationKind } from '../catalog/catalog.ts';
import { inDependencyOrder } from '../catalog/definitions.ts';
import { MAIN } from '../catalog/schemas.ts';
import type { Checker } from '../context/checker.ts';
import { isInLibrary, type LibraryDefinition, libraryDefinitions } from '../context/library.ts';
import {
  functionValue,
  GROUPED_FUNCTION,
  type Meaning,
  type Scope,
  topScope,
  UNKNOWN_VALUE,
} from '../context/meaning.ts';
import { Operation } from '../context/operation.ts';
import { reportUnknownName, reportUnknownTable } from '../context/unknown-names.ts';
import { quoted } from '../context/wording.ts';
import { BUILTINS } from './builtins/index.ts';
import { checkDefinition } from './expression.ts';
import { asIfPassed, passed } from './passed-values.ts';
import { findInEarlierMain, findInStep, isInStep, reportMissingTable } from './schema-names.ts';

/** Every name in an expression is resolved here: a local one, else a top-level one, else the library's. */
export function resolveName(checker: Checker, name: Name, scope: Scope): Meaning {
  const meaning = lookUp(checker, name, scope);
  checker.observations?.useValue(
    name,
    scope,
    checker.catalog,
    meaning,
    isInStep(checker, scope) ? checker.step?.shape : undefined,
  );
  if (!meaning) return reportUnknownName(checker, name, scope);
  const keepsItsPlace = meaning.kind !== 'function' || (isInLibrary(name.span) && scope.locals.has(name.text));
  return keepsItsPlace ? meaning : { ...meaning, span: name.span, namedIn: scope, namedBy: name };
}

function lookUp(checker: Checker, { text, span }: Name, scope: Scope): Meaning | undefined {
  const { locals, globals } = scope;
  const local = locals.get(text);
  if (local === GROUPED_FUNCTION) {
    const message = `${quoted(text)} is a function, so \`group by\` cannot collect its values`;
    const hint = 'define it after `group by`, or outside the comprehension';
    checker.reporter.report({ code: 'grouped-function', span, message, hint });
    return UNKNOWN_VALUE;
  }
  if (local) return local;
  const own = findInStep(checker, text, scope);
  if (own) return readRows(own.table);
  const entry = globals?.names.get(text);
  const step = entry?.kind === 'relation' && isInStep(checker, scope) ? checker.step : null;
  if (globals && entry && !step) return readEntry(checker, entry, { text, span }, globals);
  const definition = libraryDefinitions().get(text);
  if (!definition || (globals && !definition.doc))
    return step ? reportMissingTable(checker, 'at this step, the schema', step.shape, { text, span }) : undefined;
  globals?.library.add(text);
  return readLibrary(checker, definition);
}

function readEntry(checker: Checker, entry: Entry, name: Name, globals: Globals): Meaning {
  switch (entry.kind) {
    case 'let':
      if (!globals.lets.has(entry)) globals.lets.set(entry, name.span);
      return asIfPassed(checker.lets.get(entry) ?? readLetAgain(checker, entry, name.span));
    case 'value':
      globals.values.set(name.text, entry.value);
      return passed(entry.value);
    case 'relation':
      return readRelation(checker, name, globals);
    case 'invalid':
      return UNKNOWN_VALUE;
  }
}

/** Checks a `let` that is not cached. Those that it uses go first, so that a long chain does not recurse. */
function readLetAgain(checker: Checker, wanted: LetDefinition, site: Span): Meaning {
  const unchecked = (user: LetDefinition) => [...user.globals.lets.keys()].filter((used) => !checker.lets.has(used));
  for (const definition of inDependencyOrder([wanted], (user) => unchecked(user).reverse())) {
    const { name, value, globals } = definition;
    checker.reporter.frames.push({ title: null, site, args: [], binding: { name, home: value.span } });
    checker.lets.set(definition, checkDefinition(checker, name, definition, topScope(globals)));
    checker.reporter.frames.pop();
  }
  return checker.lets.get(wanted) ?? UNKNOWN_VALUE;
}

/** A top-level table or view, whatever local name hides it. */
export function readInMain(checker: Checker, name: Name, { globals }: Scope): Expr {
  if (globals?.names.get(name.text)?.kind === 'relation') return readRelation(checker, name, globals);
  if (globals) reportUnknownTable(checker, name, globals.names);
  return UNKNOWN_VALUE;
}

/** Reads the table or view that has the name now, and notes the use. */
function readRelation(checker: Checker, { text, span }: Name, globals: Globals): Expr {
  if (!globals.relations.has(text)) globals.relations.set(text, span);
  const read = checker.relations.get(text) ?? relationNode(checker, { text, span });
  if (read !== UNKNOWN_VALUE) checker.relations.set(text, read);
  return read;
}

function relationNode(checker: Checker, name: Name): Expr {
  const { catalog } = checker;
  const { text, span } = name;
  const earlier = findInEarlierMain(checker, name);
  if (earlier) return readRows(earlier.table);
  const table = catalog.declarations.tables.get(text);
  if (table) return { kind: 'table', type: bag(checker.rowOf(table)), table, numbered: false };
  const view = catalog.declarations.views.get(text);
  if (view) return readView(view);
  const kind = relationKind(catalog, text);
  if (kind === 'table') return reportMissingTable(checker, `the schema ${quoted(MAIN)}`, shapeNow(catalog, MAIN), name);
  if (kind !== 'view') {
    const hint = {
      schema: 'name one of its tables, after a dot',
      pathway: '`explain` shows it, and `apply` copies its steps',
      template: 'use it with `apply`',
    }[kind];
    checker.reporter.report({ code: 'not-a-value', span, message: `${quoted(text)} is a ${kind}, not a value`, hint });
  }
  return UNKNOWN_VALUE;
}

export function readLibrary(checker: Checker, definition: LibraryDefinition): Meaning {
  const meaning = checker.library.get(definition.name) ?? libraryMeaning(checker, definition);
  checker.library.set(definition.name, meaning);
  return meaning;
}

const parsed = memoized(parseScript);

function libraryMeaning(checker: Checker, definition: LibraryDefinition): Meaning {
  const { name: title, parameters } = definition;
  const run = definition.isBuiltin && BUILTINS.get(title);
  if (run) {
    const span = { file: definition, start: 0, end: 0 };
    if (parameters.length === 0) return run(new Operation(checker, title, span));
    return functionValue({ kind: 'builtin', title, arity: parameters.length, run }, span);
  }
  const [statement] = parsed(definition).script.statements;
  invariant(statement.kind === 'let', `the library's ${title} parses`);
  const meaning = checkDefinition(checker, title, statement, topScope(null));
  return meaning.kind === 'function' ? { ...meaning, code: { ...meaning.code, title } } : meaning;
}
