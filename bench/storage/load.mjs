// One load of a CSV file of orders, as a line of JSON: node bench/storage/load.mjs ENGINE declared|inferred|narrow FILE
const [engine, columns, file] = process.argv.slice(2);

const LOADERS = {
  async iql() {
    const { open } = await import('../../dist/index.js');
    const db = await open();
    const declaration = {
      declared: '(id: Int, customer: Int, status: String, qty: Int, price: Decimal(2), day: Date)',
      inferred: '',
      narrow: '(id: Int, qty: Int)',
    }[columns];
    return {
      load: () => db.run(`table orders ${declaration} from '${file}';`),
      summary: () => db.run('count orders; sum orders.qty; sum system.tables.bytes;'),
    };
  },
  async duckdb() {
    const { DuckDBInstance } = await import('@duckdb/node-api');
    const connection = await (await DuckDBInstance.create()).connect();
    const options = {
      declared: ", types = ['BIGINT', 'BIGINT', 'VARCHAR', 'BIGINT', 'DECIMAL(18, 2)', 'DATE']",
      inferred: '',
    }[columns];
    return {
      load: () => connection.run(`create table orders as from read_csv('${file}'${options})`),
      summary: async () => (await connection.runAndReadAll('select count(*), sum(qty) from orders')).getRows()[0],
    };
  },
};

const { load, summary } = await LOADERS[engine]();
const idleBytes = process.memoryUsage.rss();
const from = performance.now();
await load();
const ms = performance.now() - from;
const peakBytes = process.resourceUsage().maxRSS * 1024;
const [rows, qty, tableBytes] = (await summary()).map(Number);
console.log(JSON.stringify({ ms, idleBytes, peakBytes, rows, qty, tableBytes }));
