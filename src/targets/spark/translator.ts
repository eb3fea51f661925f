import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { type CollectionType, isCollection, nullable, type Type, tuple } from '../../core/typed/type.ts';
import type { Exact } from '../../core/values/value.ts';
import { Plans } from '../../engine/plans.ts';
import { asCollection, collection, struct } from '../../plan/algebra/form.ts';
import { tableNode } from '../../plan/algebra/node.ts';
import type { Plan } from '../../plan/plan.ts';
import { SPARK } from '../sql/dialects/spark.ts';
import { Layout, type StoredNode } from '../sql/layout.ts';
import type { Relation } from '../sql/relation.ts';
import { queryOf } from '../sql/result.ts';
import type { RelationReader } from '../sql/storage.ts';
import { untranslatable } from '../sql/untranslatable.ts';

/** A digest of iql's source, which the bundler supplies. */
declare const ENGINE_DIGEST: string | undefined;

/**
 * The name of a node's relation includes the build, since another one may plan, lay out or translate the node otherwise.
 * Each build thus finds only the nodes that it wrote, and fills the rest from the tables, which go by their ids alone.
 */
const BUILD = typeof ENGINE_DIGEST === 'string' ? ENGINE_DIGEST.slice(0, 12) : 'source';

/** Says which nodes a query may read as they are stored. It computes the others. */
export type IsStored = (node: StoredNode) => boolean;

/** SQL with a row for each element of a collection, in order for a list. If `hasRows` is false, it has one row. */
export interface Query {
  readonly sql: string;
  readonly element: Type;
  /** Whether the columns `column1`, … hold the element's fields. If not, `column1` holds the whole element. */
  readonly isSpread: boolean;
}

export const TABLES_ONLY: IsStored = ({ node }) => node.kind === 'table';

/** Turns expressions into queries on stored relations. It throws `untranslatable`. */
export class Translator {
  readonly layout = new Layout(
    SPARK,
    (node, identity) => (node.kind === 'table' ? `iql_table_${node.table.id}` : `iql_${BUILD}_${identity}`),
    (table) => table.columns.map((_, i) => `c${i + 1}`),
  );
  private readonly plans = new Plans({
    isForSql: true,
    system: (name) => {
      if (name === 'now') return this.now;
      const what = `\`system.${name}\` beside a table or view, or in a write,`;
      throw untranslatable(what, 'print it in a query of its own');
    },
  });
  readonly reading: RelationReader;

  /** Queries read netted rows only, since computing with a row that has been removed could overflow. */
  constructor(
    stored: Pick<RelationReader, 'exact'>,
    readonly now: Exact,
  ) {
    const exact: RelationReader['exact'] = (relation, isNew) => stored.exact(relation, isNew);
    this.reading = { exact, contents: exact };
  }

  table(table: TableSchema): Relation {
    return this.layout.of(tableNode(table)).relation;
  }

  /** The nodes that the view's value is computed from, each after those that it reads. */
  nodesOf(view: ViewSchema): StoredNode[] {
    return this.layout.under(this.plans.ofView(view).form, view.name);
  }

  query(expr: Expr, isStored: IsStored, readAs = expr.type): Query {
    const plan = this.plans.ofQuery(expr);
    const type = unnamed(readAs);
    const element = hasRows(readAs) ? readAs.element : readAs;
    const isSpread = element.kind === 'struct' && !element.nullable && element.fields.length > 0;
    const asked = isSpread ? { ...plan, type } : wrapped({ ...plan, type });
    return { sql: queryOf(this.layout, asked, this.reading, isStored), element, isSpread };
  }

  /** The query for a public view, whose columns have the names that people expect. */
  named(expr: Expr, isStored: IsStored): string {
    return queryOf(this.layout, this.plans.ofQuery(expr), this.reading, isStored);
  }
}

export function hasRows(type: Type): type is CollectionType & { nullable: false } {
  return isCollection(type) && !type.nullable;
}

/** Turns records into tuples, since a field may have a name that Spark would refuse or take for another. */
function unnamed(type: Type): Type {
  if (isCollection(type)) return { ...type, element: unnamed(type.element) };
  return type.kind === 'struct' ? nullable(tuple(type.fields.map(unnamed)), type.nullable) : type;
}

function wrapped(plan: Plan): Plan {
  const { form, type } = plan;
  if (!isCollection(type) || type.nullable) return { ...plan, form: struct([form]), type: tuple([type]) };
  const branches = asCollection(form, type).branches.map((branch) => ({ ...branch, head: struct([branch.head]) }));
  return { ...plan, form: collection(branches), type: { ...type, element: tuple([type.element]) } };
}
