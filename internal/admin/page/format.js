const digits = (most) => new Intl.NumberFormat("en", { maximumSignificantDigits: most });
const [two, three, whole] = [digits(2), digits(3), new Intl.NumberFormat("en", { maximumFractionDigits: 0 })];
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

// byName puts shard2 before shard10.
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export const none = "–";

export const count = (n) => whole.format(n);

export const number = (n = 0) => (n >= 100 ? whole : n >= 10 ? three : two).format(n);

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const percent = (part = 0, all = 0) => (all ? `${number((100 * part) / all)}%` : none);

export function duration(ms) {
  if (ms === undefined) return none;
  return ms >= 1000 ? `${number(ms / 1000)} s` : `${number(ms)} ms`;
}

export function age(ms) {
  const [size, unit] = [[86400e3, "d"], [3600e3, "h"], [60e3, "min"]].find(([size]) => ms >= 2 * size) ?? [1000, "s"];
  return `${Math.floor(ms / size)} ${unit}`;
}

export const time = (unixMs) => clock.format(unixMs);

// roundUp gives the least of 1, 2, 5, 10, 20 and so on that is not below x.
export function roundUp(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= x);
}
