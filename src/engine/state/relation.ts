import { invariant } from '../../core/values/invariant.ts';
import { checkMemory } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import { type CellKind, Column } from './column.ts';
import { FreeRows } from './free-rows.ts';
import { type ComputedKey, HashIndex } from './hash-index.ts';
import type { Image, Imaged, NamedImage } from './image.ts';
import { Numbers, PAGE_LENGTH } from './numbers.ts';
import { Router } from './router.ts';
import type { State } from './state.ts';

/** A change mask says what changed in a row: a bit for each column id modulo this, and one more for the row's weight. */
export const COLUMN_BITS = 29;
export const WEIGHT_BIT = 1 << COLUMN_BITS;
export const EVERYTHING = (WEIGHT_BIT << 1) - 1;

/** Passing over this many free rows costs less than giving them back. */
const ROOM_WHILE_EMPTY = 256;
/** Up to this many listeners, testing each is quicker than using a `Router`. */
const FEW_LISTENERS = 3;
/** However small a stored index is, it outlasts this many checkpoints without a use. */
const IDLE_CHECKPOINTS = 8;

export function columnBit(column: number): number {
  return 1 << (column % COLUMN_BITS);
}

/** A listener has no result for a row whose cell is not from `low` to `high`, unless that stands for a bigint. */
export interface CellRange {
  readonly column: Column;
  readonly low: number;
  readonly high: number;
}

/**
 * Passes on every result that involves `row`, times `sign`. A row changes between a call with -1 and a call with +1,
 * and is in the indexes during both. So a listener never needs the old and the new state at once.
 *
 * Take a view that joins orders with customers, and a customer who moves from north to south. Called with -1, the
 * listener on customers finds her orders and takes back their rows for north. Then her row changes. Called with +1, it
 * runs the same loop, and gives their rows for south. This is the counting algorithm for views, one row at a time.
 */
export interface Listener {
  /** It is not called for changes outside this mask. */
  readonly reads: number;
  /** It need not be called for a row that fails one of these. */
  readonly ranges: readonly CellRange[];
  readonly run: (row: number, sign: number) => void;
  /** It reads other rows of the same relation, so it must not find one of which it has yet to hear. */
  readonly isSelfJoin?: boolean;
}

/** A part of an index key: a column's id, or an expression of the row. */
export type KeyPart = number | { readonly kind: CellKind; readonly compute: (row: number) => Value };

/** An index that its relation only keeps up to date. It hears of a row while that is in the hash indexes. */
export interface RowIndex {
  readonly reads: number;
  add(row: number): void;
  remove(row: number): void;
  /** It must stop following the relation, whose rows are about to change unannounced. */
  clear(): void;
  bytes(): number;
}

/** A structure that is built only once it pays, and that a stored warehouse keeps beside a relation as it does an index. */
export interface Companion extends NamedImage {
  /** The change mask of the relation's columns that it holds. */
  readonly reads: number;
  /** Comes before a checkpoint. It builds what would spare the next process a walk, and says whether there is an image. */
  prepare(): boolean;
}

/**
 * Rows with weights, in columns. Every table, view and operator state is one. A row's number is its identity, from 1;
 * a row of weight 0 is not part of the contents.
 */
export class Relation implements Imaged {
  declare columns: readonly Column[];
  /** The id of each column. Plans, change masks and the names of indexes go by ids, which outlast a table's evolution. */
  ids: readonly number[];
  readonly byId: Column[] = [];
  readonly weights = new Numbers();
  /** Row numbers are below this. */
  end = 1;
  size = 0;
  /** On the key columns, if there are any. Unlike the other indexes, it may hold rows of weight 0. */
  readonly primary: HashIndex | null;
  readonly indexes: HashIndex[] = [];
  readonly companions = new Set<Companion>();
  readonly listeners: Listener[] = [];
  /** The names of indexes that are worth keeping, once something has needed them. */
  readonly lasting = new Set<string>();
  /** Goes up whenever rows change. */
  version = 0;
  /** Nothing reads this. Writing it keeps the compiler from dropping reads that only bring memory into the cache. */
  fetched = 0;
  /** The columns, the weights, and whatever else has a number for each row. */
  readonly perRow: Numbers[];
  /** Fills an empty index from that of a relation which this one was copied from, if one fits the rows as they are, and says whether it did. */
  recall: ((index: HashIndex) => boolean) | null = null;
  protected capacity = 0;
  declare private codedColumns: readonly Column[];
  /** The change mask of every column that a listener or an index reads, or once did. */
  watched = 0;
  private readonly unused = new FreeRows();
  private router: Router | null = null;
  /** It is replaced and never changed, so that an index can leave in the middle of a change. */
  followers: readonly RowIndex[] = [];

