// Whatever a change needs is stored, so that it is built once:
//
//   - the indexes of a view's joins, and the order of the rows that a range limits: with the view, or when its tables
//     have grown to need them;
//   - a partial aggregate: by the first run in which a change to one side of a join visits over a thousand rows of the
//     other, and one more for each thousand that it has;
//   - the index that checks a reference: by the first run that deletes a row that could be referred to;
//   - what a recursion needs to find another way to a value: by the first run that takes a way from a value that has
//     others.
//
// An index that no view holds is kept up to date until it has cost about as much as building it: for 8 runs that change
// its table without using it, and one more for each thousand rows.

import { createHash } from 'node:crypto';
import { memoized } from '../../core/values/memoized.ts';
import type { Built } from '../../engine/circuit.ts';
import type { SampleRecord } from '../../engine/recorded-samples.ts';
import type { Image, Imaged, NamedImage } from '../../engine/state/image.ts';
import type { Parts } from '../../engine/state/parts.ts';
import { maskOf, Relation } from '../../engine/state/relation.ts';
import { Table } from '../../engine/state/table.ts';
import { nodesUnder, readByBlocks } from '../../plan/algebra/dependencies.ts';
import { nodeName } from '../../plan/algebra/name.ts';
import type { Node } from '../../plan/algebra/node.ts';
import { wholeRecursion } from '../../plan/algebra/recursion.ts';
import { pack, unpack } from './blob.ts';
import type { WarehouseFile } from './file.ts';
import { arraysOf, type Describe, type Images, type SavedImage } from './images.ts';

/** A digest of the engine's source, which the bundler supplies. */
declare const ENGINE_DIGEST: string | undefined;

/** The runtime's data decide what `upper` and `toZone` give, so they shape a view's state as the engine's code does. */
const RUNTIME_DATA = `${process.versions.unicode} ${process.versions.tz}`;
export const BUILD = `${typeof ENGINE_DIGEST === 'string' ? ENGINE_DIGEST : 'source'} ${RUNTIME_DATA}`;

/** Something derived from tables: a node, or the key and free rows of one table. */
export interface CacheEntry {
  /** Differs between builds of the engine, so that one never reads what another wrote. */
  readonly key: string;
  readonly tables: readonly number[];
}

/** The tables under an entry, the ids of the arrays of each of its images, and the build that wrote it. */
type Contents = readonly [
  tables: readonly number[],
  parts: readonly (readonly [string, readonly number[]])[],
  build: string,
];

const CONTENTS = 'contents';
/** The image of the entry itself. The others are of indexes. */
const STATE = 'state';
const SAMPLES = 'samples';

/** What can be derived again. Every entry fits its tables at the last checkpoint, which replaces or removes it. */
export class Cache {
  /** The entries that have been asked for, or with `isListedWhole` all of them. */
  private known = new Map<string, Contents>();
  private isListedWhole = true;
  /** The `version` that a relation had when it last equalled its entry, with the same row numbers. */
  private readonly savedAt = new WeakMap<Relation, number>();
  /** Each record that has been asked for, with its text as the file has it. */
  private readonly samples = new Map<string, { record: SampleRecord; saved: string }>();
  private readonly offers = new WeakMap<Relation, { entry: CacheEntry; fits: () => boolean; place: number }>();

  constructor(
    private readonly file: WarehouseFile,
    private readonly images: Images,
  ) {}

  /** The ids of all arrays that entries have. */
  get arrays(): number[] {
    return [...this.entries.values()].flatMap(([, parts]) => parts.flatMap(([, arrays]) => arrays));
  }

  /** The ids of the arrays of the entries that are not `kept`. */
  arraysBeyond(kept: ReadonlySet<string>): Set<number> {
    const others = [...this.entries].filter(([key]) => !kept.has(key));
    return new Set(others.flatMap(([, [, parts]]) => parts.flatMap(([, arrays]) => arrays)));
  }

  /** The images that could be restored. It uses no index of SQLite's, since a damaged one could hide some. */
  saved(): SavedImage[] {
    const { entries } = this;
    return this.file
      .rows<[string, string, Buffer]>('select key, part, data from cache')
      .filter(([key, part]) => entries.has(key) && this.isListed(key, part))
      .map(([key, part, data]) => unpack(`${key} ${part}`, data).value as SavedImage);
  }

  /** Starts from the file's entries. Each is read when it is first needed. */
  readEntries(): void {
    [this.known, this.isListedWhole] = [new Map(), false];
  }

