// What the page shows lives in the URL's fragment, so that Back, a reload and a link all keep it. A browser sends no
// fragment to any server. The key stays in the query string, which nothing here reads or changes.
import type { NodeId } from '../protocol.ts';
import { html } from './dom.ts';

export const TABS = ['rows', 'chart', 'details', 'query'] as const;
export type Tab = (typeof TABS)[number];

/** Which rows a grid shows. Columns go by name, since a new declaration may move them. */
export interface Arrangement {
  readonly filters: readonly (readonly [column: string, text: string])[];
  readonly sort?: { readonly column: string; readonly descending: boolean };
  /** The first is 1. */
  readonly page: number;
  readonly hasSummaries?: boolean;
}

export const UNARRANGED: Arrangement = { filters: [], page: 1 };

export interface Place {
  readonly node: NodeId | undefined;
  readonly tab: Tab;
  /** The grid of the node. */
  readonly rows: Arrangement;
  /** The query that was run last, or the empty text. */
  readonly query: string;
  /** The grids of the query's results, by position. */
  readonly results: Readonly<Record<number, Arrangement>>;
  /** The choices of other parts, such as a chart, under names of their own that start with a letter. */
  readonly more: Readonly<Record<string, string | undefined>>;
}

const FILTER = 'where.';
const OWN_FIELD = /^(node|tab|query|sort|desc|page|summaries)$|^where\.|^\d/;

export function currentPlace(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const numbers = new Set([...fields.keys()].flatMap((name) => /^[1-9]\d?(?=\.)/.exec(name) ?? []));
  return {
    node: fields.get('node') ?? undefined,
    tab: TABS.find((tab) => tab === fields.get('tab')) ?? 'rows',
    rows: arrangementIn(fields, ''),
    query: fields.get('query') ?? '',
    results: Object.fromEntries([...numbers].map((n) => [Number(n) - 1, arrangementIn(fields, `${n}.`)])),
    more: Object.fromEntries([...fields].filter(([name]) => !OWN_FIELD.test(name))),
  };
}

function arrangementIn(fields: URLSearchParams, prefix: string): Arrangement {
  const start = prefix + FILTER;
  const descending = fields.has(`${prefix}desc`);
  const column = fields.get(prefix + (descending ? 'desc' : 'sort'));
  const page = fields.get(`${prefix}page`) ?? '';
  return {
    filters: [...fields].flatMap(([name, text]) => (name.startsWith(start) ? [[name.slice(start.length), text]] : [])),
    sort: column === null ? undefined : { column, descending },
    page: /^[1-9]\d{0,8}$/.test(page) ? Number(page) : 1,
    hasSummaries: fields.has(`${prefix}summaries`),
  };
}

type Field = [name: string, value: string | undefined];

function fieldsOf({ filters, sort, page, hasSummaries }: Arrangement, prefix: string): Field[] {
  return [
    ...filters.map(([column, text]): Field => [prefix + FILTER + column, text]),
    [prefix + (sort?.descending ? 'desc' : 'sort'), sort?.column],
    [`${prefix}page`, page > 1 ? String(page) : undefined],
    [`${prefix}summaries`, hasSummaries ? 'on' : undefined],
  ];
}

export function fragmentOf({ node, tab, rows = UNARRANGED, query, results = {}, more = {} }: Partial<Place>): string {
  const fields: Field[] = [
    ['node', node],
    ['tab', tab === 'rows' ? undefined : tab],
    ...fieldsOf(rows, ''),
    ...Object.entries(more),
    ['query', query],
    ...Object.entries(results).flatMap(([position, result]) => fieldsOf(result, `${Number(position) + 1}.`)),
  ];
  return `#${new URLSearchParams(fields.flatMap(([name, value]) => (value ? [[name, value]] : [])))}`;
}

export const linkTo = (node: NodeId, text: string) => html('a', { href: fragmentOf({ node }) }, text);

const listeners: ((place: Place) => void)[] = [];
/** The box whose typing made the latest entry of the history. */
let typedIn: string | undefined;

/** Hears of every change: from `go`, a link, Back or Forward. */
export function onPlace(listener: (place: Place) => void): void {
  listeners.push(listener);
}

export interface Manner {
  /** It corrects the address, and adds no step for Back. */
  readonly replace?: boolean;
  /** The name of the box that is being typed in. A run of changes from one box is one step for Back. */
  readonly typing?: string;
}

/**
 * Changes some parts of the address. `more` is merged, and `undefined` removes a choice from it. Another node starts
 * without `rows` and `more`, and another query without `results`, unless the change gives them.
 */
export function go(change: Partial<Place>, { replace = false, typing }: Manner = {}): void {
  const former = currentPlace();
  const { node = former.node, query = former.query } = change;
  const kept = {
    ...former,
    ...(former.node !== undefined && node !== former.node && { rows: UNARRANGED, more: {} }),
    ...(query !== former.query && { results: {} }),
  };
  const fragment = fragmentOf({ ...kept, ...change, more: { ...kept.more, ...change.more } });
  if (fragment === fragmentOf(former)) return;
  if (replace || (typing !== undefined && typing === typedIn)) history.replaceState(null, '', fragment);
  else history.pushState(null, '', fragment);
  if (!replace) typedIn = typing;
  announce();
}

/** A listener may itself change the address, so each is given the address as it is by then. */
function announce(): void {
  for (const listener of listeners) listener(currentPlace());
}

addEventListener('hashchange', () => {
  typedIn = undefined;
  announce();
});
