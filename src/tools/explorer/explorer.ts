import { randomUUID } from 'node:crypto';
import { locate } from '../../core/diagnostics/locate.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { CLOCK } from '../../core/typed/schema.ts';
import { partsOfTime } from '../../core/typed/time.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { showType } from '../../core/typed/type.ts';
import { namesRemote } from '../../warehouse/remote/reads.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import { Health } from '../watch/health.ts';
import type { Commit, LiveWarehouse } from '../watch/live-warehouse.ts';
import { type CatalogGraph, catalogGraphOf } from './catalog-graph.ts';
import { chartOf } from './chart/chart.ts';
import { countedNodes } from './counts.ts';
import { describedColumns, detailsOf } from './details.ts';
import { Downloads } from './downloads.ts';
import { Events } from './events.ts';
import { MAX_RESULT_ROWS, MAX_RESULTS } from './limits.ts';
import { originsOf } from './lineage.ts';
import { whyMissing } from './missing.ts';
import type { Answer, Calls, Graph, NodeId, ReadCall, Result } from './protocol.ts';
import { printedBy, runQuery } from './query.ts';
import { Recent } from './recent.ts';
import { Refused } from './refused.ts';
import { levelNamed } from './requests.ts';
import type { Download, DownloadRequest } from './rows/calls.ts';
import { Grid } from './rows/grid.ts';
import { copiedRows, sheetOf, sheetOver } from './rows/sheet.ts';
import { inSlices } from './rows/slices.ts';
import { statusOf } from './status.ts';
import { isLevel } from './trace/protocol.ts';
import { type Scene, Tracer } from './trace/tracer.ts';
import type { Answered, Call, CarriedResult } from './workers/messages.ts';
import type { Caller, SlowCalls } from './workers/slow-calls.ts';

/** The most values that each cache may hold, which is about 160 MB. */
const CACHE_WEIGHT = 20_000_000;
const GRIDS_KEPT = 32;
const RESULT = 'result:';

/**
 * The calls whose work can outgrow the rows that they show. One that takes long is stopped, and its handler is called
 * again by a worker's explorer. So it may use only the warehouse and its request's `node`, and must give plain data.
 * Of `rows`, this goes only for a derivation's levels.
 */
const MAY_BE_SLOW: ReadonlySet<keyof Calls> = new Set(['query', 'rows', 'missing', 'trace', 'chart', 'summaries']);

type Handlers = {
  [Name in ReadCall]: (
    request: Calls[Name]['request'],
    warehouse: Warehouse,
  ) => Calls[Name]['response'] | Promise<Calls[Name]['response']>;
};

/** Answers the page's calls, and keeps what it has computed until a commit outdates it. */
export class Explorer {
  readonly events = new Events(
    () => this.version,
    () => statusOf(this.health),
  );
  readonly downloads = new Downloads();
  private readonly identity = randomUUID().slice(0, 8);
  private commits = 0;
  private catalogGraph: CatalogGraph | null = null;
  private readonly grids = new Recent<Grid>(GRIDS_KEPT, CACHE_WEIGHT, (grid) => grid.weight);
  private readonly tracer = new Tracer();
  /** Query results. Their rows outlast commits, but they can be traced only while the declarations are the same. */
  private readonly results = new Recent<{ grid: Grid; catalogGraph: CatalogGraph; carried: CarriedResult }>(
    2 * MAX_RESULTS,
    CACHE_WEIGHT,
    ({ grid }) => grid.weight,
  );
  private lastResult = 0;
  /** In a worker, the version of the explorer that it answers for. */
  private serversVersion: string | undefined;
  private lastRead: Warehouse | null = null;

