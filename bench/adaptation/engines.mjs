// The shop in iql and in DuckDB, and a checksum that both work out alike.
import { DuckDBInstance } from '@duckdb/node-api';
import { open } from '../../dist/index.js';
import { shop } from '../workloads/shop.mjs';

const MODULUS = 1_000_003;
const MULTIPLIER = 8191;

function tablesOf(size) {
  const { customers, products, orders } = shop(size + Math.round(size / 100), 1).tables;
  return {
    customers: customers.map((customer) => ({ ...customer, score: customer.id % 100 })),
    accounts: customers.filter(({ id }) => id % 100 !== 50).map(({ id }) => ({ id, credit: id % 1000 })),
    products,
    orders: orders.slice(0, size),
    archive: orders.slice(size),
  };
}

/** Every table's key is `id`. */
export async function loadBoth(size) {
  const iql = await open();
  const duckdb = await (await DuckDBInstance.create()).connect();
  for (const [table, rows] of Object.entries(tablesOf(size))) {
    const names = Object.keys(rows[0]);
    const isText = (name) => typeof rows[0][name] === 'string';
    const fields = names.map((name) => `${name}: ${isText(name) ? 'String' : 'Int'}${name === 'id' ? ' key' : ''}`);
    await iql.run(`table ${table} (${fields});`);
    iql.table(table).insert(rows);

    await duckdb.run(`create table ${table} (${names.map((name) => `${name} ${isText(name) ? 'text' : 'integer'}`)})`);
    const appender = await duckdb.createAppender(table);
    for (const row of rows) {
      for (const name of names) {
        if (isText(name)) appender.appendVarchar(row[name]);
        else appender.appendInteger(row[name]);
      }
      appender.endRow();
    }
    appender.closeSync();
  }
  return { iql, duckdb };
}

/**
 * Whether the view has the row count and checksum of DuckDB's table of the same name. A row's hash is squared, so that
 * values which change places between rows show. A text counts by its last two characters, where the shop's differ.
 */
export async function agree({ iql, duckdb }, view) {
  const columns = (await duckdb.runAndReadAll(`describe ${view}`)).getRows();
  const hashSql = columns.reduce((hash, [name, type]) => {
    const value = type === 'VARCHAR' ? `ascii(${name}[-2]) * 256 + ascii(${name}[-1])` : `${name}::bigint`;
    return `(${hash} * ${MULTIPLIER} + ${value}) % ${MODULUS}`;
  }, '0::bigint');
  const summary = `select count(*), sum(h * h % ${MODULUS}) from (select ${hashSql} as h from ${view})`;
  const [count, expected] = (await duckdb.runAndReadAll(summary)).getRows()[0].map(Number);

  const rows = iql.view(view).value();
  let checksum = 0;
  for (const row of rows) {
    let hash = 0;
    for (const [name] of columns) hash = (hash * MULTIPLIER + numberOf(row[name])) % MODULUS;
    checksum += (hash * hash) % MODULUS;
  }
  return rows.length === count && checksum === expected;
}

const numberOf = (value) =>
  typeof value === 'string' ? value.charCodeAt(value.length - 2) * 256 + value.charCodeAt(value.length - 1) : value;
