import { hashValue, mix, mixBytes } from '../../core/values/hash.ts';
import type { Value } from '../../core/values/value.ts';

/** Above this length, a call into Node is quicker than a loop. */
const LONGEST_BY_LOOP = 160;

const NO_BYTES = new Uint8Array(0) as Buffer;

export function wordsOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** A text as a range of bytes, which must be valid UTF-8. One object is moved from text to text, so nobody may keep it. */
export class Utf8Text {
  private bytes = NO_BYTES;
  private words = wordsOf(NO_BYTES);
  private start = 0;
  length = 0;
  private isHashed = false;
  private knownHash = 0;

  moveTo(bytes: Buffer, start: number, end: number, words?: DataView): this {
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.words = words ?? wordsOf(bytes);
    }
    this.start = start;
    this.length = end - start;
    this.isHashed = false;
    return this;
  }

  /** Lets it stand for its string in a row that goes into a table. Only a `ByteDictionary` takes it; others need `toString` first. */
  asValue(): Value {
    return this as unknown as Value;
  }

  toString(): string {
    return this.bytes.toString('utf8', this.start, this.start + this.length);
  }

  /** What `hashValue` gives for the string. */
  hash(): number {
    if (!this.isHashed) this.knownHash = this.hashOfBytes();
    this.isHashed = true;
    return this.knownHash;
  }

  /** Only in ASCII are the bytes the string's units, so any other is decoded for this. */
  private hashOfBytes(): number {
    const { bytes, words, start, length } = this;
    const end = start + length;
    let hash = mix(0, length);
    let bits = 0;
    let at = start;
    for (; at + 4 <= end; at += 4) {
      const word = words.getInt32(at, true);
      bits |= word;
      hash = mixBytes(hash, word);
    }
    for (; at < end; at++) {
      bits |= bytes[at];
      hash = mix(hash, bytes[at]);
    }
    return (bits & 0x80808080) === 0 ? mix(hash, 0) : hashValue(this.toString());
  }

  spells(text: string): boolean {
    const { bytes, start, length } = this;
    if (text.length !== length || length > LONGEST_BY_LOOP) return text.length <= length && text === this.toString();
    for (let i = 0; i < length; i++)
      if (bytes[start + i] > 0x7f || bytes[start + i] !== text.charCodeAt(i)) return false;
    return true;
  }

  /** Has the sign that `compare` gives for the strings, since UTF-8 sorts as code points do. */
  compare(other: Utf8Text): number {
    const { bytes, words, start, length } = this;
    const shared = Math.min(length, other.length);
    let i = 0;
    while (i + 4 <= shared && words.getInt32(start + i, true) === other.words.getInt32(other.start + i, true)) i += 4;
    for (; i < shared; i++) {
      const order = bytes[start + i] - other.bytes[other.start + i];
      if (order !== 0) return order;
    }
    return length - other.length;
  }

  copyTo(target: Buffer, targetWords: DataView, at: number): void {
    const { bytes, words, start, length } = this;
    if (length > LONGEST_BY_LOOP) return void bytes.copy(target, at, start, start + length);
    let i = 0;
    for (; i + 4 <= length; i += 4) targetWords.setInt32(at + i, words.getInt32(start + i, true), true);
    for (; i < length; i++) target[at + i] = bytes[start + i];
  }
}

/** Gives each text an object of its own, until `size` is set to 0. */
export class TextPool {
  readonly texts: Utf8Text[] = [];
  size = 0;
  private bytes = NO_BYTES;
  private words = wordsOf(NO_BYTES);

  add(bytes: Buffer, start: number, end: number): Utf8Text {
    const { texts } = this;
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.words = wordsOf(bytes);
    }
    if (this.size === texts.length) texts.push(new Utf8Text());
    return texts[this.size++].moveTo(bytes, start, end, this.words);
  }
}

/** The row with a string for each `Utf8Text`. */
export function withStrings(row: readonly Value[]): Value[] {
  return row.map((value) => (value instanceof Utf8Text ? value.toString() : value));
}
