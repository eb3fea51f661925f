import { existsSync, statSync } from 'node:fs';
import { escapeControls } from '../../core/diagnostics/display.ts';
import { Failure } from '../../core/values/failure.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import { SUCCESS, tell } from '../output/report.ts';

export async function compact({ db, now }: { db: string; now?: TimeSource }): Promise<number> {
  if (!existsSync(db)) throw new Failure('missing-warehouse', `there is no warehouse ${db}`);
  const megabytes = () => `${(statSync(db).size / 1e6).toFixed(1)} MB`;
  const before = megabytes();
  const warehouse = await openWarehouse(db, { now });
  try {
    await warehouse.locks.compact();
  } finally {
    warehouse.close();
  }
  tell(`${escapeControls(db)} had ${before}, and now has ${megabytes()}`);
  return SUCCESS;
}
