import { showValue } from '../core/conversions/show.ts';
import type { PrimitiveName } from '../core/typed/primitives.ts';
import { type CollectionType, fixedScale, type StructType, showName, type Type } from '../core/typed/type.ts';
import { same } from '../core/values/value.ts';
import { isScalar, type NormalForm, type OrderKey } from './algebra/form.ts';
import {
  computedBy,
  type Extent,
  type Join,
  type Measure,
  type Node,
  newVariable,
  type RangeNode,
  type Variable,
  type WindowMeasure,
  type WindowNode,
} from './algebra/node.ts';
import { loopsAround } from './algebra/recursion.ts';
import { Rewriter } from './algebra/rewriter.ts';
import { boundTo, isCall, isConstant, operandsOf, relationOf, type Scalar, TRUE } from './algebra/scalar.ts';

const LONGEST_TEXT = 400;
const APPLICATION = 8;
export const ATOM = 9;

const OPERATORS: Partial<Record<string, [symbol: string, precedence: number]>> = {
  or: ['or', 1],
  and: ['and', 2],
  same: ['=', 4],
  equal: ['=', 4],
  less: ['<', 4],
  lessOrEqual: ['<=', 4],
  append: ['++', 5],
  appendBags: ['++', 5],
  concat: ['++', 5],
  difference: ['--', 5],
  coalesce: ['??', 5.5],
  add: ['+', 6],
  subtract: ['-', 6],
  multiply: ['*', 7],
  divide: ['/', 7],
  div: ['div', 7],
  mod: ['mod', 7],
};

/** For each kind of measure, the name of its column, and the words before its inputs. */
export const MEASURES: Record<WindowMeasure['kind'], [name: string, meaning: string]> = {
  count: ['count', 'the number of rows'],
  exists: ['any', 'whether there are rows'],
  sumExact: ['sum', 'sum of '],
  sumDecimal: ['sum', 'sum of '],
  sumFloat: ['sum', 'sum of '],
  first: ['first', 'first by '],
  middles: ['middle', 'middles of '],
  collect: ['all', 'all of '],
  own: ['value', ''],
  copy: ['copy', 'its number among equal rows'],
  head: ['first', 'the first '],
  last: ['last', 'the last '],
  rank: ['rank', 'the rank by '],
  denseRank: ['rank', 'the dense rank by '],
};

/** The rows of a window that a measure reads, or nothing if its kind says that. */
function frameText(kind: WindowMeasure['kind'], { from, to }: Extent): string {
  if (kind === 'own' || kind === 'copy' || kind === 'rank' || kind === 'denseRank') return '';
  const place = (offset: number) =>
    offset === 0 ? 'this row' : `${Math.abs(offset)} ${offset < 0 ? 'before' : 'after'}`;
  if (from !== null && from === to) return `, at ${place(from)}`;
  return `, from ${from === null ? 'the start' : place(from)} to ${to === null ? 'the end' : place(to)}`;
}

/** A primitive's name without the representation that it works on. */
function plainName(primitive: PrimitiveName): string {
  return primitive.replace(/(?<!To)(Exact|Decimal|Float)$/, '');
}

/** The function of the standard library that zips `xs` with such a list, if there is one. */
function pairingName(list: Scalar, xs: Scalar): string | null {
  const [first, second, seed] = list.args;
  if (isCall(list, 'append'))
    return second === xs && first.op === 'constant' && same(first.value, [null]) ? 'withPrevious' : null;
  if (list.op !== 'loop' || list.loop !== 'scan' || first !== xs || second.op !== 'lambda') return null;
  const [step] = second.args;
  const counts =
    isCall(step, 'addExact') && step.args[0].op === 'variable' && step.args[0].variable === second.parameters[1];
  return counts && isConstant(step.args[1], 1) && isConstant(seed, 0) ? 'indexed' : null;
}

const ORDINALS = ['second', 'third', 'fourth', 'fifth', 'sixth', 'seventh', 'eighth', 'ninth'];

/** Takes `base`, or else that with an ordinal before it. */
export function unusedName(base: string, taken: Set<string>): string {
  let name = base;
  for (let n = 0; taken.has(name); n++) name = n < ORDINALS.length ? `${ORDINALS[n]}_${base}` : `${base} (${n + 2})`;
  taken.add(name);
  return name;
}

/** The place of the parameter that a range node's column repeats: among the outer row's parts, and then the results. */
export function answerPlace({ answers }: RangeNode, index: number): number {
  const answer = answers[index + 1];
  const [body] = answer.args;
  return answer.op === 'lambda' && body.op === 'variable' ? answer.parameters.indexOf(body.variable) : -1;
}

