// Why a write failed, and the way out.

import pg from 'pg';
import { escapeControls } from '../../../core/diagnostics/display.ts';
import { Failure } from '../../../core/values/failure.ts';
import { Problem } from '../../logs/postgres/connect/index.ts';
import { RECORDS } from '../../logs/postgres/published.ts';
import { Lost } from './link.ts';

const CATCHES_UP = 'the table catches up then';

/** By the beginning of the SQLSTATE. */
const WAYS_OUT: readonly (readonly [RegExp, string])[] = [
  [/^(55P03|40P01)/, `end the transaction that has locked the table, which pg_locks shows; ${CATCHES_UP}`],
  [/^53/, `the server is short of disk, memory or a quota: make room there; ${CATCHES_UP}`],
  [/^25006/, 'publish to the primary, as a user whose transactions are not read-only'],
  [/^2BP01|^0A000/, 'drop or change what depends on it, or publish to another table'],
  [/^23/, 'drop that constraint of the published table, or change the view to meet it'],
  [/^22P05/, 'publish to a database whose encoding is UTF8'],
  [/^(22|54)/, 'PostgreSQL cannot hold this; leave it out of the view'],
];

export function unpublishable(problem: string, hint: string): Failure {
  return new Failure('unpublishable', problem, hint);
}

export function stateOf(error: unknown): string {
  return (error instanceof pg.DatabaseError && error.code) || '';
}

/** `schemas` are those of the tables, as SQL writes them. A fault in iql comes back as it is. */
export function explained(error: unknown, place: string, schemas: readonly string[]): unknown {
  const failure = (code: string, problem: string, hint?: string) =>
    new Failure(code, `cannot publish to ${place}: ${escapeControls(problem)}`, hint);
  if (error instanceof Failure && error.code === 'unpublishable') return failure(error.code, error.message, error.hint);
  if (error instanceof Problem)
    return failure('connection', error.message, error.hint ?? `check the URL and the server; ${CATCHES_UP}`);
  if (error instanceof Lost) return failure('connection', error.message, `bring the server back; ${CATCHES_UP}`);
  if (!(error instanceof pg.DatabaseError)) return error;
  const state = stateOf(error);
  const detail = /^(2BP01|0A000)/.test(state) && error.detail ? ` (${error.detail.replaceAll('\n', '; ')})` : '';
  const problem = state === '55P03' ? 'another transaction holds a lock' : `the server answers: ${error.message}`;
  const hint = state === '42501' ? rightsNeeded(schemas) : WAYS_OUT.find(([states]) => states.test(state))?.[1];
  return failure('destination-refused', problem + detail, hint ?? `put that right at the server; ${CATCHES_UP}`);
}

function rightsNeeded(schemas: readonly string[]): string {
  const grant = `GRANT USAGE, CREATE ON SCHEMA ${escapeControls(schemas.join(', ')) || '…'} TO …`;
  return `the user needs a schema that exists, with \`${grant}\` and TEMPORARY on the database, and must own the table and ${RECORDS}`;
}
