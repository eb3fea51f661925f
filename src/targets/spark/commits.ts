// The commit protocol of a Spark database, which has no transactions. It is optimistic, as those of table formats on
// object stores are: write new tables that nobody reads yet, and then make them visible in one step that only one
// client can take. That step is creating the view `iql_commit_n`, which points at the commit's manifest.
//
// Say that clients A and B both begin at commit 4. A writes its batches and its manifest as `iql_5_A_1`, `iql_5_A_2`,
// and so on, and creates `iql_commit_5`. B's attempt to create that view fails, so B drops its tables and reports a
// conflict. Had B been killed, the next commit would have dropped them, since no manifest names them.
import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Failure } from '../../core/values/failure.ts';
import { SparkError } from './errors.ts';
import type { Connection } from './hive.ts';
import { FORMAT, type Manifest } from './manifest.ts';
import { updatePublicViews } from './public-views.ts';
import { quoted } from './session.ts';

/** A commit's view is kept for this many later commits, so that a slow client cannot take its number again. */
const COMMITS_KEPT = 10;

const COMMIT = /^iql_commit_(\d+)$/;
/** A view of this name says that the public views are those of that commit. */
const MARK = /^iql_public_(\d+)$/;
/** A batch or a manifest. The number is that of the commit for which it was written. */
const OWN_TABLE = /^iql_(\d+)_[0-9a-f]{12}_\d+$/;

/** One client's attempt to make the next commit. */
export class CommitAttempt {
  private readonly id = randomBytes(6).toString('hex');
  private readonly made: string[] = [];
  /** Once this is true the commit may have been made, so its tables must not be dropped. */
  private mayHaveCommitted = false;
  private names: readonly string[] = [];
  private number = 0;
  private committed: Manifest | undefined;
  /** The manifest of the commit at which this attempt began, or null if there was none. */
  base: Manifest | null = null;

  private constructor(
    readonly connection: Connection,
    private readonly database: string,
  ) {}

  static async begin(connection: Connection, database: string): Promise<CommitAttempt> {
    const attempt = new CommitAttempt(connection, database);
    attempt.number = await attempt.latest();
    if (attempt.number > 0) attempt.base = await attempt.manifest(attempt.number);
    return attempt;
  }

  qualified(name: string): string {
    return `${quoted(this.database)}.${quoted(name)}`;
  }

  /** Gives a fresh name for a table, which nobody reads before the commit. */
  newTable(): string {
    const table = `iql_${this.number + 1}_${this.id}_${this.made.length + 1}`;
    this.made.push(table);
    return table;
  }

  creation(table: string, query: string): string[] {
    const create = `create table ${this.qualified(table)} using parquet as\n${query}`;
    const mayLackDatabase = table === this.made[0] && this.names.length === 0;
    return mayLackDatabase ? [`create database if not exists ${quoted(this.database)}`, create] : [create];
  }

  async commit(contents: Omit<Manifest, 'format' | 'table' | 'retired'>): Promise<void> {
    const { base, connection } = this;
    const former = [
      ...(base?.publicViews ?? []).map(({ name }) => name),
      ...(this.isMarked ? [] : (base?.retired ?? [])),
    ];
    const retired = former.filter((name) => !contents.publicViews.some((view) => view.name === name));
    const manifest: Manifest = { format: FORMAT, table: this.newTable(), ...contents, retired };
    const packed = gzipSync(JSON.stringify(manifest)).toString('base64');
    for (const statement of this.creation(manifest.table, `select '${packed}' as manifest`))
      await connection.run(statement);
    if ((await this.latest()) > this.number) throw overtaken();
    this.mayHaveCommitted = true;
    const isOurs = await this.publish(manifest).catch((error) => {
      if (!(error instanceof Failure)) throw error;
      throw new Failure(
        'unknown-outcome',
        error.message,
        'the run was being committed: it has taken effect whole, or not at all',
      );
    });
    this.mayHaveCommitted = isOurs;
    if (!isOurs) throw overtaken();
    this.committed = manifest;
  }

  /** Renews the public views and drops unused tables, also after a killed client. No run depends on it. */
  async tidy(warn: (line: string) => void): Promise<void> {
    const { base, committed } = this;
    const manifest = committed ?? base;
    if (!manifest || (!committed && this.isMarked)) return;
    const number = this.number + (committed ? 1 : 0);
    await this.show(number, manifest, committed && this.isMarked ? base : null, warn);
    if (committed) await this.collect(number, base ? [committed, base] : [committed]);
  }

