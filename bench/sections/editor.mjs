import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createProtocolConnection } from 'vscode-languageserver/node';
import { figure, judged, printTable } from '../report.mjs';
import { median, reportWrong } from '../sample.mjs';

const ROOT = new URL('../..', import.meta.url);
const LINES = 2000;
const KEYSTROKES = 40;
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
  /** Every keystroke makes a text that the server has not seen before. */
  async function typing(place, marker, fromLine, textOf, mistakes) {
    const line = lines.findIndex((it, i) => i >= fromLine && it.includes(marker));
    const start = { line, character: lines[line].indexOf(marker) + marker.length };
    let end = start;
    const replace = (text, expected) => {
      const range = { start, end };
      end = { line, character: start.character + text.length };
      return milliseconds('textDocument/didChange', {}, [{ range, text }], expected);
    };
    const times = [];
    for (let key = 0; key < KEYSTROKES * repeat; key++) {
      await pause(key % 2 === 0 ? LONG_PAUSE_MS : SHORT_PAUSE_MS);
      times.push(await replace(textOf(key), mistakes));
    }
    await replace('', 0);
    const slow = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.95) - 1];
    return [place, figure(median(times)), ...judged(slow, 'under', 100, 0)];
  }

  const letter = (key) => String.fromCodePoint(0x4e00 + key);
  const rows = [
    await typing('in a view', 'o.qty * o.price', LINES / 2, letter, 1),
    await typing(
      'in a table that two thirds of the views read',
      'placed: Date',
      0,
      (key) => `, ${letter(key)}: Int`,
      0,
    ),
  ];
  await connection.sendRequest('shutdown');
  await connection.sendNotification('exit');
  printTable(
    `From a keystroke to its diagnostics, in ${figure(lines.length)} lines with ${text.match(/^view/gm).length} views that took ${figure(opening)} ms to open`,
    ['Typing', 'Median, ms', '95th percentile, ms', 'Target', 'Result'],
    rows,
  );
}
