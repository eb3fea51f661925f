// Views that all have rows `(n, m)` of small numbers, so that any may read any other. An edit changes a part or two, and with so
// few values the rows that it brings often meet those that it takes away.
import type { Random } from '../../../property/generator/random.ts';

type Pick = (random: Random, input: () => string) => string;

export const smallNumber = (random: Random) => random.between(0, 5);

/** A further generator `y`, or none. */
const partner: Pick = (random, input) =>
  random.weighted([
    [6, 'let y = x'],
    [2, `y <- ${input()}; y.n = x.m`],
    [1, `y <- ${input()}; y.n = ${smallNumber(random)}`],
    [1, `z <- orNull [z | z <- ${input()}; z.n = x.m]; let y = z ?? (n: 0, m: 1)`],
    [1, `y <- take 1 [z | z <- ${input()}; z.n <= x.n; order by z.n desc, z.m]`],
  ]);

const condition: Pick = (random, input) => {
  const [field, k] = [random.pick(['x.n', 'x.m', 'y.m']), smallNumber(random)];
  return random.weighted([
    [14, 'true'],
    [6, `${field} ${random.pick(['=', '!=', '>', '<='])} ${k}`],
    [2, `${field} mod 2 = ${k % 2}`],
    [1, `member [${k}, ${smallNumber(random)}] ${field}`],
    [1, `${field} = ${k} or x.m > 3`],
    [1, `empty [z | z <- ${input()}; z.n = ${field}; z.m > ${k}]`],
    [1, `member ${input()}.m ${field}`],
    [1, `${field} + ${k} > avg ${input()}.m`],
  ]);
};

const value: Pick = (random, input) => {
  const k = smallNumber(random);
  return random.weighted([
    [8, random.pick(['x.n', 'x.m', 'y.m'])],
    [2, `${k}`],
    [2, `(x.n + ${k}) mod 3`],
    [1, `sum ${input()}.m mod 6`],
    [1, `sum [z.m | z <- ${input()}; z.n = x.n; z.m > ${k}]`],
    [1, `size [z | z <- ${input()}; z.n < x.n]`],
  ]);
};

/** A function of the rows, or of the groups that `n` and `m` give. */
const shape: Pick = (random, input) => {
  const k = smallNumber(random);
  const measure = random.pick(['sum', 'sum', 'size', 'max', 'min', 'count', 'lambda s. size (distinct s)']);
  const steps = `expand (lambda i. [z.m mod 6 | z <- ${input()}; z.n = i]) [${k}]`;
  return random.weighted([
    [5, 'rows'],
    [6, `[(n, m: (${measure}) r.m ?? 0) | r <- rows; group by r.n]`],
    [1, `[(n, m: sum r.m + size r) | r <- rows; group by r.n; size r > ${k % 3}]`],
    [1, '[(n: size rows, m: max rows.m ?? 0)]'],
    [2, 'distinct rows'],
    [1, `take ${k} (sort rows)`],
    [1, `[s | r <- rows; group by g = r.n; s <- take ${k % 3} (sort r)]`],
    [1, '[(w.row.n, m: sum w.upto.m) | w <- windows (sort rows)]'],
    [2, `rows ${random.pick(['++', '--'])} [z | z <- ${input()}; z.n > ${k}]`],
    [1, `[(n: i, m: sum rows.m) | i <- ${steps}]`],
  ]);
};

const PARTS: readonly Pick[] = [(_, input) => input(), partner, condition, condition, value, value, shape];

export class Layer {
  private constructor(
    readonly name: string,
    private readonly inputs: readonly string[],
    private readonly parts: readonly string[],
  ) {}

  static drawn(random: Random, name: string, inputs: readonly string[]): Layer {
    const parts = PARTS.map((part) => part(random, () => random.pick(inputs)));
    return new Layer(name, inputs, parts);
  }

  edited(random: Random): Layer {
    const { name, inputs, parts } = this;
    const other = Layer.drawn(random, name, inputs);
    const chosen = random.several(1, 2, () => random.between(0, parts.length - 1));
    const mixed = parts.map((part, i) => {
      if (!chosen.includes(i)) return part;
      const renumbered = part.replace(/(?<!mod )\b\d\b/, `${smallNumber(random)}`);
      return renumbered !== part && random.chance(0.5) ? renumbered : other.parts[i];
    });
    return new Layer(name, inputs, mixed);
  }

  get statement(): string {
    const [input, partner, first, second, n, m, shape] = this.parts;
    const rows = `[(n: ${n}, m: ${m}) | x <- ${input}; ${partner}; ${first}; ${second}]`;
    return `view ${this.name} = let rows = ${rows} in ${shape};`;
  }
}
