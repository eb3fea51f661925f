import type { TransactionalDialect } from '../in-place.ts';

export const DUCKDB = {} as TransactionalDialect;
