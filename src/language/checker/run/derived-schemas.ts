import { Rejection } from '../../../core/diagnostics/diagnostic.ts';
import { isLive } from '../../../core/typed/schema.ts';
import { deriveAll, withDerivedSchema } from '../../pathways/derive.ts';
import { descendantsOf, splitName, upstreamOf } from '../catalog/schema-graph.ts';
import { withoutOrphanPolicies } from './policy-upkeep.ts';
import { forgetDropped } from './remembering.ts';
import type { Run } from './run.ts';

/**
 * Derives a schema anew. One that no longer checks is taken out of use if the script is about to declare it again, since
 * it may have been edited along with its source, or the other members of a union may be about to change too.
 */
export function deriveOrAwait(run: Run, schema: string): void {
  try {
    run.change(deriveAll(run.catalog, (name) => name === schema));
  } catch (error) {
    const { schemas, declarations } = run.catalog;
    const going = [schema, ...descendantsOf(schemas, schema)];
    const isRenewed = (name: string) => {
      const [next] = run.declarationsAhead(name);
      return !!next && next.once === null && next.statement.kind !== 'drop';
    };
    // A step, or a migration at a database, repairs the schema itself, and says why it cannot.
    const upstream = upstreamOf(schemas, schema);
    const isEvolving =
      run.current.statement.kind === 'evolve' ||
      declarations.tables.some((it) => isLive(it) && upstream.has(splitName(schemas, it.name)[0]));
    if (!(error instanceof Rejection) || isEvolving || !going.every(isRenewed)) throw error;
    for (const name of going) {
      forgetDropped(run, name, null);
      forgetSchema(run, name);
    }
  }
}

/** Takes a schema out of the catalog, whatever depends on it. */
export function forgetSchema(run: Run, schema: string): void {
  const { schemas } = run.catalog;
  const definition = schemas.definitions.get(schema);
  run.setName(schema, undefined);
  if (definition?.kind === 'pathway') run.setName(definition.pathway, undefined);
  const { declarations, derived } = withDerivedSchema(run.catalog, schema, null);
  run.change({
    derived,
    declarations: {
      ...declarations,
      tables: declarations.tables.filter(({ name }) => splitName(schemas, name)[0] !== schema),
    },
    schemas: {
      ...schemas,
      definitions: schemas.definitions.delete(schema),
      evolutions: schemas.evolutions.filter((it) => it.schema !== schema),
    },
  });
  run.change(withoutOrphanPolicies(run.catalog));
  run.checker.forgetRelations();
}
