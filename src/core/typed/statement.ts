import type { Span } from '../diagnostics/diagnostic.ts';
import type { Expr, Variable } from './expr.ts';
import type { Policy, Source, TableSchema, ViewSchema } from './schema.ts';

/** The tables and views in force, by name. */
export interface Declarations {
  readonly tables: ReadonlyMap<string, TableSchema>;
  readonly views: ReadonlyMap<string, ViewSchema>;
  /** By the name of their table. */
  readonly policies?: ReadonlyMap<string, Policy>;
}

/** A checked statement, ready to run. `let` and `include` only affect checking, and so produce none. */
export type Statement = Action & {
  readonly span: Span;
  /** What is in force once the statement has run. */
  readonly declarations: Declarations;
};

export type Action =
  | { readonly kind: 'print'; readonly value: Expr }
  /**
   * Creates `table` if its id is new, reads its source if it has one, and builds `views` in order. If a name is in
   * `views` twice, the first is built only if another view reads it. `redefined` names the views that the statement
   * itself declares again, as opposed to those that follow from it. If the table's storage has other columns so far,
   * `former` has those. If its files have other names for its columns, or lack some, `inFiles` has theirs, by id.
   */
  | {
      readonly kind: 'declare';
      readonly table: TableSchema | null;
      readonly views: readonly ViewSchema[];
      readonly redefined?: readonly string[];
      readonly former?: TableSchema;
      readonly inFiles?: TableSchema;
    }
  /** These views were declared again just as they are. */
  | { readonly kind: 'unchanged'; readonly names: readonly string[] }
  /** `names` are those of the views that go. */
  | { readonly kind: 'drop'; readonly names: readonly string[] }
  /**
   * `rows` is a collection of tuples with one field for each column, in the table's order. Each field's type may be
   * written to its column, but its values are still to be widened and checked.
   */
  | { readonly kind: 'insert' | 'upsert'; readonly table: TableSchema; readonly rows: Expr }
  /** `changes` is a bag of `{row number, new row}`, the new row being a tuple as for `insert`. */
  | { readonly kind: 'update'; readonly table: TableSchema; readonly changes: Expr }
  /** `rows` is a bag of row numbers. */
  | { readonly kind: 'delete'; readonly table: TableSchema; readonly rows: Expr }
  /** `poll` applies what is due, `refresh` everything, and `reload` reads the sources whole. */
  | { readonly kind: 'poll' | 'refresh' | 'reload'; readonly tables: readonly TableSchema[] }
  /** The table's policy is set or removed. */
  | { readonly kind: 'policy'; readonly table: TableSchema }
  /** A publication is stated or ended. It takes effect by the catalog, after the commit. */
  | { readonly kind: 'publish' }
  | { readonly kind: 'begin' | 'commit' | 'rollback' }
  | { readonly kind: 'verify' | 'restorable'; readonly checks: readonly RestoreCheck[] }
  /**
   * Makes each table whose id is new, with `rows` as for `insert`, read from the tables as they were. Then adds null
   * columns to the `altered` ones and removes others, by their ids; reads the sources of the new tables that have no
   * `rows`; and builds `views`.
   */
  | {
      readonly kind: 'reshape';
      readonly tables: readonly { readonly table: TableSchema; readonly rows: Expr | null }[];
      readonly altered: readonly AlteredTable[];
      /** Changed tables that still hold all that their files last gave, and so need not be read again. */
      readonly read: readonly { readonly former: TableSchema; readonly table: TableSchema }[];
      readonly views: readonly ViewSchema[];
    }
  /** Prints `lines` on standard error, and then names those of `possibleLosses` that really lost data. */
  | {
      readonly kind: 'report';
      readonly lines: readonly string[];
      readonly possibleLosses: readonly PossibleLoss[];
      /** The lines are true only of a run that has succeeded, so they wait for that. */
      readonly isOutcome?: true;
    }
  /** The explanation of a pathway. */
  | { readonly kind: 'describe'; readonly text: string }
  | { readonly kind: 'assert'; readonly condition: Expr; readonly evidence: Evidence | null }
  | { readonly kind: 'export'; readonly value: Expr; readonly target: ExportTarget }
  /** For a view's name, `value` is the node that reads it. For a `trace`, `traced` is its query, whose derivation is shown. */
  | { readonly kind: 'explain'; readonly value: Expr; readonly traced?: Expr; readonly missing?: Question };

/** What `explain missing` asks of a collection: a `row` for which each field's `own` is its `value`, of the same type. */
export interface Question {
  /** What the answer calls the collection. */
  readonly subject: string;
  readonly row: Variable;
  readonly fields: readonly { readonly name: string; readonly own: Expr; readonly value: Expr }[];
}

type Trait =
  /** It changes nothing in the warehouse, so it needs no write lock. */
  | 'readsOnly'
  /** It decides which declarations are in force, or comes with a statement that does. Compiling leaves out the others. */
  | 'declares'
  /** It may change the rows of tables that exist already. */
  | 'changesRows';

const TRAITS: Record<Action['kind'], readonly Trait[]> = {
  print: ['readsOnly'],
  explain: ['readsOnly'],
  describe: ['readsOnly'],
  assert: ['readsOnly'],
  verify: ['readsOnly'],
  export: ['readsOnly'],
  publish: ['readsOnly'],
  unchanged: ['readsOnly', 'declares'],
  report: ['readsOnly', 'declares'],
  declare: ['declares'],
  reshape: ['declares'],
  restorable: ['declares'],
  drop: ['declares'],
  begin: ['declares'],
  commit: ['declares'],
  rollback: ['declares'],
  policy: [],
  insert: ['changesRows'],
  upsert: ['changesRows'],
  update: ['changesRows'],
  delete: ['changesRows'],
  poll: ['changesRows'],
  refresh: ['changesRows'],
  reload: ['changesRows'],
};

export function actionHas({ kind }: Action, trait: Trait): boolean {
  return TRAITS[kind].includes(trait);
}

export interface ExportTarget extends Source {
  /** The tables and schemas that have a source. An export must not overwrite their files by accident. */
  readonly readers?: readonly Reader[];
}

/** A table or schema that has a source. */
export interface Reader {
  /** What a message calls it. */
  readonly title: string;
  readonly source: Source;
}

/** A `delete` step holds if these two bags, of one type, are the same. */
export interface RestoreCheck {
  readonly construct: string;
  readonly span: Span;
  /** The text of the step's query, which its reverse has too. */
  readonly query: string;
  readonly extent: Expr;
  readonly restored: Expr;
}

/** A view or table that a `contract` may have reached. It has lost data if `before` and `after` differ. */
export interface PossibleLoss {
  readonly subject: string;
  /** What is said of the subject if the two differ, in place of "lost data". */
  readonly finding?: string;
  readonly before: Expr;
  readonly after: Expr;
}

/** What a failed `assert` shows. */
export type Evidence =
  | { readonly kind: 'sides'; readonly left: Expr; readonly right: Expr }
  /** The collection that was to be empty. */
  | { readonly kind: 'rows'; readonly rows: Expr };

/** A table that keeps its storage, but loses columns or gains some at its end. */
export interface AlteredTable {
  readonly former: TableSchema;
  readonly table: TableSchema;
  /** For each row, a tuple of its number and its values in the new columns. Without this they are null. */
  readonly cells?: Expr;
}
