import {
  EmbeddedActionsParser,
  EOF,
  type ILookaheadStrategy,
  type IParserConfig,
  type IParserErrorMessageProvider,
  type IToken,
  isRecognitionException,
  LLkLookaheadStrategy,
  type TokenType,
} from 'chevrotain';
import { type Diagnostic, Rejection, type SourceFile, type Span } from '../src/core/diagnostics/diagnostic.ts';
import type { Name } from '../src/language/syntax/ast.ts';
import { type Cursor, unmatchedBrackets } from '../src/language/syntax/cursor.ts';
import { nameOf } from '../src/language/syntax/leaves.ts';
import { MAX_MISTAKES, MAX_NESTING } from '../src/language/syntax/limits.ts';
import { tooDeep } from '../src/language/syntax/mistakes/structure.ts';
import { unexpected } from '../src/language/syntax/mistakes/unexpected.ts';
import { isUnclosed, type Scan } from '../src/language/syntax/scan.ts';
import { spanOf } from '../src/language/syntax/source-text.ts';
import * as t from './tokens.ts';

export interface GrammarOptions {
  readonly validate: boolean;
  /** If false, the rules for blocks and steps are left out, which makes the parser quicker to build. */
  readonly withSchemas: boolean;
}

/**
 * The state and the building blocks that all rules share. The grammar is a chain of subclasses, one for each part of
 * the language: patterns, expressions, atoms, comprehensions, types, tables, blocks, steps, schemas, statements, script.
 *
 * Chevrotain runs each rule once with dummy values to record the grammar. Code that such values would break stands in
 * `ACTION`. It calls an `ALT` with the parser as `this`, so a method can be one without a further stack frame.
 * The number after a method's name tells apart its uses within one rule; the blocks here take the highest.
 */
export abstract class BaseGrammar extends EmbeddedActionsParser implements Cursor {
  file: SourceFile = { name: '', text: '' };
  statementStart = this.LA(1);
  openBrackets: IToken[] = [];
  unmatched: ReadonlySet<IToken> = new Set();
  binds: Scan['binds'] = () => false;
  protected diagnostics: Diagnostic[] = [];
  /** How many expressions, patterns and types the parser is inside. */
  private depth = 0;

  protected readonly withSchemas: boolean;

  constructor({ validate, withSchemas }: GrammarOptions) {
    super(t.vocabulary, parserConfig(validate));
    this.withSchemas = withSchemas;
  }

  /** Records the grammar. That adds and deletes 90 methods, after which V8 keeps the parser as a slow hash table. */
  protected analyse(): void {
    this.performSelfAnalysis();
    // V8 gives an object a fast layout again once it has served as a prototype.
    Object.create(this).at(EOF);
  }

  /** Runs a phase of Chevrotain's analysis. One would fix the layout early, and V8 would redo that for each method. */
  protected TRACE_INIT(phase: string, work: () => unknown): unknown {
    return phase === 'toFastProps' ? undefined : work();
  }

  /** Runs `rule` on a file, adding to the diagnostics of its scan. */
  read<T>(file: SourceFile, { tokens, diagnostics, binds }: Scan, rule: () => T): T {
    this.input = tokens;
    this.file = file;
    this.statementStart = this.LA(1);
    this.openBrackets = [];
    this.unmatched = unmatchedBrackets(tokens);
    this.binds = binds;
    this.diagnostics = diagnostics;
    this.depth = 0;
    const result = rule();
    // The parser is kept for the next script, and must not keep this one's tokens alive.
    this.input = [];
    this.binds = () => false;
    return result;
  }

  peek(distance: number): IToken {
    return this.LA(distance);
  }

  at(type: TokenType, distance = 1): boolean {
    return t.is(this.LA(distance), type);
  }

  report(diagnostic: Diagnostic): void {
    if (!this.hasGivenUp()) this.diagnostics.push(diagnostic);
  }

  protected hasGivenUp(): boolean {
    return this.diagnostics.length > MAX_MISTAKES;
  }

  /** Abandons the statement or qualifier if `find` gives a mistake. */
  protected refuse(find: (cursor: Cursor) => Diagnostic | undefined): void {
    const diagnostic = this.RECORDING_PHASE ? undefined : find(this);
    if (diagnostic) throw new Rejection([diagnostic]);
  }

  protected spanFrom(first: IToken): Span {
    return spanOf(this.file, first, this.LA(0));
  }

  protected name(index: number, type: TokenType, expected: string): Name {
    return nameOf(this, this.consume(index, type, { ERR_MSG: expected }));
  }

  protected descend(): void {
    if (this.depth++ > MAX_NESTING) this.refuse(tooDeep);
  }

  protected ascend(): void {
    this.depth--;
  }

  protected open(opener: TokenType, index = 9): IToken {
    const token = this.consume(index, opener);
    this.openBrackets.push(token);
    return token;
  }