  private readonly handlers: Handlers = {
    graph: (_, warehouse) => this.graph(warehouse),
    rows: (request, warehouse) => {
      const page = this.grid(request.node, warehouse).page(request);
      const columns = describedColumns(page.columns, this.catalogGraphOf(warehouse).places.get(request.node));
      return { version: this.version, ...page, columns };
    },
    summaries: (request, warehouse) => this.grid(request.node, warehouse).summaries(request),
    cells: (request, warehouse) => this.grid(request.node, warehouse).wholeCells(request),
    trace: (request, warehouse) => ({ version: this.version, ...this.tracer.trace(request, this.scene(warehouse)) }),
    chart: (request, warehouse) => chartOf(this.grid(request.node, warehouse), request),
    origins: (request, warehouse) =>
      originsOf(this.expr(request.node, warehouse), request, this.catalogGraphOf(warehouse)),
    details: ({ node }, warehouse) => {
      const catalogGraph = this.catalogGraphOf(warehouse);
      return detailsOf(catalogGraph.at(node), catalogGraph, warehouse.database);
    },
    missing: ({ node, filters }, warehouse) => {
      const subject = node.startsWith(RESULT) ? 'the query' : this.catalogGraphOf(warehouse).at(node).node.name;
      return whyMissing(warehouse.database, this.expr(node, warehouse), subject, filters);
    },
    query: ({ text }, warehouse) => this.query(text, warehouse),
  };

  constructor(
    private readonly live: LiveWarehouse,
    private readonly title: string,
    /** Without them, every call is answered in place. */
    private readonly slowCalls?: SlowCalls,
    private readonly health = new Health(live.warehouse),
  ) {
    live.onCommit = (commit) => this.committed(commit);
  }

  get version(): string {
    return this.serversVersion ?? `${this.identity}.${this.commits}`;
  }

  /** `signal` says that nobody waits for the answer any more. */
  async answer<Name extends ReadCall>(
    name: Name,
    request: Calls[Name]['request'],
    signal?: AbortSignal,
  ): Promise<Calls[Name]['response']> {
    const inPlace = (warehouse: Warehouse) => this.handlers[name](request, this.turnTo(warehouse));
    const { node } = request as { node: NodeId };
    if (name === 'rows' && !isLevel(node))
      return await this.inSlices(node, () => () => inPlace(this.lastRead as Warehouse), signal);
    if (!this.slowCalls || !MAY_BE_SLOW.has(name)) return this.live.read(inPlace);
    const caller: Caller = {
      inPlace,
      version: () => this.version,
      carried: (warehouse) => this.carried(request, this.turnTo(warehouse)),
      adopt: (results, warehouse) => this.adopt(results, this.turnTo(warehouse)),
    };
    return this.slowCalls.answer(name, request, caller, signal);
  }

  async download(request: DownloadRequest, signal?: AbortSignal): Promise<Download> {
    const { node, format } = request;
    const rows = await this.inSlices(node, (grid) => grid.exporting(request), signal);
    const name = await this.live.read(
      (warehouse) => this.catalogGraphOf(this.turnTo(warehouse)).places.get(node)?.node.name,
    );
    return this.downloads.prepare(rows, name ?? (isLevel(node) ? 'derivation' : 'query'), format);
  }

  private inSlices<T>(node: NodeId, start: (grid: Grid) => () => T, signal?: AbortSignal): Promise<T> {
    const read = <R>(use: (grid: Grid) => R) =>
      this.live.read((warehouse) => use(this.grid(node, this.turnTo(warehouse))));
    return inSlices(read, start, signal);
  }

  /** The worker's side of a slow call. It keeps no result, since the server does. */
  async answerForServer({ name, request, results }: Call, version: string): Promise<Omit<Answered, 'kind'>> {
    this.serversVersion = version;
    try {
      await this.live.read((warehouse) => this.adopt(results, this.turnTo(warehouse)));
      const response = await this.answer(name, request);
      for (const { node } of results) this.results.delete(node);
      return { response, results: Array.from(this.results.values(), ({ carried }) => carried) };
    } finally {
      this.results.clear();
    }
  }

  /** During a run, reads may go to the warehouse's mirror. What is kept for one of the two must not serve the other. */
  private turnTo(warehouse: Warehouse): Warehouse {
    if (warehouse === this.lastRead) return warehouse;
    if (warehouse.catalog !== this.lastRead?.catalog) this.catalogGraph = null;
    this.grids.clear();
    this.tracer.clear();
    this.lastRead = warehouse;
    return warehouse;
  }

  private committed({ declarations, tables }: Commit): void {
    this.commits++;
    const isTouched = (expr: Expr) =>
      declarations ||
      [...tablesUnder(expr).keys()].some((id) => tables.has(id)) ||
      (tables.has(CLOCK.id) && partsOfTime(expr).length > 0);
    const nodes = [...(this.catalogGraph?.places ?? [])].flatMap(([id, { expr }]) =>
      expr && isTouched(expr) ? [id] : [],
    );
    for (const id of nodes) this.grids.delete(id);
    this.tracer.clear();
    if (declarations) this.catalogGraph = null;
    this.events.tell({ version: this.version, declarations: !this.catalogGraph, nodes });
  }

