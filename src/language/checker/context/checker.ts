import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Expr, Written } from '../../../core/typed/expr.ts';
import { rowType, type TableSchema } from '../../../core/typed/schema.ts';
import type { Evidence } from '../../../core/typed/statement.ts';
import type { StructType, Type } from '../../../core/typed/type.ts';
import type { Expression } from '../../syntax/ast.ts';
import type { Catalog, Globals, LetDefinition } from '../catalog/catalog.ts';
import { PRESENT, type SchemaShape } from '../catalog/schemas.ts';
import { INLINED_PER_CHARACTER, MAX_INLINED } from '../limits.ts';
import type { ViewMemory } from '../view-memory.ts';
import { isInLibrary } from './library.ts';
import type { Meaning } from './meaning.ts';
import type { Observations } from './observations.ts';
import { Reporter } from './reporter.ts';

/** A trie that remembers the result of each call, by the function and then by each argument. */
export interface KnownCalls {
  result?: Meaning;
  next?: WeakMap<object, KnownCalls>;
}

/** The accumulator's type as far as it has been found. A fold's operator is checked in rounds until that is stable. */
export interface FoldProgress {
  type?: Type;
  /** The folds inside its operator, by the calls that lead to them. */
  readonly inner: Map<string, FoldProgress>;
}

/** The state that all the expressions of one run share. */
export class Checker {
  readonly reporter: Reporter;
  observations?: Observations;
  memory?: ViewMemory;
  /** The function bodies that have had their one check with unknown arguments. */
  readonly probed = new WeakSet<Expression>();
  /** What an `assert` shows if one of these conditions fails. */
  readonly evidence = new WeakMap<Expr, Evidence>();
  /** The syntax of each tuple such as `{r.b, r.a}`, so that a write can warn of fields in the wrong order. */
  readonly writtenTuples = new WeakMap<Expr, readonly Expression[]>();
  /** For the record that a `trace` gives, the query that it traces. */
  readonly traced = new WeakMap<Expr, Expr>();
  readonly library = new Map<string, Meaning>();
  lets = new Map<LetDefinition, Meaning>();
  relations = new Map<string, Expr>();
  calls: KnownCalls = {};

  /** The catalog that a system table was last computed from. A cached `let` or call may hold that stale table. */
  described: Catalog | null = null;
  /** After a file could not be included, any unknown name may be one of its names. */
  namesAreMissing = false;
  /** The table of a `delete` that gives its row no name, while its condition is checked. */
  unnamedRow: TableSchema | null = null;
  /** Schemas are seen as they were after this many evolutions. */
  epoch = PRESENT;
  /** Set while a step's query is checked. `shape` has the tables that it can name, and `named` those that it has. */
  step: {
    readonly globals: Globals;
    readonly shape: SchemaShape;
    readonly epoch: number;
    readonly named: Set<string>;
  } | null = null;
  nesting = 0;
  /** The calls that lead to the expression that is being checked, as they are written. */
  readonly callPath: Span[] = [];
  inliningLeft = 0;
  enclosingFold: { readonly progress: FoldProgress; readonly pathLength: number } | null = null;

  constructor(
    public catalog: Catalog,
    earlier?: Reporter,
  ) {
    this.reporter = new Reporter(earlier);
  }

  allowInliningFor({ start, end }: Span): void {
    this.inliningLeft = MAX_INLINED + INLINED_PER_CHARACTER * (end - start);
  }

  /** What stands for `syntax` in the script: itself, or else the call that led into the library. */
  written(syntax: Written): Written | undefined {
    if (!isInLibrary(syntax.span)) return syntax;
    const span = this.callPath.findLast((call) => !isInLibrary(call));
    return span && { span };
  }

  rowOf(table: TableSchema): StructType {
    return this.observations?.rowOf(table) ?? rowType(table);
  }

  /** To be called when a name stops meaning the table or view that it did. */
  forgetRelations(): void {
    this.lets = new Map();
    this.relations = new Map();
    this.calls = {};
    this.described = null;
    this.memory?.suspend();
  }

  /** A `let` that reads a system table must show what has been declared since. */
  forgetOutdatedDescriptions(): void {
    const { described, catalog } = this;
    const parts = ['declarations', 'schemas', 'derived', 'descriptions'] as const;
    if (described && parts.some((part) => described[part] !== catalog[part])) this.forgetRelations();
  }
}
