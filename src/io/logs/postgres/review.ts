// Which tables the log can bring up to date, by the catalog as it is now, and how they take its changes.

import { showName } from '../../../core/typed/type.ts';
import type { Miss } from '../log.ts';
import type { Binding } from './binding.ts';
import { leavesOf, type Part } from './catalog.ts';
import type { Recipient } from './decoder.ts';
import { breakBetween, remarked, reportHeirs } from './marks.ts';
import { amendments } from './own-publication.ts';
import { knownLeaves, loggedLeaves, type Mark } from './position.ts';
import { flawOf, type Publication, type Route, routeOf } from './publication.ts';
import { remedyFor, type Surroundings } from './readiness.ts';
import type { TextForms } from './text-forms.ts';

/** The catalog at one moment. `name` is that of the publication. */
export interface Inspection extends Surroundings {
  readonly name: string;
  readonly publication: Publication;
  readonly bindings: readonly Binding[];
  readonly forms: TextForms;
}

/** A table that the log can bring up to date. */
export interface ReviewedTable {
  readonly binding: Binding;
  readonly mark: Mark;
  /** By the oid under which the log has its changes. */
  readonly targets: ReadonlyMap<number, Recipient>;
}

export interface Review {
  readonly inspection: Inspection;
  readonly carried: readonly ReviewedTable[];
  readonly missed: readonly Miss[];
  /**
   * Some leaf is new, or can be published now. It passes to the log only at a snapshot, since a transaction that was
   * open when it was published is logged only in part.
   */
  readonly needsSnapshot: boolean;
}

/** Compares each table with its mark. `carried` are those that the log can bring up to date, and `missed` the others. */
export function review(inspection: Inspection, marks: readonly Mark[], report: (line: string) => void): Review {
  const { bindings, publication, forms } = inspection;
  const carried: ReviewedTable[] = [];
  const missed: Miss[] = [];
  for (const binding of bindings) {
    const former = marks.find((mark) => mark.table === binding.table.id);
    if (!former) {
      missed.push({ table: binding.table, reason: null });
      continue;
    }
    if (former.oid === binding.relation.oid) reportNewColumns(binding, former, report);
    reportHeirs(binding, former, report);
    const mark = remarked(former, binding, publication, forms);
    const reason = breakBetween(former, mark, binding);
    if (reason === undefined) carried.push({ binding, mark, targets: targetsOf(binding, publication, former) });
    else missed.push(missOf(inspection, binding, reason));
  }
  const relations = bindings.map(({ relation }) => relation);
  const amended = inspection.source.options.publication === undefined ? amendments(relations, publication) : null;
  const needsSnapshot =
    Object.values(amended ?? {}).some((parts) => parts.length > 0) ||
    carried.some(({ binding, mark }) => newLeaves(binding, mark).length > 0 || regainsLeaf(inspection, binding, mark));
  return { inspection, carried, missed, needsSnapshot };
}

export function missOf(inspection: Inspection, binding: Binding, reason: string | null): Miss {
  return { table: binding.table, reason, remedy: remedyFor(binding, inspection, inspection.name) };
}

export function newLeaves({ relation }: Binding, mark: Mark): Part[] {
  const known = new Set(knownLeaves(mark));
  return leavesOf(relation).filter(({ oid }) => !known.has(oid));
}

/** The leaves that a mark compares, each with the fingerprint that it had. */
export function comparedLeaves({ relation }: Binding, { compared = [] }: Mark): [Part, string][] {
  return compared.map(([oid, fingerprint]) => [relation.parts.find((it) => it.oid === oid) as Part, fingerprint]);
}

function regainsLeaf({ publication }: Inspection, binding: Binding, mark: Mark): boolean {
  return comparedLeaves(binding, mark).some(([leaf]) => !flawOf(binding, publication, leaf));
}

function targetsOf(binding: Binding, publication: Publication, former: Mark): Map<number, Recipient> {
  const { relation } = binding;
  const leaves = new Set(loggedLeaves(former));
  const kept = relation.attributes.filter(({ number, name }) => former.names[number - 1] === name);
  const steady = new Set(kept.map(({ name }) => name));
  const unsteady = former.names.filter((name) => name !== null && !steady.has(name)).length;
  const logged = leavesOf(relation).filter(({ oid }) => leaves.has(oid));
  const oids = new Set(logged.map((leaf) => (routeOf(relation, publication, leaf) as Route).oid));
  return new Map(
    relation.parts
      .filter(({ oid }) => oids.has(oid))
      .map(({ oid, columns }) => [oid, { binding, leaves, steady: columns.filter((it) => steady.has(it)), unsteady }]),
  );
}

function reportNewColumns(
  { table, relation, attributes }: Binding,
  { names }: Mark,
  report: (line: string) => void,
): void {
  // Where the columns are inferred, a poll takes a new one or says why it leaves it out.
  if (table.infers?.includes('columns') || table.columns.some(({ inferred }) => inferred)) return;
  for (const attribute of relation.attributes) {
    // No step could take a generated column, or one that may not be read.
    if (attribute.isGenerated || !attribute.isReadable) continue;
    if (attribute.number <= names.length || attributes.includes(attribute)) continue;
    const until = `${table.name} ignores it until an \`extend\` step or a new declaration takes it`;
    report(`${relation.sqlName} has a new column ${showName(attribute.name)}; ${until}`);
  }
}
