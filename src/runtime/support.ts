// All that generated code may call.
export { sortBag } from './collections.ts';
export { mix } from './hash.ts';
export { push, tick } from './limits.ts';
export * from './loops.ts';
export * from './primitives.ts';
export { bigCode, Numbers } from './state/column.ts';
export { Feed } from './state/feed.ts';
export { Groups, StoredBag } from './state/groups.ts';
export { Collect, Count, DecimalSum, ExactSum, Exists, First, FloatSums, Middles } from './state/measures.ts';
export { nextWithin } from './state/search.ts';
export { Top } from './state/top.ts';
