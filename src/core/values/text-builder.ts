import { MAX_TEXT_LENGTH, reserveMemory, reserveText } from './limits.ts';

const PIECES_PER_CHUNK = 4096;

/** Puts a text together within the limit on its length. Pieces are joined early, since each takes more room than its text. */
export class TextBuilder {
  private chunks = '';
  private pieces: string[] = [];
  private length = 0;

  add(piece: string): void {
    this.length += piece.length;
    if (this.length > MAX_TEXT_LENGTH) reserveText(this.length);
    reserveMemory(piece.length + 1);
    if (this.pieces.push(piece) < PIECES_PER_CHUNK) return;
    this.chunks = this.text();
    this.pieces = [];
  }

  text(): string {
    return this.chunks + this.pieces.join('');
  }
}
