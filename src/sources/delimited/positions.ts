import type { SourceColumn } from '../format.ts';
import { locateColumns } from '../headers.ts';
import { failureAt, showText } from '../messages.ts';
import type { Layout } from './layout.ts';

/** The cell that holds each column. */
export function positionsOf(
  { hasHeader, header }: Layout,
  columns: readonly Pick<SourceColumn, 'name' | 'inferred'>[],
): number[] {
  if (hasHeader) {
    return locateColumns(
      header,
      columns.map((column) => column.name),
    );
  }
  return columns.map(({ name, inferred }, index) => {
    const numbered = inferred && /^column(\d+)$/.exec(name);
    const position = numbered ? Number(numbered[1]) - 1 : index;
    if (position < header.names.length) return position;
    const message = `${showText(name)} is column ${position + 1}, but the first row ends after column ${header.names.length}`;
    throw failureAt(header.file, header.line, 'missing-column', message, 'see the options `separator` and `skip`');
  });
}
