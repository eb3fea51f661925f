// The statements `publish` and `unpublish`.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { namesServer, type Source } from '../../../core/typed/schema.ts';
import type { Expression, Location, Name, Statement } from '../../syntax/ast.ts';
import { hasPassword } from '../../syntax/passwords.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { copiesOf, type Publication, type PublicationTarget, subjectName } from '../catalog/publications.ts';
import { splitName } from '../catalog/schema-graph.ts';
import { listedNames, quoted, stringLiteral } from '../context/wording.ts';
import { happensOnce } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { rememberDrop } from './drop.ts';
import { checkLocation, refuseBadVariable } from './options.ts';

type Written<Kind> = Extract<Statement, { kind: Kind }>;

const DATABASE_URL = /^postgres(ql)?:\/\//i;
const NO_DATABASE = /\.(csv|tsv|txt|json|jsonl|ndjson|xml|xlsx|parquet|duckdb|gz|iql)$|^(:memory:)?$/i;

/** `materialize` is called for a derived schema, whose tables can be followed only if they are views. */
export function publish(
  run: Run,
  { name, target: location, span }: Written<'publish'>,
  folder: string,
  materialize: (schema: Name) => void,
): void {
  const { reporter } = run.checker;
  const problemsBefore = reporter.problemCount;
  const target = checkTarget(run, location, folder);
  const earlier = run.catalog.publications.find((it) => it.name === name.text && isSameTarget(it.target, target));
  const { definitions, epoch } = run.catalog.schemas;
  const schema = definitions.get(name.text) ?? definitions.get(splitName(run.catalog.schemas, name.text)[0]);
  if (schema && schema.kind !== 'base') materialize({ ...name, text: schema.name });
  const publication = earlier ?? { name: name.text, epoch, target };
  observe(run, name);
  if (subjectName(run.catalog, publication) === null) reportUnknown(run, name);
  else refuseUnfit(run, publication, name, location);
  if (reporter.problemCount > problemsBefore) return;
  if (!earlier) run.change({ publications: [...run.catalog.publications, publication] });
  run.published.push({ publication, span, project: run.project });
  run.emit({ kind: 'publish' }, span);
}

/** The same words call a function that is named `unpublish`, unless they name a publication. Null if they do not. */
export function callOfUnpublish({ names, catalog }: Run, { name, span }: Written<'unpublish'>) {
  if (names.get('unpublish')?.kind !== 'let' || catalog.publications.some((it) => it.name === name.text)) return null;
  const named = (text: string, place: Span): Expression => ({ kind: 'name', name: { text, span: place }, span: place });
  const [first, field] = names.has(name.text) ? [name.text] : name.text.split('.');
  const of = named(first, name.span);
  const argument: Expression = field ? { kind: 'field', of, name: { ...name, text: field }, span: name.span } : of;
  const callee = named('unpublish', { ...span, end: span.start + 'unpublish'.length });
  return { kind: 'print', value: { kind: 'apply', callee, args: [argument], span }, span } as const;
}

export function unpublish(run: Run, { name, span }: Written<'unpublish'>): void {
  const { catalog, current } = run;
  observe(run, name);
  const staying = catalog.publications.filter((it) => it.name !== name.text && subjectName(catalog, it) !== name.text);
  if (staying.length < catalog.publications.length) {
    run.change({ publications: staying });
    rememberDrop(run);
    run.emit({ kind: 'publish' }, span);
  } else if (!(happensOnce(current) && catalog.history.has(current.key)) && !run.checker.namesAreMissing) {
    const names = [...new Set(staying.map((it) => it.name))];
    const hint = names.length > 0 ? `what is published is ${listedNames(names.slice(0, 20))}` : 'nothing is published';
    const advice = run.checker.reporter.suggest(name, names) ?? { hint };
    run.report({ code: 'not-published', span: name.span, message: `${quoted(name.text)} is not published`, ...advice });
  }
}

/** Ends the publications that the project has stated before, and that this run of it has not. */
export function dropUnstatedPublications(run: Run, project: string): string[] {
  const stated = new Set(run.published.flatMap((it) => (it.project === project ? it.publication : [])));
  const ended = endPublications(run, (it) => it.project === project && !stated.has(it));
  const owned = new Map([...stated].filter((it) => it.project !== project).map((it) => [it, { ...it, project }]));
  if (owned.size > 0) run.change({ publications: run.catalog.publications.map((it) => owned.get(it) ?? it) });
  for (const entry of run.published) entry.publication = owned.get(entry.publication) ?? entry.publication;
  return ended.map((line) => `${line}, which the project no longer declares`);
}

/**
 * Comes after a run's last statement. The `publish` statements that a run has for one name replace those of earlier runs,
 * so an edit moves a publication, and two statements give two.
 */
