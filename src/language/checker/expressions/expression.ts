// Checks an expression by evaluating it, with core nodes in place of values, as a partial evaluator does. A name stands
// for its node, a function for its syntax and scope, and a call is checked by checking the body with the arguments'
// nodes. The language has no recursion, so this ends. In
//
//     let twice x = x + x;  [twice o.price | o <- orders]
//
// the body is checked with `x` bound to the node of `o.price`, and gives `addExact(o.price, o.price)` with that node
// shared. Another call may give it another type. So functions are generic without a solver, and the core has none left.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { conditional, constant, not } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { noteLetName } from '../../../core/typed/let-names.ts';
import {
  BOOL,
  decimal,
  FLOAT,
  INT,
  isCollection,
  list,
  NEVER,
  NULL,
  STRING,
  type Type,
} from '../../../core/typed/type.ts';
import { readDigits } from '../../../core/values/exact.ts';
import { MAX_DIGITS } from '../../../core/values/limits.ts';
import type { Expression, Literal, Pattern } from '../../syntax/ast.ts';
import type { Checker } from '../context/checker.ts';
import { type Argument, functionValue, type Meaning, type Scope, UNKNOWN_VALUE } from '../context/meaning.ts';
import { Operation } from '../context/operation.ts';
import { MAX_NESTING, MAX_SCALE, showLimit, tooDeep, tooMuchInlining, withinLimits } from '../limits.ts';
import { checkApplication, makeClosure } from './apply.ts';
import { negate } from './builtins/arithmetic.ts';
import { checkChain } from './chains.ts';
import { checkComprehension } from './comprehension.ts';
import { checkField, selector } from './fields.ts';
import { resolveName } from './names.ts';
import { OPERATORS } from './operators.ts';
import { bindPattern } from './patterns.ts';
import { checkScheme } from './schema-names.ts';
import { checkList, checkRecord, checkTuple } from './structures.ts';
import { checkTrace } from './trace.ts';

export function check(checker: Checker, syntax: Expression, scope: Scope): Meaning {
  if (++checker.nesting > MAX_NESTING) throw tooDeep(MAX_NESTING);
  if (checker.callPath.length > 0 && --checker.inliningLeft < 0) throw tooMuchInlining();
  const meaning = checkForm(checker, syntax, scope);
  checker.nesting--;
  return meaning.kind === 'function' ? meaning : withinLimits(meaning);
}

export function checkArgument(checker: Checker, syntax: Expression, scope: Scope): Argument {
  return { value: check(checker, syntax, scope), span: syntax.span, syntax };
}

/** An expression that must not be a function. `subject` is what needs it. */
export function checkValue(checker: Checker, subject: string, syntax: Expression, scope: Scope): Expr {
  const value = check(checker, syntax, scope);
  if (value.kind !== 'function') return value;
  return new Operation(checker, subject, syntax.span).attempt((it) => it.value({ value, span: syntax.span }));
}

/** The definition of a view, or of a test. */
export function checkView(checker: Checker, { value, test }: { value: Expression; test?: string }, scope: Scope): Expr {
  if (!test) return checkValue(checker, 'a view', value, scope);
  const argument = checkArgument(checker, value, scope);
  return new Operation(checker, 'a test', value.span).attempt((it) => {
    const accepts = (type: Type) => type.kind === 'bool' || isCollection(type);
    const found = it.matching(argument, 'a collection of offending rows, or a Bool', accepts);
    return found.type.kind === 'never' ? it.bool(argument) : found;
  });
}

export function checkCondition(checker: Checker, subject: string, syntax: Expression, scope: Scope): Expr {
  const condition = checkArgument(checker, syntax, scope);
  return new Operation(checker, subject, syntax.span).attempt((it) => it.bool(condition));
}

interface Definition {
  readonly parameters: readonly Pattern[];
  readonly value: Expression;
}

/** The right side of a `let`. A function learns its name, so that a mistake which a call causes is shown there. */
export function checkDefinition(checker: Checker, name: string | null, syntax: Definition, scope: Scope): Meaning {
  const { parameters, value } = syntax;
  const home = { ...value.span, start: (parameters[0] ?? value).span.start };
  const meaning =
    parameters.length > 0 ? makeClosure(checker, parameters, value, scope, home) : check(checker, value, scope);
  if (meaning.kind !== 'function' && name !== null && scope.globals) noteLetName(meaning, name);
  return meaning.kind === 'function' && name !== null && scope.globals
    ? { ...meaning, binding: { name, home } }
    : meaning;
}

