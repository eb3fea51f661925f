// A repaired pathway reads the former tables, which are computed from the new ones. Say an evolution has made one table
// `marks` of the tables `optics` and `waves`. The marks of a third course then fit neither, and the pathway misses them.
// That is what its steps say, so nothing is refused, but whatever reads the former tables warns while there are such rows.

import { type Collection, call, each, int, listOf } from '../../core/typed/build.ts';
import type { Constraint } from '../../core/typed/schema.ts';
import type { RestoreCheck } from '../../core/typed/statement.ts';
import { BOOL, INT } from '../../core/typed/type.ts';
import type { Catalog } from '../checker/catalog/catalog.ts';
import { evolutionsSince } from '../checker/catalog/evolutions.ts';
import { namesIn } from '../checker/catalog/history.ts';
import type { Pathway } from '../checker/catalog/schema-graph.ts';
import type { Step } from '../checker/catalog/schemas.ts';
import { Checker } from '../checker/context/checker.ts';
import { quoted } from '../checker/context/wording.ts';
import { textOf } from '../syntax/source-text.ts';
import { sizeOf } from './shapes/joins.ts';
import { showConstruct } from './shapes/show.ts';
import { asBag } from './shapes/tables.ts';
import { sourceShape } from './shapes.ts';
import { applySteps } from './steps.ts';

/** For each reverse step that brings back a former table, the constraints that count the rows which it has no room for. */
export function missedRows(catalog: Catalog, pathway: Pathway): Map<Step, Constraint[]> {
  const missed = new Map<Step, Constraint[]>();
  const formers = formerTables(catalog, pathway);
  if (formers.size === 0) return missed;
  const steps = pathway.steps.slice(0, pathway.steps.findLastIndex((step) => formers.has(step)) + 1);
  const trial = new Checker(catalog);
  const checked = steps.map((step) => (formers.has(step) ? { ...step, unchecked: false } : step));
  const { checks } = applySteps(trial, sourceShape(catalog, pathway.from), checked);
  if (trial.reporter.problemCount > 0) return missed;
  for (const [{ table, span }, additions] of formers) {
    const check = checks.find((it) => it.span === span && it.construct === showConstruct(table, null));
    if (!check) continue;
    const constraint = counting(check, table, pathway.pathway);
    for (const addition of additions) missed.set(addition, [...(missed.get(addition) ?? []), constraint]);
  }
  return missed;
}

/** For each reverse step that deletes a new table, the earlier ones that bring back the tables which its query names. */
function formerTables({ schemas }: Catalog, { from, steps }: Pathway): Map<Step, Step[]> {
  const isReverse = ({ epoch, verb, table }: Step) =>
    evolutionsSince(schemas, from, epoch - 1)[0]?.reverse.some(
      (it) => it.epoch === epoch && it.verb === verb && it.table === table,
    );
  const [formers, restored] = [new Map<Step, Step[]>(), new Map<string, Step>()];
  if (!steps.some(({ verb, attribute, unchecked }) => unchecked && verb === 'delete' && attribute === null))
    return formers;
  for (const step of steps) {
    const { verb, table, attribute, query, newName } = step;
    if (attribute !== null || !step.unchecked || !isReverse(step)) continue;
    const addition = restored.get(table);
    restored.delete(table);
    if (verb === 'add') restored.set(table, step);
    else if (addition && newName) restored.set(newName, addition);
    else if (verb === 'delete' && query) {
      const named = [...new Set(namesIn(textOf(query.text)))].flatMap((name) => restored.get(name) ?? []);
      if (named.length > 0) formers.set(step, named);
    }
  }
  return formers;
}

function counting({ extent, restored }: RestoreCheck, table: string, pathway: string): Constraint {
  const count = sizeOf(call('difference', extent.type, extent, restored) as Collection);
  return {
    name: `rows of ${table} that ${pathway} misses`,
    definition: each(
      'count',
      asBag(listOf(INT, [count])),
      (it) => it,
      (it) => call('less', BOOL, int(0), it),
    ),
    violation: {
      code: 'missed-rows',
      message: `${quoted(pathway)} misses rows of ${quoted(table)} that the former tables cannot hold`,
      hint: 'edit it to read the new shape',
      onlyWarns: true,
    },
  };
}
