// The memory in which a load keeps its vectors. It is that of the kernels' WebAssembly, where a process can have one.

/** More than this would bring on a collection, since V8 counts even the pages that are never touched. */
const SLAB_PAGES = 256;
const PAGE_BYTES = 2 ** 16;

interface Slab {
  readonly buffer: ArrayBuffer;
  readonly kernels: Record<string, (...numbers: number[]) => number> | null;
}

/** V8 reserves gigabytes of addresses for such a memory, which a host may not be able to spare. */
export const webAssembly = { isAllowed: () => true };

let binary: string | undefined;
let compiled: WebAssembly.Module | undefined;
/** Loads that follow one another share a slab, which is collected afterwards. */
let spare: WeakRef<Slab> | undefined;
let current: Slab | null = null;

export function withSlab(work: (buffer: ArrayBuffer) => void): void {
  const outer = current;
  const slab = spare?.deref() ?? newSlab();
  spare = undefined;
  current = slab;
  try {
    work(slab.buffer);
  } finally {
    spare = new WeakRef(slab);
    current = outer;
  }
}

function newSlab(): Slab {
  if (binary && typeof WebAssembly === 'object' && webAssembly.isAllowed()) {
    try {
      const memory = new WebAssembly.Memory({ initial: SLAB_PAGES, maximum: SLAB_PAGES });
      compiled ??= new WebAssembly.Module(Buffer.from(binary, 'base64'));
      const { exports } = new WebAssembly.Instance(compiled, { slab: { memory } });
      return { buffer: memory.buffer, kernels: exports as Slab['kernels'] };
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
  return { buffer: new ArrayBuffer(SLAB_PAGES * PAGE_BYTES), kernels: null };
}

/** The build adds a call of this to `kernels.ts`. */
export function useBinary(base64: string): void {
  binary = base64;
}

/** The build passes each kernel through this. A call whose arrays all lie in the slab then runs as WebAssembly. */
export function withCompiled(name: string, inScript: (...args: (number | Int32Array | Float64Array)[]) => unknown) {
  return (...args: Parameters<typeof inScript>) => {
    if (!current?.kernels) return inScript(...args);
    const numbers: number[] = [];
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      if (typeof arg === 'number') numbers.push(arg);
      else if (arg.buffer === current.buffer) numbers.push(arg.byteOffset, arg.length);
      else return inScript(...args);
    }
    return current.kernels[name](...numbers);
  };
}