/** The scope after a `let` in an expression or a comprehension. `onName` hears of each name that it binds. */
export function checkLocalLet(
  checker: Checker,
  syntax: Definition & { readonly pattern: Pattern },
  scope: Scope,
  onName?: (name: string) => void,
): Scope {
  const { pattern } = syntax;
  const value = checkDefinition(checker, pattern.kind === 'name' ? pattern.name.text : null, syntax, scope);
  return bindPattern(checker, pattern, { value, span: syntax.value.span }, scope, { onName });
}

function checkForm(checker: Checker, syntax: Expression, scope: Scope): Meaning {
  switch (syntax.kind) {
    case 'name':
      return resolveName(checker, syntax.name, scope);
    case 'lambda':
      return makeClosure(checker, syntax.parameters, syntax.body, scope, syntax.span);
    case 'let':
      return checkLets(checker, syntax, scope);
    case 'if':
      return checkIf(checker, syntax, scope);
    case 'binary':
      return checkChain(checker, syntax, scope);
    case 'not':
      return not(checkCondition(checker, '`not`', syntax.operand, scope));
    case 'negate':
      return checkNegation(checker, syntax.operand, scope);
    case 'trace':
      return checkTrace(checker, syntax.operand, syntax.span, scope);
    case 'apply':
      return checkApplication(checker, syntax, scope);
    case 'field':
      return checkField(checker, syntax, scope);
    case 'operator':
      return functionValue(OPERATORS[syntax.operator], syntax.span);
    case 'selector':
      return functionValue(selector(syntax.path), syntax.span);
    case 'list':
      return checkList(checker, syntax.items, scope);
    case 'tuple':
      return checkTuple(checker, syntax.items, scope);
    case 'record':
      return checkRecord(checker, syntax, scope);
    case 'comprehension':
      return checkComprehension(checker, syntax, scope);
    case 'scheme':
      return checkScheme(checker, syntax, scope);
    case 'error':
      return UNKNOWN_VALUE;
    default:
      return checkLiteral(checker, syntax);
  }
}

function checkLets(checker: Checker, first: Expression, outer: Scope): Meaning {
  let [syntax, scope] = [first, outer];
  for (; syntax.kind === 'let'; syntax = syntax.body) scope = checkLocalLet(checker, syntax, scope);
  return check(checker, syntax, scope);
}

/** A chain of `else if` is checked in a loop, since it may be long. */
function checkIf(checker: Checker, first: Expression, scope: Scope): Meaning {
  const branches = [];
  let syntax = first;
  for (; syntax.kind === 'if'; syntax = syntax.whenFalse) {
    const condition = checkCondition(checker, '`if`', syntax.condition, scope);
    branches.push({ condition, whenTrue: checkArgument(checker, syntax.whenTrue, scope), span: syntax.span });
  }
  return branches.reduceRight(
    (whenFalse, { condition, whenTrue, span }) => {
      const value = new Operation(checker, '`if`', span).attempt((it) =>
        conditional(it.meet('mix', whenTrue, whenFalse), condition, it.value(whenTrue), it.value(whenFalse)),
      );
      return { value: withinLimits(value), span };
    },
    checkArgument(checker, syntax, scope),
  ).value;
}

function checkNegation(checker: Checker, syntax: Expression, scope: Scope): Expr {
  const operand = checkArgument(checker, syntax, scope);
  return new Operation(checker, '`-`', syntax.span).attempt((it) => negate(it.number(operand)));
}

function checkLiteral(checker: Checker, literal: Literal): Expr {
  switch (literal.kind) {
    case 'int':
    case 'decimal':
      return checkExact(checker, literal.digits, literal.span);
    case 'float': {
      const value = Number(literal.digits);
      if (Number.isFinite(value)) return constant(FLOAT, value);
      return refuse(checker, literal.span, `this is beyond the largest Float, ${Number.MAX_VALUE}`);
    }
    case 'string':
      return constant(STRING, literal.text);
    case 'bool':
      return constant(BOOL, literal.value);
    case 'null':
      return constant(NULL, null);
    case 'void':
      return constant(list(NEVER), []);
  }
}

function checkExact(checker: Checker, digits: string, span: Span): Expr {
  if (digits.length > MAX_DIGITS) return refuse(checker, span, `this has more than ${showLimit(MAX_DIGITS)} digits`);
  const point = digits.indexOf('.');
  if (point < 0) return constant(INT, readDigits(digits));
  const scale = digits.length - point - 1;
  if (scale > MAX_SCALE)
    return refuse(checker, span, `this has more than ${showLimit(MAX_SCALE)} digits after the point`);
  return constant(decimal(scale), readDigits(digits.replace('.', '')));
}

function refuse(checker: Checker, span: Span, message: string): Expr {
  checker.reporter.report({ code: 'limit', span, message });
  return UNKNOWN_VALUE;
}
