// All that generated code may call.

export { sortBag } from '../core/values/collections.ts';
export { hashValue, mixCell } from '../core/values/hash.ts';
export { push, tick, turns } from '../core/values/limits.ts';
export * from '../core/values/loops.ts';
export * from '../core/values/primitives.ts';
export { ForestLoad } from './state/batch.ts';
export { bigCode } from './state/column.ts';
export { Extreme } from './state/extreme.ts';
export { Feed } from './state/feed.ts';
export { Groups, StoredBag } from './state/groups.ts';
export {
  Collect,
  Count,
  DecimalSum,
  ExactSum,
  Exists,
  First,
  FloatSums,
  Middles,
  SharedMiddles,
} from './state/measures.ts';
export { Numbers } from './state/numbers.ts';
export { Found, useOrdering } from './state/ordering.ts';
export { RangeJoin } from './state/range-join.ts';
export { Reached } from './state/reached.ts';
export { scanRows, scanWithin, totalWeight } from './state/scan.ts';
export { Top } from './state/top.ts';
export { Window } from './state/window.ts';