/** The column of an input that a node's column repeats, if there is one. */
export function sourceOfColumn(node: Node, index: number): (Scalar & { op: 'column' }) | undefined {
  if (node.kind === 'table') return undefined;
  // A recursion takes no column from its own loop, which takes its columns from the recursion.
  const isSource = (output: Scalar): output is Scalar & { op: 'column' } =>
    output.op === 'column' &&
    !(node.kind === 'expand' && loopsAround(relationOf(output.args[0]) as Node).includes(node.reached));
  if (node.kind === 'range') {
    const place = answerPlace(node, index);
    return place < 0
      ? undefined
      : [node.blocks[0].outputs[1 + node.keyTypes.length + place]].filter(Boolean).find(isSource);
  }
  const measure = computedBy(node).find(({ results }) => results.includes(index));
  if (measure && measure.kind !== 'own') return undefined;
  return node.blocks.map(({ outputs }) => outputs[measure?.inputs[0] ?? index]).find(isSource);
}

export interface Naming {
  /** The name as it is shown. */
  node(node: Node): string;
  /** These have no backticks yet. */
  columns(node: Node): readonly string[];
}

/** Writes plans much as a script would. It is for reading: nothing parses it. */
export class Notation {
  private readonly texts = new Map<Scalar, [text: string, precedence: number]>();
  private readonly variables = new Map<Variable, string>();

  /** If it `isBare`, a column is written without its row. */
  constructor(
    private readonly names: Naming,
    private readonly isBare = false,
  ) {}

  /** Variables that are shown together get different names. */
  introduce(variables: readonly Variable[], taken: readonly Variable[] = []): void {
    const names = new Set(taken.map((variable) => this.variable(variable)));
    const written = new Set(variables.map(({ name }) => name));
    for (const variable of variables) {
      const base = /^\p{L}/u.test(variable.name) ? variable.name : 'x';
      const initial = names.has(base) && variable.relation && this.nodeName(variable.relation).match(/\p{L}/u)?.[0];
      const isFree = initial && !names.has(initial) && !written.has(initial);
      this.variables.set(variable, showName(unusedName(isFree ? initial : base, names)));
    }
    this.texts.clear();
  }

  /** Has a variable that stands for a value written as `text`. */
  define(variable: Variable, text: string): void {
    this.variables.set(variable, text);
    this.texts.clear();
  }

  variable(variable: Variable): string {
    return this.variables.get(variable) ?? showName(variable.name);
  }

  nodeName(node: Node): string {
    return this.isBare ? 'group' : this.names.node(node);
  }

  columnNames(node: Node): string[] {
    return this.names.columns(node).map(showName);
  }

