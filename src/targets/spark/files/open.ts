// Makes a source's files a temporary view, whose values are as the files have them.

import { createHash } from 'node:crypto';
import type { Source, SourceOptions } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { orNull } from '../../../io/errors.ts';
import { showText } from '../../../io/messages.ts';
import { SparkError, unsupported } from '../errors.ts';
import type { Connection, Row } from '../hive.ts';
import { literal, quoted } from '../session.ts';
import type { Records } from './excerpts.ts';
import { refuseLinks } from './globs.ts';
import { hiddenAt, isInHiddenFolder } from './hidden.ts';
import { type Location, locationOf } from './location.ts';
import { cellTest, jsonTest, lineTest } from './misreadings.ts';

export interface FileColumn {
  readonly name: string;
  /** Spark's name for the type that the file gives it. Null in delimited text, which has none. */
  readonly stored: string | null;
}

export interface Opened extends Location {
  /** Gives a `from` item. That may take a pass over the files. */
  rows(): Promise<string>;
  readonly columns: readonly FileColumn[];
  /** It changes with the files' names, sizes and times. */
  readonly fingerprint: string;
  readonly files: readonly string[];
  readonly bytes: number;
  records?(): Promise<Records>;
}

type Contents = Pick<Opened, 'rows' | 'columns' | 'records'>;
type Options = Record<string, string | undefined>;

const LINES_SEEN = 200;
const SEPARATORS = [',', ';', '\t', '|'];
/** Spark tells an empty cell from `""` only if its `nullValue` is some other text than the empty one. */
const NO_VALUE = '\u0001iql null\u0001';

export class Opener {
  private views = 0;
  /** A run sees each source's files as they were when it first looked, until a `refresh`. */
  private readonly opened = new Map<string, Opened>();

  constructor(private readonly connection: Connection) {}

  async open(source: Source, anew = false): Promise<Opened> {
    const key = JSON.stringify(source);
    const location = locationOf(source);
    const known = this.opened.get(key);
    if (known && !anew) return known;
    const files = await this.files(location);
    const isPacked = files.some(([name]) => /\.gz$/i.test(name ?? ''));
    const names = files.map(([name]) => name as string);
    await refuseLinks(source, names);
    const opened = {
      ...location,
      files: names,
      bytes: files.reduce((sum, [, length]) => sum + Number(length), 0),
      fingerprint: fingerprintOf(files),
      ...(await this.contents(location, source, isPacked)),
    };
    this.opened.set(key, opened);
    return opened;
  }

  /** As an `Opened` has it, from a mere listing. */
  async fingerprint(source: Source): Promise<string> {
    return fingerprintOf(await this.files(locationOf(source)));
  }

  private async files({ path }: Location): Promise<Row[]> {
    for (const hidden of hiddenAt(path)) {
      if (await this.listing(hidden))
        throw new Failure(
          'hidden-file',
          `${showText(path)} takes in a file whose name begins with ${/\/\.[^/]*$/.test(hidden) ? '.' : '_'}, which Spark would leave out`,
          "rename the file, or write a glob that does not match it, such as '[!_]*.csv'",
        );
    }
    const view = await this.listing(path);
    const files = view ? await this.connection.rows(`select path, length, modificationTime from ${view}`) : [];
    if (files.length === 0)
      throw new Failure('missing-file', `the cluster finds no file with data at ${showText(path)}`);
    const [stray] = files.find(([file]) => isInHiddenFolder(file as string, path)) ?? [];
    if (stray)
      throw new Failure(
        'hidden-file',
        `Spark would read ${showText(stray)}, which is in a hidden folder`,
        "write a glob that does not match the folder, such as '[!.]*/*.csv'",
      );
    return files;
  }

  /** Makes a view that lists the files at `path`, or gives null if there are none. */
  private listing(path: string): Promise<string | null> {
    return this.view('binaryFile', { path }).catch((error) => {
      if (error instanceof SparkError && error.condition === 'PATH_NOT_FOUND') return null;
      throw error;
    });
  }

  private async contents({ path, format }: Location, { options }: Source, isPacked: boolean): Promise<Contents> {
    if (format === 'parquet') {
      const view = await this.view('parquet', { path, mergeSchema: 'true' });
      return { columns: await this.columnsOf(view), rows: async () => view };
    }
    const start = await this.firstLines(await this.view('text', { path }));
    if (format === 'json' || format === 'jsonl') return this.json(path, start, isPacked);
    const separator = options.separator ?? (format === 'tsv' ? '\t' : commonestSeparator(start.split('\n')[0]));
    return this.delimited(path, separator, options);
  }

