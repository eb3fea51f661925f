// A file that lacks an earlier file's column and brings a new one may have renamed it. Read as two columns, each would be
// null in a part of the rows without a word, so the declaration must say that they are two.

import { looseName } from '../../core/diagnostics/suggest.ts';
import { nullable, STRING, showName, showType } from '../../core/typed/type.ts';
import { same } from '../../core/values/value.ts';
import type { DataFile } from '../files.ts';
import { failureAt, showCode, showText } from '../messages.ts';
import { MOST_UNDECLARED } from './census.ts';
import type { SourceColumn } from './format.ts';
import type { PathColumns } from './path-columns.ts';

interface Names {
  readonly line: number;
  readonly all: readonly string[];
  /** For a file whose rows differ in their fields: those that every row has. */
  readonly constant?: readonly string[];
}

interface Suspicion {
  readonly file: DataFile;
  readonly line: number;
  readonly lost: readonly string[];
  readonly gained: readonly string[];
}

export class Renames {
  private readonly files = new Map<DataFile, Names>();

  /** Files count in the order in which they are first noted. */
  note(file: DataFile, line: number, all: readonly string[], constant?: readonly string[]): void {
    this.files.set(file, { line, all, constant });
  }

  namesIn(file: DataFile): unknown {
    const names = this.files.get(file);
    return [names?.all, names?.constant];
  }

  /** Call it when all files are noted. Of the table's `columns`, only the inferred ones are suspected. */
  refuse(columns: readonly SourceColumn[], paths: PathColumns): void {
    const byName = new Map(columns.map((column) => [looseName(column.name), column]));
    const columnOf = (name: string) => byName.get(looseName(name));
    if (!columns.some(({ inferred }) => inferred)) return;
    const suspicions = [
      ...this.suspicions((name) => !paths.has(name) && (columnOf(name)?.inferred ?? !columnOf(name))),
    ];
    const concerning = suspicions.filter(({ lost, gained }) => [...lost, ...gained].some(columnOf));
    if (concerning.length === 0) return;
    const [{ file, line, lost, gained }] = concerning;
    const names = new Set(concerning.flatMap((it) => [...it.lost, ...it.gained]));
    const entries = Array.from(names, (name) => {
      const type = columnOf(name)?.type;
      return `${showName(name)}: ${showType(nullable(!type || type.kind === 'never' ? STRING : type))}`;
    });
    throw failureAt(
      file.name,
      line,
      'renamed-column',
      `this file lacks the column ${showText(lost[0])} of earlier files and brings ${showText(gained[0])}, which may be the same under a new name`,
      `declare both, as in ${showCode(`(${entries.join(', ')}, ...)`)}; if they are the same, a view can join them with \`??\``,
    );
  }

  private *suspicions(counts: (name: string) => boolean): Iterable<Suspicion> {
    const met = new Set<string>();
    /** By their loose names, those that a file would be expected to have. */
    let expected = new Map<string, string>();
    let previous: Names | undefined;
    for (const [file, names] of this.files) {
      const { line, all, constant } = names;
      if (previous && same([all, constant ?? []], [previous.all, previous.constant ?? []])) continue;
      const own = new Map(all.filter(counts).map((name) => [looseName(name), name]));
      const lost = [...expected].flatMap(([key, name]) => (own.has(key) ? [] : name));
      const gained = [...own].flatMap(([key, name]) => (met.has(key) ? [] : name));
      if (lost.length > 0 && gained.length > 0) yield { file, line, lost, gained };
      for (const key of own.keys()) met.add(key);
      const keys = new Set(constant?.map(looseName));
      expected = new Map(
        constant ? [...(previous ? expected : own)].filter(([key]) => keys.has(key)) : [...own, ...expected],
      );
      previous = names;
    }
  }
}

/** The fields of one file's rows. Only one that every row has had so far is missed in a later file. */
export class FieldNames {
  private readonly all = new Set<string>();
  private constant: readonly string[] | undefined;
  private last: readonly string[] | undefined;
  private line = 0;

  add(names: readonly string[], line: number): void {
    if (names === this.last) return;
    this.last = names;
    this.line ||= line;
    this.constant = this.constant?.filter((name) => names.includes(name)) ?? names;
    for (const name of names) if (this.all.size < MOST_UNDECLARED) this.all.add(name);
  }

  knowledge(): unknown {
    return [[...this.all], this.constant];
  }

  noteIn(renames: Renames, file: DataFile): void {
    if (this.constant) renames.note(file, this.line, [...this.all], this.constant);
  }
}
