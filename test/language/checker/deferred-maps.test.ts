import { OrderedMap, Map as PersistentMap } from 'immutable';
import { expect, test } from 'vitest';
import { deferredMap, deferredOrderedMap } from '../../../src/language/checker/catalog/deferred-maps.ts';

const ENTRIES = new Map(Array.from({ length: 40 }, (_, i) => [`name ${(i * 7) % 40}`, i]));

test.each([
  ['a map', deferredMap, PersistentMap],
  ['an ordered map', deferredOrderedMap, OrderedMap],
])('%s that is deferred acts as one that is built', (_, defer, build) => {
  const [deferred, built] = [defer(ENTRIES), build(ENTRIES)];
  const uses = (map) => [
    [map.size, map.get('name 7'), map.get('other', -1), map.has('name 0'), map.has('other')],
    [[...map], [...map.keys()], [...map.values()], [...new Map(map)]],
    [[...map.set('other', 1)], [...map.delete('name 7')], [...map.filter((it) => it > 30)], map.size],
    [map.set('name 7', 1) === map, map.delete('other') === map, map.equals(built), built.equals(map)],
    [[...build().merge(map)], [...map.withMutations((it) => it.set('other', 1))], map.has('other')],
  ];
  expect(uses(deferred)).toEqual(uses(built));
});