  constructor(
    readonly state: State,
    kinds: readonly CellKind[],
    key: readonly number[] | null,
    ids: readonly number[] = [...kinds.keys()],
  ) {
    this.setColumns(kinds.map((kind) => new Column(kind, state.dictionary)));
    this.perRow = [...this.columns, this.weights];
    this.ids = ids;
    for (const [i, id] of ids.entries()) this.byId[id] = this.columns[i];
    const keyIds = key?.map((i) => ids[i]);
    this.primary = keyIds ? this.newIndex('key', keyIds, maskOf(keyIds), true) : null;
    this.grow(8);
  }

  /** Makes `numbers` grow with the relation. */
  attach(numbers: Numbers): Numbers {
    numbers.resize(this.capacity);
    this.perRow.push(numbers);
    return numbers;
  }

  /** Lets go of a column that is no longer among `columns`, and of the indexes on it. */
  discard(id: number): void {
    const column = this.byId[id];
    this.clearFollowers();
    for (const index of this.indexes.filter(({ columns }) => columns.includes(column))) {
      this.indexes.splice(this.indexes.indexOf(index), 1);
      this.lasting.delete(index.name);
      index.clear();
    }
    this.perRow.splice(this.perRow.indexOf(column), 1);
    column.clear();
    delete this.byId[id];
  }

  reserve(rows: number): void {
    const needed = this.end + rows - this.unused.size;
    if (needed <= this.capacity) return;
    this.grow(Math.max(needed + (needed >> 4), grown(this.capacity)));
  }

  /** The index of that name, built now if nobody uses it yet. */
  useIndex(name: string, parts: readonly KeyPart[], reads: number): HashIndex {
    let index = this.indexes.find((existing) => existing.name === name);
    if (!index) {
      index = this.newIndex(name, parts, reads, false);
      this.fill(index);
      this.indexes.push(index);
    }
    index.users++;
    index.idleness = 0;
    return index;
  }

  useIndexOn(columns: readonly number[]): HashIndex {
    const ids = columns.map((i) => this.ids[i]);
    // An index on no columns must still hear of rows that come and go.
    return this.useIndex(ids.join(), ids, maskOf(ids) || WEIGHT_BIT);
  }

  releaseIndex(index: HashIndex): void {
    invariant(index.users > 0, 'an index is released no more often than it is used');
    if (--index.users === 0 && !index.isStored && !this.lasting.has(index.name)) this.dropIndex(index);
  }

  /** Takes up the stored index of that name, if it is on plain columns, so that it hears of changes before it is used. */
  resumeIndex(name: string): void {
    const ids = columnsNamedBy(name);
    if (!ids || this.indexes.some((index) => index.name === name)) return;
    const index = this.newIndex(name, ids, maskOf(ids) || WEIGHT_BIT, false);
    if (this.state.restoreIndex(this, index)) this.indexes.push(index);
  }

  /** Counts a checkpoint at which rows have changed. An unused index goes when it has cost as many pages as a new one. */
  ageIndexes(): void {
    for (const index of [...this.indexes]) {
      index.idleness = index.users > 0 || this.lasting.has(index.name) ? 0 : index.idleness + 1;
      if (index.idleness > IDLE_CHECKPOINTS + this.size / PAGE_LENGTH) this.dropIndex(index);
    }
  }

  /** Gives a function that takes the listener off again. */
  listen(listener: Listener): () => void {
    this.listeners.push(listener);
    this.watched |= listener.reads;
    this.router = null;
    return () => {
      this.listeners.splice(this.listeners.indexOf(listener), 1);
      this.router = null;
    };
  }

  /** Gives a function that takes the index off again. */
  follow(index: RowIndex): () => void {
    this.followers = [...this.followers, index];
    return () => {
      this.followers = this.followers.filter((other) => other !== index);
    };
  }

  values(row: number): Value[] {
    return this.columns.map((column) => column.get(row));
  }

  *rows(): Generator<number> {
    for (let row = 1; row < this.end; row++) if (this.weights.at(row) !== 0) yield row;
  }

