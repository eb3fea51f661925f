import type { Diagnostic, Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Action, Statement } from '../../../core/typed/statement.ts';
import type { Failure } from '../../../core/values/failure.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { shapeSeenBy } from '../../pathways/shapes.ts';
import type { Name } from '../../syntax/ast.ts';
import { type Catalog, type Entry, type Globals, type Names, SYSTEM } from '../catalog/catalog.ts';
import { evolutionsSince } from '../catalog/evolutions.ts';
import type { Publication } from '../catalog/publications.ts';
import { MAIN } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import type { CheckHost, ScriptFile, ScriptStatement } from '../context/host.ts';
import type { Problem } from '../context/reporter.ts';
import { namesDeclaredBy } from './scripts.ts';
import { KnownLets } from './unchanged.ts';

/** A `begin` that has not ended, with what was declared before it. */
export interface OpenBlock {
  readonly span: Span;
  readonly catalog: Catalog;
}

/** A table whose source is read after a later step, which describes a change to it. It had this name at `epoch`. */
export interface UnreadTable {
  readonly schema: string;
  readonly name: string;
  readonly epoch: number;
  /** A `refresh` reads the files even if they are as they were before the step. */
  readonly mode: 'poll' | 'refresh';
  /** The columns are to be inferred again first. */
  readonly infers?: boolean;
}

/** The statements of one run so far, and what they have declared. */
export class Run {
  readonly checker: Checker;
  readonly statements: Statement[] = [];
  /** The position in `script` of the statement that is being checked. */
  position = 0;
  readonly unread: UnreadTable[] = [];
  /** The steps ahead that remove what the source has lost already (`steps-at-source.ts`). */
  readonly removedAtSource = new Set<string>();
  /** The ids of the tables whose files have had steps that are still ahead. */
  readonly readAhead = new Set<number>();
  /** Each gives a failure unless the run has mended its cause by its end. */
  readonly pendingFailures: (() => Diagnostic | null)[] = [];
  /** The failures of views and policies that have been reported, so that none is reported twice. */
  readonly reportedFailures = new Set<Diagnostic>();
  /** What the run has dropped because a project no longer declares it. */
  readonly droppedByProject = new Set<string>();
  /** What the run's `publish` statements have stated, each with the project that it belongs to. */
  readonly published: { publication: Publication; readonly span: Span; readonly project: string | null }[] = [];
  /** The project that the current statement belongs to. */
  project: string | null = null;
  readonly knownLets: KnownLets;
  /** Those of the `let`s and views that the run has checked. */
  readonly globals: Globals[] = [];
  block: OpenBlock | null = null;
  /** What `noteKnown` has recorded, by the table's qualified name. */
  private readonly knownEpochs = new Map<string, { readonly epoch: number; readonly file: ScriptFile }>();

  constructor(
    /** The catalog as it was when the run began. */
    readonly atStart: Catalog,
    readonly host: CheckHost,
    readonly script: readonly ScriptStatement[],
  ) {
    this.knownLets = new KnownLets(atStart);
    this.checker = new Checker(atStart);
    this.checker.observations = host.observations;
    this.checker.memory = host.memory;
    host.memory?.startRun();
  }

  get catalog(): Catalog {
    return this.checker.catalog;
  }

  get current(): ScriptStatement {
    return this.script[this.position];
  }

  /** The names that the current statement sees. At an earlier epoch they include tables that have gone since. */
  get names(): Names {
    const { library = [] } = this.current;
    return library.length > 0 ? this.namesAtEpoch.deleteAll(library) : this.namesAtEpoch;
  }

  private get namesAtEpoch(): Names {
    const { checker, catalog } = this;
    if (evolutionsSince(catalog.schemas, MAIN, checker.epoch).length === 0) return catalog.names;
    const { span } = this.current.statement;
    const former = shapeSeenBy(checker, MAIN, span).filter((_, text) => !catalog.names.has(text));
    return catalog.names.merge(former.map((_, text): Entry => ({ kind: 'relation', declared: { text, span } })));
  }

