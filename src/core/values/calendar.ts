// The Gregorian calendar on days since 1970-01-01. Years are counted from March here, which puts the leap day last.

export const FIRST_DAY = -719_162;
export const LAST_DAY = 2_932_896;

export const MONTH_NAMES = [
  'January',
  'February',
  'March',
  'April',
  'May',
  'June',
  'July',
  'August',
  'September',
  'October',
  'November',
  'December',
];
export const WEEKDAY_NAMES = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];

const DAYS_FROM_MARCH_OF_YEAR_0 = 719_468;
const DAYS_IN_400_YEARS = 146_097;
const DAYS_IN_4_YEARS = 1461;

export interface CalendarDay {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

/** From March on, every five months have 153 days. */
function daysBeforeMonth(monthsSinceMarch: number): number {
  return ((153 * monthsSinceMarch + 2) / 5) | 0;
}

export function daysInMonth(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

/** The Date of a day that exists. */
export function fromCalendar(year: number, month: number, day: number): number {
  const years = month > 2 ? year : year - 1;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  return years * 365 + leapDays + daysBeforeMonth((month + 9) % 12) + day - 1 - DAYS_FROM_MARCH_OF_YEAR_0;
}

/** The Date of three whole numbers, or null if they name no day of the years 1 to 9999. */
export function validDate(year: number, month: number, day: number): number | null {
  const exists = year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
  return exists ? fromCalendar(year, month, day) : null;
}

export function toCalendar(date: number): CalendarDay {
  // When time is counted in quarter days, all centuries have one length, and so do all years.
  const quarters = 4 * (date + DAYS_FROM_MARCH_OF_YEAR_0) + 3;
  const centuries = (quarters / DAYS_IN_400_YEARS) | 0;
  const quartersOfCentury = (quarters % DAYS_IN_400_YEARS) | 3;
  const years = centuries * 100 + ((quartersOfCentury / DAYS_IN_4_YEARS) | 0);
  const dayOfYear = (quartersOfCentury % DAYS_IN_4_YEARS) >> 2;
  const monthsSinceMarch = ((5 * dayOfYear + 2) / 153) | 0;
  return {
    year: monthsSinceMarch < 10 ? years : years + 1,
    month: ((monthsSinceMarch + 2) % 12) + 1,
    day: dayOfYear - daysBeforeMonth(monthsSinceMarch) + 1,
  };
}