  forgetEntries(): void {
    [this.known, this.isListedWhole] = [new Map(), true];
    this.samples.clear();
  }

  /** It asks the file too, since anybody may delete from the cache after the entries were read. */
  has({ key }: CacheEntry): boolean {
    const sql = 'select count(*) from cache where key = ? and part in (?, ?)';
    return !!this.contentsOf(key) && this.file.value(sql, key, CONTENTS, STATE) === 2;
  }

  ofTable(id: number): CacheEntry {
    return { key: digest(`table ${id}`), tables: [id] };
  }

  readonly ofNode = memoized((node: Node): CacheEntry => {
    if (node.kind === 'table') return this.ofTable(node.table.id);
    const recursion = node.kind === 'reached' && wholeRecursion(node);
    const inputs = recursion
      ? nodesUnder([recursion]).filter(({ kind }) => kind === 'table')
      : readByBlocks(node.blocks);
    const tables = new Set(inputs.flatMap((input) => this.ofNode(input).tables));
    return { key: digest(nodeName(node, (input) => this.ofNode(input).key)), tables: [...tables] };
  });

  samplesOf({ key }: CacheEntry): SampleRecord {
    let known = this.samples.get(key);
    if (!known) {
      const sql = 'select data from cache where key = ? and part = ?';
      const data = this.contentsOf(key) && this.file.value(sql, key, SAMPLES);
      const saved = data ? (unpack(`${key} ${SAMPLES}`, data).value as string) : '[]';
      known = { record: new Map(JSON.parse(saved)), saved };
      this.samples.set(key, known);
    }
    return known.record;
  }

  allSamples(): SampleRecord[] {
    return [...this.samples.values()].flatMap(({ record }) => (record.size > 0 ? record : []));
  }

  restoreNode(entry: CacheEntry, { parts }: Built): void {
    this.restore(entry, (image) => imageOfParts(image, parts));
    this.remember(entry, parts);
    for (const relation of relationsIn(parts)) this.resumeIndexes(relation);
  }

  /** `hasChanged` says whether any table under the node differs from the last checkpoint. */
  saveNode(entry: CacheEntry, { parts }: Built, hasChanged: boolean): void {
    this.saveSamples(entry);
    const relations = relationsIn(parts);
    const isSaved = (relation: Relation, i: number) =>
      this.savedAt.get(relation) === relation.version &&
      lastingIndexes(relation).every(({ name }) => this.isListed(entry.key, indexPart(i, name)));
    // A partial aggregate follows the node's inputs, so one that is not in memory may be outdated while the rows are not.
    if (hasChanged) for (const relation of relations) this.savedAt.delete(relation);
    if (relations.every(isSaved) && this.has(entry)) return;
    this.save(entry, (image) => imageOfParts(image, parts), relations);
    this.remember(entry, parts);
  }

  /** Says whether the entry was there. */
  restore(entry: CacheEntry, describe: Describe, part = STATE): boolean {
    const { key } = entry;
    const data =
      this.isListed(key, part) && this.file.value('select data from cache where key = ? and part = ?', key, part);
    if (data) this.images.restore(unpack(`${key} ${part}`, data).value as SavedImage, describe);
    return Boolean(data);
  }

  /** Also saves the indexes of the relations. One that is not in memory stays for as long as it fits its relation. */
  save(entry: CacheEntry, describe: Describe, relations: readonly Relation[]): void {
    const { key, tables } = entry;
    const fitting = relations.flatMap((relation, i) => (this.offers.get(relation)?.fits() ? [indexPart(i, '')] : []));
    const former = this.contentsOf(key)?.[1] ?? [];
    const parts = new Map(former.filter(([name]) => fitting.some((prefix) => name.startsWith(prefix))));
    const savePart = (name: string, describePart: Describe) => {
      const saved = this.images.save(describePart);
      this.write(key, name, saved);
      parts.set(name, arraysOf(saved));
    };
    savePart(STATE, describe);
    for (const [i, relation] of relations.entries()) {
      if (!this.offers.get(relation)?.fits()) relation.ageIndexes();
      for (const index of lastingIndexes(relation)) savePart(indexPart(i, index.name), (image) => index.image(image));
    }
    for (const [name] of former) if (!parts.has(name)) this.file.remove('cache', 'key = ? and part = ?', key, name);
    const contents: Contents = [tables, [...parts], BUILD];
    this.write(key, CONTENTS, contents);
    this.known.set(key, contents);
  }

