import { BOOL } from '../../../core/typed/type.ts';
import {
  keeperOf,
  type Measure,
  type WindowMeasure,
  type WindowMeasureKind,
  type WindowNode,
} from '../../../plan/algebra/node.ts';
import { outputsOf, typesOf } from '../../../plan/algebra/outputs.ts';
import type { WindowLayout } from '../../state/window.ts';
import type { WalkedMeasure } from '../../state/window-measures.ts';
import { cellKind } from '../cells.ts';
import { newAccumulator, writeMeasures } from './aggregate.ts';
import { countRow, newGroups, writeToBatch } from './counting.ts';
import type { Operator } from './operator.ts';

/** Each input row is counted in its group and waits in a batch, which the window works through when it publishes. */
export const WINDOW: Operator<WindowNode> = {
  declare(program, node) {
    const { columns, keyCount, blocks } = node;
    const wholes = wholeGroupMeasures(node);
    const types = [...columns.slice(0, keyCount), ...wholes.flatMap(({ results }) => results.map((i) => columns[i]))];
    const accumulators = wholes.map((measure) => newAccumulator(program, wholes, measure, typesOf(blocks), false));
    const groups = program.declare('groups', newGroups(program, types, keyCount, accumulators));
    const layout = JSON.stringify(layoutOf(node));
    const output = program.declare('self', `new ${program.support('Window')}(unit, ${groups}, ${layout})`);
    return { output, groups, entries: program.declare('entries', `${output}.entries`) };
  },

  batchOf: (part) => `${part('output')}.batch`,

  writeAdd(scope, node, part, outputs, weight) {
    const group = countRow(scope, node, part('groups'), outputs.slice(0, node.keyCount), weight);
    const wholes = wholeGroupMeasures(node);
    writeMeasures(scope, wholes, wholes, part('groups'), outputs, group, weight);
    const types = typesOf(node.blocks);
    const held = heldOutputs(node);
    const [parts, open] = [held.map((i) => outputs[i]), `${part('output')}.open(${group}, ${weight})`];
    writeToBatch(
      scope,
      `${part('output')}.batch`,
      open,
      parts,
      held.map((i) => types[i]),
    );
  },
};

function isUnbounded({ from, to }: WindowMeasure): boolean {
  return from === null || to === null;
}

function isRunningMiddles(measure: WindowMeasure): boolean {
  return measure.kind === 'middles' && isUnbounded(measure);
}

/** The measures for which each group keeps all its values in their own order. */
function wholeGroupMeasures({ measures }: WindowNode): Measure[] {
  const running = measures.filter(isRunningMiddles);
  return running.filter((measure) => keeperOf(measure, running) === measure) as Measure[];
}

/** The outputs that are the parts of an entry: the order, and then what else the measures read. */
function heldOutputs({ keyCount, descending, measures }: WindowNode): number[] {
  const order = descending.map((_, i) => keyCount + i);
  const read = measures.flatMap((it) => (it.kind === 'own' && it.inputs[0] < keyCount ? [] : outputsOf(it)));
  return [...new Set([...order, ...read])];
}

function layoutOf(node: WindowNode): WindowLayout {
  const { keyCount, descending, hasCopies } = node;
  const types = typesOf(node.blocks);
  const held = heldOutputs(node);
  const wholes: readonly Measure<WindowMeasureKind>[] = wholeGroupMeasures(node);
  const columns = node.columns.map(cellKind);
  const fromKey = Array.from({ length: keyCount }, (_, i): [number, number] => [i, i]);
  const fromEntry: [number, number][] = [];
  const measures: WalkedMeasure[] = [];
  for (const measure of node.measures) {
    const { kind, inputs, filter, results } = measure;
    if (kind === 'copy') fromEntry.push([results[0], held.length]);
    else if (kind === 'own' && inputs[0] < keyCount) fromKey.push([results[0], inputs[0]]);
    else if (kind === 'own') fromEntry.push([results[0], held.indexOf(inputs[0])]);
    else {
      const walked = {
        ...measure,
        kind,
        inputs: inputs.map((input) => held.indexOf(input)),
        filter: filter === null ? null : held.indexOf(filter),
      };
      measures.push(
        isRunningMiddles(measure) ? { ...walked, whole: wholes.indexOf(keeperOf(measure, wholes)) } : walked,
      );
      // A walk stops where results are as they were, so a hidden column must tell a row of nulls from no row.
      const picksRow = kind === 'first' || kind === 'head' || kind === 'last';
      if (picksRow && isUnbounded(measure) && inputs.every((input) => types[input].nullable))
        measures.push({ ...walked, kind: 'exists', inputs: [], results: [columns.push(cellKind(BOOL)) - 1] });
    }
  }
  const parts = held.map((output) => cellKind(types[output]));
  return { columns, parts, descending, hasCopies, fromKey, fromEntry, measures };
}
