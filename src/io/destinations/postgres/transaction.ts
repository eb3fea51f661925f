// One write to the destination. It looks at the tables, writes, and commits. The usual small change does all that
// in one round trip, however many tables it has.

import { isDeepStrictEqual } from 'node:util';
import { quotedText } from '../../logs/postgres/connection.ts';
import { showText } from '../../messages.ts';
import type { StaleTable, TableWrite } from '../destination.ts';
import { foreignKeysTo, refuseUnowned } from './foreign-keys.ts';
import { holds, type Layout, type Needs, usualKey, usualType, WIDE } from './layout.ts';
import type { Link } from './link.ts';
import type { Place } from './names.ts';
import {
  assertCurrent,
  createRecords,
  type Definition,
  found,
  OWN_WRITE,
  oidOf,
  readDefinition,
  readRecord,
  shapeOf,
  type TableRecord,
  writeRecord,
} from './records.ts';
import { stateOf, unpublishable } from './refusals.ts';
import { comments, outdatesRows, reshaping } from './reshape.ts';
import { applyChange, applyWhole, isBulk, load, send } from './rows.ts';

const PATIENT = "SET LOCAL lock_timeout = '3s'";
/** It is less than the server waits before it looks for a deadlock, so no reader is made the victim of one. */
const IMPATIENT = "SET LOCAL lock_timeout = '250ms'";
const IMPATIENT_TRIES = 6;
const LOCK_NOT_AVAILABLE = '55P03';
/** A failed assertion, and a key that is taken. */
const MISFITS = ['22012', '23505'];

/** A publisher that has stopped in mid-transaction loses its locks after a minute. */
const BEGIN = [
  'BEGIN ISOLATION LEVEL READ COMMITTED',
  PATIENT,
  "SET LOCAL idle_in_transaction_session_timeout = '1min'",
  `SET LOCAL ${OWN_WRITE} = 'on'`,
];

/** A table, and what is to be written to it. */
export interface Job {
  readonly write: TableWrite;
  readonly place: Place;
  readonly needs: Needs;
}

interface Inspected extends Job {
  readonly present: Definition | null;
  readonly record: TableRecord | null;
}

/** A table whose rows are right, but which earlier snapshots would not see so. `after` is as in a `Reshaping`. */
interface Unfinished extends Job {
  readonly after: readonly string[];
}

const turnAt = (name: string) => `SELECT pg_advisory_xact_lock(hashtextextended(${quotedText(`iql ${name}`)}, 0))`;

/** Others lock a table before their trigger locks its record. The same order here spares a deadlock. */
const lockForWriting = (tables: readonly string[]) =>
  `LOCK TABLE ${tables.map((it) => `ONLY ${it}`)} IN ROW EXCLUSIVE MODE`;

export class Transaction {
  /** For the user, once it has committed. */
  readonly notes: string[] = [];
  /** Whether it has committed is then unknown, if the connection is lost. */
  hasSentCommit = false;

  constructor(
    private readonly link: Link,
    private readonly jobs: readonly Job[],
    /** Those that the tables had at their last change, by their names in SQL. */
    private readonly layouts: Map<string, Layout>,
  ) {}

  /** With `presumes`, it takes the tables and their records to exist, and the server refuses it if one does not. */
  async run(presumes: boolean): Promise<StaleTable[]> {
    if (presumes && (await this.changesAtOnce())) return [];
    const tables = await this.inspect(presumes);
    for (const table of tables) await this.checkMayWrite(table);
    let stale = tables.flatMap((table) => staleness(table) ?? []);
    for (const { write, place } of tables) if (write.isWhole || stale.length > 0) this.layouts.delete(place.table);
    if (stale.length === 0) {
      for (const it of tables) if (!it.write.isWhole) this.layouts.set(it.place.table, presentLayout(it));
      const unfinished = await this.writeWholes(tables.filter(({ write }) => write.isWhole));
      stale = await this.writeChanges(tables.filter(({ write }) => !write.isWhole && !isCheck(write)));
      if (stale.length === 0) for (const table of unfinished) await this.loadAgain(table);
    }
    this.hasSentCommit = stale.length === 0;
    await this.link.run(this.hasSentCommit ? 'COMMIT' : 'ROLLBACK');
    return stale;
  }

