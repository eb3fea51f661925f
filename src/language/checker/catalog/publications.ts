// What `publish` has declared, and the tables that follow from it.

import type { Source, SourceOptions } from '../../../core/typed/schema.ts';
import type { Catalog } from './catalog.ts';
import { followTable } from './evolutions.ts';
import { qualified, splitName } from './schema-graph.ts';

/** Its options are `table`, `schema` and `overwrite`, and `format` for a URL that is written out. */
export interface PublicationTarget extends Source {
  readonly options: SourceOptions & { readonly schema?: string };
}

export interface Publication {
  /** A view, table or schema, by the name that it had after `epoch` evolutions. */
  readonly name: string;
  readonly epoch: number;
  readonly target: PublicationTarget;
  /** The project that has stated it, unless it has been changed from outside since. */
  readonly project?: string;
}

/** A view or stored table, and the name of the table that is kept equal to it. */
export interface Copy {
  readonly of: string;
  readonly table: string;
}

/** The present name of what is published. Null if that is no longer declared. */
export function subjectName(catalog: Catalog, { name, epoch }: Pick<Publication, 'name' | 'epoch'>): string | null {
  const { schemas, views, declarations } = catalog;
  const isDeclared = (it: string) => views.has(it) || declarations.views.has(it) || declarations.tables.has(it);
  if (isDeclared(name) || schemas.definitions.has(name)) return name;
  const [schema, own] = splitName(schemas, name);
  const renamed = followTable(schemas, schema, own, epoch).name;
  return renamed !== null && isDeclared(qualified(schema, renamed)) ? qualified(schema, renamed) : null;
}

export function copiesOf(catalog: Catalog, publication: Publication): Copy[] {
  const { schemas, declarations } = catalog;
  const subject = subjectName(catalog, publication);
  const { table, schema } = publication.target.options;
  const tableFor = (name: string) =>
    (schema === undefined ? '' : `${schema}.`) + (table ?? splitName(schemas, name)[1]);
  if (subject === null) return [];
  if (!schemas.definitions.has(subject)) return [{ of: subject, table: tableFor(publication.name) }];
  return [...declarations.tables.keys(), ...declarations.views.keys()]
    .filter((name) => splitName(schemas, name)[0] === subject)
    .map((name) => ({ of: name, table: tableFor(name) }));
}

/** The publications of a name, and for a schema those of its tables too. */
export function publicationsOf(catalog: Catalog, name: string): Publication[] {
  return catalog.publications.filter((it) => {
    const subject = subjectName(catalog, it);
    return subject !== null && (subject === name || splitName(catalog.schemas, subject)[0] === name);
  });
}
