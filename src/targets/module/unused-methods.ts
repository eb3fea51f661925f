// A bundler drops unused functions, but no methods, and the state's classes have many that only storage, adaptation or
// `explain` calls. So a method stays only if its class does, and its name occurs in code that stays. This goes by names
// alone: the runtime must not put the name of a method together from pieces.

/** A top-level statement or a method. Names of properties and methods begin with a dot, and those of variables do not. */
export interface Part {
  /** It stays once all of these are mentioned. */
  readonly needs: readonly string[];
  readonly mentions: readonly string[];
  /** Where a method starts and ends in the code. */
  readonly span?: readonly [start: number, end: number];
}

/** `runtime.ts` as one file, with its parts in order. `scripts/runtime.mjs` makes it. */
export interface Runtime {
  readonly code: string;
  readonly parts: readonly Part[];
}

/** JavaScript itself calls these. */
const IMPLICIT = ['.toString', '.valueOf', '.toJSON', '.next', '.return', '.throw', '.then'];

/** The runtime's code, without the methods that `user` cannot reach. Any word of that text may be a name that it uses. */
export function withoutUnusedMethods({ code, parts }: Runtime, user: string): string {
  const mentioned = new Set(IMPLICIT);
  for (const word of new Set(user.match(/[\w$]+/g))) mentioned.add(word).add(`.${word}`);
  const unused = new Set(parts);
  for (let before = 0; unused.size !== before; ) {
    before = unused.size;
    for (const part of unused) {
      if (!part.needs.every((name) => mentioned.has(name))) continue;
      unused.delete(part);
      for (const name of part.mentions) mentioned.add(name);
    }
  }
  let [kept, position] = ['', 0];
  for (const { span } of unused) {
    if (!span) continue;
    kept += code.slice(position, span[0]);
    position = span[1];
  }
  return kept + code.slice(position);
}
