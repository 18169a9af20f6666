// Arithmetic that several parts need.

export const SECONDS_PER_HOUR = 3600;
export const RAD_PER_DEG = Math.PI / 180;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A column's value at a fractional index. */
export function between(column, index) {
  const whole = clamp(Math.floor(index), 0, column.length - 2);
  return column[whole] + (index - whole) * (column[whole + 1] - column[whole]);
}
