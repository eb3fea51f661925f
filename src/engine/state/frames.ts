import { tick } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import { type Arena, HEADER } from './arena.ts';
import { Cursor } from './cursor.ts';
import type { Forest } from './forest.ts';
import type { Image, Imaged } from './image.ts';
import { Collect, Count, DecimalSum, ExactSum, Exists, FloatSums, Middles, SharedMiddles } from './measures.ts';
import { Numbers } from './numbers.ts';
import { Relation } from './relation.ts';
import { Best, FRAME, NodeSummaries, passes, type Summary, Total } from './summaries.ts';
import type { Unit } from './unit.ts';

/** A measure as plans have it, whose `inputs` and `filter` are parts of a forest's entries. */
export interface FrameMeasure {
  readonly kind: 'count' | 'exists' | 'sumExact' | 'sumDecimal' | 'sumFloat' | 'first' | 'middles' | 'collect';
  readonly inputs: readonly number[];
  readonly descending: readonly boolean[];
  readonly filter: number | null;
  readonly fraction?: string;
}

/** Reading a frame from the summaries of nodes costs about as much as sliding over this many elements. */
const LONGEST_SLIDE = 48;

/** A measure that needs all the entries of the frame, in an order of its own. Nodes have no summary of it. */
class Held {
  constructor(
    private readonly arena: Arena,
    readonly entries: Middles | Collect,
    private readonly measure: FrameMeasure,
  ) {}

  /** Whether these are the entries that the other measure needs too. */
  serves({ kind, inputs, filter }: FrameMeasure): boolean {
    const own = this.measure;
    return kind === 'middles' && own.kind === kind && own.inputs[0] === inputs[0] && own.filter === filter;
  }

  add(place: number, slot: number, weight: number): void {
    const { arena, entries } = this;
    const { inputs, filter } = this.measure;
    if (!passes(arena, slot, filter)) return;
    for (let i = 0; i < inputs.length; i++) {
      entries.entry[i] = arena.valueAt(slot, inputs[i]);
      if (arena.kinds[inputs[i]] === 'coded') entries.codes[i] = arena.at(slot + inputs[i]);
    }
    entries.add(place, weight);
  }

  read(place: number, results: Value[], at: number): number {
    return this.entries.read(place, results, at);
  }
}

/**
 * Gives measures of a frame: the elements of one group of a forest from one rank up to another.
 *
 * A frame is a few whole nodes, whose summaries are kept, and the ends of two leaves, so it takes logarithmic time
 * however wide it is. A frame close to the last one is reached by sliding, which adds and takes out only the difference.
 * Middles and collections have no summaries, so they always slide.
 */
export class Frames implements Imaged {
  private readonly arena: Arena;
  private readonly places: Relation;
  private readonly measures: readonly (Total | Best | Held)[];
  /** One for each measure that was asked for. Some read the entries of another, and are not among `measures`. */
  private readonly readers: readonly Pick<Held, 'read'>[];
  private readonly summaries: readonly Summary[];
  private readonly bests: readonly Best[];
  private readonly held: readonly Held[];
  private readonly nodes: NodeSummaries;
  /** One for each end of the frame. */
  private readonly lower: Cursor;
  private readonly upper: Cursor;
  /** The frame that the measures hold, and the version of the forest that it is from. */
  private group = -1;
  private from = 0;
  private to = 0;
  private version = -1;
  /** Whether the best entry of some measure has slid out of the frame. */
  private hasLostBest = false;

  constructor(
    unit: Unit,
    private readonly forest: Forest,
    measures: readonly FrameMeasure[],
  ) {
    this.arena = forest.arena;
    this.places = new Relation(unit.state, [], null);
    const own: (Total | Best | Held)[] = [];
    this.readers = measures.map((measure) => {
      const keeper = own.find((it): it is Held => it instanceof Held && it.serves(measure));
      if (keeper) return new SharedMiddles(() => keeper.entries as Middles, measure.fraction as string);
      return own[own.push(newMeasure(unit, this.arena, this.places, measure)) - 1];
    });
    this.measures = own;
    this.summaries = this.measures.filter((measure): measure is Total | Best => !(measure instanceof Held));
    this.bests = this.measures.filter((measure) => measure instanceof Best);
    this.held = this.measures.filter((measure) => measure instanceof Held);
    this.nodes = new NodeSummaries(forest, this.places, this.summaries);
    this.lower = new Cursor(forest);
    this.upper = new Cursor(forest);
  }

