import { length, widthAt } from './text.ts';

/** A stretch of a pattern without `%`: literal texts, with one `_` between each two. */
type Segment = readonly string[];

interface Pattern {
  readonly source: string;
  readonly segments: readonly Segment[];
  /** How many code points the last segment matches. */
  readonly tailLength: number;
}

const MAX_REMEMBERED_PATTERNS = 256;
const remembered = new Map<string, Pattern>();
let latest: Pattern | undefined;

function compiled(source: string): Pattern {
  if (latest?.source === source) return latest;
  let pattern = remembered.get(source);
  if (!pattern) {
    pattern = {
      source,
      segments: source.split('%').map((segment) => segment.split('_')),
      tailLength: length(source.slice(source.lastIndexOf('%') + 1)),
    };
    if (remembered.size === MAX_REMEMBERED_PATTERNS) remembered.clear();
    remembered.set(source, pattern);
  }
  latest = pattern;
  return pattern;
}

/** Where a match that begins at `offset` ends, or -1. */
function matchAt(segment: Segment, text: string, offset: number): number {
  for (let i = 0; i < segment.length; i++) {
    if (i > 0) offset += widthAt(text, offset);
    if (offset > text.length || (segment[i] !== '' && !text.startsWith(segment[i], offset))) return -1;
    offset += segment[i].length;
  }
  return offset;
}

/** Where the first match from `offset` on ends, or -1. */
function matchFrom(segment: Segment, text: string, offset: number): number {
  while (offset <= text.length) {
    const start = text.indexOf(segment[0], offset);
    if (start < 0) break;
    if (segment.length === 1) return start + segment[0].length;
    const end = matchAt(segment, text, start);
    if (end >= 0) return end;
    offset = start + widthAt(text, start);
  }
  return -1;
}

/** String, String → Bool. The earliest match of a segment leaves most for the next, so no choice is ever undone. */
export function like(source: string, text: string): boolean {
  const { segments, tailLength } = compiled(source);
  const last = segments.length - 1;
  let offset = matchAt(segments[0], text, 0);
  if (last === 0) return offset === text.length;
  for (let i = 1; i < last && offset >= 0; i++) offset = matchFrom(segments[i], text, offset);
  if (offset < 0) return false;
  let tailStart = text.length;
  for (let i = 0; i < tailLength; i++) tailStart -= widthAt(text, tailStart - 1);
  return tailStart >= offset && matchAt(segments[last], text, tailStart) >= 0;
}
