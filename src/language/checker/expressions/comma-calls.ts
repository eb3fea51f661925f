// Advice for `f(a, b)`, which parses as a function applied to a record.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Expression } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import { Checker } from '../context/checker.ts';
import { type Fits, isForeignFunction, type Operand, type Rewriting, rewritingOf } from '../context/foreign-calls.ts';
import { isLibraryName, type LibraryDefinition, libraryDefinitions, meaningHint } from '../context/library.ts';
import { type Advice, type Argument, type FunctionValue, missingArguments, type Scope } from '../context/meaning.ts';
import { isDefined } from '../context/unknown-names.ts';
import { snippet } from '../context/wording.ts';
import { apply } from './apply.ts';
import { checkArgument } from './expression.ts';
import { readLibrary } from './names.ts';

type Call = Extract<Expression, { kind: 'apply' }>;
type Commas = Extract<Expression, { kind: 'record' }>;

const COMPOUND_KINDS = new Set(['lambda', 'let', 'if', 'binary', 'not', 'negate', 'trace', 'apply', 'error']);
/** The library's functions of one argument for which `(a, b)` may well be meant as a tuple or a record. */
const TAKING_STRUCTS = new Set(['id', 'fst', 'snd']);

/** The checkers that only try arguments out. They work out no advice, so that nested calls are not tried again and again. */
const trials = new WeakSet<Checker>();

export function trialOf({ catalog, step, epoch }: Checker, span: Span): Checker {
  const trial = Object.assign(new Checker(catalog), { step, epoch });
  trial.allowInliningFor(span);
  trials.add(trial);
  return trial;
}

export function isTrial(checker: Checker): boolean {
  return trials.has(checker);
}

/** The `(a, b)` of `f(a, b)`. */
export function commasOf({ args }: Call): Commas | null {
  const [only] = args;
  if (args.length > 1 || only.kind !== 'record' || only.fields.length < 2) return null;
  return only.fields.every(({ label, spread }) => !label && !spread) ? only : null;
}

/** Advice for `f(a, b)`. There is none if `f` is a script's function of one argument, which may take a record. */
export function commaCallAdvice(
  checker: Checker,
  fn: FunctionValue,
  call: Call,
  commas: Commas,
  scope: Scope,
): Advice | undefined {
  const { code, args } = fn;
  const { title } = code;
  if (title !== null && isLibraryName(title) && args.length === 0) {
    if (TAKING_STRUCTS.has(title)) return undefined;
    return translation(checker, title, call, commas, scope) ?? { hint: meaningHint(title) };
  }
  const isCurried = code.kind === 'closure' && code.body.kind === 'lambda';
  if (missingArguments(fn) < 2 && !isCurried) return undefined;
  const callee = textOf({ ...call.span, end: commas.span.start }).trimEnd();
  return adviceAt(call.span, { text: [callee, ...commas.fields.map(({ value }) => asArgument(value))].join(' ') });
}

/** Advice for a call of a function that only another language has. */
export function foreignCallAdvice(checker: Checker, call: Call, commas: Commas, scope: Scope): Advice | undefined {
  const name = call.callee.kind === 'name' ? call.callee.name.text : '';
  const isForeign = isForeignFunction(name) && !isDefined(name, scope) && !checker.step?.shape.has(name);
  return isForeign && !checker.namesAreMissing ? translation(checker, name, call, commas, scope) : undefined;
}

function translation(checker: Checker, name: string, call: Call, commas: Commas, scope: Scope): Advice | undefined {
  if (isTrial(checker)) return undefined;
  const trial = () => trialOf(checker, call.span);
  const values = new Map<Expression, Argument>();
  const operands = commas.fields.map(({ value: syntax }): Operand => {
    const argument = checkArgument(trial(), syntax, scope);
    const { value } = argument;
    values.set(syntax, argument);
    const base = baseOf(syntax);
    const local = base.kind === 'name' ? scope.locals.get(base.name.text) : undefined;
    const isGroup = typeof local === 'object' && local.kind !== 'function' && checker.reporter.grouped.has(local);
    return { syntax, text: asArgument(syntax), type: value.kind === 'function' ? undefined : value.type, isGroup };
  });
  const fits: Fits = (callee, args) => {
    const inner = trial();
    const value = readLibrary(inner, libraryDefinitions().get(callee) as LibraryDefinition);
    const given = args.map(({ syntax }) => values.get(syntax) as Argument);
    apply(inner, { value, span: call.callee.span }, given, call.span);
    return inner.reporter.problemCount === 0;
  };
  const rewriting = rewritingOf(name, operands, fits);
  return rewriting && adviceAt(call.span, rewriting);
}

function baseOf(syntax: Expression): Expression {
  return syntax.kind === 'field' ? baseOf(syntax.of) : syntax;
}

function asArgument({ kind, span }: Expression): string {
  return COMPOUND_KINDS.has(kind) ? `(${textOf(span)})` : textOf(span);
}

function adviceAt(span: Span, { text, isLoose }: Rewriting): Advice {
  const placed = isLoose && !standsAlone(span) ? `(${text})` : text;
  return { hint: `write ${snippet(placed)}`, fix: { span, text: placed } };
}

/** Whether the span has no operator beside it, so that its replacement needs no parentheses. */
function standsAlone({ file: { text }, start, end }: Span): boolean {
  const [before, after] = [text.slice(Math.max(0, start - 40), start), text.slice(end, end + 40)];
  return (
    (start === 0 || /[([{,;:]\s*$/.test(before)) && (end === text.length || /^\s*(?:[)\]},;]|\|(?![|>]))/.test(after))
  );
}
