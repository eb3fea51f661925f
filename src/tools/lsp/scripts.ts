// Scripts as an editor knows them: by URI, with places counted in lines and UTF-16 units.

import { realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Location, Position, Range } from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import type { SourceFile, Span } from '../../core/diagnostics/diagnostic.ts';
import { Failure } from '../../core/values/failure.ts';
import { orNull } from '../../io/errors.ts';
import type { ScriptFile } from '../../language/checker/script.ts';
import { EarlierViews } from '../../language/syntax/earlier-views.ts';
import { includedScript } from '../../warehouse/script-files.ts';
import { PROJECT_FILE } from '../../warehouse/script-folders.ts';

/** A longer script would hold the server for seconds at each keystroke. */
export const LONGEST_SCRIPT = 2 * 2 ** 20;
export const TOO_LONG = `a script of more than ${LONGEST_SCRIPT / 2 ** 20} MB is not checked in the editor`;

/** One version of a script. Every file that the server gives the checker is one, so every span leads to one. */
export class Script implements ScriptFile {
  /** Undefined for a document that is in no file. */
  readonly path: string | undefined;
  readonly name: string;
  private document?: TextDocument;

  private constructor(
    readonly uri: string,
    readonly text: string,
    readonly folder: string,
    readonly identity: string,
    readonly members?: readonly Script[],
    readonly project?: string,
    /** Why a folder's `iql.json`, or some of its scripts, could not be read. */
    readonly failures: readonly Failure[] = [],
    /** Shared by all versions of the script. */
    readonly earlier = new EarlierViews(),
  ) {
    this.path = pathOf(uri);
    this.name = this.path ?? uri;
  }

  /** Paths in a document that is in no file are relative to `folder`. */
  static inEditor(uri: string, text: string, folder: string): Script {
    const path = pathOf(uri);
    return path ? new Script(uri, text, dirname(path), identityOf(path)) : new Script(uri, text, folder, uri);
  }

  static onDisk(path: string): Script {
    const stats = orNull(() => statSync(path));
    // Reading a pipe may never end, and standard input is the editor's.
    if (stats && !stats.isFile())
      throw new Failure('unreadable-script', `cannot read ${path}: it is not a regular file`);
    if (stats && stats.size > LONGEST_SCRIPT) throw new Failure('limit', `cannot read ${path}: ${TOO_LONG}`);
    return Script.inEditor(pathToFileURL(path).href, includedScript(path, '').text, '');
  }

  /** What is wrong with a folder as a whole is shown in its `iql.json`. */
  static ofFolder(path: string, members: readonly Script[], project?: string, failures?: readonly Failure[]): Script {
    const uri = pathToFileURL(join(path, PROJECT_FILE)).href;
    return new Script(uri, '', path, identityOf(path), members, project, failures);
  }

  withText(text: string): Script {
    return new Script(this.uri, text, this.folder, this.identity, undefined, undefined, [], this.earlier);
  }

  positionAt(offset: number): Position {
    return this.lines().positionAt(offset);
  }

  offsetAt(position: Position): number {
    return this.lines().offsetAt(position);
  }

  private lines(): TextDocument {
    this.document ??= TextDocument.create(this.uri, 'iql', 0, this.text);
    return this.document;
  }
}

export function scriptOf({ file }: { file: SourceFile }): Script {
  return file as Script;
}

export function rangeOf(span: Span): Range {
  return { start: scriptOf(span).positionAt(span.start), end: scriptOf(span).positionAt(span.end) };
}

export function locationOf(span: Span): Location {
  return { uri: scriptOf(span).uri, range: rangeOf(span) };
}

export function pathOf(uri: string): string | undefined {
  return orNull(() => fileURLToPath(uri)) ?? undefined;
}

/** A file that has not been saved yet goes by its path. */
export function identityOf(path: string): string {
  return orNull(() => realpathSync(path)) ?? path;
}
