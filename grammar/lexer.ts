import { type IToken, Lexer, type TokenType } from 'chevrotain';
import { Identifier, UnicodeIdentifier, vocabulary, words } from './tokens.ts';

export interface Tokens {
  readonly tokens: IToken[];
  readonly comments: IToken[];
}

export function createLexer({ validate }: { validate: boolean }): Lexer {
  // Safe mode skips the analysis of each pattern's first character, which takes longer than lexing most scripts.
  return new Lexer(vocabulary, { positionTracking: 'onlyOffset', safeMode: true, skipValidations: !validate });
}

let lexer: Lexer | undefined;

/** Never fails: text that means nothing becomes a token that no rule accepts. */
export function tokenize(text: string): Tokens {
  lexer ??= createLexer({ validate: false });
  const { tokens, groups } = lexer.tokenize(text);
  for (const token of tokens) {
    const type = (token.tokenType === Identifier || token.tokenType === UnicodeIdentifier) && words.get(token.image);
    if (type) retype(token, type);
  }
  return { tokens, comments: groups.comments };
}

export function retype(token: IToken, type: TokenType): void {
  token.tokenType = type;
  token.tokenTypeIdx = type.tokenTypeIdx as number;
}
