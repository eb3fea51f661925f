// Types into the built REPL and saves its screen as docs/images/repl.svg.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { LiveTerminal } from '../test/support/live-terminal.mjs';
import { root } from './bundle.mjs';

const [COLUMNS, CELL_WIDTH, CELL_HEIGHT, MARGIN] = [88, 9, 19, 16];
const [BACKGROUND, FOREGROUND, FAINT] = ['#1d2128', '#dcdfe4', '#8a919e'];
const PALETTE = [BACKGROUND, '#e06c75', '#98c379', '#e5c07b', '#61afef', '#c678dd', '#56b6c2', FOREGROUND];

/** Drawn as lines, so that they meet in any font: the directions in which each leaves the middle of its cell. */
const RULES = new Map(
  Object.entries({ '─': 'lr', '│': 'ud', '┌': 'rd', '┐': 'ld', '└': 'ru', '┘': 'lu' }).concat(
    Object.entries({ '├': 'udr', '┤': 'udl', '┬': 'lrd', '┴': 'lru', '┼': 'lrud' }),
  ),
);

const ENTRIES = [
  "table customers from 'customers.csv';",
  'table orders (id: Int key, customer: Int, total: Decimal(2));',
  'view revenue = [ (region, orders: count o, revenue: sum o.total)\r' +
    '               | o <- orders; c <- customers; o.customer = c.id\r' +
    '               ; group by c.region ];',
  'insert into orders [{1, 1, 74.00}, {2, 2, 31.25}, {3, 3, 49.00}];',
  'update orders o set total = 185.00 where o.id = 1;',
  'revenue',
];

async function typeEntries(terminal) {
  await terminal.endsWith('iql>');
  for (const entry of ENTRIES) await terminal.finish(`${entry}\r`);
  terminal.type(`[c. | c <- customers]\x01${'\x1b[C'.repeat(3)}\t`);
  await terminal.until(() => /region +String$/.test(terminal.text));
}

function draw({ buffer, text }) {
  const rows = text.split('\n').length;
  const [left, top] = [(x) => MARGIN + x * CELL_WIDTH, (y) => MARGIN + y * CELL_HEIGHT];
  const arms = {
    l: `h-${CELL_WIDTH / 2}`,
    r: `h${CELL_WIDTH / 2}`,
    u: `v-${CELL_HEIGHT / 2}`,
    d: `v${CELL_HEIGHT / 2}`,
  };
  let rules = '';
  const words = [];
  for (let y = 0; y < rows; y++) {
    let word = null;
    for (let x = 0; x < COLUMNS; x++) {
      const cell = buffer.getLine(y).getCell(x);
      const character = cell.getChars().trim();
      for (const arm of RULES.get(character) ?? '') rules += `M${left(x + 0.5)} ${top(y + 0.5)}${arms[arm]}`;
      if (character === '' || RULES.has(character)) {
        word = null;
        continue;
      }
      const colour = cell.isDim() ? FAINT : (PALETTE[cell.getFgColor()] ?? FOREGROUND);
      const style = `y="${top(y) + 14}" fill="${colour}"${cell.isBold() ? ' font-weight="bold"' : ''}`;
      if (word?.style !== style) {
        word = { style, places: [], text: '' };
        words.push(word);
      }
      word.places.push(left(x));
      word.text += character.replace('&', '&amp;').replace('<', '&lt;');
    }
  }
  const [width, height] = [left(COLUMNS) + MARGIN, top(rows) + MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="15">
<title>The iql REPL: a view follows two writes, and Tab offers a table's fields</title>
<rect width="100%" height="100%" rx="8" fill="${BACKGROUND}"/>
<path d="${rules}" stroke="${FAINT}" stroke-linecap="square"/>
<rect x="${left(buffer.cursorX)}" y="${top(buffer.cursorY)}" width="2" height="${CELL_HEIGHT}" fill="${FOREGROUND}"/>
${words.map(({ style, places, text }) => `<text x="${places.join(' ')}" ${style}>${text}</text>`).join('\n')}
</svg>
`;
}

const state = mkdtempSync(path.join(tmpdir(), 'iql-picture-'));
const terminal = new LiveTerminal([process.execPath, path.join(root, 'dist/iql.cjs')], {
  cwd: path.join(root, 'examples'),
  env: { XDG_STATE_HOME: state },
  columns: COLUMNS,
  rows: 40,
});
try {
  await typeEntries(terminal);
  mkdirSync(path.join(root, 'docs/images'), { recursive: true });
  writeFileSync(path.join(root, 'docs/images/repl.svg'), draw(terminal));
} finally {
  await terminal.close();
  rmSync(state, { recursive: true });
}
