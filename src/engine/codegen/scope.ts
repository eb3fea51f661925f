import { isNullAware, type PrimitiveName } from '../../core/typed/primitives.ts';
import { isCollection, type Type } from '../../core/typed/type.ts';
import type { Node, Variable } from '../../plan/algebra/node.ts';
import { relationOf, type Scalar } from '../../plan/algebra/scalar.ts';
import type { CellKind } from '../state/column.ts';
import { cellKind, decode, finder, numberAt } from './cells.ts';
import type { ProgramBuilder } from './program.ts';

const EXACT_OPERATORS: Partial<Record<PrimitiveName, string>> = {
  addExact: '+',
  subtractExact: '-',
  multiplyExact: '*',
};

/**
 * A block of generated code, with the scalars that already have variables there.
 *
 * A scalar that is used once becomes part of its parent's expression, and so runs only if that branch does. One that is
 * used more often, or inside a loop on which it does not depend, is computed once ahead. That is safe because scalars
 * never fail. If it could be costly, it is computed on first use instead.
 */
export class Scope {
  private readonly named = new Map<Scalar, string>();
  private readonly cells = new Map<Scalar, string>();
  private readonly variables = new Map<Variable, string>();

  constructor(
    readonly program: ProgramBuilder,
    readonly lines: string[] = [],
    private readonly parent: Scope | null = null,
    /** Whether the code may still run after the program's unit is released, and so cannot rely on what that holds. */
    private readonly outlivesUnit: boolean = parent?.outlivesUnit ?? false,
  ) {}

  /** Writes `opening`, then what `body` writes in a scope of its own, then a closing brace. */
  block(opening: string, body: (inner: Scope) => void): void {
    this.lines.push(`${opening} {`);
    body(new Scope(this.program, this.lines, this));
    this.lines.push('}');
  }

  /** Code for a function whose body is this scope, which must be new. `write` gives the code of its result. */
  arrow(parameters: readonly Variable[], write: (scope: Scope) => string): string {
    const names = parameters.map((parameter) => this.bind(parameter));
    const result = write(this);
    return `(${names}) => {\n${[...this.lines, `return ${result};`].join('\n')}\n}`;
  }

  line(code: string): void {
    this.lines.push(code);
  }

  define(prefix: string, code: string): string {
    const name = this.program.name(prefix);
    this.line(`const ${name} = ${code};`);
    return name;
  }

  /** Names the variable in the code. For an element of a list, the same name with `at` after it holds its position. */
  bind(variable: Variable, name = this.program.name('v')): string {
    this.variables.set(variable, name);
    return name;
  }

  nameOf(variable: Variable): string {
    return this.find((scope) => scope.variables.get(variable)) as string;
  }

  value(scalar: Scalar): string {
    return this.values([scalar])[0];
  }

  values(roots: readonly Scalar[]): string[] {
    this.share(roots);
    return roots.map((root) => this.expression(root));
  }

  /** Names the parts that `roots` use more than once. */
  share(roots: readonly Scalar[]): void {
    const uses = new Map<Scalar, number>();
    const order: Scalar[] = [];
    const count = (scalar: Scalar, times: number): void => {
      if (this.find((scope) => scope.named.get(scalar))) return;
      const before = uses.get(scalar) ?? 0;
      uses.set(scalar, before + times);
      if (before > 0) return;
      if (scalar.op === 'lambda') for (const part of invariantParts(scalar)) count(part, 2);
      else if (scalar.op !== 'column' && scalar.op !== 'lookup') for (const arg of scalar.args) count(arg, 1);
      order.push(scalar);
    };
    for (const root of roots) count(root, 1);
    for (const scalar of order) if ((uses.get(scalar) as number) > 1 && scalar.args.length > 0) this.hoist(scalar);
  }

  /** Code for the cell that `scalar` would have in `column`. With `intern`, the caller must see that a row holds it. */
  cell(scalar: Scalar, column: string, kind: CellKind, use: 'find' | 'intern'): string {
    if (scalar.op === 'column' && cellKind(scalar.type) === kind) return this.storedCell(scalar);
    const chosen = kind === 'coded' && this.chosenCell(scalar);
    if (chosen) return chosen;
    if (kind === 'number' && !scalar.type.nullable) return this.value(scalar);
    return `${column}.${use}(${this.value(scalar)})`;
  }