  /** Lets the statements from here on see the schemas as they were after this many evolutions. */
  seeAsOf(epoch: number): void {
    if (this.checker.epoch === epoch) return;
    this.checker.epoch = epoch;
    this.checker.forgetRelations();
  }

  /** The `evolve`s after the current statement. A step on its own is one. */
  evolvesAhead(): ScriptStatement[] {
    return this.ahead(indexOf(this.script).evolves);
  }

  /** The statements after the current one that declare or drop this name. */
  declarationsAhead(name: string): ScriptStatement[] {
    return this.ahead(indexOf(this.script).declarations.get(name) ?? []);
  }

  private ahead(positions: readonly number[]): ScriptStatement[] {
    return positions.filter((it) => it > this.position).map((it) => this.script[it]);
  }

  /** A run for finding out whether a statement checks. Nothing that it reports or changes reaches this one. */
  trial(position = this.position, catalog = this.catalog): Run {
    const trial = new Run(catalog, { ...this.host, observations: undefined, memory: undefined }, this.script);
    trial.position = position;

    trial.checker.allowInliningFor(trial.current.statement.span);
    return trial;
  }

  /** Notes that the script's declarations and steps so far describe this table as it was after `epoch` evolutions. */
  noteKnown(table: string, epoch: number): void {
    this.knownEpochs.set(table, { epoch, file: this.current.file });
  }

  /** What `noteKnown` recorded for the table. Text from `-e` does not inherit this from the files before it. */
  knownEpoch(table: string): number | undefined {
    const known = this.knownEpochs.get(table);
    const { file } = this.current;
    return file.identity !== null || file === known?.file ? known?.epoch : undefined;
  }

  /** Whether an identical redeclaration keeps the old definition. An editor needs the new one, for its places. */
  get keepsUnchanged(): boolean {
    const { observations, memory, reporter } = this.checker;
    return !observations && !memory && reporter.diagnostics.length === 0;
  }

  change(parts: Partial<Catalog>): void {
    this.checker.catalog = { ...this.catalog, ...parts };
  }

  setName(name: string, entry: Entry | undefined): void {
    const { names } = this.catalog;
    this.change({ names: entry ? names.set(name, entry) : names.delete(name) });
  }

  /** For a declaration that has been reported. A table or view of that name stays as it was. */
  invalidate(declared: Name): void {
    const { text } = declared;
    if (text !== SYSTEM && this.catalog.names.get(text)?.kind !== 'relation')
      this.setName(text, { kind: 'invalid', declared });
  }

  emit(action: Action, span: Span): void {
    this.statements.push({ span, declarations: this.catalog.declarations, ...action });
  }

  /**
   * Declares a view that the previous statement broke. If that statement only built views, the two are merged, so that
   * the mended view can be adapted from the change and need not be recomputed.
   */
  emitMending(action: Action & { kind: 'declare' }, span: Span): void {
    const last = this.statements.at(-1);
    if (last?.kind !== 'declare' || last.table) {
      this.emit(action, span);
      return;
    }
    this.statements.pop();
    const redefined = [last, action].flatMap((part) => part.redefined ?? []);
    this.emit({ ...action, views: [...last.views, ...action.views], redefined }, last.span);
  }

  /** Says something on standard error when the run gets here. */
  tell(...lines: string[]): void {
    this.emit({ kind: 'report', lines, possibleLosses: [] }, this.current.statement.span);
  }

  report(problem: Problem): void {
    this.checker.reporter.report(problem);
  }

  reportFailure({ code, message, hint }: Failure, span: Span): void {
    this.report({ code, message, hint, span });
  }
}

/** An index of a run's statements, so that each can ask what comes after it without reading them all. */
const indexOf = memoized((script: readonly ScriptStatement[]) => {
  const evolves: number[] = [];
  const declarations = new Map<string, number[]>();
  for (const [position, { statement }] of script.entries()) {
    if (statement.kind === 'evolve') evolves.push(position);
    for (const { text } of statement.kind === 'drop' ? [statement.name] : namesDeclaredBy(statement)) {
      const positions = declarations.get(text) ?? [];
      positions.push(position);
      declarations.set(text, positions);
    }
  }
  return { evolves, declarations };
});
