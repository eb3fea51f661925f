// The stored form of a catalog, as JSON. Every later release must read it: without a new version, it can only
// gain optional fields.
//
// It has each table's columns, key, references and source, and each view and `let` as its source text with what its
// names stood for. A warehouse that has schemas, templates or evolutions also has `schemas`: the definitions, each step
// with its query stored in the same way, and the reverse steps of each evolution, with those that it appended to a
// pathway. `past` has a digest of the words of each declaration, step and `once` block that the warehouse has taken.

import { Rejection, type Span } from '../../../core/diagnostics/diagnostic.ts';
import { locate, positionAt } from '../../../core/diagnostics/locate.ts';
import type { Source, SourceOptions, TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { textOf } from '../../syntax/source-text.ts';
import type { Globals, LetDefinition } from '../catalog/catalog.ts';
import { byName } from '../catalog/definitions.ts';
import type { DescriptionRow } from '../catalog/descriptions.ts';
import type { HistoryEntry } from '../catalog/history.ts';
import type { Verb } from '../catalog/schemas.ts';
import { restoreType, type SavedType, type SavedValue, saveType, saveValue } from './values.ts';

export const CATALOG_VERSION = 1;

/** Turns a source's place into its stored form, or back. */
export type Relocate = (source: SavedSource) => SavedSource;

export interface SavedCatalog {
  readonly version: number;
  readonly lastTableId: number;
  readonly tables: readonly SavedTable[];
  /** Each after the ones that it uses. One that is not in force has been shadowed or dropped. */
  readonly lets: readonly (SavedDefinition & { readonly inForce: boolean })[];
  /** An epoch of 0 is left out. */
  readonly views: readonly (SavedDefinition & { readonly epoch?: number })[];
  /** Left out if there are no schemas or templates, and nothing has evolved. */
  readonly schemas?: SavedSchemas;
  /** Left out if there are none. */
  readonly policies?: readonly SavedPolicy[];
  /** Left out if there are none. */
  readonly descriptions?: readonly DescriptionRow[];
  /** Left out if there are none. */
  readonly publications?: readonly { name: string; epoch: number; target: SavedSource; project?: string }[];
  /** The catalog's history. Earlier releases stored none. */
  readonly past?: readonly (readonly [key: string, remembered: HistoryEntry])[];
  /** The catalog's projects, in the order of their names. Left out if there are none. */
  readonly projects?: readonly (readonly [project: string, names: [name: string, isDeclared: boolean][]])[];
}

export interface SavedPolicy {
  readonly table: string;
  readonly critical: SavedQuery | null;
  readonly backlog: number | null;
  readonly every: string | null;
  readonly project?: string;
}

export interface SavedSource {
  readonly path: string;
  readonly env?: true;
  readonly folder: string;
  readonly options: SourceOptions;
  /** Lets a file be found after it has moved together with the warehouse. Earlier releases did not store it. */
  readonly way?: Way;
}

/** Where a source is, as seen from the warehouse's folder. */
export interface Way {
  readonly folder: string;
  readonly path: string;
  /** The way starts from the warehouse's folder as its path names it, without following symbolic links. */
  readonly isThroughLink?: true;
}

export interface SavedTable {
  readonly id: number;
  readonly name: string;
  readonly columns: readonly {
    id: number;
    name: string;
    type: SavedType;
    inferred: boolean;
    whyText?: string;
    formerNames?: readonly string[];
  }[];
  /** Positions among the columns, from 0, as in `references`. */
  readonly key: readonly number[];
  readonly references: readonly { columns: readonly number[]; table: string }[];
  readonly source: SavedSource | null;
  readonly children?: readonly string[];
  readonly remote?: true;
  readonly infers?: TableSchema['infers'];
  readonly history?: TableSchema['history'];
}

/** What the top-level names in a definition stood for when it was declared. */
export interface SavedCaptures {
  /** Positions among the catalog's `lets`, from 0. */
  readonly lets: readonly number[];
  readonly values: readonly { name: string; type: SavedType; value: SavedValue }[];
  /** Tables, views, schemas and `system`. */
  readonly relations: readonly string[];
  readonly library: readonly string[];
}

export interface SavedText {
  readonly text: string;
  readonly file: string;
  readonly line: number;
}

/** The text is the whole statement, without its `;`. */
export type SavedDefinition = SavedText & SavedCaptures;

/** The text is an expression. */
export type SavedQuery = SavedText & SavedCaptures;

/** The fields mean what those of a `Step` do. `written` is only for messages. */
export interface SavedStep {
  readonly written: SavedText;
  readonly verb: Verb;
  readonly table: string;
  readonly attribute: string | null;
  readonly query: SavedQuery | null;
  readonly epoch: number;
  readonly newName?: string;
  readonly type?: SavedType;
  readonly columns?: readonly { name: string; type: SavedType; key: boolean; since?: number }[];
  readonly place?: number;
  readonly keyPosition?: number;
  readonly keyless?: boolean;
  readonly children?: readonly string[];
  readonly since?: number;
  readonly absorbed?: boolean;
  readonly unchecked?: boolean;
  readonly lost?: true;
}

export type SavedSchema = { readonly name: string; readonly written: SavedText } & (
  | { readonly kind: 'base'; readonly source: SavedSource | null; readonly remote?: true }
  | {
      readonly kind: 'union';
      readonly members: readonly string[];
      readonly materialized: boolean;
      readonly materializedBy?: string;
    }
  | {
      readonly kind: 'pathway';
      readonly pathway: string;
      readonly from: string;
      readonly steps: readonly SavedStep[];
      readonly materialized: boolean;
      readonly materializedBy?: string;
    }
);

export interface SavedSchemas {
  readonly definitions: readonly SavedSchema[];
  readonly templates: readonly { name: string; parameters: readonly string[]; body: SavedText }[];
  readonly evolutions: readonly {
    schema: string;
    epoch: number;
    reverse: readonly SavedStep[];
    appended?: readonly SavedStep[];
    movesSource?: true;
  }[];
  readonly epoch: number;
}

export function unreadable(error: Error): Failure {
  if (error instanceof Failure && error.code === 'unreadable-catalog') return error;
  const place = error instanceof Rejection && locate(error.diagnostics[0]);
  const cause = place ? `${place.file}:${place.line}: ${place.message}` : error.message;
  return new Failure('unreadable-catalog', `the stored declarations cannot be read: ${cause}`);
}

export function saveText(span: Span, text = textOf(span)): SavedText {
  return { text, file: span.file.name, line: positionAt(span.file, span.start).line };
}

export function saveCaptures(globals: Globals, positionOf: (used: LetDefinition) => number): SavedCaptures {
  return {
    lets: byName(globals.lets.keys()).map(positionOf),
    values: byName(
      [...globals.values].map(([name, { type, value }]) => ({ name, type: saveType(type), value: saveValue(value) })),
    ),
    relations: [...globals.relations.keys()].sort(),
    library: [...globals.library].sort(),
  };
}

export function saveTable(table: TableSchema, relocate: Relocate): SavedTable {
  const { id, name, columns, key, references, source, children, remote, infers, history } = table;
  return {
    id,
    name,
    columns: columns.map(({ id, name, type, inferred, whyText, formerNames }) => ({
      id,
      name,
      type: saveType(type),
      inferred: !!inferred,
      whyText,
      formerNames,
    })),
    key,
    references: references.map(({ columns, table }) => ({ columns, table })),
    source: saveSource(source, relocate),
    children,
    remote,
    infers,
    history,
  };
}

export function saveSource(source: Source | null, relocate: Relocate): SavedSource | null {
  if (!source) return null;
  const options = Object.fromEntries(Object.entries(source.options).sort(([a], [b]) => (a < b ? -1 : 1)));
  return relocate({ path: source.path, env: source.env, folder: source.folder, options });
}

export function restoreTable(saved: SavedTable, relocate: Relocate): TableSchema {
  const { columns, source } = saved;
  return {
    ...saved,
    columns: columns.map(({ id, name, type, inferred, whyText, formerNames }) => ({
      id,
      name,
      type: restoreType(type),
      ...(inferred && { inferred }),
      ...(whyText && { whyText }),
      ...(formerNames && { formerNames }),
    })),
    source: source && relocate(source),
  };
}
