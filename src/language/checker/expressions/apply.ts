import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Expression, Pattern } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import type { Checker, KnownCalls } from '../context/checker.ts';
import { countStarAdvice, nestedCallAdvice } from '../context/habits.ts';
import { isInLibrary, usageHint } from '../context/library.ts';
import {
  type Advice,
  type Argument,
  type Closure,
  type FunctionValue,
  functionValue,
  type Meaning,
  missingArguments,
  type Scope,
  UNKNOWN_VALUE,
} from '../context/meaning.ts';
import { Operation } from '../context/operation.ts';
import { counted, describe, quoted, snippet } from '../context/wording.ts';
import { MAX_NESTING, tooDeep } from '../limits.ts';
import { commaCallAdvice, commasOf, foreignCallAdvice } from './comma-calls.ts';
import { check, checkArgument } from './expression.ts';
import { bindPattern } from './patterns.ts';
import { rowAggregateAdvice } from './row-aggregates.ts';
import { namesItsFields } from './structures.ts';

type Application = Extract<Expression, { kind: 'apply' }>;

/** A script's function is checked once with unknown parameters, which finds the mistakes that no call could mend. */
export function makeClosure(
  checker: Checker,
  parameters: readonly Pattern[],
  body: Expression,
  scope: Scope,
  span: Span,
): FunctionValue {
  const inside = { ...scope, isInFunction: true };
  const code: Closure = { kind: 'closure', title: null, arity: parameters.length, parameters, body, scope: inside };
  if (scope.globals && !checker.probed.has(body)) {
    checker.probed.add(body);
    probe(checker, code);
  }
  return functionValue(code, span);
}

function probe(checker: Checker, code: Closure): Meaning {
  const unknowns = code.parameters.map(({ span }) => ({ value: UNKNOWN_VALUE, span }));
  return check(checker, code.body, scopeOfBody(checker, code, unknowns));
}

export function checkApplication(checker: Checker, syntax: Application, scope: Scope): Meaning {
  const { reporter } = checker;
  const problemsBefore = reporter.problemCount;
  const commas = commasOf(syntax);
  const foreign = commas && foreignCallAdvice(checker, syntax, commas, scope);
  if (foreign) {
    const { span } = syntax.callee;
    reporter.report({ code: 'unknown-name', span, message: `${quoted(textOf(span))} is not defined`, ...foreign });
    return UNKNOWN_VALUE;
  }
  let callee = checkArgument(checker, syntax.callee, scope);
  if (commas) {
    const habit =
      callee.value.kind === 'function' ? commaCallAdvice(checker, callee.value, syntax, commas, scope) : undefined;
    if (reporter.problemCount > problemsBefore) return UNKNOWN_VALUE;
    if (habit && !namesItsFields(commas.fields)) {
      const message = 'arguments are separated by spaces, not written in parentheses with commas';
      reporter.report({ code: 'comma-call', span: commas.span, message, ...habit });
      return UNKNOWN_VALUE;
    }
    if (habit) callee = withHabit(callee, habit);
  }
  const args: Argument[] = [];
  const reported = reporter.diagnostics.length;
  for (const arg of syntax.args) args.push(checkArgument(checker, arg, scope));
  const first = reporter.diagnostics[reported];
  const perRow = first && !first.fix && !first.notes && rowAggregateAdvice(checker, syntax, scope);
  if (perRow) {
    reporter.diagnostics.splice(reported, Infinity, { ...first, ...perRow });
    return UNKNOWN_VALUE;
  }
  // In `a AND b`, the unknown name has been reported, so it need not be said that `a` is no function.
  if (callee.value.kind !== 'function' && reporter.problemCount > problemsBefore) return UNKNOWN_VALUE;
  const habit =
    callee.value.kind === 'function' &&
    (countStarAdvice(callee.value, syntax) ?? nestedCallAdvice(callee.value, syntax, args));
  return apply(checker, habit ? withHabit(callee, habit) : callee, args, syntax.span);
}

