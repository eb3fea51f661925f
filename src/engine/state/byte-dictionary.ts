// A dictionary that also takes a text as the bytes of a file. Its young code then has only those bytes, which a checkpoint
// copies as they are. So a text that is only joined, grouped, sorted and stored never becomes a JavaScript string.
//
// One that is wanted as a value is decoded, and that string is kept as long as there is room for all such. Bytes and strings
// share one hash table, so `Bodø` has one code whether it came from a file or from a script.
import { invariant } from '../../core/values/invariant.ts';
import { reserveMemory } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import { ABSENT } from './dictionary.ts';
import type { State } from './state.ts';
import { StorableDictionary } from './storable-dictionary.ts';
import { TextSlabs } from './text-slabs.ts';
import { type TextPool, Utf8Text } from './utf8-text.ts';

/** What a string and its place in a run take beyond its characters. */
const STRING_BYTES = 24;

/** A hash table with fewer numbers than this stays in the processor's cache. */
const CACHED_SLOTS = 2 ** 16;

export interface TextRoom {
  /** Whether so many bytes of the heap may go to strings that could be decoded again. */
  mayCache(bytes: number): boolean;
  /** Throws a `Failure` unless so many bytes outside the heap may go to texts. */
  check(bytes: number): void;
}

export class ByteDictionary extends StorableDictionary {
  texts = new TextSlabs();
  /** The heap that strings have taken since those of `texts` were last dropped. */
  private decodedBytes = 0;
  /** Nothing reads this. Writing it keeps the compiler from dropping reads that only bring memory into the cache. */
  fetched = 0;
  private readonly held = new Utf8Text();
  private readonly other = new Utf8Text();

  constructor(private readonly room: TextRoom) {
    super();
  }

  override find(value: Value): number {
    if (typeof value === 'string' || !(value instanceof Utf8Text)) return super.find(value);
    return this.slots.at(this.locateBytes(value, value.hash()) + 1) || ABSENT;
  }

  override intern(value: Value): number {
    return typeof value !== 'string' && value instanceof Utf8Text ? this.internBytes(value) : super.intern(value);
  }

  /** Reads the memory that looking up these texts will need, in one tight loop, so that the cache misses overlap. */
  fetch({ texts, size }: TextPool): void {
    const { slots, shift } = this;
    const { flat } = slots;
    if (flat.length < CACHED_SLOTS) return;
    for (let i = 0; i < size; i++) texts[i].hash();
    let bits = 0;
    for (let i = 0; i < size; i++) bits ^= flat[(texts[i].hash() >>> shift) << 1];
    this.fetched = bits & 1;
  }

  override hasBytes(code: number): boolean {
    return this.texts.has(code);
  }

  override compare(a: number, b: number): number {
    const { texts } = this;
    if (!texts.has(a) || !texts.has(b)) return super.compare(a, b);
    return texts.read(a, this.held).compare(texts.read(b, this.other));
  }

  override standsFor(code: number, value: Value): boolean {
    return value instanceof Utf8Text ? this.isCodeOf(value, code) : super.standsFor(code, value);
  }

  override clear(): void {
    super.clear();
    this.dropTexts();
  }

  /** For when every code that has bytes can be decoded from the file instead. */
  dropTexts(): void {
    this.texts = new TextSlabs();
    this.decodedBytes = 0;
  }

  protected override bytesOfCode(code: number): number {
    return this.texts.has(code) ? 16 + this.texts.lengthOf(code) : super.bytesOfCode(code);
  }

  protected override decode(code: number): Value {
    const { texts } = this;
    if (!texts.has(code)) return super.decode(code);
    const bytes = STRING_BYTES + texts.lengthOf(code);
    if (!this.room.mayCache(this.decodedBytes + bytes)) {
      texts.forEach((other) => {
        if (this.peek(other) !== undefined) this.keep(other, undefined);
      });
      this.decodedBytes = 0;
    }
    this.decodedBytes += bytes;
    reserveMemory(bytes);
    return texts.read(code, this.held).toString();
  }

  protected override forget(code: number): void {
    const { texts } = this;
    if (texts.has(code)) {
      super.forget(code, texts.read(code, this.held).hash());
      texts.remove(code);
    } else super.forget(code);
  }

  private internBytes(text: Utf8Text): number {
    const hash = text.hash();
    const slot = this.locateBytes(text, hash);
    const known = this.slots.at(slot + 1);
    if (known !== 0) return known;
    if (!this.texts.fits(text.length)) {
      this.room.check(this.texts.heldBytes + text.length);
      this.texts.makeRoom(text.length);
    }
    const code = this.newCode();
    this.texts.add(code, text);
    this.enter(slot, hash, code);
    return code;
  }

  /** The slot of the text, or the empty one where it belongs. */
  private locateBytes(text: Utf8Text, hash: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    for (let slot = (hash >>> this.shift) << 1; ; slot = (slot + 2) & mask) {
      const code = slots.at(slot + 1);
      if (code === 0 || (slots.at(slot) === hash && this.isCodeOf(text, code))) return slot;
    }
  }

  private isCodeOf(text: Utf8Text, code: number): boolean {
    if (this.texts.has(code)) return text.compare(this.texts.read(code, this.held)) === 0;
    const value = this.value(code);
    return typeof value === 'string' && text.spells(value);
  }
}

/** The dictionary of a warehouse, as against that of a compiled module. */
export function warehouseDictionary({ dictionary }: State): ByteDictionary {
  invariant(dictionary instanceof ByteDictionary, "a warehouse's dictionary takes bytes");
  return dictionary;
}
