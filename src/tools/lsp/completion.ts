import { type CompletionItem, CompletionItemKind } from 'vscode-languageserver';
import { completionsFor } from '../../language/checker/completion.ts';
import { Observations } from '../../language/checker/context/observations.ts';
import { EMPTY_CATALOG } from '../../language/checker/script.ts';
import { finishAt } from '../../language/syntax/unfinished.ts';
import { EditorHost } from './analysis.ts';
import { rangeOf, type Script } from './scripts.ts';
import type { Workspace } from './workspace.ts';

export const TRIGGERS = ['.', '<', ','];

const KINDS = new Map<string, CompletionItemKind>([
  ['keyword', CompletionItemKind.Keyword],
  ['function', CompletionItemKind.Function],
  ['variable', CompletionItemKind.Variable],
  ['field', CompletionItemKind.Field],
  ['table', CompletionItemKind.Class],
  ['view', CompletionItemKind.Struct],
  ['schema', CompletionItemKind.Module],
  ['pathway', CompletionItemKind.Interface],
  ['template', CompletionItemKind.Function],
  ['type', CompletionItemKind.TypeParameter],
  ['option', CompletionItemKind.Property],
]);

/** `root` is the script, its project, or a script that includes it. */
export async function completions(
  workspace: Workspace,
  root: Script,
  script: Script,
  offset: number,
  isTriggered: boolean,
): Promise<CompletionItem[]> {
  if (isTriggered && !/(\.|<<|<<[^<>\n]*,)$/.test(script.text.slice(Math.max(0, offset - 200), offset))) return [];
  const finished = finishAt(script.text, offset);
  if (!finished) return [];
  const file = script.withText(finished.text);
  const sources = workspace.sources([file]);
  const host = new EditorHost(sources, new Observations());
  const found = await workspace.withMemory(root, (memory) =>
    completionsFor(finished, file, { root: sources.again(root), catalog: EMPTY_CATALOG, host: { ...host, memory } }),
  );
  // The dot of a `lambda` also triggers completion, and no list should open there.
  if (isTriggered && found.some(({ kind }) => kind === 'keyword')) return [];
  const range = rangeOf({ file: script, ...finished.word });
  const isQuoting = script.text[finished.word.start] === '`';
  return found.map(({ label, kind, detail, doc }, i) => {
    const bare = label.replace(/^`|`$/g, '');
    return {
      label,
      kind: KINDS.get(kind),
      detail,
      documentation: doc ? { kind: 'markdown', value: doc } : undefined,
      sortText: String(i).padStart(6, '0'),
      filterText: isQuoting ? `\`${bare}\`` : bare,
      textEdit: { range, newText: label },
    };
  });
}
