// A run's scripts as one list of statements, with included files and `once` blocks opened in their places.

import type { Diagnostic } from '../../../core/diagnostics/diagnostic.ts';
import { Failure } from '../../../core/values/failure.ts';
import { memoized } from '../../../core/values/memoized.ts';
import type { Statement } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import { hasTrait } from '../../syntax/traits.ts';
import type { Catalog, Definition } from '../catalog/catalog.ts';
import { statementText } from '../catalog/definitions.ts';
import { digestOf, namesIn, type ProjectMark, wordsOf } from '../catalog/history.ts';
import type { CheckHost, ScriptFile, ScriptStatement } from '../context/host.ts';
import { outlineOf } from '../folders/declared.ts';
import { inRunningOrder } from '../folders/order.ts';
import { parseAroundKnown } from './known-views.ts';

/** Gives statements their keys in the history. Statements with the same tokens are numbered, to tell them apart. */
class Copies {
  private readonly counts = new Map<string, number>();

  constructor(private readonly block = '') {}

  keyOf({ kind, span }: Statement): string {
    const digest = digestOf(wordsOf(textOf(span)));
    // A schema cannot be renamed, so two equal declarations must mean the same schema, and share a key.
    const copy = kind === 'schema' || kind === 'pathway' ? 1 : (this.counts.get(digest) ?? 0) + 1;
    this.counts.set(digest, copy);
    return `${this.block}${digest}#${copy}`;
  }
}

type OnceBlock = { readonly key: string; readonly copies: Copies; readonly owner?: ProjectMark };

export class Scripts {
  statements: ScriptStatement[] = [];
  /** While a folder is being read, the statements of each of its files. */
  private ofFolder: ScriptStatement[][] | null = null;
  private readonly parsed = memoized(
    (file: ScriptFile) => this.host.parse?.(file) ?? parseAroundKnown(file, this.known),
  );
  /** For each file that has been read, by identity, the files that it includes. */
  private readonly includes = new Map<string, Set<string>>();
  private readonly copies = new Copies();
  /** By the identities of their files. A project numbers its `once` blocks alone, whatever else is in the run. */
  private readonly projects = new Map<string | null, Omit<OnceBlock, 'key'>>();

  /** Statements that repeat the views of `known` are not parsed. */
  constructor(
    private readonly host: CheckHost,
    private readonly known: Catalog,
  ) {}

  /** `once` is the block whose `include` has led to the file, if any. */
  add(file: ScriptFile, once?: OnceBlock): void {
    if (file.identity !== null && !this.includes.has(file.identity)) this.includes.set(file.identity, new Set());
    if (file.members) this.addFolder(file, file.members, once);
    else this.addFile(file, once);
  }

  /** A folder that one of its files includes is ordered together with it. */
  private addFolder(folder: ScriptFile, members: readonly ScriptFile[], once?: OnceBlock): void {
    const { statements, ofFolder: outer } = this;
    const files = outer ?? [];
    this.ofFolder = files;
    if (folder.project !== undefined) {
      const project = { copies: new Copies(), owner: [folder.project, digestOf([folder.identity ?? ''])] as const };
      for (const { identity } of members) if (!this.projects.has(identity)) this.projects.set(identity, project);
    }
    // A file that a `once` block includes must be reached through that block, or it would run every time.
    const seeds = new Set(members.flatMap((member) => this.includedOnce(member)));
    const isSeed = ({ identity }: ScriptFile) => seeds.has(identity);
    for (const member of [...members.filter((it) => !isSeed(it)), ...members.filter(isSeed)]) {
      this.statements = [];
      files.push(this.statements);
      this.addIncluded(folder, member, once);
    }
    [this.statements, this.ofFolder] = [statements, outer];
    if (outer) return;
    const { declarations, others } = inRunningOrder(files, once?.key ?? null);
    const [start, declared, end] = this.stagesOf(folder, [...statements, ...declarations, ...others]);
    this.statements = [...statements, ...start, ...declarations, ...declared, ...others, ...end];
  }

  /** The statements that mark the stages of a project. One with mistakes has none, since what it declares is in doubt. */
  private stagesOf(folder: ScriptFile, script: readonly ScriptStatement[]): ScriptStatement[][] {
    // A file that the run has reached before the folder is a part of the project all the same.
    const files: ReadonlySet<string | null> = this.reachedFrom(folder.identity ?? '');
    const own = script.filter(({ file }) => files.has(file.identity));
    if (folder.project === undefined || own.some(({ mistakes }) => mistakes.length > 0)) return [[], [], []];
    const outline = outlineOf(folder.project, own);
    const statement = { kind: 'error', declares: null, span: { file: folder, start: 0, end: 0 } } as const;
    return (['start', 'declared', 'end'] as const).map((stage) => [
      { statement, file: folder, mistakes: [], key: '', once: null, project: { outline, stage } },
    ]);
  }

