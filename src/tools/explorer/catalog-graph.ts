import { type Expr, readView } from '../../core/typed/expr.ts';
import { historiesAmong } from '../../core/typed/histories.ts';
import type { Source } from '../../core/typed/schema.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import type { Catalog, Definition } from '../../language/checker/catalog/catalog.ts';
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
}

/** Tables, views and schema tables share one space of names. */
export function relationId(name: string): NodeId {
  return `relation:${name}`;
}

const schemaId = (name: string): NodeId => `schema:${name}`;

/** The graph that the explorer draws: a catalog's sources, tables, pathways and views, and what each reads. */
export class CatalogGraph {
  readonly places = new Map<NodeId, GraphEntry>();

  constructor(readonly catalog: Catalog) {
    const { declarations, schemas, views } = catalog;
    for (const table of declarations.tables.values()) {
      this.addRelation('table', table.name, ofStored(table).source, table.source ? [this.addSource(table.source)] : []);
    }
    for (const definition of sourcesFirst(schemas)) if (definition.kind !== 'base') this.addDerived(definition);
    const named = [...declarations.views.values()].filter(({ name }) => views.has(name));
    for (const view of named) this.addRelation(view.test ? 'test' : 'view', view.name, readView(view), []);
    for (const view of named) {
      const { inputs } = this.at(relationId(view.name));
      for (const id of this.namedBy(views.get(view.name) as Definition) ?? readBy(view.definition)) inputs.add(id);
    }
    for (const { name, history } of historiesAmong(declarations.tables))
      if (this.places.has(relationId(history.of))) this.at(relationId(name)).inputs.add(relationId(history.of));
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

  private addSource({ folder, path }: Source): NodeId {
    const id = `source:${JSON.stringify([folder, path])}`;
    this.places.set(id, { node: { id, kind: 'source', name: path, hasRows: false }, inputs: new Set() });
    return id;
  }

  private addRelation(kind: GraphNode['kind'], name: string, expr: Expr, inputs: NodeId[], derived?: Derived): void {
    const id = relationId(name);
    const parent = derived && schemaId(derived.name);
    const isRemote = namesRemote(expr) || undefined;
    const node = { id, kind, name: showStored(this.catalog, name), hasRows: !isRemote, isRemote, parent };
    this.places.set(id, { node, inputs: new Set(inputs), expr, derived });
  }

  private addDerived(derived: Derived): void {
    const { catalog } = this;
    const id = schemaId(derived.name);
    const name = showName(derived.kind === 'pathway' ? derived.pathway : derived.name);
    const inputs = new Set<NodeId>();
    this.places.set(id, { node: { id, kind: derived.kind, name, hasRows: false }, inputs, derived });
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
  }

  /**
   * The relations that a view names, directly or through `let`s. They are taken from its text, since its core no longer
   * shows pathways. Null if it names one that an evolution has since renamed or removed.
   */
  private namedBy(view: Definition): NodeId[] | null {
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
    return found.every((id) => this.places.has(id)) ? found : null;
  }
}

/** The stored tables and views that an expression reads directly. */
export function readBy(expr: Expr): NodeId[] {
  return [...descendants(expr)].flatMap((part) =>
    part.kind === 'table' ? relationId(part.table.name) : part.kind === 'view' ? relationId(part.view.name) : [],
  );
}