  /** `alternative` is what else could have come next, for the message. */
  protected close(closer: TokenType, alternative?: TokenType, index = 9): void {
    const isMissing = alternative && !this.at(closer);
    this.consume(index, closer, isMissing ? { ERR_MSG: `${alternative.LABEL} or ${closer.LABEL}` } : undefined);
    this.openBrackets.pop();
  }

  /**
   * `MANY` for the rules that nest, where `continues` decides alone. Chevrotain's own takes five stack frames, and
   * `MAX_NESTING` levels of those do not fit in Node's stack.
   */
  protected repeat(index: number, continues: () => boolean, body: () => void): void {
    if (this.RECORDING_PHASE) this.many(index, { GATE: continues, DEF: body });
    else while (continues()) body();
  }

  /** `OPTION` where `isPresent` decides alone, so that a part which must follow says itself what it expected. */
  protected when<T>(index: number, isPresent: boolean, body: () => T): T | undefined {
    if (this.RECORDING_PHASE) return this.option(index, body);
    return isPresent ? body() : undefined;
  }

  private readonly atCommaAndItem = () => {
    if (!this.at(t.Comma) || this.at(t.Closer, 2) || this.at(t.Semicolon, 2) || this.at(EOF, 2)) return false;
    return !this.at(t.Where, 2) || this.at(t.Equals, 3) || this.at(t.Colon, 3);
  };

  /** `("," item)* ","?`, after the first item. */
  protected moreItems<T>(first: T, item: () => T, index = 9): T[] {
    const items = [first];
    this.repeat(index, this.atCommaAndItem, () => {
      this.consume(index, t.Comma);
      items.push(item());
    });
    this.option(index, () => this.consume(index + 10, t.Comma));
    return items;
  }

  /**
   * Gives what `attempt` reads. After a mistake it reports that, skips as many tokens as `rest` says, and gives
   * undefined. If `rest` does not know, the mistake is left to the next recovery further out.
   */
  protected recovering<T>(attempt: () => T, rest: (bracketsBefore: number) => number | undefined): T | undefined {
    const { depth } = this;
    const bracketsBefore = this.openBrackets.length;
    try {
      return attempt();
    } catch (error) {
      const diagnostic = this.diagnose(error as Error);
      const count = rest(bracketsBefore);
      if (count === undefined) throw new Rejection([diagnostic]);
      // An unclosed quote or comment has been reported, and is the likely cause of any confusion near it.
      if (!this.skip(count)) this.report(diagnostic);
      this.depth = depth;
      this.openBrackets.length = bracketsBefore;
      return undefined;
    }
  }

  protected isTooDeep(): boolean {
    return this.depth > MAX_NESTING;
  }

  private diagnose(error: Error): Diagnostic {
    if (error instanceof Rejection) return error.diagnostics[0];
    if (isRecognitionException(error)) return unexpected(this, error.message);
    throw error;
  }

  /** Skips tokens, and tells whether an unclosed quote or comment was among them. */
  protected skip(count: number): boolean {
    let passedUnclosed = false;
    for (let left = count; left > 0; left--) {
      passedUnclosed ||= isUnclosed(this.LA(1));
      this.SKIP_TOKEN();
    }
    return passedUnclosed;
  }
}

/** A failed rule says only what it expected. The sentence around that is written in `src/language/syntax/mistakes`. */
const expectations: IParserErrorMessageProvider = {
  buildMismatchTokenMessage: ({ expected }) => expected.LABEL ?? expected.name,
  buildNoViableAltMessage: ({ customUserDescription }) => customUserDescription ?? 'something else',
  buildEarlyExitMessage: ({ customUserDescription }) => customUserDescription ?? 'something else',
  buildNotAllInputParsedMessage: () => 'the end',
};

/** Works out each choice of the grammar when a script first meets it, so that a short script starts quickly. */
class LazyLookahead extends LLkLookaheadStrategy {
  override buildLookaheadForAlternation(...args: Parameters<ILookaheadStrategy['buildLookaheadForAlternation']>) {
    return onFirstCall(() => super.buildLookaheadForAlternation(...args));
  }

  override buildLookaheadForOptional(...args: Parameters<ILookaheadStrategy['buildLookaheadForOptional']>) {
    return onFirstCall(() => super.buildLookaheadForOptional(...args));
  }
}

function onFirstCall<This, Argument, Result>(build: () => (this: This, argument?: Argument) => Result) {
  let built: ReturnType<typeof build> | undefined;
  return function (this: This, argument?: Argument): Result {
    built ??= build();
    return built.call(this, argument);
  };
}

function parserConfig(validate: boolean): IParserConfig {
  return {
    maxLookahead: 1,
    lookaheadStrategy: new LazyLookahead({ maxLookahead: 1 }),
    errorMessageProvider: expectations,
    skipValidations: !validate,
  };
}
