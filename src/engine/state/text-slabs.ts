import { reserveMemory } from '../../core/values/limits.ts';
import { Utf8Text, wordsOf } from './utf8-text.ts';

/** Each slab is as large as those before it together, within these limits. A longer text has one of its own. */
export const SLAB_BYTES = { least: 4096, most: 2 ** 20 };

const BLOCK_BITS = 10;
const IN_BLOCK = (1 << BLOCK_BITS) - 1;
/** A code's place is three numbers: its slab, which is 0 if it has no bytes, and where they start and end. */
const PLACE = 3;

interface Slab {
  readonly bytes: Buffer;
  readonly words: DataView;
  /** How many texts are in it. */
  count: number;
}

/**
 * The UTF-8 of some dictionary codes, outside the heap. Texts are laid end to end in slabs. A slab goes with its last
 * text, and all are packed anew when more than half of their room is waste.
 */
export class TextSlabs {
  /** The size of all the slabs. */
  heldBytes = 0;
  private liveBytes = 0;
  private slabs: (Slab | null)[] = [null];
  /** How much of the last slab is taken. */
  private filled = 0;
  /** The places of consecutive codes. */
  private blocks: (Int32Array | undefined)[] = [];
  private blockCount = 0;

  has(code: number): boolean {
    const block = this.blocks[code >> BLOCK_BITS];
    return block !== undefined && block[PLACE * (code & IN_BLOCK)] !== 0;
  }

  /** Moves `text` to the bytes of a code that has some. */
  read(code: number, text: Utf8Text): Utf8Text {
    const block = this.blocks[code >> BLOCK_BITS] as Int32Array;
    const at = PLACE * (code & IN_BLOCK);
    const { bytes, words } = this.slabs[block[at]] as Slab;
    return text.moveTo(bytes, block[at + 1], block[at + 2], words);
  }

  lengthOf(code: number): number {
    return this.part(code, 2) - this.part(code, 1);
  }

  /**
   * The bytes of a code that has some, and of those after it and below `end` whose bytes follow straight on. The length of
   * each is added to `lengths`.
   */
  stretch(code: number, end: number, lengths: number[]): Buffer {
    const block = this.blocks[code >> BLOCK_BITS] as Int32Array;
    let at = PLACE * (code & IN_BLOCK);
    const limit = Math.min(at + PLACE * (end - code), block.length);
    const [slab, start] = [block[at], block[at + 1]];
    let reached = start;
    for (; at < limit && block[at] === slab && block[at + 1] === reached; at += PLACE) {
      lengths.push(block[at + 2] - reached);
      reached = block[at + 2];
    }
    return (this.slabs[slab] as Slab).bytes.subarray(start, reached);
  }

  fits(length: number): boolean {
    const last = this.slabs[this.slabs.length - 1];
    return last !== null && this.filled + length <= last.bytes.length;
  }

  /** Comes before a text that does not fit is added. If there is no memory, it fails with every text in place. */
  makeRoom(length: number): void {
    // Packing looks at every place, which must not cost more than the waste that it ends.
    if (this.heldBytes > 2 * this.liveBytes + SLAB_BYTES.most + (this.blockCount << BLOCK_BITS)) this.pack();
    this.open(length);
  }

  add(code: number, text: Utf8Text): void {
    const block = this.blocks[code >> BLOCK_BITS] ?? this.newBlock(code >> BLOCK_BITS);
    const at = PLACE * (code & IN_BLOCK);
    const last = this.slabs.length - 1;
    const slab = this.slabs[last] as Slab;
    text.copyTo(slab.bytes, slab.words, this.filled);
    slab.count++;
    block[at] = last;
    block[at + 1] = this.filled;
    this.filled += text.length;
    block[at + 2] = this.filled;
    this.liveBytes += text.length;
  }

  remove(code: number): void {
    const position = this.part(code, 0);
    const slab = this.slabs[position] as Slab;
    this.liveBytes -= this.lengthOf(code);
    (this.blocks[code >> BLOCK_BITS] as Int32Array)[PLACE * (code & IN_BLOCK)] = 0;
    if (--slab.count > 0) return;
    // The last slab stays, or a text that comes and goes would have a new one each time.
    if (position === this.slabs.length - 1 && slab.bytes.length <= SLAB_BYTES.most) this.filled = 0;
    else this.dropIfEmpty(position);
  }

  forEach(visit: (code: number) => void): void {
    this.blocks.forEach((block, i) => {
      for (let at = 0; block && at <= IN_BLOCK; at++) if (block[PLACE * at] !== 0) visit((i << BLOCK_BITS) + at);
    });
  }

  private part(code: number, part: number): number {
    return this.blocks[code >> BLOCK_BITS]?.[PLACE * (code & IN_BLOCK) + part] ?? 0;
  }

  private newBlock(index: number): Int32Array {
    const block = new Int32Array(PLACE << BLOCK_BITS);
    while (this.blocks.length < index) this.blocks.push(undefined);
    this.blocks[index] = block;
    this.blockCount++;
    return block;
  }

  private open(length: number): void {
    if (this.fits(length)) return;
    const size = Math.max(length, Math.min(Math.max(this.heldBytes, SLAB_BYTES.least), SLAB_BYTES.most));
    reserveMemory(Math.min(size, SLAB_BYTES.most), 'state');
    const bytes = Buffer.allocUnsafeSlow(size);
    this.append({ bytes, words: wordsOf(bytes), count: 0 });
    this.heldBytes += size;
  }

  private append(slab: Slab | null): void {
    this.dropIfEmpty(this.slabs.length - 1);
    this.slabs.push(slab);
    this.filled = 0;
  }

  private dropIfEmpty(position: number): void {
    const slab = this.slabs[position];
    if (slab?.count !== 0) return;
    this.heldBytes -= slab.bytes.length;
    this.slabs[position] = null;
  }

  private pack(): void {
    const text = new Utf8Text();
    this.append(null);
    this.forEach((code) => {
      this.open(this.read(code, text).length);
      this.remove(code);
      this.add(code, text);
    });
  }
}
