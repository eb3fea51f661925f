// iql, through its public library as it is built.
import { open } from '../../dist/index.js';
import { scriptOf, subjectOf } from './iql-subject.mjs';

export async function start(view, digest) {
  const db = await open();
  await db.run(scriptOf(view));
  return subjectOf(db, digest);
}
