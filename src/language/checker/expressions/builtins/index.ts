import type { Implementation } from '../../context/meaning.ts';
import { COLLECTIONS } from './collections.ts';
import { EXTRACTION } from './extraction.ts';
import { FOLDS } from './fold.ts';
import { NUMBERS } from './numbers.ts';
import { RECORDS } from './records.ts';
import { TEXT } from './text.ts';
import { TIME } from './time.ts';
import { ZONES } from './zones.ts';

/** The functions that `stdlib/` documents and declares as `builtin`. */
export const BUILTINS: ReadonlyMap<string, Implementation> = new Map(
  Object.entries({ ...FOLDS, ...COLLECTIONS, ...RECORDS, ...NUMBERS, ...TEXT, ...EXTRACTION, ...TIME, ...ZONES }),
);
