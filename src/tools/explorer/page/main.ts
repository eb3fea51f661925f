import type { Graph, NodeId } from '../protocol.ts';
import type { Status } from '../status-protocol.ts';
import { showAbout } from './about.ts';
import { call, Latest } from './api.ts';
import { Conditions } from './conditions.ts';
import { followServer } from './connection.ts';
import { part } from './dom.ts';
import { GraphView } from './graph.ts';
import { Inspector } from './inspector.ts';
import { homeOf, nodeAt } from './level.ts';
import { Names } from './names.ts';
import { showNotices } from './notices.ts';
import { currentPlace, go, onPlace } from './place.ts';
import { withRoutes } from './reach.ts';
import { Workspace } from './workspace.ts';

let graph: Graph | undefined;
let selected: NodeId | undefined;
let status: Status | undefined;
let isLost = false;
/** Why the last request for the graph failed. */
let refusal: Error | undefined;
let conditions = new Conditions(graph, status, isLost);

const names = new Names(choose, () => workspace.focus());
const picture = new GraphView(choose, () => workspace.focus());
const inspector = new Inspector((nodes) => {
  const lit = graph ? withRoutes(graph, nodes) : new Set(nodes);
  names.light(lit);
  picture.light(lit);
});
const workspace = new Workspace(inspector, (tab) => go({ tab }));

function choose(node: NodeId): void {
  go({ node, tab: currentPlace().tab === 'query' ? 'rows' : currentPlace().tab });
}

/** The node to open first: a view if there is one, since it has the most lineage to show. */
function startOf({ nodes }: Graph): NodeId | undefined {
  return (nodes.find(({ kind }) => kind === 'view') ?? nodes.findLast(({ hasRows }) => hasRows))?.id;
}

function showPlace(): void {
  if (!graph) return;
  const { node = startOf(graph), tab } = currentPlace();
  if (node !== selected) {
    selected = node;
    names.select(node && homeOf(node));
    picture.select(node && homeOf(node));
  }
  if (currentPlace().node !== node) go({ node }, { replace: true });
  const found = nodeAt(graph, node);
  document.title = [found?.name, graph.title, 'iql'].filter(Boolean).join(' · ');
  workspace.show(graph, found, tab);
  describeSelected(graph);
}

function describeSelected(shown: Graph): void {
  const node = currentPlace().tab === 'query' ? undefined : shown.nodes.find(({ id }) => id === selected);
  showAbout(shown, node, conditions);
}

function showConditions(): void {
  conditions = new Conditions(graph, status, isLost);
  showNotices(conditions, refusal);
  if (!graph) return;
  names.show(graph.nodes, conditions);
  picture.show(graph, conditions);
  describeSelected(graph);
}

const latestGraph = new Latest();
latestGraph.load({
  ask: (signal) => call('graph', {}, signal),
  show(answer) {
    graph = answer;
    refusal = undefined;
    part('warehouse').textContent = graph.title;
    showConditions();
    showPlace();
  },
  fail(error) {
    refusal = error;
    if (!graph) part('title').textContent = 'Nothing to show';
    showConditions();
  },
});

followServer({
  changed(change) {
    latestGraph.refresh();
    workspace.refresh(change);
    inspector.refresh(change.declarations);
  },
  stands(next) {
    [status, isLost] = [next ?? status, next === null];
    // A stream does not say why it has failed, but a call does.
    if (isLost || refusal) latestGraph.refresh();
    showConditions();
  },
});

onPlace(showPlace);
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') inspector.close();
  if (event.ctrlKey || event.altKey || event.metaKey || (event.target as Element).matches('input, textarea, select'))
    return;
  if (event.key === '/') part('search').focus();
  else if (event.key === 'q') {
    go({ tab: 'query' });
    workspace.focus();
  } else return;
  event.preventDefault();
});
