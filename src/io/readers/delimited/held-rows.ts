import type { Value } from '../../../core/values/value.ts';
import type { TextPool } from '../../../engine/state/utf8-text.ts';
import type { Recorder } from '../pieces/recorder.ts';

const HELD_ROWS = 32;

/**
 * Plain rows that have been read and not yet passed on. Looking up a new text in a large dictionary waits for memory, and
 * a table that hears of many texts together waits for them all at once.
 */
export class HeldRows {
  /** The values of the row that is being read. */
  values: Value[];
  private readonly rows: Value[][];
  private readonly lines: number[] = [];
  private count = 0;

  /** The rows' undecoded texts are among `texts`. */
  constructor(
    width: number,
    private readonly texts: TextPool,
    private readonly recorder: Recorder | undefined,
    private readonly emit: (values: Value[], line: number) => void,
  ) {
    this.rows = [new Array(width).fill(null)];
    this.values = this.rows[0];
  }

  /** Takes the row in `values`. */
  add(line: number): void {
    const { rows } = this;
    this.lines[this.count++] = line;
    if (this.count === HELD_ROWS) this.flush();
    else if (this.count === rows.length) rows.push(rows[0].map(() => null));
    this.values = rows[this.count];
  }

  /** It must come before the bytes of the texts change. */
  flush(): void {
    const { rows, lines, count, texts } = this;
    this.count = 0;
    this.values = rows[0];
    this.recorder?.expect(texts);
    for (let i = 0; i < count; i++) this.emit(rows[i], lines[i]);
    texts.size = 0;
  }
}
