import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { type Collection, isBottom, widen, widenPresent } from '../../core/typed/build.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { join, samePresentType } from '../../core/typed/join.ts';
import type { Constraint } from '../../core/typed/schema.ts';
import type { RestoreCheck } from '../../core/typed/statement.ts';
import { bag, isCollection, nullable, type Type } from '../../core/typed/type.ts';
import { relationsRead } from '../checker/catalog/catalog.ts';
import { isRemoval, type Query, type SchemaShape, type Step } from '../checker/catalog/schemas.ts';
import type { Checker } from '../checker/context/checker.ts';
import { type Meaning, topScope, UNKNOWN_VALUE } from '../checker/context/meaning.ts';
import { describe, quoted, typeText } from '../checker/context/wording.ts';
import { check } from '../checker/expressions/expression.ts';
import { refuseTrace } from '../checker/expressions/trace.ts';
import { textOf } from '../syntax/source-text.ts';
import { assuming, constraintOf } from './restoring.ts';
import { showConstruct } from './shapes/show.ts';
import { asBag } from './shapes/tables.ts';

export interface Outcome {
  readonly shape: SchemaShape;
  /** The steps that undo it, in order. */
  readonly reverse: readonly Step[];
  readonly applied?: Step;
  readonly check?: RestoreCheck | null;
}

/** One step, and the schema before it. An addition may also read `views`. A removal may not: its query is kept. */
export class StepContext {
  readonly construct: string;
  private readsView = false;

  constructor(
    readonly checker: Checker,
    readonly step: Step,
    readonly shape: SchemaShape,
    private readonly views?: SchemaShape,
    private readonly deletes?: readonly RestoreCheck[],
    private readonly missed: readonly Constraint[] = [],
  ) {
    this.construct = showConstruct(step.table, step.attribute);
  }

  get isRemoval(): boolean {
    return isRemoval(this.step.verb);
  }

  /** The step with the opposite verb. A query that reads a view is dropped: the view would read through itself. */
  reversed(details: Partial<Step> = {}): Step {
    const { span, verb, table, attribute, query, epoch, lost } = this.step;
    const opposite = {
      add: 'delete',
      delete: 'add',
      extend: 'contract',
      contract: 'extend',
      rename: 'rename',
    } as const;
    if (this.readsView) return { span, verb: 'contract', table, attribute, query: null, epoch, ...details };
    return {
      span,
      verb: opposite[verb],
      table,
      attribute,
      query,
      epoch,
      ...details,
      ...(lost && { lost, since: epoch }),
    };
  }

  /** What an addition gives. If it is the reverse of one of the `deletes`, that assumes that the `delete` still holds. */
  restoring<T extends Expr>(value: T): T {
    const { verb, query } = this.step;
    if (verb !== 'add' || !query) return value;
    const isUndone = (check: RestoreCheck) => check.construct === this.construct && check.query === textOf(query.text);
    return assuming(value, [...(this.deletes?.filter(isUndone).map(constraintOf) ?? []), ...this.missed]);
  }

  /** Whether a pathway is adding a table of its own. A stored table enforces its key, and a restored one is as it was. */
  get declaresKey(): boolean {
    const { deletes, step, construct } = this;
    return !!deletes && !!step.query && !step.unchecked && !deletes.some((check) => check.construct === construct);
  }

  /** Reports a mistake, and leaves the schema as it is. */
  refuse(code: string, message: string, hint?: string, span: Span = this.step.span): Outcome {
    this.checker.reporter.report({ code, span, message, hint });
    return { shape: this.shape, reverse: [] };
  }

  /** Calls `work` with the query's meaning, while the tables of `shape` can be named. */
  withQuery<T>(shape: SchemaShape, work: (meaning: Meaning, query: Query) => T): T {
    const { checker } = this;
    const query = this.step.query as Query;
    const outer = checker.step;
    const visible = this.views && !this.isRemoval ? this.views.merge(shape) : shape;
    const named = new Set<string>();
    checker.step = { globals: query.globals, shape: visible, epoch: this.step.epoch, named };
    checker.allowInliningFor(query.text);
    const meaning = check(checker, query.value, topScope(query.globals));
    refuseTrace(checker, query.globals, 'a step');
    const result = work(meaning, query);
    checker.step = outer;
    this.readsView ||= [...named].some((name) => !shape.has(name));
    const [read] = relationsRead(query.globals);
    if (read) {
      const hint = "a step sees only its schema's tables: pass what the `let` needs as an argument";
      this.refuse('let-reads-table', `this reads ${quoted(read[0])} from outside the schema`, hint, read[1]);
    }
    return result;
  }

  /** A query that must be a collection. After a mistake, its elements are unknown. */
  collection(meaning: Meaning, { text }: Query): Collection {
    if (meaning.kind !== 'function' && (isCollection(meaning.type) || isBottom(meaning.type))) return asBag(meaning);
    this.refuse(
      'type-mismatch',
      `the query for ${this.construct} must be a collection, but it is ${describe(meaning)}`,
      undefined,
      text,
    );
    return asBag(UNKNOWN_VALUE);
  }

  restoreCheck(extent: Collection, restored: Collection): RestoreCheck | null {
    const [had, given] = [extent.type.element, restored.type.element];
    const element = join(had, given);
    const { span, query } = this.step;
    if (element)
      return {
        construct: this.construct,
        span,
        query: textOf((query as Query).text),
        extent: widen(extent, bag(element)),
        restored: widen(restored, bag(element)),
      };
    const message = `${this.construct} holds ${typeText(had)}, but this query gives ${typeText(given)}`;
    this.refuse('type-mismatch', message, undefined, query?.text);
    return null;
  }
}

/** The value in the given type, keeping its own `?`; null if it does not widen to that. */
export function widenedTo(value: Expr, type: Type): Expr | null {
  const joined = join(value.type, type);
  return joined && samePresentType(joined, nullable(type, joined.nullable)) ? widenPresent(value, type) : null;
}

/** The value in the least type that also holds `type`, if there is one. */
export function meeting(value: Expr, type: Type): Expr {
  const joined = join(value.type, type);
  return joined ? widenPresent(value, joined) : value;
}

/** The `since` for the reverse of a removal, so that what it restores stays hidden from older views. */
export function ageOf({ since }: { readonly since: number }): { since?: number } {
  return since > 0 ? { since } : {};
}
