import type { Source } from '../core/schema.ts';
import { Failure } from '../runtime/failure.ts';
import { type DataFile, findFiles } from './files.ts';
import type { SourceColumn } from './format.ts';
import { sharedFormat } from './index.ts';

const BYTES_PER_FILE = 512 * 1024;
const MOST_FILES = 4;
const MOST_REMEMBERED = 1000;
const LONGEST_SEARCH_MS = 2000;
/** A search for files is reused for this many times as long as it took, so that a slow one seldom delays typing. */
const REUSE_OF_SLOW_SEARCH = 30;
const SLOW_SEARCH_MS = 50;

export interface Description {
  readonly columns: SourceColumn[];
  /** Rows that were not read may need wider types for the inferred columns. */
  readonly isPartial: boolean;
}

/** Describes sources from the start of their first files, and reads a file again only when it has changed. */
export class Sampler {
  private readonly descriptions = new Map<string, Promise<Description>>();
  private readonly slowSearches = new Map<string, { files: Promise<DataFile[]>; until: number }>();

  async describe(source: Source, declared: readonly SourceColumn[], inferRest: boolean): Promise<Description> {
    const all = await this.search(source);
    const files = all.slice(0, MOST_FILES);
    const sample = { bytes: BYTES_PER_FILE, isPartial: files.length < all.length };
    const key = JSON.stringify([files, sample, source.options, declared, inferRest]);
    const description =
      this.descriptions.get(key) ??
      sharedFormat(all)
        .then((format) => format.describe({ files, options: source.options, sample }, declared, inferRest))
        .then((columns) => ({ columns, isPartial: sample.isPartial }));
    if (this.descriptions.size >= MOST_REMEMBERED) this.descriptions.clear();
    this.descriptions.set(key, description);
    return description;
  }

  private async search(source: Source): Promise<DataFile[]> {
    const key = JSON.stringify(source);
    const start = performance.now();
    const known = this.slowSearches.get(key);
    if (known && start < known.until) return known.files;
    const signal = AbortSignal.timeout(LONGEST_SEARCH_MS);
    const files = findFiles(source, signal).catch((error) => {
      if (!signal.aborted) throw error;
      throw new Failure('slow-search', `finding the files of ${source.path} takes too long`, 'name a smaller folder');
    });
    await Promise.allSettled([files]);
    const took = performance.now() - start;
    if (took > SLOW_SEARCH_MS && /[*?[{]/.test(source.path)) {
      this.slowSearches.set(key, { files, until: start + took * REUSE_OF_SLOW_SEARCH });
    }
    return files;
  }
}
