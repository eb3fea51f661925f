import { Rejection, type Span } from '../../core/diagnostics/diagnostic.ts';
import { positionAt } from '../../core/diagnostics/locate.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations, Statement } from '../../core/typed/statement.ts';
import { actionHas } from '../../core/typed/statement.ts';
import { showName } from '../../core/typed/type.ts';
import { isDatabase } from '../../io/location.ts';
import { showStored } from '../../language/checker/catalog/schema-graph.ts';
import {
  type Binding,
  type CheckedRun,
  type CheckHost,
  checkRun,
  EMPTY_CATALOG,
  type ScriptFile,
} from '../../language/checker/script.ts';
import { includedScript } from '../../warehouse/script-files.ts';

export interface Declared {
  /** The declarations that are in force when the script ends. */
  readonly declarations: Declarations;
  readonly places: ReadonlyMap<ViewSchema, Span>;
  readonly tablePlaces: ReadonlyMap<string, Span>;
  /** Lines that say what was left out. */
  readonly notes: readonly string[];
}

/** No row is ever loaded, so a file is read only if columns are to be inferred from it. */
const HOST: CheckHost = {
  include: includedScript,
  isDatabase,
  trustsDeclarations: () => true,
  keepsCopies: true,
  describeSchema: async (source) => (await import('../../io/readers/index.ts')).describeSchema(source),
  describeSource: async (source, declared, inferRest) =>
    inferRest || declared.length === 0
      ? (await import('../../io/readers/index.ts')).describeSource(source, declared, inferRest)
      : [...declared],
};

/** Checks the whole script, and runs none of it. Throws a `Rejection`. */
export async function checkAlone(script: ScriptFile, bindings?: readonly Binding[]): Promise<CheckedRun> {
  const run = await checkRun([script], EMPTY_CATALOG, HOST, bindings);
  const errors = run.diagnostics.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new Rejection(errors);
  return run;
}

/** What a script gives a compiler. Throws a `Rejection`. */
export async function declaredBy(script: ScriptFile, bindings?: readonly Binding[]): Promise<Declared> {
  const { statements, catalog } = await checkAlone(script, bindings);
  const { declarations } = catalog;
  const places = new Map<ViewSchema, Span>();
  const tablePlaces = new Map<string, Span>();
  const sourced = new Map<string, string>();
  for (const statement of statements) {
    if (statement.kind !== 'declare' && statement.kind !== 'reshape') continue;
    const { views, span } = statement;
    for (const view of views) places.set(view, span);
    if (statement.kind === 'reshape') for (const { table } of statement.altered) tablePlaces.set(table.name, span);
    for (const { table } of statement.kind === 'declare' ? [statement] : statement.tables) {
      if (table) tablePlaces.set(table.name, span);
      if (table?.history && declarations.tables.get(table.name)?.history) {
        const message = `the history ${showName(table.name)} cannot be compiled`;
        const hint = 'keep it in a warehouse, with `iql run --db` or the library';
        throw new Rejection([{ severity: 'error', code: 'unsupported', span, message, hint }]);
      }
      if (!table?.source || !declarations.tables.get(table.name)?.source) continue;
      const name = showStored(catalog, table.name);
      sourced.set(table.name, note(span, `${name} starts empty and writable: its source is left out`));
    }
  }
  const notes = [...sourced.values()];
  const others = statements.filter((statement) => !actionHas(statement, 'declares'));
  if (others.length > 0) notes.push(leftOut(others));
  return { declarations, places, tablePlaces, notes };
}

function leftOut(statements: readonly Statement[]): string {
  const kinds = new Set(
    statements.map(({ kind }) => (kind === 'print' ? 'query' : kind === 'describe' ? 'explain' : kind)),
  );
  const what =
    statements.length === 1
      ? 'this statement is left out, since it declares nothing'
      : `${statements.length} statements from here on are left out, since they declare nothing`;
  return note(statements[0].span, `${what} (${[...kinds].join(', ')})`);
}

function note({ file, start }: Span, message: string): string {
  const { line, column } = positionAt(file, start);
  return `${file.name}:${line}:${column}: note: ${message}`;
}
