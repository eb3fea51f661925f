import type { Derivation } from '../../../core/lineage/derivation.ts';
import { element, resolved, unsure } from '../../../core/lineage/want.ts';
import { type Collection, comprehension, constant, generator } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { bag } from '../../../core/typed/type.ts';
import { sortBag } from '../../../core/values/collections.ts';
import { tick } from '../../../core/values/limits.ts';
import { same, type Value } from '../../../core/values/value.ts';
import type { Database } from '../../../warehouse/database/database.ts';
import { type CatalogGraph, relationId } from '../catalog-graph.ts';
import { liesIn } from '../chart/parts.ts';
import type { NodeId } from '../protocol.ts';
import { Recent } from '../recent.ts';
import { Refused } from '../refused.ts';
import { Grid } from '../rows/grid.ts';
import { columnsOf, elementType, isSpread, keyOf, shownRow } from '../rows/layout.ts';
import { likeliestMeasure } from '../rows/measures.ts';
import { elementAt, type Sheet, sheetOf } from '../rows/sheet.ts';
import { filesHolding } from './files.ts';
import {
  type DerivationLevel,
  type LevelName,
  levelId,
  type Subject,
  type TraceRequest,
  type TraceResponse,
} from './protocol.ts';
import { accountFor } from './totals.ts';

const DEFAULT_LEVEL_ROWS = 20;
const TREES_KEPT = 8;
const TREE_ROWS_KEPT = 1_000_000;

/** The warehouse as one call sees it. */
export interface Scene {
  readonly database: Database;
  readonly catalogGraph: CatalogGraph;
  expr(id: NodeId): Expr;
  grid(id: NodeId): Grid;
}

interface Traced {
  readonly root: Derivation;
  readonly isNewer: boolean;
  readonly files: Map<Derivation, DerivationLevel['files']>;
}

/** Derives rows, and keeps the latest derivations until it is cleared. */
export class Tracer {
  private readonly trees = new Recent<Traced>(TREES_KEPT, TREE_ROWS_KEPT, ({ root }) => rowsIn(root));
  private readonly grids = new Recent<Grid>(TREES_KEPT, TREE_ROWS_KEPT, (grid) => grid.sheet.size);

  clear(): void {
    this.grids.clear();
    this.trees.clear();
  }

  trace(request: TraceRequest, scene: Scene): Omit<TraceResponse, 'version'> {
    const { root, isNewer, files } = this.traced(request, scene);
    const { catalogGraph, database } = scene;
    const rootExpr = scene.expr(request.node);
    const rootColumns = columnsOf(root.type);
    const named = rootColumns.findIndex(({ name }) => name === request.figure);
    const figure = named >= 0 || request.figure === '' ? named : likeliestMeasure(rootExpr, rootColumns);
    const accountOf = accountFor(rootExpr, root, figure, request);
    const show = (level: Derivation, path: readonly NodeId[]): DerivationLevel => {
      const node = level.kind === 'query' ? request.node : relationId(level.name);
      const place = catalogGraph.places.get(node);
      const table = place?.expr?.kind === 'table' ? place.expr.table : undefined;
      const grid = levelId({ subject: request, path });
      const limit = request.limits?.find((it) => it.grid === grid)?.limit ?? request.limit ?? DEFAULT_LEVEL_ROWS;
      if (table?.source && !files.has(level)) files.set(level, filesHolding(database, table, level.rows));
      return {
        kind: (place?.node.kind ?? level.kind) as DerivationLevel['kind'],
        name: place?.node.name ?? level.name,
        node,
        grid,
        columns: columnsOf(level.type, table?.key),
        ...accountOf(level),
        source: [...(place?.inputs ?? [])]
          .map((id) => catalogGraph.places.get(id)?.node)
          .find((it) => it?.kind === 'source')?.name,
        files: files.get(level),
        total: level.rows.length,
        rows: level.rows.slice(0, limit).map((row) => shownRow(row, level.type)),
        below: level.below.map((lower) => show(lower, [...path, relationId(lower.name)])),
        isRepeated: level.isRepeated,
      };
    };
    return { root: show(root, []), figure: rootColumns[figure]?.name ?? '', isNewer };
  }

