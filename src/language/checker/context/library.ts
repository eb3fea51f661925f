import aggregates from '../../../../stdlib/aggregates.iql?raw';
import collections from '../../../../stdlib/collections.iql?raw';
import numbers from '../../../../stdlib/numbers.iql?raw';
import positions from '../../../../stdlib/positions.iql?raw';
import tests from '../../../../stdlib/tests.iql?raw';
import text from '../../../../stdlib/text.iql?raw';
import time from '../../../../stdlib/time.iql?raw';
import values from '../../../../stdlib/values.iql?raw';
import type { SourceFile, Span } from '../../../core/diagnostics/diagnostic.ts';

const SECTIONS = [
  ['Collections', collections],
  ['Aggregates', aggregates],
  ['Order and position', positions],
  ['Single values', values],
  ['Numbers', numbers],
  ['Text', text],
  ['Dates and times', time],
  ['Tests', tests],
];

/** A paragraph of a library file. It is a file of its own, so that a script pays to parse only those that it uses. */
export class LibraryDefinition implements SourceFile {
  readonly name: string;
  readonly parameters: readonly string[];
  /**
   * The `///` comment, in Markdown: a line of meaning, then a line for each example, of the form "`expression` is
   * `result`." It is empty for an internal helper, which scripts cannot see.
   */
  readonly doc: string;
  /** The body `builtin` says that the checker implements it. */
  readonly isBuiltin: boolean;

  constructor(
    readonly text: string,
    readonly section: string,
  ) {
    [this.name, ...this.parameters] = text.match(/(?<=^let )[^=]+(?= =)/m)?.[0].split(' ') ?? [];
    this.doc = text.match(/(?<=^\/\/\/ ).*/gm)?.join('\n') ?? '';
    this.isBuiltin = /= builtin;\s*$/.test(text);
  }
}

let definitions: Map<string, LibraryDefinition> | undefined;

export function libraryDefinitions(): ReadonlyMap<string, LibraryDefinition> {
  definitions ??= new Map(
    SECTIONS.flatMap(([section, file]) =>
      file
        .split(/\n\s*\n/)
        .filter((paragraph) => /^let /m.test(paragraph))
        .map((paragraph) => new LibraryDefinition(paragraph, section))
        .map((definition) => [definition.name, definition] as const),
    ),
  );
  return definitions;
}

/** What scripts can use, in the order of the reference. */
export function libraryEntries(): LibraryDefinition[] {
  return [...libraryDefinitions().values()].filter(({ doc }) => doc);
}

export function isLibraryName(name: string): boolean {
  return !!libraryDefinitions().get(name)?.doc;
}

export function isInLibrary(span: Span): boolean {
  return span.file instanceof LibraryDefinition;
}

/** How a function is called, with its example. Nothing for one that is not the library's. */
export function usageHint(name: string | null): string | undefined {
  const definition = libraryDefinitions().get(name ?? '');
  const example = definition?.doc.match(/(?<=\n)`[^`]+`/)?.[0];
  return definition && `it is called as \`${[name, ...definition.parameters].join(' ')}\`, for example ${example}`;
}

/** A hint for someone who knows a similar function from another language: how ours is called, and what it gives. */
export function meaningHint(name: string): string {
  const { parameters, doc } = libraryDefinitions().get(name) as LibraryDefinition;
  const [meaning] = doc.split('\n');
  return `here there is \`${[name, ...parameters].join(' ')}\`: ${meaning[0].toLowerCase()}${meaning.slice(1).replace(/\.$/, '')}`;
}