  /** False if it has written nothing, because the change is not the usual kind, or a table is not as expected. */
  private async changesAtOnce(): Promise<boolean> {
    const { link, jobs } = this;
    const isUsual = ({ write, place, needs }: Job) => {
      const layout = this.layouts.get(place.table);
      if (layout?.types.length !== needs.types.length || (layout.primaryKey && !write.table.key?.length)) return false;
      return holds(layout, needs) && !isBulk(write, needs);
    };
    if (jobs.every(({ write }) => isCheck(write)) || !jobs.every(isUsual)) return false;
    const names = jobs.map(({ place }) => place.table).sort();
    const assertions = jobs.map(({ place, write }) => assertCurrent(place, write));
    const statements = [
      ...BEGIN,
      ...names.map(turnAt),
      lockForWriting(names),
      ...assertions,
      ...(await this.changes(jobs)),
    ];
    try {
      this.hasSentCommit = true;
      await link.run(...statements, 'COMMIT');
      return true;
    } catch (error) {
      if (['', LOCK_NOT_AVAILABLE].includes(stateOf(error))) throw error;
      this.hasSentCommit = false;
      await link.run('ROLLBACK');
      return false;
    }
  }

  /** A mere check takes no lock, and writes nothing to the server's log. */
  private async inspect(presumes: boolean): Promise<Inspected[]> {
    const { link, jobs } = this;
    const written = jobs.filter(({ write }) => !isCheck(write)).map(({ place }) => place.table);
    const opening = [...BEGIN, ...written.sort().map(turnAt)];
    let exists = (_: string) => true;
    let isLockable = exists;
    if (!presumes) {
      const names = jobs.flatMap(({ place }) => [place.table, place.records]);
      const kinds = names.map((name) => `(SELECT relkind FROM pg_class WHERE oid = ${oidOf(name)})`);
      const answer = await link.last(...opening.splice(0), `SELECT to_json(ARRAY[${kinds}]) AS found`);
      const kindOf = new Map(found<(string | null)[]>(answer)?.map((kind, i) => [names[i], kind]));
      exists = (name) => kindOf.get(name) !== null;
      isLockable = (name) => kindOf.get(name) === 'r';
    }
    if (written.some(isLockable)) opening.push(lockForWriting(written.filter(isLockable)));
    const reads = jobs.flatMap(({ place, write }) => [
      exists(place.records) ? readRecord(place, !isCheck(write)) : 'SELECT',
      readDefinition(place),
    ]);
    const answers = (await link.run(...opening, ...reads)).slice(opening.length);
    return jobs.map((job, i) => ({ ...job, record: found(answers[2 * i]), present: found(answers[2 * i + 1]) }));
  }

  /** A table is iql's by its trigger, which a dump and restore keeps, or by the oid in its record. */
  private async checkMayWrite({ write: { table }, present, record }: Inspected): Promise<void> {
    if (!present || present.trigger || present.oid === record?.definition.oid) return;
    const [name, another] = [showText(table.name), 'choose another name with `table`'];
    if (present.kind !== 'r') throw unpublishable(`${name} is there already, and is not an ordinary table`, another);
    const follower = await this.link.last(`SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
      WHERE prrelid = ${present.oid} AND pubname ~ '^iql_[0-9a-f]{16}$'`);
    if (follower.rowCount) throw unpublishable(`${name} is a table that iql follows as a source`, another);
    if (!table.overwrite)
      throw unpublishable(
        `the table ${name} is there already, and iql did not make it`,
        `${another}, or add \`overwrite: true\` to replace its columns and rows`,
      );
  }

