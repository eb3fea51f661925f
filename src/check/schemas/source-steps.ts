// What the steps of an evolution say about a schema's source.
import type { Source, TableSchema } from '../../core/schema.ts';
import { INT, nullable } from '../../core/type.ts';
import type { SchemaShape, Step } from './model.ts';

/** Where a table will be once the source has renamed it too: its sheet, tag or table, or else its file. */
export function renamedSource({ source }: TableSchema, from: string, to: string): Source | null {
  if (!source) return null;
  const { options, path } = source;
  if (options.table === from) return { ...source, options: { ...options, table: to } };
  if (options.sheet === from) return { ...source, options: { ...options, sheet: to } };
  const start = Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1;
  const isFileName = path.startsWith(`${from}.`, start) && !/[/\\]/.test(to);
  return isFileName ? { ...source, path: path.slice(0, start) + to + path.slice(start + from.length) } : source;
}

const ELEMENT_COLUMNS = [
  { name: 'node', type: INT, key: true },
  { name: 'parent', type: nullable(INT), key: false },
];

/** In a schema of XML elements, `extend <<e>>` brings an element, and `extend <<p,e>>` then nests it. */
export function onElements(shape: SchemaShape, steps: readonly Step[]): Step[] {
  const isXml = shape.size > 0 && shape.every(({ children }) => !!children);
  const brought = new Set<string>();
  return steps.map((step) => {
    const { verb, table, attribute, query, columns } = step;
    if (!isXml || verb !== 'extend' || query || columns) return step;
    if (attribute !== null) return brought.has(attribute) ? { ...step, children: [attribute] } : step;
    brought.add(table);
    const { type: _, ...untyped } = step;
    return { ...untyped, columns: ELEMENT_COLUMNS, children: [] };
  });
}
