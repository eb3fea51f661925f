import { isLive } from '../../core/typed/schema.ts';
import { isDatabase } from '../../io/location.ts';
import type { Progress } from '../../io/readers/index.ts';
import type { CheckHost } from '../../language/checker/script.ts';
import { includedScript } from '../script-files.ts';
import { logKey } from '../sources/connections.ts';
import type { RunHost } from './run-host.ts';

/** What a run on the warehouse is checked with. */
export function checkHostOf(warehouse: RunHost, progress?: Progress): CheckHost {
  const { connections, files, statuses } = warehouse.database.sources;
  const { readings } = files;
  const isStored = warehouse.database.persistence !== null;
  const describeFiles: CheckHost['describeSource'] = (...request) =>
    readings.describe([...warehouse.catalog.declarations.tables.values()], request, progress);
  readings.startRun();
  return {
    include: includedScript,
    isDatabase,
    altersTables: true,
    isOutdated: (table) => readings.isOutdated(table),
    describeSource: async (...request) =>
      isLive({ source: request[0] })
        ? (await import('../../io/readers/index.ts')).describeSource(...request, progress)
        : describeFiles(...request),
    findLog: async (source) => (await import('../../io/files.ts')).findFiles(source),
    describeSchema: async (source, isRemote) => {
      const { describeSchema } = await import('../../io/readers/index.ts');
      return describeSchema(source, progress, { isStored, isRemote }, (file) => describeFiles(file, [], true));
    },
    compareCatalog: async (request) => {
      const { position } = connections.bookmarkOf(logKey(request.source), request.tables) ?? {};
      const { compareCatalog } = await import('../../io/logs/postgres/index.ts');
      return statuses.noting(request.tables, compareCatalog(request, position, isStored));
    },
  };
}