  /** A table that foreign keys refer to first gets only the difference, so that they check it and take their actions. */
  private async writeWholes(tables: readonly Inspected[]): Promise<Unfinished[]> {
    const { link } = this;
    for (const place of new Map(tables.map(({ place }) => [place.schema, place])).values()) await this.prepare(place);
    const plans = [];
    for (const [i, table] of tables.entries()) {
      const { write, place, needs, present } = table;
      const layout = await this.layoutFor(table);
      const isOutdated = present && outdatesRows(write.table, layout, present);
      const keys = isOutdated ? await foreignKeysTo(link, present.oid) : [];
      refuseUnowned(keys, write.table.name);
      const keepsRows = present && (!isOutdated || keys.length > 0);
      const rows = keepsRows ? await send(link, write, layout, needs, `iql_whole_${i}`) : null;
      plans.push({ ...table, layout, rows, keys, ...reshaping(place, write.table, layout, present) });
    }
    const altered = plans.filter(({ present, before, after }) => present && before.length + after.length > 0);
    await this.lockOutReaders(
      altered.flatMap(({ place, keys }) => [`ONLY ${place.table}`, ...keys.map((it) => it.table)]),
    );
    for (const { write, place, present, record, layout, rows, keys, before, after, keepsKey } of plans) {
      const { table } = write;
      if (present && rows === null) await link.run(`TRUNCATE ONLY ${place.table}`);
      await link.run(...before);
      if (rows === null) await load(link, place.table, write);
      else await link.run(...applyWhole({ into: place.table, table, layout, rows }, keepsKey));
      await link.run(
        ...(keys.length > 0 ? [] : after),
        ...comments(place, table, record?.shape),
        writeRecord(place, write),
      );
    }
    return plans.filter(({ keys }) => keys.length > 0);
  }

  /** Gives a table the rows that it has already, but frozen. It comes last, since deferred keys must be checked before it. */
  private async loadAgain({ write, place, after }: Unfinished): Promise<void> {
    const { link } = this;
    const keys = await foreignKeysTo(link, oidOf(place.table));
    await link.run('SET CONSTRAINTS ALL IMMEDIATE', ...keys.map(({ drop }) => drop), `TRUNCATE ONLY ${place.table}`);
    await load(link, place.table, write);
    await link.run(...after, ...keys.map(({ restore }) => restore), writeRecord(place, write));
  }

  /** Makes the schema and its record of tables, if they are missing. */
  private async prepare(place: Place): Promise<void> {
    const { link } = this;
    if ((await link.last(`SELECT WHERE ${oidOf(place.records)} IS NOT NULL`)).rowCount) return;
    const schema = await link.last(turnAt(place.schema), `SELECT to_regnamespace(${quotedText(place.schema)}) AS name`);
    await link.run(...(schema.rows[0].name ? [] : [`CREATE SCHEMA ${place.schema}`]), ...createRecords(place));
  }

  /** A column that had to be widened stays so, until its type in the view changes and nothing depends on it. */
  private async layoutFor({ write: { table }, needs, present, record }: Inspected): Promise<Layout> {
    const types = [...needs.types];
    for (const [i, { name, type }] of table.columns.entries()) {
      const isNamed = (it: { name: string }) => it.name === name;
      const isWide = present?.columns.find(isNamed)?.type === WIDE;
      if (!isWide && types[i] !== usualType(type))
        this.notes.push(
          `column ${showText(name)} of ${showText(table.name)} is ${WIDE}: a value outgrew ${usualType(type)}`,
        );
      if (!isWide || types[i] === WIDE || (type.kind !== 'int' && type.kind !== 'decimal')) continue;
      const wasWidened =
        record?.definition.columns.find(isNamed)?.type === WIDE &&
        record.shape.columns.find(isNamed)?.type === shapeOf(table).columns[i].type;
      if (wasWidened || (await this.hasViews(present.oid, name))) types[i] = WIDE;
    }
    if (usualKey(table) && !needs.primaryKey && (!present || present.primaryKey))
      this.notes.push(`${showText(table.name)} has no primary key: a key is too long for PostgreSQL's index`);
    return { types, primaryKey: needs.primaryKey };
  }

