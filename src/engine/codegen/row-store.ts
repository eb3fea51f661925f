import { tuning } from '../state/build-threshold.ts';
import type { Column } from '../state/column.ts';
import type { RowStore, Table } from '../state/table.ts';

/** Gives the table a generated store, once it has been written often enough since its columns last changed. */
export function compileStoreWhenDue(table: Table): void {
  const { usualStore } = table;
  let rows = 0;
  table.usualStore = table.store = (row, values, like) => {
    usualStore(row, values, like);
    if (++rows < tuning.rowsBeforeCompiling) return;
    rows = 0;
    table.store = compileStore(table.columns);
  };
}

/** With a line for each column, each place in the code sees one kind of value and of array. */
function compileStore(columns: readonly Column[]): RowStore {
  const lines = columns.map(({ kind }, i) =>
    kind === 'coded'
      ? `column${i}.fill(row, values[${i}], like);`
      : `value = values[${i}];
if (typeof value === 'number' && column${i}.backing === null && ((value | 0) === value || !column${i}.narrow)) column${i}.flat[row] = value;
else column${i}.set(row, value);`,
  );
  const source = `'use strict';
const [${columns.map((_, i) => `column${i}`)}] = columns;
return (row, values, like) => {
let value;
${lines.join('\n')}
};`;
  return new Function('columns', source)(columns);
}
