import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { type Collection, isBottom, isNumber, orEmpty, widenPresent } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { join } from '../../../core/typed/join.ts';
import { BOOL, INT, isCollection, STRING, type Type } from '../../../core/typed/type.ts';
import type { Value } from '../../../core/values/value.ts';
import type { Checker } from './checker.ts';
import { misusedFunctionAdvice } from './habits.ts';
import { isInLibrary, usageHint } from './library.ts';
import { type Advice, type Argument, type Meaning, UNKNOWN_VALUE } from './meaning.ts';
import { describe, mismatchHint, quoted, typeText } from './wording.ts';

/** Thrown by `refuse` to end an operation after its mistake has been reported, and caught by `attempt`. */
const ABANDONED = Symbol('abandoned');

const DECIDES_TYPE = 'it decides the type of the result, so it cannot be null or depend on the data';

/** One use of an operator, a built-in function or a piece of syntax. It ends at the first argument that does not fit. */
export class Operation {
  constructor(
    readonly checker: Checker,
    /** What its messages begin with. */
    readonly subject: string,
    readonly span: Span,
    private readonly title: string | null = null,
  ) {}

  static of(checker: Checker, title: string, span: Span): Operation {
    return new Operation(checker, quoted(title), span, title);
  }

  /** The result of `body`, or the unknown value if it refuses something. */
  attempt<T extends Meaning>(body: (operation: Operation) => T): T | Expr {
    try {
      return body(this);
    } catch (thrown) {
      if (thrown !== ABANDONED) throw thrown;
      return UNKNOWN_VALUE;
    }
  }

  /** Reports a mistake at the first of the `culprits`, or else at the operation, and abandons the operation. */
  refuse(code: string, complaint: string, culprits: readonly Argument[], advice?: Advice): never {
    this.checker.reporter.report({
      code,
      span: culprits[0]?.span ?? this.span,
      message: `${this.subject} ${complaint}`,
      complaint,
      culprits: culprits.map(({ value }) => value),
      ...advice,
    });
    throw ABANDONED;
  }

  needs(wanted: string, arg: Argument, hint?: string): never {
    const { value, span } = arg;
    const advice = value.kind === 'function' ? misusedFunctionAdvice(this.checker, value, span) : undefined;
    const fallback = { hint: hint ?? this.usageFor(value) };
    return this.refuse('type-mismatch', `needs ${wanted}, but got ${describe(value)}`, [arg], advice ?? fallback);
  }

  /** Says how a function is called: the argument, if it is a call that lacks arguments, and otherwise this one. */
  private usageFor(misfit: Meaning): string | undefined {
    const [own, ofMisfit] = [
      usageHint(this.title),
      misfit.kind === 'function' ? usageHint(misfit.code.title) : undefined,
    ];
    if (misfit.kind === 'function' && misfit.args.length > 0 && ofMisfit) return ofMisfit;
    return isInLibrary(this.span) ? undefined : (own ?? ofMisfit);
  }

  value(arg: Argument): Expr {
    return arg.value.kind === 'function' ? this.needs('a value', arg) : arg.value;
  }

  /** The argument's value, if `accepts` takes its type or that is a bottom type. */
  matching(arg: Argument, wanted: string, accepts: (type: Type) => boolean, hint?: (type: Type) => string | undefined) {
    const { value } = arg;
    if (value.kind === 'function') return this.needs(wanted, arg);
    return isBottom(value.type) || accepts(value.type) ? value : this.needs(wanted, arg, hint?.(value.type));
  }

  /** A value widened to `type`; it may be null. */
  as(arg: Argument, type: Type, wanted: string): Expr {
    const accepts = (found: Type) => join(type, found)?.kind === type.kind;
    const value = this.matching(arg, wanted, accepts, (found) => conversionHint(found, type));
    return widenPresent(value, type);
  }

  int(arg: Argument): Expr {
    return this.as(arg, INT, 'an Int');
  }

  string(arg: Argument): Expr {
    return this.as(arg, STRING, 'a String');
  }

  bool(arg: Argument): Expr {
    return this.as(arg, BOOL, 'a Bool');
  }

  /** A bottom type counts as the narrowest number. */
  number(arg: Argument): Expr {
    const value = this.matching(arg, 'a number', isNumber, (found) => mismatchHint(found, INT));
    return isBottom(value.type) ? widenPresent(value, INT) : value;
  }

  collection(arg: Argument): Collection {
    return orEmpty(this.matching(arg, 'a collection', isCollection));
  }

  list(arg: Argument): Collection {
    const xs = this.collection(arg);
    if (xs.type.kind === 'list') return xs;
    const hint = 'a bag has no order of its own: give it one with `sort`, `sortBy` or `order by`';
    return this.refuse('needs-list', `needs a list, but got ${describe(arg.value)}`, [arg], { hint });
  }

  /** The value of an argument that must be known before anything runs. */
  literal(arg: Argument, type: Type, wanted: string, hint = DECIDES_TYPE): Value {
    if (this.value(arg).type.kind === 'unknown') throw ABANDONED;
    const value = this.matching(arg, wanted, ({ kind }) => kind === type.kind);
    if (value.kind === 'constant' && value.value !== null) return value.value;
    return this.refuse('needs-literal', `needs ${wanted} that is written out`, [arg], { hint });
  }

  /** The common type of two arguments. If they have none, the error says that it cannot `verb` them. */
  meet(verb: string, left: Argument, right: Argument, a = this.value(left).type, b = this.value(right).type): Type {
    this.checker.observations?.meet(a, b);
    const culprits = isLiteral(left) && !isLiteral(right) ? [left, right] : [right, left];
    return (
      join(a, b) ??
      this.refuse('type-mismatch', `cannot ${verb} ${typeText(a)} with ${typeText(b)}`, culprits, {
        hint: mismatchHint(a, b),
      })
    );
  }
}

function isLiteral({ value }: Argument): boolean {
  return value.kind === 'constant';
}

function conversionHint(found: Type, wanted: Type): string | undefined {
  if (wanted.kind === 'int' && isNumber(found)) return 'make it whole with `round 0`, `floor`, `ceil` or `toInt`';
  return mismatchHint(found, wanted);
}
