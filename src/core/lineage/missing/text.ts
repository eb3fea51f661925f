// The answer of `explain missing`, in words.
import { rowCount, showValue } from '../../conversions/show.ts';
import { escapeControls } from '../../diagnostics/display.ts';
import { positionAt } from '../../diagnostics/locate.ts';
import { columnLines } from '../derivation.ts';
import { excerpt } from './conditions.ts';
import type { Answer, Place, Reason, Sample } from './reasons.ts';

const CHOICES = new Map([
  ['if', 'the choice of another branch'],
  ['head', 'the choice of another row'],
]);

interface Entry {
  readonly title: string;
  readonly rows?: Sample;
  readonly below?: readonly Reason[];
}

export function answerText({ subject, asked, found, near, reasons }: Answer): string {
  const sought = equalities(asked);
  if (found.count > 0) {
    const title = `${subject} has ${rowCount(found.count)} with ${sought.join(' and ')}, so nothing is missing`;
    return linesOf({ title, rows: found }).join('\n');
  }
  const entries = reasons.map(entryOf);
  if (near) {
    const { rows, differing } = near;
    const same = sought.filter((_, i) => !differing.includes(i)).join(' and ');
    const names = differing.map((i) => asked.columns[i].name).join(' or ');
    const title = `${rowCount(rows.count)} with ${same} ${rows.count === 1 ? 'is' : 'are'} there, with another value of ${names}`;
    entries.unshift({ title, rows });
  }
  const title = escapeControls(`${subject} has no row with ${sought.join(' and ')}`);
  return [title, ...branches(entries.filter((entry) => escapeControls(entry.title) !== title))].join('\n');
}

function equalities({ columns, rows: [row] }: Sample): string[] {
  return columns.map(({ name, type }, i) => `${name} = ${showValue(row[i], type)}`);
}

function entryOf(reason: Reason): Entry {
  switch (reason.kind) {
    case 'condition': {
      const { rows, place } = reason;
      const sources = reason.sources.filter((source) => !isAt(source, place));
      const title = `${counted(rows, sources, 'was', 'were')} turned away by ${placed(place, 'a condition of a step')}`;
      return { title, rows };
    }
    case 'join': {
      const { sources, rows, place, partner, sought, below } = reason;
      const by = place.span && !isAt(partner, place) ? ` for ${placed(place, '')}` : located(place);
      const kind = sought.length > 0 ? ` with that ${sought.join(' and ')}` : '';
      return { title: `${counted(rows, sources, 'has', 'have')} no partner${kind} in ${partner}${by}`, rows, below };
    }
    case 'cut': {
      const { rows, place, operator } = reason;
      const cutter = CHOICES.get(operator) ?? `\`${operator}\``;
      return { title: `${counted(rows, [], 'was', 'were')} cut by ${placed(place, cutter)}`, rows };
    }
    case 'lack':
      return withSought(`${reason.source} has no row`, reason.values, '');
    case 'value':
      return { title: `${reason.source} gives another value of ${reason.parts.join(' or ')}`, rows: reason.rows };
    case 'opaque': {
      const { operator, place, values } = reason;
      const maker = placed(place, operator === 'field' ? 'a computed field' : `\`${operator}\``);
      return withSought(`${maker} gives no row`, values, ', and iql cannot look inside it');
    }
    case 'limit':
      return { title: 'the search stops here: ask about one of these rows to go further' };
  }
}

function withSought(start: string, values: Sample, end: string): Entry {
  if (values.columns.length === 0) return { title: start + end };
  if (values.count === 1) return { title: `${start} with ${equalities(values).join(' and ')}${end}` };
  return { title: `${start} with any of these ${values.count.toLocaleString('en-US')} values${end}`, rows: values };
}

function counted({ count }: Sample, sources: readonly string[], one: string, many: string): string {
  const [number, plural] = [count.toLocaleString('en-US'), count === 1 ? '' : 's'];
  const verb = count === 1 ? one : many;
  if (sources.length > 1) return `${number} combination${plural} of ${sources.join(' and ')} ${verb}`;
  if (sources[0] === 'the groups') return `${number} group${plural} ${verb}`;
  return `${rowCount(count)}${sources.length > 0 ? ` of ${sources[0]}` : ''} ${verb}`;
}

function isAt(source: string, { span }: Place): boolean {
  return !!span && [excerpt(span), `\`${excerpt(span)}\``].includes(source);
}

function placed(place: Place, unwritten: string): string {
  return (place.span ? `\`${excerpt(place.span)}\`` : unwritten) + located(place);
}

function located({ view, span }: Place): string {
  const inView = view === null ? '' : ` in ${view}`;
  if (!span) return inView;
  const { name, isStored } = span.file;
  const line = `${name}:${positionAt(span.file, span.start).line}`;
  return `${inView} (${isStored ? `stored from ${line}` : line})`;
}

/** A reason that several ways lead to is given once. */
function branches(entries: readonly Entry[]): string[] {
  const distinct = [...new Map(entries.map(linesOf).map((lines) => [lines.join('\n'), lines])).values()];
  return distinct.flatMap((lines, i) => {
    const [fork, rail] = i === distinct.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return lines.map((line, j) => (j === 0 ? fork : rail) + line);
  });
}

function linesOf({ title, rows, below = [] }: Entry): string[] {
  const margin = below.length > 0 ? '│  ' : '   ';
  return [
    escapeControls(title),
    ...(rows ? tableLines(rows) : []).map((line) => margin + line),
    ...branches(below.map(entryOf)),
  ];
}

function tableLines({ columns, rows, count }: Sample): string[] {
  if (columns.length === 0) return [];
  const cells = columns.map(({ name, type }, i) =>
    columnLines(
      rows.map((row) => row[i]),
      type,
      name,
    ),
  );
  const lines = cells[0].map((_, i) =>
    cells
      .map((column) => column[i])
      .join('  ')
      .trimEnd(),
  );
  return count > rows.length ? [...lines, `… ${(count - rows.length).toLocaleString('en-US')} more`] : lines;
}
