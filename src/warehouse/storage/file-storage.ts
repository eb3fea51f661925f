// A warehouse in one SQLite file. The head of `file.ts` gives the format.
//
// The file has tables, views and indexes as pages of their arrays, as of the last checkpoint, and a log of the rows changed
// since. The state of views is a cache that fits the tables' pages. Each run is one SQLite transaction, and commits are
// numbered. A small commit only adds to the log. Any other is a checkpoint, and a writer makes one when it comes to rest.
//
// Say this process last saw commit 7, and finds that the file is at 9. If 8 and 9 only added to the log, it replays them to
// the tables that it has loaded, and its views follow as for any change. If one of them was a checkpoint, it lets go of
// everything and loads again what it needs.
import { hostname } from 'node:os';
import { uninterrupted } from '../../core/values/limits.ts';
import { factsOf } from '../../language/checker/saved/facts.ts';
import { restoreCatalog, saveCatalog } from '../../language/checker/saved.ts';
import { type Catalog, EMPTY_CATALOG } from '../../language/checker/script.ts';
import { Database } from '../database/database.ts';
import { NOT_ERASED, type Persistence } from '../database/persistence.ts';
import type { Subscriptions } from '../database/subscriptions.ts';
import { newStoredId } from '../feed/commit-ids.ts';
import { type Pieces, type Reading, UNREAD } from '../sources/readings.ts';
import { Warehouse, type WarehouseOptions } from '../warehouse.ts';
import { AdaptationsPart } from './adaptations-part.ts';
import { checkpoint, hasLongLog, LOG_LIMITS, ownNodeKeys } from './checkpoint.ts';
import { copyRows } from './compaction.ts';
import { dropsAnything, Erasure, type Occasion } from './erasure.ts';
import { aboutFile, gone } from './errors.ts';
import { readFacts, writeFacts } from './facts-part.ts';
import { type Head, type LogExtent, WarehouseFile } from './file.ts';
import { FileLoader } from './loader.ts';
import { MetadataParts } from './metadata-parts.ts';
import { PiecesFile } from './pieces-file.ts';
import { isReadOnly } from './read-only.ts';
import { SourcePaths } from './source-paths.ts';
import type { TableFile } from './table-file.ts';

/** Throws a `Failure` unless the file is a warehouse that this version can read, or does not exist yet. */
export function storedWarehouse(path: string, options: Omit<WarehouseOptions, 'persist'> = {}): Warehouse {
  const file = new WarehouseFile(path);
  file.seal.stays = !options.isForOneRun;
  const warehouse = new Warehouse({
    ...options,
    persist: (database) => new FileStorage(file, database, options.isForOneRun),
  });
  try {
    warehouse.reading(() => {});
  } catch (error) {
    file.close();
    throw error;
  }
  if (file.seal.isCopied) {
    const time = new Date(file.head().commitId / 1000).toISOString();
    const line = `${path} was copied before its writer had closed it: it is whole as of ${time}, and lacks any later commit`;
    warehouse.database.notices.tell(line, 'copied-in-use');
  }
  return warehouse;
}

class FileStorage implements Persistence {
  readonly owner: string;
  readonly loader: FileLoader;
  commitId = 0;
  readonly nodes: FileLoader;
  private readonly metadata: MetadataParts;
  private readonly adaptations: AdaptationsPart;
  private readonly pieces: PiecesFile;
  private readonly erasure: Erasure;
  /** As in `Head`, for the last commit that is known here. `reshaped` is -1 while the file must be read anew. */
  private commits = 0;
  private reshaped = -1;
  private catalog = EMPTY_CATALOG;
  private savedCatalog: string | null = null;
  private hasSucceeded = false;
  /** This process has left a log, or deleted values, which it sees to when it comes to rest. */
  private needsRest = false;
  private idleTimer: NodeJS.Timeout | null = null;
  /** Whether `loadForCheckpoint` has been called since another process last committed. */
  private isReadyToWrite = false;
  /** The arrays of the checkpoint that the open transaction has made. */
  private storedArrays: ReadonlySet<number> | null = null;
  /** The stored catalog still has the paths from before the warehouse was moved. The next write stores the new ones. */
  private hasMoved = false;

