import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createProtocolConnection } from 'vscode-languageserver/node';
import { figure, judged, printTable } from '../report.mjs';
import { median, reportWrong } from '../sample.mjs';

const ROOT = new URL('../..', import.meta.url);
const LINES = 2000;
const ROUNDS = 20;
/** Long enough for the server to start on the views' plans, which the next key interrupts. */
const LONG_PAUSE_MS = 300;
const SHORT_PAUSE_MS = 80;
const uri = 'untitled:shop.iql';

const TABLES = `table customers (id: Int key, name: String, region: String?);
table products (id: Int key, category: String);
table orders (id: Int key, customer: Int references customers, product: Int, qty: Int, price: Decimal(2), placed: Date);
`;

const views = (n) => `
/// Revenue from orders of more than ${n} items.
view revenue${n} =
  [ (region, category, revenue: sum net, orders: count o)
  | o <- orders; c <- customers; p <- products
  ; o.customer = c.id; o.product = p.id; o.qty > ${n}
  ; let net = o.qty * o.price
  ; group by c.region, p.category ];
view best${n} =
  [ (r.region, r.revenue) | r <- revenue${n}; order by r.revenue desc ] |> take 3;
view idle${n} =
  [ c.name | c <- customers; empty [o | o <- orders; o.customer = c.id; year o.placed > ${2000 + n}] ];
`;

export async function editor({ repeat }) {
  let text = TABLES;
  for (let n = 0; text.split('\n').length < LINES; n++) text += views(n);
  const { bin } = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8'));
  const server = spawn(process.execPath, [fileURLToPath(new URL(bin.iql, ROOT)), 'lsp'], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const connection = createProtocolConnection(server.stdout, server.stdin);
  connection.listen();
  await connection.sendRequest('initialize', { processId: process.pid, rootUri: null, capabilities: {} });

  let version = 0;
  async function milliseconds(method, textDocument, contentChanges, mistakes) {
    version++;
    const published = new Promise((resolve) =>
      connection.onNotification('textDocument/publishDiagnostics', (it) => it.version === version && resolve(it)),
    );
    const from = performance.now();
    connection.sendNotification(method, { textDocument: { uri, version, ...textDocument }, contentChanges });
    const { diagnostics } = await published;
    if (diagnostics.length !== mistakes) reportWrong(`${diagnostics.length} diagnostics in place of ${mistakes}`);
    return performance.now() - from;
  }

  const opening = await milliseconds('textDocument/didOpen', { languageId: 'iql', text }, undefined, 0);
  const lines = text.split('\n');
  /** Types something at the end of `marker` and deletes it again, over and over. */
  async function typing(place, marker, fromLine, textOf, mistakes) {
    const line = lines.findIndex((it, i) => i >= fromLine && it.includes(marker));
    const start = { line, character: lines[line].indexOf(marker) + marker.length };
    const times = [];
    for (let round = 0; round < ROUNDS * repeat; round++) {
      const typed = textOf(round);
      const end = { line, character: start.character + typed.length };
      await pause(LONG_PAUSE_MS);
      times.push(
        await milliseconds('textDocument/didChange', {}, [{ range: { start, end: start }, text: typed }], mistakes),
      );
      await pause(SHORT_PAUSE_MS);
      times.push(await milliseconds('textDocument/didChange', {}, [{ range: { start, end }, text: '' }], 0));
    }
    const slow = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.95) - 1];
    return [place, figure(median(times)), ...judged(slow, 'under', 100, 0)];
  }

  // No text comes twice, so the server cannot have seen it before.
  const letter = (round) => String.fromCodePoint(0x4e00 + round);
  const rows = [
    await typing('in a view', 'o.qty * o.price', LINES / 2, letter, 1),
    await typing('in a table that every view depends on', 'placed: Date', 0, (round) => `, ${letter(round)}: Int`, 0),
  ];
  await connection.sendRequest('shutdown');
  await connection.sendNotification('exit');
  printTable(
    `From a keystroke to its diagnostics, in ${figure(lines.length)} lines with ${text.match(/^view/gm).length} views that took ${figure(opening)} ms to open`,
    ['Typing', 'Median, ms', '95th percentile, ms', 'Target', 'Result'],
    rows,
  );
}