  /** `context` is the precedence of the place where it stands, which decides whether it needs parentheses. */
  scalar(scalar: Scalar, context = 0): string {
    let entry = this.texts.get(scalar);
    if (!entry) {
      const [text, precedence] = this.write(scalar);
      entry = [text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}…` : text, precedence];
      this.texts.set(scalar, entry);
    }
    return entry[1] < context ? `(${entry[0]})` : entry[0];
  }

  qualifiers({ atoms, conditions }: Join): string[] {
    const generators = atoms.map((atom) => {
      if (atom.kind === 'repeat') return `${this.scalar(atom.source, ATOM)} times`;
      const source = atom.kind === 'scan' ? this.nodeName(atom.variable.relation as Node) : this.scalar(atom.source);
      return `${this.variable(atom.variable)} <- ${source}`;
    });
    return [...generators, ...conditions.map((condition) => this.scalar(condition))];
  }

  ordering(parts: readonly string[], descending: readonly boolean[]): string {
    return parts.map((part, i) => (descending[i] ? `${part} desc` : part)).join(', ');
  }

  windowOrder({ keyCount, descending }: WindowNode, outputs: readonly Scalar[]): string {
    const parts = descending.map((_, i) => this.scalar(outputs[keyCount + i]));
    return parts.length > 0 ? `order by ${this.ordering(parts, descending)}` : 'in any order';
  }

  measure(measure: Measure | WindowMeasure, columns: readonly string[], outputs: readonly Scalar[]): string {
    const { kind, inputs, descending, filter, fraction, results } = measure;
    const meaning = fraction && fraction !== '0.5' ? `the values around ${fraction} of ` : MEASURES[kind][1];
    const names = results.map((result) => columns[result]).join(', ');
    const parts = inputs.map((input) => this.scalar(outputs[input]));
    const condition = filter === null || outputs[filter] === TRUE ? '' : ` where ${this.scalar(outputs[filter])}`;
    return `${names} = ${meaning}${this.ordering(parts, descending)}${condition}${'from' in measure ? frameText(kind, measure) : ''}`;
  }

  /** The names of a range node's measures, after the columns of the inner rows that they take. */
  rangeResults({ blocks, keyTypes, measures }: RangeNode): string[] {
    const parts = blocks[1]?.outputs.slice(1 + keyTypes.length) ?? [];
    const taken = new Set<string>();
    return measures.flatMap(({ kind, inputs, results }) =>
      results.map((_, i) => {
        const input = parts[inputs[kind === 'first' ? i : inputs.length - 1]];
        const column = input?.op === 'column' && this.names.columns(relationOf(input.args[0]) as Node)[input.index];
        return unusedName(MEASURES[kind][0] + (column ? `_${column}` : ''), taken);
      }),
    );
  }

  /** What the block at this place gives a range node. The block's variables must have been introduced. */
  range(node: RangeNode, place: number): string[] {
    const { blocks, keyTypes, ends, measures, answers } = node;
    const { outputs } = blocks[place];
    const [key, parts] = [outputs.slice(1, 1 + keyTypes.length), outputs.slice(1 + keyTypes.length)];
    const keyed = key.length > 0 ? ` for (${key.map((part) => this.scalar(part)).join(', ')})` : '';
    const results = this.rangeResults(node).map(showName);
    if (place > 0) {
      const lines = measures.map((it) => this.measure(it, results, parts));
      return [`kept${keyed} in the order of value = ${this.scalar(parts[0])}`, ...lines];
    }
    const named = (name: string, of: Scalar) => boundTo(newVariable(name, null, true), of.type);
    const given = (lambda: Scalar, values: readonly (Scalar | string)[]) => {
      const parameters = lambda.op === 'lambda' ? lambda.parameters : [];
      const replace = (scalar: Scalar) => {
        const value = scalar.op === 'variable' ? values[parameters.indexOf(scalar.variable)] : undefined;
        return typeof value === 'string' ? named(value, scalar) : value;
      };
      return this.scalar(new Rewriter(replace).scalar(lambda.args[0]));
    };
    const tests = ends.map(({ test, bound }) => given(test, ['value', parts[bound]]));
    const [isKept, ...values] = answers.map((answer) => given(answer, [...parts, ...results]));
    const columns = this.columnNames(node).flatMap((name, i) =>
      values[i] === name || values[i].endsWith(`.${name}`) ? [] : `${name} = ${values[i]}`,
    );
    return [`asks${keyed} where ${tests.join(' and ')}`, ...(isKept === 'true' ? [] : [`if ${isKept}`]), ...columns];
  }

  form(form: NormalForm, type: Type, outer: readonly Variable[] = []): string {
    if (isScalar(form)) return this.scalar(form);
    let text: string;
    if (form.op === 'struct') {
      const { names, fields } = type as StructType;
      const parts = form.fields.map(
        (field, i) => (names ? `${showName(names[i])}: ` : '') + this.form(field, fields[i], outer),
      );
      text = names ? `(${parts.join(', ')})` : `{${parts.join(', ')}}`;
    } else {
      const branches = form.branches.map((branch) => {
        const own = branch.atoms.map((atom) => atom.variable);
        this.introduce(own, outer);
        const qualifiers = [
          ...this.qualifiers(branch),
          ...this.order(branch.order.filter((key) => key.value !== branch.head)),
        ];
        const head = this.form(branch.head, (type as CollectionType).element, [...outer, ...own]);
        return qualifiers.length > 0 ? `[${head} | ${qualifiers.join('; ')}]` : `[${head}]`;
      });
      text = branches.join(' ++ ') || '[]';
    }
    return form.present === TRUE ? text : `if ${this.scalar(form.present)} then ${text} else null`;
  }

  /** Keys that are structs or collections only break ties, and are left out. */
  private order(keys: readonly OrderKey[]): string[] {
    const isNew = (value: NormalForm, i: number) => keys.findIndex((key) => key.value === value) === i;
    const shown = keys.filter(({ value }, i) => isScalar(value) && value.op !== 'constant' && isNew(value, i));
    const parts = shown.map(({ value }) => this.scalar(value as Scalar));
    const descending = shown.map((key) => key.descending);
    return shown.length > 0 ? [`order by ${this.ordering(parts, descending)}`] : [];
  }

  private write(scalar: Scalar): [string, number] {
    const list = () => scalar.args.map((arg) => this.scalar(arg)).join(', ');
    const applied = (name: string): [string, number] => [
      [name, ...scalar.args.map((arg) => this.scalar(arg, ATOM))].join(' '),
      APPLICATION,
    ];
    switch (scalar.op) {
      case 'constant': {
        const text = showValue(scalar.value, scalar.type);
        return [text, /^(-|date|timestamp)/.test(text) ? APPLICATION : ATOM];
      }
      case 'variable':
        return [this.variable(scalar.variable), ATOM];
      case 'position':
        return [`position ${this.variable(scalar.variable)}`, APPLICATION];
      case 'lookup':
        return [this.nodeName(scalar.relation) + (scalar.args.length > 0 ? `[${list()}]` : ''), ATOM];
      case 'column': {
        const name = showName(this.names.columns(relationOf(scalar.args[0]) as Node)[scalar.index]);
        return [this.isBare ? name : `${this.scalar(scalar.args[0], ATOM)}.${name}`, ATOM];
      }
      case 'if': {
        const [condition, whenTrue, whenFalse] = scalar.args.map((arg) => this.scalar(arg));
        return [`if ${condition} then ${whenTrue} else ${whenFalse}`, 0];
      }
      case 'array':
        return [scalar.type.kind === 'struct' ? `{${list()}}` : `[${list()}]`, ATOM];
      case 'item': {
        const { type } = scalar.args[0];
        const name = type.kind === 'struct' && type.names ? showName(type.names[scalar.index]) : scalar.index + 1;
        return [`${this.scalar(scalar.args[0], ATOM)}.${name}`, ATOM];
      }
      case 'lambda':
        return [`lambda ${scalar.parameters.map((parameter) => this.variable(parameter)).join(' ')}. ${list()}`, 0];
      case 'loop':
        return applied(scalar.loop);
      case 'call':
        return (
          this.idiom(scalar) ?? this.operator(scalar.primitive, scalar.args) ?? applied(plainName(scalar.primitive))
        );
    }
  }

  /** Writes a widening, a pairing or a membership test as a script has it. Null for any other call. */
  private idiom(scalar: Scalar): [string, number] | null {
    const [a, b] = scalar.args;
    const rescales =
      isCall(scalar, 'multiplyExact') &&
      b.op === 'constant' &&
      b.type.kind === 'int' &&
      fixedScale(a.type) !== fixedScale(scalar.type);
    if (rescales || isCall(scalar, 'exactToFloat', 'exactToDecimal', 'decimalToFloat', 'dateToTimestamp'))
      return this.write(a);
    if (isCall(scalar, 'zip')) {
      const name = pairingName(a, b);
      return name ? [`${name} ${this.scalar(b, ATOM)}`, APPLICATION] : null;
    }
    const tests = isCall(scalar, 'or') ? operandsOf('or', [scalar]) : [];
    const subject = tests[0]?.args[1];
    const isOfSubject = (test: Scalar) =>
      isCall(test, 'same') && test.args[0].op === 'constant' && test.args[1] === subject;
    if (!subject || !tests.every(isOfSubject)) return null;
    const items = tests.map((test) => this.scalar(test.args[0])).join(', ');
    return [`member [${items}] ${this.scalar(subject, ATOM)}`, APPLICATION];
  }

  private operator(primitive: PrimitiveName, [a, b]: readonly Scalar[]): [string, number] | null {
    if (primitive === 'isNull') return [`${this.scalar(a, 5)} = null`, 4];
    if (primitive === 'not') {
      if (isCall(a, 'isNull')) return [`${this.scalar(a.args[0], 5)} != null`, 4];
      if (isCall(a, 'same')) return [`${this.scalar(a.args[0], 5)} != ${this.scalar(a.args[1], 5)}`, 4];
      return [`not ${this.scalar(a, APPLICATION)}`, 3];
    }
    const operator = OPERATORS[plainName(primitive)];
    if (!operator || (primitive === 'same' && a.type.nullable && b.type.nullable)) return null;
    const [symbol, precedence] = operator;
    const left = this.scalar(a, precedence === 4 ? 5 : precedence);
    const right = this.scalar(b, primitive === 'and' || primitive === 'or' ? precedence : precedence + 0.1);
    return [`${left} ${symbol} ${right}`, precedence];
  }
}
