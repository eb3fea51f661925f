// Encodes a long run of pages with the help of a second thread, so that this one can spend its time on writing them.
//
// The pages go in rounds, through two shared trays. While this thread takes one round from its front, the helper has a copy
// of the next, and encodes it from its back. This thread encodes for itself until it meets the helper's pages, so it never
// waits, and nothing depends on the helper's being quick or even there.
import { type NumberArray, PAGE_LENGTH } from '../../engine/state/numbers.ts';
import { addressSpace } from '../runs/memory-guard.ts';
import { CODEC, encodePage, newEncoder } from './page-codec.ts';

const ROUND_PAGES = 64;
/** A shorter run than `leastPages` is not worth a thread. `pagesHelped` counts the pages that came from one. Tests use both. */
export const HELP = { leastPages: 512, pagesHelped: 0 };
/** The helper ends after so long without work. */
const IDLE_MS = 1000;
const MOST_PAGE_BYTES = CODEC.BODY_AT + 8 * PAGE_LENGTH;

/** The shared arrays of one round. Those that are not of pages have one number. */
interface Tray {
  /** The pages, as two views of the same bytes. */
  readonly narrow: Int32Array;
  readonly wide: Float64Array;
  /** 1 if the pages are wide, and then how many periods they may have, and those. */
  readonly settings: Int32Array;
  /**
   * The round's first mark, plus the number of its pages that the helper has not done. Marks are never given twice, so
   * a helper that is still busy with an earlier round cannot change it.
   */
  readonly mark: Int32Array;
  /** The mark of the first page that this thread has not taken. */
  readonly front: Int32Array;
  readonly bytes: Uint8Array;
  readonly lengths: Int32Array;
}

interface Desk {
  readonly trays: readonly Tray[];
  /** How many rounds have been laid out. */
  readonly rounds: Int32Array;
  readonly hasEnded: Int32Array;
}

let desk: Desk | undefined;

/** Visits the encoded pages of `numbers` from `first` up to `end`, in order. The bytes are valid only during the visit. */
export function encodePages(
  numbers: NumberArray,
  [first, end]: readonly [number, number],
  periods: readonly number[],
  visit: (page: number, bytes: Buffer) => void,
): void {
  const pagesAt = (at: number, count: number) => numbers.subarray(at * PAGE_LENGTH, (at + count) * PAGE_LENGTH);
  const wholeEnd = Math.min(end, Math.floor(numbers.length / PAGE_LENGTH));
  const helper = wholeEnd - first >= HELP.leastPages && openDesk();
  const offer = (at: number) =>
    helper && at + ROUND_PAGES <= wholeEnd ? layOut(helper, pagesAt(at, ROUND_PAGES), periods) : null;
  for (let at = first, next = offer(at); at < end; at += ROUND_PAGES) {
    const round = next;
    next = offer(at + ROUND_PAGES);
    for (let i = 0; i < ROUND_PAGES && at + i < end; i++)
      visit(at + i, round?.(i) ?? encodePage(pagesAt(at + i, 1), periods));
  }
}

/** Gives a function that takes the round's i-th page, and has its bytes if the helper has done it. */
function layOut({ trays, rounds }: Desk, pages: NumberArray, periods: readonly number[]): (i: number) => Buffer | null {
  const { narrow, wide, settings, mark, front, bytes, lengths } = trays[rounds[0] % trays.length];
  const firstMark = (rounds[0] + 1) * 2 * ROUND_PAGES;
  const isWide = pages instanceof Float64Array;
  // The tray has no work while it is being filled.
  Atomics.store(mark, 0, firstMark);
  Atomics.store(front, 0, firstMark);
  (isWide ? wide : narrow).set(pages);
  settings.set([Number(isWide), periods.length, ...periods]);
  Atomics.store(mark, 0, firstMark + ROUND_PAGES);
  Atomics.add(rounds, 0, 1);
  Atomics.notify(rounds, 0);
  return (i) => {
    Atomics.store(front, 0, firstMark + i + 1);
    if (firstMark + i < Atomics.load(mark, 0)) return null;
    HELP.pagesHelped++;
    return Buffer.from(bytes.buffer, i * MOST_PAGE_BYTES, lengths[i]);
  };
}

/** Null if there is no second core, or no thread to be had. */
function openDesk(): Desk | null {
  // A new desk starts its marks again, long before they could outgrow 31 bits.
  if (desk && !Atomics.load(desk.hasEnded, 0) && desk.rounds[0] < 2 ** 22) return desk;
  // V8 aborts the process if a thread is refused address space.
  if (process.getBuiltinModule('node:os').availableParallelism() < 2 || addressSpace() < Infinity) return null;
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  try {
    const fresh = { trays: [newTray(), newTray()], rounds: integers(1), hasEnded: integers(1) };
    const workerData = [fresh, CODEC, ROUND_PAGES, IDLE_MS];
    const options = { eval: true, execArgv: [], resourceLimits: { codeRangeSizeMb: 8 }, workerData };
    new Worker(`(${helpInThread})(${newEncoder})`, options).on('error', () => {}).unref();
    desk = fresh;
    return desk;
  } catch {
    return null;
  }
}

const integers = (length: number) => new Int32Array(new SharedArrayBuffer(4 * length));

function newTray(): Tray {
  const pages = new SharedArrayBuffer(8 * ROUND_PAGES * PAGE_LENGTH);
  return {
    narrow: new Int32Array(pages),
    wide: new Float64Array(pages),
    settings: integers(8),
    mark: integers(1),
    front: integers(1),
    bytes: new Uint8Array(new SharedArrayBuffer(ROUND_PAGES * MOST_PAGE_BYTES)),
    lengths: integers(ROUND_PAGES),
  };
}

/** The thread runs the text of this function, so it must name nothing else in this module. */
function helpInThread(makeEncoder: typeof newEncoder): void {
  const { workerData } = process.getBuiltinModule('node:worker_threads');
  const [{ trays, rounds, hasEnded }, codec, roundPages, idleMs] = workerData as [Desk, typeof CODEC, number, number];
  const encode = makeEncoder(codec);
  for (let round = 0; Atomics.wait(rounds, 0, round, idleMs) !== 'timed-out'; round++) {
    round = Math.max(round, Atomics.load(rounds, 0) - trays.length);
    const { narrow, wide, settings, mark, front, bytes, lengths } = trays[round % trays.length];
    for (let seen = Atomics.load(mark, 0); seen > Atomics.load(front, 0) && seen % (2 * roundPages) > 0; seen--) {
      const i = (seen % (2 * roundPages)) - 1;
      const page = (settings[0] ? wide : narrow).subarray(i * codec.PAGE_LENGTH, (i + 1) * codec.PAGE_LENGTH);
      const encoded = encode(page, [...settings.subarray(2, 2 + settings[1])]);
      bytes.set(encoded, i * (bytes.length / roundPages));
      lengths[i] = encoded.length;
      if (Atomics.compareExchange(mark, 0, seen, seen - 1) !== seen) break;
    }
  }
  Atomics.store(hasEnded, 0, 1);
}
