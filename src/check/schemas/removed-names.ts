import type { Name } from '../../syntax/ast.ts';
import type { Run } from '../statements/run.ts';
import { listedNames, quoted } from '../wording.ts';
import { childrenOf } from './graph.ts';
import { isAddition, type Step } from './model.ts';
import { shapeNow } from './shapes.ts';

/** Reports a name that older views or pathways still know as something that an evolution removed. */
export function isStillRead(run: Run, name: Name, [schema, table]: readonly [string, string]): boolean {
  const { schemas, views } = run.catalog;
  const brings = ({ verb, attribute, table: own, newName, unchecked: isReverse }: Step) =>
    isReverse && attribute === null && (verb === 'rename' ? newName === table : own === table && isAddition(verb));
  const removals = schemas.evolutions.filter(
    (evolution) => evolution.schema === schema && evolution.reverse.some(brings),
  );
  const readers = [
    ...removals
      .slice(-1)
      .flatMap(({ epoch }) => [...views.filter((view) => view.epoch < epoch && view.reads.has(schema)).keys()]),
    ...childrenOf(schemas, schema).flatMap((child) =>
      child.kind === 'pathway' && child.steps.some(brings) ? [child.pathway] : [],
    ),
  ];
  if (readers.length === 0 || shapeNow(run.catalog, schema).has(table)) return false;
  const message = `a step removed ${quoted(name.text)}, and ${listedNames(readers)} still ${readers.length === 1 ? 'reads' : 'read'} it through that step`;
  run.report({
    code: 'removed-name',
    span: name.span,
    message,
    hint: '`iql dump` gives the declarations as they stand now',
  });
  return true;
}