  /** The other indexes are left out, since they come and go with their users. */
  image(image: Image): void {
    this.imageOfRows(image);
    this.imageOfDerived(image);
  }

  /** `numbers` is for a table, whose stored format has its weights and its columns in a fixed order. */
  imageOfRows(image: Image, numbers: readonly Numbers[] = this.perRow): void {
    for (const array of numbers) image.array(array);
    [this.end, this.size] = image.value([this.end, this.size]);
    this.grow(this.weights.length);
  }

  /** What `recount` and `reindex` would derive from the rows. */
  imageOfDerived(image: Image): void {
    this.unused.image(image);
    this.primary?.image(image);
  }

  bytes(): number {
    let bytes = this.primary?.bytes() ?? 0;
    for (const numbers of this.perRow) bytes += numbers.bytes();
    return Math.round([...this.indexes, ...this.followers].reduce((sum, index) => sum + index.bytes(), bytes));
  }

  /** Forgets every row, telling nobody, and gives back their memory. */
  clear(): void {
    this.clearFollowers();
    for (const column of this.columns) column.clear();
    for (const index of [this.primary, ...this.indexes]) index?.clear();
    this.grow(0);
    this.grow(8);
    this.end = 1;
    this.size = 0;
    this.unused.clear();
  }

  /** Makes row numbers below `end` exist, for a caller that fills them itself and then calls `recount`. */
  extendTo(end: number): void {
    if (end > this.capacity) this.grow(end + (end >> 4));
    this.end = Math.max(this.end, end);
  }

  /** Finds the size and the free rows from the weights. */
  recount(): void {
    const { all } = this.weights;
    this.unused.clear();
    this.size = this.end - 1;
    for (let row = all.lastIndexOf(0, this.end - 1); row > 0; row = all.lastIndexOf(0, row - 1)) {
      this.unused.add(row);
      this.size--;
    }
  }

  /** As `recount`, if only these rows have changed since the free ones were known. It reads no other row's weight. */
  recountRows(rows: ReadonlySet<number>): void {
    this.unused.exclude(rows);
    for (const row of rows) if (this.weights.at(row) === 0) this.unused.add(row);
  }

  /**
   * Fills a new relation with the rows of `other`, whose key is in the same columns, and calls no listener. `origins`
   * gives for each column here its position in `other`, if it has one.
   */
  copyRows(other: Relation, origins: readonly (number | undefined)[]): void {
    invariant(this.size === 0, 'rows are copied only into an empty relation');
    this.clearFollowers();
    for (const [i, origin] of origins.entries()) if (origin !== undefined) this.columns[i].copy(other.columns[origin]);
    this.weights.copy(other.weights);
    this.grow(other.capacity);
    this.end = other.end;
    this.size = other.size;
    this.unused.copy(other.unused);
    this.primary?.copy(other.primary as HashIndex);
    for (const index of this.indexes) this.fill(index);
  }

  reindex(): void {
    this.primary?.clear();
    if (this.primary) this.state.fillIndex(this.primary, this.weights.all, this.end, this.size);
    this.refillIndexes();
  }

  /** As `reindex`, but it leaves the primary index as it is. */
  refillIndexes(): void {
    this.clearFollowers();
    for (const index of this.indexes) {
      index.clear();
      this.fill(index);
    }
    for (const companion of this.companions) this.state.restoreIndex(this, companion);
  }

  /** A scan passes the places of former rows too. So a relation that is usually empty gives them back, once it is settled. */
  shrinkIfEmpty(): void {
    if (this.end > ROOM_WHILE_EMPTY && this.size === 0 && !this.primary?.size) this.shorten(1);
  }

  /** Gives back the room from `end` on, where no row has a weight. The indexes keep theirs. */
  protected shorten(end: number): void {
    this.end = this.capacity = end;
    this.recount();
    this.grow(Math.max(end, 8));
  }

  /** While there is room at the end, free rows are not used again until there are enough to lie close together. */
  protected allocate(): number {
    return this.unused.take(this.end < this.capacity ? this.end >> 5 : 1) || this.allocateAtEnd();
  }

  protected allocateAtEnd(): number {
    // Undoing or deleting these rows will list their numbers as free, when nothing may fail. So check for room now.
    if ((this.end & 0xffff) === 0) checkMemory('state', 12 * this.end);
    if (this.end === this.capacity) this.grow(grown(this.end));
    return this.end++;
  }

