export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function abridged(items: readonly string[], shownMax: number, separator = ', '): string {
  const rest = items.length - shownMax;
  return [...items.slice(0, shownMax), ...(rest > 0 ? [`and ${rest} more`] : [])].join(separator);
}

export function dollarsAnHour(cost: number): string {
  return `$${cost.toFixed(3)}/h`;
}

export function clipped(text: string, lengthMax: number): string {
  return text.length > lengthMax ? `${text.slice(0, lengthMax)}...` : text;
}

/** One word of a command that an operator is to paste into a POSIX shell. */
export function quoted(word: string): string {
  return /^[\w./:=,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
