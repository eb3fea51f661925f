import { type DocumentSymbol, type InlayHint, InlayHintKind, type Range, SymbolKind } from 'vscode-languageserver';
import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { showName } from '../../core/typed/type.ts';
import type { Occurrence } from '../../language/checker/context/observations.ts';
import { typeText } from '../../language/checker/context/wording.ts';
import { rangeOf, scriptOf } from './scripts.ts';

const SYMBOL_KINDS = new Map<Occurrence['declares'], SymbolKind>([
  ['table', SymbolKind.Class],
  ['view', SymbolKind.Struct],
  ['schema', SymbolKind.Namespace],
  ['pathway', SymbolKind.Interface],
  ['template', SymbolKind.Function],
  ['let', SymbolKind.Constant],
]);

/** The top-level declarations among a script's names, with their declared columns. */
export function documentSymbols(names: readonly Occurrence[]): DocumentSymbol[] {
  const symbols: DocumentSymbol[] = [];
  for (const occurrence of names) {
    const { declares, statement, name } = occurrence;
    const kind = occurrence.test ? SymbolKind.Event : SYMBOL_KINDS.get(declares);
    if (kind) symbols.push(symbol(occurrence, occurrence.function ? SymbolKind.Function : kind, statement));
    else if (declares === 'column') symbols.at(-1)?.children?.push(symbol(occurrence, SymbolKind.Field, name.span));
  }
  return symbols;
}

function symbol({ name, types: [type] }: Occurrence, kind: SymbolKind, whole: Span): DocumentSymbol {
  const places = { range: rangeOf(whole), selectionRange: rangeOf(name.span) };
  return { name: showName(name.text), kind, detail: type && typeText(type), ...places, children: [] };
}

/** Each view's type, after its name. */
export function inlayHints(names: readonly Occurrence[], { start, end }: Range): InlayHint[] {
  return names.flatMap(({ declares, name: { span }, types: [type] }) => {
    if (declares !== 'view' || !type) return [];
    const position = scriptOf(span).positionAt(span.end);
    if (position.line < start.line || position.line > end.line) return [];
    return { position, label: `: ${typeText(type)}`, kind: InlayHintKind.Type };
  });
}
