// Files of a grid's rows. Each is written whole before its download starts, so that a value which the format cannot hold
// is refused on the page, and never ends as half a file.
import { randomUUID } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { pipeline } from 'node:stream/promises';
import { mapped } from '../../core/values/sorting.ts';
import { asSpreadsheetText } from '../../io/formulas.ts';
import { type Exported, type Writer, writeText } from '../../io/writers/writer.ts';
import { DOWNLOAD_SECONDS, MAX_DOWNLOADS } from './limits.ts';
import { Refused } from './refused.ts';
import type { Download, DownloadFormat } from './rows/calls.ts';

export const DOWNLOADS = '/download/';
const LONGEST_NAME = 60;

const FORMATS: Record<DownloadFormat, { type: string; load(): Promise<Writer> }> = {
  csv: { type: 'text/csv; charset=utf-8', load: async () => writeCsv },
  xlsx: {
    type: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
    load: async () => (await import('../../io/writers/xlsx/workbook.ts')).write,
  },
  parquet: {
    type: 'application/vnd.apache.parquet',
    load: async () => (await import('../../io/writers/parquet.ts')).writeParquet,
  },
};

/** Unlike an export, it is meant for a spreadsheet, and so does not refuse the rows that iql's reader would skip. */
const writeCsv: Writer = async (exported, destination) => {
  const { DelimitedLines } = await import('../../io/writers/delimited-lines.ts');
  const { refusingBrokenText } = await import('../../io/writers/cells.ts');
  const { columns, rows } = refusingBrokenText(exported, destination.name);
  const lines = new DelimitedLines(columns, { formulas: 'keep' });
  const guarded = mapped(rows, (row) => row.map((cell) => (typeof cell === 'string' ? asSpreadsheetText(cell) : cell)));
  function* all() {
    yield lines.line(columns.map(({ name }) => asSpreadsheetText(name)));
    for (const row of guarded) yield lines.line(lines.texts(row));
  }
  await writeText(all(), destination);
};

interface Ready {
  /** The file has no name any more, so it goes with this handle, or with the process. */
  readonly handle: FileHandle;
  readonly name: string;
  readonly type: string;
  readonly expiry: NodeJS.Timeout;
}

export class Downloads {
  private readonly ready = new Map<string, Ready>();
  private writing = 0;

  async prepare(exported: Exported, title: string, format: DownloadFormat): Promise<Download> {
    if (this.writing + this.ready.size >= MAX_DOWNLOADS)
      throw new Refused(503, `at most ${MAX_DOWNLOADS} downloads may wait at once`, { hint: 'try again in a minute' });
    const name = `${fileNameOf(title)}.${format}`;
    this.writing++;
    const handle = await written(exported, name, format).finally(() => this.writing--);
    const address = DOWNLOADS + randomUUID();
    const expiry = setTimeout(() => this.take(address).handle.close(), 1000 * DOWNLOAD_SECONDS).unref();
    this.ready.set(address, { handle, name, type: FORMATS[format].type, expiry });
    return { address, rows: exported.rows.length };
  }

  async send(address: string, response: ServerResponse): Promise<void> {
    const { handle, name, type } = this.take(address);
    try {
      response.writeHead(200, {
        'Content-Type': type,
        'Content-Length': (await handle.stat()).size,
        'Content-Disposition': `attachment; filename="${name.replace(/[^ -~]/gu, '_')}"; filename*=UTF-8''${encodeURIComponent(name)}`,
      });
      await pipeline(handle.createReadStream(), response);
    } finally {
      await handle.close();
    }
  }

  private take(address: string): Ready {
    const file = this.ready.get(address);
    if (!file) throw new Refused(410, 'this download is no longer kept', { hint: 'start it again from the page' });
    this.ready.delete(address);
    clearTimeout(file.expiry);
    return file;
  }
}

async function written(exported: Exported, name: string, format: DownloadFormat): Promise<FileHandle> {
  const write = await FORMATS[format].load();
  const folder = new (await import('../../io/writers/draft-folder.ts')).DraftFolder(tmpdir());
  try {
    const draft = folder.next();
    await write(exported, { name, written: draft, draft, gzip: false, options: {} });
    return await open(draft);
  } finally {
    folder.remove();
  }
}

/** Only letters, digits, `_`, `-` and inner dots stay, so the name means nothing to a header, a path or a shell. */
export function fileNameOf(title: string): string {
  const plain = [...title.replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, '_')].slice(0, LONGEST_NAME).join('');
  const name = plain.replace(/^[-._]+|[._]+$/g, '') || 'rows';
  // Windows keeps these names for devices, whatever follows a dot.
  return /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(name) ? `_${name}` : name;
}
