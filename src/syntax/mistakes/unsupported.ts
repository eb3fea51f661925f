import { EOF } from 'chevrotain';
import * as t from '../../../grammar/tokens.ts';
import type { Diagnostic } from '../../diagnostics/diagnostic.ts';
import type { Name } from '../ast.ts';
import { isPlainlyName } from '../boundaries.ts';
import { type Cursor, spanAt } from '../cursor.ts';
import { nameOf } from '../leaves.ts';
import { parenthesesHint } from './advice.ts';
import { mistake } from './mistake.ts';

/** A statement that the language keeps for later. When the grammar gains it, its row goes. */
interface Reserved {
  /** The distance to the name that it declares. */
  readonly declaresAt?: number;
}

const RESERVED = new Map<string, Reserved>([
  ['reload', {}],
  ['poll', {}],
  ['policy', {}],
  ['remote', { declaresAt: 3 }],
  ['traceable', { declaresAt: 3 }],
]);

export interface Unsupported {
  readonly diagnostic: Diagnostic;
  readonly declares: Name | null;
}

export function unsupportedStatement(cursor: Cursor): Unsupported | undefined {
  const word = cursor.peek(1).image;
  const reserved = RESERVED.get(word);
  if (!reserved || isPlainlyName(cursor)) return undefined;
  const { declaresAt } = reserved;
  const advice =
    cursor.binds(word) || cursor.at(t.Semicolon, 2) || cursor.at(EOF, 2) ? { hint: parenthesesHint(word) } : {};
  return {
    diagnostic: mistake('not-supported', `\`${word}\` statements are not supported yet`, spanAt(cursor), advice),
    declares: declaresAt && cursor.at(t.Name, declaresAt) ? nameOf(cursor, cursor.peek(declaresAt)) : null,
  };
}

export function sourceFromEnvironment(cursor: Cursor): Diagnostic | undefined {
  if (cursor.peek(1).image !== 'env') return undefined;
  return mistake('not-supported', 'sources named by `env` are not supported yet', spanAt(cursor));
}
