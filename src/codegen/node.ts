import type { AggregateNode, Block, DerivedNode, Measure, TopNode } from '../plan/algebra/node.ts';
import type { Scalar } from '../plan/algebra/scalar.ts';
import type { Maintenance, OrderedTrigger } from '../plan/maintain/maintenance.ts';
import { maskOf, WEIGHT_BIT } from '../runtime/state/relation.ts';
import { cellKind } from './cells.ts';
import { finder } from './indexes.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { Scope } from './scope.ts';
import { type Consume, weighRow, writeSteps } from './steps.ts';

/** Writes the code that takes one weighted row of outputs into a node. */
type Sink = (scope: Scope, outputs: readonly Scalar[], weight: string) => void;

interface Storage {
  /** The relation that others read, then whatever is private to the node. */
  readonly parts: readonly string[];
  readonly sink: Sink;
}

/**
 * A program that makes the node's storage, listens to its inputs, and gives `{ parts, load }`.
 * `load` adds all the results that the inputs now give.
 */
export function compileNode(node: DerivedNode, { loads, triggers }: Maintenance): Program {
  const program = new ProgramBuilder();
  const scope = new Scope(program);
  const { parts, sink } = storageOf(program, node, triggers.length === 0);
  const into =
    (block: Block): Consume =>
    (inner, weight) =>
      sink(inner, block.outputs, weight);
  for (const trigger of triggers) writeTrigger(scope, trigger, into);
  scope.block('function load()', (body) => {
    for (const { block, steps } of loads) body.block('', (inner) => writeSteps(inner, steps, '1', into(block)));
  });
  return program.build([...scope.lines, `return { parts: [${parts}], load };`]);
}

function writeTrigger(
  scope: Scope,
  { relation, deltas, columns }: OrderedTrigger,
  into: (block: Block) => Consume,
): void {
  const listener = scope.program.name('changed');
  scope.block(`function ${listener}(row, sign)`, (body) => {
    for (const { driver, weighted, block, steps } of deltas) {
      body.block('', (inner) => {
        inner.bind(driver, 'row');
        const join: Consume = (innermost, weight) => writeSteps(innermost, steps, weight, into(block));
        if (weighted && relation.kind !== 'table') weighRow(inner, relation, 'row', 'sign', join);
        else join(inner, 'sign');
      });
    }
  });
  const reads = maskOf(columns) | (deltas.some((delta) => delta.weighted) ? WEIGHT_BIT : 0);
  scope.line(`unit.listen(${scope.program.relation(relation)}, ${reads}, ${listener});`);
}

function storageOf(program: ProgramBuilder, node: DerivedNode, onlyGrows: boolean): Storage {
  if (node.kind === 'aggregate') return aggregateStorage(program, node, onlyGrows);
  if (node.kind === 'feed') {
    const feed = program.declare('self', `new ${program.support('Feed')}()`);
    return {
      parts: [feed],
      sink: (scope, [element], weight) => scope.line(`${feed}.add(${scope.value(element)}, ${weight});`),
    };
  }
  const self = program.declare(
    'self',
    `new ${program.support('StoredBag')}(unit.state, ${kindsOf(node, node.columns.length)})`,
  );
  if (node.kind === 'top') return topStorage(program, node, self, onlyGrows);
  if (node.kind === 'bag' && node.indexed.length > 0 && node.indexed.length < node.columns.length) {
    program.declare('index', `${self}.useIndexOn([${node.indexed}])`);
  }
  return { parts: [self], sink: (scope, outputs, weight) => void countRow(scope, node, self, outputs, weight) };
}

function kindsOf({ columns }: DerivedNode, count: number): string {
  return JSON.stringify(columns.slice(0, count).map(cellKind));
}

/** Counts a row into the group of `key`, and gives the name of the group's row. */
function countRow(scope: Scope, node: DerivedNode, tally: string, key: readonly Scalar[], weight: string): string {
  const { program } = scope;
  scope.share(key);
  const cells = key.map((part, i) => scope.cell(part, program.column(tally, i), cellKind(node.columns[i]), 'intern'));
  return scope.define('group', `${counter(program, tally, key.length, node.kind === 'bag')}(${[weight, ...cells]})`);
}

/** A function of a weight and a key's cells, which counts the weight and gives the group's row. */
function counter(program: ProgramBuilder, tally: string, keyCount: number, countIsSeen: boolean): string {
  const cells = Array.from({ length: keyCount }, (_, i) => `cell${i}`);
  const writes = cells.map((cell, i) => `${program.column(tally, i)}.setCell(row, ${cell});\n`).join('');
  return program.declare(
    'count',
    `(${['weight', ...cells]}) => {
let row = ${finder(program, `${tally}.primary`, keyCount)}(${cells});
if (row === 0) {
row = ${tally}.open();
${writes}${tally}.primary.add(row);
}
${tally}.count(row, weight);
${countIsSeen ? `${tally}.touch(row);` : ''}
return row;
}`,
  );
}

