// Follows the shop's database, and pushes to each seller's page that seller's rows of one view.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { open } from 'iql';

const read = (name) => readFileSync(new URL(name, import.meta.url), 'utf8');
const FILES = new Map([
  ['/', { type: 'text/html', text: read('index.html') }],
  ['/page.mjs', { type: 'text/javascript', text: read('page.mjs') }],
  ['/style.css', { type: 'text/css', text: read('style.css') }],
]);

const sellers = new Map(process.argv.slice(2).map((seller) => [randomUUID(), seller]));

/** Sign-in belongs here. Whatever replaces it must not let a request choose the name. */
function sellerOf(request) {
  return sellers.get(new URLSearchParams(request.url.split('?')[1]).get('key'));
}

async function pushSales(seller, response) {
  const gone = new AbortController();
  const { signal } = gone;
  response.on('close', () => gone.abort());
  response.writeHead(200, { 'Content-Type': 'text/event-stream' });
  try {
    for await (const change of db.view('sales').changes({ where: { seller }, signal })) {
      // JSON has no line breaks, so no text can end the event. While a slow page holds this up, iql merges its commits.
      if (!response.write(`data: ${JSON.stringify(change)}\n\n`)) await once(response, 'drain', { signal });
    }
  } catch (error) {
    if (!signal.aborted) console.error(error.message);
  }
  response.end();
}

function answer(request, response) {
  response.setHeader('Content-Security-Policy', "default-src 'self'; img-src data:");
  response.setHeader('Cache-Control', 'no-store');
  const [path] = request.url.split('?');
  const file = FILES.get(path);
  const seller = sellerOf(request);
  if (file) response.writeHead(200, { 'Content-Type': `${file.type}; charset=utf-8` }).end(file.text);
  else if (path !== '/sales') response.writeHead(404).end();
  else if (seller === undefined) response.writeHead(403).end();
  else pushSales(seller, response);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

if (sellers.size === 0) fail('Name the sellers: node server.mjs ada grace');
const db = await open();
db.on('notice', (line) => console.error(line));
await db.run(read('sales.iql')).catch((error) => fail(error.message));
db.follow();

const server = createServer(answer).listen(Number(process.env.PORT ?? 0), '127.0.0.1');
await once(server, 'listening').catch((error) => fail(error.message));
for (const [key, seller] of sellers) console.log(`${seller}: http://127.0.0.1:${server.address().port}/#${key}`);

for (const name of ['SIGINT', 'SIGTERM']) {
  process.once(name, () => {
    server.close();
    server.closeAllConnections();
    db.close();
  });
}
