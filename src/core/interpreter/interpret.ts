// The reference interpreter: what an expression means. It shares no rewrite with the engine, which is tested against it.
//
// It has three shortcuts, so that `verify` is usable on real tables. It remembers a node's value while its variables
// stay the same, it answers an equality from a hash table, and it makes only as much of a window's parts as is read.

import { widener } from '../conversions/widen.ts';
import type {
  Call,
  Comprehension,
  Expand,
  Expr,
  Fold,
  ReadSystem,
  ReadTable,
  ReadView,
  Scan,
  Variable,
} from '../typed/expr.ts';
import { alwaysEnds } from '../typed/finite.ts';
import { applyPrimitive } from '../typed/primitives.ts';
import { freeVariables } from '../typed/traverse.ts';
import { sortBag } from '../values/collections.ts';
import { expand } from '../values/expand.ts';
import { push, tick } from '../values/limits.ts';
import type { Value } from '../values/value.ts';
import { appendedPiece, EqualityIndex, equalities, filtersByGenerator } from './shortcuts.ts';
import { type Evaluation, Tracer } from './tracer.ts';
import { endOf, endRead, lazyWindows } from './windows.ts';

/** Gives a table as an ascending bag, or the value of a view. */
export type Read = (source: ReadTable | ReadView | ReadSystem) => Value;

/** Gives the value of one node under the bindings in force. */
type Evaluator = () => Value;

type Collection = readonly Value[];

class Binding {
  value: Value = null;
  version = 0;

  set(value: Value): void {
    this.value = value;
    this.version++;
  }
}

export function interpret(expr: Expr, read: Read): Value {
  return new Interpreter(read).evaluator(expr)();
}

/** Gives the value of `body`, which reads nothing but `parameter`, for each value of that. */
export function interpretFunction(parameter: Variable, body: Expr): (argument: Value) => Value {
  const interpreter = new Interpreter(() => null);
  const evaluate = interpreter.evaluator(body);
  return (argument) => {
    interpreter.bind(parameter, argument);
    return evaluate();
  };
}

class Interpreter implements Evaluation {
  private readonly evaluators = new Map<Expr, Evaluator>();
  private readonly bindings = new Map<Variable | undefined, Binding>();
  private readonly tracer = new Tracer(this);

  constructor(private readonly read: Read) {}

  evaluator(expr: Expr): Evaluator {
    let evaluator = this.evaluators.get(expr);
    if (!evaluator) {
      evaluator = this.remembered(expr, this.meaning(expr));
      this.evaluators.set(expr, evaluator);
    }
    return evaluator;
  }

  /**
   * What is computed for a node is remembered while its innermost free variable keeps its binding. The outer ones
   * cannot change without that one being bound again.
   */
  remembered<T>(expr: Expr, compute: () => T): () => T {
    const innermost = this.binding(freeVariables(expr).at(-1));
    let version = -1;
    let value: T;
    return () => {
      if (version !== innermost.version) {
        value = compute();
        version = innermost.version;
      }
      return value;
    };
  }

  bind(variable: Variable, value: Value): void {
    this.binding(variable).set(value);
  }

  /** `undefined` stands for "no variable". Its binding never changes, so a closed expression is computed once. */
  private binding(variable: Variable | undefined): Binding {
    const binding = this.bindings.get(variable) ?? new Binding();
    this.bindings.set(variable, binding);
    return binding;
  }

  private each(exprs: readonly Expr[]): Evaluator[] {
    const evaluators: Evaluator[] = [];
    for (const expr of exprs) evaluators.push(this.evaluator(expr));
    return evaluators;
  }

  private meaning(expr: Expr): Evaluator {
    switch (expr.kind) {
      case 'constant':
        return () => expr.value;
      case 'variable': {
        const binding = this.binding(expr);
        return () => binding.value;
      }
      case 'if': {
        const [condition, whenTrue, whenFalse] = this.each([expr.condition, expr.whenTrue, expr.whenFalse]);
        return () => (condition() === true ? whenTrue() : whenFalse());
      }
      case 'struct':
      case 'list': {
        const parts = this.each(expr.kind === 'struct' ? expr.fields : expr.items);
        return () => valuesOf(parts);
      }
      case 'field': {
        const of = this.evaluator(expr.of);
        return () => (of() as Collection | null)?.[expr.index] ?? null;
      }
      case 'call':
        return this.readingEnd(expr) ?? call(expr, this.each(expr.args));
      case 'widen': {
        const of = this.evaluator(expr.of);
        const widen = widener(expr.of.type, expr.type);
        return () => widen(of());
      }
      case 'table':
      case 'view':
      case 'system':
        return () => this.read(expr);
      case 'trace':
        return () => this.tracer.rows(expr);
      case 'fold':
        return this.appendingFold(expr) ?? this.fold(expr);
      case 'scan':
        return this.scan(expr);
      case 'expand':
        return this.expand(expr);
      case 'comprehension':
        return this.comprehension(expr);
    }
  }

