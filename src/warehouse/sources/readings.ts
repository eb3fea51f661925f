import type { Source, TableSchema } from '../../core/typed/schema.ts';
import { showType } from '../../core/typed/type.ts';
import { optionsText } from '../../io/location.ts';
import type { Fingerprint, Stamped } from '../../io/readers/fingerprint.ts';
import type { Progress } from '../../io/readers/format.ts';
import { Guesses } from '../../io/readers/guesses.ts';
import type { Ledger } from '../../io/readers/pieces/ledger.ts';
import type { Runs } from '../../io/runs.ts';
import type { NamedType } from '../../language/checker/context/host.ts';
import type { ReadMode } from './log-reader.ts';
import type { SourceStorage } from './sources.ts';

/** What is known of the files that a table's rows came from. */
export interface Reading {
  /** It identifies their contents and the columns that were read. */
  readonly digest: string | null;
  /** It identifies their contents and the declaration, if the columns were inferred from those. */
  readonly description: string | null;
  /** The fields that they have had so far, and that nobody declared. A name may be data, so each is its path's `hashValue`. */
  readonly undeclared?: readonly number[];
  /** In a run's changes: a part that is left out stays as it was, and one that is null is forgotten. */
  readonly pieces?: { readonly [Part in keyof Pieces]?: Pieces[Part] | null };
}

/** What lets the next reading be one by difference. Each part is of use without the others. */
export interface Pieces {
  readonly stamps: readonly Stamped[];
  readonly types: FiledLedger;
  readonly rows: FiledLedger;
}

export interface FiledLedger {
  /** All that the pass was asked. The ledger is of no use to a pass that is asked anything else. */
  readonly purpose: string;
  readonly ledger: Ledger;
}

/** The numbers of the rows that one file of a glob or folder has given. */
export interface FileRows {
  readonly name: string;
  readonly pieces: readonly Runs[];
}

export const UNREAD: Reading = { digest: null, description: null, pieces: { stamps: null, types: null, rows: null } };

/** Reads a table's rows. With a fingerprint it may write a ledger, and says whether it has read what was hashed. */
export type ReadRows = (
  print: Fingerprint | null,
  former: Ledger | null,
) => Promise<{ readonly ledger: Ledger | null; readonly isCurrent: boolean }>;

/** Raise this when a release makes the same file give other columns or rows, so that it is read again. */
const RULES = 2;
const EVOLVED = 'evolved';

/** Spares what has not changed in a source from being parsed again, for its columns or for its rows. */
export class Readings {
  /** What this run has read, by table id. */
  readonly changes = new Map<number, Reading>();
  readonly guesses = new Guesses();
  /** What has been committed, in a warehouse that has no storage. */
  private readonly held = new Map<number, Reading>();
  private readonly fingerprints = new Map<string, Fingerprint>();
  /** Those that this run has taken for the columns, and not yet used for the rows. */
  private readonly unused = new Set<Fingerprint>();
  /** What this run has inferred, by the source and the columns that came out. `digest` is that of the files. */
  private readonly inferred = new Map<string, { digest: string; description: string; types?: FiledLedger | null }>();

  constructor(private readonly storage: SourceStorage | null) {}

  /** A file's size and times may not show a very quick edit, so its digest is trusted for one run only. */
  startRun(): void {
    this.fingerprints.clear();
    this.unused.clear();
    this.inferred.clear();
  }

  /** After a part of the run is undone, nothing says which reading a table's rows are from. */
  distrustChanges(): void {
    for (const id of this.changes.keys()) this.changes.set(id, UNREAD);
  }

  /** Without storage, takes the run's changes as committed. Only these tables are left. */
  commit(tables: Iterable<TableSchema>): void {
    const { changes, held } = this;
    for (const [id, { pieces, ...reading }] of changes)
      held.set(id, { ...reading, pieces: { ...held.get(id)?.pieces, ...pieces } });
    changes.clear();
    const read = new Set(Array.from(tables, ({ id, source }) => source && id));
    for (const id of held.keys()) if (!read.has(id)) held.delete(id);
  }

