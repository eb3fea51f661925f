import type { Graph, GraphNode, NodeId } from '../protocol.ts';
import { type Badge, Conditions } from './conditions.ts';
import { fill, markChosen, onKeys, part, svg } from './dom.ts';
import { type Box, boxAround, type Layout, layOut } from './layout.ts';
import { MOST_NODES_DRAWN, neighbourhood } from './reach.ts';
import { Viewport } from './viewport.ts';
import { caption, figure, KINDS, tooltip } from './words.ts';

const LONGEST_LABEL = 40;
/** The picture may shrink this far, below what is easy to read, to show the whole of a highlighted route. */
const LEAST_SCALE_WHEN_LIT = 0.5;
const ZOOM_STEP = 1.3;

/** The picture of how data flows through the warehouse. */
export class GraphView {
  private readonly canvas = part('picture');
  private readonly scene = this.canvas.appendChild(svg('svg', { role: 'none' })).appendChild(svg('g'));
  private readonly viewport = new Viewport(this.canvas, this.scene);
  private layout: Layout = { whole: { x: 0, y: 0, width: 1, height: 1 }, boxes: new Map(), curves: [] };
  /** The nodes and edges that the layout was made for. Nodes move only when these change. */
  private structure = '';
  private shapes = new Map<NodeId, SVGGElement>();
  private lines: SVGPathElement[] = [];
  private graph: Graph | undefined;
  private conditions = new Conditions(undefined, undefined, false);
  private showsAll = false;
  private selected: NodeId = '';
  private lit: ReadonlySet<NodeId> = new Set();

  constructor(
    private readonly choose: (node: NodeId) => void,
    enter: () => void,
  ) {
    const zoomIn = () => this.viewport.zoom(ZOOM_STEP);
    const zoomOut = () => this.viewport.zoom(1 / ZOOM_STEP);
    const fit = () => this.viewport.fit(this.layout.whole);
    part('zoom-in').addEventListener('click', zoomIn);
    part('zoom-out').addEventListener('click', zoomOut);
    part('zoom-fit').addEventListener('click', fit);
    part('scope').addEventListener('click', () => {
      this.showsAll = !this.showsAll;
      this.draw();
      this.frame();
    });
    onKeys(this.canvas, {
      '+': zoomIn,
      '=': zoomIn,
      '-': zoomOut,
      '0': fit,
      Enter: enter,
      ArrowLeft: () => this.follow('to', 'from'),
      ArrowRight: () => this.follow('from', 'to'),
      ArrowUp: () => this.slide(-1),
      ArrowDown: () => this.slide(1),
    });
    new ResizeObserver(() => this.frame()).observe(part('graph'));
  }

  show(graph: Graph, conditions: Conditions): void {
    this.conditions = conditions;
    this.graph = graph;
    if (this.selected !== '' && this.draw()) this.frame();
  }

  select(node: NodeId | undefined): void {
    this.selected = node ?? '';
    const hasMoved = this.draw();
    const box = this.layout.boxes.get(this.selected);
    if (hasMoved || (box && !this.viewport.shows(box))) this.frame();
  }

  light(nodes: ReadonlySet<NodeId>): void {
    if ([...nodes].join() === [...this.lit].join()) return;
    this.lit = nodes;
    this.draw();
    this.frame();
  }

  /** Draws the graph, and says whether it had to be laid out again. */
  private draw(): boolean {
    if (!this.graph) return false;
    const { length } = this.graph.nodes;
    const isLarge = length > MOST_NODES_DRAWN;
    const graph = isLarge && !this.showsAll ? neighbourhood(this.graph, this.selected, this.lit) : this.graph;
    part('scope').hidden = !isLarge;
    part('scope').textContent = this.showsAll ? 'Show related only' : `Show all ${figure(length)}`;

    const widths = graph.nodes.map((node) => widthOf(node, this.conditions.badgesOf(node)));
    const structure = JSON.stringify([graph.nodes.map(({ id, kind }) => [id, kind]), graph.edges]);
    const isOutgrown = graph.nodes.some(({ id }, at) => widths[at] > (this.layout.boxes.get(id)?.width ?? 0));
    const mustMove = structure !== this.structure || isOutgrown;
    if (mustMove) {
      this.structure = structure;
      this.layout = layOut(graph, widths);
      this.lines = this.layout.curves.map(({ path }) => svg('path', { class: 'edge', d: path }));
      this.shapes = new Map(graph.nodes.map((node, position) => [node.id, this.shapeOf(node, position)]));
      this.scene.replaceChildren(...this.lines, ...this.shapes.values());
    }
    for (const node of graph.nodes) this.describe(node);
    this.paint();
    return mustMove;
  }

