import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import type { AggregateNode, DerivedNode } from '../../plan/algebra/node.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import { cellKind } from './cells.ts';
import { opener } from './operators/counting.ts';
import type { Operator } from './operators/operator.ts';
import type { Scope } from './scope.ts';

const MOST = Number.MAX_SAFE_INTEGER;

export function canTabulate(node: DerivedNode): node is AggregateNode {
  return node.kind === 'aggregate' && node.measures.every(({ kind }) => ['count', 'exists', 'sumExact'].includes(kind));
}

/** Writes the start of a load into a `Tabulation` of the groups `self`, and gives what writes the rest. */
export function startTabulation(scope: Scope, node: AggregateNode, self: string): Operator<DerivedNode>['bulk'] {
  const { program } = scope;
  const ends = readByBlocks(node.blocks).map((input) => `${program.relation(input)}.end`);
  const table = scope.define('table', `new ${program.support('Tabulation')}(${self}, Math.max(0, ...[${ends}]))`);
  const direct = scope.define('direct', `${table}.direct`);

  const findGroup = (inner: Scope, key: readonly Scalar[]) => {
    inner.share(key);
    const cells = key.map((part, i) => inner.cell(part, program.column(self, i), cellKind(node.columns[i]), 'intern'));
    const open = opener(program, self, key.length);
    if (key.length !== 1) return `${open}(${cells})`;
    const cell = inner.define('c', cells[0]);
    const isDirect = `${cell} >= 0 && ${cell} < ${direct}.length && (${cell} | 0) === ${cell}`;
    return `${isDirect} ? ${direct}[${cell} | 0] || ${table}.open(${cell} | 0) : ${open}(${cell})`;
  };

  return {
    writeAdd(inner, _node, _part, outputs, weight) {
      const group = inner.define('group', findGroup(inner, outputs.slice(0, node.keyCount)));
      const at = inner.define('at', `${group} * ${1 + node.measures.length}`);
      const totals = inner.define('totals', `${at} < ${table}.totals.length ? ${table}.totals : ${table}.grow()`);
      inner.line(`${totals}[${at}] += ${weight};`);
      inner.share(
        node.measures.flatMap(({ inputs, filter }) => (filter === null ? inputs.map((i) => outputs[i]) : [])),
      );
      for (const [i, { kind, inputs, filter }] of node.measures.entries()) {
        const total = `${totals}[${at} + ${1 + i}]`;
        const add = (body: Scope) => {
          if (kind !== 'sumExact') return body.line(`${total} += ${weight};`);
          const value = body.define('t', body.value(outputs[inputs[0]]));
          const term = body.define('t', `typeof ${value} === 'number' ? ${value} * ${weight} : NaN`);
          const sum = body.define('t', `${total} + ${term}`);
          body.line(`if (Math.abs(${term}) <= ${MOST} && Math.abs(${sum}) <= ${MOST}) ${total} = ${sum};`);
          body.line(`else if (${value} !== null) ${table}.addWide(${group}, ${i}, ${weight}, ${value});`);
        };
        if (filter !== null) inner.block(`if (${inner.value(outputs[filter])})`, add);
        else if (kind === 'sumExact') add(inner);
      }
    },
    writeEnd: (body) => body.line(`${table}.finish();`),
  };
}
