// The elements of one tag, and the grid that shows them with a row for each element.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import type { DataFile } from '../../files.ts';
import type { SourceColumn } from '../format.ts';
import type { Cell, Grid, Row } from '../grid/grid.ts';
import { fixedHeading } from '../headers.ts';

const BATCH_ELEMENTS = 1000;
const BATCH_CHARACTERS = 2 ** 20;

/** `values` alternates between the position of an attribute's name and its text. The root's parent is 0. */
export type Element = readonly [line: number, node: number, parent: number, text: string, values: (number | string)[]];

/** The elements of one tag. They are packed outside the heap, so that one parse can serve the tables of all tags. */
export class Elements {
  /** The position of each name, in order of first appearance. */
  readonly attributes = new Map<string, number>();
  readonly children = new Set<string>();
  hasText = false;
  /** The document has a DTD in another file, which may give attributes their defaults. */
  hasOuterDtd = false;
  /** The fewest attributes that an element has. */
  private fewest = Infinity;
  private readonly packed: Buffer[] = [];
  private recent: Element[] = [];
  private characters = 0;

  add(element: Element): void {
    this.fewest = Math.min(this.fewest, element[4].length / 2);
    this.hasText ||= element[3] !== '';
    this.characters += element[3].length;
    for (const value of element[4]) if (typeof value === 'string') this.characters += value.length;
    if (this.recent.push(element) < BATCH_ELEMENTS && this.characters < BATCH_CHARACTERS) return;
    this.packed.push(Buffer.from(JSON.stringify(this.recent)));
    this.recent = [];
    this.characters = 0;
  }

  get mayLackDefaults(): boolean {
    return this.hasOuterDtd && this.fewest < this.attributes.size;
  }

  *batches(): Iterable<readonly Element[]> {
    for (const batch of this.packed) yield JSON.parse(batch.toString());
    yield this.recent;
  }
}

/** By tag, in order of first appearance. */
export type XmlDocument = ReadonlyMap<string, Elements>;

export const PLACES = ['node', 'parent'];
const TEXT = 'PCData';

/**
 * `expected` are the columns of a table that is being read. A document shows only the attributes and children that it
 * happens to use, so these keep their names, and are null where it has none.
 */
export function gridOf(file: DataFile, elements: Elements, expected: readonly SourceColumn[] = []): Grid {
  const wanted = new Set(expected.map(({ name }) => name));
  const isMarked = (name: string) =>
    [...PLACES, TEXT].includes(name) || wanted.has(`@${name}`) || (elements.children.has(name) && !wanted.has(name));
  const attributes = Array.from(elements.attributes.keys(), (name) => (isMarked(name) ? `@${name}` : name));
  const names = [...PLACES, ...attributes, ...(elements.hasText ? [TEXT] : [])];
  const [exact, loose] = [new Set(names), new Set(names.filter((name) => !wanted.has(name)).map(looseName))];
  const absent = expected.filter(({ name, inferred }) => !exact.has(name) && (inferred || !loose.has(looseName(name))));
  return {
    ...fixedHeading(file.name, [...names, ...absent.map(({ name }) => name)]),
    present: names,
    isDatabase: true,
    isAllText: true,
    rows: () => rowsOf(elements),
  };
}

function* rowsOf(elements: Elements): Iterable<Row[]> {
  const place = (node: number): Cell | undefined => (node ? { kind: 'value', text: String(node) } : undefined);
  for (const batch of elements.batches()) {
    yield batch.map(([line, node, parent, text, values]) => {
      const cells = [place(node), place(parent)];
      for (let i = 0; i < values.length; i += 2) {
        cells[PLACES.length + (values[i] as number)] = { kind: 'text', text: values[i + 1] as string };
      }
      if (text !== '') cells[PLACES.length + elements.attributes.size] = { kind: 'text', text };
      return { line, cells };
    });
  }
}
