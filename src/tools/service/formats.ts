import { list, type Type } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import { Refused } from '../explorer/refused.ts';
import { csvPieces } from '../output/formats/csv.ts';
import { jsonPieces } from '../output/printer.ts';

/** One page of a view. */
export interface Answer {
  readonly commit: number;
  readonly element: Type;
  readonly rows: readonly Value[];
  /** The address of the next page. */
  readonly next: string | null;
}

interface Format {
  readonly mediaType: string;
  readonly parameters: string;
  write(answer: Answer): Promise<Iterable<string> | Uint8Array>;
}

/** In the order of preference. */
const FORMATS: Record<string, Format> = {
  json: {
    mediaType: 'application/json',
    parameters: '; charset=utf-8',
    write: async (answer) => json(answer),
  },
  csv: {
    mediaType: 'text/csv',
    parameters: '; charset=utf-8; header=present',
    write: async ({ rows, element }) => csvPieces(rows, list(element)),
  },
  arrow: {
    mediaType: 'application/vnd.apache.arrow.stream',
    parameters: '',
    write: async ({ rows, element }) => (await import('../../io/arrow/write.ts')).toArrow(list(element), rows),
  },
};

/** The parameter `format` decides, and without it the header `Accept`. */
export function formatFor(name: string | undefined, accept: string | undefined): Format {
  if (name !== undefined) {
    if (Object.hasOwn(FORMATS, name)) return FORMATS[name];
    throw new Refused(400, `\`format\` must be one of ${Object.keys(FORMATS).join(', ')}`);
  }
  const formats = Object.values(FORMATS);
  const [best] = formats
    .map((format) => ({ format, ...acceptance(format.mediaType, accept?.trim() || '*/*') }))
    .sort((a, b) => b.quality - a.quality || a.vagueness - b.vagueness);
  if (best.quality > 0) return best.format;
  const hint = `accept one of ${formats.map(({ mediaType }) => mediaType).join(', ')}`;
  throw new Refused(406, 'a view comes in none of the accepted formats', { hint });
}

/** Of the ranges that cover a media type, the most specific one gives its quality. */
function acceptance(mediaType: string, accept: string): { quality: number; vagueness: number } {
  const ranges = accept.split(',').map((range) => range.split(';').map((part) => part.trim().toLowerCase()));
  for (const [vagueness, covering] of [mediaType, `${mediaType.split('/')[0]}/*`, '*/*'].entries()) {
    const range = ranges.find(([name]) => name === covering);
    if (range) return { quality: Number(range.find((part) => part.startsWith('q='))?.slice(2) ?? 1) || 0, vagueness };
  }
  return { quality: 0, vagueness: 0 };
}

function* json({ commit, rows, element, next }: Answer): Iterable<string> {
  yield `{"commit":${commit},"rows":`;
  yield* jsonPieces(rows, list(element));
  yield `,"next":${JSON.stringify(next)}}\n`;
}