  /** Has the relation take its indexes from the entry, for as long as `fits` says that its rows are the entry's. */
  offerIndexes(entry: CacheEntry, relation: Relation, fits: () => boolean, place = 0): void {
    this.offers.set(relation, { entry, fits, place });
  }

  /** For a relation whose rows have just been restored: fills its indexes, and takes up the others that are stored. */
  resumeIndexes(relation: Relation): void {
    relation.refillIndexes();
    const offer = this.offers.get(relation);
    const prefix = indexPart(offer?.place ?? 0, '');
    for (const [name] of (offer && this.contentsOf(offer.entry.key)?.[1]) ?? [])
      if (name.startsWith(prefix)) relation.resumeIndex(name.slice(prefix.length));
  }

  restoreIndex(relation: Relation, index: NamedImage): boolean {
    const offer = this.offers.get(relation);
    if (!offer?.fits()) return false;
    return this.restore(offer.entry, (image) => index.image(image), indexPart(offer.place, index.name));
  }

  /** It also removes whatever belongs to no entry, and says whether anything went. */
  remove(isObsolete: (key: string, tables: readonly number[]) => boolean): boolean {
    for (const [key, [tables]] of this.entries) if (isObsolete(key, tables)) this.entries.delete(key);
    const gone = this.file.rows<[string]>('select distinct key from cache').filter(([key]) => !this.entries.has(key));
    for (const [key] of gone) this.file.remove('cache', 'key = ?', key);
    for (const key of this.samples.keys()) if (!this.entries.has(key)) this.samples.delete(key);
    return gone.length > 0;
  }

  private get entries(): Map<string, Contents> {
    if (this.isListedWhole) return this.known;
    for (const [key, data] of this.file.rows<[string, Buffer]>('select key, data from cache where part = ?', CONTENTS))
      if (!this.known.has(key)) this.take(key, data);
    this.isListedWhole = true;
    return this.known;
  }

  private contentsOf(key: string): Contents | undefined {
    if (this.isListedWhole || this.known.has(key)) return this.known.get(key);
    const data = this.file.value('select data from cache where key = ? and part = ?', key, CONTENTS);
    if (data) this.take(key, data);
    return this.known.get(key);
  }

  /** Those of other builds are left out, since their arrays may have any layout. So the next checkpoint removes them. */
  private take(key: string, data: unknown): void {
    const contents = unpack(`${key} ${CONTENTS}`, data).value as Contents;
    if (contents[2] === BUILD) this.known.set(key, contents);
  }

  private saveSamples({ key }: CacheEntry): void {
    const known = this.samples.get(key);
    const text = JSON.stringify([...(known?.record ?? [])]);
    if (!known || text === known.saved) return;
    this.write(key, SAMPLES, text);
    known.saved = text;
  }

  private remember(entry: CacheEntry, parts: Parts): void {
    for (const [i, relation] of relationsIn(parts).entries()) {
      this.savedAt.set(relation, relation.version);
      this.offerIndexes(entry, relation, () => this.savedAt.get(relation) === relation.version, i);
    }
  }

  private isListed(key: string, part: string): boolean {
    return this.contentsOf(key)?.[1].some(([name]) => name === part) ?? false;
  }

  private write(key: string, part: string, value: SavedImage | Contents | string): void {
    this.file.put('cache', { key, part }, pack(`${key} ${part}`, { value, arrays: [] }));
  }
}

function indexPart(place: number, name: string): string {
  return `index ${place} ${name}`;
}

/** An index on a column that the run has removed is in memory until the commit, but its keys must not be stored. */
function lastingIndexes(relation: Relation): NamedImage[] {
  const retired = relation instanceof Table ? maskOf(relation.layout.retired.map(({ id }) => id)) : 0;
  const companions = [...relation.companions].filter((companion) => companion.prepare());
  return [...relation.indexes, ...companions].filter(({ reads }) => (reads & retired) === 0);
}

/** No feed is ever saved, and every other part has an image. */
function imageOfParts(image: Image, parts: Parts): void {
  for (const part of Object.values(parts)) (part as Imaged).image(image);
}

function relationsIn(parts: Parts): Relation[] {
  return Object.values(parts).filter((part) => part instanceof Relation);
}

function digest(text: string): string {
  return createHash('sha256').update(`${BUILD} ${text}`).digest('base64url');
}
