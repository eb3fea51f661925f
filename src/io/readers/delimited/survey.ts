// The pass that profiles the columns of delimited files, and settles their decimal marks and date orders.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import { COMMA, POINT } from '../../../core/values/numeral.ts';
import { passingOver } from '../../rejects.ts';
import { type Convention, DATES, DECIMAL, isSettled } from '../cells/convention.ts';
import { familyOf, Profile, sharedChoices } from '../cells/profile.ts';
import type { Input } from '../format.ts';
import { Doubt } from '../pieces/ledger.ts';
import type { Layout } from './layout.ts';
import { profilingCode } from './plain-cells.ts';
import { compilePlainRows, type PlainRows } from './plain-rows.ts';
import { DataRows } from './rows.ts';

export interface FileProfile {
  readonly columns: readonly Profile[];
  /** For each convention, the choices that all the columns of numbers, or of dates, allow. */
  readonly shared: Profile['open'];
}

type Question = [option: Convention['option'], separator: string, column: string];

/**
 * What the cells of a source's files show, each file read through at most once and only when needed. It looks at all
 * columns and at no declared type, so inferring a table and reading it later come to the same choices.
 */
export class Survey {
  private readonly profiles = new Map<Layout, FileProfile>();
  private glanced: { layout: Layout; profile: FileProfile } | null = null;
  /** By the JSON of a `Question`. */
  private readonly openAcrossFiles: Map<string, number>;
  /** That of a pass for the rows. For the types, the files' lessons have all the evidence. */
  private readonly recorder: Input['recorder'];

  constructor(
    private readonly input: Input,
    private readonly layouts: readonly Layout[],
  ) {
    this.recorder = input.recorder?.infers ? undefined : input.recorder;
    this.openAcrossFiles = this.recorder?.choices ?? new Map();
  }

  async profile(layout: Layout): Promise<FileProfile> {
    const profile = this.profiles.get(layout) ?? (await profileFile(layout, this.input, 'whole'));
    this.profiles.set(layout, profile);
    return profile;
  }

  /**
   * A column's choice, or 0 if nothing settles it. The nearest evidence counts: the column itself, the file's other
   * columns, the column in other files. Evidence that disagrees settles nothing.
   */
  async choice(convention: Convention, layout: Layout, cell: number): Promise<number> {
    const early = (this.profiles.get(layout) ?? (await this.glance(layout))).columns[cell].open[convention.option];
    if (isSettled(early)) return early;
    const { shared } = await this.profile(layout);
    const column = await this.evidence(convention.option, layout, cell);
    const own = column.open[convention.option];
    if (isSettled(own)) return own;
    const inFile = own & shared[convention.option];
    if (convention === DECIMAL && column.twoWayMarks === POINT) {
      // `1.234` is how a clean file writes a decimal. Only semicolons or decimal commas put that in doubt.
      if (inFile & POINT && layout.separator !== ';') return POINT;
      if (layout.separator === ',') return 0;
    }
    if (inFile === 0 || isSettled(inFile)) return inFile;
    const everywhere = inFile & (await this.acrossFiles(convention, layout, cell));
    return isSettled(everywhere) ? everywhere : 0;
  }

  /** The profile of a file's first chunk. That mostly settles a choice, and spares a pass over the file. */
  private async glance(layout: Layout): Promise<FileProfile> {
    if (this.glanced?.layout !== layout) {
      this.glanced = { layout, profile: await profileFile(layout, { ...this.input, progress: undefined }, 'start') };
    }
    return this.glanced.profile;
  }

  /** Call it after the last row. A later pass that leaves these files out must know what each of them allows. */
  async noteEvidence(): Promise<void> {
    const { recorder } = this;
    for (const layout of recorder?.choices.size ? this.layouts : []) {
      const allows: number[] = [];
      for (const question of this.openAcrossFiles.keys()) allows.push(await this.allowedIn(layout, question));
      recorder?.allows.set(layout.file, allows);
    }
  }

