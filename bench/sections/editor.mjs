import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { createProtocolConnection } from 'vscode-languageserver/node';
import { figure, judged, printTable } from '../report.mjs';
import { median, reportWrong } from '../sample.mjs';

const ROOT = new URL('../..', import.meta.url);
const LINES = 2000;
const KEYSTROKES = 40;
/** Long enough for the server to start on the views' plans, which the next key interrupts. */
const LONG_PAUSE_MS = 300;
const SHORT_PAUSE_MS = 80;
const FILES = 1000;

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

const letter = (key) => String.fromCodePoint(0x4e00 + key);

export async function editor({ repeat }) {
  let text = TABLES;
  for (let n = 0; text.split('\n').length < LINES; n++) text += views(n);
  const size = `${figure(text.split('\n').length)} lines with ${text.match(/^view/gm).length} views`;
  await edit('untitled:shop.iql', text, size, repeat, [
    ['in a view', 'o.qty * o.price', LINES / 2, letter, 1],
    ['in a table that two thirds of the views read', 'placed: Date', 0, (key) => `, ${letter(key)}: Int`, 0],
  ]);

  const folder = mkdtempSync(join(tmpdir(), 'iql-editor-'));
  const statements = Array.from({ length: (FILES - 1) / 3 }, (_, n) => views(n).split(/(?<=;\n)(?=view)/)).flat();
  const pathOf = (i) => join(folder, `model${i}.iql`);
  try {
    writeFileSync(join(folder, 'iql.json'), '{"name": "shop"}');
    for (const [i, script] of [...statements, TABLES].entries()) writeFileSync(pathOf(i), script);
    await edit(pathToFileURL(pathOf(0)).href, statements[0], `a project of ${figure(FILES)} files`, repeat, [
      ['in a view', 'o.qty * o.price', 0, letter, 1],
    ]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Opens a document in a new server, and types at each of the places. */
async function edit(uri, text, size, repeat, places) {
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

  const rows = [];
  for (const place of places) rows.push(await typing(...place));
  await connection.sendRequest('shutdown');
  await connection.sendNotification('exit');
  printTable(
    `From a keystroke to its diagnostics, in ${size} that took ${figure(opening)} ms to open`,
    ['Typing', 'Median, ms', '95th percentile, ms', 'Target', 'Result'],
    rows,
  );
}