  private describe(node: GraphNode): void {
    const shape = this.shapes.get(node.id) as SVGGElement;
    const badges = this.conditions.badgesOf(node);
    shape.classList.toggle('old', this.conditions.isOld(node.id));
    shape.classList.toggle(
      'faulty',
      badges.some(({ tone }) => tone === 'bad'),
    );
    shape.classList.toggle('materialised', node.hasRows && node.isMaterialised === true);
    shape.querySelector('title')?.replaceChildren(tooltip(node));
    fill(shape.querySelector('.caption') as Element, [
      svg('tspan', {}, caption(node)),
      ...badges.map(({ text, tone }) => svg('tspan', { class: `badge ${tone}` }, ` · ${text}`)),
    ]);
  }

  private frame(): void {
    const { whole, boxes } = this.layout;
    const lit = [...this.lit].flatMap((id) => boxes.get(id) ?? []);
    this.viewport.fit(whole);
    if (lit.length === 0) this.viewport.frame(whole, boxes.get(this.selected));
    else if (!lit.every((box) => this.viewport.shows(box)))
      this.viewport.frame(boxAround(lit), boxes.get(this.selected), LEAST_SCALE_WHEN_LIT);
  }

  private paint(): void {
    markChosen(this.canvas, this.shapes.get(this.selected));
    for (const [id, shape] of this.shapes) shape.classList.toggle('lit', this.lit.has(id));
    for (const [position, { from, to }] of this.layout.curves.entries()) {
      const { classList } = this.lines[position];
      classList.toggle('near', this.lit.size === 0 && (from === this.selected || to === this.selected));
      classList.toggle('lit', this.lit.has(from) && this.lit.has(to));
    }
  }

  private follow(near: 'from' | 'to', far: 'from' | 'to'): void {
    const ends = new Set(this.layout.curves.filter((edge) => edge[near] === this.selected).map((edge) => edge[far]));
    this.chooseNearest((id) => ends.has(id));
  }

  private slide(direction: number): void {
    this.chooseNearest((_, box, here) => Math.sign(box.y - here.y) === direction && box.x === here.x);
  }

  private chooseNearest(accepts: (id: NodeId, box: Box, here: Box) => boolean): void {
    const here = this.layout.boxes.get(this.selected);
    if (!here) return;
    const distance = (box: Box) => Math.hypot(box.x - here.x, box.y - here.y);
    const candidates = [...this.layout.boxes].filter(([id, box]) => accepts(id, box, here));
    const [nearest] = candidates.sort(([, a], [, b]) => distance(a) - distance(b));
    if (nearest) this.choose(nearest[0]);
  }

  private shapeOf(node: GraphNode, position: number): SVGGElement {
    const { x, y, width, height } = this.layout.boxes.get(node.id) as Box;
    const { tone } = KINDS[node.kind];
    const shape = svg(
      'g',
      {
        id: `node-${position}`,
        class: `node ${tone}`,
        role: 'option',
        'aria-selected': false,
        transform: `translate(${x - width / 2} ${y - height / 2})`,
      },
      svg('title'),
      svg('rect', {
        class: 'box',
        width,
        height,
        rx: node.kind === 'pathway' || node.kind === 'union' ? height / 2 : 6,
      }),
      svg('rect', { class: 'swatch', x: 11, y: 9, width: 8, height: 8, rx: 2 }),
      svg('text', { class: 'label', x: 25, y: 17.5 }, labelOf(node)),
      svg('text', { class: 'caption', x: 25, y: 32 }),
    );
    shape.addEventListener('click', () => this.choose(node.id));
    return shape;
  }
}

function labelOf({ name }: GraphNode): string {
  const half = LONGEST_LABEL / 2;
  return name.length > LONGEST_LABEL ? `${name.slice(0, half)}…${name.slice(1 - half)}` : name;
}

const ruler = new OffscreenCanvas(1, 1).getContext('2d') as OffscreenCanvasRenderingContext2D;
const { fontFamily } = getComputedStyle(document.body);

/** It leaves room for `old`, so that a failure does not move the nodes. */
function widthOf(node: GraphNode, badges: readonly Badge[]): number {
  const measure = (text: string, font: string) => {
    ruler.font = `${font} ${fontFamily}`;
    return ruler.measureText(text).width;
  };
  const marks = [...new Set(['old', ...badges.map(({ text }) => text)])].map((text) => ` · ${text}`).join('');
  const below = measure(caption(node), '11px') + measure(marks, '600 11px');
  return Math.ceil(Math.max(measure(labelOf(node), '600 13px'), below)) + 37;
}
