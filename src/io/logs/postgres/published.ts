// What iql leaves in a database that it publishes to. That database may be a source as well.

/** The table, in each schema with published tables, that records the commit of each. */
export const RECORDS = 'iql_publications';

/** The trigger on each published table, and its function. */
export const TRIGGER = 'iql_note_change';

/** Of the table `c`: it is published to, or is the record of such tables. */
export const IS_PUBLISHED = `(c.relname = '${RECORDS}' OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = '${TRIGGER}'))`;
