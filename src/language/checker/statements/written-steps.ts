// Turns the syntax of steps into `Step`s, expanding each `apply` of a template or a pathway.

import type * as syntax from '../../syntax/ast.ts';
import { parseSteps } from '../../syntax/parse.ts';
import { newGlobals } from '../catalog/catalog.ts';
import { pathwayNamed } from '../catalog/schema-graph.ts';
import type { Step } from '../catalog/schemas.ts';
import { expand, inScript, placeAtApplication } from '../catalog/templates.ts';
import { counted, quoted } from '../context/wording.ts';
import { LimitPassed, MAX_STEPS, MAX_TEMPLATE_DEPTH, showLimit } from '../limits.ts';
import type { Run } from '../run/run.ts';
import { checkColumn } from './tables.ts';
import { checkType, refuseRepeats } from './types.ts';

/** `from` is the source of the pathway that they are for, if any. */
export function stepsOf(run: Run, written: readonly syntax.Step[], epoch: number, from?: string): Step[] {
  const { diagnostics } = run.checker.reporter;
  const reported = diagnostics.length;
  const steps: Step[] = [];
  let expansions = 0;
  const read = (all: readonly syntax.Step[], depth: number): void => {
    for (const step of all) {
      if (step.kind === 'error') run.checker.reporter.problemCount++;
      else if (step.kind !== 'apply') steps.push(...plainStep(run, step, epoch));
      else if (step.args && depth >= MAX_TEMPLATE_DEPTH) {
        throw new LimitPassed(
          `templates here apply one another more than ${MAX_TEMPLATE_DEPTH} deep`,
          'a template cannot apply itself',
        );
      } else if (step.args) read(templateSteps(run, step), depth + 1);
      else for (const copy of pathwaySteps(run, step, epoch, steps.length === 0 ? from : undefined)) steps.push(copy);
      if (steps.length > MAX_STEPS || ++expansions > 2 * MAX_STEPS) {
        throw new LimitPassed(`this has more than ${showLimit(MAX_STEPS)} steps`, 'split it into several pathways');
      }
    }
  };
  read(written, 0);
  for (let i = reported; i < diagnostics.length; i++) diagnostics[i] = placeAtApplication(diagnostics[i]);
  return steps;
}

function plainStep(run: Run, step: Exclude<syntax.Step, { kind: 'apply' | 'error' }>, epoch: number): Step[] {
  const common = { span: inScript(step.span), table: step.table.text, epoch };
  if (step.kind === 'rename') {
    if (step.toTable && (step.attribute === null || step.toTable.text !== step.table.text)) {
      const message = '`rename` cannot move a construct to another table';
      run.report({
        code: 'invalid-step',
        span: step.toTable.span,
        message,
        hint: '`add` it there, then `delete` it here',
      });
      return [];
    }
    return [{ ...common, verb: 'rename', attribute: step.attribute?.text ?? null, newName: step.to.text, query: null }];
  }
  const { verb } = step;
  const query = step.query && {
    text: step.query.span,
    value: step.query.value,
    globals: newGlobals(run.catalog.names),
  };
  if (step.kind === 'construct') {
    const type = step.type && { type: checkType(run.checker, step.type) };
    return [{ ...common, verb, attribute: step.attribute?.text ?? null, query, ...type }];
  }
  refuseRepeats(
    run.checker.reporter,
    step.columns.map(({ name }) => name),
    'column',
  );
  const columns = step.columns.map((column) => ({ ...checkColumn(run, column), key: column.key }));
  return [{ ...common, verb, attribute: null, query, columns }];
}

type Application = Extract<syntax.Step, { kind: 'apply' }>;

function templateSteps(run: Run, { name, args, reverse, span }: Application): readonly syntax.Step[] {
  const { templates } = run.catalog.schemas;
  const template = templates.get(name.text);
  const refuse = (code: string, message: string, hint?: string) => {
    run.report({ code, span: name.span, message, hint });
    return [];
  };
  if (!template) {
    return refuse(
      'unknown-name',
      `there is no template named ${quoted(name.text)}`,
      run.checker.reporter.suggest(name, templates.keys())?.hint,
    );
  }
  if (reverse)
    return refuse(
      'invalid-step',
      'only a pathway can be reversed',
      'apply the template in a pathway, and reverse that',
    );
  if (args?.length !== template.parameters.length) {
    return refuse(
      'wrong-arguments',
      `${quoted(name.text)} takes ${counted(template.parameters.length, 'argument')}, not ${args?.length}`,
    );
  }
  const { steps, diagnostics } = parseSteps(expand(template, args, span));
  for (const diagnostic of diagnostics) run.report(diagnostic);
  return steps;
}

function pathwaySteps(run: Run, { name, reverse, span }: Application, epoch: number, on?: string): Step[] {
  const { schemas, derived } = run.catalog;
  const pathway = pathwayNamed(schemas, name.text);
  if (!pathway) {
    const known = schemas.definitions.valueSeq().flatMap((it) => (it.kind === 'pathway' ? [it.pathway] : []));
    const hint = schemas.templates.has(name.text)
      ? 'a template takes its arguments in parentheses'
      : run.checker.reporter.suggest(name, known)?.hint;
    if (run.catalog.names.get(name.text)?.kind === 'invalid') run.checker.reporter.problemCount++;
    else
      run.report({
        code: 'unknown-name',
        span: name.span,
        message: `there is no pathway named ${quoted(name.text)}`,
        hint,
      });
    return [];
  }
  const all = reverse
    ? (derived.get(pathway.name)?.reverse ?? [])
    : pathway.steps.filter((step) => !(step.absorbed && step.since));
  // What is declared as of an earlier epoch knows nothing of the repairs since then.
  const steps = all.filter((step) => step.epoch <= epoch);
  // On the pathway's own target, its reverse deletes only what the pathway derived. That needs no check, and might fail
  // one, since the pathway may have contracted the inputs.
  const undoes = reverse && on === pathway.name;
  return steps.map(({ since: _, ...step }) => ({
    ...step,
    span: inScript(span),
    epoch,
    ...(undoes && step.verb === 'delete' && { unchecked: true }),
  }));
}
