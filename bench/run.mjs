import os from 'node:os';
import { Argument, InvalidArgumentError, Option, program } from 'commander';
import { adaptation } from './sections/adaptation.mjs';
import { capacity } from './sections/capacity.mjs';
import { critical } from './sections/critical.mjs';
import { editor } from './sections/editor.mjs';
import { firstEdit } from './sections/first-edit.mjs';
import { lineage } from './sections/lineage.mjs';
import { ordered } from './sections/ordered.mjs';
import { pathways } from './sections/pathways.mjs';
import { postgres } from './sections/postgres.mjs';
import { project } from './sections/project.mjs';
import { readers } from './sections/readers.mjs';
import { scaling } from './sections/scaling.mjs';
import { PROJECTS, scheduled } from './sections/scheduled.mjs';
import { service } from './sections/service.mjs';
import { sharing } from './sections/sharing.mjs';
import { spark } from './sections/spark.mjs';
import { sql } from './sections/sql.mjs';
import { startup } from './sections/startup.mjs';
import { files, storage } from './sections/storage.mjs';
import { stream } from './sections/stream.mjs';
import { tpch } from './sections/tpch.mjs';
import { yardstick } from './sections/yardstick.mjs';
import { NUMBERS } from './tpch/scripts.mjs';

const SECTIONS = {
  yardstick,
  tpch,
  stream,
  scaling,
  ordered,
  sharing,
  readers,
  startup,
  project,
  editor,
  scheduled,
  storage,
  files,
  pathways,
  adaptation,
  'first-edit': firstEdit,
  lineage,
  postgres,
  service,
  critical,
};

/** The others take many minutes, and run only when named. */
const ALL = { ...SECTIONS, capacity, sql, spark };

const atLeast = (least) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
};

await program
  .name('npm run bench --')
  .description('Measures iql against its targets. A wrong result fails the run; a missed target does not.')
  .addArgument(new Argument('[section...]', 'all but capacity, sql and spark by default').choices(Object.keys(ALL)))
  .option('--repeat <n>', 'measure n times and take the medians', atLeast(1), 1)
  .option('--orders <n>', 'the size of the table; the targets are set for the default', atLeast(100_000), 1_000_000)
  .option('--sql-orders <n>', 'the size of the table in the sql and spark sections', atLeast(100_000), 10_000_000)
  .option('--rows <n>', 'the size of each project in the scheduled section', atLeast(10_000), 1_000_000)
  .addOption(new Option('--project <name>', 'in the scheduled section, only this one').choices(Object.keys(PROJECTS)))
  .option('--baseline <folder>', 'in the stream section, a built checkout of d52a844 to compare with')
  .option('--gigabyte', 'in the files section, also stream a CSV file of 1 GB')
  .option('--edit <text>', 'in the adaptation section, only the edits with this text in their name')
  .option('--shape <text>', 'in the ordered section, only the views with this text in their name')
  .addOption(new Option('--question <n...>', 'in the tpch and stream sections, only these questions').choices(NUMBERS))
  .action(async (chosen, options) => {
    console.log(`Node ${process.version} on ${os.type()} ${os.arch()}, ${os.availableParallelism()} cores`);
    for (const name of chosen.length > 0 ? chosen : Object.keys(SECTIONS)) await ALL[name](options);
  })
  .parseAsync();
