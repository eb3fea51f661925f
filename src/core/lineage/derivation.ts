import { rowCount, showValue } from '../conversions/show.ts';
import { displayWidth, escapeControls } from '../diagnostics/display.ts';
import { isNumber } from '../typed/build.ts';
import { showName, type Type } from '../typed/type.ts';
import type { Value } from '../values/value.ts';

/** A node of a derivation tree: the rows of a query, view or table from which those of the level above came. */
export interface Derivation {
  readonly kind: 'query' | 'view' | 'table';
  /** The name is empty for the query at the root. */
  readonly name: string;
  /** The type of a row. A view that is no collection has its value as its one row. */
  readonly type: Type;
  /** The rows in ascending order. Equal rows are repeated only for a table. */
  readonly rows: readonly Value[];
  /** The tables and views that it reads directly and took rows from, in the order of their names. */
  readonly below: readonly Derivation[];
  /** This view also stands earlier in the tree, where the derivation of the rows of all its places is given. */
  readonly isRepeated: boolean;
}

const MOST_ROWS_SHOWN = 20;
/** Deeper levels lose the start of their margin, or the text of a long chain of views would grow with its square. */
const WIDEST_MARGIN = 90;

/** A derivation tree as `explain trace` prints it. */
export function derivationText(root: Derivation): string {
  const lines: string[] = [];
  const waiting = [{ level: root, branch: '', margin: '' }];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { level, branch, margin } = next;
    const { below } = level;
    lines.push(branch + title(level));
    for (const line of rowLines(level)) lines.push(`${margin}${below.length > 0 ? '│' : ' '}   ${line}`);
    const kept = margin.length > WIDEST_MARGIN ? `…${margin.slice(1 - WIDEST_MARGIN)}` : margin;
    for (const [i, lower] of below.toReversed().entries()) {
      const [fork, rail] = i === 0 ? ['└─ ', '   '] : ['├─ ', '│  '];
      waiting.push({ level: lower, branch: kept + fork, margin: kept + rail });
    }
  }
  return lines.join('\n');
}

function title({ kind, name, rows, isRepeated }: Derivation): string {
  const subject = kind === 'query' ? kind : `${kind} ${escapeControls(name)}`;
  return `${subject}: ${rowCount(rows.length)}${isRepeated ? ', traced further above' : ''}`;
}

function rowLines({ rows, type }: Derivation): string[] {
  if (rows.length === 0) return [];
  const shown = rows.slice(0, MOST_ROWS_SHOWN);
  const fieldAt = (i: number) => shown.map((row) => (row as readonly Value[])[i]);
  const columns =
    type.kind === 'struct' && type.names && !shown.includes(null)
      ? type.names.map((name, i) => columnLines(fieldAt(i), type.fields[i], showName(name)))
      : [columnLines(shown, type)];
  const lineAt = (i: number) => columns.map((column) => column[i]).join('  ');
  const lines = columns[0].map((_, i) => lineAt(i).trimEnd());
  const left = rows.length - shown.length;
  return left > 0 ? [...lines, `… ${left.toLocaleString('en-US')} more`] : lines;
}

/** The cells of a column, padded to one width, with numbers aligned to the right. */
export function columnLines(values: readonly Value[], type: Type, ...heading: string[]): string[] {
  const cells = [...heading, ...values.map((value) => showValue(value, type))].map(escapeControls);
  const width = Math.max(...cells.map(displayWidth));
  return cells.map((cell) => {
    const padding = ' '.repeat(width - displayWidth(cell));
    return isNumber(type) ? padding + cell : cell + padding;
  });
}
