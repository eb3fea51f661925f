import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { orNull } from '../../io/errors.ts';
import { isDatabase } from '../../io/location.ts';
import type { Catalog, CheckedRun } from '../../language/checker/script.ts';
import { readersIn } from '../../language/checker/statements/options.ts';
import { placed } from '../failures.ts';

/** A new publication onto a source's file could never be written, so the run that states it is refused. */
export async function refuseOntoSources(
  before: Catalog,
  { catalog, statements }: CheckedRun,
  end: Span,
): Promise<void> {
  for (const publication of catalog.publications) {
    const { target } = publication;
    if (before.publications.includes(publication) || orNull(() => isDatabase(target)) !== false) continue;
    const { SqliteDestination } = await import('../../io/destinations/sqlite/index.ts');
    await new SqliteDestination({ ...target, options: {} }, () => readersIn(catalog)).refuseSource().catch((error) => {
      const stated = statements.find(
        ({ kind, span }) => kind === 'publish' && span.file.text.slice(span.start, span.end).includes(target.path),
      );
      throw placed(error, stated?.span ?? end);
    });
  }
}
