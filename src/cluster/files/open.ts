// Makes a source's files a temporary view, whose values are as the files have them.

import { createHash } from 'node:crypto';
import type { Source } from '../../core/schema.ts';
import { Failure } from '../../runtime/failure.ts';
import { showText } from '../../sources/messages.ts';
import type { Connection, Row } from '../hive.ts';
import { literal, quoted } from '../session.ts';
import { SparkError } from '../spark-error.ts';
import { unsupported } from '../unsupported.ts';
import { type Location, locationOf } from './location.ts';
import { cellTest, lineTest } from './misreadings.ts';

export interface FileColumn {
  readonly name: string;
  /** Spark's name for the type that the file gives it. Null in delimited text, which has none. */
  readonly stored: string | null;
}

export interface Opened extends Location {
  /** A `from` item. */
  readonly view: string;
  readonly columns: readonly FileColumn[];
  /** It changes with the files' names, sizes and times. */
  readonly fingerprint: string;
}

type Options = Record<string, string | undefined>;

const LINES_SEEN = 200;
const SEPARATORS = [',', ';', '\t', '|'];
/** With any other text than the empty one for null, Spark tells an empty cell from `""`. */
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
    const opened = {
      ...location,
      fingerprint: createHash('sha256').update(files.map(String).sort().join('\n')).digest('hex'),
      ...(await this.columns(location, source, isPacked)),
    };
    this.opened.set(key, opened);
    return opened;
  }

  private async files({ path }: Location): Promise<Row[]> {
    const missing = new Failure('missing-file', `the cluster finds no file with data at ${showText(path)}`);
    const view = await this.view('binaryFile', { path }).catch((error) => {
      throw error instanceof SparkError && error.condition === 'PATH_NOT_FOUND' ? missing : error;
    });
    const files = await this.connection.rows(`select path, length, modificationTime from ${view}`);
    if (files.length === 0) throw missing;
    return files;
  }

  private async columns(
    { path, format }: Location,
    { options }: Source,
    isPacked: boolean,
  ): Promise<Pick<Opened, 'view' | 'columns'>> {
    if (format === 'parquet') return this.described(await this.view('parquet', { path, mergeSchema: 'true' }));
    const lines = await this.view('text', { path });
    const start = await this.firstLines(lines);
    if (format === 'json' || format === 'jsonl') {
      const settings = { path, mode: 'FAILFAST', multiLine: String(start.trimStart().startsWith('[')) };
      // Spark gives the fields in the order of their names.
      const placeOf = ({ name }: FileColumn) => `${start}${JSON.stringify(name)}`.indexOf(JSON.stringify(name));
      const found = await this.described(await this.view('json', settings));
      const columns = found.columns.toSorted((a, b) => placeOf(a) - placeOf(b));
      // As text a number keeps all its digits, but not in a compressed array.
      const type = isPacked && settings.multiLine === 'true' ? 'variant' : 'string';
      const schema = `(${columns.map(({ name }) => `${quoted(name)} ${type}`).join(', ')})`;
      return { columns, view: await this.view('json', settings, schema) };
    }
    const header = options.header ?? true;
    const separator = options.separator ?? (format === 'tsv' ? '\t' : commonestSeparator(start.split('\n')[0]));
    const encoding = options.encoding && charsetOf(options.encoding);
    const view = await this.view('csv', {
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
    });
    const columns = (await this.described(view)).columns.map(({ name }) => ({ name, stored: null }));
    const isFilled = `coalesce(${columns.map(({ name }) => quoted(name)).join(', ')}, null) is not null`;
    if (columns.length === 0) return { columns, view };
    const tests = [cellTest(columns.map(({ name }) => name)), isFilled];
    // As text, lines are read as UTF-8.
    if (!encoding?.startsWith('utf-16')) tests.push(lineTest(lines, separator, columns.length));
    return { columns, view: `(select * from ${view} where ${tests.join(' and ')})` };
  }

  private async firstLines(view: string): Promise<string> {
    const rows = await this.connection.rows(
      `select left(value, 10000) from ${view} where trim(value) <> '' limit ${LINES_SEEN}`,
    );
    return rows.join('\n');
  }

  private async described(view: string): Promise<Pick<Opened, 'view' | 'columns'>> {
    const rows = await this.connection.rows(`describe query select * from ${view}`);
    return { view, columns: rows.map(([name, stored]) => ({ name: name as string, stored })) };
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

/** iql names encodings as the web does, where `latin1` is Windows-1252. */
function charsetOf(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw unsupported(`the encoding ${showText(label)}`);
  }
}

function commonestSeparator(line: string): string {
  const bare = line.replace(/"[^"]*"/g, '');
  return SEPARATORS.toSorted((a, b) => bare.split(b).length - bare.split(a).length)[0];
}
