import type { GraphNode, NodeId } from '../protocol.ts';
import { badge } from './about.ts';
import { Conditions } from './conditions.ts';
import { fill, html, listKeys, markChosen, onKeys, part, quiet } from './dom.ts';
import { figure, KINDS, tooltip } from './words.ts';

const BY_NAME = new Intl.Collator('en', { numeric: true });

/** The searchable list beside the graph. */
export class Names {
  private readonly list = part('names');
  private readonly search = part<HTMLInputElement>('search');
  private nodes: readonly GraphNode[] = [];
  private conditions = new Conditions(undefined, undefined, false);
  private options = new Map<NodeId, HTMLElement>();
  private selected: NodeId | undefined;
  private lit: ReadonlySet<NodeId> = new Set();

  constructor(
    private readonly choose: (node: NodeId) => void,
    enter: () => void,
  ) {
    const toList = () => {
      const [first] = this.options.keys();
      if (first === undefined) return;
      const sought = this.search.value.trim();
      if (sought !== '') choose(this.nodes.find((node) => node.name === sought)?.id ?? first);
      this.list.focus();
    };
    this.search.addEventListener('input', () => this.draw());
    onKeys(this.search, { Enter: toList, ArrowDown: toList });
    onKeys(this.list, {
      ...listKeys(
        () => [...this.options.keys()],
        () => this.selected,
        choose,
      ),
      Enter: enter,
    });
  }

  show(nodes: readonly GraphNode[], conditions: Conditions): void {
    this.conditions = conditions;
    const sorted = nodes.toSorted((a, b) => BY_NAME.compare(a.name, b.name));
    const isSame =
      sorted.length === this.nodes.length &&
      sorted.every(({ id, kind }, at) => id === this.nodes[at].id && kind === this.nodes[at].kind);
    this.nodes = sorted;
    if (!isSame) this.draw();
    else for (const node of nodes) this.describe(node);
  }

  select(node: NodeId | undefined): void {
    this.selected = node;
    markChosen(this.list, this.chosen);
    this.chosen?.scrollIntoView({ block: 'nearest' });
  }

  light(nodes: ReadonlySet<NodeId>): void {
    this.lit = nodes;
    for (const [id, option] of this.options) option.classList.toggle('lit', nodes.has(id));
  }

  private get chosen(): HTMLElement | undefined {
    return this.options.get(this.selected ?? '');
  }

  private draw(): void {
    const sought = this.search.value.trim().toLowerCase();
    const found = this.nodes.filter((node) => node.name.toLowerCase().includes(sought));
    this.options = new Map();
    const groups = Object.entries(KINDS).flatMap(([kind, { heading }]) => {
      const options = found.filter((node) => node.kind === kind).map((node) => this.optionFor(node));
      const title = html('div', { class: 'heading', 'aria-hidden': true }, heading);
      return options.length === 0 ? [] : [html('div', { role: 'group', 'aria-label': heading }, title, ...options)];
    });
    this.list.replaceChildren(...groups);
    part('no-names').hidden = found.length > 0 || sought === '';
    markChosen(this.list, this.chosen);
    this.light(this.lit);
  }

  private optionFor(node: GraphNode): HTMLElement {
    const option = html(
      'div',
      { role: 'option', id: `name-${this.options.size}`, 'aria-selected': false },
      html('span', { class: `dot ${KINDS[node.kind].tone}` }),
      html('span', { class: 'name' }, node.name),
      html('span', { class: 'facts' }),
    );
    option.addEventListener('click', () => this.choose(node.id));
    this.options.set(node.id, option);
    this.describe(node);
    return option;
  }

  private describe(node: GraphNode): void {
    const option = this.options.get(node.id);
    if (!option) return;
    option.title = tooltip(node);
    option.classList.toggle('old', this.conditions.isOld(node.id));
    fill(option.lastElementChild as Element, [...this.conditions.badgesOf(node).map(badge), quiet(sizeOf(node))]);
  }
}

const sizeOf = ({ rows }: GraphNode) => (rows === undefined ? '' : figure(rows));
