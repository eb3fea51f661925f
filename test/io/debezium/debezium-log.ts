import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { INT, STRING } from '../../../src/core/typed/type.ts';
import { DebeziumLog } from '../../../src/io/logs/debezium/index.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { outcome } from '../../support/run.ts';
import { sourceOf } from '../readers/folder.ts';

export const linesOf = (events) => events.map((it) => `${typeof it === 'string' ? it : JSON.stringify(it)}\n`).join('');

export const insert = (after, source = {}) => ({ op: 'c', source, before: null, after });
export const update = (before, after, source = {}) => ({ op: 'u', source, before, after });
export const remove = (before, source = {}) => ({ op: 'd', source, before, after: null });

/** Runs scripts in the folder, on one new warehouse. */
export function runnerIn(folder) {
  const warehouse = new Warehouse();
  return (text) => outcome(warehouse, { name: 's.iql', text, folder, identity: null }, 'json');
}

/** A table `t` that follows a new file. Beside the source's options, `schema` overrides parts of the table. */
export function following(
  events,
  { columns = { id: INT, v: STRING }, schema = {}, from = 't.jsonl', ...options } = {},
) {
  const source = sourceOf(Array.isArray(events) ? linesOf(events) : events, { from, format: 'debezium', ...options });
  const declared = Object.entries(columns).map(([name, type], id) => ({ id, name, type }));
  const table = { id: 1, name: 't', columns: declared, key: [0], references: [], source, ...schema };
  const file = path.join(source.folder, from);
  let position = null;
  const reports = [];
  const open = () => new DebeziumLog(source, (line) => reports.push(line.replace(file, from)));
  return {
    source,
    table,
    file,
    reports,
    append: (...more) => appendFileSync(file, linesOf(more)),
    async rows(request = {}) {
      const snapshot = await open().snapshot([table], null, false);
      const rows = [];
      try {
        await snapshot.read([{ table, columns: [], condition: true, take: (row) => rows.push(row), ...request }]);
      } finally {
        await snapshot.close();
      }
      position = JSON.stringify(snapshot.position);
      return rows;
    },
    open,
    /** The new transactions, as a new process reads them, or a watch that keeps its `log`. */
    async poll(extent = {}, log = open()) {
      const transactions = [];
      const take = (changes) =>
        transactions.push(changes.map(({ kind, before, after }) => [kind, ...(after ?? before ?? [])].join(' ')));
      position = JSON.stringify((await log.read([table], JSON.parse(position), extent, take)).position);
      return transactions;
    },
  };
}
