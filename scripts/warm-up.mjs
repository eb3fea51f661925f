// Takes the built command through an empty run and the runs of a small stored project, and saves the bytecode of all that they call.
// Each run starts from the bytecode of those before it, and adds its own.

import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const SAVE_BYTECODE = fileURLToPath(new URL('save-bytecode.cjs', import.meta.url));

const model = (field) => `
table people (id: String key, ...) from 'people.csv';
table sales (id: Int key, ...) from 'sales/*.csv';
let large = 2;
view buyers = [(p.id, name: lower p.name, p.town) | p <- people];
view paid = [(...s, day: date s.at, net: s.price * 0.8) | s <- sales; s.state = 'paid' and s.price > large];
view firsts = [(...x, nth) | s <- paid; group by s.person; {nth, x} <- indexed [x | x <- s; order by x.at, x.id]];
view totals = [(...b, sales: size own, net: sum own.net, since: min own.at${field}) | b <- buyers; let own = [f | f <- firsts; f.person = b.id]];
view latest = [x | s <- sales; group by s.person; x <- take 1 (sortBy (.at) s)];
view gaps = [(x.id, gap: secondsBetween p.at x.at) | s <- latest; group by s.state; {p, x} <- withPrevious (sortBy (.at) s)];
view spent = [(...x, total) | s <- paid; group by s.person; {total, x} <- running (lambda x. if x.net > 1 then 1 else 0) (sortBy (.at) s)];
test late = [s | s <- paid; s.day > date now];
/// The takings of each town.
view days = [(town, day, net: sum s.net, most: max s.net ?? 0) | s <- paid; b <- buyers; b.id = s.person; group by b.town, s.day];
`;

const sale = (id) => `${id},p${id % 2},2025-01-0${id} 10:00:00,${id}.50,paid\n`;

/** Its native code is missing after an install that ran no scripts. */
function hasSqlite(folder) {
  const probe = [path.resolve('dist/iql.cjs'), 'run', '--db', 'probe.iqldb', '-e', 'table t (n: Int)'];
  return !spawnSync(process.execPath, probe, { cwd: folder }).stderr.includes('the native module');
}

export function warmUp() {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql-build-'));
  const at = (name) => path.join(folder, name);
  const iql = (...args) =>
    execFileSync(process.execPath, [SAVE_BYTECODE, 'run', ...args], {
      cwd: folder,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
  const stored = (...args) => iql('--db', 'shop.iqldb', ...args);
  try {
    iql('-e', '1');
    if (!hasSqlite(folder))
      return console.error('better-sqlite3 cannot be loaded, so runs with --db will start more slowly.');
    mkdirSync(at('sales'));
    writeFileSync(at('people.csv'), 'id,name,town\np0,Ada,Oslo\np1,Bo,Lima\n');
    writeFileSync(at('sales/1.csv'), `id,person,at,price,state\n${[1, 2, 3, 4].map(sale).join('')}`);
    writeFileSync(at('model.iql'), model(''));
    mkdirSync(at('tests'));
    writeFileSync(at('tests/paid.iql'), 'test refunds = [s | s <- paid; s.net < 0];\n');
    stored('model.iql');
    appendFileSync(at('sales/1.csv'), sale(5));
    stored('model.iql');
    stored('model.iql', '-e', 'days');
    stored('.');
    stored('.');
    stored('--format', 'json', '-e', 'days', '-e', "[t | t <- totals; t.id = 'p1']");
    stored('-e', 'gaps', '-e', 'spent', '-e', "[s | s <- latest; s.person = 'p1']");
    writeFileSync(at('model.iql'), model(', isRegular: size own > 1'));
    stored('model.iql');
  } finally {
    rmSync(folder, { recursive: true });
  }
}
