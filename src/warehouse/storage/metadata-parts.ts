import { keptViews } from '../../core/typed/constraints.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { restoreTable, type SavedTable, saveTable } from '../../language/checker/saved/form.ts';
import type { Selection } from '../../plan/remote/selections.ts';
import type { Summary } from '../../plan/remote/summary.ts';
import type { Database } from '../database/database.ts';
import type { StandIn } from '../remote/stand-ins.ts';
import { viewsReadBy } from '../remote/views.ts';
import { known, restoreDescription, type SavedDescription, saveDescription, Unreadable } from './descriptions.ts';
import type { WarehouseFile } from './file.ts';
import { selectionIn, summaryIn } from './signatures.ts';

interface SavedStandIn extends Pick<StandIn, 'id' | 'remote' | 'kind' | 'isStale'> {
  /** One for each selection of an auxiliary view, or one for a summary. Format 2 has signatures in place of descriptions. */
  readonly claims: readonly { view: string; description?: SavedDescription; signature?: string }[];
}

/** The metadata is two parts of the head, since `positions` changes with every poll and `hidden` only with declarations. */
export class MetadataParts {
  /** The stand-ins were read from signatures, so the next commit stores their descriptions. */
  private hasSignatures = false;

  constructor(
    private readonly file: Pick<WarehouseFile, 'part' | 'writePart'>,
    private readonly database: Database,
  ) {}

  /** Makes the database start anew, from these declarations and the stored metadata. */
  reopen(declarations: Declarations): void {
    const { tables = [], holdings = [] } = this.part<{ tables: SavedTable[]; holdings: SavedStandIn[] }>('hidden');
    this.database.reopen(declarations, {
      ...this.part('positions'),
      hidden: tables.map((it) => restoreTable(it, (source) => source)),
    });
    this.hasSignatures = holdings.some(({ claims }) => claims[0].signature);
    if (holdings.length > 0) this.restoreStandIns(holdings);
  }

  readPositions(): void {
    const { hidden, standIns } = this.database.metadata.committed;
    this.database.metadata.adopt({ ...this.part('positions'), hidden, standIns });
  }

  /** Whether the part `hidden` must be written. */
  get describesAnew(): boolean {
    const { hidden, standIns } = this.database;
    return hidden.all !== hidden.committed || standIns.all !== standIns.committed || this.hasSignatures;
  }

  /** Writes the parts that have changed, or with `isWhole` both. */
  write(isWhole = false): void {
    const { metadata, hidden: tables, standIns } = this.database;
    const { hidden: _, standIns: __, ...positions } = metadata.current;
    if (isWhole || metadata.isChanged) this.file.writePart('positions', JSON.stringify(positions));
    if (!isWhole && !this.describesAnew) return;
    const holdings = standIns.all.map(saveStandIn);
    const saved = tables.all.map((it) => saveTable(it, (source) => source));
    this.file.writePart('hidden', JSON.stringify({ tables: saved, holdings }));
    this.hasSignatures = false;
  }

  /** If any description of a view is unreadable, it is as if nothing were kept for that view, which is then unfilled. */
  private restoreStandIns(saved: readonly SavedStandIn[]): void {
    const { committed, metadata, remote } = this.database;
    const tables = new Map(Array.from(committed.tables.values(), (table) => [table.id, table]));
    const described = new Map<object, Selection | Summary>();
    const adopt = () =>
      this.database.metadata.adopt({
        ...metadata.committed,
        standIns: saved.map((it) => standInOf(it, known(tables.get(it.remote)), described)),
      });
    const restored = new Set<ViewSchema>();
    const restore = (view: ViewSchema): void => {
      if (restored.has(view)) return;
      restored.add(view);
      // Reading a signature plans its view, for which the views below must have their stand-ins.
      if (this.hasSignatures) viewsReadBy(view.definition).forEach(restore);
      const own = saved.flatMap((it) =>
        it.claims.flatMap((claim) => (claim.view === view.name ? { ...it, claim } : [])),
      );
      if (this.hasSignatures && own.length > 0) adopt();
      const plan = this.hasSignatures && own.length > 0 ? remote.scalarsOf(view) : [];
      try {
        const all = own.map(({ kind, remote, claim: { description, signature = '' } }) => {
          const table = known(tables.get(remote));
          if (description) return restoreDescription(description, table, tables);
          return kind === 'summary'
            ? summaryIn(signature, committed.tables, plan)
            : selectionIn(signature, table, committed.tables, plan);
        });
        for (const [i, { claim }] of own.entries()) described.set(claim, all[i]);
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
      }
    };
    for (const view of keptViews(committed).values()) restore(view);
    adopt();
  }

  private part<T>(name: string): Partial<T> {
    return JSON.parse(this.file.part(name, '{}') as string);
  }
}

function saveStandIn(standIn: StandIn): SavedStandIn {
  const { id, remote, kind, isStale } = standIn;
  const claims =
    standIn.kind === 'summary'
      ? [{ view: standIn.view, description: saveDescription(standIn.summary) }]
      : standIn.selections.map((it) => ({ view: it.view, description: saveDescription(it) }));
  return { id, remote, kind, isStale, claims };
}

function standInOf(
  saved: SavedStandIn,
  table: TableSchema,
  described: ReadonlyMap<object, Selection | Summary>,
): StandIn {
  const { id, remote, kind, claims } = saved;
  const isStale = saved.isStale || !claims.every((claim) => described.has(claim)) || undefined;
  const nothing = { table, filters: [], columns: [], blocks: [], kept: [], summed: [] };
  const contents = claims.map((claim) => (described.get(claim) ?? nothing) as Selection & Summary);
  return kind === 'auxiliary'
    ? { kind, id, remote, selections: contents.map((it, i) => ({ ...it, view: claims[i].view })), isStale }
    : { kind, id, remote, view: claims[0].view, summary: contents[0], isStale };
}
