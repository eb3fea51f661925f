/** A dash for a figure that is missing. */
export function figure(number, digits = 0) {
  if (!Number.isFinite(number)) return '-';
  return number.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

const RELATIONS = {
  'at least': (value, bound) => value >= bound,
  'at most': (value, bound) => value <= bound,
  under: (value, bound) => value < bound,
};

/** Three cells: the value, its target, and whether it is met. */
export function judged(value, relation, bound, digits = 2) {
  const verdict = RELATIONS[relation](value, bound) ? 'met' : 'MISSED';
  return [figure(value, digits), `${relation} ${bound}`, Number.isFinite(value) ? verdict : '-'];
}

/** As Markdown, with the columns that hold figures aligned to the right. */
export function printTable(title, header, rows) {
  const columns = header.map((name, i) => ({
    width: Math.max(3, name.length, ...rows.map((row) => row[i].length)),
    isFigures: rows.every((row) => /^[\d,.-]+$/.test(row[i])),
  }));
  const pad = (cell, i) => (columns[i].isFigures ? cell.padStart(columns[i].width) : cell.padEnd(columns[i].width));
  const rule = columns.map(({ width, isFigures }) => '-'.repeat(width - 1) + (isFigures ? ':' : '-'));
  console.log(`\n${title}\n`);
  for (const cells of [header, rule, ...rows]) console.log(`| ${cells.map(pad).join(' | ')} |`);
}
