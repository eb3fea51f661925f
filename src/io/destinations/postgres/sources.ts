// Publishing to one of the warehouse's own sources would destroy it, or feed the view with itself.

import type { Source } from '../../../core/typed/schema.ts';
import type { Reader } from '../../../core/typed/statement.ts';
import { orNull } from '../../errors.ts';
import { isDatabase, locate } from '../../location.ts';
import { currentAccount } from '../../logs/postgres/connect/account.ts';
import { settingsOf } from '../../logs/postgres/connect/settings.ts';
import { type Place, placeNamed } from './names.ts';

/** The one that reads this table of the target, as far as their URLs tell. */
export function readerOf(place: Place, target: Source, readers: readonly Reader[], schema: string): Reader | undefined {
  return readers.find(({ source }) => {
    const { table } = source.options;
    if (table === undefined || orNull(() => placeNamed(table, schema).table) !== place.table) return false;
    return addressesOf(source).some((it) => addressesOf(target).includes(it));
  });
}

function addressesOf(source: Source): string[] {
  const settings = orNull(() => isDatabase(source) && settingsOf(locate(source), currentAccount()));
  if (!settings) return [];
  return settings.hosts.map(({ name, address, port, isSocket }) => {
    const isLocal = isSocket || ['localhost', '127.0.0.1', '::1'].includes(address || name);
    return JSON.stringify([isLocal ? '' : address || name, port, settings.startup.database]);
  });
}