  /** Removes what was written, as far as the server can still be reached. */
  async abandon(): Promise<void> {
    if (this.mayHaveCommitted) return;
    for (const table of this.made) await this.drop('table', table).catch(() => {});
  }

  /** Reports Spark's error as a conflict if another client has committed, since that may have dropped tables. */
  async explained(error: unknown): Promise<unknown> {
    const isSymptom = error instanceof SparkError && error.code === 'engine';
    return isSymptom && (await this.latest().catch(() => 0)) > this.number ? overtaken() : error;
  }

  private get isMarked(): boolean {
    return this.names.includes(`iql_public_${this.number}`);
  }

  /** The one step that makes a run visible. The metastore limits a view's text, so the view only points at a table. */
  private async publish({ table }: Manifest): Promise<boolean> {
    const number = this.number + 1;
    try {
      await this.connection.run(
        `create view ${this.qualified(`iql_commit_${number}`)} as select manifest from ${this.qualified(table)}`,
      );
    } catch (error) {
      if ((await this.latest()) < number) throw error;
      return (await this.manifest(number)).table === table;
    }
    if ((await this.latest()) >= number + COMMITS_KEPT)
      throw new Failure('conflict', 'many other runs have committed at the same time');
    return true;
  }

  private async show(number: number, manifest: Manifest, shown: Manifest | null, warn: (line: string) => void) {
    await updatePublicViews(this, this.names, [number, manifest], shown, warn);
    await this.connection.run(`create view if not exists ${this.qualified(`iql_public_${number}`)} as select 1 as one`);
    // This may have overwritten the views of a later commit.
    const latest = await this.latest();
    if (latest > number) await this.show(latest, await this.manifest(latest), null, warn);
  }

  /** Drops unused tables. Writers may still need those of later commits, and readers those of `manifests`. */
  private async collect(number: number, manifests: readonly Manifest[]): Promise<void> {
    const batches = manifests.flatMap((manifest) => manifest.relations.flatMap(([, own]) => own));
    const used = new Set([...manifests, ...batches].map(({ table }) => table));
    for (const name of this.names) {
      if (numberIn(name, OWN_TABLE) <= number && !used.has(name)) await this.drop('table', name);
      else if (numberIn(name, MARK) < number || numberIn(name, COMMIT) <= number - COMMITS_KEPT)
        await this.drop('view', name);
    }
  }

  private drop(kind: 'table' | 'view', name: string): Promise<void> {
    return this.connection.run(`drop ${kind} if exists ${this.qualified(name)}`);
  }

  /** Gives the number of the latest commit, or 0, and notes all the database's names in `names`. */
  private async latest(): Promise<number> {
    const exists =
      this.names.length > 0 || (await this.connection.rows(`show databases like '${this.database}'`)).length > 0;
    const rows = exists ? await this.connection.rows(`show tables in ${quoted(this.database)}`) : [];
    this.names = rows.flatMap(([database, name]) => (database && name ? [name] : []));
    return this.names.reduce((latest, name) => Math.max(latest, numberIn(name, COMMIT) || 0), 0);
  }

  private async manifest(number: number): Promise<Manifest> {
    const [[packed] = []] = await this.connection.rows(
      `select manifest from ${this.qualified(`iql_commit_${number}`)}`,
    );
    const unreadable = (cause: string) =>
      new Failure('unreadable-catalog', `commit ${number} of the database ${this.database} cannot be read: ${cause}`);
    let manifest: Manifest;
    try {
      manifest = JSON.parse(gunzipSync(Buffer.from(packed ?? '', 'base64')).toString());
    } catch {
      throw unreadable('it is damaged');
    }
    if (manifest.format !== FORMAT)
      throw unreadable(`it has format ${manifest.format}, and this release reads format ${FORMAT}`);
    return manifest;
  }
}

function numberIn(name: string, form: RegExp): number {
  return Number(form.exec(name)?.[1]);
}

function overtaken(): Failure {
  return new Failure(
    'conflict',
    'another run has committed since this one began, so this one took no effect',
    'run it again',
  );
}
