import type { TransactionalDialect } from '../in-place.ts';

export const POSTGRES = {} as TransactionalDialect;
