// Statements of views whose words have been parsed before, by an earlier process.

import { Rejection, type Span } from '../../core/diagnostics/diagnostic.ts';
import { getterNamed } from '../../core/values/getter.ts';
import type { Expression, KnownMention, Name, PlacedName, Statement } from './ast.ts';
import { type Mention, mentionsIn } from './mentions.ts';
import { parsePart, parseScript } from './parse.ts';

export const withValue = getterNamed('value');

/** A closure that the caller made would keep all of the caller's variables alive, such as a view's former definition. */
export function withValueOf<T extends object>(head: T, statement: ViewStatement): T & Pick<ViewStatement, 'value'> {
  return withValue(head, () => statement.value);
}

export type ViewStatement = Extract<Statement, { kind: 'view' }>;

/** What an earlier parse has found of a view's statement, apart from its value. */
export interface ViewHead extends Pick<ViewStatement, 'traceable' | 'test'> {
  readonly name: PlacedName;
  readonly mentions: readonly KnownMention[];
}

/** The statement at `span`. Its value is parsed when it is first read. */
export function unparsedView({ name, traceable, test, mentions }: ViewHead, span: Span): ViewStatement {
  let value: Expression | undefined;
  return withValue({ kind: 'view' as const, name: nameIn(span, name), span, traceable, test, mentions }, () => {
    value ??= ((parsePart(span)?.statements[0] ?? inWholeFile(span)) as ViewStatement).value;
    return value;
  });
}

/** Some words are taken for SQL unless the file binds them, which it may do in another statement. */
function inWholeFile({ file, start }: Span): Statement | undefined {
  const { script, diagnostics } = parseScript(file);
  if (diagnostics.length > 0) throw new Rejection(diagnostics);
  return script.statements.find(({ span }) => span.start === start);
}

/** The mentions in the value of the statement at `span`, without repetitions. */
export function saveMentions(value: Expression, span: Span): KnownMention[] {
  const save = (name: Name) => placeIn(span, name);
  const known = new Map<string, KnownMention>();
  for (const { name, member, isCalled = false } of mentionsIn(value)) {
    const key = JSON.stringify([name.text, member?.text, isCalled]);
    if (!known.has(key)) known.set(key, member ? [save(name), isCalled, save(member)] : [save(name), isCalled]);
  }
  return [...known.values()];
}

/** As `mentionsIn` for the view's value, which it leaves unparsed. A repeated mention may be given only once. */
export function mentionsOfView(view: ViewStatement): Omit<Mention, 'scheme'>[] {
  const { mentions, span } = view;
  if (!mentions) return mentionsIn(view.value);
  return mentions.map(([name, isCalled, member]) => ({
    name: nameIn(span, name),
    isCalled,
    member: member && nameIn(span, member),
  }));
}

export function placeIn({ start: base }: Span, { text, span }: Name): PlacedName {
  return [text, span.start - base, span.end - base];
}

function nameIn({ file, start: base }: Span, [text, start, end]: PlacedName): Name {
  return { text, span: { file, start: base + start, end: base + end } };
}