  /** The identities of the files that the file's `once` blocks include. */
  private includedOnce(file: ScriptFile): (string | null)[] {
    const inBlocks = this.parsed(file).script.statements.flatMap((it) => (it.kind === 'once' ? it.statements : []));
    return inBlocks.flatMap((statement) => {
      const included = statement.kind === 'include' && this.read(file, statement.path.text);
      if (!included || included instanceof Failure) return [];
      return (included.members ?? [included]).map(({ identity }) => identity);
    });
  }

  private addFile(file: ScriptFile, once?: OnceBlock): void {
    const { script, diagnostics } = this.parsed(file);
    this.host.observations?.files.add(file);
    const waiting = diagnostics.toReversed();
    const mistakesBefore = (end: number): Diagnostic[] =>
      waiting.length === 0 ? [] : waiting.splice(waiting.findLastIndex(({ span }) => span.start >= end) + 1).reverse();
    const addEmpty = (start: number, mistakes: readonly Diagnostic[], lacksNames = false) => {
      const statement = { kind: 'error', declares: null, span: { file, start, end: start } } as const;
      if (mistakes.length > 0) this.statements.push({ statement, file, mistakes, lacksNames, key: '', once: null });
    };
    const addAll = (statements: readonly Statement[], last: number, block: typeof once): void => {
      for (const [i, statement] of statements.entries()) {
        const { start } = statement.span;
        const end = statements[i + 1]?.span.start ?? last;
        if (statement.kind === 'once') {
          const { copies = this.copies, owner } = block ?? this.projects.get(file.identity) ?? {};
          const key = copies.keyOf(statement);
          addAll(statement.statements, end, { key, copies: new Copies(`${key}/`), owner });
          addEmpty(start, mistakesBefore(end));
        } else if (statement.kind === 'include') {
          addEmpty(start, mistakesBefore(end));
          addEmpty(start, this.include(file, statement, block), true);
        } else {
          const key =
            block?.copies.keyOf(statement) ?? (hasTrait(statement, 'remembered') ? this.copies.keyOf(statement) : '');
          this.statements.push({
            statement,
            file,
            mistakes: mistakesBefore(end),
            key,
            once: block?.key ?? null,
            owner: block?.owner,
          });
        }
      }
    };
    addAll(script.statements, Number.POSITIVE_INFINITY, once);
    addEmpty(0, mistakesBefore(Number.POSITIVE_INFINITY));
  }

  /** Whether the one file is the other, or includes it by way of any number of files. */
  reaches(from: string, to: string): boolean {
    return this.reachedFrom(from).has(to);
  }

  private reachedFrom(from: string): Set<string> {
    const reached = new Set([from]);
    for (const file of reached) for (const included of this.includes.get(file) ?? []) reached.add(included);
    return reached;
  }

  /** Adds the statements of an included file. Gives a diagnostic if the file cannot be read. */
  private include(from: ScriptFile, { path }: Extract<Statement, { kind: 'include' }>, once?: OnceBlock): Diagnostic[] {
    const file = this.read(from, path.text);
    if (file instanceof Failure) {
      const { code, message, hint } = file;
      return [{ severity: 'error', code, message, span: path.span, ...(hint && { hint }) }];
    }
    this.host.observations?.includes.push({ path: path.span, file });
    this.addIncluded(from, file, once);
    return [];
  }

  private read(from: ScriptFile, path: string): ScriptFile | Failure {
    try {
      return this.host.include(path, from.folder);
    } catch (error) {
      if (error instanceof Failure) return error;
      throw error;
    }
  }

  private addIncluded(from: ScriptFile, file: ScriptFile, once?: OnceBlock): void {
    if (from.identity !== null && file.identity !== null) this.includes.get(from.identity)?.add(file.identity);
    if (file.identity === null || !this.includes.has(file.identity)) this.add(file, once);
  }
}

export { namesDeclaredBy } from '../folders/units.ts';

/** The statements between a `begin` and its `rollback`. */
export function rolledBack(script: readonly ScriptStatement[]): Set<ScriptStatement> {
  const undone = new Set<ScriptStatement>();
  let begun = 0;
  for (const [at, { statement }] of script.entries()) {
    if (statement.kind === 'begin') begun = at;
    if (statement.kind === 'rollback') for (const item of script.slice(begun, at)) undone.add(item);
  }
  return undone;
}

const namesInDefinition = memoized((definition: Definition) => namesIn(statementText(definition)));

/**
 * The words of a statement and of the `let`s that it names, and with `throughViews` of the views too. The names of all
 * the tables and schemas that it reads are among them, so this tells what it may read before it has been checked.
 */
export function namesReached(
  { names, views }: Catalog,
  { statement }: ScriptStatement,
  throughViews: boolean,
): Set<string> {
  const reached = new Set(namesIn(textOf(statement.span)));
  for (const word of reached) {
    const entry = names.get(word);
    const definition = entry?.kind === 'let' ? entry : throughViews ? views.get(word) : undefined;
    if (definition) for (const inner of namesInDefinition(definition)) reached.add(inner);
  }
  return reached;
}
