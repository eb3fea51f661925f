// A batch of 50,000 rows or more that outweighs all that a view's tables and nodes hold suspends the view: it lets go
// of its nodes, and is loaded anew when the state next settles. Nodes that a feed or another view holds keep running,
// as do views of remote tables. A top that keeps running sorts what such a batch gives to its empty groups, and builds
// those whole before it publishes.

import { nodesUnder } from '../plan/algebra/dependencies.ts';
import type { Node } from '../plan/algebra/node.ts';
import type { Network } from './network.ts';
import { tuning } from './state/build-threshold.ts';
import { Relation } from './state/relation.ts';

/** A changed row goes only to the listeners whose filters it passes, whereas each of their nodes would load by a scan. */
const MOST_FILTERING_LISTENERS = 8;

/**
 * Whether these running nodes are better loaded anew than told of `rows` new rows in `table`. A load builds each index
 * and tree whole, and orders its joins by the data. It reads all that is there, so the batch must outweigh that.
 */
export function isBetterReloaded(network: Network, nodes: readonly Node[], table: Relation, rows: number): boolean {
  const storages = new Set(nodesUnder(nodes).map((node) => network.storageOf(node)));
  if (!storages.has(table)) return false;
  let held = 0;
  for (const relation of storages) {
    if (!(relation instanceof Relation)) continue;
    if (relation.listeners.filter(({ ranges }) => ranges.length > 0).length > MOST_FILTERING_LISTENERS) return false;
    held += relation.size;
  }
  return rows >= tuning.batchShare * held;
}
