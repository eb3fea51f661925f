// As with the health, anybody who can connect may see these.
import { getHeapStatistics } from 'node:v8';
import { Counter, Gauge, Registry } from 'prom-client';
import { counterOf } from '../../core/typed/tests.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import type { Health } from '../watch/health.ts';
import type { LiveWarehouse } from '../watch/live-warehouse.ts';

type Sample = readonly [labels: Record<string, string>, value: number | null];

export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;

  constructor(
    private readonly live: LiveWarehouse,
    private readonly health: Health,
    private readonly streams: { readonly count: number },
  ) {}

  async text(): Promise<string> {
    // Counts that cannot be had are left out, and the other metrics go on.
    const failures = await this.live.read(failuresIn).catch(() => []);
    const registry = new Registry();
    const registers = [registry];
    const gauge = (name: string, help: string, samples: number | readonly Sample[]) => {
      const all: readonly Sample[] = typeof samples === 'number' ? [[{}, samples]] : samples;
      const known = all.filter(([, value]) => value !== null);
      if (known.length === 0) return;
      const metric = new Gauge({ name, help, labelNames: Object.keys(known[0][0]), registers });
      for (const [labels, value] of known) metric.set(labels, value as number);
    };
    const { health } = this;
    const [sources, publications] = [health.sources(), health.publications()];
    gauge('iql_healthy', '1 while /health gives 200.', Number(health.problems().length === 0));
    for (const [kind, all] of [
      ['source', sources],
      ['publication', publications],
    ] as const) {
      const up = all.map(({ name, state }): Sample => [{ [kind]: name }, Number(state !== 'failing')]);
      gauge(`iql_${kind}_up`, `0 while the ${kind} fails.`, up);
      const states = all.map(({ name, state }): Sample => [{ [kind]: name, state }, 1]);
      gauge(`iql_${kind}_state`, `1 for the present state of the ${kind}.`, states);
    }
    const behind = sources.map((it): Sample => [{ source: it.name }, it.behindBytes]);
    gauge('iql_source_behind_bytes', 'What is still to be read of the source.', behind);
    const read = sources.map((it): Sample => [{ source: it.name }, it.lastRead && it.lastRead / 1000]);
    gauge('iql_source_last_read_timestamp_seconds', 'When the source was last read.', read);
    const written = publications.map(
      (it): Sample => [{ publication: it.name }, it.lastWritten && it.lastWritten / 1000],
    );
    gauge('iql_publication_last_written_timestamp_seconds', 'When rows of it were last written.', written);
    gauge('iql_test_failures', 'The offending rows of the test.', failures);
    const help = 'Commits that this process has made or taken in.';
    new Counter({ name: 'iql_commits_total', help, registers }).inc(this.live.commits);
    gauge('iql_streams', 'Open streams of changes.', this.streams.count);
    const heap = getHeapStatistics();
    gauge('process_resident_memory_bytes', 'The resident memory of the process.', process.memoryUsage.rss());
    gauge('nodejs_heap_size_used_bytes', 'The heap that is in use.', heap.used_heap_size);
    gauge('nodejs_heap_size_limit_bytes', 'The most that the heap may grow to.', heap.heap_size_limit);
    return registry.metrics();
  }
}

function failuresIn({ database }: Warehouse): Sample[] {
  const tests = [...database.declarations.views.values()].filter((it) => it.test && database.canAsk(counterOf(it)));
  return tests.map((test) => [{ test: test.name }, database.failuresOf(test)]);
}
