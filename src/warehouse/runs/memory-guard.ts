import { existsSync, readFileSync } from 'node:fs';
import { type MemoryUse, setMemoryCheck } from '../../core/values/limits.ts';
import { webAssembly } from '../../engine/vectors/slab.ts';
import { MORE_FROM_SYSTEM, outOfMemory } from '../failures.ts';
import { heapLimit, heapStatistics } from '../tables/memory.ts';

/**
 * Shares of the heap. Above `collect`, garbage is collected, and if more than `refuse` remains the statement fails.
 * V8 gives up above 80%. State is refused sooner than work, so that a full warehouse can still be queried and emptied.
 */
const SHARES: Record<MemoryUse, { readonly collect: number; readonly refuse: number }> = {
  state: { collect: 0.76, refuse: 0.7 },
  work: { collect: 0.85, refuse: 0.79 },
};
/** The same for the address space, as megabytes that are left: V8 aborts if it is refused a page. */
const MARGINS: typeof SHARES = {
  state: { collect: 128, refuse: 160 },
  work: { collect: 48, refuse: 64 },
};
const MEGABYTE = 2 ** 20;
const MORE_HEAP = 'give Node more with NODE_OPTIONS=--max-old-space-size=MB';

let addressLimit: number | undefined;
let collector: (() => void) | undefined;

/** Stops a statement while there is still room to undo it. */
export function guardMemory(): void {
  webAssembly.isAllowed = () => addressSpace() === Infinity;
  setMemoryCheck((use, bytes) => {
    checkHeap(use, bytes);
    checkAddressSpace(use, bytes);
  });
}

function checkHeap(use: MemoryUse, bytes: number): void {
  const { collect, refuse } = SHARES[use];
  if (heapStatistics().used_heap_size + bytes < collect * heapLimit()) return;
  collectGarbage();
  if (heapStatistics().used_heap_size + bytes > refuse * heapLimit()) throw outOfMemory(MORE_HEAP);
}

/** In bytes. */
export function addressSpace(): number {
  addressLimit ??= processFigure('limits', /^Max address space +(\d+)/m) || Infinity;
  return addressLimit;
}

function checkAddressSpace(use: MemoryUse, bytes: number): void {
  if (addressSpace() === Infinity) return;
  // An array that grows leaves its earlier copies behind for a while.
  const room = addressSpace() - 3 * bytes;
  const left = () => (room - 1024 * processFigure('status', /^VmSize:\s+(\d+)/m)) / MEGABYTE;
  if (left() > MARGINS[use].collect) return;
  // Dead typed arrays are given back in the background, which the second collection waits for.
  collectGarbage();
  collectGarbage();
  if (left() < MARGINS[use].refuse) throw outOfMemory(MORE_FROM_SYSTEM);
}

/** Reads a number from a file in Linux's `/proc/self`. It is 0 on other systems. */
function processFigure(name: string, pattern: RegExp): number {
  const file = `/proc/self/${name}`;
  return existsSync(file) ? Number(pattern.exec(readFileSync(file, 'utf8'))?.[1] ?? 0) : 0;
}

function collectGarbage(): void {
  // Node offers this only through a flag, which takes effect in contexts that are made while it is set.
  collector ??=
    globalThis.gc ??
    withFlag('--expose-gc', '--no-expose-gc', () => process.getBuiltinModule('node:vm').runInNewContext('gc'));
  // V8 would move young pages to the old generation whole. Their gaps count towards its limit, but not as used.
  withFlag('--no-page-promotion', '--page-promotion', collector as () => void);
}

function withFlag<T>(flag: string, opposite: string, work: () => T): T {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString(flag);
  try {
    return work();
  } finally {
    setFlagsFromString(opposite);
  }
}
