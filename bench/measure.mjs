// One measurement, printed as a line of JSON: node --expose-gc bench/measure.mjs ENGINE VIEW [ORDERS] [WORKLOAD]
import { setTimeout } from 'node:timers/promises';
import { Digest, expectedDigest } from './digest.mjs';
import { oneGroup } from './workloads/one-group.mjs';
import { shop } from './workloads/shop.mjs';

const WORKLOADS = {
  uniform: (size) => shop(size, 1),
  // The busiest of the 50,000 customers owns a quarter of the orders.
  skewed: (size) => shop(size, 8),
  'losing-top': (size) => oneGroup(size, 'top'),
  'losing-median': (size) => oneGroup(size, 'median'),
};

const [engine, view, size = 1_000_000, workloadName = 'uniform'] = process.argv.slice(2);
const { start } = await import(`./engines/${engine}.mjs`);
const workload = WORKLOADS[workloadName](Number(size));
const digest = new Digest();
const subject = await start(view, digest);

/** The pause lets the memory of dead typed arrays be given back. */
async function bytes() {
  gc();
  await setTimeout(50);
  gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers + (subject.bytesOutsideHeap?.() ?? 0);
}

function timed(work) {
  const from = performance.now();
  work();
  return performance.now() - from;
}

let made = 0;
function changesPerSecond(batch, budgetMs) {
  let [count, ms] = [0, 0];
  while (ms < budgetMs && count < workload.changesPerTrial) {
    const batches = Array.from({ length: Math.ceil(200 / batch) }, () =>
      Array.from({ length: batch }, () => workload.change(made++)),
    );
    ms += timed(() => {
      for (const changes of batches) subject.apply(changes);
    });
    count += batches.length * batch;
  }
  return (count / ms) * 1000;
}

const before = await bytes();
const figures = { loadMs: timed(() => subject.load(workload.tables)) };
figures.bytesPerOrder = ((await bytes()) - before) / size;

// In a batch, a group would have to find its new top or median only once for hundreds of losses.
const isBatchable = !workloadName.startsWith('losing');
changesPerSecond(isBatchable ? 1000 : 1, 200);
if (isBatchable) figures.batched = changesPerSecond(1000, 700);
figures.single = changesPerSecond(1, 400);

subject.finish?.();
const right = digest.equals(expectedDigest(view, workload));
const rounded = Object.entries(figures).map(([name, figure]) => [name, Math.round(figure)]);
console.log(JSON.stringify({ ...Object.fromEntries(rounded), right }));
process.exitCode = right ? 0 : 1;
