import type { Change, Details, Graph, GraphNode, NodeId } from '../protocol.ts';
import { isLevel } from '../trace/protocol.ts';
import { call, Latest } from './api.ts';
import { ChartView } from './chart.ts';
import { failure, html, listKeys, note, onKeys, part, quiet } from './dom.ts';
import { Grid } from './grid.ts';
import type { Inspector } from './inspector.ts';
import { homeOf } from './level.ts';
import { currentPlace, go, linkTo, TABS, type Tab } from './place.ts';
import { QueryBox } from './query.ts';
import { byteCount, caption, rowCount } from './words.ts';

/** The tabs under the graph: the selected node's rows and details, and the query box. */
export class Workspace {
  private readonly query: QueryBox;
  private readonly details = new Latest();
  private grid: Grid | undefined;
  private chart: ChartView | undefined;
  private node: GraphNode | undefined;
  private tab: Tab = 'rows';
  private shownDetails = '';

  constructor(
    private readonly inspector: Inspector,
    choose: (tab: Tab) => void,
  ) {
    this.query = new QueryBox(inspector);
    for (const tab of TABS) part(`tab-${tab}`).addEventListener('click', () => choose(tab));
    const { ArrowUp, ArrowDown, Home, End } = listKeys(
      () => TABS.filter((tab) => !part(`tab-${tab}`).hidden),
      () => this.tab,
      (tab) => {
        choose(tab);
        part(`tab-${tab}`).focus();
      },
    );
    onKeys(part('tabs'), { ArrowLeft: ArrowUp, ArrowRight: ArrowDown, Home, End });
  }

  show(graph: Graph, node: GraphNode | undefined, wanted: Tab): void {
    const hasRows = node?.hasRows ?? true;
    if (node?.id !== this.node?.id || !node) this.start(graph, node);
    this.node = node;
    this.tab = (wanted === 'rows' || wanted === 'chart') && !hasRows ? 'details' : wanted;
    part('title').textContent = this.tab === 'query' ? 'Query' : (node?.name ?? '');
    part('summary').textContent = this.tab === 'query' ? 'read-only' : node ? caption(node) : '';
    part('tab-rows').hidden = !hasRows;
    part('tab-chart').hidden = !hasRows;
    for (const tab of TABS) {
      part(tab).hidden = tab !== this.tab;
      part(`tab-${tab}`).ariaSelected = String(tab === this.tab);
      part(`tab-${tab}`).tabIndex = tab === this.tab ? 0 : -1;
    }
    if (node && this.tab === 'rows' && !this.grid) {
      this.grid = new Grid(node.id, node.name, this.inspector, (rows, manner) => go({ rows }, manner));
      part('rows').replaceChildren(this.grid.element);
    }
    if (node && this.tab === 'chart') this.showChart(node);
    else this.chart?.pause();
    if (this.tab === 'rows') this.grid?.arrange(currentPlace().rows);
    if (this.tab === 'query') this.query.follow();
    if (node && this.tab === 'details') this.loadDetails(graph, node);
  }

  refresh({ declarations, nodes }: Change): void {
    if (!this.node || !(declarations || nodes.includes(this.node.id) || isLevel(this.node.id))) return;
    this.grid?.refresh(declarations);
    this.chart?.refresh();
  }

  focus(): void {
    if (this.tab === 'query') this.query.focus();
    else if (this.tab === 'rows') this.grid?.focus();
    else if (this.tab === 'chart') this.chart?.focus();
    else part('details').focus();
  }

  private showChart({ id, name }: GraphNode): void {
    if (!this.chart) {
      this.chart = new ChartView(id, name, this.inspector);
      part('chart').replaceChildren(this.chart.element);
    }
    this.chart.show(currentPlace(), currentPlace().rows);
  }

  private start(graph: Graph, node: GraphNode | undefined): void {
    this.grid?.close();
    this.grid = undefined;
    this.chart?.close();
    this.chart = undefined;
    this.details.cancel();
    this.shownDetails = '';
    const absence =
      graph.nodes.length === 0
        ? 'This warehouse has no tables or views yet. Start iql serve with a script, or with --db and a stored warehouse.'
        : 'The warehouse has nothing by this name now. Choose a name from the list.';
    for (const tab of ['rows', 'chart', 'details']) part(tab).replaceChildren(note(node ? 'Loading…' : absence));
  }

  private loadDetails(graph: Graph, node: GraphNode): void {
    const fill = (parts: HTMLElement[]) => {
      const text = parts.map(({ textContent }) => textContent).join();
      if (text !== this.shownDetails) part('details').replaceChildren(...parts);
      this.shownDetails = text;
    };
    this.details.load({
      ask: (signal) => call('details', { node: homeOf(node.id) }, signal),
      show: (details) => fill(detailsOf(node, details, graph)),
      fail: (error) => fill([failure(error)]),
    });
  }
}

/** What is known of a node besides its rows. */
function detailsOf(node: GraphNode, details: Details, graph: Graph): HTMLElement[] {
  const { definition, description, plan, size, isIncremental, adaptation } = details;
  const facts = html('dl');
  const add = (name: string, ...value: (Node | string)[]) => {
    if (value.length > 0) facts.append(html('dt', {}, name), html('dd', {}, ...value));
  };
  const names = new Map(graph.nodes.map(({ id, name }) => [id, name]));
  const links = (ids: NodeId[]) => ids.map((id) => linkTo(id, names.get(id) ?? id));

  if (node.isRemote) add('Rows', 'none to show: they are at the source, and the warehouse keeps no copy');
  if (size) add('Size', `${rowCount(size.rows)}, ${byteCount(size.bytes)}`);
  if (isIncremental !== null) {
    add('Maintenance', isIncremental ? 'incremental' : 'some changes recompute over a whole table');
  }
  if (node.kind === 'view' || node.kind === 'test' || adaptation)
    add('Latest adaptation', adaptation ? describe(adaptation) : quiet('never redefined'));
  add('Reads', ...links(graph.edges.filter(({ to }) => to === node.id).map(({ from }) => from)));
  add('Read by', ...links(graph.edges.filter(({ from }) => from === node.id).map(({ to }) => to)));

  const section = (title: string, text: string | null) => (text ? [html('h3', {}, title), html('pre', {}, text)] : []);
  const entries = (description?.columns ?? []).flatMap(([name, text]) => [
    html('dt', {}, name),
    html('dd', { class: 'description' }, text),
  ]);
  const columns = entries.length > 0 ? [html('h3', {}, 'Columns'), html('dl', {}, ...entries)] : [];
  return [facts, ...columns, ...section('Definition', definition), ...section('Plan', plan)];
}

function describe({ method, read }: NonNullable<Details['adaptation']>): string {
  const reads = read.map(({ table, rows }) => `${rowCount(rows)} of ${table}`);
  return `${method}, which read ${reads.join(', ') || 'nothing'}`;
}