  /** Code for the cell of a choice between stored texts, which need not be decoded for that. Null for any other scalar. */
  chosenCell(scalar: Scalar): string | null {
    if (scalar.op !== 'if' || !scalar.args.slice(1).every(isStoredTextOrNull)) return null;
    const [condition, ...branches] = scalar.args;
    const [whenTrue, whenFalse] = branches.map((it) => (it.op === 'column' ? this.storedCell(it) : '0'));
    return `(${this.value(condition)} ? ${whenTrue} : ${whenFalse})`;
  }

  private find(get: (scope: Scope) => string | undefined): string | undefined {
    return get(this) ?? this.parent?.find(get);
  }

  private hoist(scalar: Scalar): void {
    if (scalar.op === 'lambda') return;
    const code = this.expression(scalar);
    if (this.find((scope) => scope.named.get(scalar))) return;
    const result = isCostly(scalar) && this.temporary();
    const lazy = result && this.define('f', `() => (${result} === undefined ? (${result} = ${code}) : ${result})`);
    this.named.set(scalar, lazy ? `${lazy}()` : this.define('t', code));
  }

  private temporary(): string {
    const name = this.program.name('t');
    this.line(`let ${name};`);
    return name;
  }

  private storedCell(scalar: Scalar & { op: 'column' }): string {
    let cell = this.find((scope) => scope.cells.get(scalar));
    if (!cell) {
      const [row] = scalar.args;
      const column = this.program.columnWithId(this.program.relation(relationOf(row) as Node), scalar.index);
      cell = this.define('c', numberAt(column, this.expression(row)));
      this.cells.set(scalar, cell);
    }
    return cell;
  }

  private remember(scalar: Scalar, code: string): string {
    const name = this.define('t', code);
    this.named.set(scalar, name);
    return name;
  }

  private expression(scalar: Scalar): string {
    const named = this.find((scope) => scope.named.get(scalar));
    if (named) return named;
    const args = () => scalar.args.map((arg) => this.expression(arg));
    switch (scalar.op) {
      case 'constant':
        return this.program.constant(scalar.value);
      case 'variable':
      case 'position':
        return `${this.nameOf(scalar.variable)}${scalar.op === 'position' ? 'at' : ''}`;
      case 'lookup': {
        const relation = this.program.relation(scalar.relation);
        const kinds = scalar.relation.columns.map(cellKind);
        const cells = scalar.args.map((key, i) => this.cell(key, this.program.column(relation, i), kinds[i], 'find'));
        return this.remember(scalar, `${finder(this.program, `${relation}.primary`, cells.length)}(${cells})`);
      }
      case 'column':
        return this.remember(scalar, decode(this.storedCell(scalar), scalar.type));
      case 'call':
        return this.call(scalar.primitive, scalar.args);
      case 'if': {
        const [condition, whenTrue, whenFalse] = args();
        return `(${condition} ? ${whenTrue} : ${whenFalse})`;
      }
      case 'array':
        return `[${args().join(', ')}]`;
      case 'item':
        return scalar.args[0].type.nullable
          ? `(${args()[0]}?.[${scalar.index}] ?? null)`
          : `${args()[0]}[${scalar.index}]`;
      case 'lambda':
        return new Scope(this.program, [], this).arrow(scalar.parameters, (inner) => inner.value(scalar.args[0]));
      case 'loop':
        return `${this.program.support(scalar.loop)}(${args().join(', ')})`;
    }
  }

