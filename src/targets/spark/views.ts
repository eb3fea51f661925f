import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { guardsOf } from '../../core/typed/constraints.ts';
import { readView } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { placed } from '../../warehouse/failures.ts';
import type { StoredNode } from '../sql/layout.ts';
import { filling, type NodeSection, refreshing } from '../sql/maintenance.ts';
import type { Relation } from '../sql/relation.ts';
import type { Batches } from './batches.ts';
import type { Translator } from './translator.ts';
import { TABLES_ONLY } from './translator.ts';

/** Keeps the views' nodes. A Spark job is costly, so they take in writes only when one is read and when the run ends. */
export class Views {
  /** Where this run declared a view. */
  readonly places = new WeakMap<ViewSchema, Span>();

  constructor(
    private readonly batches: Batches,
    private readonly translator: Translator,
  ) {}

  /** Brings every view up to date, lets go of all that none needs, and merges batches that have become many. */
  async settle({ tables, views }: Declarations): Promise<void> {
    const { batches, translator } = this;
    const owners = new Map<StoredNode, ViewSchema>();
    for (const view of views.values())
      for (const node of this.nodesOf(view)) if (!owners.has(node)) owners.set(node, view);
    const nodes = [...owners.keys()];
    const missing = nodes.filter((node) => !batches.has(node.relation));
    const run = async (sections: Iterable<NodeSection>) => {
      for (const { node, statements } of sections)
        await batches.run(statements).catch((error) => {
          if (!(error instanceof Failure) || error.code !== 'overflow') throw error;
          const view = owners.get(node) as ViewSchema;
          const failure = new Failure(error.code, `view ${showName(view.name)}: ${error.message}`, error.hint);
          const place = missing.includes(node) && this.places.get(view);
          throw place ? placed(failure, place) : failure;
        });
    };
    const ofTables = Array.from(tables.values(), (table) => translator.table(table));
    const relations = [...ofTables, ...nodes.flatMap(relationsOf)];
    batches.keepOnly(relations);
    for (const table of ofTables) await batches.netChanges(table);
    const kept = nodes.filter((node) => !missing.includes(node));
    await run(refreshing(translator.layout, kept, batches));
    for (const node of missing) {
      for (const relation of relationsOf(node)) batches.create(relation);
      await run(filling(translator.layout, node, batches, translator.reading));
    }
    batches.finish();
    for (const relation of relations) await batches.compact(relation);
  }

  /**
   * Another release may have stored a view that this one cannot translate. Nothing is kept for it, and it fails only
   * the runs that read it or change its tables, so that it can still be dropped or redefined.
   */
  private nodesOf(view: ViewSchema): StoredNode[] {
    const { batches, translator } = this;
    try {
      const kept = [view, ...guardsOf(view)];
      const nodes = kept.flatMap((it) => translator.nodesOf(it));
      if (!nodes.every((node) => batches.has(node.relation)))
        for (const it of kept) translator.query(readView(it), TABLES_ONLY);
      return nodes;
    } catch (error) {
      const isChanged = [...tablesUnder(view.definition).values()].some((it) =>
        batches.hasChanges(translator.table(it)),
      );
      if (isChanged || !(error instanceof Failure && error.code === 'untranslatable')) throw error;
      return [];
    }
  }
}

export function relationsOf({ relation, members }: StoredNode): Relation[] {
  return members ? [relation, members] : [relation];
}