  private async hasViews(oid: string, column: string): Promise<boolean> {
    const views =
      await this.link.last(`SELECT FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
      WHERE classid = 'pg_rewrite'::regclass AND refobjid = ${oid} AND attname = ${quotedText(column)}`);
    return views.rows.length > 0;
  }

  /** New readers queue behind a waiting lock, so it waits in short spells. The last is long enough to end an autovacuum. */
  private async lockOutReaders(tables: readonly string[]): Promise<void> {
    if (tables.length === 0) return;
    const lock = `LOCK TABLE ${tables} IN ACCESS EXCLUSIVE MODE`;
    await this.link.run('SAVEPOINT unlocked');
    for (let tries = 0; tries < IMPATIENT_TRIES; tries++) {
      try {
        return void (await this.link.run(IMPATIENT, lock, PATIENT, 'RELEASE unlocked'));
      } catch (error) {
        if (stateOf(error) !== LOCK_NOT_AVAILABLE) throw error;
        await this.link.run('ROLLBACK TO unlocked');
      }
    }
    await this.link.run(lock, 'RELEASE unlocked');
  }

  /** Gives the tables that were to change, if one of them did not have the rows that it should have had. */
  private async writeChanges(tables: readonly Inspected[]): Promise<StaleTable[]> {
    if (tables.length === 0) return [];
    try {
      await this.link.run(...(await this.changes(tables)));
      return [];
    } catch (error) {
      if (!MISFITS.includes(stateOf(error))) throw error;
      return tables.flatMap(({ write }) => (write.rows.length > 0 ? { name: write.table.name, mark: write.from } : []));
    }
  }

  private async changes(jobs: readonly Job[]): Promise<string[]> {
    // Whatever the statistics say, each row is to be found by its index.
    const statements = ['SET LOCAL enable_seqscan = off', 'SET LOCAL enable_bitmapscan = off'];
    for (const [i, { write, place, needs }] of jobs.entries()) {
      statements.push(writeRecord(place, write));
      if (write.rows.length === 0) continue;
      const layout = this.layouts.get(place.table) as Layout;
      const rows = await send(this.link, write, layout, needs, `iql_change_${i}`);
      statements.push(applyChange({ into: place.table, table: write.table, layout, rows }, copiesIn(write)));
    }
    return statements;
  }
}

function isCheck({ isWhole, rows, from, to }: TableWrite): boolean {
  return !isWhole && rows.length === 0 && from === to;
}

function copiesIn({ rows }: TableWrite): number {
  return rows.reduce((sum, [, copies]) => sum + Math.abs(copies), 0);
}

/** Of a table that is as iql left it. */
function presentLayout({ write, present }: Inspected): Layout {
  const types = new Map(present?.columns.map(({ name, type }) => [name, type]));
  return {
    types: write.table.columns.map(({ name }) => types.get(name) as string),
    primaryKey: present?.primaryKey?.columns ?? null,
  };
}

function staleness(table: Inspected): StaleTable | null {
  const { write, needs, present, record } = table;
  const { name } = write.table;
  if (!record) return write.isWhole && write.from === null ? null : { name, mark: null };
  const { mark, changed, definition, shape } = record;
  // A new file alone may come of a harmless VACUUM FULL. The rows are compared, but nobody is blamed.
  const wasChanged = changed || !isDeepStrictEqual({ ...present, file: '' }, { ...definition, file: '' });
  const takesChange = () =>
    !wasChanged &&
    present?.file === definition.file &&
    isDeepStrictEqual(shape, shapeOf(write.table)) &&
    holds(presentLayout(table), needs);
  if (mark === write.from && (write.isWhole || takesChange())) return null;
  return { name, mark, ...(wasChanged && { wasChanged }) };
}
