// Time zones, by the runtime's own data. Moments and offsets are in seconds here.

import { memoizedByText } from './memoized.ts';
import { addSeconds, SECOND, timeOfDay, timestampToDate } from './time.ts';
import type { Exact } from './value.ts';

const DAY = 86_400;
/** No zone changes its offset twice within this time. */
const SPAN = 172_800;
/** No zone changes before 1800. From 2100 on all follow yearly rules, so they repeat as the calendar does. */
const YEAR_1800 = -5_364_662_400;
const YEAR_2100 = 4_102_444_800;
const FOUR_CENTURIES = 12_622_780_800;

const MAX_REMEMBERED_SPANS = 2_000_000;

/** An offset that holds throughout a span, or the change within it. */
type Span = number | { readonly before: number; readonly at: number; readonly after: number };

/** By their canonical names. */
const zones = /* @__PURE__ */ new Map<string, Zone>();
let rememberedSpans = 0;

class Zone {
  private readonly spans = new Map<number, Span>();

  constructor(
    readonly name: string,
    private readonly format: (milliseconds: number) => string,
  ) {}

  offsetAt(given: number): number {
    const moment = given > YEAR_2100 ? YEAR_2100 + ((given - YEAR_2100) % FOUR_CENTURIES) : Math.max(given, YEAR_1800);
    const index = Math.floor(moment / SPAN);
    const span = this.spans.get(index) ?? this.remember(index);
    return typeof span === 'number' ? span : moment < span.at ? span.before : span.after;
  }

  private remember(index: number): Span {
    if (++rememberedSpans > MAX_REMEMBERED_SPANS) {
      for (const zone of zones.values()) zone.spans.clear();
      rememberedSpans = 1;
    }
    let [low, high] = [index * SPAN, (index + 1) * SPAN];
    const [previous, next] = [this.spans.get(index - 1), this.spans.get(index + 1)];
    const before = typeof previous === 'number' ? previous : this.lookUp(low);
    const after = typeof next === 'number' ? next : this.lookUp(high);
    while (before !== after && high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.lookUp(middle) === before) low = middle;
      else high = middle;
    }
    const span = before === after ? before : { before, at: high, after };
    this.spans.set(index, span);
    return span;
  }

  private lookUp(moment: number): number {
    const [, sign, hours, minutes, seconds] = /GMT(\D)(\d+):(\d+)(?::(\d+))?/.exec(this.format(moment * 1000)) ?? [];
    const size = Number(hours ?? 0) * 3600 + Number(minutes ?? 0) * 60 + Number(seconds ?? 0);
    return sign === '+' ? size : 0 - size;
  }
}

/** `Intl` also takes names that are not IANA's. Some mislead: its `BST` is in Bangladesh. */
const NOT_IANA = /^(?:[^a-z]|SystemV\/|(?!CET|EET|EST|GMT|HST|MET|MST|PRC|ROC|ROK|UCT|UTC|WET)[a-z]{3}$)/i;

const zoneOf = /* @__PURE__ */ memoizedByText(10_000, (timeZone): Zone | null => {
  if (NOT_IANA.test(timeZone) || !/^[\w/+-]{2,64}$/.test(timeZone)) return null;
  let formatter: Intl.DateTimeFormat;
  try {
    formatter = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset', second: 'numeric' });
  } catch (error) {
    if (error instanceof RangeError) return null;
    throw error;
  }
  const name = formatter.resolvedOptions().timeZone;
  if (!zones.has(name)) zones.set(name, new Zone(name, formatter.format));
  return zones.get(name) as Zone;
});

/** The runtime's own name for a zone, or null if there is no such zone. */
export function canonicalZone(name: string): string | null {
  return zoneOf(name)?.name ?? null;
}

function wholeSeconds(moment: Exact): number {
  if (typeof moment === 'number') return (moment - (timeOfDay(moment) % SECOND)) / SECOND;
  return timestampToDate(moment) * DAY + Math.floor(timeOfDay(moment) / SECOND);
}

/** String, Timestamp → Timestamp; null for an unknown zone, and outside the years 1 to 9999. */
export function toZone(name: string, moment: Exact): Exact | null {
  const zone = zoneOf(name);
  return zone && addSeconds(zone.offsetAt(wholeSeconds(moment)), moment);
}

/** As `toZone`. Near a change, the former offset holds for every clock time that the new one does not alone explain. */
export function fromZone(name: string, clockTime: Exact): Exact | null {
  const zone = zoneOf(name);
  if (!zone) return null;
  const clock = wholeSeconds(clockTime);
  const [before, after] = [zone.offsetAt(clock - DAY), zone.offsetAt(clock + DAY)];
  const isAfter =
    before !== after && zone.offsetAt(clock - before) !== before && zone.offsetAt(clock - after) === after;
  return addSeconds(0 - (isAfter ? after : before), clockTime);
}