export function settlePublications(run: Run, span: Span): void {
  const { catalog } = run;
  const stated = run.published.filter((it) => catalog.publications.includes(it.publication));
  const places = new Map(stated.map((it) => [it.publication, it.span]));
  const names = new Set(stated.map((it) => it.publication.name));
  const lines = [
    ...endPublications(run, (it) => names.has(it.name) && !places.has(it)),
    ...endPublications(run, (it) => subjectName(catalog, it) === null).map((line) => `${line}, since it is gone`),
  ];
  if (lines.length > 0) run.emit({ kind: 'report', lines, possibleLosses: [], isOutcome: true }, span);
  const writers = new Map<string, string>();
  for (const publication of stated.length > 0 ? run.catalog.publications : []) {
    for (const { of, table } of copiesOf(catalog, publication)) {
      const key = tableKey(publication.target, table);
      const other = writers.get(key);
      writers.set(key, of);
      if (other === undefined) continue;
      run.report({
        code: 'published-twice',
        span: places.get(publication) ?? span,
        message: `${quoted(other)} is published to the table ${stringLiteral(table)} there already`,
        hint: 'name another `table`, or `unpublish` that one first',
      });
    }
  }
}

export function showPublication({ name, target }: Publication): string {
  return `${quoted(name)} to ${target.env ? 'env ' : ''}${stringLiteral(target.path)}`;
}

/** Gives a line for each whose tables no other publication takes over. */
function endPublications(run: Run, ends: (publication: Publication) => boolean): string[] {
  const { catalog } = run;
  const going = catalog.publications.filter(ends);
  if (going.length === 0) return [];
  const staying = catalog.publications.filter((it) => !ends(it));
  run.change({ publications: staying });
  const keysOf = (it: Publication) => copiesOf(catalog, it).map(({ table }) => tableKey(it.target, table));
  const kept = new Set(staying.flatMap(keysOf));
  return going
    .filter((it) => !keysOf(it).some((key) => kept.has(key)))
    .map((it) => `stopped publishing ${showPublication(it)}`);
}

/** Two spellings of one place have different keys. The publisher finds those out. */
function tableKey({ path, env, folder, options }: Source, table: string): string {
  return JSON.stringify([path, env, env || options.format ? '' : folder, table]);
}

function isSameTarget(a: Source, b: Source): boolean {
  const optionsOf = ({ options: { table, schema, overwrite } }: PublicationTarget) =>
    JSON.stringify([table, schema, !!overwrite]);
  return tableKey(a, optionsOf(a)) === tableKey(b, optionsOf(b));
}

function checkTarget(run: Run, location: Location, folder: string): Source {
  const { path, env } = location;
  const target = checkLocation(run.checker, location, folder, 'publication');
  const refuse = (code: string, message: string, hint: string) => run.report({ code, span: path.span, message, hint });
  if (refuseBadVariable(run.checker, location, 'MARTS_URL') || env) return target;
  if (hasPassword(path.text)) {
    const hint = "put the URL in an environment variable, and write `to env 'NAME'`";
    refuse('password-in-url', 'a URL in a script cannot hold a password', hint);
  } else if (DATABASE_URL.test(path.text)) return { ...target, options: { ...target.options, format: 'postgres' } };
  else if (namesServer(path.text) || NO_DATABASE.test(path.text)) {
    const hint = "give a PostgreSQL URL or a file such as 'marts.sqlite'; `export` writes other files";
    refuse('no-database', '`publish` writes to PostgreSQL or SQLite', hint);
  }
  return target;
}

function refuseUnfit(run: Run, publication: Publication, name: Name, { settings }: Location): void {
  const { schemas, declarations } = run.catalog;
  const { env, options } = publication.target;
  const refuseOption = (option: string, message: string, hint: string) => {
    const setting = settings.find((it) => it.name.text === option);
    if (setting) run.report({ code: 'invalid-option', span: setting.name.span, message, hint });
  };
  if (schemas.definitions.has(name.text))
    refuseOption(
      'table',
      "a schema's tables keep their own names",
      "in PostgreSQL, `schema: 'marts'` says where they go",
    );
  if (!env && !options.format) refuseOption('schema', 'a SQLite file has no schemas', 'leave it out');
  const remote = copiesOf(run.catalog, publication).find(({ of }) => declarations.tables.get(of)?.remote);
  if (!remote) return;
  const message = `${quoted(remote.of)} is remote, so iql keeps no rows of it to publish`;
  run.report({ code: 'remote-table', span: name.span, message, hint: 'declare a view of it, and publish that' });
}

function publishable({ declarations, schemas }: Catalog): string[] {
  return [...declarations.views.keys(), ...declarations.tables.keys(), ...schemas.definitions.keys()];
}

function observe({ checker, catalog }: Run, name: Name): void {
  checker.observations?.useDeclared(name, 'declared', catalog);
}

function reportUnknown(run: Run, name: Name): void {
  const { checker, catalog } = run;
  const kind = catalog.names.get(name.text)?.kind;
  if (kind === 'invalid' || checker.namesAreMissing) return;
  const advice =
    kind === 'let' ? { hint: 'declare it with `view`' } : checker.reporter.suggest(name, publishable(catalog));
  const message = `there is no view, table or schema named ${quoted(name.text)}`;
  run.report({ code: 'unknown-name', span: name.span, message, ...advice });
}
