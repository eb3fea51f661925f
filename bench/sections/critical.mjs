import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { open } from '../../dist/index.js';
import { figure, judged, printTable } from '../report.mjs';
import { median, reportWrong } from '../sample.mjs';
import { scratchFile } from '../scratch.mjs';
import { child, medians } from '../storage/children.mjs';

const STORED = 10_000;
const LARGE = 50_000;
const POLL = 'poll; (risky: count risky, waiting: sum system.queues.waiting);';

/** A stored warehouse that follows a log of payments, of which only the large ones are critical. */
class Bank {
  last = 0;
  risky = 0;
  waiting = 0;

  constructor(name) {
    this.log = scratchFile(`${name}.jsonl`);
    this.file = scratchFile(`${name}.iqldb`);
  }

  async fill(waiting) {
    writeFileSync(this.log, '');
    this.pay(STORED, 10);
    const db = await open(this.file);
    await db.run(`
      table tx (id: Int key, payee: String, amount: Int) from '${this.log}' with (format: 'debezium');
      policy tx (critical: lambda t. t.amount >= ${LARGE}, every: '7d');
      view risky = [t | t <- tx; t.amount >= ${LARGE}];`);
    for (let left = waiting; left > 0; left -= STORED) this.pay(Math.min(left, STORED), 10);
    this.waiting = waiting;
    const from = performance.now();
    this.check((await db.run(POLL))[0]);
    this.fillMs = performance.now() - from;
    await db.close();
    return this;
  }

  pay(count, amount) {
    const lines = Array.from({ length: count }, () => {
      const after = { id: ++this.last, payee: `payee ${this.last}`, amount };
      return `${JSON.stringify({ op: 'c', source: { table: 'tx' }, before: null, after })}\n`;
    });
    appendFileSync(this.log, lines.join(''));
  }

  /** One critical change, after `small` that must wait. */
  arrive(small) {
    this.pay(small, 10);
    this.pay(1, LARGE);
    this.waiting += small;
    this.risky++;
  }

  check(result) {
    if (result.risky !== this.risky || result.waiting !== this.waiting) {
      reportWrong(`${this.risky} critical and ${this.waiting} waiting changes gave ${JSON.stringify(result)}`);
    }
    return result;
  }
}

export async function critical({ orders, repeat }) {
  const banks = [await new Bank('idle').fill(0), await new Bank('behind').fill(orders)];
  const rows = [];
  for (const small of [0, 1]) {
    const arrival = small === 0 ? 'alone' : 'after one that waits';
    const ways = [
      ['an open process', await whileOpen(banks, small, 201 * repeat)],
      ['iql run --db', fromCommandLine(banks, small, 11 * repeat)],
    ];
    for (const [way, [idle, behind]] of ways) {
      rows.push([way, arrival, figure(idle, 2), figure(behind, 2), ...judged(behind / idle, 'at most', 2)]);
    }
  }
  const { file, fillMs } = banks[1];
  printTable(
    `A poll with one critical change. Queueing ${figure(orders)} changes took ${figure(fillMs / 1000, 1)} s and ${figure(statSync(file).size / 1e6)} MB`,
    ['From', 'It arrives', 'Short queue, ms', 'Long queue, ms', 'Ratio', 'Target', 'Result'],
    rows,
  );
}

async function whileOpen(banks, small, rounds) {
  const dbs = await Promise.all(banks.map(({ file }) => open(file)));
  const times = banks.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, bank] of banks.entries()) {
      bank.arrive(small);
      const from = performance.now();
      const [result] = await dbs[i].run(POLL);
      times[i].push(performance.now() - from);
      bank.check(result);
    }
  }
  for (const db of dbs) await db.close();
  return times.map(median);
}

function fromCommandLine(banks, small, rounds) {
  const jobs = banks.map((bank) => () => {
    bank.arrive(small);
    return bank.check(child('../../dist/iql.cjs', 'run', '--db', bank.file, '--format', 'json', '-e', POLL));
  });
  return medians(rounds, jobs).map(({ processMs }) => processMs);
}