  /** As `describeSource`. It builds on what was inferred for a `known` table, from the same declaration. */
  async describe(
    known: readonly TableSchema[],
    [source, declared, inferRest]: [Source, readonly NamedType[], boolean],
    progress?: Progress,
  ): Promise<NamedType[]> {
    const kin = known.filter((table) => table.source?.path === source.path);
    if (!this.storage && kin.length === 0)
      return (await import('../../io/readers/index.ts')).describeSource(source, declared, inferRest, progress);
    const print = await this.fingerprintOf(source, kin[0]?.id);
    const description = JSON.stringify([print.digest, signature(declared), inferRest, RULES]);
    const columnsOf = ({ columns }: TableSchema) => columns.map(({ id: _, ...column }) => column);
    const conclude = (columns: NamedType[], more?: { types: FiledLedger | null }) => {
      this.inferred.set(JSON.stringify([source, signature(columns)]), { digest: print.digest, description, ...more });
      this.unused.add(print);
      return columns;
    };
    const alike = known.find(({ id }) => this.readingOf(id).description === description);
    if (alike) return conclude(columnsOf(alike));

    const purpose = (columns: readonly NamedType[]) =>
      purposeOf(source, signature(declared), inferRest, signature(columns));
    const [former = null] = kin.flatMap((table) => {
      const filed = this.piecesOf(table.id, 'types');
      return filed?.purpose === purpose(table.columns) ? { ledger: filed.ledger, columns: columnsOf(table) } : [];
    });
    const { describeByDifference, orWhole } = await import('../../io/readers/pieces/difference.ts');
    const hashed = { contents: print.contents, options: source.options };
    const { columns, ledger } = await orWhole(former, (it) =>
      describeByDifference(hashed, declared, inferRest, it, progress),
    );
    return conclude(columns, { types: ledger && { purpose: purpose(columns), ledger } });
  }

  /** Whether its files were last read under earlier rules. */
  isOutdated({ id }: TableSchema): boolean {
    const { digest } = this.readingOf(id);
    return digest !== null && ![RULES, EVOLVED].includes(JSON.parse(digest).at(-1));
  }

  /** The size of the table's files, if this run has hashed them. */
  bytesOf({ source }: TableSchema): number | undefined {
    return this.fingerprints.get(JSON.stringify(source))?.contents.reduce((sum, { file }) => sum + file.size, 0);
  }

  /** The stamps of the table's files when they were last read, and the digest of their `Fingerprint`. */
  lastRead({ id }: TableSchema): { stamps: readonly Stamped[] | null; contents?: string } {
    const { digest } = this.readingOf(id);
    return digest === null
      ? { stamps: null }
      : { stamps: this.piecesOf(id, 'stamps'), contents: JSON.parse(digest)[0] };
  }

  /** Null unless the source is a glob or folder, and a committed reading has noted its rows. */
  rowsByFile({ id }: TableSchema): FileRows[] | null {
    const stamps = this.changes.has(id) ? null : this.piecesOf(id, 'stamps');
    const files = stamps?.[0]?.[0] ? this.piecesOf(id, 'rows')?.ledger.files : null;
    if (!stamps || files?.length !== stamps.length) return null;
    return files.map(({ pieces }, i) => ({ name: stamps[i][0], pieces: pieces.map(({ rows }) => rows) }));
  }

  /** An evolution has made `table` from the rows of `former`. The files need not have the new columns until they change. */
  carryOver(former: TableSchema, table: TableSchema): boolean {
    const { digest } = this.readingOf(former.id);
    if (digest === null || !table.source || !this.storage) return false;
    const pieces = { ...UNREAD.pieces, stamps: this.piecesOf(former.id, 'stamps') };
    this.changes.set(table.id, { digest: carried(JSON.parse(digest)[0], table.columns), description: null, pieces });
    return true;
  }

