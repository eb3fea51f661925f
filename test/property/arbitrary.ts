import fc from 'fast-check';
import { program } from './generator/programs.ts';
import { Random } from './generator/random.ts';
import type { Program } from './generator/statement.ts';
import { smallerPrograms } from './shrink.ts';

export interface Sample {
  readonly program: Program;
  /** Only a program straight from the generator is sure to be well typed. */
  readonly isShrunk: boolean;
}

/** The context of a value is the position, among its parent's candidates, of the cut that made it. */
export class Programs extends fc.Arbitrary<Sample> {
  constructor(private readonly draw = program) {
    super();
  }

  generate(source: fc.Random): fc.Value<Sample> {
    return new fc.Value({ program: this.draw(new Random(source)), isShrunk: false }, 0);
  }

  canShrinkWithoutContext(_value: unknown): _value is Sample {
    return false;
  }

  /** Goes on from the last cut that worked, since those before it have just been tried, and comes back to them last. */
  shrink(sample: Sample, position: number): fc.Stream<fc.Value<Sample>> {
    const candidates = [...smallerPrograms(sample.program)].map(
      (smaller, i) => new fc.Value({ program: smaller, isShrunk: true }, i),
    );
    return fc.Stream.of(...candidates.slice(position), ...candidates.slice(0, position));
  }
}
