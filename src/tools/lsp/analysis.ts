import type { Diagnostic, SourceFile } from '../../core/diagnostics/diagnostic.ts';
import { UNKNOWN } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { isDatabase } from '../../io/location.ts';
import type { SourceColumn } from '../../io/readers/format.ts';
import type { Sampler } from '../../io/readers/sampler.ts';
import { Observations, type Occurrence } from '../../language/checker/context/observations.ts';
import { type CheckedRun, type CheckHost, checkRun, EMPTY_CATALOG } from '../../language/checker/script.ts';
import { joinWarnings } from '../../language/checker/unjoined.ts';
import { parseVersion } from '../../language/syntax/parse.ts';
import { LONGEST_SCRIPT, type Script, scriptOf, TOO_LONG } from './scripts.ts';
import type { Sources } from './sources.ts';

type Pace = Pick<CheckHost, 'memory' | 'pause'>;

const parsed = memoized((file: SourceFile) => parseVersion(file, scriptOf({ file }).earlier));

/** One check of a project or a script, and of all that it includes. */
export class Analysis {
  /** The root and the scripts that it includes, by their identities. */
  readonly scripts: ReadonlyMap<string, Script>;

  private finishing?: Promise<Analysis>;
  private names?: Map<Script, Occurrence[]>;

  /** If this check skipped views, `finish` makes one that skips none. */
  private constructor(
    readonly root: Script,
    readonly run: CheckedRun,
    readonly observations: Observations,
    readonly diagnostics: readonly Diagnostic[],
    private readonly finish?: (pause: CheckHost['pause']) => Promise<Analysis>,
  ) {
    const scripts = [root, ...(root.members ?? []), ...observations.files].map((file) => scriptOf({ file }));
    this.scripts = new Map(scripts.map((script) => [script.identity, script]));
  }

  /** With a memory the check is quick, but serves only diagnostics and the outline. Other requests need `whole`. */
  static async of(root: Script, sources: Sources, pace: Pace = {}): Promise<Analysis> {
    if (root.text.length > LONGEST_SCRIPT) return Analysis.refused(root, 'limit', TOO_LONG);
    const observations = new Observations();
    const host = new EditorHost(sources, observations);
    const run = await checkRun([root], EMPTY_CATALOG, { ...host, ...pace });
    const finish = pace.memory?.skipped
      ? (pause: CheckHost['pause']) => Analysis.of(root, sources, { pause })
      : undefined;
    const found = run.diagnostics.map(unlessOfEditor);
    const mistakes = host.hasDoubts ? await withDoubts(found, root, sources, pace) : found;
    return new Analysis(
      root,
      run,
      observations,
      [...unread(root), ...(host.mayLackNames ? mistakes.map(unlessLater) : mistakes), ...joinWarnings(observations)],
      finish,
    );
  }

  /** The analysis of a script that cannot be checked, which has only a warning that says why. */
  static refused(root: Script, code: string, message: string): Analysis {
    const diagnostics: Diagnostic[] = [{ severity: 'warning', code, message, span: { file: root, start: 0, end: 0 } }];
    const run = { statements: [], catalog: EMPTY_CATALOG, block: null, diagnostics };
    return new Analysis(root, run, new Observations(), diagnostics);
  }

  /** The same check with no view skipped. */
  whole(pause: CheckHost['pause']): Promise<Analysis> {
    this.finishing ??= this.finish?.(pause) ?? Promise.resolve(this);
    return this.finishing;
  }

  /** The names that are written in a script, in order. */
  namesIn({ identity }: Script): Occurrence[] {
    if (!this.names) {
      this.names = new Map(Array.from(this.scripts.values(), (script) => [script, []]));
      for (const it of this.observations.occurrences.values())
        if (it.fromFile !== 'inferred') this.names.get(scriptOf(it.name.span))?.push(it);
    }
    const names = this.names.get(this.scripts.get(identity) as Script) ?? [];
    return names.toSorted((one, other) => one.name.span.start - other.name.span.start);
  }

  /** A cursor just after a name is on it. */
  nameAt(script: Script, offset: number): Occurrence | undefined {
    return this.namesIn(script).findLast(({ name: { span } }) => span.start <= offset && offset <= span.end);
  }
}

export class EditorHost implements CheckHost {
  readonly include: Sources['include'];
  readonly parse = parsed;
  readonly isDatabase = isDatabase;
  /** The editor connects only to a database that an environment variable names, and trusts the script otherwise. */
  readonly trustsDeclarations: CheckHost['trustsDeclarations'] = ({ env }) => !env;
  /** Some column's type is only that of the rows in a sample. */
  hasDoubts = false;
  /** The rest of an XML file may have other tags and attributes than its sample. */
  mayLackNames = false;
  private readonly sampler: Sampler;

  /** Without `observations`, columns whose sampled types are in doubt get the unknown type, which fits anywhere. */
  constructor(
    { include, sampler }: Sources,
    readonly observations?: Observations,
  ) {
    this.include = include;
    this.sampler = sampler;
  }

  readonly describeSource: CheckHost['describeSource'] = async (source, declared, inferRest) => {
    const { columns, isPartial } = await this.sampler.describe(source, declared, inferRest);
    return isPartial ? this.doubted(columns) : columns;
  };

  readonly describeSchema: CheckHost['describeSchema'] = async (source) => {
    const { tables, partial } = await this.sampler.describeSchema(source);
    this.mayLackNames ||= [...partial].some(({ children }) => children);
    return tables.map((table) => (partial.has(table) ? { ...table, columns: this.doubted(table.columns) } : table));
  };

  private doubted(columns: readonly SourceColumn[]): SourceColumn[] {
    return columns.map((column) => {
      // No later row can make text anything else.
      if (!column.inferred || column.type.kind === 'string') return column;
      this.hasDoubts = true;
      return this.observations ? column : { ...column, type: UNKNOWN };
    });
  }
}

function unread(root: Script): Diagnostic[] {
  const span = { file: root, start: 0, end: 0 };
  return root.failures.map(({ code, message, hint }) => ({ severity: 'error', code, message, hint, span }));
}

/** A missing variable or connection is only a warning, since a real run may have what the editor lacks. */
function unlessOfEditor(found: Diagnostic): Diagnostic {
  return found.code === 'missing-variable' || found.code === 'no-connection'
    ? { ...found, severity: 'warning' }
    : found;
}

const MISSING_NAMES = new Set(['unknown-table', 'unknown-column', 'unknown-field', 'missing-construct']);

function unlessLater(found: Diagnostic): Diagnostic {
  const hint = 'only the start of an XML file was read, and the name may come later; `iql check` reads it all';
  return MISSING_NAMES.has(found.code) ? { ...found, severity: 'warning', hint } : found;
}

/** A mismatch that another type for a sampled column would mend is only a warning. */
async function withDoubts(found: Diagnostic[], root: Script, sources: Sources, pace: Pace): Promise<Diagnostic[]> {
  const mayDepend = ({ code }: Diagnostic) => code === 'type-mismatch' || code === 'invalid-reference';
  if (!found.some(mayDepend)) return found;
  const placeOf = ({ span }: Diagnostic) => `${span.start} ${span.file.name}`;
  const certain = new Set(
    (await checkRun([root], EMPTY_CATALOG, { ...new EditorHost(sources), ...pace })).diagnostics.map(placeOf),
  );
  const hint = 'a type here comes from the first rows of a file, and later ones may change it: declare the column';
  return found.map((it) => (mayDepend(it) && !certain.has(placeOf(it)) ? { ...it, severity: 'warning', hint } : it));
}
