/** A script, or any other text that a message can point into. `name` is what the message shows. */
export interface SourceFile {
  readonly name: string;
  readonly text: string;
  /** The text is what a warehouse keeps of its definitions. The file that they came from may have changed since. */
  readonly isStored?: true;
}

/** Offsets in UTF-16 units; `end` is exclusive. */
export interface Span {
  readonly file: SourceFile;
  readonly start: number;
  readonly end: number;
}

/** A second place that helps to explain a diagnostic. */
export interface Note {
  readonly message: string;
  readonly span: Span;
}

/** An edit that carries out a diagnostic's hint. */
export interface Fix {
  readonly span: Span;
  readonly text: string;
}

export interface Diagnostic {
  readonly severity: 'error' | 'warning';
  /** A stable kebab-case name for the kind of mistake, such as `unknown-name`. */
  readonly code: string;
  readonly message: string;
  readonly span: Span;
  readonly hint?: string;
  readonly fix?: Fix;
  readonly notes?: readonly Note[];
}

/** Ends a run whose mistakes already have their places. */
export class Rejection extends Error {
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    super(diagnostics[0].message);
  }
}