  private call(primitive: PrimitiveName, args: readonly Scalar[]): string {
    const [left, right] = args;
    const bothStored = left?.op === 'column' && right?.op === 'column' && cellKind(left.type) === cellKind(right.type);
    if (primitive === 'same' && bothStored) return `(${this.storedCell(left)} === ${this.storedCell(right)})`;
    const stored = args.find((arg) => arg.op === 'column' && arg.type.kind === 'string');
    const fixed = args.find((arg) => arg.op === 'constant');
    if (primitive === 'same' && stored?.op === 'column' && fixed && !this.outlivesUnit) {
      return `(${this.storedCell(stored)} === ${this.program.declare('code', `unit.code(${this.expression(fixed)})`)})`;
    }
    const codes = args.map((arg) => this.expression(arg));
    const truth = (i: number) => (args[i].type.nullable ? `${codes[i]} === true` : codes[i]);
    switch (primitive) {
      case 'and':
        return `(${truth(0)} && ${truth(1)})`;
      case 'or':
        return `(${truth(0)} || ${truth(1)})`;
      case 'not':
        return `(!${codes[0]})`;
      case 'isNull':
        return `(${codes[0]} === null)`;
      case 'coalesce':
        return `(${codes[0]} ?? ${codes[1]})`;
      case 'same':
        if (isPrimitive(left.type) || isPrimitive(right.type)) return `(${codes[0]} === ${codes[1]})`;
        break;
      case 'less':
      case 'lessOrEqual':
        if (cellKind(left.type) === 'coded') break;
        return this.unlessNull(args, codes, 'false', ([a, b]) => `(${a} ${primitive === 'less' ? '<' : '<='} ${b})`);
    }
    const direct = (operands: readonly string[]) => this.applied(primitive, operands);
    return isNullAware(primitive) ? direct(codes) : this.unlessNull(args, codes, 'null', direct);
  }

  /** The usual case of exact arithmetic is written out, since a call that V8 does not inline boxes its doubles. */
  private applied(primitive: PrimitiveName, operands: readonly string[]): string {
    const call = (args: readonly string[]) => `${this.program.support(primitive)}(${args.join(', ')})`;
    const operator = EXACT_OPERATORS[primitive];
    if (!operator || !this.program.mayWriteOut()) return call(operands);
    const [a, b, result] = [this.temporary(), this.temporary(), this.temporary()];
    const isSafe = `Math.abs(${result} = ${a} ${operator} ${b}) <= ${Number.MAX_SAFE_INTEGER}`;
    const isUsual = `typeof ${a} === 'number' && typeof ${b} === 'number' && ${isSafe}`;
    return `(${a} = ${operands[0]}, ${b} = ${operands[1]}, ${isUsual} ? ${result} + 0 : ${call([a, b])})`;
  }

  private unlessNull(
    args: readonly Scalar[],
    codes: string[],
    otherwise: string,
    use: (operands: string[]) => string,
  ): string {
    const tests: string[] = [];
    const operands = codes.map((code, i) => {
      if (!args[i].type.nullable) return code;
      const name = /^\w+$/.test(code) ? code : this.temporary();
      tests.push(name === code ? `${name} === null` : `(${name} = ${code}) === null`);
      return name;
    });
    return tests.length === 0 ? use(operands) : `(${tests.join(' || ')} ? ${otherwise} : ${use(operands)})`;
  }
}

function isStoredTextOrNull(scalar: Scalar): boolean {
  return scalar.op === 'column' ? scalar.type.kind === 'string' : scalar.op === 'constant' && scalar.value === null;
}

/** Values of these types are the same exactly when they are `===`. */
function isPrimitive(type: Type): boolean {
  return cellKind(type) !== 'coded' || type.kind === 'string' || type.kind === 'bool';
}

const knownCostly = new WeakMap<Scalar, boolean>();

export function isCostly(scalar: Scalar): boolean {
  let costly = knownCostly.get(scalar);
  if (costly === undefined) {
    const builds = scalar.op === 'call' && (isCollection(scalar.type) || scalar.primitive === 'padLeft');
    costly = builds || scalar.op === 'loop' || (scalar.op !== 'column' && scalar.args.some(isCostly));
    knownCostly.set(scalar, costly);
  }
  return costly;
}

/** The largest parts of a lambda's body that use none of the parameters inside it. */
function invariantParts(lambda: Scalar): Scalar[] {
  const parts: Scalar[] = [];
  const seen = new Set(lambda.args);
  for (const scalar of seen) {
    const invariant =
      scalar.op !== 'lambda' && scalar.variables.every((variable) => lambda.variables.includes(variable));
    if (invariant) parts.push(scalar);
    else for (const arg of scalar.args) seen.add(arg);
  }
  return parts;
}
