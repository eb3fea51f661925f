import { interpret } from '../../core/interpreter/interpret.ts';
import { assumptionsOf } from '../../core/typed/constraints.ts';
import { type Expr, type ReadSystem, readView } from '../../core/typed/expr.ts';
import type { Constraint, ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { descendants, readsTables } from '../../core/typed/traverse.ts';
import { bag, isCollection, type StructType, type Type } from '../../core/typed/type.ts';
import { sortBag } from '../../core/values/collections.ts';
import type { Value } from '../../core/values/value.ts';
import { Explanation } from '../../engine/explain/explain.ts';
import { Database } from '../../warehouse/database/database.ts';
import { BrokenConstraint } from '../../warehouse/tables/constraints.ts';
import { parenthesised } from '../sql/text.ts';
import type { Batches } from './batches.ts';
import { fetchRows } from './fetch.ts';
import type { Connection } from './hive.ts';
import { type Batch, sizeOf } from './manifest.ts';
import { hasRows, type IsStored, type Query, TABLES_ONLY, type Translator } from './translator.ts';
import { relationsOf, type Views } from './views.ts';

/** These are enough for a message. */
const OFFENDERS_FETCHED = 100;

/** A guard's rows are stored, and those of a query's own constraint are computed. */
function offendersOf(constraint: Constraint): Expr {
  return constraint.guards ? readView(constraint) : constraint.definition;
}

export class Queries {
  /** The stored nodes are up to date only just after the views have settled. */
  readonly isStored: IsStored = (node) => TABLES_ONLY(node) || this.batches.has(node.relation);

  constructor(
    readonly connection: Connection,
    readonly batches: Batches,
    readonly translator: Translator,
    private readonly views: Views,
  ) {}

  /** Brings the views up to date if the expression reads one, and fails unless all that it assumes holds. */
  async storedFor(expr: Expr, declarations: Declarations): Promise<IsStored> {
    const { guards, own } = assumptionsOf(expr);
    await this.enforce([...guards, ...own], declarations);
    return this.settledFor(expr, declarations);
  }

  async enforce(constraints: readonly Constraint[], declarations: Declarations): Promise<void> {
    for (const constraint of constraints) {
      const offenders = offendersOf(constraint);
      const query = this.translator.query(offenders, await this.settledFor(offenders, declarations));
      const sql = `select * from ${parenthesised(query.sql)} order by all limit ${OFFENDERS_FETCHED}`;
      const rows = await this.elements({ ...query, sql });
      if (rows.length > 0) throw new BrokenConstraint(constraint, rows);
    }
  }

  private async settledFor(expr: Expr, declarations: Declarations): Promise<IsStored> {
    if (![...descendants(expr)].some(({ kind }) => kind === 'view')) return TABLES_ONLY;
    await this.views.settle(declarations);
    return this.isStored;
  }

  async query(expr: Expr, declarations: Declarations): Promise<Query> {
    return this.translator.query(expr, await this.storedFor(expr, declarations));
  }

  /** An expression that reads no table is interpreted here, and needs no Spark job. */
  async value(expr: Expr, declarations: Declarations): Promise<Value> {
    if (!readsTables(expr)) {
      const system = new Map<unknown, Value>();
      for (const part of descendants(expr))
        if (part.kind === 'system') system.set(part, await this.system(part.name, declarations));
      return interpret(expr, (source) => system.get(source) as Value);
    }
    const elements = await this.elements(await this.query(expr, declarations));
    if (!hasRows(expr.type)) return elements[0];
    return expr.type.kind === 'bag' ? sortBag(elements) : elements;
  }

  async elements({ sql, element, isSpread }: Query): Promise<Value[]> {
    const rows = await fetchRows(this.connection, sql, isSpread ? (element as StructType).fields : [element]);
    return isSpread ? rows : rows.map(([value]) => value);
  }

  async count(sql: string): Promise<number> {
    return Number((await this.connection.rows(`select count(*) from ${parenthesised(sql)}`))[0][0]);
  }

  async sizeOf(view: ViewSchema, declarations: Declarations): Promise<number> {
    const type: Type = view.definition.type;
    if (!isCollection(type)) return 1;
    const expr = readView(view);
    const isStored = await this.storedFor(expr, declarations);
    return this.count(this.translator.query(expr, isStored, bag(type.element)).sql);
  }

  private async system(name: ReadSystem['name'], declarations: Declarations): Promise<Value> {
    const { batches, translator } = this;
    if (name === 'now') return translator.now;
    const bytesOf = (own: readonly Batch[]) => own.reduce((sum, { bytes }) => sum + bytes, 0);
    const rows: Value[] = [];
    for (const table of name === 'tables' ? declarations.tables.values() : []) {
      const own = batches.of(translator.table(table), 'after');
      rows.push([table.name, sizeOf(own), bytesOf(own)]);
    }
    for (const view of name === 'views' ? declarations.views.values() : []) {
      await this.views.settle(declarations);
      const relations = new Set(translator.nodesOf(view).flatMap(relationsOf));
      const bytes = bytesOf([...relations].flatMap((relation) => batches.of(relation, 'after')));
      const { incremental } = explanationOf(readView(view), declarations);
      rows.push([view.name, await this.sizeOf(view, declarations), bytes, incremental]);
    }
    return sortBag(rows);
  }
}

/** The plan is the embedded engine's, for empty tables: Spark chooses its own order of joins. */
export function explanationOf(expr: Expr, declarations: Declarations): Explanation {
  const database = new Database(false);
  database.declarations = declarations;
  for (const table of declarations.tables.values()) database.addTable(table);
  return new Explanation(expr, database.plans, database.network);
}
