import type { GraphNode } from '../protocol.ts';

/** In the order of the list of names. `tone` is the class that gives a kind its colour. */
export const KINDS: Record<GraphNode['kind'], { word: string; heading: string; tone: string }> = {
  view: { word: 'view', heading: 'Views', tone: 'view' },
  test: { word: 'test', heading: 'Tests', tone: 'view' },
  table: { word: 'table', heading: 'Tables', tone: 'table' },
  history: { word: 'history', heading: 'Histories', tone: 'table' },
  schemaTable: { word: 'schema table', heading: 'Schema tables', tone: 'pathway' },
  pathway: { word: 'pathway', heading: 'Pathways', tone: 'pathway' },
  union: { word: 'union', heading: 'Unions', tone: 'pathway' },
  source: { word: 'source', heading: 'Sources', tone: 'source' },
  publication: { word: 'publication', heading: 'Publications', tone: 'source' },
};

const LOGS = { postgres: 'PostgreSQL', debezium: 'Debezium log' };
const GROUPED = new Intl.NumberFormat('en');
const BYTE_UNITS = ['bytes', 'kB', 'MB', 'GB'];

export const figure = (count: number) => GROUPED.format(count);

export const rowCount = (count: number) => `${figure(count)} ${count === 1 ? 'row' : 'rows'}`;

export function byteCount(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), BYTE_UNITS.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${BYTE_UNITS[power]}`;
}

export function caption({ kind, rows, isRemote, isMaterialised, log }: GraphNode): string {
  const { word } = KINDS[kind];
  if (log) return LOGS[log];
  if (isRemote) return `remote ${word}`;
  const what = isMaterialised ? `materialised ${kind === 'schemaTable' ? 'table' : word}` : word;
  return rows === undefined ? what : `${what} · ${rowCount(rows)}`;
}

/** What a pointer that rests on a node shows. */
export function tooltip({ kind, name, description }: GraphNode): string {
  return [`${KINDS[kind].word} ${name}`, description?.text].filter(Boolean).join('\n');
}
