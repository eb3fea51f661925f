import { type Expr, readView } from '../../core/typed/expr.ts';
import { historiesAmong, isHistory } from '../../core/typed/histories.ts';
import { isLive, type Source, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import { offendersOf } from '../../core/typed/tests.ts';
import { descendants, tablesUnder } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { showLocation, showTarget } from '../../io/location.ts';
import type { Catalog, Definition } from '../../language/checker/catalog/catalog.ts';
import { descriptionOf } from '../../language/checker/catalog/descriptions.ts';
import { copiesOf, type Publication } from '../../language/checker/catalog/publications.ts';
import {
  qualified,
  showStored,
  sourcesFirst,
  sourcesOf,
  splitName,
} from '../../language/checker/catalog/schema-graph.ts';
import { MAIN } from '../../language/checker/catalog/schemas.ts';
import type { Derived } from '../../language/pathways/derive.ts';
import { ofStored, readRows } from '../../language/pathways/shapes/tables.ts';
import { shapeNow, sourceShape } from '../../language/pathways/shapes.ts';
import { mentionsIn } from '../../language/syntax/mentions.ts';
import { masked } from '../../language/syntax/passwords.ts';
import { namesRemote } from '../../warehouse/remote/reads.ts';
import type { Edge, GraphNode, NodeId } from './protocol.ts';
import { Refused } from './refused.ts';

export interface GraphEntry {
  readonly node: GraphNode;
  /** The nodes that it reads directly. */
  readonly inputs: Set<NodeId>;
  /** The expression that gives its rows, if it has any. */
  readonly expr?: Expr;
  /** The schema that it defines or belongs to. */
  readonly derived?: Derived;
  /** For a test, whose rows may be those that offend and not its value. */
  readonly test?: ViewSchema;
  readonly publication?: Publication;
}

/** Tables, views and schema tables share one space of names. */
export function relationId(name: string): NodeId {
  return `relation:${name}`;
}

export function publicationId(name: string, destination: string, table: string): NodeId {
  return `publication:${masked(JSON.stringify([name, destination, table]))}`;
}

export const catalogGraphOf = memoized((catalog: Catalog) => new CatalogGraph(catalog));

const tablesOf = memoized(tablesUnder);

const schemaId = (name: string): NodeId => `schema:${name}`;

/** The graph that the explorer draws: a catalog's sources, tables, pathways, views and publications, and what each reads. */
export class CatalogGraph {
  readonly places = new Map<NodeId, GraphEntry>();
  /** The tables of each source. */
  readonly sources = new Map<NodeId, TableSchema[]>();

  /** For the inputs of each pathway, union and view, the stored relations that its core reads. */
  private readonly reads = new Map<Set<NodeId>, Iterable<NodeId>>();

  constructor(readonly catalog: Catalog) {
    const { declarations, schemas, views } = catalog;
    for (const table of declarations.tables.values()) {
      const inputs = table.source ? [this.addSource(table, table.source)] : [];
      this.addRelation(isHistory(table) ? 'history' : 'table', table.name, ofStored(table).source, inputs);
    }
    for (const definition of sourcesFirst(schemas)) if (definition.kind !== 'base') this.addDerived(definition);
    const named = [...declarations.views.values()].filter(({ name }) => views.has(name));
    for (const view of named) this.addView(view);
    for (const view of named) {
      const { inputs } = this.at(relationId(view.name));
      const read = new Set(readBy(view.definition));
      for (const id of this.namedBy(views.get(view.name) as Definition))
        if (read.has(id) || this.at(id).derived) inputs.add(id);
      this.reads.set(inputs, read);
    }
    for (const [inputs, read] of this.reads) this.addUnexplained(inputs, read);
    for (const { name, history } of historiesAmong(declarations.tables))
      if (this.places.has(relationId(history.of))) this.at(relationId(name)).inputs.add(relationId(history.of));
    for (const publication of catalog.publications) this.addPublication(publication);
  }

  at(id: NodeId): GraphEntry {
    const place = this.places.get(id);
    if (!place) throw new Refused(404, `the warehouse has nothing called ${id.slice(id.indexOf(':') + 1)}`);
    return place;
  }

  edges(): Edge[] {
    return [...this.places].flatMap(([to, { inputs }]) => Array.from(inputs, (from) => ({ from, to })));
  }

  /** These, and all that they read at any depth. */
  upstream(ids: Iterable<NodeId>): Set<NodeId> {
    const found = new Set(ids);
    for (const id of found) for (const input of this.places.get(id)?.inputs ?? []) found.add(input);
    return found;
  }

  /** All that has or gives rows, here or elsewhere: every node but the sources. */
  holdingRows(): NodeId[] {
    return [...this.places.keys()].filter((id) => !this.sources.has(id));
  }

  /** The nodes whose rows depend on the tables with these ids. A pathway's other tables do not, though edges lead there. */
  computedFrom(tableIds: readonly number[]): NodeId[] {
    const ids = new Set(tableIds);
    const depends = (expr: Expr | undefined) => expr && [...tablesOf(expr).keys()].some((id) => ids.has(id));
    for (let known = 0; known < ids.size; ) {
      known = ids.size;
      for (const { id, history } of historiesAmong(this.catalog.declarations.tables))
        if (depends(this.places.get(relationId(history.of))?.expr)) ids.add(id);
    }
    const found = [...this.places.values()].filter(({ expr, publication, inputs }) =>
      publication ? [...inputs].some((id) => depends(this.at(id).expr)) : depends(expr),
    );
    return [...new Set(found.flatMap(({ node: { id, parent } }) => (parent ? [parent, id] : [id])))];
  }

  private addSource(table: TableSchema, source: Source): NodeId {
    const id = `source:${masked(JSON.stringify([source.folder, source.path]))}`;
    const name = masked(source.env ? showLocation(source) : source.path);
    const log = isLive(table) ? (source.options.format as GraphNode['log']) : undefined;
    this.places.set(id, { node: { id, kind: 'source', name, hasRows: false, log }, inputs: new Set() });
    if (!this.sources.get(id)?.push(table)) this.sources.set(id, [table]);
    return id;
  }

  private addPublication(publication: Publication): void {
    const destination = showTarget(publication.target);
    for (const { of, table } of copiesOf(this.catalog, publication)) {
      const id = publicationId(of, destination, table);
      const node = { id, kind: 'publication', name: masked(`${table} in ${destination}`), hasRows: false } as const;
      const inputs = new Set([relationId(of)].filter((input) => this.places.has(input)));
      this.places.set(id, { node, inputs, publication });
    }
  }

  /** A test such as `all …` is a Bool, and shows the rows that make it false, unless those are remote. */
  private addView(view: ViewSchema): void {
    const offenders = view.test && view.definition.type.kind === 'bool' ? offendersOf(view) : null;
    const expr =
      offenders && ![...tablesOf(offenders).values()].some(({ remote }) => remote) ? offenders : readView(view);
    const entry = this.addRelation(view.test ? 'test' : 'view', view.name, expr, []);
    if (view.test) this.places.set(entry.node.id, { ...entry, test: view });
  }

  private addRelation(
    kind: GraphNode['kind'],
    name: string,
    expr: Expr,
    inputs: NodeId[],
    derived?: Derived,
  ): GraphEntry {
    const id = relationId(name);
    const isRemote = namesRemote(expr) || undefined;
    const { text, columns } = descriptionOf(this.catalog, name);
    const node = {
      id,
      kind,
      name: showStored(this.catalog, name),
      hasRows: !isRemote,
      isRemote,
      parent: derived && schemaId(derived.name),
      isMaterialised: derived?.materialized || undefined,
      description: text || columns.size > 0 ? { text, columns: [...columns] } : undefined,
    };
    const entry = { node, inputs: new Set(inputs), expr, derived };
    this.places.set(id, entry);
    return entry;
  }

  /**
   * Adds to `inputs` each relation in `read` that they do not lead to through pathways and unions. So there is an edge for
   * what a step's query or the reverse of an evolution reads, though no text of the node's own names it.
   */
  private addUnexplained(inputs: Set<NodeId>, read: Iterable<NodeId>): void {
    const explained = new Set(inputs);
    for (const id of explained) {
      const entry = this.places.get(id);
      if (entry?.derived && !entry.node.isMaterialised) for (const input of entry.inputs) explained.add(input);
    }
    for (const id of read) if (!explained.has(id) && this.places.has(id)) inputs.add(id);
  }

  private addDerived(derived: Derived): void {
    const { catalog } = this;
    const id = schemaId(derived.name);
    const isMaterialised = derived.materialized || undefined;
    const name = showName(derived.kind === 'pathway' ? derived.pathway : derived.name);
    const inputs = new Set<NodeId>();
    this.places.set(id, { node: { id, kind: derived.kind, name, hasRows: false, isMaterialised }, inputs, derived });
    const read = new Set<NodeId>();
    for (const [own, table] of shapeNow(catalog, derived.name)) {
      const stored = catalog.declarations.views.get(qualified(derived.name, own));
      const rows = stored?.definition ?? readRows(table);
      this.addRelation('schemaTable', qualified(derived.name, own), stored ? readView(stored) : rows, [id], derived);
      for (const input of readBy(rows)) read.add(input);
    }
    for (const schema of sourcesOf(derived)) {
      for (const own of sourceShape(catalog, schema).keys()) {
        const input = relationId(qualified(schema, own));
        if (schema !== MAIN || read.has(input)) inputs.add(input);
      }
    }
    this.reads.set(inputs, read);
  }

  /**
   * The relations that a view names, directly or through `let`s. They are taken from its text, since its core no longer
   * shows pathways. Those that an evolution has since renamed or removed are left out.
   */
  private namedBy(view: Definition): NodeId[] {
    const { schemas } = this.catalog;
    const found: NodeId[] = [];
    const definitions = new Set([view]);
    for (const { value, globals } of definitions) {
      for (const inner of globals.lets.keys()) definitions.add(inner);
      for (const { name, member } of mentionsIn(value)) {
        if (name.text === MAIN && member && globals.relations.has(member.text)) found.push(relationId(member.text));
        if (!globals.relations.has(name.text)) continue;
        const dotted = `${name.text}.${member?.text}`;
        found.push(relationId(splitName(schemas, dotted)[0] === MAIN ? name.text : dotted));
      }
    }
    return found.filter((id) => this.places.has(id));
  }
}

/** The stored tables and views that an expression reads directly. */
export function readBy(expr: Expr): NodeId[] {
  return [...descendants(expr)].flatMap((part) =>
    part.kind === 'table' ? relationId(part.table.name) : part.kind === 'view' ? relationId(part.view.name) : [],
  );
}
