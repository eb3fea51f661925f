// A table whose name is spelled otherwise in the events would stay empty, and look like one that has had no change yet.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { showNames, showText } from '../../messages.ts';
import { namesOf, showTable, takes } from './changes.ts';
import { type ChangeEvent, eventsIn } from './events.ts';
import type { LogFile } from './file.ts';
import { fieldsOf } from './schemas.ts';

const MOST_NAMES = 10_000;
const MOST_LISTED = 10;

/** The tables that the events of one reading name. */
export class TableNames {
  /** The first event of each. */
  private readonly events = new Map<string, ChangeEvent>();
  private last: ChangeEvent | undefined;

  /** `tables` are all that follow the file. */
  constructor(
    private readonly file: LogFile,
    private readonly tables: readonly TableSchema[],
    private readonly report: (line: string) => void,
  ) {}

  add(event: ChangeEvent): void {
    const { last, events } = this;
    this.last = event;
    if (last && last.table === event.table && last.qualifier === event.qualifier) return;
    if (events.size < MOST_NAMES && !events.has(event.fullName)) events.set(event.fullName, event);
  }

  /**
   * Fails if the file has no event of the table, but has one of a nearly equal name. It gives true if it has met such an
   * event and found it to be another table's, which the caller can remember.
   */
  check(table: TableSchema): boolean {
    const [wanted] = namesOf(table);
    const near = [...this.events.values()].filter(
      (event) => lastPart(event.table ?? '') === lastPart(wanted) && !this.tables.some((it) => takes(it, event)),
    );
    if (near.length === 0) return false;
    if (this.hasEventOf(table)) return true;
    const event = near.find((it) => !isOfOtherSchema(it, wanted));
    if (!event) {
      this.reportAbsent(table, near);
      return true;
    }
    const name = wanted.includes('.') ? event.fullName : (event.table as string);
    throw new Failure(
      'unknown-table',
      `${event.place}: this event is of ${showText(name)}, and none is of ${showText(wanted)}, which ${showTable(table)} follows`,
      `to take these events, give the option \`table: ${showText(name)}\`; if they are another table's, declare that too`,
    );
  }

  /** For a table that is being declared, after a reading of the whole file. */
  introduce(table: TableSchema): void {
    if (this.check(table)) return;
    const all = [...this.events.values()];
    const own = all.filter((event) => takes(table, event));
    if (own.length === 0 && all.length > 0 && all.length < MOST_NAMES) this.reportAbsent(table, all);
    if (own.length > 0) this.reportDefaults(table, own[0]);
    const qualified = own.filter(({ table, qualifier }) => table !== null && qualifier !== null);
    if (qualified.length < 2) return;
    const choice = `the option \`table: ${showText(qualified[0].fullName)}\` would take one`;
    this.report(`${showTable(table)} takes the events of ${listed(qualified)} from ${this.file.name}; ${choice}`);
  }

  /** No event shows whether the connector is set to keep nulls. */
  private reportDefaults(table: TableSchema, event: ChangeEvent): void {
    const columns = new Set(table.columns.map(({ name }) => looseName(name)));
    const doubted = [...fieldsOf(fieldsOf(event.schema).get('after'))].flatMap(([name, field]) =>
      field.optional === true && field.default != null && columns.has(looseName(name)) ? name : [],
    );
    if (doubted.length === 0) return;
    this.report(
      `${event.place}: a null in ${showNames(doubted)} of ${showTable(table)} arrives as the column's default, unless the connector has \`value.converter.replace.null.with.default=false\``,
    );
  }

  private reportAbsent(table: TableSchema, others: readonly ChangeEvent[]): void {
    const absent = `${this.file.name} has no event of ${showText(namesOf(table)[0])} so far`;
    this.report(`${showTable(table)} is empty: ${absent}, but some of ${listed(others)}`);
  }

  private hasEventOf(table: TableSchema): boolean {
    if ([...this.events.values()].some((event) => takes(table, event))) return true;
    for (const [event] of eventsIn(this.file)) if (takes(table, event)) return true;
    return false;
  }
}

function lastPart(name: string): string {
  return looseName(name.slice(name.lastIndexOf('.') + 1));
}

/** Several schemas may well have a table of one name. */
function isOfOtherSchema({ qualifier, source: { db } }: ChangeEvent, wanted: string): boolean {
  const [schema, ...rest] = wanted.split('.').map(looseName);
  if (rest.length !== 1 || qualifier === null) return false;
  return ![qualifier, db].some((name) => typeof name === 'string' && looseName(name) === schema);
}

function listed(events: readonly ChangeEvent[]): string {
  const names = events.slice(0, MOST_LISTED).map(({ fullName }) => showText(fullName));
  return names.join(', ') + (events.length > MOST_LISTED ? ', …' : '');
}