  private async json(path: string, start: string, isPacked: boolean): Promise<Contents> {
    const settings = { path, mode: 'FAILFAST', multiLine: String(start.trimStart().startsWith('[')) };
    // Spark gives the fields in the order of their names.
    const placeOf = ({ name }: FileColumn) => `${start}${JSON.stringify(name)}`.indexOf(JSON.stringify(name));
    const found = await this.columnsOf(await this.view('json', settings));
    const columns = found.toSorted((a, b) => placeOf(a) - placeOf(b));
    // Read as text, a number keeps all its digits. In a compressed array only a `variant` keeps them.
    const type = isPacked && settings.multiLine === 'true' ? 'variant' : 'string';
    const schema = `(${columns.map(({ name }) => `${quoted(name)} ${type}`).join(', ')})`;
    const view = await this.view('json', settings, schema);
    const checked = async () => {
      await this.connection.rows(jsonTest(await this.view('text', { path }), settings.multiLine === 'true'));
      return view;
    };
    let rows: Promise<string> | undefined;
    return { columns, rows: () => (rows ??= checked()) };
  }

  private async delimited(path: string, separator: string, options: SourceOptions): Promise<Contents> {
    const header = options.header !== false;
    const encoding = options.encoding && charsetOf(options.encoding);
    const settings = {
      path,
      sep: separator,
      encoding,
      header: String(header),
      enforceSchema: String(!header),
      mode: 'FAILFAST',
      multiLine: 'true',
      escape: '"',
      nullValue: NO_VALUE,
      unescapedQuoteHandling: 'RAISE_ERROR',
    };
    const view = await this.view('csv', settings);
    const names = (await this.columnsOf(view)).map(({ name }) => name);
    const cells = names.map(quoted).join(', ');
    const checked = async () => {
      if (names.length === 0) return view;
      const lines = await this.view('text', { path, lineSep: '\n', encoding });
      const test = lineTest(lines, separator, names.length, !!encoding?.startsWith('utf-16'));
      const [isCrlf, hasCr] = (await this.connection.rows(test))[0].map((truth) => truth === 'true');
      // Where Spark finds the line ending itself, it puts `\n` for it in quoted cells too.
      const parsed = isCrlf ? await this.view('csv', { ...settings, lineSep: '\r\n' }) : view;
      const tests = `${cellTest(names, isCrlf || !hasCr, header)} and coalesce(${cells}, null) is not null`;
      return `(select * from ${parsed} as cells(${cells}) where ${tests})`;
    };
    let rows: Promise<string> | undefined;
    const records = async () => {
      // With `recursiveFileLookup`, Spark adds no columns for partition folders.
      const whole = await this.view('csv', {
        ...settings,
        header: 'false',
        enforceSchema: 'true',
        recursiveFileLookup: 'true',
      });
      return { view: whole, width: (await this.columnsOf(whole)).length, separator };
    };
    return { columns: names.map((name) => ({ name, stored: null })), rows: () => (rows ??= checked()), records };
  }

  private async firstLines(view: string): Promise<string> {
    const rows = await this.connection.rows(
      `select left(value, 10000) from ${view} where trim(value) <> '' limit ${LINES_SEEN}`,
    );
    return rows.join('\n');
  }

  private async columnsOf(view: string): Promise<FileColumn[]> {
    const rows = await this.connection.rows(`describe query select * from ${view}`);
    return rows.map(([name, stored]) => ({ name: name as string, stored }));
  }

  private async view(reader: string, options: Options, schema = ''): Promise<string> {
    const view = `iql_file_${++this.views}`;
    const settings = Object.entries(options).flatMap(([name, value]) => (value ? [`${name} ${literal(value)}`] : []));
    await this.connection.run(
      `create temporary view ${view} ${schema} using ${reader} options (${settings.join(', ')})`,
    );
    return view;
  }
}

function fingerprintOf(files: readonly Row[]): string {
  return createHash('sha256').update(files.map(String).sort().join('\n')).digest('hex');
}

/** iql names encodings as the web does, where `latin1` is Windows-1252. */
function charsetOf(label: string): string {
  const decoder = orNull(() => new TextDecoder(label));
  if (!decoder) throw unsupported(`the encoding ${showText(label)}`);
  return decoder.encoding;
}

function commonestSeparator(line: string): string {
  const bare = line.replace(/"[^"]*"/g, '');
  return SEPARATORS.toSorted((a, b) => bare.split(b).length - bare.split(a).length)[0];
}