  free(row: number): void {
    this.vacate(row);
    this.unused.add(row);
  }

  protected freeAll(rows: Int32Array): void {
    for (const column of this.columns)
      if (column.backing || column.mayHoldCodes() || column.dictionary.isStored)
        for (let i = 0; i < rows.length; i++) column.vacate(rows[i]);
    this.unused.addAll(rows);
  }

  /** Whether a listener or an index, other than the primary one, must hear of changes. */
  protected get isFollowed(): boolean {
    return this.listeners.length + this.indexes.length + this.followers.length > 0;
  }

  protected setColumns(columns: readonly Column[]): void {
    this.columns = columns;
    this.codedColumns = columns.filter(({ kind }) => kind === 'coded');
  }

  protected vacate(row: number): void {
    const { hasBigints, isStored } = this.state.dictionary;
    const columns = hasBigints || isStored ? this.columns : this.codedColumns;
    for (let i = 0; i < columns.length; i++) columns[i].vacate(row);
  }

  protected notify(row: number, sign: number, changed: number): void {
    const { listeners } = this;
    if (listeners.length > FEW_LISTENERS) this.route(row, sign, changed);
    else for (let i = 0; i < listeners.length; i++) if (listeners[i].reads & changed) listeners[i].run(row, sign);
  }

  protected link(row: number, changed: number): void {
    const { indexes, followers } = this;
    for (let i = 0; i < indexes.length; i++) if (indexes[i].reads & changed) indexes[i].add(row);
    for (let i = 0; i < followers.length; i++) if (followers[i].reads & changed) followers[i].add(row);
  }

  protected unlink(row: number, changed: number): void {
    const { indexes, followers } = this;
    for (let i = 0; i < followers.length; i++) if (followers[i].reads & changed) followers[i].remove(row);
    for (let i = 0; i < indexes.length; i++) if (indexes[i].reads & changed) indexes[i].remove(row);
  }

  private route(row: number, sign: number, changed: number): void {
    this.router ??= new Router(this.listeners);
    this.router.notify(row, sign, changed);
  }

  private dropIndex(index: HashIndex): void {
    if (!this.indexes.includes(index)) return;
    this.indexes.splice(this.indexes.indexOf(index), 1);
    index.clear();
  }

  private clearFollowers(): void {
    for (const index of this.followers) index.clear();
  }

  private fill(index: HashIndex): void {
    if (this.recall?.(index) || this.state.restoreIndex(this, index)) return;
    index.reserve(this.capacity);
    this.state.fillIndex(index, this.weights.all, this.end, this.size);
  }

  protected grow(capacity: number): void {
    for (const numbers of this.perRow) if (numbers.length !== capacity) numbers.resize(capacity);
    for (const index of this.indexes) index.reserve(capacity);
    this.capacity = capacity;
  }

  private newIndex(name: string, parts: readonly KeyPart[], reads: number, unique: boolean): HashIndex {
    if (!unique) this.watched |= reads;
    const computed: ComputedKey[] = [];
    const columns = parts.map((part) => {
      if (typeof part === 'number') return this.byId[part];
      const column = new Column(part.kind, this.state.dictionary);
      computed.push({ column, compute: part.compute });
      return column;
    });
    return new HashIndex(name, columns, reads, unique, computed);
  }
}

/** Growing copies every column, and the copies that it leaves bring on collections. So it goes by large steps while room is cheap. */
function grown(capacity: number): number {
  return capacity + (capacity < 2 ** 19 ? capacity : capacity >> 1);
}

/** For a relation that has no stored indexes of its own: as `image`, with the indexes on plain columns. */
export function imageWithIndexes(relation: Relation, image: Image): void {
  const names = image.value(relation.indexes.map(({ name }) => name).filter(columnsNamedBy));
  const indexes = names.map((name) => relation.useIndexOn(columnsNamedBy(name) as number[]));
  relation.image(image);
  for (const index of indexes) {
    index.image(image);
    relation.releaseIndex(index);
  }
}

/** The ids in the name of an index on plain columns, or null for any other name. */
function columnsNamedBy(name: string): number[] | null {
  return /^[\d,]*$/.test(name) ? (name.match(/\d+/g) ?? []).map(Number) : null;
}

export function maskOf(columns: Iterable<number>): number {
  let mask = 0;
  for (const column of columns) mask |= columnBit(column);
  return mask;
}
