// One cluster serves all these tests, one after another.

import { withPostgres } from '../../support/postgres.ts';
import { catalogTests } from './catalog.ts';
import { changeTests } from './changes.ts';
import { crashTests } from './crashes.ts';
import { migrationTests } from './migrations.ts';
import { remoteTests } from './remote.ts';
import { rightTests } from './rights.ts';
import { schemaChangeTests } from './schema-changes.ts';
import { slotTests } from './slots.ts';
import { swapTests } from './swaps.ts';

const groups = [
  catalogTests,
  changeTests,
  schemaChangeTests,
  migrationTests,
  swapTests,
  slotTests,
  rightTests,
  remoteTests,
  crashTests,
];

withPostgres(
  'PostgreSQL',
  (cluster) => {
    for (const declare of groups) declare(cluster);
  },
  // None of the server's ways of writing values may matter.
  {
    datestyle: 'German',
    timezone: 'Asia/Kolkata',
    extra_float_digits: -3,
    wal_writer_delay: '10ms',
    password_encryption: 'md5',
  },
);
