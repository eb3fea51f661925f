import type { TopNode } from '../../../plan/algebra/node.ts';
import { cellKind } from '../cells.ts';
import { counter, countRow, newBag, newGroups, writeEntry, writeToBatch } from './counting.ts';
import type { Operator } from './operator.ts';

/** Nearly every change to the output adds one key and removes another, and both probe to the end of a run of slots. */
const OUTPUT_LOAD = 0.5;

/** Each input row enters its group's ordered entries, which tell `emit` what crosses the cut into or out of the output. */
export const TOP: Operator<TopNode> = {
  declare(program, node, onlyGrows) {
    const { keyCount, descending, count, skip = 0, ties } = node;
    const output = program.declare('self', newBag(program, node, OUTPUT_LOAD));
    const groups = program.declare('groups', newGroups(program, node.columns.slice(0, keyCount), keyCount, []));
    const cells = node.columns.map((type, i) =>
      i < keyCount
        ? `${program.column(groups, i)}.at(row)`
        : `cells[${i - keyCount}]${cellKind(type) === 'coded' ? ' | 0' : ''}`,
    );
    const emit = `(row, cells, weight) => ${counter(program, output, cells.length, true)}(${['weight', ...cells]})`;
    const kinds = JSON.stringify(node.columns.slice(keyCount).map(cellKind));
    const cuts = JSON.stringify({ count, skip, ties: ties && { parts: ties.columns.length, isDense: ties.isDense } });
    const settings = `unit, ${groups}, ${kinds}, [${descending}], ${cuts}, ${onlyGrows}, ${emit}`;
    return { output, groups, entries: program.declare('top', `new ${program.support('Top')}(${settings})`) };
  },

  writeAdd(scope, node, part, outputs, weight) {
    const group = countRow(scope, node, part('groups'), outputs.slice(0, node.keyCount), weight);
    writeEntry(scope, part('entries'), outputs.slice(node.keyCount));
    scope.line(`${part('entries')}.adjust(${group}, ${weight});`);
  },

  batchOf: (part) => `${part('entries')}.batch`,

  bulk: {
    writeAdd(scope, node, part, outputs, weight) {
      const group = countRow(scope, node, part('groups'), outputs.slice(0, node.keyCount), weight);
      const batch = scope.program.declare('batch', `${part('entries')}.batch`);
      const types = node.columns.slice(node.keyCount);
      writeToBatch(scope, batch, `${batch}.open(${group}, ${weight})`, outputs.slice(node.keyCount), types);
    },
    loadsOf: (_program, _node, part) => [`${part('entries')}.batch`],
    writeEnd: (scope, _, part) => scope.line(`${part('entries')}.loadInto(${part('output')});`),
  },
};
