// The stored form of a catalog, as JSON. Every later release must read it: it changes only with a new version.
import type { SourceOptions, TableSchema } from '../../core/schema.ts';
import type { LetDefinition, Origin } from '../catalog.ts';
import { byName } from '../definitions.ts';
import { restoreType, type SavedType, type SavedValue, saveType, saveValue } from './values.ts';

export const CATALOG_VERSION = 1;

export type Relocate = (folder: string) => string;

export interface SavedCatalog {
  readonly version: number;
  readonly lastTableId: number;
  readonly tables: readonly SavedTable[];
  /** Each after the ones that it uses. One that is not in force has been shadowed or dropped. */
  readonly lets: readonly (SavedDefinition & { readonly inForce: boolean })[];
  readonly views: readonly SavedDefinition[];
}

export interface SavedTable {
  readonly id: number;
  readonly name: string;
  readonly columns: readonly { id: number; name: string; type: SavedType; inferred: boolean }[];
  /** Positions among the columns, from 0, as in `references`. */
  readonly key: readonly number[];
  readonly references: readonly { columns: readonly number[]; table: string }[];
  readonly source: { path: string; folder: string; options: SourceOptions } | null;
}

/** What the top-level names in a definition stood for when it was declared. */
export interface SavedCaptures {
  /** Positions among the catalog's `lets`, from 0. */
  readonly lets: readonly number[];
  readonly values: readonly { name: string; type: SavedType; value: SavedValue }[];
  /** Tables, views and `system`. */
  readonly relations: readonly string[];
  readonly library: readonly string[];
}

export interface SavedDefinition extends SavedCaptures {
  /** The whole statement, without its `;`. */
  readonly text: string;
  readonly file: string;
  readonly line: number;
}

export function saveCaptures(origin: Origin, positionOf: (used: LetDefinition) => number): SavedCaptures {
  return {
    lets: byName(origin.lets.keys()).map(positionOf),
    values: byName(
      [...origin.values].map(([name, { type, value }]) => ({ name, type: saveType(type), value: saveValue(value) })),
    ),
    relations: [...origin.relations.keys()].sort(),
    library: [...origin.library].sort(),
  };
}

export function saveTable({ id, name, columns, key, references, source }: TableSchema, relocate: Relocate): SavedTable {
  return {
    id,
    name,
    columns: columns.map(({ id, name, type, inferred }) => ({ id, name, type: saveType(type), inferred: !!inferred })),
    key,
    references: references.map(({ columns, table }) => ({ columns, table })),
    source: source && {
      path: source.path,
      folder: relocate(source.folder),
      options: Object.fromEntries(Object.entries(source.options).sort(([a], [b]) => (a < b ? -1 : 1))),
    },
  };
}

export function restoreTable(saved: SavedTable, relocate: Relocate): TableSchema {
  const { columns, source } = saved;
  return {
    ...saved,
    columns: columns.map(({ id, name, type, inferred }) => ({
      id,
      name,
      type: restoreType(type),
      ...(inferred && { inferred }),
    })),
    source: source && { ...source, folder: relocate(source.folder) },
  };
}