  private readingEnd(expr: Call): Evaluator | null {
    const read = endRead(expr);
    if (!read) return null;
    const [record, first, list] = this.each([read.record, expr.args[0], expr.args.at(-1) as Expr]);
    if (expr.primitive === 'head') return () => applyPrimitive('head', [endOf(record(), read, 1) ?? list()]);
    return () => applyPrimitive('take', [first(), endOf(record(), read, first()) ?? list()]);
  }

  /** The elements of `source` in order. An index may leave out some that fail an equality among `conditions`. */
  private candidates(variable: Variable, source: Expr, conditions: readonly Expr[]): () => Collection {
    const elements = this.evaluator(source) as () => Collection;
    const found = equalities(variable, conditions);
    if (found.length === 0) return elements;
    const binding = this.binding(variable);
    const keys = this.each(found.map((equality) => equality.key));
    const probes = this.each(found.map((equality) => equality.probe));
    const lookup = new EqualityIndex((element) => {
      binding.set(element);
      const key = valuesOf(keys);
      return key.some((part, i) => part === null && !found[i].matchesNull) ? null : key;
    });
    return () => lookup.narrow(elements(), () => valuesOf(probes));
  }

  stepper(expr: Fold | Scan): (accumulated: Value, next: Value) => Value {
    const accumulator = this.binding(expr.accumulator);
    const element = this.binding(expr.element);
    const step = this.evaluator(expr.step);
    return (accumulated, next) => {
      tick();
      accumulator.set(accumulated);
      element.set(next);
      return step();
    };
  }

  private fold(expr: Fold): Evaluator {
    const [source, seed] = this.each([expr.source, expr.seed]);
    const step = this.stepper(expr);
    return () => (source() as Collection).reduceRight(step, seed());
  }

  /** A fold that only appends is its pieces and its seed end to end, without a copy at each step. */
  private appendingFold(expr: Fold): Evaluator | null {
    const appended = appendedPiece(expr);
    if (!appended) return null;
    const element = this.binding(expr.element);
    const [source, piece, seed] = this.each([expr.source, appended.piece, expr.seed]);
    return () => {
      const result: Value[] = [];
      const add = (values: Value) => {
        for (const value of values as Collection) push(result, value);
      };
      const elements = source() as Collection;
      if (!appended.inFront) add(seed());
      for (const next of appended.inFront ? elements : elements.toReversed()) {
        tick();
        element.set(next);
        add(piece());
      }
      if (appended.inFront) add(seed());
      return appended.sorted ? sortBag(result) : result;
    };
  }

  private scan(expr: Scan): Evaluator {
    const [source, seed] = this.each([expr.source, expr.seed]);
    const step = this.stepper(expr);
    return () => {
      const result: Value[] = [];
      let accumulated = seed();
      for (const next of source() as Collection) {
        accumulated = step(accumulated, next);
        push(result, accumulated);
      }
      return result;
    };
  }

  private expand(expr: Expand): Evaluator {
    const [seeds, step] = this.each([expr.seeds, expr.step]) as (() => Collection)[];
    const element = this.binding(expr.element);
    const stepFrom = (value: Value) => {
      element.set(value);
      return step();
    };
    return () => expand(seeds(), stepFrom, alwaysEnds(expr));
  }

  private comprehension(expr: Comprehension): Evaluator {
    const loop = this.loop(expr);
    const head = this.evaluator(expr.head);
    return () => {
      const result: Value[] = [];
      loop(() => push(result, head()));
      return expr.type.kind === 'bag' ? sortBag(result) : result;
    };
  }

  loop(expr: Comprehension): (visit: () => void) => void {
    const filters = filtersByGenerator(expr);
    const tests = filters.map((conditions) => this.each(conditions));
    const loops = expr.qualifiers
      .filter((qualifier) => qualifier.kind === 'generator')
      .map(({ variable, source }, i) => ({
        binding: this.binding(variable),
        elements: this.candidates(variable, source, filters[i + 1]),
      }));
    const descend = (bound: number, visit: () => void): void => {
      for (const test of tests[bound]) if (test() !== true) return;
      if (bound === loops.length) {
        visit();
        return;
      }
      for (const element of loops[bound].elements()) {
        tick();
        loops[bound].binding.set(element);
        descend(bound + 1, visit);
      }
    };
    return (visit) => descend(0, visit);
  }
}

function valuesOf(evaluators: readonly Evaluator[]): Value[] {
  return evaluators.map((evaluator) => evaluator());
}

function call({ primitive }: Call, args: readonly Evaluator[]): Evaluator {
  const [first, second] = args;
  if (primitive === 'and') return () => first() === true && second() === true;
  if (primitive === 'or') return () => first() === true || second() === true;
  if (primitive === 'coalesce') return () => first() ?? second();
  if (primitive === 'windows') return () => first() && lazyWindows(first() as Collection);
  return () => applyPrimitive(primitive, valuesOf(args));
}
