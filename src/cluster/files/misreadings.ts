// Delimited text that Spark would silently read otherwise than iql does. Each test is true, or fails naming the file.
import { literal, quoted } from '../session.ts';

const refusal = (file: string, problem: string) => `raise_error(concat(${file}, ${literal(`: ${problem}`)}))`;

/** For the `where` of a query on the parsed rows. */
export function cellTest(names: readonly string[]): string {
  const cells = names.map(quoted);
  const faults = [
    // Spark takes the first line's ending for that of every line, and leaves the rest of a longer one in the last cell.
    [
      `endswith(${cells.at(-1)}, ${literal('\r')})`,
      'a last cell ends in \\r; on a cluster, all lines of a file must end alike',
    ],
    [
      cells.map((cell) => `startswith(${cell}, ' ') and ${cell} rlike ${literal('(?s)^ +".*" *\\z')}`).join(' or '),
      'a quoted cell has a space before it; on a cluster, the quote must follow the separator',
    ],
  ];
  const cases = faults.map(([test, problem]) => `when ${test} then ${refusal('input_file_name()', problem)}`);
  return `case ${cases.join(' ')} else true end`;
}

/**
 * A pass over `lines`, the files as text. Without its doubled quotes, a file's last quote closes a cell or is a part of
 * one, unless it stands at a cell's start before other text.
 */
export function lineTest(lines: string, separator: string, columnCount: number): string {
  const between = `\\x{${(separator.codePointAt(0) as number).toString(16)}}`;
  const opens = `bare rlike ${literal(`(^|${between})"[^" ${between}][^"]*\\z`)}`;
  const placed = `select input_file_name() as file, struct(input_file_block_start(), monotonically_increasing_id()) as place,
    replace(value, '""', '') as bare, value = '' as is_empty from ${lines}${columnCount > 1 ? ` where contains(value, '"')` : ''}`;
  const files = `select file, max_by(${opens}, place) filter (where contains(bare, '"')) as is_open,
    min(place) filter (where is_empty) < max(place) filter (where not is_empty) as has_gap from (${placed}) group by file`;
  const gap =
    'it has one column and an empty line, which a cluster would skip; write a word of the option `nulls` there';
  const faults = `case when is_open then ${refusal('file', 'a quote is never closed')} when has_gap then ${refusal('file', gap)} else cast(null as int) end`;
  return `(select count(${faults}) from (${files})) = 0`;
}
