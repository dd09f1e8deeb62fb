// Gives charts the page's colours.

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Shorthand hex colours have no room for an alpha channel, so only the six-digit ones are passed here.
export const faint = (name, alpha) => colour(name) + alpha;

export const axis = (text, options = {}) => ({ title: { display: true, text }, ...options });

export function applyTheme() {
  Object.assign(Chart.defaults, { color: colour("quiet"), borderColor: colour("line") });
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
}
