import { Map as PersistentMap } from 'immutable';
import type { Fix, Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { type StructType, UNKNOWN } from '../../../core/typed/type.ts';
import { memoized } from '../../../core/values/memoized.ts';
import type { Expression, Name, Pattern } from '../../syntax/ast.ts';
import type { Globals } from '../catalog/catalog.ts';
import type { Operation } from './operation.ts';

/** What checking an expression gives. Functions exist only here: applying one checks its body. */
export type Meaning = Expr | FunctionValue;

/** Stands for an expression with a reported mistake, or for a missing argument. It fits anywhere, silently. */
export const UNKNOWN_VALUE: Expr = { kind: 'variable', type: UNKNOWN, id: 0, name: '_' };

export interface Argument {
  readonly value: Meaning;
  readonly span: Span;
  /** Absent when the argument was not written at the call. */
  readonly syntax?: Expression;
}

export interface Advice {
  readonly hint?: string;
  readonly fix?: Fix;
}

export interface FunctionValue {
  readonly kind: 'function';
  readonly code: Closure | Builtin;
  /** The arguments that it has been given so far, which are fewer than its parameters. */
  readonly args: readonly Argument[];
  /** Where errors are placed: its latest mention in the script, or in the library if the script has none. */
  readonly span: Span;
  /** The scope at that place, if it was named there. */
  readonly namedIn?: Scope;
  /** The name by which it was last mentioned. */
  readonly namedBy?: Name;
  /** The `let` that defines it. A mistake within `home`, that `let`'s text, is reported at the call instead. */
  readonly binding?: { readonly name: string; readonly home: Span };
  /** The call looks like one from another language. This advice replaces the usual hint if the call fails. */
  readonly habit?: Advice;
}

export interface Closure {
  readonly kind: 'closure';
  /** Its name, if it is one of the library's functions. */
  readonly title: string | null;
  readonly arity: number;
  readonly parameters: readonly Pattern[];
  readonly body: Expression;
  readonly scope: Scope;
}

export type Implementation = (operation: Operation, ...args: Argument[]) => Meaning;

export interface Builtin {
  readonly kind: 'builtin';
  readonly title: string;
  readonly arity: number;
  readonly run: Implementation;
}

/** Stands for a local function that was bound before `group by`, which cannot collect functions. */
export const GROUPED_FUNCTION = Symbol('grouped function');

export interface Scope {
  readonly locals: PersistentMap<string, Meaning | typeof GROUPED_FUNCTION>;
  /** Where the script binds each of the locals. */
  readonly binders: PersistentMap<string, Name>;
  /** The top-level names. It is null inside the standard library, which sees none. */
  readonly globals: Globals | null;
  readonly isInFunction: boolean;
}

export function topScope(globals: Globals | null): Scope {
  return { locals: PersistentMap(), binders: PersistentMap(), globals, isInFunction: false };
}

export function withLocal(scope: Scope, name: Name, meaning: Meaning): Scope {
  const { locals, binders, globals, isInFunction } = scope;
  return {
    locals: locals.set(name.text, meaning),
    binders: globals ? binders.set(name.text, name) : binders,
    globals,
    isInFunction,
  };
}

/** Gives a local the meaning that it has after `group by`, without changing where it is bound. */
export function withGrouped(scope: Scope, name: string, meaning: Meaning | typeof GROUPED_FUNCTION): Scope {
  return { ...scope, locals: scope.locals.set(name, meaning) };
}

export function functionValue(code: Closure | Builtin, span: Span): FunctionValue {
  // Copies that fill in a field are much slower to make if they have to add it.
  return {
    kind: 'function',
    code,
    args: [],
    span,
    namedIn: undefined,
    namedBy: undefined,
    binding: undefined,
    habit: undefined,
  };
}

export function missingArguments({ code, args }: FunctionValue): number {
  return code.arity - args.length;
}

const positionsOf = memoized((names: readonly string[]) => new Map(names.map((name, i) => [name, i])));

export function fieldIndex({ names }: StructType, name: string): number | undefined {
  return names ? positionsOf(names).get(name) : undefined;
}
