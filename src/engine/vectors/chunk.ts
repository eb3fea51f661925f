import type { Variable } from '../../plan/algebra/node.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import type { Scratch, Vector } from './scratch.ts';

/** The code between the kernels is never hot, so chunks are as long as the processor's cache allows. Tests lower it. */
export const CHUNKS = { length: 16_384 };

/** What a chunk may have a vector of. It has no `weights` while all are 1. */
type Subject = Variable | Scalar | 'weights' | 'groups';

/** Some bindings of a join. One that is selected from another takes over that one's vectors when they are first wanted. */
export class Chunk {
  readonly vectors = new Map<Subject, Vector>();

  constructor(
    readonly scratch: Scratch,
    readonly size: number,
    private readonly source: Chunk | null = null,
    private readonly places: Int32Array | null = null,
  ) {}

  get(subject: Subject): Vector | undefined {
    const own = this.vectors.get(subject);
    if (own || !this.source) return own;
    const inherited = this.source.get(subject);
    return inherited && this.set(subject, this.scratch.gather(inherited, this.places as Int32Array));
  }

  set<T extends Vector>(subject: Subject, vector: T): T {
    this.vectors.set(subject, vector);
    return vector;
  }

  /** The bindings at these places, which may repeat. */
  at(places: Int32Array): Chunk {
    return new Chunk(this.scratch, places.length, this, places);
  }

  /** As `at`, for places that ascend. */
  only(places: Int32Array): Chunk {
    return places.length === this.size ? this : this.at(places);
  }

  /** A copy with just these vectors. It never takes more scratch, so it can be read in a `during` that ends before it does. */
  fixed(subjects: readonly Subject[]): Chunk {
    const copy = new Chunk(this.scratch, this.size);
    for (const subject of subjects) {
      const vector = this.get(subject);
      if (vector) copy.set(subject, vector);
    }
    return copy;
  }
}
