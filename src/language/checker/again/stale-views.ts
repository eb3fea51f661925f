// A stored view keeps the `let`s and the shape that it was declared with. These notes say when that makes it differ from
// what the run's own statements would declare in a new warehouse.

import { type LetDefinition, newGlobals } from '../catalog/catalog.ts';
import { inDependencyOrder, letsUsedBy } from '../catalog/definitions.ts';
import { listedNames } from '../context/wording.ts';
import { epochBefore, recordOf } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { namesReached } from '../run/scripts.ts';
import { outcomeOf } from './former-shapes.ts';

export class StaleViews {
  /** The `let`s that the run has declared. A script may hide one of its own on purpose. */
  private readonly lets = new Set<LetDefinition>();
  /** The epochs of the script's steps so far, whenever they happened. */
  private readonly steps = new Set<number>();
  private readonly unstepped = new Set<string>();

  constructor(private readonly run: Run) {}

  afterStatement(): void {
    const { run } = this;
    const { statement } = run.current;
    if (!run.keepsUnchanged) return;
    if (statement.kind === 'evolve') for (const { epoch } of recordOf(run, run.current)) this.steps.add(epoch);
    else if (statement.kind === 'let') {
      const entry = run.catalog.names.get(statement.name.text);
      if (entry?.kind === 'let') this.lets.add(entry);
    } else if (statement.kind === 'view') {
      const { text } = statement.name;
      if (this.steps.size > 0 && this.missesSteps(text)) this.unstepped.add(text);
      else this.unstepped.delete(text);
    }
  }

  finish(): void {
    const { run } = this;
    if (!run.keepsUnchanged) return;
    const unstepped = [...this.unstepped].filter((name) => run.catalog.views.has(name));
    if (unstepped.length > 0) {
      const [reads, it] = unstepped.length > 1 ? ['read', 'them'] : ['reads', 'it'];
      run.tell(
        `${listedNames(unstepped)} still ${reads} the shape from before a step, unlike in a new warehouse; edit ${it}, or drop ${it} and run again`,
      );
    }
    if (this.lets.size > 0 && run.atStart.views.size > 0) this.tellOfFormerLets();
  }

  /** Whether steps that stand before the view in the script, but happened after it was stored, bear on it. */
  private missesSteps(name: string): boolean {
    const { run } = this;
    const { catalog } = run;
    const view = catalog.views.get(name);
    if (!view) return false;
    const place = epochBefore(run, () => true);
    const missed = catalog.schemas.evolutions.filter(
      ({ epoch }) => epoch > view.epoch && epoch <= place && this.steps.has(epoch),
    );
    if (missed.length === 0) return false;
    const names = namesReached(catalog, run.current, false);
    const steps = missed.flatMap(({ reverse }) => reverse);
    const related = steps.filter(
      ({ table, attribute, newName }) => names.has(table) || (!attribute && names.has(newName ?? '')),
    );
    if (related.length === 0) return false;
    if (related.some(({ attribute, newName }) => !attribute || names.has(attribute) || names.has(newName ?? '')))
      return true;
    // It may pass on whole rows, without naming their columns.
    const at = (epoch: number) => outcomeOf(catalog, epoch, view.value, newGlobals(view.globals.names));
    return at(view.epoch) !== at(missed[missed.length - 1].epoch);
  }

  private tellOfFormerLets(): void {
    const { run, lets } = this;
    const { views, names } = run.catalog;
    const declared = new Set(Array.from(lets, ({ name }) => name));
    const users = [...views.values()].filter(({ globals }) => globals.lets.size > 0);
    /** For each `let` that views use, the names whose former definitions it rests on. */
    const former = new Map<LetDefinition, string[]>();
    const under = (user: Pick<LetDefinition, 'globals'>) => [
      ...new Set(letsUsedBy(user).flatMap((used) => former.get(used) ?? [])),
    ];
    const isFormer = (it: LetDefinition) => declared.has(it.name) && !lets.has(it);
    for (const it of inDependencyOrder(users.flatMap(letsUsedBy), letsUsedBy))
      if (!lets.has(it)) former.set(it, isFormer(it) ? [it.name] : under(it));
    const stale = users.filter((view) => under(view).length > 0);
    if (stale.length === 0) return;
    const between = [...former].filter(([it, causes]) => causes.length > 0 && names.get(it.name) === it);
    const holders = [...between.map(([it]) => it), ...stale].map(({ name }) => name);
    const causes = [...new Set(stale.flatMap(under))];
    const [uses, it] = holders.length > 1 ? ['use', 'them'] : ['uses', 'it'];
    run.tell(
      `${listedNames(holders)} still ${uses} the former ${listedNames(causes)}; declare ${it} again to take the new value`,
    );
  }
}
