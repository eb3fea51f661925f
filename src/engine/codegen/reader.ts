import type { CollectionType, Type } from '../../core/typed/type.ts';
import { checkSize } from '../../core/values/limits.ts';
import {
  asCollection,
  type Branch,
  box,
  type CollectionForm,
  type NormalForm,
  withAlignedOrder,
} from '../../plan/algebra/form.ts';
import { type Atom, type Join, type Node, newVariable, outerVariablesOf } from '../../plan/algebra/node.ts';
import { boundTo, isCall, type Scalar } from '../../plan/algebra/scalar.ts';
import type { Statistics } from '../../plan/maintain/estimates.ts';
import { orderForLoad } from '../../plan/maintain/join-order.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { Scope } from './scope.ts';
import { type Consume, writeOutermost, writeSteps } from './steps.ts';

/** A program that gives a function, which gives the form's value. */
export function compileValue(form: NormalForm, type: Type, statistics: Statistics): Program {
  return compileFunction('', (scope) => {
    const [value] = new Reader(statistics).values(scope, [{ value: form, type }]);
    scope.line(`return ${value};`);
  });
}

/** A program that gives a function of `emit`, which it calls with each element and its weight, in no fixed order. */
export function compileEach(form: NormalForm, type: CollectionType, statistics: Statistics): Program {
  const reader = new Reader(statistics);
  return compileFunction('emit', (scope) => {
    for (const branch of asCollection(form, type).branches) {
      reader.loop(scope, branch, (inner, weight) => {
        inner.line(`emit(${reader.values(inner, [{ value: branch.head, type: type.element }])[0]}, ${weight});`);
      });
    }
  });
}

/** As `compileEach`, but it emits the entries that a `Sorter` takes. The branches' orders must be aligned. */
export function compileEntries(branches: readonly Branch[], type: CollectionType, statistics: Statistics): Program {
  const reader = new Reader(statistics);
  return compileFunction('emit', (scope) => {
    for (const branch of branches)
      reader.loop(scope, branch, (inner, weight) =>
        inner.line(`emit(${reader.entry(inner, branch, type)}, ${weight});`),
      );
  });
}

function compileFunction(parameters: string, writeBody: (scope: Scope) => void): Program {
  const scope = new Scope(new ProgramBuilder());
  scope.block(`return (${parameters}) =>`, writeBody);
  return scope.program.build(scope.lines);
}

/** Puts values together from their forms. A collection inside an element becomes a loop inside the element's loop. */
class Reader {
  private depth = 0;

  constructor(private readonly statistics: Statistics) {}

  values(scope: Scope, parts: readonly { value: NormalForm; type: Type }[]): string[] {
    const gathered = new Map<CollectionForm, Scalar>();
    const gather = (form: CollectionForm, type: CollectionType) => {
      if (!gathered.has(form)) {
        const variable = newVariable('items');
        scope.bind(variable, this.collection(scope, form, type));
        gathered.set(form, boundTo(variable, type));
      }
      return gathered.get(form) as Scalar;
    };
    return scope.values(parts.map(({ value, type }) => box(value, type, gather)));
  }

  entry(scope: Scope, { order, head }: Branch, type: CollectionType): string {
    const parts = this.values(scope, [...order, { value: head, type: type.element }]);
    return type.kind === 'bag' ? parts[parts.length - 1] : `[${parts.join(', ')}]`;
  }

  loop(scope: Scope, join: Join, consume: Consume): void {
    const size = leastSize(join, this.statistics);
    if (size > rowsScanned(join, this.statistics)) checkSize(size);
    const steps = orderForLoad(join, [...outerVariablesOf(join)], this.statistics);
    const write = this.depth++ === 0 ? writeOutermost : writeSteps;
    scope.block('', (inner) => write(inner, steps, '1', consume));
    this.depth--;
  }

  private collection(scope: Scope, form: CollectionForm, type: CollectionType): string {
    const { program } = scope;
    const items = scope.define('items', '[]');
    const branches = withAlignedOrder(form.branches);
    for (const branch of branches) {
      this.loop(scope, branch, (inner, weight) => {
        const item = inner.define('t', this.entry(inner, branch, type));
        inner.line(`for (let copy = 0; copy < ${weight}; copy++) ${program.support('push')}(${items}, ${item});`);
      });
    }
    if (type.kind === 'bag') return scope.define('t', `${program.support('sortBag')}(${items})`);
    const descending = branches[0].order.map((key) => key.descending);
    return scope.define('t', `${program.support('orderBy')}(${items}, [${descending}])`);
  }
}

/** A join that gives no more elements than this is as large as its data, and is not held to the limit on a collection. */
export function rowsScanned({ atoms }: Join, statistics: Statistics): number {
  return atoms.reduce(
    (sum, { kind, variable }) => sum + (kind === 'scan' ? statistics.rows(variable.relation as Node) : 0),
    0,
  );
}

/** A lower bound on the join's size, so that a cross product that is far too large is refused before it begins. */
function leastSize({ atoms, conditions }: Join, statistics: Statistics): number {
  const sizeOf = (atom: Atom): number => {
    if (atom.kind === 'scan') return statistics.rows(atom.variable.relation as Node);
    const bounds = isCall(atom.source, 'range')
      ? atom.source.args.flatMap((arg) => (arg.op === 'constant' ? [arg.value] : []))
      : [];
    return bounds.length === 2 ? Math.max(Number(bounds[1]) - Number(bounds[0]) + 1, 0) : 0;
  };
  return conditions.length > 0 ? 0 : atoms.reduce((size, atom) => size * sizeOf(atom), 1);
}
