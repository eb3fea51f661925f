// Makes a warehouse equal to a project that is run on it. What the project no longer declares goes before its first
// statement, so that it can stand in the way of no edit. What only a former version of a table or a pathway still uses
// goes once those have been declared anew.

import { Map as PersistentMap } from 'immutable';
import { isLive, type TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { spellName } from '../../syntax/source-text.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { inDependencyOrder } from '../catalog/definitions.ts';
import { pathwayNamed, splitName } from '../catalog/schema-graph.ts';
import { namesUsedBy } from '../catalog/uses.ts';
import type { DeclaredKind, ProjectOutline } from '../context/host.ts';
import { quoted } from '../context/wording.ts';
import { pathwayKind } from '../folders/declared.ts';
import type { Run } from '../run/run.ts';
import { namesDeclaredBy } from '../run/scripts.ts';
import { recheckAbove, suspendReaders } from '../run/view-upkeep.ts';
import { disown, remove } from '../statements/drop.ts';
import { dropUnstatedPublications } from '../statements/publications.ts';
import { dematerialize, recordSettings, removePolicies } from './project-settings.ts';

export class ProjectUpkeep {
  /** The lines that tell what has been dropped, until the project's declarations have run. */
  private readonly notes: string[] = [];

  /** The tables whose policies were removed before the project's first statement. */
  private unruled: string[] = [];

  constructor(private readonly run: Run) {}

  /** To be called after each statement, with the catalog as it was before it. */
  async after(before: Catalog): Promise<void> {
    const { run } = this;
    const { project, statement } = run.current;
    if (!project) {
      if (run.project !== null || before.projects.isEmpty()) return;
      // Whoever changes a declaration from outside has made it their own.
      for (const { text } of namesDeclaredBy(statement))
        if (meaningOf(before, text) !== meaningOf(run.catalog, text)) disown(run, text);
      return;
    }
    const { outline, stage } = project;
    run.project = stage === 'end' ? null : outline.name;
    if (stage === 'start') this.unruled = removePolicies(run, outline);
    const needed = this.dropUndeclared(outline, stage === 'start');
    if (stage === 'start') return;
    if (stage === 'declared') {
      const { declarations, policies } = run.catalog;
      for (const table of this.unruled.filter((it) => declarations.tables.has(it) && !policies.has(it)))
        this.notes.push(`dropped the policy of ${quoted(table)}, which the project no longer declares`);
      this.mendReaders();
      await this.readKeptSources(outline);
      for (const schema of dematerialize(run, outline))
        this.notes.push(`stopped storing the schema ${quoted(schema)}, which the project no longer materialises`);
    } else {
      this.record(outline, needed);
      recordSettings(run, outline);
      this.notes.push(...dropUnstatedPublications(run, outline.name));
    }
    const lines = this.notes.splice(0);
    if (lines.length > 0) run.emit({ kind: 'report', lines, possibleLosses: [], isOutcome: true }, statement.span);
  }

  /** Gives the names that had to stay, each with one that uses it. */
  private dropUndeclared(outline: ProjectOutline, isStart: boolean): Map<string, string> {
    const { run } = this;
    const { catalog } = run;
    const undeclared = new Set(undeclaredIn(catalog, outline));
    const going = new Set([...undeclared].filter((name) => canBeHadAgain(catalog, name, undeclared)));
    const needed = new Map<string, string>();
    if (going.size === 0) return needed;

    /** A pathway goes with its schema, and so do the tables of a base schema. */
    const wholeOf = (name: string) => {
      const [schema] = splitName(catalog.schemas, name);
      return going.has(schema) ? schema : (pathwayNamed(catalog.schemas, name)?.name ?? name);
    };
    const uses = new Map<string, string[]>();
    for (const name of new Set([...catalog.names.keys(), ...catalog.declarations.tables.keys()])) {
      const all = uses.get(wholeOf(name)) ?? [];
      for (const used of namesUsedBy(catalog, name).map(wholeOf)) if (going.has(used)) all.push(used);
      uses.set(wholeOf(name), all);
    }
    // A view that reads a table which becomes a view, or the other way round, will read the new one.
    const isReplaced = (name: string) => !!outline.kinds.get(name)?.some((it) => it === 'view' || it === 'table');
    const renewed = isStart ? renewedBy(catalog, outline) : new Set();
    const staying = new Set([...uses.keys()].filter((it) => !going.has(it) && !renewed.has(it)));
    for (const user of staying) {
      for (const used of uses.get(user) ?? []) {
        const isHistory = !!catalog.declarations.tables.get(user)?.history;
        const readsByName = isHistory || catalog.views.has(user) || catalog.names.get(user)?.kind === 'let';
        if (staying.has(used) || (isStart && readsByName && isReplaced(used))) continue;
        staying.add(used);
        needed.set(used, user);
      }
    }

    const dropped = new Set([...going].filter((name) => wholeOf(name) === name && !staying.has(name)));
    const { span } = run.current.statement;
    suspendReaders(run, [...dropped], span);
    const usedBy = (name: string) => (uses.get(name) ?? []).filter((used) => dropped.has(used));
    for (const text of inDependencyOrder([...dropped], usedBy).reverse()) remove(run, { text, span }, span);
    for (const name of going) if (dropped.has(wholeOf(name))) run.droppedByProject.add(name);
    for (const name of dropped) {
      const reason = outline.kinds.has(name) ? 'now declares as something else' : 'no longer declares';
      this.notes.push(`dropped ${described(catalog, name)}, which the project ${reason}`);
    }
    return needed;
  }

  /** Checks again the views of others that read a name which the project has given to something else. */
  private mendReaders(): void {
    const { run } = this;
    const { span } = run.current.statement;
    for (const text of run.droppedByProject) {
      const { readers, views } = run.catalog;
      if (!readers.get(text)?.some((reader) => !!views.get(reader)?.failure)) continue;
      run.emit({ kind: 'declare', table: null, views: recheckAbove(run, { text, span }) }, span);
    }
  }

  /** A table that stays without its declaration follows its source still, or every run says that it does not. */
  private async readKeptSources(outline: ProjectOutline): Promise<void> {
    const { run } = this;
    const { declarations, schemas } = run.catalog;
    const kept = new Set(undeclaredIn(run.catalog, outline));
    const tables: TableSchema[] = [];
    for (const table of kept.size > 0 ? declarations.tables.values() : []) {
      const { name, source, columns } = table;
      if (!source || !(kept.has(name) || kept.has(splitName(schemas, name)[0]))) continue;
      try {
        if (source.options.format === 'debezium') await run.host.findLog?.(source);
        else await run.host.describeSource(source, columns, false);
        tables.push(table);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        this.notes.push(
          `the table ${quoted(name)}, which the project no longer declares, keeps its old rows: ${error.message}`,
        );
      }
    }
    if (tables.length > 0) run.emit({ kind: 'poll', tables }, run.current.statement.span);
  }

  /** A project that shares names with a new one may be that one under its former name, and then never runs again. */
  private tellOfFormerNames({ kinds }: ProjectOutline): void {
    const { catalog } = this.run;
    for (const [project, names] of catalog.projects) {
      const left = [...names.keys()].filter((name) => !kinds.has(name) && kindOf(catalog, name)).sort();
      if (left.length === 0 || !names.some((_, name) => kinds.has(name))) continue;
      this.notes.push(
        `the project ${quoted(project)} has declared some of the same names; if this is it under a new name, \`drop\` what only it declares, or that goes stale: ${left.map(quoted).join(', ')}`,
      );
    }
  }

  /** Notes what the project has declared, and tells once of each thing that stays without its declaration. */
  private record(outline: ProjectOutline, needed: ReadonlyMap<string, string>): void {
    const { catalog } = this.run;
    const before = catalog.projects.get(outline.name);
    const declared = [...outline.kinds.keys()].filter((name) => kindOf(catalog, name));
    const kept = undeclaredIn(catalog, outline);
    for (const name of kept) {
      if (!before?.get(name) || pathwayNamed(catalog.schemas, name)) continue;
      const user = needed.get(name);
      const isInKeptSchema = kept.includes(splitName(catalog.schemas, name)[0]);
      if (isInKeptSchema) continue;
      const reason = user
        ? `${described(catalog, user)} needs it`
        : `it holds data that cannot be had again, until \`drop ${spelled(catalog, name)}\``;
      this.notes.push(`kept ${described(catalog, name)}, which the project no longer declares: ${reason}`);
    }
    for (const [name, wasDeclared] of before?.sortBy((_, name) => name) ?? []) {
      if (!wasDeclared || outline.kinds.has(name) || !kindOf(catalog, name) || pathwayNamed(catalog.schemas, name))
        continue;
      const other = catalog.projects.findKey((names, project) => project !== outline.name && !!names.get(name));
      if (other === undefined) continue;
      const reason = `the project ${quoted(other)} has declared it too`;
      this.notes.push(`kept ${described(catalog, name)}, which the project no longer declares: ${reason}`);
    }
    if (!before) this.tellOfFormerNames(outline);
    const after = PersistentMap([
      ...declared.map((it) => [it, true] as const),
      ...kept.map((it) => [it, false] as const),
    ]);
    if (!after.equals(before ?? PersistentMap()))
      this.run.change({ projects: catalog.projects.set(outline.name, after) });
  }
}

/** What the project has declared before, and now neither it nor another does. */
function undeclaredIn(catalog: Catalog, { name: project, kinds }: ProjectOutline): string[] {
  const { projects, schemas } = catalog;
  const isUndeclared = (name: string) => {
    const kind = kindOf(catalog, name);
    if (!kind || kinds.get(name)?.includes(kind)) return false;
    const schema = schemas.definitions.get(splitName(schemas, name)[0]);
    if (schema?.kind === 'base' && schema.source && kinds.has(schema.name)) return false;
    return !projects.some((names, other) => other !== project && !!names.get(name));
  };
  return [...(projects.get(project)?.keys() ?? [])].filter(isUndeclared).sort();
}

/** The views and `let`s that the project is about to declare anew, and that can be out of use until then. */
function renewedBy(catalog: Catalog, { renewed }: ProjectOutline): Set<string> {
  // A pathway must check at every moment, and so must the views that its steps name.
  const inUse = new Set(catalog.schemas.definitions.keys());
  for (const name of inUse) for (const used of namesUsedBy(catalog, name)) inUse.add(used);
  return new Set([...renewed].filter((it) => !inUse.has(it) && ['view', 'let'].includes(kindOf(catalog, it) ?? '')));
}

function canBeHadAgain({ declarations, schemas }: Catalog, name: string, undeclared: ReadonlySet<string>): boolean {
  const isFromFiles = (table: TableSchema) => !!table.source && !isLive(table);
  const table = declarations.tables.get(name);
  if (table) return isFromFiles(table);
  const schema = schemas.definitions.get(name);
  if (schema?.kind !== 'base') return true;
  const own = declarations.tables.filter((it) => splitName(schemas, it.name)[0] === name);
  return !isLive(schema) && own.every((it) => isFromFiles(it) && (!!schema.source || undeclared.has(it.name)));
}

function kindOf({ names, views, schemas, declarations }: Catalog, name: string): DeclaredKind | undefined {
  if (views.has(name)) return 'view';
  if (declarations.tables.has(name)) return 'table';
  if (names.get(name)?.kind === 'let') return 'let';
  if (schemas.templates.has(name)) return 'template';
  const schema = schemas.definitions.get(name) ?? pathwayNamed(schemas, name);
  if (schema?.kind === 'pathway') return pathwayKind(schema.pathway, schema.name);
  return schema && (schema.kind === 'base' ? 'schema' : 'union');
}

/** It stays the same object while a declaration is repeated without a change. */
function meaningOf({ names, views, schemas, declarations }: Catalog, name: string): unknown {
  const relation = views.get(name) ?? declarations.tables.get(name) ?? schemas.definitions.get(name);
  return relation ?? schemas.templates.get(name) ?? pathwayNamed(schemas, name) ?? names.get(name);
}

function described(catalog: Catalog, name: string): string {
  const schema = catalog.schemas.definitions.get(name);
  if (schema?.kind === 'pathway') return `the pathway ${quoted(schema.pathway)}`;
  if (catalog.declarations.tables.get(name)?.history) return `the history ${quoted(name)}`;
  return `the ${catalog.views.get(name)?.test ? 'test' : kindOf(catalog, name)} ${quoted(name)}`;
}

function spelled({ schemas }: Catalog, name: string): string {
  const [schema, own] = splitName(schemas, name);
  return own === name ? spellName(name) : `${spellName(schema)}.${spellName(own)}`;
}
