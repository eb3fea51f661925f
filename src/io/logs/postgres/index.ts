import { once } from 'node:events';
import type { Source } from '../../../core/typed/schema.ts';
import type { ChangeLog, LogOptions } from '../log.ts';
import { columnMarkOf, reportHeirs } from './marks.ts';
import type { Mark } from './position.ts';
import { SlotLog } from './slot-log.ts';
import { SnapshotReader } from './snapshot.ts';

export { compareCatalog } from './comparison.ts';
export { describePostgresSchema, describePostgresTable } from './describe.ts';

export function postgresLog(source: Source, options: LogOptions): ChangeLog {
  return options.durable ? new SlotLog(source, options) : snapshotLog(source, options);
}

/** The log for a run in memory. It has only snapshots, and makes nothing at the source to commit or undo. */
function snapshotLog(source: Source, { report }: LogOptions): ChangeLog {
  return {
    hasChanges: false,
    async snapshot(tables, former) {
      const formers = (former?.marks ?? []) as readonly Mark[];
      const snapshotReader = await SnapshotReader.begin(source, tables, formers);
      for (const binding of snapshotReader.bindings)
        reportHeirs(
          binding,
          formers.find(({ table }) => table === binding.table.id),
          report,
        );
      // The marks are what tells a renamed table or column from a dropped one at the next poll.
      const marks = snapshotReader.bindings.map((binding) => columnMarkOf(binding, {}));
      return {
        position: { marks },
        read: (requests) => snapshotReader.read(requests),
        close: () => snapshotReader.connection.close(),
      };
    },
    read: async (_, position) => ({ position, isBehind: false }),
    async waitForChanges(signal) {
      if (!signal.aborted) await once(signal, 'abort');
    },
  };
}