function withHabit(callee: Argument, habit: Advice): Argument {
  return callee.value.kind === 'function' ? { ...callee, value: { ...callee.value, habit } } : callee;
}

export function apply(checker: Checker, callee: Argument, args: readonly Argument[], span: Span): Meaning {
  let { value } = callee;
  for (let used = 0; used < args.length; ) {
    if (value.kind !== 'function') {
      if (value.type.kind !== 'unknown') refuseCall(checker, callee, args, used);
      return UNKNOWN_VALUE;
    }
    const site = isInLibrary(span) ? value.span : span;
    const taken = args.slice(used, used + missingArguments(value));
    used += taken.length;
    const given = value.args.length > 0 ? [...value.args, ...taken] : taken;
    if (given.length < value.code.arity) return { ...value, args: given, span: site };
    const { binding, habit, namedBy } = value;
    value = enter(checker, value, given, site, span);
    checker.observations?.call(namedBy, given, value);
    // When a call gives a function, mistakes in that one are still reported as those of the named function.
    if (value.kind === 'function') value = { ...value, span: site, habit, binding: binding ?? value.binding };
  }
  return value;
}

function enter(checker: Checker, fn: FunctionValue, args: readonly Argument[], site: Span, written: Span): Meaning {
  const { code, binding, habit } = fn;
  const known = knownCall(checker.calls, code, args);
  if (known.result) return known.result;
  if (++checker.nesting > MAX_NESTING) throw tooDeep(MAX_NESTING);
  checker.reporter.frames.push({ title: code.title, site, args, binding, habit });
  checker.callPath.push(written);
  known.result =
    code.kind === 'closure'
      ? check(checker, code.body, scopeOfBody(checker, code, args))
      : Operation.of(checker, code.title, isInLibrary(written) ? written : site).attempt((it) => code.run(it, ...args));
  checker.callPath.pop();
  checker.reporter.frames.pop();
  checker.nesting--;
  return known.result;
}

function knownCall(calls: KnownCalls, code: object, args: readonly Argument[]): KnownCalls {
  let known = following(calls, code);
  for (const { value } of args) {
    known = following(known, value.kind === 'function' && value.args.length === 0 ? value.code : value);
  }
  return known;
}

function following(calls: KnownCalls, key: object): KnownCalls {
  calls.next ??= new WeakMap();
  const next = calls.next.get(key) ?? {};
  calls.next.set(key, next);
  return next;
}

function scopeOfBody(checker: Checker, code: Closure, args: readonly Argument[]): Scope {
  let { scope } = code;
  for (const [i, pattern] of code.parameters.entries()) scope = bindPattern(checker, pattern, args[i], scope);
  return scope;
}

function refuseCall({ reporter }: Checker, { value, span }: Argument, args: readonly Argument[], used: number): void {
  const name = snippet(textOf(span));
  const extra = args[used];
  /** Whether the extra argument follows the function in the text. It does not after `|>`, or in a library call. */
  const isWrittenAfter = !!extra.syntax && !isInLibrary(span) && extra.span.start >= span.end;
  if (value.kind !== 'function') {
    reporter.report({
      code: 'not-a-function',
      span,
      message: `${name} is not a function: its type is ${describe(value)}`,
      complaint: `needs a function, but got ${describe(value)}`,
      culprits: [value],
      hint: isWrittenAfter ? 'is an operator, a comma or a `;` missing after it?' : undefined,
    });
    return;
  }
  const hint = 'an argument that is itself a call needs parentheses, as in `f (g x)`';
  reporter.report({
    code: 'too-many-arguments',
    span: isWrittenAfter ? extra.span : span,
    message: `${name} takes ${counted(used, 'argument')}, but is given ${args.length}`,
    complaint: `needs a function of ${counted(args.length, 'argument')}, but got one of ${used}`,
    culprits: [value],
    ...(isWrittenAfter && (value.habit ?? { hint: usageHint(value.code.title) ?? hint })),
  });
}