  /** A level's rows. It has none while the derivation has no such level. */
  gridOf(level: LevelName, expr: Expr, scene: Scene): Grid {
    return this.grids.obtain(levelId(level), () => new Grid(expr, this.sheetOf(level, expr, scene)));
  }

  private sheetOf({ subject, path }: LevelName, expr: Expr, scene: Scene): Sheet {
    const level = path.reduce<Derivation | undefined>(
      (upper, id) => upper?.below.find(({ name }) => relationId(name) === id),
      this.traced(subject, scene).root,
    );
    const rows = level?.rows ?? [];
    const rowType = elementType(expr.type);
    const readers = isSpread(rowType)
      ? rowType.fields.map((_, i) => (row: number) => (rows[row] as readonly Value[])[i])
      : [(row: number) => rows[row]];
    return { size: rows.length, weight: rows.length * readers.length, readers };
  }

  private traced(subject: Subject, scene: Scene): Traced {
    return this.trees.obtain(levelId({ subject, path: [] }), () => {
      const expr = scene.expr(subject.node);
      const grid = scene.grid(subject.node);
      const rows = rowsOf(subject, grid);
      let root = derivationOf(rows, expr, scene);
      // A query's rows stay as they were when it ran, but only those that it gives now have a derivation.
      const found = subject.token ? root.rows.slice(0, 1) : sortBag([...root.rows]);
      const isNewer = !same(found, sortBag(rows));
      if (isNewer) root = derivationOf(rowsOf(subject, new Grid(expr, sheetOf(scene.database, expr))), expr, scene);
      if (root.rows.length > 0) return { root, isNewer, files: new Map() };
      const gone = subject.token
        ? 'this row has changed or gone since it was shown'
        : 'these rows have gone since they were shown';
      throw new Refused(410, gone);
    });
  }
}

function rowsOf({ token, filters, parts = [] }: Subject, grid: Grid): Value[] {
  if (token !== undefined) return [grid.find(token)].filter((row) => row !== undefined);
  const tests = parts.map((part) => liesIn(grid, part));
  const rows = grid.selection({ filters }).filter((row) => {
    tick();
    return tests.every((test) => test(row));
  });
  return Array.from(rows, (row) => elementAt(grid.sheet, grid.element, row));
}

/** For a table or view, the root is that relation and not a query over it. */
function derivationOf(rows: readonly Value[], expr: Expr, { database, catalogGraph }: Scene): Derivation {
  // Lineage lists a view's equal rows once, but a count or a total must have them all.
  const withCopies = (level: Derivation): Derivation => {
    const read = level.kind === 'query' ? expr : catalogGraph.places.get(relationId(level.name))?.expr;
    const mayRepeat = read && level.kind !== 'table' && level.rows.length > 0 && !keyOf(read);
    return {
      ...level,
      rows: mayRepeat ? copiesOf(level, read, database) : level.rows,
      below: level.below.map(withCopies),
    };
  };
  return database.tracing(expr, () => {
    const tree = database.derive(expr, rows);
    const isStored = expr.kind === 'table' || expr.kind === 'view';
    return withCopies(isStored && tree.below.length === 1 ? tree.below[0] : tree);
  });
}

function copiesOf({ rows, type }: Derivation, read: Expr, database: Database): readonly Value[] {
  const distinct = generator('row', constant(bag(type), rows) as Collection);
  const { context, selection } = resolved(read, unsure(element([distinct], distinct.variable)));
  return database.unchecked.value(comprehension(context, selection.value)) as readonly Value[];
}

function rowsIn({ rows, below }: Derivation): number {
  return below.reduce((sum, level) => sum + rowsIn(level), rows.length);
}
