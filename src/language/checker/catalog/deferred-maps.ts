// A persistent map takes far longer to build than a native one, and most runs only read what a stored warehouse has
// restored. So such a map answers from a native one, and is built when a method first needs more than that.

import { OrderedMap, Map as PersistentMap } from 'immutable';

/** The entries must not change afterwards. */
export function deferredMap<K extends string | null, V>(entries: ReadonlyMap<K, V>): PersistentMap<K, V> {
  return new Proxy({ entries, isOrdered: false }, HANDLER) as unknown as PersistentMap<K, V>;
}

export function deferredOrderedMap<K extends string, V>(entries: ReadonlyMap<K, V>): OrderedMap<K, V> {
  return new Proxy({ entries, isOrdered: true }, HANDLER) as unknown as OrderedMap<K, V>;
}

interface Deferred {
  readonly entries: ReadonlyMap<unknown, unknown>;
  readonly isOrdered: boolean;
  built?: PersistentMap<unknown, unknown>;
}

function builtOf(deferred: Deferred): PersistentMap<unknown, unknown> {
  deferred.built ??= deferred.isOrdered ? OrderedMap(deferred.entries) : PersistentMap(deferred.entries);
  return deferred.built;
}

const HANDLER: ProxyHandler<Deferred> = {
  get(deferred, member, self) {
    const { entries } = deferred;
    switch (member) {
      case 'get':
        return (key: unknown, otherwise: unknown) => (entries.has(key) ? entries.get(key) : otherwise);
      case 'has':
        return (key: unknown) => entries.has(key);
      case 'size':
        return entries.size;
      case 'keys':
      case 'values':
      case 'entries':
      case Symbol.iterator:
        // Without an order of its own, a map must still give the one that it has once it is built.
        if (deferred.isOrdered) return () => entries[member as 'entries']();
    }
    const built = builtOf(deferred);
    const found = Reflect.get(built, member);
    if (typeof found !== 'function' || member === 'constructor') return found;
    return (...args: unknown[]) => {
      // Callers tell by identity that an update has changed nothing.
      const result = found.apply(built, args);
      return result === built ? self : result;
    };
  },
  getPrototypeOf: ({ isOrdered }) => (isOrdered ? OrderedMap : PersistentMap).prototype,
};
