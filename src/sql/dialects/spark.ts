import type { Dialect } from '../dialect.ts';

export const SPARK = {} as Dialect;
