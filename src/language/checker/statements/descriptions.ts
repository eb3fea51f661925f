import { Map as PersistentMap } from 'immutable';
import type { Statement } from '../../syntax/ast.ts';
import { descriptionAbove, fieldDescriptions } from '../../syntax/descriptions.ts';
import { textOf } from '../../syntax/source-text.ts';
import { type Texts, throughSteps } from '../catalog/descriptions.ts';
import { qualified } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import type { Run } from '../run/run.ts';
import { sameWords } from '../run/unchanged.ts';

const NO_TEXTS: Texts = PersistentMap();

/** Gives what a statement has just declared the descriptions that stand in it, in place of any earlier ones. */
export function recordDescriptions(run: Run, statement: Statement, schema = MAIN): void {
  const { span } = statement;
  if (statement.kind === 'schema' && statement.body.kind === 'tables') {
    for (const table of statement.body.tables) recordDescriptions(run, table, statement.name.text);
  } else if (statement.kind === 'table') {
    const name = qualified(schema, statement.name.text);
    const columns = statement.columns.map(({ name }) => [name.text, descriptionAbove(name.span)] as const);
    const epoch = run.knownEpoch(name) ?? run.catalog.schemas.epoch;
    const present = throughSteps(run.catalog.schemas, name, textsOf(statement, columns), epoch);
    if (present) describe(run, ...present);
  } else if (statement.kind === 'view') {
    const { name } = statement;
    const [stored, texts] = [run.atStart.views.get(name.text), run.atStart.descriptions.get(name.text)];
    // Reading the value of a stored view parses it, so what was found in the same text before is taken again.
    const hasFields = textOf(span).includes('///');
    const isKnown = !!statement.mentions && !!stored && textOf(stored.statement) === textOf(span);
    const hadFields = !!texts?.some((_, field) => field !== null);
    if (isKnown && hadFields === hasFields) {
      const [kept, text] = [texts ?? NO_TEXTS, descriptionAbove(span)];
      describe(run, name.text, text ? kept.set(null, text) : kept.delete(null));
    } else describe(run, name.text, textsOf(statement, hasFields ? fieldDescriptions(statement.value) : []));
    if (!isKnown || run.catalog.views !== run.atStart.views) takeComments(run, statement);
  } else if (statement.kind === 'history' || statement.kind === 'let') {
    // A `let` from `--set` has no name in its text, and holds for one run.
    if (statement.name.span.file === span.file) describe(run, statement.name.text, textsOf(statement, []));
  }
}

function textsOf({ span }: Statement, columns: Iterable<readonly [string, string | undefined]>): Texts {
  const own = descriptionAbove(span);
  let texts = own ? NO_TEXTS.set(null, own) : NO_TEXTS;
  for (const [column, text] of columns) if (text) texts = texts.set(column, text);
  return texts;
}

function describe(run: Run, name: string, texts: Texts): void {
  const { descriptions } = run.catalog;
  if (texts.equals(descriptions.get(name, NO_TEXTS))) return;
  run.change({ descriptions: texts.isEmpty() ? descriptions.delete(name) : descriptions.set(name, texts) });
}

/** A view that is declared in the same words keeps its definition, whose text must still show the new descriptions. */
function takeComments(run: Run, statement: Extract<Statement, { kind: 'view' }>): void {
  const { name, span } = statement;
  const { views } = run.catalog;
  const kept = views.get(name.text);
  if (!kept) return;
  const [old, written] = [textOf(kept.statement), textOf(span)];
  if (old === written || !(old + written).includes('///') || !sameWords(kept, span)) return;
  run.change({
    views: views.set(name.text, {
      ...kept,
      declared: name,
      statement: span,
      value: statement.value,
      mentions: statement.mentions,
    }),
  });
}
