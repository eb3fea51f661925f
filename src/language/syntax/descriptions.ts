// The `///` comments of a script, and what they stand above. They are comments to the parser, so they fit anywhere.

import { Map as PersistentMap, Set as PersistentSet } from 'immutable';
import type { SourceFile, Span } from '../../core/diagnostics/diagnostic.ts';
import { memoized } from '../../core/values/memoized.ts';
import type { Expression, Pattern } from './ast.ts';
import { binding, labelOf } from './mentions.ts';

/** The text of the `///` lines straight above the line on which the span starts, if the span comes first there. */
export function descriptionAbove({ file, start }: Span): string | undefined {
  return start === 0 ? undefined : descriptionsIn(file).get(start);
}

/** The comment that `descriptionAbove` reads as this text, with a line end and the indent after each line. */
export function descriptionComment(text: string | undefined, indent = ''): string {
  return (text?.split('\n') ?? []).map((line) => `///${line && ' '}${line}\n${indent}`).join('');
}

/** Quoted text, and comments. Finding only these takes a fraction of the time that the lexer needs. */
const QUOTED_OR_COMMENT = /'[^']*'|`[^`]*`|\/\/[^\r\n]*|\/\*[\s\S]*?(?:\*\/|$)/g;
const LINE_END = /[ \t]*(?:\r\n?|\n)[ \t]*/y;
/** These may stand between the start of a line and what is described. */
const LEADING_SIGN = /[([,;]\s*/y;

/** By the offsets of the tokens that they describe. */
const descriptionsIn = memoized(({ text }: SourceFile): ReadonlyMap<number, string> => {
  const found = new Map<number, string>();
  if (!text.includes('///')) return found;
  const endOf = (pattern: RegExp, start: number) => {
    pattern.lastIndex = start;
    return pattern.test(text) ? pattern.lastIndex : -1;
  };
  let lines: string[] = [];
  for (const { 0: piece, index } of text.matchAll(QUOTED_OR_COMMENT)) {
    if (!piece.startsWith('//') || !startsLine(text, index)) continue;
    if (/^\/\/\/(?!\/)/.test(piece)) lines.push(piece.replace(/^\/\/\/ ?/, '').trimEnd());
    const below = endOf(LINE_END, index + piece.length);
    if (below >= 0 && text.startsWith('//', below)) continue;
    const description = lines.join('\n').replace(/^\n+/, '').trimEnd();
    for (let start = below; description && start >= 0; start = endOf(LEADING_SIGN, start))
      found.set(start, description);
    lines = [];
  }
  return found;
});

function startsLine(text: string, offset: number): boolean {
  let start = offset;
  while (start > 0 && ' \t\ufeff'.includes(text[start - 1])) start--;
  return start === 0 || '\r\n'.includes(text[start - 1]);
}

/** An expression, with what the local names around it are bound to. */
interface Scoped {
  readonly expression: Expression;
  readonly locals: PersistentMap<string, Scoped>;
}

/** The descriptions above the fields of the records that an expression gives. The first for a name counts. */
export function fieldDescriptions(root: Expression): Map<string, string> {
  const found = new Map<string, string>();
  if (descriptionsIn(root.span.file).size === 0) return found;
  const results = new Set<Scoped>([{ expression: root, locals: PersistentMap() }]);
  for (const result of results) {
    for (const field of result.expression.kind === 'record' ? result.expression.fields : []) {
      const [name, text] = [field.spread ? undefined : labelOf(field)?.text, descriptionAbove(field.span)];
      if (name !== undefined && text && !found.has(name)) found.set(name, text);
    }
    for (const inner of resultsOf(result)) results.add(inner);
  }
  return found;
}

/** The parts of an expression whose records it may pass on. */
function resultsOf({ expression, locals }: Scoped): Scoped[] {
  const here = (...parts: Expression[]) => parts.map((part) => ({ expression: part, locals }));
  switch (expression.kind) {
    case 'name':
      return [locals.get(expression.name.text) ?? []].flat();
    case 'record':
      return here(...expression.fields.flatMap(({ spread, value }) => (spread ? value : [])));
    case 'list':
      return expression.items.flatMap((item) => here(item));
    case 'if':
      return here(expression.whenTrue, expression.whenFalse);
    case 'let':
      return [{ expression: expression.body, locals: bound(locals, expression.pattern, expression.value) }];
    case 'lambda':
      return [
        { expression: expression.body, locals: locals.deleteAll(binding(PersistentSet(), expression.parameters)) },
      ];
    case 'binary': {
      const { operator, left, right } = expression;
      return operator !== '|>' ? here(left, right) : here(mappingOf(right) ?? left);
    }
    case 'apply':
      return here(mappingOf(expression) ?? expression.args[expression.args.length - 1]);
    case 'comprehension': {
      let inner = locals;
      for (const it of expression.qualifiers)
        if ('pattern' in it) inner = bound(inner, it.pattern, it.kind === 'let' ? it.value : it.source);
      return [{ expression: expression.head, locals: inner }];
    }
    default:
      return [];
  }
}

/** The `f` of `map f`. */
function mappingOf(call: Expression): Expression | undefined {
  const isMap = call.kind === 'apply' && call.callee.kind === 'name' && call.callee.name.text === 'map';
  return isMap ? call.args[0] : undefined;
}

function bound(locals: Scoped['locals'], pattern: Pattern, expression: Expression): Scoped['locals'] {
  if (pattern.kind === 'name') return locals.set(pattern.name.text, { expression, locals });
  return locals.deleteAll(binding(PersistentSet(), [pattern]));
}
