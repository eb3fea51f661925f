import * as t from '../../../grammar/tokens.ts';
import type { Span } from '../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { rowType } from '../../core/typed/schema.ts';
import { showType } from '../../core/typed/type.ts';
import { wordOf } from '../syntax/leaves.ts';
import { scan } from '../syntax/scan.ts';
import { textOf } from '../syntax/source-text.ts';
import { HOLE } from '../syntax/unfinished.ts';
import type { Entry, Globals, LetDefinition } from './catalog/catalog.ts';
import type { Checker } from './context/checker.ts';

/** How many runs something is kept without being asked for. */
const LIFETIME = 30;
/** Each keystroke in a table's declaration gives the views over it a new version, which would fill the heap. */
const VERSIONS_PER_TEXT = 3;

/** A name, and its place from the start of a statement. */
type Mention = readonly [name: string, start: number, end: number];

/** One version of a statement: its text, together with the types of all that it may name. */
interface Version {
  readonly id: number;
  lastRun: number;
  /** The same text has been checked before, with other types. */
  readonly isRepeat: boolean;
  view?: { readonly definition: Expr; readonly relations: readonly Mention[]; readonly lets: readonly Mention[] };
}

/**
 * Lets one run skip the views that earlier ones found sound, while neither their text nor the types that they read change.
 * Such a run has the right diagnostics, but it observes nothing inside those views, and its statements must not be used.
 */
export class ViewMemory {
  /** How many views the current run has not observed. */
  skipped = 0;
  private run = 0;
  private lastId = 0;
  private readonly texts = new Map<
    string,
    { readonly words: readonly string[]; readonly versions: Map<string, Version> }
  >();
  private signatures = new Map<Entry, string>();
  private isSuspended = false;

  startRun(): void {
    this.run++;
    this.skipped = 0;
    this.signatures = new Map();
    this.isSuspended = false;
    for (const [text, { versions }] of this.texts) {
      for (const [key, { lastRun }] of versions) if (lastRun + LIFETIME < this.run) versions.delete(key);
      if (versions.size === 0) this.texts.delete(text);
    }
  }

  /** Turns the memory off for the rest of the run: after a redeclaration, a `let` may mean something else. */
  suspend(): void {
    this.isSuspended = true;
  }

  noteLet(checker: Checker, definition: LetDefinition, statement: Span): void {
    this.signatures.set(definition, `let ${this.versionOf(checker, statement, definition.globals).id}`);
  }

  /** Gives the result of `check`, from memory if it can. Either way `globals` is filled in with the names used. */
  definition(checker: Checker, statement: Span, globals: Globals, check: () => Expr): Expr {
    if (this.isSuspended || checker.namesAreMissing || checker.catalog.schemas.epoch > 0) return check();
    // Completion needs to observe the view that has the cursor, however often it asks.
    if (textOf(statement).includes(HOLE)) return check();
    const version = this.versionOf(checker, statement, globals);
    const { file, start: base } = statement;
    if (version.view) {
      const spanOf = ([, start, end]: Mention) => ({ file, start: base + start, end: base + end });
      for (const it of version.view.relations) globals.relations.set(it[0], spanOf(it));
      for (const it of version.view.lets) globals.lets.set(globals.names.get(it[0]) as LetDefinition, spanOf(it));
      this.skipped++;
      return version.view.definition;
    }
    const problemsBefore = checker.reporter.problemCount;
    const definition = version.isRepeat ? this.unobserved(checker, check) : check();
    if (checker.reporter.problemCount === problemsBefore) {
      const mention = (name: string, { start, end }: Span): Mention => [name, start - base, end - base];
      const relations = [...globals.relations].map(([name, span]) => mention(name, span));
      version.view = { definition, relations, lets: [...globals.lets].map(([{ name }, span]) => mention(name, span)) };
    }
    return definition;
  }

  /** Checks a view whose text is unchanged without observing it, which saves much of the cost. */
  private unobserved(checker: Checker, check: () => Expr): Expr {
    const { observations } = checker;
    checker.observations = undefined;
    this.skipped++;
    try {
      return check();
    } finally {
      checker.observations = observations;
    }
  }

  private versionOf(checker: Checker, statement: Span, { names }: Globals): Version {
    const text = textOf(statement);
    const known = this.texts.get(text) ?? { words: wordsOf(text), versions: new Map<string, Version>() };
    this.texts.set(text, known);
    const key = known.words.map((word) => this.signatureOf(checker, names.get(word))).join('\n');
    const { versions } = known;
    const version = versions.get(key) ?? { id: ++this.lastId, lastRun: 0, isRepeat: versions.size > 0 };
    version.lastRun = this.run;
    // The versions are kept in the order of their last use, so the first is the one to evict.
    versions.delete(key);
    versions.set(key, version);
    if (versions.size > VERSIONS_PER_TEXT) versions.delete(versions.keys().next().value as string);
    return version;
  }

  private signatureOf({ catalog: { declarations } }: Checker, entry: Entry | undefined): string {
    if (!entry) return '';
    let signature = this.signatures.get(entry);
    if (signature === undefined) {
      const table = entry.kind === 'relation' && declarations.tables.get(entry.declared.text);
      const view = entry.kind === 'relation' && declarations.views.get(entry.declared.text);
      if (table) signature = `table ${showType(rowType(table))} ${table.key}`;
      else if (view) signature = `view ${showType(view.definition.type)}`;
      // Any statement may have changed a schema's tables, so what names one is checked in every run.
      else signature = entry.kind === 'relation' ? `schema ${this.run}` : entry.kind;
      this.signatures.set(entry, signature);
    }
    return signature;
  }
}

function wordsOf(text: string): string[] {
  const words = scan({ name: '', text }).tokens.filter((token) => t.is(token, t.Word));
  return [...new Set(words.map(wordOf))];
}