  constructor(
    private readonly file: WarehouseFile,
    private readonly database: Database,
    private readonly isForOneRun = false,
  ) {
    this.owner = `${hostname()} ${file.path}`;
    this.loader = this.nodes = new FileLoader(file, database);
    this.metadata = new MetadataParts(file, database);
    this.adaptations = new AdaptationsPart(file);
    this.pieces = new PiecesFile(file);
    this.erasure = new Erasure(file, this.loader, database.clock);
  }

  get isIntact(): boolean {
    return !this.loader.isBroken && this.reshaped >= 0;
  }

  readingOf(table: number): Reading | undefined {
    return this.loader.tables.get(table)?.reading;
  }

  revisionOf(table: number): number | undefined {
    return this.loader.tables.get(table)?.revision;
  }

  piecesOf<Part extends keyof Pieces>(table: number, part: Part): Pieces[Part] | null {
    try {
      return this.pieces.read(table, part);
    } catch (error) {
      throw aboutFile(this.file.name, error);
    }
  }

  begin(writing: boolean, subscriptions: Subscriptions, beforeChange?: () => void): Catalog | null {
    const { file, loader } = this;
    try {
      file.begin(writing);
      const head = file.head();
      const isCurrent = head.commits === this.commits && head.reshaped === this.reshaped && !loader.isBroken;
      if (isCurrent) subscriptions.closeEnded();
      else this.catchUp(head, subscriptions, beforeChange);
      if (subscriptions.areAny) loader.images.cache.renewPinned(() => loader.guarded(() => subscriptions.readAll()));
      if (writing && (!isCurrent || !this.isReadyToWrite)) loader.loadForCheckpoint();
      this.isReadyToWrite = writing || (isCurrent && this.isReadyToWrite);
      return isCurrent ? null : this.catalog;
    } catch (error) {
      file.end();
      throw aboutFile(file.name, error);
    }
  }

  differs(catalog: Catalog): boolean {
    return catalog !== this.catalog && this.saved(catalog) !== this.savedCatalog;
  }

  commit(catalog: Catalog): void {
    const { declaresAnything, metadata, sources, history } = this.database;
    const { loader, file } = this;
    const { changes } = sources.files.readings;
    // New stamps of the same contents only spare the next run some hashing, so a read-only file does without them.
    for (const [id, { digest }] of changes)
      if (digest !== null && digest === this.readingOf(id)?.digest && isReadOnly(file.path)) changes.delete(id);
    const reshapes = declaresAnything || changes.size > 0 || this.differs(catalog);
    const hasRows = reshapes || this.changedTables().length > 0;
    if (hasRows || metadata.isChanged) {
      const isDue = this.commits === 0 || this.hasMoved || loader.missedCache || hasLongLog(loader);
      const id = newStoredId(this.commitId);
      if (!file.hasPages || (reshapes && dropsAnything(this.catalog, catalog))) this.write(catalog, 'erase', id);
      else if (isDue || this.metadata.describesAnew || (this.isForOneRun ? hasRows : reshapes))
        this.write(catalog, this.isForOneRun ? 'rest' : 'checkpoint', id);
      else this.write(catalog, 'log', id);
      if (hasRows) this.idleTimer?.refresh();
    } else this.adaptations.defer(history.adaptations);
    [this.catalog, this.hasSucceeded] = [catalog, true];
  }

  end(report = this.database.notices.tell): void {
    const { images } = this.loader;
    this.file.end();
    // A node that no view needs any more has lost its pages, and a subscriber may still have had it.
    if (this.storedArrays && images.reliesOnOthers(this.storedArrays)) this.reshaped = -1;
    this.storedArrays = null;
    images.cache.rest();
    try {
      this.erasure.finish(this.commits);
    } catch (error) {
      const { message } = error as Error;
      report(`${NOT_ERASED}: ${message}`, 'not-erased');
    }
    if (this.needsRest) this.idleTimer ??= setTimeout(this.whenIdle, LOG_LIMITS.idleMs).unref();
  }

  unfinishedErasure(): (() => void) | null {
    return this.erasure.unfinished;
  }

  again(database: Database): Persistence {
    return new FileStorage(new WarehouseFile(this.file.name, this.file.path), database);
  }

