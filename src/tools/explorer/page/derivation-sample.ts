import type { DerivationLevel } from '../trace/protocol.ts';
import { alignment, cellsOf, html, quiet } from './dom.ts';
import { rowCount } from './words.ts';

/** A level's first rows, with the columns that feed the figure marked. They come first, unless a click can `pick` one. */
export function sampleOf(level: DerivationLevel, pick?: (column: string) => void): HTMLElement {
  const { columns, feeds, totals, rows } = level;
  const all = [...columns.keys()];
  const order = pick ? all : [...feeds, ...all.filter((i) => !feeds.includes(i))];
  const lineOf = (cells: HTMLElement[]) => {
    for (const i of feeds) cells[i].classList.add('feeds');
    if (pick) for (const i of all) cells[i].addEventListener('click', () => pick(columns[i].name));
    return html('tr', {}, ...order.map((i) => cells[i]));
  };
  const headers = columns.map((column, i) => {
    const role: Record<string, string> = feeds.includes(i) ? { title: 'Feeds the figure' } : {};
    return html('th', { scope: 'col', class: alignment(column), ...role }, column.name);
  });
  const body = html('tbody', {}, ...rows.map((row) => lineOf(cellsOf(row, columns))));
  const table = html('table', { class: pick ? 'pickable' : '' }, html('thead', {}, lineOf(headers)), body);
  if (totals.length > 0) table.append(html('tfoot', {}, ...totalLines(level)));
  return html('div', { class: 'sample' }, table);
}

/** A total says what it is of, since it covers rows that are not shown, and may be of a product. */
function totalLines({ columns, totals, total }: DerivationLevel): HTMLElement[] {
  return totals.map(({ columns: factors, text }) => {
    const what = quiet(` total of ${factors.map((i) => columns[i].name).join(' × ')} in all ${rowCount(total)}`);
    return html('tr', {}, html('td', { colspan: columns.length }, html('b', { class: 'total' }, text), what));
  });
}
