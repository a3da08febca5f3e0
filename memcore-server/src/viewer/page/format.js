// Numbers, times and sessions as the reader's language writes them.
import { language } from "./preferences.js";
import { t } from "./words.js";

const MILLISECONDS_PER_MINUTE = 60_000;
const SESSION_ID_CHARACTERS = 8;

/** @type {{ unit: Intl.RelativeTimeFormatUnit, minutes: number }[]} */
const AGE_UNITS = [
  { unit: "year", minutes: 365 * 24 * 60 },
  { unit: "month", minutes: 30 * 24 * 60 },
  { unit: "day", minutes: 24 * 60 },
  { unit: "hour", minutes: 60 },
  { unit: "minute", minutes: 1 },
];
const relativeFormat = new Intl.RelativeTimeFormat(language, { numeric: "auto" });

/** @param {number} count */
export function formatNumber(count) {
  return count.toLocaleString(language);
}

/** @param {string} time */
export function formatTime(time) {
  return new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string | undefined} date A date without a time, such as "2026-10-08". */
export function formatDay(date) {
  // A bare date would be read as midnight in UTC, which is the day before in some zones.
  const noon = new Date(`${date}T12:00`);
  return noon.toLocaleDateString(language, { month: "short", day: "numeric" });
}

/**
 * A time in relation to now, such as "3 days ago".
 * @param {string} time
 */
export function formatAge(time) {
  const offset = (Date.parse(time) - Date.now()) / MILLISECONDS_PER_MINUTE;
  for (const { unit, minutes } of AGE_UNITS) {
    if (Math.abs(offset) >= minutes) {
      return relativeFormat.format(Math.trunc(offset / minutes), unit);
    }
  }
  return relativeFormat.format(0, "second");
}

/** @param {string} id */
export function formatSession(id) {
  return `${t("session")} ${id.slice(0, SESSION_ID_CHARACTERS)}`;
}