  compact(): void {
    const { file, database } = this;
    try {
      file.begin(false);
      if (file.head().commits === 0) return;
      file.begin(true);
      const head = file.head();
      const [former, fresh] = [this.another(head), this.another({ ...head, logs: [] })];
      fresh.database.clock.source = database.clock.source;
      fresh.database.clock.read();
      copyRows(file, former.loader, { database: fresh.database, loader: fresh.loader }, head.commits + 1);
      fresh.write(fresh.catalog, 'erase');
      if (this.commits === head.commits) [this.commits, this.reshaped] = [fresh.commits, -1];
      fresh.erasure.finish(fresh.commits);
      this.erasure.unfinished = fresh.erasure.unfinished;
    } catch (error) {
      throw aboutFile(file.name, error);
    } finally {
      file.end();
    }
  }

  close(): void {
    this.file.seal.stays = false;
    this.rest(this.needsRest || (this.hasSucceeded && this.loader.missedCache));
    clearTimeout(this.idleTimer ?? undefined);
    this.file.close();
  }

  private readonly whenIdle = (): void => {
    this.idleTimer = null;
    // The end of the open transaction sets the timer again.
    if (!this.file.inTransaction) this.rest(this.needsRest);
  };

  /** Makes a checkpoint if one is wanted, and stores the deferred adaptations. It waits for no other writer. */
  private rest(wantsCheckpoint: boolean): void {
    const { file, loader } = this;
    const isDue = wantsCheckpoint && (this.isIntact || (this.needsRest && !loader.isBroken)) && file.hasPages;
    if (!(isDue || this.adaptations.isBehind) || !file.tryLock()) return;
    try {
      const head = file.head();
      if (isDue && head.commits === this.commits) {
        // After a redefinition or a sweep, what is in memory may no longer fit the file.
        if (!this.isIntact) this.adaptations.writeDeferred();
        const writer = this.isIntact ? this : this.another(head);
        writer.loader.loadForCheckpoint();
        writer.write(writer.catalog, 'rest');
        this.commits = writer.commits;
        writer.erasure.finish(writer.commits);
      } else if (this.adaptations.writeDeferred()) file.commit({ ...head, commits: head.commits + 1 });
    } catch {
      // Everything is committed already. This checkpoint is for the next process's speed, and that one can make it too.
    }
    this.needsRest = false;
    this.end();
  }

  /** A second storage on the open transaction, with a database of its own. */
  private another(head: Head): FileStorage {
    const database = new Database(this.database.interprets, (its) => new FileStorage(this.file, its));
    const other = database.persistence as FileStorage;
    other.reopen(head);
    [other.commits, other.commitId] = [head.commits, head.commitId];
    database.history.reset(other.adaptations.read());
    return other;
  }

  private catchUp(head: Head, subscriptions: Subscriptions, beforeChange?: () => void): void {
    const { loader } = this;
    const { isBroken, images } = loader;
    if (head.commits < this.commits) throw gone('has been replaced');
    if (isBroken && subscriptions.areAny && head.commits !== this.commits)
      this.database.notices.tell(
        `after a failure, subscribers may have missed changes to ${this.file.name}`,
        'missed-changes',
      );
    images.pages.isOutdated = head.reshaped !== images.pages.checkpoint;
    const reopens = head.reshaped !== this.reshaped || isBroken;
    if (reopens) {
      this.reshaped = -1;
      // Letting go of a counted code changes the dictionary, whose pages can no longer be read.
      images.dictionary.age();
    }
    subscriptions.closeEnded();
    beforeChange?.();
    this.commitId = head.commitId;
    if (reopens) {
      loader.cache.forgetEntries();
      const mayDiffer = head.commits !== this.commits || this.database.clock.isBehind;
      loader.guarded(() => subscriptions.across(() => this.reopen(head), mayDiffer, !isBroken));
    } else {
      this.metadata.readPositions();
      loader.catchUp(head.logs);
      subscriptions.collect();
    }
    this.database.history.reset(this.adaptations.read());
    [this.commits, this.reshaped] = [head.commits, head.reshaped];
  }

  /** The tables whose rows this run has changed. It must have declared nothing. */
  private changedTables(): TableFile[] {
    const changed = this.database.written.filter(({ rows }) => rows.mark > 0);
    return changed.map(({ schema }) => this.loader.tables.get(schema.id) as TableFile);
  }

