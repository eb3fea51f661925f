import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { isDatabase, isLive, type TableSchema } from '../../../core/typed/schema.ts';
import type { Statement } from '../../syntax/ast.ts';
import { followTable } from '../catalog/evolutions.ts';
import { splitName, upstreamOf } from '../catalog/schema-graph.ts';
import { FOLLOWED } from '../catalog/schemas.ts';
import { reportUnknownTable } from '../context/unknown-names.ts';
import { quoted } from '../context/wording.ts';
import { presentName } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { afterDeclaration } from '../run/view-upkeep.ts';
import { columnsAtSource } from './evolved-tables.ts';
import { isBehindItsFiles } from './steps-at-source.ts';
import { putTable } from './tables.ts';

type Reading = Extract<Statement, { kind: 'refresh' | 'poll' | 'reload' }>;

export function readSources(run: Run, statement: Reading): Promise<void> | void {
  const { kind, span } = statement;
  const tables = tablesRead(run, statement)?.filter((table) => !isBehindItsFiles(run, table));
  if (!tables) return;
  const outdated = tables.filter((table) => !isLive(table) && run.host.isOutdated?.(table));
  if (outdated.length === 0) return run.emit({ kind, tables }, span);
  return (async () => {
    for (const table of outdated) await correctTable(run, table, span);
    run.emit({ kind, tables: tables.flatMap(({ name }) => run.catalog.declarations.tables.get(name) ?? []) }, span);
  })();
}

function tablesRead(run: Run, { kind, table: name }: Reading): TableSchema[] | undefined {
  const { names, declarations, views, schemas } = run.catalog;
  if (name) run.checker.observations?.useDeclared(name, 'tables', run.catalog);
  const table = name && declarations.tables.get(presentName(run, name.text) ?? name.text);
  const withSources = [...declarations.tables.values()].filter(({ source }) => source);
  if (!name) return withSources;
  if (schemas.definitions.has(name.text)) {
    const upstream = upstreamOf(schemas, name.text);
    return withSources.filter((own) => upstream.has(splitName(schemas, own.name)[0]));
  }
  if (table?.source) return [table];
  // The comparison that this statement began with may have renamed or removed the table. A database is read as a whole.
  const former = run.atStart.declarations.tables.get(name.text)?.source;
  if (!table && former && isDatabase(former) && isFollowedAway(run, name.text))
    return withSources.filter(({ source }) => source?.path === former.path && source.env === former.env);
  if (table || views.has(name.text)) {
    const hint = table
      ? 'only a table that is declared with `from` has one'
      : `a view keeps itself up to date; \`${kind};\` reads every source`;
    run.report({
      code: 'no-source',
      span: name.span,
      message: `${quoted(name.text)} has no source to read again`,
      hint,
    });
  } else reportUnknownTable(run.checker, name, names);
}

/** Whether this run has followed a migration that took the name from its table. */
function isFollowedAway({ catalog: { schemas }, atStart }: Run, name: string): boolean {
  const { reverse } = followTable(schemas, ...splitName(schemas, name), atStart.schemas.epoch);
  return reverse.some(({ attribute, span }) => attribute === null && span.file.name === FOLLOWED);
}

// An earlier release inferred numbers from texts such as `12E3` and `2019-`. This makes Strings of such columns. Every
// other type stays, so that the table's views do too.
async function correctTable(run: Run, table: TableSchema, span: Span): Promise<void> {
  const isTyped = ({ inferred, type }: TableSchema['columns'][number]) =>
    inferred && !['string', 'never'].includes(type.kind);
  if (!table.columns.some(isTyped)) return;
  const texts = (await columnsAtSource(run, table)).filter(({ type }) => type.kind === 'string');
  const columns = table.columns.map((column) => {
    const text = isTyped(column) && texts.find(({ name }) => name === column.name);
    return text ? { ...column, ...text } : column;
  });
  const changed = columns.filter((column, i) => column !== table.columns[i]);
  if (changed.length === 0) return;
  const name = { text: table.name, span };
  run.tell(
    ...changed.map(
      (column) =>
        `the column ${quoted(column.name)} of ${quoted(table.name)} is now a String, since ${column.whyText ?? 'it holds text'}`,
    ),
  );
  putTable(run, { ...table, columns }, name, span);
  afterDeclaration(run, name, 'table');
}
