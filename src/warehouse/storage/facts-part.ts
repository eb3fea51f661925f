import { createHash } from 'node:crypto';
import type { SavedFacts } from '../../language/checker/saved/facts.ts';
import { BUILD } from './cache.ts';
import { FileProblem } from './errors.ts';
import type { WarehouseFile } from './file.ts';

const PART = 'facts';

/** Another build may check views differently, and an earlier release leaves the part as it is when it writes a catalog. */
function stampOf(catalog: string): string {
  return createHash('sha256').update(BUILD).update(catalog).digest('base64url');
}

export function writeFacts(file: WarehouseFile, catalog: string, facts: SavedFacts): void {
  file.writePart(PART, [stampOf(catalog), JSON.stringify(facts)]);
}

/** The facts that were stored with this catalog, unless they are damaged or come from another build. */
export function readFacts(file: WarehouseFile, catalog: string): SavedFacts | undefined {
  try {
    const [stamp, facts] = file.part(PART, []) as readonly string[];
    return stamp === stampOf(catalog) ? JSON.parse(facts) : undefined;
  } catch (error) {
    if (error instanceof FileProblem) return undefined;
    throw error;
  }
}