  private catalogGraphOf({ catalog }: Warehouse): CatalogGraph {
    this.catalogGraph ??= catalogGraphOf(catalog);
    return this.catalogGraph;
  }

  private graph(warehouse: Warehouse): Graph {
    const catalogGraph = this.catalogGraphOf(warehouse);
    const nodes = countedNodes(catalogGraph, warehouse.database);
    return { version: this.version, title: this.title, nodes, edges: catalogGraph.edges() };
  }

  private result(id: NodeId) {
    const result = this.results.get(id);
    if (!result) throw new Refused(410, 'this result is no longer kept', { hint: 'run the query again' });
    return result;
  }

  private keep(carried: CarriedResult, expr: Expr, warehouse: Warehouse): Grid {
    const grid = new Grid(expr, sheetOver(carried.rows));
    this.results.add(carried.node, { grid, catalogGraph: this.catalogGraphOf(warehouse), carried });
    return grid;
  }

  private carried(request: object, warehouse: Warehouse): CarriedResult[] {
    const { node } = request as { node?: NodeId };
    if (node && isLevel(node)) return this.carried(levelNamed(node).subject, warehouse);
    if (!node?.startsWith(RESULT)) return [];
    // This refuses a result that no longer fits the declarations.
    this.expr(node, warehouse);
    return [this.result(node).carried];
  }

  /** Keeps results that another process has computed. They are all of one query. */
  private async adopt(results: readonly CarriedResult[], warehouse: Warehouse): Promise<void> {
    const exprs = results.length > 0 ? await printedBy(warehouse, results[0].text) : [];
    for (const result of results) this.keep(result, exprs[result.index], warehouse);
  }

  private expr(id: NodeId, warehouse: Warehouse): Expr {
    if (isLevel(id)) {
      const { subject, path } = levelNamed(id);
      return this.expr(path.at(-1) ?? subject.node, warehouse);
    }
    if (id.startsWith(RESULT)) {
      const { grid, catalogGraph } = this.result(id);
      if (catalogGraph === this.catalogGraph) return grid.expr;
      throw new Refused(410, 'the warehouse has changed since this query', { hint: 'run the query again' });
    }
    const { node, expr } = this.catalogGraphOf(warehouse).at(id);
    if (!expr) throw new Refused(400, `the ${node.kind} ${node.name} has no rows of its own`);
    return expr;
  }

  private grid(id: NodeId, warehouse: Warehouse): Grid {
    if (id.startsWith(RESULT)) return this.result(id).grid;
    const expr = this.expr(id, warehouse);
    if (isLevel(id)) return this.tracer.gridOf(levelNamed(id), expr, this.scene(warehouse));
    if (namesRemote(expr))
      throw new Refused(
        400,
        `${this.catalogGraphOf(warehouse).at(id).node.name} is remote: its rows are not kept here`,
      );
    return this.grids.obtain(id, () => new Grid(expr, sheetOf(warehouse.database, expr)));
  }

  private scene(warehouse: Warehouse): Scene {
    return {
      database: warehouse.database,
      catalogGraph: this.catalogGraphOf(warehouse),
      expr: (id) => this.expr(id, warehouse),
      grid: (id) => this.grid(id, warehouse),
    };
  }

  private async query(text: string, warehouse: Warehouse): Promise<Answer> {
    const started = performance.now();
    const results: Result[] = [];
    const diagnostics = await runQuery(warehouse, text, {
      text: (printed) => void results.push({ kind: 'text', text: printed }),
      value: (expr) => {
        const rows = copiedRows(warehouse.database, expr, MAX_RESULT_ROWS);
        const node = `${RESULT}${this.identity}.${++this.lastResult}`;
        const index = results.filter(({ kind }) => kind === 'value').length;
        const page = { version: this.version, ...this.keep({ node, text, index, rows }, expr, warehouse).page({}) };
        results.push({ kind: 'value', node, type: showType(expr.type), page });
      },
    });
    return { results, diagnostics: diagnostics.map(locate), milliseconds: performance.now() - started };
  }
}