function aggregateStorage(program: ProgramBuilder, node: AggregateNode, onlyGrows: boolean): Storage {
  const measures = node.measures.map((measure) => newMeasure(program, measure, onlyGrows));
  const settings = `${kindsOf(node, node.columns.length)}, ${node.keyCount}, (groups) => [${measures}]`;
  const self = program.declare('self', `new ${program.support('Groups')}(unit.state, ${settings})`);
  const sink: Sink = (scope, outputs, weight) => {
    const group = countRow(scope, node, self, outputs.slice(0, node.keyCount), weight);
    const touch = `${self}.touch(${group});`;
    const unfiltered = node.measures.flatMap(({ inputs, filter }) => (filter === null ? inputs : []));
    scope.share(unfiltered.map((input) => outputs[input]));
    node.measures.forEach((measure, i) => {
      const name = program.declare('measure', `${self}.measures[${i}]`);
      const inputs = measure.inputs.map((input) => outputs[input]);
      const add = (inner: Scope) => {
        const adding = addToMeasure(inner, name, measure, inputs, `${group}, ${weight}`);
        // A group's first entry changes only with an entry of rank 0.
        inner.line(measure.kind === 'first' ? `if (${adding} === 0) ${touch}` : `${adding};\n${touch}`);
      };
      if (measure.filter !== null) scope.block(`if (${scope.value(outputs[measure.filter])})`, add);
      else if (inputs.length > 0) add(scope);
      else if (measure.kind === 'count') scope.line(touch);
    });
  };
  return { parts: [self], sink };
}

function newMeasure(program: ProgramBuilder, { kind, filter, descending }: Measure, onlyGrows: boolean): string {
  const order = `groups, [${descending}]`;
  const counts = () => (filter === null ? 'groups.counts' : `groups.attach(new ${program.support('Numbers')}())`);
  switch (kind) {
    case 'count':
      return `new ${program.support('Count')}(${counts()})`;
    case 'exists':
      return `new ${program.support('Exists')}(${counts()})`;
    case 'sumExact':
      return `new ${program.support('ExactSum')}(groups)`;
    case 'sumDecimal':
      return `new ${program.support('DecimalSum')}()`;
    case 'sumFloat':
      return `new ${program.support('FloatSums')}()`;
    case 'first':
      return `new ${program.support('First')}(${order}${onlyGrows ? ', 1' : ''})`;
    case 'middles':
      return `new ${program.support('Middles')}(${order})`;
    case 'collect':
      return `new ${program.support('Collect')}(${order})`;
  }
}

/** Writes what the call needs, and gives the call. */
function addToMeasure(
  scope: Scope,
  name: string,
  { kind }: Measure,
  inputs: readonly Scalar[],
  rowAndWeight: string,
): string {
  if (kind === 'sumExact' || kind === 'sumDecimal' || kind === 'sumFloat') {
    const term = scope.define('t', scope.value(inputs[0]));
    return `${inputs[0].type.nullable ? `${term} !== null && ` : ''}${name}.add(${rowAndWeight}, ${term})`;
  }
  writeEntry(scope, name, inputs);
  return `${name}.add(${rowAndWeight})`;
}

function writeEntry(scope: Scope, forest: string, parts: readonly Scalar[]): void {
  scope.values(parts).forEach((value, i) => {
    scope.line(`${scope.program.declare('entry', `${forest}.entry`)}[${i}] = ${value};`);
  });
}

function topStorage(program: ProgramBuilder, node: TopNode, self: string, onlyGrows: boolean): Storage {
  const { keyCount, descending } = node;
  const settings = `${kindsOf(node, keyCount)}, ${keyCount}, () => []`;
  const groups = program.declare('groups', `new ${program.support('Groups')}(unit.state, ${settings})`);
  const cells = node.columns.map((_, i) =>
    i < keyCount
      ? `${program.column(groups, i)}.data[row]`
      : `${program.column(self, i)}.intern(entry[${i - keyCount}])`,
  );
  const emit = `(row, entry, weight) => ${counter(program, self, cells.length, true)}(${['weight', ...cells]})`;
  const top = program.declare(
    'top',
    `new ${program.support('Top')}(${groups}, [${descending}], ${program.constant(node.count)}, ${onlyGrows}, ${emit})`,
  );
  const sink: Sink = (scope, outputs, weight) => {
    const group = countRow(scope, node, groups, outputs.slice(0, keyCount), weight);
    writeEntry(scope, top, outputs.slice(keyCount));
    scope.line(`${top}.adjust(${group}, ${weight});`);
  };
  return { parts: [self, groups, top], sink };
}