  /** Calls `read` unless the table has the rows of its files already. A poll also trusts what `carryOver` has noted. */
  async unlessUnchanged(table: TableSchema, mode: ReadMode, read: ReadRows): Promise<void> {
    const { id, columns } = table;
    const source = table.source as Source;
    if (mode === 'reload') this.changes.set(id, UNREAD);
    // Most warehouses in memory read their files once, so they hash nothing before a second reading.
    if (mode === 'reload' && !this.storage) return void (await read(null, null));
    const print = await this.fingerprintOf(source, id, mode);
    const digest = digestOf(print, columns);
    const before = this.readingOf(id);
    const inferred = this.inferred.get(JSON.stringify([source, signature(columns)]));
    const described = inferred?.digest === print.digest ? inferred.description : null;
    const learnt = { stamps: print.stamps, ...(inferred?.types !== undefined && { types: inferred.types }) };

    const isCarried = mode === 'poll' && before.digest === carried(print.digest, columns);
    if (isCarried || before.digest === digest) {
      const description = (!isCarried && described) || before.description;
      const hasNewStamps = JSON.stringify(print.stamps) !== JSON.stringify(this.piecesOf(id, 'stamps'));
      const pieces = { ...this.changes.get(id)?.pieces, ...learnt };
      if (description !== before.description || hasNewStamps)
        this.changes.set(id, { digest: before.digest, description, pieces });
      return;
    }
    const purpose = (digest: string | null) => purposeOf(source, signature(columns), table.key, digest);
    const filed = this.piecesOf(id, 'rows');
    const kept = this.changes.get(id)?.pieces;
    this.changes.set(id, UNREAD);
    const { ledger, isCurrent } = await read(print, filed?.purpose === purpose(before.digest) ? filed.ledger : null);
    const now = isCurrent ? { digest, description: described } : UNREAD;
    const rows = ledger && { purpose: purpose(now.digest), ledger };
    this.changes.set(id, { ...now, pieces: { ...kept, ...learnt, rows } });
  }

  private readingOf(id: number): Reading {
    return this.changes.get(id) ?? this.storage?.readingOf(id) ?? this.held.get(id) ?? UNREAD;
  }

  private piecesOf<Part extends keyof Pieces>(id: number, part: Part): Pieces[Part] | null {
    const changed = this.changes.get(id)?.pieces?.[part];
    if (changed !== undefined) return changed;
    return this.storage ? this.storage.piecesOf(id, part) : (this.held.get(id)?.pieces?.[part] ?? null);
  }

  /** The stamps that are known are those of the table `id`. A `reload` trusts none. */
  private async fingerprintOf(source: Source, id?: number, mode?: ReadMode): Promise<Fingerprint> {
    const key = JSON.stringify(source);
    const known = this.fingerprints.get(key);
    if (known && !(mode === 'reload' && known.contents.some(({ isKnown }) => isKnown))) {
      // Searching thousands of files again is dear, so a declaration's rows come from the files that its columns did.
      const isOfDeclaration = this.unused.delete(known) && mode === 'poll';
      const checks = isOfDeclaration ? known.contents.filter(({ isKnown }) => !isKnown) : [known];
      if ((await Promise.all(checks.map((it) => it.stillHolds()))).every(Boolean)) return known;
    }
    const stamps = id === undefined ? null : this.piecesOf(id, 'stamps');
    const { fingerprint } = await import('../../io/readers/fingerprint.ts');
    const print = await fingerprint(source, stamps ?? [], this.guesses);
    this.fingerprints.set(key, print);
    return print;
  }
}

function signature(columns: readonly (NamedType & { inferred?: boolean })[]): unknown {
  return columns.map(({ name, type, inferred = false }) => [name, showType(type), inferred]);
}

function purposeOf(source: Source, ...request: unknown[]): string {
  return JSON.stringify([optionsText(source), request, RULES]);
}

function digestOf({ digest }: Fingerprint, columns: readonly NamedType[]): string {
  return JSON.stringify([digest, signature(columns), RULES]);
}

function carried(contents: Fingerprint['digest'], columns: readonly NamedType[]): string {
  return JSON.stringify([contents, signature(columns), EVOLVED]);
}
