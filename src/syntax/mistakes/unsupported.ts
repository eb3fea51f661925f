import { EOF } from 'chevrotain';
import * as t from '../../../grammar/tokens.ts';
import type { Diagnostic } from '../../diagnostics/diagnostic.ts';
import type { Name } from '../ast.ts';
import { isPlainlyName } from '../boundaries.ts';
import { type Cursor, spanAt } from '../cursor.ts';
import { nameOf } from '../leaves.ts';
import { quote, textOf } from '../source-text.ts';
import { parenthesesHint } from './advice.ts';
import { mistake } from './mistake.ts';

/** A statement that the language keeps for later. When the grammar gains it, its row goes. */
interface Reserved {
  /** Whether its word opens it here. By default it does, unless it is plainly a name. */
  readonly opens?: (cursor: Cursor) => boolean;
  readonly hasBlock?: boolean;
  /** The distance to the name that it declares. */
  readonly declaresAt?: number;
}

const STEP: Reserved = { opens: (cursor) => cursor.at(t.SchemeOpen, 2) || cursor.at(t.Table, 2) };
const STEP_VERBS = ['add', 'delete', 'extend', 'contract', 'rename', 'addRel', 'addAtt', 'delRel', 'delAtt'];

const RESERVED = new Map<string, Reserved>([
  ['schema', { hasBlock: true, declaresAt: 2 }],
  ['pathway', { hasBlock: true, declaresAt: 6 }],
  ['template', { hasBlock: true }],
  ['evolve', { hasBlock: true }],
  ['materialize', {}],
  ['apply', { opens: (cursor) => cursor.at(t.Name, 2) }],
  ...STEP_VERBS.map((verb): [string, Reserved] => [verb, STEP]),
  ['reload', {}],
  ['poll', {}],
  ['policy', {}],
  ['remote', { declaresAt: 3 }],
  ['traceable', { declaresAt: 3 }],
]);

export interface Unsupported {
  readonly diagnostic: Diagnostic;
  readonly hasBlock: boolean;
  readonly declares: Name | null;
}

export function unsupportedStatement(cursor: Cursor): Unsupported | undefined {
  const word = cursor.peek(1).image;
  const reserved = RESERVED.get(word);
  if (!reserved) return undefined;
  const { opens, hasBlock = false, declaresAt } = reserved;
  if (opens ? !opens(cursor) : isPlainlyName(cursor)) return undefined;
  const message = reserved === STEP ? `the step \`${word}\` is` : `\`${word}\` statements are`;
  const advice =
    cursor.binds(word) || cursor.at(t.Semicolon, 2) || cursor.at(EOF, 2) ? { hint: parenthesesHint(word) } : {};
  return {
    diagnostic: mistake('not-supported', `${message} not supported yet`, spanAt(cursor), advice),
    hasBlock,
    declares: declaresAt && cursor.at(t.Name, declaresAt) ? nameOf(cursor, cursor.peek(declaresAt)) : null,
  };
}

export function qualifiedTable(cursor: Cursor): Diagnostic | undefined {
  if (!cursor.at(t.Dot) || !cursor.at(t.Word, 2)) return undefined;
  const span = spanAt(cursor, 0, 2);
  return cursor.peek(0).image === 'system'
    ? mistake('read-only', `${quote(textOf(span))} is a system table, and can only be queried`, span)
    : mistake('not-supported', 'tables in other schemas are not supported yet', span);
}

export function sourceFromEnvironment(cursor: Cursor): Diagnostic | undefined {
  if (cursor.peek(1).image !== 'env') return undefined;
  return mistake('not-supported', 'sources named by `env` are not supported yet', spanAt(cursor));
}
