// Engines differ on clock times that are repeated or skipped, so both directions are made of conversions from UTC.
import { canonicalZone } from '../../../core/values/zones.ts';
import { untranslatable } from '../untranslatable.ts';
import type { Operand, Translation, Translations, Writer } from './writer.ts';

/** Spark minds the case of a name, and PostgreSQL takes one such as `CET` for a fixed offset. */
function zoneFor({ dialect }: Writer, use: string, { constant }: Operand): string {
  const canonical = typeof constant === 'string' && canonicalZone(constant);
  if (canonical) {
    const given = constant as string;
    // The runtime's own name may be a former one, which not every server still has.
    const isKept = given.toLowerCase() !== canonical.toLowerCase() && /^([A-Z][a-z]+[/_]){1,4}[A-Z][a-z]+$/.test(given);
    const name = isKept && given.includes('/') ? given : canonical;
    if (name === 'UTC' || name.includes('/')) return dialect.text(name);
  }
  throw untranslatable(`\`${use}\` with this zone`, "in SQL, a zone is written out, like 'Europe/Oslo'");
}

function withinCalendar(writer: Writer, moment: string): string {
  const [first, last] = ["'0001-01-01 00:00:00'", "'9999-12-31 23:59:59.999999'"].map((it) =>
    writer.use('timestamp', it),
  );
  return writer.fill(`case when $1 between ${first} and ${last} then $1 end`, moment);
}

const fromZone: Translation = (writer, [zone, time]) => {
  const name = zoneFor(writer, 'fromZone', zone);
  const clockAt = (moment: string) => writer.use('clockTime', name, moment);
  const result = writer.shared([time.sql], ([clock]) => {
    const byOffsetOf = (days: string) => {
      const near = writer.use('plusTime', clock, days, '0');
      return writer.use('plusTime', clock, '0', `(${writer.use('secondsBetween', clockAt(near), near)} * 1000000)`);
    };
    return writer.named([byOffsetOf('(-1)'), byOffsetOf('1')], ([before, after]) => {
      const isAfter = `${clockAt(before)} <> ${clock} and ${clockAt(after)} = ${clock}`;
      return `case when ${isAfter} then ${after} else ${before} end`;
    });
  });
  return withinCalendar(writer, result);
};

export const ZONES: Translations = {
  toZone: (writer, [zone, moment]) =>
    withinCalendar(writer, writer.use('clockTime', zoneFor(writer, 'toZone', zone), moment.sql)),
  fromZone,
};
