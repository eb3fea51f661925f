import type { Diagnostic, SourceFile } from '../../../core/diagnostics/diagnostic.ts';
import type { Source, TableSchema } from '../../../core/typed/schema.ts';
import type { Type } from '../../../core/typed/type.ts';
import type { Statement } from '../../syntax/ast.ts';
import type { parseScript } from '../../syntax/parse.ts';
import type { ProjectMark } from '../catalog/history.ts';
import type { ViewMemory } from '../view-memory.ts';
import type { Observations } from './observations.ts';

export interface ScriptFile extends SourceFile {
  /** The folder that its paths are relative to. */
  readonly folder: string;
  /** Equal for two paths to one file, which is included only once in a run; null for text that is in no file. */
  readonly identity: string | null;
  /** For a folder, which has no text of its own, its scripts in the order of their paths. */
  readonly members?: readonly ScriptFile[];
  /** For a folder that is a project, its name. */
  readonly project?: string;
  /** For a file that is run alone, looks for the folder of a project that it lies in. */
  readonly findProject?: () => string | null;
}

/** A parsed statement of a run, with its file and its place in the history. */
export interface ScriptStatement {
  readonly statement: Exclude<Statement, { kind: 'include' | 'once' }>;
  readonly file: ScriptFile;
  /** The syntax errors in it, and any just before it. */
  readonly mistakes: readonly Diagnostic[];
  /** It stands for a file that could not be included, so later unknown names are not reported. */
  readonly lacksNames?: boolean;
  /** Its key in the catalog's history. It is empty for a statement that is never remembered. */
  readonly key: string;
  /** The key of the `once` block that it stands in. */
  readonly once: string | null;
  /** The project in whose own files that block stands. */
  readonly owner?: ProjectMark;
  /** In a folder, the names that mean the library's functions here, although the folder declares them too. */
  readonly library?: readonly string[];
  /** Set on the empty statements that stand before a project's own, after its declarations, and at its end. */
  readonly project?: { readonly outline: ProjectOutline; readonly stage: 'start' | 'declared' | 'end' };
}

/** One of these cannot be declared as another without being dropped first. */
export type DeclaredKind = 'let' | 'view' | 'table' | 'schema' | 'union' | 'template' | `pathway ${string}`;

export interface ProjectOutline {
  readonly name: string;
  /** What the project declares each name as. */
  readonly kinds: ReadonlyMap<string, readonly DeclaredKind[]>;
  /** The views and `let`s that each run declares, which those of a `once` block are not. */
  readonly renewed: ReadonlySet<string>;
  /** Its `policy` and `materialize` statements. */
  readonly settings: readonly ScriptStatement[];
}

export interface NamedType {
  readonly name: string;
  readonly type: Type;
  /** If one cell made the column a String, that cell and what to do about it, as in `birds.csv:3 has 'about 4'`. */
  readonly whyText?: string;
}

export interface FoundTable {
  readonly name: string;
  /** What `readSource` reads its rows from. */
  readonly source: Source;
  readonly columns: readonly NamedType[];
  /** Positions among the columns, ascending. */
  readonly key: readonly number[];
  readonly references: readonly { readonly columns: readonly number[]; readonly table: string }[];
  /** For the table of an XML element, the tags of its children. */
  readonly children?: readonly string[];
  /** Why the warehouse could not begin to follow this table of a database. */
  readonly obstacle?: string;
  /** The columns that it could not follow, which are not among `columns`. */
  readonly leftOut?: readonly { readonly name: string; readonly reason: string }[];
}

export interface ComparisonRequest {
  readonly source: Source;
  /** All the declared tables that follow this source. */
  readonly tables: readonly TableSchema[];
  /** For each table, the names at the source that it has followed earlier. */
  readonly formerPlaces: readonly (readonly string[])[];
  /** The schemas that take their tables from it. */
  readonly schemas: readonly { readonly source: Source; readonly remote?: true }[];
}

/** What a database has now for a table that follows it. */
export interface Counterpart {
  readonly found: FoundTable | null;
  /** Why nothing is found, if the table has not simply gone. */
  readonly reason?: string;
  /** The columns whose names have gone, by those names, with their new ones. */
  readonly renamed: ReadonlyMap<string, string>;
  /** The other tables that now stand in its former places, by those places. */
  readonly successors?: ReadonlyMap<string, Counterpart>;
}

/** One counterpart for each table of the request, and the tables that are offered to each of its schemas. */
export interface CatalogComparison {
  readonly counterparts: readonly Counterpart[];
  readonly offered: readonly FoundTable[][];
}

/** What checking needs from the world outside. Its functions report what goes wrong with a `Failure`. */
export interface CheckHost {
  /** The tables of a schema that comes from a source: of an XML file, a SQLite file, a workbook, a folder or a database. */
  describeSchema(source: Source, isRemote?: boolean): Promise<FoundTable[]>;
  /** Compares a database's catalog with the tables that follow it. Without this, no migration is followed. */
  compareCatalog?(request: ComparisonRequest): Promise<CatalogComparison>;
  /** Whether the variable of an `env` source holds a PostgreSQL URL. It fails if the variable is not set. */
  isDatabase(source: Source): boolean;
  /** Whether this database is not to be asked about a table whose columns are all declared. */
  readonly trustsDeclarations?: (source: Source) => boolean;
  /** Whether the table's files were last read by an earlier release, which inferred types by other rules. */
  readonly isOutdated?: (table: TableSchema) => boolean;
  /** For a target without remote tables: each is checked as remote, but declared as a table that keeps its rows. */
  readonly keepsCopies?: true;
  /** A table from files can gain and lose columns in place. Otherwise it is replaced. */
  readonly altersTables?: true;
  include(path: string, folder: string): ScriptFile;
  /** Gives all the table's columns, the declared ones first. Extra properties of a column must be kept. */
  describeSource(source: Source, declared: readonly NamedType[], inferRest: boolean): Promise<NamedType[]>;
  /** Fails if the source's file is not there. Describing a log whose columns are declared does not look at it. */
  readonly findLog?: (source: Source) => Promise<unknown>;
  /** Takes the place of `parseScript`, so that an editor can keep what it has parsed. */
  readonly parse?: typeof parseScript;
  /** Chooses the statements that are to run. Without it, all are. */
  readonly select?: (script: readonly ScriptStatement[]) => readonly ScriptStatement[];
  /** The run is that with which a watch `starts`, or one after an `edit`. The script's writes are then remembered. */
  readonly watch?: 'starts' | 'edit';
  /** Filled in as the run is checked. */
  readonly observations?: Observations;
  /** Lets an editor skip unchanged views. The run must start from the empty catalog, and is only for diagnostics. */
  readonly memory?: ViewMemory;
  /** Awaited before each statement. It may throw to end the run. */
  readonly pause?: () => Promise<void>;
}
