import type { Type } from '../../../core/typed/type.ts';
import {
  ACCUMULATES,
  type AggregateNode,
  keeperOf,
  type Measure,
  type MeasureKind,
} from '../../../plan/algebra/node.ts';
import { typesOf } from '../../../plan/algebra/outputs.ts';
import type { Scalar } from '../../../plan/algebra/scalar.ts';
import { cellKind } from '../cells.ts';
import type { ProgramBuilder, SupportName } from '../program.ts';
import type { Scope } from '../scope.ts';
import { countRow, newGroups, writeEntry, writeToBatch } from './counting.ts';
import type { Operator } from './operator.ts';

export const AGGREGATE: Operator<AggregateNode> = {
  declare(program, { columns, keyCount, measures, blocks }, onlyGrows) {
    const types = typesOf(blocks);
    const accumulators = measures.map((measure) => newAccumulator(program, measures, measure, types, onlyGrows));
    return { output: program.declare('self', newGroups(program, columns, keyCount, accumulators)) };
  },

  writeAdd(scope, node, part, outputs, weight) {
    const group = countRow(scope, node, part('output'), outputs.slice(0, node.keyCount), weight);
    writeMeasures(scope, node.measures, node.measures, part('output'), outputs, group, weight);
  },

  bulk: {
    writeAdd(scope, node, part, outputs, weight) {
      const group = countRow(scope, node, part('output'), outputs.slice(0, node.keyCount), weight);
      writeMeasures(scope, node.measures, node.measures, part('output'), outputs, group, weight, typesOf(node.blocks));
    },
    loadsOf,
    writeEnd(scope, node, part) {
      for (const load of loadsOf(scope.program, node, part)) scope.line(`${load}.flush();`);
    },
  },
};

function isLoadedInBulk({ kind, inputs }: Measure): boolean {
  return kind === 'first' && inputs.length > 0;
}

function loadsOf(program: ProgramBuilder, { measures }: AggregateNode, part: (name: 'output') => string): string[] {
  return measures.filter(isLoadedInBulk).map((measure) => loadOf(program, measures, measure, part('output')));
}

/** Declares the batch in which a measure's entries wait while its node is loaded. */
function loadOf(program: ProgramBuilder, all: readonly Measure[], measure: Measure, self: string): string {
  const forest = `${self}.measures[${all.indexOf(measure)}]`;
  return program.declare('batch', `new ${program.support('ForestLoad')}(unit, ${forest}, [${measure.descending}])`);
}

const ACCUMULATORS: Record<MeasureKind, SupportName> = {
  count: 'Count',
  exists: 'Exists',
  sumExact: 'ExactSum',
  sumDecimal: 'DecimalSum',
  sumFloat: 'FloatSums',
  first: 'First',
  middles: 'Middles',
  collect: 'Collect',
};

export function newAccumulator(
  program: ProgramBuilder,
  all: readonly Measure[],
  measure: Measure,
  types: Type[],
  onlyGrows: boolean,
): string {
  const { kind, inputs, filter, descending } = measure;
  const [keeper, fraction] = [keeperOf(measure, all), JSON.stringify(measure.fraction)];
  if (keeper !== measure)
    return `new ${program.support('SharedMiddles')}(() => groups.measures[${all.indexOf(keeper)}], ${fraction})`;
  const isExtreme = kind === 'first' && inputs.length > 0 && !onlyGrows;
  const make = `new ${program.support(isExtreme ? 'Extreme' : ACCUMULATORS[kind])}`;
  switch (ACCUMULATES[kind]) {
    case 'count':
      return `${make}(${filter === null ? 'groups.counts' : `groups.attach(new ${program.support('Numbers')}())`})`;
    case 'sum':
      return `${make}(groups)`;
    case 'entries': {
      const kinds = JSON.stringify(inputs.map((input) => (types[input] ? cellKind(types[input]) : 'coded')));
      const fromEnd = all.slice(all.indexOf(measure)).flatMap(({ results }) => results).length;
      const ofFirst = isExtreme ? `, groups, groups.columns.at(-${fromEnd})` : onlyGrows ? ', 1' : '';
      const last = kind === 'middles' ? `, ${fraction}` : kind === 'first' ? ofFirst : '';
      return `${make}(unit, ${kinds}, [${descending}]${last})`;
    }
  }
}

/**
 * Adds a row to `measures`, which are some of `all` that the relation `self` has. With `bulkTypes`, the types of the node's
 * outputs, entries wait in a batch until the code of `writeEnd` runs.
 */
export function writeMeasures(
  scope: Scope,
  all: readonly Measure[],
  measures: readonly Measure[],
  self: string,
  outputs: readonly Scalar[],
  group: string,
  weight: string,
  bulkTypes?: readonly Type[],
): void {
  const touch = `${self}.touch(${group});`;
  const unfiltered = measures.flatMap(({ inputs, filter }) => (filter === null ? inputs : []));
  scope.share(unfiltered.map((input) => outputs[input]));
  const alwaysTouches = measures.some(({ kind, filter }) => filter === null && kind !== 'first' && kind !== 'exists');
  if (alwaysTouches) scope.line(touch);
  for (const measure of measures) {
    const name = scope.program.declare('measure', `${self}.measures[${all.indexOf(measure)}]`);
    const inputs = measure.inputs.map((input) => outputs[input]);
    const add = (inner: Scope) => {
      if (keeperOf(measure, all) !== measure) {
        if (!alwaysTouches) inner.line(touch);
        return;
      }
      if (bulkTypes && isLoadedInBulk(measure)) {
        const batch = loadOf(scope.program, all, measure, self);
        const types = measure.inputs.map((input) => bulkTypes[input]);
        writeToBatch(inner, batch, `${batch}.open(${group}, ${weight})`, inputs, types);
        inner.line(touch);
        return;
      }
      const adding = addToMeasure(inner, name, measure, inputs, `${group}, ${weight}`);
      // `add` gives the entry's rank, and a group's first entry changes only with one of rank 0.
      if (alwaysTouches) inner.line(`${adding};`);
      else inner.line(measure.kind === 'first' ? `if (${adding} === 0) ${touch}` : `${adding};\n${touch}`);
    };
    if (measure.filter !== null) scope.block(`if (${scope.value(outputs[measure.filter])})`, add);
    else if (inputs.length > 0) add(scope);
  }
}

/** Writes the lines that prepare a call of the accumulator's `add`, and gives that call. */
function addToMeasure(scope: Scope, name: string, { kind }: Measure, inputs: Scalar[], rowAndWeight: string): string {
  if (ACCUMULATES[kind] === 'sum') {
    const term = scope.define('t', scope.value(inputs[0]));
    return `${inputs[0].type.nullable ? `${term} !== null && ` : ''}${name}.add(${rowAndWeight}, ${term})`;
  }
  writeEntry(scope, name, inputs);
  return `${name}.${kind === 'first' && scope.program.listens ? 'offer' : 'add'}(${rowAndWeight})`;
}
