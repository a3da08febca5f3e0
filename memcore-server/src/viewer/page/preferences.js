// The reader's language and theme. They are kept in cookies, because the port changes with each
// start and local storage is kept by port.

const ONE_YEAR_IN_SECONDS = 365 * 24 * 60 * 60;

/** @param {string} name */
export function getPreference(name) {
  const match = document.cookie.match(`(?:^|; )memcore-${name}=(\\w+)`);
  return match?.[1];
}

/**
 * @param {string} name
 * @param {string} value
 */
export function setPreference(name, value) {
  document.cookie = `memcore-${name}=${value}; max-age=${ONE_YEAR_IN_SECONDS}; samesite=strict`;
}

const requestedLanguage = getPreference("language") ?? navigator.language;
export const language = requestedLanguage.startsWith("zh") ? "zh" : "en";
