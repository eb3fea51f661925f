import type { Graph, GraphNode, NodeId } from '../protocol.ts';
import type { Standing } from '../status-protocol.ts';
import { type Badge, type Conditions, verdictOf } from './conditions.ts';
import { fill, html, part } from './dom.ts';
import { headlineOf } from './notices.ts';
import { linkTo } from './place.ts';
import { byteCount, figure } from './words.ts';

type Child = Node | string;

export const badge = ({ text, tone }: Badge) => html('span', { class: `badge ${tone}` }, text);

/**
 * Fills the strip above a node's rows with what a reader should know first. While they are old, the work area has
 * the class `old`. Without a node it is about a query, which may read anything.
 */
export function showAbout(graph: Graph, node: GraphNode | undefined, conditions: Conditions): void {
  const isOld = node ? conditions.isOld(node.id) : conditions.isAnyOld;
  part('work').classList.toggle('old', isOld);
  const lines = isOld ? [oldLine(node, conditions)] : [];
  if (node?.description?.text) lines.push(html('p', { class: 'description' }, node.description.text));
  const standing = node && conditions.standingOf(node.id);
  if (node && standing) lines.push(standingOf(node, standing, conditions.isLost));
  if (node) lines.push(...relatives(graph, node, conditions).map((line) => html('p', {}, ...line)));
  fill(part('about'), lines);
}

function oldLine(node: GraphNode | undefined, conditions: Conditions): HTMLElement {
  const problems = node ? conditions.problemsOf(node.id) : (conditions.status?.problems ?? []);
  const reasons = conditions.isLost
    ? [' The server is lost.']
    : problems.flatMap((problem) => (problem.old.length > 0 ? [' ', ...headlineOf(problem)] : []));
  return html('p', { class: 'why-old' }, html('strong', {}, node ? 'Old figures.' : 'Results may be old.'), ...reasons);
}

function standingOf({ kind }: GraphNode, standing: Standing, isLost: boolean): HTMLElement {
  const { state, position, at, behindBytes, error } = standing;
  const facts: [string, string | null][] = [
    ['State', isLost ? `was ${state}` : state],
    ['Position', position && (kind === 'publication' ? `commit ${position}` : positionText(position))],
    ['Still to read', behindBytes === null ? null : behindBytes === 0 ? 'nothing' : byteCount(behindBytes)],
    [kind === 'source' ? 'Last read' : 'Last written', at === null ? null : new Date(at).toLocaleString()],
    ['Error', error],
  ];
  const entries = facts.flatMap(([name, value]) => (value ? [html('dt', {}, name), html('dd', {}, value)] : []));
  return html('dl', {}, ...entries);
}

/** A file's position is a number of bytes, and PostgreSQL's has a slash. */
const positionText = (position: string) => (/^\d+$/.test(position) ? `byte ${figure(Number(position))}` : position);

/** The lines that link a test, history or publication to its subject, and the subject to them. */
function relatives({ nodes, edges }: Graph, node: GraphNode, conditions: Conditions): Child[][] {
  const byId = new Map(nodes.map((it) => [it.id, it]));
  const named = (ids: NodeId[]) => ids.flatMap((id) => byId.get(id) ?? []);
  const inputs = named(edges.filter(({ to }) => to === node.id).map(({ from }) => from));
  const readers = named(edges.filter(({ from }) => from === node.id).map(({ to }) => to));
  const links = (all: readonly GraphNode[], after: (it: GraphNode) => Child[] = () => []) =>
    all.flatMap((it, at) => [at > 0 ? ', ' : '', linkTo(it.id, it.name), ...after(it)]);
  const verdict = (test: GraphNode) => badge(verdictOf(test, conditions.isOld(test.id)));
  const badges = (it: GraphNode) => conditions.badgesOf(it).flatMap((each) => [' ', badge(each)]);

  const lines: Child[][] = [];
  const add = (start: string, parts: Child[], ...end: Child[]) =>
    parts.length > 0 && lines.push([start, ...parts, ...end]);
  if (node.kind === 'test') add('Tests ', links(inputs), ' ', verdict(node));
  if (node.kind === 'history')
    add('The history of ', links(inputs), '. A row held from its since to its until, or still holds if that is null.');
  if (node.kind === 'publication') add('A copy of ', links(inputs));
  add(
    'Tested by ',
    links(conditions.testsOf(node.id), (test) => [' ', verdict(test)]),
  );
  add('Its history is in ', links(readers.filter(({ kind }) => kind === 'history')));
  add(
    'Published as ',
    links(
      readers.filter(({ kind }) => kind === 'publication'),
      badges,
    ),
  );
  return lines;
}