  private write(catalog: Catalog, commit: Occasion | 'log', commitId = this.commitId): void {
    const { database, file, loader } = this;
    const isCheckpoint = commit !== 'log';
    const loggedTables = isCheckpoint ? [] : this.changedTables();
    const { adaptations } = database.history;
    const hasRun = database.written.length > 0 || database.declaresAnything || database.metadata.isChanged;
    const number = this.commits + 1;
    const reshaped = isCheckpoint ? number : this.reshaped;
    try {
      if (!file.hasPages) file.upgrade();
      let mustReopen = false;
      if (isCheckpoint) {
        uninterrupted(() => {
          const made = checkpoint(database, loader, number);
          this.storedArrays = made.arrays;
          mustReopen = this.erasure.start(made, commit);
        });
      }
      for (const table of loggedTables) table.log(number);
      this.writeReadings();
      const saved = isCheckpoint || this.differs(catalog) ? this.saved(catalog) : null;
      if (saved !== null) {
        file.writePart('catalog', saved);
        writeFacts(
          file,
          saved,
          factsOf(catalog, (view) => ownNodeKeys(database, loader, view)),
        );
      }
      this.metadata.write();
      this.adaptations.write(adaptations);
      const logged = [...loader.tables].filter(([, table]) => table.lastLogged > 0);
      const logs = logged.map(([id, it]): LogExtent => [id, it.lastLogged, it.loggedCommits, it.loggedRows]);
      file.commit({ commits: number, reshaped, logs, commitId });
      this.commitId = commitId;
      this.adaptations.confirm(adaptations);
      this.hasMoved = false;
      [this.commits, this.reshaped, this.savedCatalog] = [number, reshaped, saved ?? this.savedCatalog];
      if (mustReopen) this.reshaped = -1;
      file.flush(isCheckpoint);
      if (isCheckpoint) this.needsRest = commit === 'checkpoint' && this.erasure.isPutOff;
      else this.needsRest ||= loggedTables.length > 0;
    } catch (error) {
      // All must be read again. A checkpoint has committed the run's rows in memory, so they cannot even be undone.
      this.reshaped = -1;
      if (isCheckpoint) loader.images.pages.checkpoint = -1;
      this.erasure.cancel();
      loader.isBroken ||= isCheckpoint && hasRun;
      loader.cache.forgetEntries();
      throw aboutFile(file.name, error);
    }
  }

  /** Stores what the run has learnt of files. */
  private writeReadings(): void {
    const { declarations, declaresAnything, sources } = this.database;
    const { changes } = sources.files.readings;
    // A table that has lost its source can be written, so its rows are no longer those of any file.
    if (declaresAnything)
      for (const { id, source } of declarations.tables.values()) if (!source) changes.set(id, UNREAD);
    for (const [id, reading] of changes) {
      this.pieces.write(id, reading.pieces);
      this.loader.tables.get(id)?.writeAbout({ ...reading, undeclared: sources.files.undeclaredFields(id) });
    }
    if (declaresAnything) this.pieces.prune();
    changes.clear();
  }

  private reopen({ commits, reshaped, logs }: Head): void {
    this.file.readFormat();
    const saved = commits === 0 ? null : (this.file.part('catalog') as string);
    const paths = new SourcePaths(this.file.path);
    // Whoever holds the catalog can then tell that only rows have changed. Plans over remote tables must be made anew.
    const isKnown = saved === this.savedCatalog && !this.catalog.declarations.tables.some((table) => !!table.remote);
    if (!isKnown) {
      const facts = saved === null ? undefined : readFacts(this.file, saved);
      this.catalog = saved === null ? EMPTY_CATALOG : restoreCatalog(saved, paths.restore, facts);
      this.loader.missedCache ||= !facts && this.catalog.views.size > 0;
    }
    this.hasMoved = isKnown ? this.hasMoved : paths.hasMoved;
    this.savedCatalog = (this.hasMoved ? null : saved) ?? this.saved(this.catalog);
    this.metadata.reopen(this.catalog.declarations);
    this.loader.reset(reshaped);
    this.loader.catchUp(logs);
  }

  private saved(catalog: Catalog): string {
    const mayLackCells = (table: number) => this.readingOf(table)?.description === null;
    return saveCatalog(catalog, new SourcePaths(this.file.path).save, mayLackCells);
  }
}
