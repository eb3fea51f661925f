// Draws the plots of docs/performance.md from its tables, so that each figure is written once.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const PAGE = new URL('../docs/performance.md', import.meta.url);
const [OURS, THEIRS, IDEAL, AIM] = ['#1f6feb', '#8c959f', '#d0d7de', '#cf222e'];
const WIDTH = 760;

/** The cells of the first table under a heading. */
function tableUnder(page, heading) {
  const [table] = page.slice(page.indexOf(`\n## ${heading}\n`)).match(/(^\|.*\n)+/m);
  const rows = table.trim().split('\n').slice(2);
  return rows.map((row) =>
    row
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.replace(/[*`]/g, '').trim()),
  );
}

const number = (cell) => Number(cell.replaceAll(',', ''));
const text = (x, y, content, anchor = 'start') =>
  `<text x="${x.toFixed(0)}" y="${y.toFixed(0)}" text-anchor="${anchor}">${content}</text>`;
const bar = (x, y, width, height, fill) =>
  `<rect x="${x.toFixed(1)}" y="${y.toFixed(1)}" width="${width.toFixed(1)}" height="${height.toFixed(1)}" fill="${fill}"/>`;

function svg(title, height, parts) {
  const style = 'font-family="system-ui, sans-serif" font-size="12" fill="#1f2328"';
  const head = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" ${style}>`;
  return `${[head, `<title>${title}</title>`, bar(0, 0, WIDTH, height, '#fff'), ...parts, '</svg>'].join('\n')}\n`;
}

function changes(page) {
  const rows = tableUnder(page, 'Changes').filter(([, engine]) => !engine.includes('compiled'));
  const most = Math.max(...rows.map(([, , batched]) => number(batched)));
  let y = 26;
  const parts = rows.flatMap(([view, engine, batched]) => {
    y += view ? 28 : 18;
    const fill = engine === 'iql' ? OURS : engine.includes('written') ? IDEAL : THEIRS;
    return [text(10, y, view), text(330, y, engine, 'end'), bar(338, y - 11, (400 * number(batched)) / most, 14, fill)];
  });
  return svg('Changes a second, by engine', y + 16, [text(10, 22, 'Changes a second, in batches of 1,000'), ...parts]);
}

/** Bars up or down from the aim, on a logarithmic scale. */
function againstAim(top, title, ratios, aim, ticks) {
  const [low, high] = [ticks[0], ticks.at(-1)].map(Math.log);
  const yOf = (ratio) => top + 150 - (120 * (Math.log(ratio) - low)) / (high - low);
  const step = (WIDTH - 80) / ratios.length;
  return [
    text(10, top + 14, title),
    ...ticks.flatMap((tick) => [
      bar(66, yOf(tick), WIDTH - 76, 1, tick === aim ? AIM : IDEAL),
      text(60, yOf(tick) + 4, tick.toLocaleString('en-US'), 'end'),
    ]),
    ...ratios.flatMap((ratio, i) => [
      bar(76 + i * step, Math.min(yOf(ratio), yOf(aim)), step - 12, Math.abs(yOf(ratio) - yOf(aim)), OURS),
      text(70 + (i + 0.5) * step, top + 168, `Q${i + 1}`, 'middle'),
    ]),
  ];
}

function questions(page) {
  const rows = tableUnder(page, 'Twenty-two questions').map((cells) => cells.slice(1).map(number));
  const loads = rows.map(([load, duckdb]) => load / duckdb);
  const rates = rows.map(([, duckdb, rate]) => (rate * duckdb) / 1000);
  return svg('Each question against DuckDB', 380, [
    ...againstAim(8, "First load, over DuckDB's time. Lower is better; red is the aim", loads, 3, [1, 2, 4, 8, 16]),
    ...againstAim(
      196,
      "Changes, over DuckDB's recomputations. Higher is better",
      rates,
      1000,
      [500, 1000, 4000, 16000],
    ),
  ]);
}

/** The text of each plot, by where it belongs. */
export function plots() {
  const page = readFileSync(PAGE, 'utf8');
  return [changes, questions].map((draw) => [new URL(`images/${draw.name}.svg`, PAGE), draw(page)]);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) for (const [file, plot] of plots()) writeFileSync(file, plot);
