// SQLite's write-ahead log is coordinated through shared memory, which two machines do not share. So on a network disk,
// a process on a second machine would read torn commits, or damage the file.

import fs from 'node:fs';
import { dirname } from 'node:path';
import { orNull } from '../../io/errors.ts';
import { FileProblem } from './errors.ts';

/** By the numbers that Linux gives them in `statfs`. */
const NETWORK_SYSTEMS = new Map([
  [0x6969, 'NFS'],
  [0x517b, 'SMB'],
  [0xff534d42, 'SMB'],
  [0xfe534d42, 'SMB'],
  [0x00c36400, 'CephFS'],
  [0x5346414f, 'AFS'],
  [0x6b414653, 'AFS'],
]);

/** Refuses to write a warehouse there, unless the user promises that no other machine opens it. */
export function refuseNetworkDisk(path: string): void {
  if (process.platform !== 'linux' || process.env.IQL_ONE_MACHINE === '1') return;
  const found = orNull(() => fs.statfsSync(fs.existsSync(path) ? path : dirname(path)));
  const system = found && NETWORK_SYSTEMS.get(found.type >>> 0);
  if (!system) return;
  throw new FileProblem(
    'network-disk',
    `cannot be written: it is on a network disk (${system}), where a second machine could damage it`,
    'keep it on a local disk; or, if only one machine at a time ever opens it, set IQL_ONE_MACHINE=1',
  );
}