  /** Writes the results for the ranks from `first` up to `end`, from position `at`. Gives the position after them. */
  read(group: number, first: number, end: number, results: Value[], at: number): number {
    const { forest, readers } = this;
    const size = forest.sizeOf(group);
    const from = Math.min(Math.max(first, 0), size);
    const to = Math.min(Math.max(end, from), size);
    const isKnown = group === this.group && this.version === forest.version;
    const distance = isKnown ? Math.abs(from - this.from) + Math.abs(to - this.to) : Number.POSITIVE_INFINITY;
    this.group = group;
    this.version = -1;
    if (distance <= to - from && (distance <= LONGEST_SLIDE || this.held.length > 0)) this.slide(from, to);
    else {
      this.summarise(this.summaries, from, to);
      for (const { entries } of this.held) entries.clear();
      if (this.held.length > 0) this.pass(this.held, this.upper, from, to, 1);
    }
    this.from = from;
    this.to = to;
    this.version = forest.version;
    let next = at;
    for (let i = 0; i < readers.length; i++) next = readers[i].read(FRAME, results, next);
    return next;
  }

  image(image: Image): void {
    this.nodes.image(image);
  }

  bytes(): number {
    const own = this.measures.map((measure) =>
      measure instanceof Held ? measure.entries : measure instanceof Total ? measure.totals : null,
    );
    return own.reduce((sum, part) => sum + (part && 'bytes' in part ? part.bytes() : 0), this.places.bytes());
  }

  /** The frame grows before it shrinks, so that nothing is taken out that is not in it. */
  private slide(from: number, to: number): void {
    const { measures, lower, upper } = this;
    this.hasLostBest = false;
    if (to > this.to) this.pass(measures, upper, this.to, to, 1);
    if (from < this.from) this.pass(measures, lower, from, this.from, 1);
    if (from > this.from) this.pass(measures, lower, this.from, from, -1);
    if (to < this.to) this.pass(measures, upper, to, this.to, -1);
    if (this.hasLostBest) this.summarise(this.bests, from, to);
  }

  /** Adds the elements of these ranks to the measures, or takes them out. */
  private pass(measures: Frames['measures'], cursor: Cursor, from: number, to: number, sign: number): void {
    for (let rank = from; rank < to; ) {
      tick();
      cursor.seek(this.group, rank);
      const copies = Math.min(cursor.rank + cursor.weight, to) - rank;
      for (let i = 0; i < measures.length; i++) {
        const measure = measures[i];
        if (sign > 0 || !(measure instanceof Best)) measure.add(FRAME, cursor.slot, sign * copies);
        else if (measure.slots.at(FRAME) === cursor.slot) this.hasLostBest = true;
      }
      rank += copies;
    }
  }

  private summarise(summaries: readonly Summary[], from: number, to: number): void {
    for (let i = 0; i < summaries.length; i++) summaries[i].reset(FRAME);
    if (from < to && summaries.length > 0) this.cover(summaries, this.forest.rootOf(this.group), from, to);
  }

  /** Adds the node's elements from `from` up to `to`, which count from its first. */
  private cover(summaries: readonly Summary[], node: number, from: number, to: number): void {
    const { arena } = this;
    const data = arena.cellsOf(node);
    const { base, width } = arena;
    const stride = arena.strideOf(node);
    const end = arena.endOf(node) - base;
    let slot = node + HEADER - base;
    let rank = 0;
    for (; rank + data[slot + width] <= from; slot += stride) rank += data[slot + width];
    while (slot < end && rank < to) {
      const weight = data[slot + width];
      const isWhole = rank >= from && rank + weight <= to;
      if (stride === width + 1 && isWhole) {
        const start = slot;
        for (; slot < end && rank + data[slot + width] <= to; slot += stride) rank += data[slot + width];
        for (let i = 0; i < summaries.length; i++) summaries[i].addRun(FRAME, base + start, base + slot);
        continue;
      }
      if (stride === width + 1) {
        const copies = Math.min(rank + weight, to) - Math.max(rank, from);
        for (let i = 0; i < summaries.length; i++) summaries[i].add(FRAME, base + slot, copies);
      } else if (isWhole) {
        const place = this.nodes.placeOf(arena.childAt(base + slot));
        for (let i = 0; i < summaries.length; i++) summaries[i].merge(FRAME, place);
      } else this.cover(summaries, arena.childAt(base + slot), from - rank, to - rank);
      rank += weight;
      slot += stride;
    }
  }
}

function newMeasure(unit: Unit, arena: Arena, places: Relation, measure: FrameMeasure): Total | Best | Held {
  const { kind, inputs, descending, filter } = measure;
  const kinds = inputs.map((part) => arena.kinds[part]);
  const total = (totals: Total['totals']) => new Total(arena, totals, inputs[0], filter);
  switch (kind) {
    case 'count':
    case 'exists':
      return total(new (kind === 'count' ? Count : Exists)(places.attach(new Numbers())));
    case 'sumExact':
      return total(new ExactSum(places));
    case 'sumDecimal':
      return total(new DecimalSum(places));
    case 'sumFloat':
      return total(new FloatSums(places));
    case 'first':
      return new Best(arena, places, inputs, descending, filter);
    case 'middles':
      return new Held(arena, new Middles(unit, kinds, descending, measure.fraction as string), measure);
    case 'collect':
      return new Held(arena, new Collect(unit, kinds, descending), measure);
  }
}
