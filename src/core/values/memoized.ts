/** Remembers each result for as long as its argument lives. The mark lets a compiled module drop an unused one. */
/* @__NO_SIDE_EFFECTS__ */
export function memoized<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const known = new WeakMap<Key, Result>();
  return (key) => {
    const result = known.get(key);
    return result ?? (known.set(key, compute(key)).get(key) as Result);
  };
}

/** Remembers the results for up to `capacity` texts, and then starts again. */
export function memoizedByText<Result>(capacity: number, compute: (text: string) => Result): (text: string) => Result {
  const known = new Map<string, Result>();
  return (text) => {
    let result = known.get(text);
    if (result === undefined) {
      result = compute(text);
      if (known.size === capacity) known.clear();
      known.set(text, result);
    }
    return result;
  };
}