  private async acrossFiles({ option }: Convention, { separator, header }: Layout, cell: number): Promise<number> {
    const question = JSON.stringify([option, separator, looseName(header.names[cell])] satisfies Question);
    let open = this.openAcrossFiles.get(question);
    if (open !== undefined) return open;
    if (this.recorder?.given) throw new Doubt();
    open = -1;
    for (const other of this.layouts) open &= await this.allowedIn(other, question);
    this.openAcrossFiles.set(question, open);
    return open;
  }

  private async allowedIn(layout: Layout, question: string): Promise<number> {
    const [option, separator, name] = JSON.parse(question) as Question;
    const position = layout.header.names.findIndex((other) => looseName(other) === name);
    if (layout.separator !== separator || position < 0) return -1;
    return (await this.evidence(option, layout, position)).open[option];
  }

  /** A column's profile. One that became text too early to settle anything is taken again, without the cells that do not fit. */
  private async evidence(option: Convention['option'], layout: Layout, cell: number): Promise<Profile> {
    const whole = (await this.profile(layout)).columns[cell];
    if (whole.family !== 'text' || isSettled(whole.open[option])) return whole;
    const { options } = this.input;
    const column = Profile.ofFitting(option, options, whole.column);
    const rows = new DataRows(layout, { ...this.input, tally: undefined, progress: undefined }, passingOver(options));
    for await (const _ of rows.chunks()) {
      while (rows.next()) column.add(rows.cells, cell);
      if (isSettled(column.open[option])) break;
    }
    return column;
  }
}

async function profileFile(layout: Layout, input: Input, part: 'start' | 'whole'): Promise<FileProfile> {
  const columns = layout.header.names.map((name) => new Profile(input.options, name));
  const rows = new DataRows(layout, { ...input, tally: undefined }, passingOver(input.options));
  const plainRows = plainProfiler(layout, input, columns);
  const knowledge = () => columns.map((column) => [column.knowledge(), column.cellsWanted]);
  // The ledger of a pass that reads rows is the loader's.
  for await (const _ of rows.chunks(part === 'whole' && input.recorder?.infers ? knowledge : undefined)) {
    addRows(rows, columns, plainRows);
    if (part === 'start') break;
  }
  if (part === 'whole') await rows.finish(suspectLines(columns));

  const numbers = columns.filter((column) => familyOf([column]) === 'number');
  if (layout.separator === ',' && numbers.some((column) => column.open.decimal === POINT)) {
    // Beside decimal points, a quoted `1,5` in a file of commas is a list of two numbers.
    for (const column of numbers)
      if (column.open.decimal === COMMA) Object.assign(column, { family: 'text', odd: column.firstValue });
  }
  return { columns, shared: { decimal: sharedChoices(columns, DECIMAL), dates: sharedChoices(columns, DATES) } };
}

/** Gives a loop over plain rows, compiled again when a column's family changes. An outdated one is only slower. */
function plainProfiler(layout: Layout, input: Input, columns: readonly Profile[]): () => PlainRows | null {
  let families = '';
  let plainRows: PlainRows | null = null;
  return () => {
    const now = columns.map(({ family, timeOfDay }) => family + timeOfDay).join();
    if (now !== families) plainRows = compilePlainRows(layout, input, () => profilingCode(columns), { columns });
    families = now;
    return plainRows;
  };
}

function addRows(rows: DataRows, columns: readonly Profile[], currentLoop: () => PlainRows | null): void {
  const { cells } = rows;
  let plainRows: PlainRows | null | undefined;
  while (rows.next()) {
    if (rows.missingAbove > 0) columns[0].missing = true;
    for (let cell = 0; cell < columns.length; cell++) columns[cell].add(cells, cell);
    if (plainRows === undefined) plainRows = currentLoop();
    rows.takePlain(plainRows);
  }
}

/** Lines that may be no data: a remark turns the first column into text, and a second header several at once. */
function suspectLines(columns: readonly Profile[]): number[] {
  const lines = columns
    .filter(({ family }) => family !== 'none')
    .map(({ odd, firstValue }) => (firstValue && odd?.line) || 0);
  return [...new Set(lines.filter((line, i) => line > 0 && (i === 0 || lines.indexOf(line) < i)))];
}
